"""Worms, whose observations come late, through the pipeline, `track` and the config."""

import csv
import json

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from cagewatch import Arena, InputError, Pipeline, open_video
from cagewatch.cli.app import app
from cagewatch.config import parse_config
from cagewatch.pending import Pending
from cagewatch.service.reports import Settled, Tracked
from cagewatch.service.ring import Token
from cagewatch.service.timed_pipeline import TimedPipeline
from cagewatch.simulation.plate import WormPlate

FPS = 5
PLATE = Arena("plate", species="worm")


@pytest.fixture(scope="module")
def shots():
    return list(WormPlate(2, worms=2, fps=FPS, width=256, height=200, body_px=60).shots(4.4))


@pytest.fixture(scope="module")
def crops(shots, tmp_path_factory):
    """The same pictures with margins that come and go, and the left and top margin of each."""
    folder, margins = (
        tmp_path_factory.mktemp("crops"),
        [(index % 4 * 3, index % 3 * 5) for index in range(len(shots))],
    )
    for index, (shot, (x, y)) in enumerate(zip(shots, margins, strict=True)):
        cv2.imwrite(str(folder / f"{index}.png"), np.pad(shot.frame.image, ((y, y), (x, x)), "edge"))
    return folder, margins


def track(*arguments):
    return CliRunner().invoke(app, ["track", *map(str, arguments)], catch_exceptions=False)


def test_every_frame_comes_once_and_in_order_whatever_happens_meanwhile(shots):
    pipeline = Pipeline([PLATE, Arena("counted", 2, species="worm")])
    pending, frames = Pending(pipeline), []
    script = [(shot.frame.image, shot.frame.time_s) for shot in shots[:12] + shots[:3]]  # Time goes back.
    script += [(shot.frame.image[:-8], shot.frame.time_s) for shot in shots[3:6]]  # The size changes.
    for index, (image, time_s) in enumerate(script):
        pending.add(index)
        frames += pending.paired(pipeline.update(image, time_s, index == 9, ["plate"] * (index in (4, 5))))
        if index == 3:
            assert not frames
    frames += pending.paired(pipeline.flush())
    assert [(index, [each.time_s for each in own]) for index, own in frames] == [
        (index, [time_s] * 2) for index, (_, time_s) in enumerate(script)
    ]
    plates, counted = zip(*(own for _, own in frames), strict=True)
    assert [index for index, each in enumerate(plates) if each.disturbed] == [4, 5, 9]
    assert [index for index, each in enumerate(counted) if each.disturbed] == [9]
    assert {tuple(worm.animal for worm in each.animals) for each in counted} == {(0, 1)}
    stretches = [{line.animal for line in plates[index].midlines} for index in (0, 6, 12, 15)]
    assert len(set().union(*stretches)) == sum(map(len, stretches)) == 8


def test_a_picture_that_moves_as_a_whole_is_no_knock(shots):
    pipeline, image = Pipeline([PLATE], scored=False), shots[0].frame.image
    seen = [each for at in range(8) for each in pipeline.update(np.roll(image, min(at, 3) * 2, 1), at / 2)]
    seen += pipeline.flush()
    assert "camera_moved" not in {event.kind for each in seen for event in each.events}
    assert seen[-1].animals[0].x_px - seen[0].animals[0].x_px == pytest.approx(6, abs=1.5)
    assert np.array_equal(pipeline.to_first, np.eye(3))


def test_crops_are_tracked_in_their_own_pixels_and_the_daemon_says_the_same(shots, crops, tmp_path):
    (folder, margins), config = crops, tmp_path / "lab.toml"
    table = {"cameras": {"top": {"source": str(folder), "fps": FPS}}, "arenas": {"plate": {"px_per_cm": 600}}}
    config.write_text(f'cameras.top = {{ source = "{folder}", fps = {FPS} }}\narenas.plate.px_per_cm = 600')
    out, events, overlay = (tmp_path / name for name in ("a.csv", "a.jsonl", "a.mp4"))
    track(
        folder,
        "--species",
        "worm",
        "--config",
        config,
        "--as-live",
        "-o",
        out,
        "--events",
        events,
        "--overlay",
        overlay,
    )
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert [int(row["frame"]) for row in rows] == [index for index in range(len(shots)) for _ in range(2)]
    for row in rows:
        index, line = int(row["frame"]), np.array(json.loads(row["midline_px"]))
        place = np.array([float(row["x_px"]), float(row["y_px"])])
        assert float(row["time_s"]) == pytest.approx(index / FPS)
        assert line.mean(axis=0) == pytest.approx(place, abs=0.05)
        truths = [each.points_px.mean(axis=0) + margins[index] for each in shots[index].midlines]
        assert min(np.hypot(*(truth - place)) for truth in truths) < 2.5
        on_canvas = place - (float(row["shift_x_px"] or 0), float(row["shift_y_px"] or 0))
        assert np.mean(json.loads(row["midline_cm"]), axis=0) == pytest.approx(on_canvas / 600, abs=1e-3)
    with av.open(overlay) as video:
        pictures = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]
    assert len(pictures) == len(shots)
    for picture, shot in zip(pictures, shots, strict=True):
        x, y = np.rint(shot.midlines[0].points_px[8] + np.max(margins, axis=0)).astype(int)
        assert np.ptp(picture[y - 2 : y + 3, x - 2 : x + 3], axis=2).max() > 25  # The picture itself is grey.

    recording = open_video(folder, FPS, centred=True)
    timed, reports = TimedPipeline(parse_config(table).with_animals(None, "worm"), "top"), []
    for index, (image, time_s) in enumerate(recording):
        left, top = recording.canvas.corner_at(time_s)
        token = Token(0, *image.shape, index, time_s, index, 1e9 + time_s, left=left, top=top)
        list(timed.steps(token, image, (), reports.append))
        assert [each for each in reports if isinstance(each, Tracked)][-1].captured_ns == index
    timed.flush(reports.append)
    settled = [each for each in reports if isinstance(each, Settled)]
    sent = [(body, worm) for each in settled for body in each.positions for worm in body["animals"]]
    for row, (body, worm) in zip(rows, sent, strict=True):
        assert (body["frame"], body["time"]) == (int(row["frame"]), 1e9 + body["time_s"])
        for name in worm.keys() & row.keys() - {"state"}:
            assert json.loads(row[name] or "null") == worm[name]
    told = [event for each in (*settled, timed.finish()) for event in each.events]
    assert [(each["frame"], each["kind"], each["data"]) for each in told] == [
        (each["frame"], each["kind"], each["data"])
        for each in map(json.loads, events.read_text().splitlines())
    ]


def test_a_count_lists_every_worm_in_parquet(crops, tmp_path):
    track(crops[0], "--fps", FPS, "--species", "worm", "--animals", 12, "-o", tmp_path / "a.parquet")
    rows = pq.read_table(tmp_path / "a.parquet").to_pylist()[:12]
    assert [row["animal"] for row in rows] == [*range(12)]
    assert [len(json.loads(row["widths_px"])) for row in rows] == [25] * 2 + [0] * 10


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--moving"], "are for rodents"),
        (["--tracker", "ldof"], "are for rodents"),
        (["--animals", 251], "1 to 250"),
    ],
)
def test_track_refuses_what_is_not_for_worms(crops, options, words):
    with pytest.raises(InputError, match=words):
        track(crops[0], "--fps", FPS, "--species", "worm", *options)


@pytest.mark.parametrize(
    ("arena", "rest", "words"),
    [
        ({"animals": 251}, {}, r"arenas\.a\.animals: give a count"),
        ({"model": "m.cagewatch"}, {}, "model is for rodents"),
        ({"tbof": {"chunk_s": 1}}, {}, "tbof is for rodents"),
        ({"home_cage": {}}, {}, "home_cage is for rodents"),
        ({}, {"cameras": {"top": {"source": "a.mp4", "moving": True}}}, r"cameras\.top: tracker, moving"),
        ({}, {"arenas": {"a": {"species": "worm"}, "b": {}}}, "either rodents or worms"),
        ({}, {"outputs": {"o": {"osc": "127.0.0.1:9", "positions": [{}]}}}, "a holds worms"),
        (
            {},
            {
                "outputs": {"o": {"osc": "127.0.0.1:9"}},
                "triggers": {"t": {"output": "o", "behavior": "moving"}},
            },
            r"triggers\.t\.arena: a holds worms",
        ),
    ],
)
def test_a_config_refuses_what_is_not_for_worms(arena, rest, words):
    with pytest.raises(InputError, match=words):
        parse_config(
            {"cameras": {"top": {"source": "a.mp4"}}, "arenas": {"a": {"species": "worm", **arena}}} | rest
        )


def test_the_command_line_overrules_a_config_without_cameras_or_arenas():
    assert parse_config({}).with_animals(30, "worm").arenas_of("cage") == [Arena("cage", 30, species="worm")]
