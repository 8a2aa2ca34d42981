import csv
import io
import json
import zipfile

import jsonschema
import numpy as np
import pytest
from typer.testing import CliRunner

from cagewatch.cli.app import app
from cagewatch.errors import InputError
from cagewatch.formats import wcon, wcon_writer
from cagewatch.formats.wcon import read_wcon
from cagewatch.formats.wcon_units import parse_unit
from cagewatch.store.sources import open_animals
from cagewatch.values import Animal, Midline, Observation, State

UNITS = {"t": "s", "x": "mm", "y": "mm"}
POINT = {"id": "1", "t": [0], "x": [1], "y": [2]}


@pytest.fixture(scope="module")
def samples(data):
    return data / "worms/wcon/tests"


@pytest.fixture(scope="module")
def valid(samples):
    validator = jsonschema.Draft7Validator(json.loads((samples.parent / "wcon_schema.json").read_text()))

    def valid(path):
        document = json.loads(path.read_text(), parse_constant=pytest.fail)
        validator.validate(document)
        return document

    return valid


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [*csv.DictReader(io.StringIO(result.stdout))]


def saved(path, data, **others):
    path.write_text(json.dumps({"units": UNITS, "data": data, **others}))
    return path


def test_every_sample_loads_and_only_those_without_data_are_refused_by_commands(samples):
    paths, empty = sorted(samples.rglob("*.wcon*")), set()
    assert len(paths) == 124
    for path in paths:
        if records := read_wcon(path).records:
            assert {name for rows in open_animals(path) for name in rows.animal} == {r.id for r in records}
        else:
            empty.add(path.name)
            with pytest.raises(InputError, match="valid WCON, but has no positions"):
                run("measure", path)
    assert {"minimal.wcon", "minimalzipped.wcon.zip"} <= empty


@pytest.mark.parametrize(
    ("folder", "value", "expected"),
    [
        ("length", lambda file: file.records[0].points[0], 304.8 - 304.8j),
        ("time", lambda file: file.records[0].time_s[0], 172_800),
        ("si", lambda file: file.records[0].time_s[0], 3),
        ("angle", lambda file: file.custom["@example"]["theta"], np.pi / 4),
        ("temperature", lambda file: file.metadata["temperature"], 20),
        ("unitless", lambda file: file.custom["@example"]["p"], 0.72),
    ],
)
def test_every_spelling_of_a_unit_gives_the_same_value(samples, folder, value, expected):
    values = [value(read_wcon(path)) for path in (samples / "units" / folder).iterdir()]
    assert values == pytest.approx([expected] * max(len(values), 2))


def test_arithmetic_on_units():
    assert parse_unit("µm^2 / min")[:2] == (pytest.approx(1e-6 / 60), {"mm": 2, "s": -1})
    assert [parse_unit(text) for text in ("m/0", "mm mm", "1e29^99", "__import__('os')", 3)] == [None] * 5


def test_origins_centroids_heads_nulls_and_repeats(samples):
    for name in ("offset_and_centroid", "offset_no_centroid_yes", "offset_none", "offset_only"):
        file = read_wcon(samples / f"{name}.wcon")
        assert file.worm("2")[0.1] == pytest.approx([6.6 + 6.2j, 7.5 + 5.5j])
        if "centroid" in name:
            assert file.records[1].centroid == pytest.approx([7 + 6j, 7.1 + 5.9j])
    for name in ("minimax.wcon", "minimaxzipped.wcon.zip"):
        worm = read_wcon(samples / name).worm("1")
        assert [*worm] == [1.3, 1.4, 1.5, 2.5]
        assert worm[1.5][0] == pytest.approx(6218.12 + 235_080j)
        assert np.isnan(worm[1.5][2])
    assert [row["x_cm"] for row in run("export", samples / "data/centroids.wcon")] == ["0.03", "0.04"]
    assert [row["animal"] for row in run("export", samples / "maximal_1.wcon")] == ["3"]
    rows = {row["animal"]: row for row in run("measure", samples / "examples/all_movements.wcon")}
    assert (float(rows["3"]["distance_cm"]), float(rows["3"]["length_cm"])) == pytest.approx(
        (0.3, 0.2828), 1e-3
    )
    assert (rows["6"]["observed_s"], rows["6"]["length_cm"], rows["6"]["coil_s"]) == ("3", "", "")


@pytest.mark.parametrize(("head", "speed"), [("L", "-0.02"), ("R", "0.02"), ("?", ""), (None, "-0.02")])
def test_the_head_gives_the_sign_of_the_speed_also_after_an_export(tmp_path, head, speed):
    x = [[0.2 * t, 0.2 * t + 0.1, 0.2 * t + 1] for t in range(4)]
    path = saved(
        tmp_path / "a.wcon", {"id": "=w", "t": [0, 1, 2, 3], "x": x, "y": [[0] * 3] * 4, "head": head}
    )
    for name in ("b.wcon", "b.parquet"):
        run("export", path, "-o", tmp_path / name)
    rows = run("measure", path, tmp_path / "b.wcon", tmp_path / "b.parquet")
    assert [(row["animal"], row["length_cm"]) for row in rows] == [("'=w", "0.1")] * 3
    assert [row["signed_speed_cm_s"] and f"{float(row['signed_speed_cm_s']):.2f}" for row in rows] == [
        speed
    ] * 3
    assert (rows[0]["reversal_s"] == "") == (head == "?")


def test_parts_are_joined_from_any_of_them_and_from_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for n in range(3):
            files = {"current": f"_{n}", "prev": f"_{n - 1}" if n else None, "next": [f"_{n + 1}"] * (n < 2)}
            path = saved(tmp_path / f"run_{n}.wcon", POINT | {"t": [n]}, files=files)
            archive.write(path, f"../{path.name}")
    for name in ("run_0.wcon", "run_2.wcon", "all.zip"):
        assert [*read_wcon(tmp_path / name).worm("1")] == [0, 1, 2]
    assert len([*tmp_path.iterdir()]) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"files": {"current": "a.wcon", "next": "../b.wcon"}}, "not the name of a WCON file beside it"),
        ({"files": {"current": "a.wcon", "next": "notes.txt"}}, "not the name of a WCON file beside it"),
        ({"files": {"current": "a.wcon", "prev": ["b" * 300 + ".wcon"]}}, "is missing"),
        ({"units": UNITS | {"t": "mm"}}, "the unit of t, 'mm', is not a time"),
        ({"units": UNITS | {"y": "px"}}, "the unit of y"),
        ({"units": {"t": "s"}}, "the unit of x"),
        ({"units": None}, "it is not WCON"),
        ({"data": [POINT, POINT | {"t": [0, 1]}]}, "record 2: t, x and y differ in length"),
        ({"data": POINT | {"x": [{}]}}, "x holds something other than numbers"),
        ({"data": POINT | {"x": [1e300]}}, "beyond"),
        ({"data": POINT | {"ox": [1, 2]}}, "1 times and 2 of ox"),
        ({"data": POINT | {"head": "up"}}, "head is none of"),
        ({"data": POINT | {"@cagewatch": {"state": ["odd"]}}}, "damaged"),
        ({"data": POINT | {"x": [None]}}, "no positions"),
        ({"data": [7]}, "record 1: it lacks"),
    ],
)
def test_a_bad_file_gives_one_message_and_no_output(tmp_path, change, message):
    path = saved(tmp_path / "a.wcon", **{"data": POINT} | change)
    with pytest.raises(InputError, match=f"a.wcon: .*{message}"):
        run("export", path, "-o", tmp_path / "out.wcon")
    assert [*tmp_path.iterdir()] == [path]


def test_what_is_cut_short_or_too_large_is_refused(tmp_path, monkeypatch):
    for name, text in (("a.wcon", '{"units": '), ("b.wcon", "[" * 100_000), ("c.zip", "PK")):
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match="damaged"):
            read_wcon(tmp_path / name)
    monkeypatch.setattr(wcon, "MAX_MB", 0.01)
    with zipfile.ZipFile(tmp_path / "d.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("d.wcon", " " * 20_000)
    with pytest.raises(InputError, match="MB in all"):
        read_wcon(tmp_path / "d.zip")


@pytest.mark.parametrize(("with_cm", "unit", "scale"), [(False, "px", 1), (True, "mm", 0.1)])
def test_what_is_written_is_valid_and_holds_only_what_was_measured(
    tmp_path, monkeypatch, valid, with_cm, unit, scale
):
    monkeypatch.setattr(wcon_writer, "STRETCH_ROWS", 3)
    points, path = np.column_stack([np.arange(25.0), np.ones(25)]), tmp_path / "a.wcon"
    with wcon_writer.writing_wcon(path, with_cm=with_cm) as table:
        for frame, state in enumerate([State.SEEN, State.PREDICTED, State.MERGED, State.SEEN]):
            line = Midline(4, points + frame, np.full(25, 2.0), (points + frame) / 100)
            worm = Animal(4, 12.0 + frame, 1.0 + frame, state=state, shift_x_px=5.0, shift_y_px=0.0)
            table.add('"a"\n', frame, Observation("p", frame / 5, (worm, Animal(5)), midlines=(line,)))
    document = valid(path)
    (record,) = document["data"]
    assert (document["units"]["x"], record["id"], record["head"], record["t"]) == (
        unit,
        "4",
        "L",
        [0, 0.4, 0.6],
    )
    assert record["x"][2] == pytest.approx((points[:, 0] + 3) * scale)
    assert record["@cagewatch"]["widths"][0] == pytest.approx([2 * scale] * 25)
    run("export", path, "-o", tmp_path / "b.wcon")
    assert valid(tmp_path / "b.wcon") == document


def test_other_files_and_empty_plates_are_written_validly(tmp_path, samples, valid):
    run("export", samples / "minimax.wcon", "-o", tmp_path / "a.wcon")
    document = valid(tmp_path / "a.wcon")
    assert document["metadata"]["timestamp"].startswith("2012-04-23T18:25:43.511")
    assert sorted(record["id"] for record in document["data"]) == ["1", "2", "4"]
    with wcon_writer.writing_wcon(tmp_path / "b.wcon"):
        pass
    assert valid(tmp_path / "b.wcon")["data"] == []
