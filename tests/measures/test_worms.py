import csv
import io
import json
import pickle

import numpy as np
import pytest
from typer.testing import CliRunner

from cagewatch.behavior.settings import WORM_BEHAVIORS, MeasureSettings
from cagewatch.behavior.worms import rows as worm_rows
from cagewatch.behavior.worms.live import WormBehavior
from cagewatch.cli.app import app
from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.formats.midlines import MIDLINE_COLUMNS, midline_lists
from cagewatch.formats.records import animal_cells
from cagewatch.formats.tracks import writing_tracks
from cagewatch.formats.wcon_writer import writing_wcon
from cagewatch.simulation.plate import WormPlate
from cagewatch.store.writing import Store
from cagewatch.values import Animal, Midline, Observation, State

ALONG = np.linspace(0, 1, 25)
LENGTH, WAVE, SWING = 100.0, 65.0, 0.7
WAY = np.arange(-200, 1000, 0.05)
TRAIL = np.exp(1j * (0.5 + SWING * np.sin(2 * np.pi * WAY / WAVE))).cumsum() * 0.05


def crawled(way):
    """The body of a worm whose head has gone so far along a sinuous trail."""
    return np.interp(way - LENGTH * ALONG, WAY, TRAIL)


def arc(degrees):
    turn = np.radians(degrees)
    return LENGTH / turn * np.exp(1j * turn * ALONG)


def seen(time_s, bodies, px_per_cm=None):
    animals, midlines = [], []
    for number, body in bodies.items():
        points = np.column_stack([body.real, body.imag])
        cm = points / px_per_cm if px_per_cm else None
        place_cm = {} if cm is None else dict(zip(("x_cm", "y_cm"), cm.mean(axis=0).tolist(), strict=True))
        animals.append(Animal(number, *points.mean(axis=0).tolist(), state=State.SEEN, **place_cm))
        midlines.append(Midline(number, points, np.full(25, 7.0), cm))
    return Observation("plate", time_s, tuple(animals), midlines=tuple(midlines))


def scored(observations):
    """The observations as the stage gives them back, and each bout's kind, worm, start, stop and data."""
    stage = WormBehavior(MeasureSettings())
    observations = [*map(stage.add, observations)]
    events = [event for each in observations for event in each.events] + stage.finish()
    ends = [event for event in events if not event.data["active"]]
    assert len(events) == 2 * len(ends)
    return observations, [
        (e.kind, e.data["animal"], e.time_s - e.data["duration_s"], e.time_s, e.data) for e in ends
    ]


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [*csv.DictReader(io.StringIO(result.stdout))]


def position(frame, observation):
    animals = [dict(zip(Animal._fields, animal_cells(each), strict=True)) for each in observation.animals]
    for animal, line in zip(animals, observation.midlines, strict=False):
        animal.update(zip(MIDLINE_COLUMNS, midline_lists(line), strict=True))
    message = {"time": 1_800_000_000 + observation.time_s, "time_s": observation.time_s, "captured_ns": 2**62}
    message |= {"arena": observation.arena, "frame": frame, "disturbed": False, "animals": animals}
    return message | ({"species": "worm"} if observation.midlines else {})


def written(observations, path):
    if path.suffix == ".wcon":
        with writing_wcon(path) as table:
            for frame, observation in enumerate(observations):
                table.add("", frame, observation)
        return path
    if not path.suffix:
        with Store.open(path, "run") as store:
            store.add_positions([*map(position, range(len(observations)), observations)])
        return path
    with_cm = observations[0].animals[0].x_cm is not None
    with Draft(path) as draft:
        with writing_tracks(draft, with_cm=with_cm, with_video=False, with_midlines=True) as table:
            for frame, observation in enumerate(observations):
                table.add("", frame, observation)
        return draft.publish()


@pytest.fixture(scope="module")
def poses():
    return [*WormPlate(3, worms=6, width=320, height=240, open_edges=True).poses(40)]


def plate(poses, px_per_cm=None):
    return [
        seen(time_s, {each.animal: each.points_px @ [1, 1j] for each in midlines}, px_per_cm)
        for time_s, midlines, _ in poses
    ]


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("fps", [1, 5, 30])
def test_a_run_a_reversal_and_a_pause_at_any_rate_and_under_a_stage(fps, staged):
    times = np.arange(12 * fps + 1) / fps
    bodies = [crawled(way) for way in np.interp(times, [0, 5, 8, 12], [0, 100, 55, 55])]
    observations, bouts = scored(
        seen(t, {0: b - staged * b.mean()}) for t, b in zip(times, bodies, strict=True)
    )
    assert [bout[0] for bout in bouts] == ["forward", "reversal", "paused"]
    assert bouts[1][2:4] == pytest.approx((5, 8), abs=0.25)
    (ahead,), (back,) = observations[3 * fps].now, observations[7 * fps].now
    assert (ahead.speed_bodies_s, back.speed_bodies_s) == pytest.approx((0.2, -0.15), rel=0.12)
    assert (ahead.behaviors, back.behaviors) == ({"forward"}, {"reversal"})
    assert (ahead.length_px, ahead.wavelength_px) == pytest.approx((LENGTH, WAVE), rel=0.02)
    assert ahead.amplitude_px == pytest.approx(np.ptp((TRAIL * np.exp(-0.5j)).imag), rel=0.06)
    if not staged:
        assert sum(each.travelled[0][0] for each in observations) == pytest.approx(145 * 0.88, rel=0.07)


def test_a_straight_worm_slides_and_has_no_wavelength():
    observations, _ = scored(seen(t / 5, {0: LENGTH * ALONG + 2.0 * t + 0j}) for t in range(5))
    (now,) = observations[-1].now
    assert (now.speed_bodies_s, now.wavelength_px, now.amplitude_px) == (pytest.approx(-0.1), None, 0)


def test_jitter_is_neither_travel_nor_a_reversal_and_a_corrected_head_is_no_leap():
    noise = np.random.default_rng(0).normal(0, 0.7, (100, 25, 2)) @ [1, 1j]
    bodies = [(crawled(0) + each)[:: 1 if t < 50 else -1] for t, each in enumerate(noise)]
    observations, bouts = scored(seen(t / 5, {0: body}) for t, body in enumerate(bodies))
    assert [bout[0] for bout in bouts] == ["paused"]
    assert not any(each.travelled[0][0] for each in observations)
    assert max(abs(each.now[0].speed_bodies_s or 0) for each in observations) < 0.03


def test_an_omega_is_open_a_coil_touches_itself_and_one_frame_is_neither():
    turns = [90] * 5 + [370] + [90] * 4 + [280] * 10 + [90] * 5 + [370] * 5 + [90] * 5
    observations, bouts = scored(seen(t / 5, {0: arc(d) - arc(d)[12]}) for t, d in enumerate(turns))
    assert [bout[2:4] for bout in bouts if bout[0] == "coil"] == [pytest.approx((4.8, 5.8))]
    assert len([bout for bout in bouts if bout[0] == "omega_turn"]) == 2
    assert observations[15].now[0].behaviors >= {"omega_turn"}
    assert observations[15].now[0].amplitude_px is None


def test_a_contact_names_the_other_worm_and_ends_when_that_leaves():
    line = LENGTH * ALONG + 0j
    frames = [{0: line, 5: line + (6j if t > 5 else 12j), 7: line - 40j} for t in range(16)]
    frames += [{0: line, 7: line - 40j}] * 20
    _, bouts = scored(seen(t / 5, bodies) for t, bodies in enumerate(frames))
    found = {bout[1]: (*bout[2:4], bout[4]["others"]) for bout in bouts if bout[0] == "contact"}
    assert found == {0: (1, 3, [5]), 5: (1, 3, [0])}


def test_the_stage_forgets_worms_that_have_gone():
    stage, sizes = WormBehavior(MeasureSettings()), []
    for frame in range(200):
        stage.add(seen(frame / 5, {1000 + frame // 4 + n: crawled(frame % 4) + 300j * n for n in range(2)}))
        sizes.append(len(pickle.dumps(stage)) if frame in (47, 199) else 0)
    assert sizes[199] < 1.05 * sizes[47]
    assert max(stage.present()) == 1050


def test_a_plate_has_the_same_bouts_at_5_and_30_frames_a_second():
    fast = plate(WormPlate(3, worms=5, width=240, height=240, fps=30).poses(12.01))
    often, seldom = ([bout[:4] for bout in scored(fast[::step])[1]] for step in (1, 6))
    assert often == seldom
    assert {"reversal", "contact"} <= {bout[0] for bout in often}


def test_the_simulated_plate_is_measured_as_it_was_made(poses):
    observations, _ = scored(plate(poses))
    signs, coils, touches = [], [], []
    for (_, _, truths), observation in zip(poses, observations[1:], strict=False):
        now = {animal.animal: each for animal, each in zip(observation.animals, observation.now, strict=True)}
        for truth in truths:
            if (own := now.get(truth.animal)) and own.speed_bodies_s is not None:
                coils.append((truth.coiled, "coil" in own.behaviors))
                touches.append((bool(truth.touching), "contact" in own.behaviors))
                if abs(truth.speed_bodies_s) > 0.04:
                    signs.append((truth.speed_bodies_s < 0, own.speed_bodies_s < 0))
    for pairs, least in ((signs, 0.95), (coils, 0.6), (touches, 0.6)):
        assert np.all(pairs, axis=1).sum() / np.any(pairs, axis=1).sum() > least


@pytest.mark.parametrize(
    ("name", "px_per_cm"),
    [("data", 800), ("a.csv", 800), ("a.parquet", None), ("a.wcon", None), ("a.wcon", 800)],
)
def test_stored_and_imported_tracks_give_the_live_result(poses, tmp_path, monkeypatch, name, px_per_cm):
    observations, bouts = scored(plate(poses, px_per_cm))
    path = written(observations, tmp_path / name)
    monkeypatch.setattr(worm_rows, "STRETCH_ROWS", 173)
    rows = run("measure", path, "--bin", 7, "--bouts", tmp_path / "bouts.csv")
    assert not {"sleep_s", "freezing_s", "immobile_s"} & rows[0].keys()
    with (tmp_path / "bouts.csv").open() as file:
        again = [
            (r["behavior"], int(r["animal"]), *(float(r[k]) for k in ("start_s", "stop_s")))
            for r in csv.DictReader(file)
        ]
    assert sorted(again) == sorted((kind, who, round(start, 6), stop) for kind, who, start, stop, _ in bouts)

    def total(column):
        return sum(float(row[column] or 0) for row in rows)

    for kind in WORM_BEHAVIORS:
        own = [bout[4]["observed_s"] for bout in bouts if bout[0] == kind]
        assert (total(f"{kind}_bouts"), total(f"{kind}_s")) == pytest.approx((len(own), sum(own)))
    unit = int(px_per_cm is not None)
    live = sum(way[unit] for each in observations for way in each.travelled)
    assert total(("distance_px", "distance_cm")[unit]) == pytest.approx(live, rel=1e-3 * unit + 1e-9)
    assert len({float(row["start_s"]) % 7 for row in rows}) == 1


def test_zones_a_scale_and_a_date(tmp_path):
    path = written(
        [seen(t / 5, {3: LENGTH * (3 - ALONG) + 4.0 * t + 50j}) for t in range(51)], tmp_path / "a.csv"
    )
    config = tmp_path / "lab.toml"
    config.write_text(
        '[arenas.plate]\nspecies = "worm"\npx_per_cm = 1000\nzones.food = { rectangle = [350, 0, 600, 100] }'
    )
    (row,) = run("measure", path, "--config", config, "--start", "2026-03-01T18:00Z")
    expected = {"zone_food_s": 5, "zone_food_latency_s": 5, "zone_food_entries": 1, "length_cm": 0.1}
    expected |= {"signed_speed_cm_s": 0.02, "forward_speed_px_s": 20, "distance_cm": 0.2, "observed_s": 10}
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, rel=0.05)
    assert (row["animal"], row["reverse_speed_px_s"], row["start_utc"][:16]) == ("3", "", "2026-03-01 18:00")
    run("export", path, "--px-per-cm", 500, "-o", tmp_path / "b.csv")
    run("export", tmp_path / "b.csv", "-o", tmp_path / "b.wcon")
    assert run("measure", tmp_path / "b.wcon")[0]["length_cm"] == "0.2"


def test_a_rodent_beside_worms_keeps_its_own_measures(tmp_path):
    frames = [seen(t / 5, {0: crawled(4 * t)}) for t in range(20)]
    mouse = [Observation("cage", t / 5, (Animal(0, 9.0 * t, 5.0, state=State.SEEN),)) for t in range(20)]
    table = written([each for pair in zip(frames, mouse, strict=True) for each in pair], tmp_path / "data")
    run("export", table, "-o", tmp_path / "a.wcon")
    assert [each["id"] for each in json.loads((tmp_path / "a.wcon").read_text())["data"]] == [
        "cage/0",
        "plate/0",
    ]
    for path in (table, tmp_path / "a.wcon"):
        rows = {row["arena"]: (row["sleep_s"], row["forward_bouts"]) for row in run("measure", path)}
        assert rows == {"cage": ("0", ""), "plate": ("", "1")}
    assert [row["arena"] for row in run("rhythms", table)] == ["cage"]


@pytest.mark.parametrize("command", [("report", "-o", "out.html"), ("rhythms",)])
def test_the_rodents_commands_refuse_worms(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    path = written([seen(t / 5, {0: crawled(t)}) for t in range(5)], tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"a\.csv: it holds worms.*cagewatch measure"):
        run(*command, path)
    assert [*tmp_path.iterdir()] == [path]


def test_a_damaged_midline_is_named(tmp_path):
    path = written([seen(t / 5, {0: crawled(t)}) for t in range(5)], tmp_path / "a.csv")
    lines = path.read_text().splitlines()
    lines[3] = lines[3].replace("[[", "[[1,")
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"row 4, column midline_px: .* 25 x 2 numbers"):
        run("measure", path)
