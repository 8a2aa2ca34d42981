import csv
import io
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from cagewatch.cli.app import app
from cagewatch.errors import InputError

FIGURES = {"path.svg", "heat-map.svg", "ethogram.svg", "time-course.svg", "coverage.svg"}


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def body_of(path):
    page = path.read_text(encoding="utf-8")
    return ElementTree.fromstring(page[page.index("<body>") : page.index("</html>")])


def cells(path):
    """The first row of each name."""
    return {row[0].text: [cell.text for cell in row[1:]] for row in [*body_of(path).iter("tr")][::-1]}


def write_tracks(path, arenas=("cage",), seen=("0",), unseen=(), frames=200):
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["time_s", "arena", "animal", "x_px", "y_px"])
        for time_s in np.arange(frames) / 10:
            place = 200 + 180 * np.sin(time_s / 2), 200 + 90 * np.sin(time_s / 3)
            table.writerows([time_s, arena, animal, *place] for arena in arenas for animal in seen)
            table.writerows([time_s, arena, animal, "", ""] for arena in arenas for animal in unseen)
    return path


def test_the_page_stands_alone_and_agrees_with_measure(tmp_path):
    tracks, config, out = (
        write_tracks(tmp_path / "tracks.csv"),
        tmp_path / "test.toml",
        tmp_path / "day.1.html",
    )
    config.write_text(
        "[arenas.cage]\nrectangle = [0, 0, 400, 400]\npx_per_cm = 10\n[arenas.cage.open_field]\n"
    )
    run("report", tracks, "-o", out, "--config", config)
    (measured,) = csv.DictReader(io.StringIO(run("measure", tracks, "--config", config)))
    shown = cells(out)
    assert float(shown["Distance (cm)"][0]) == pytest.approx(float(measured["distance_cm"]), abs=0.051)
    thigmotaxis = float(shown["Thigmotaxis: time in the wall band (%)"][0])
    assert 10 < thigmotaxis == pytest.approx(100 * float(measured["thigmotaxis"]), abs=0.051)
    page = out.read_text(encoding="utf-8")
    assert "The wall band was 8 cm wide." in page
    assert set(re.findall(r'(?:href="|src="|url\()(#|data:|.)', page)) == {"#", "data:"}
    assert "<script" not in page
    figures = list((tmp_path / "day.1-figures").iterdir())
    assert {path.name for path in figures} == FIGURES
    assert all(path.read_text(encoding="utf-8") in page for path in figures)


def test_an_animal_that_was_never_seen_has_no_numbers(tmp_path):
    tracks = write_tracks(tmp_path / "tracks.csv", seen=["<b>$1$ 小鼠"], unseen=["ghost"])
    run("report", tracks, "-o", tmp_path / "out.html", "--figures", tmp_path / "svg")
    shown = cells(tmp_path / "out.html")
    assert shown["Measure"] == ["<b>$1$ 小鼠", "ghost"]
    assert shown["Sleep (s)"] == ["0.0", "\N{EN DASH}"]
    assert shown["Absent (%)"] == ["0.0", "100.0"]
    texts = [each.text for each in ElementTree.parse(tmp_path / "svg/heat-map.svg").findall(".//{*}text")]
    assert {"<b>$1$ 小鼠", "Never observed"} <= set(texts)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("tracks", [{"frames": 1}, {"seen": (), "unseen": ["0"]}])
def test_tracks_with_nothing_observed_still_give_a_page(tmp_path, tracks):
    run("report", write_tracks(tmp_path / "tracks.csv", **tracks), "-o", tmp_path / "out.html")
    assert "Animal 0 was never observed." in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert cells(tmp_path / "out.html")["Distance (px)"] == ["\N{EN DASH}"]


def test_each_arena_has_its_section_and_its_files(tmp_path):
    run("report", write_tracks(tmp_path / "tracks.csv", arenas=["a", "b"]), "-o", tmp_path / "out.html")
    assert [each.text for each in body_of(tmp_path / "out.html").iter("h2")] == ["Overview", "a", "b"]
    assert cells(tmp_path / "out.html")["b, Animal 0"][0] == "19.9"
    files = {path.name for path in (tmp_path / "out-figures").iterdir()}
    assert files == {f"{arena}-{name}" for arena in "ab" for name in FIGURES}


def test_the_time_between_two_runs_of_the_daemon_is_unknown(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "store/format_1", tmp_path / "data")
    run("report", folder, "-o", tmp_path / "out.html")
    assert float(cells(tmp_path / "out.html")["No frames, or position in doubt (%)"][0]) > 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tracks.csv", "-o", "tracks.csv"], "ends in .html"),
        (["tracks.csv", "-o", "nowhere/out.html"], "folder that you can write to"),
        (["tracks.csv", "-o", "old.html", "--figures", "crowd.csv"], "crowd.csv: File exists. Name a folder"),
        (["tracks.csv", "-o", "old.html", "--from", "500"], "no positions in that time"),
        (["missing.csv", "-o", "old.html"], "missing.csv"),
        (["crowd.csv", "-o", "old.html"], "crowd.csv: a report holds at most 100 animals"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_tracks(Path("tracks.csv"))
    write_tracks(Path("crowd.csv"), arenas=range(11), seen=range(10), frames=2)
    Path("old.html").write_text("an earlier result")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        run("report", *arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
