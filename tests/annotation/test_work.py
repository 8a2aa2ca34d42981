"""Working files, the folder's bounds, and what is written from the work."""

import csv
import random
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from cagewatch import InputError
from cagewatch.annotation.edits import PLACES, Edit, corrections
from cagewatch.annotation.library import Library, Start
from cagewatch.annotation.overview import Overview
from cagewatch.annotation.positions import corrected_table
from cagewatch.annotation.proposals import read_proposals
from cagewatch.annotation.workfile import WorkFile
from cagewatch.cli.app import app
from cagewatch.learning.classifying import load_any_model
from numbered import numbered

FORMAT_1 = Path(__file__).with_name("format_1.annotation")
QUICK = {"preset": "ultrafast"}
IDS = map(str, count())


def edit(kind, first, stop=None, **more):
    name = next(IDS)
    return {"id": name, "step": name, "kind": kind, "first": first} | ({"stop": stop} if stop else {}) | more


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, write_video):
    (folder := tmp_path / "videos").mkdir()
    write_video(folder / "a.mp4", numbered(30), coding=QUICK)
    return folder


@pytest.fixture
def begun(until):
    """Call for a library in which the work on a.mp4 has begun, and has been read to its end."""
    libraries = []

    def begun(given, start=Start("blank"), **options):  # noqa: B008
        libraries.append(library := Library(given, **options))
        library.begin("a.mp4", start)
        until(lambda: library.read("state", "a.mp4", 0, 0)["read"])
        return library

    yield begun
    for library in libraries:
        library.close()


def write(library, name="out", **more):
    return library.change("write", "a.mp4", {"name": name, "format": ".csv", "animal": "m1"} | more)


@pytest.mark.parametrize("seed", range(20))
def test_edits_add_up_as_if_made_frame_by_frame(seed):
    rng, frames, edits = random.Random(seed), 40, []
    cells = [[{"track": animal, "place": None, "groom": False} for animal in range(3)] for _ in range(frames)]
    for _ in range(30):
        kind, (animal, other) = rng.choice([*PLACES, "label", "label", "unlabel"]), rng.sample(range(3), 2)
        first, stop = sorted(rng.sample(range(frames + 1), 2))
        points = [(rng.random(), 1) for _ in range(first, stop)] if kind == "place" else []
        own = {"other": other} if kind == "swap" else {"stop": stop, "points": points, "behavior": "groom"}
        edits.append(Edit(**edit(kind, first, animal=animal, **own)))
        for at, row in enumerate(cells[first : None if kind == "swap" else stop]):
            if kind == "swap":
                row[animal], row[other] = row[other], row[animal]
            elif kind not in PLACES:
                row[animal]["groom"] = kind == "label"
            else:
                row[animal]["place"] = points[at][0] if points else {"hide": -1, "restore": None}[kind]
    first, stop = sorted(rng.sample(range(frames + 1), 2))
    met = [each for each in edits if each.kind in PLACES and each.first < stop and each.stop > first]
    found = corrections(met, (first, stop), 3)
    places = np.where(found.by_person, np.nan_to_num(found.place.real, nan=-1), None)
    assert places.tolist() == [[cell["place"] for cell in row] for row in cells[first:stop]]
    assert found.track.tolist() == [[cell["track"] for cell in row] for row in cells[first:stop]]
    corrected = [frame for run in Overview(edits).corrected() for frame in range(*run)]
    assert corrected == [at for at, row in enumerate(cells) if any(cell["place"] for cell in row)]
    grooming = np.zeros((frames + 1, 3), bool)
    for bout in Overview(edits).bouts():
        assert not grooming[max(bout.first - 1, 0) : bout.stop + 1, bout.animal].any()
        grooming[bout.first : bout.stop, bout.animal] = True
    assert grooming[:frames].tolist() == [[cell["groom"] for cell in row] for row in cells]


def test_a_file_of_format_1_opens_and_a_later_one_is_refused(tmp_path):
    work = WorkFile(Path(shutil.copy(FORMAT_1, tmp_path)))
    [table] = corrected_table(work, np.arange(4) / 30)
    assert table["x_px"].to_pylist() == [10, 70, 40, None, 70, 10, 70, 10]
    assert table["source"].to_pylist() == ["tracker"] * 2 + ["person"] * 2 + ["tracker"] * 4
    assert (work.overview().bouts(), work.overview().labelled()) == (
        [(0, 1, "groom", 0), (2, 3, "groom", 1)],
        [(0, 4)],
    )
    assert work.redo().kind == "hide"
    with closing(sqlite3.connect(work.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="later release"):
        WorkFile(work.path)


def test_an_edit_sent_twice_counts_once_and_a_new_one_ends_redoing(folder, begun):
    library, swap = begun(folder, Start("blank", animals=2)), edit("swap", 5, animal=0, other=1)
    library.change("edits", "a.mp4", [edit("place", 9, 10, animal=0, points=[[3, 4]]), swap, swap])
    assert library.read("places", "a.mp4", 9, 1) == [[[None, None, "absent", False], [3, 4, "seen", True]]]
    library.change("edits", "a.mp4", [edit("watch", 0, 3)])
    assert library.read("state", "a.mp4", 0, 0)["swaps"] == [5]
    assert library.change("undo", "a.mp4", None) == {"kind": "swap", "first": 5}
    assert library.read("state", "a.mp4", 0, 0)["swaps"] == []
    library.change("edits", "a.mp4", [swap, edit("hide", 0, 1, animal=0)])
    assert library.change("redo", "a.mp4", None) is None
    assert library.read("places", "a.mp4", 9, 1)[0][0] == [3, 4, "seen", True]


@pytest.mark.parametrize(
    "wrong",
    [
        edit("hide", 0, 31, animal=0),
        edit("hide", 0, 1, animal=1),
        edit("hide", 3, 2, animal=0),
        edit("hide", 0, 1),
        edit("place", 0, 2, animal=0, points=[[1, 1]]),
        edit("place", 0, 1, animal=0, points=[[float("nan"), 1]]),
        edit("label", 0, 1, behavior="unheard of"),
        "words",
    ],
)
def test_a_wrong_edit_is_refused_with_those_sent_beside_it(folder, begun, wrong):
    library = begun(folder)
    with pytest.raises(InputError):
        library.change("edits", "a.mp4", [edit("hide", 0, 1, animal=0), wrong])
    assert library.read("state", "a.mp4", 0, 0)["corrected"] == []


def test_nothing_outside_the_folder_is_listed_read_or_written(folder, begun, tmp_path):
    outside = Path(shutil.copy(folder / "a.mp4", tmp_path / "other.mp4"))
    (tmp_path / "other.csv").write_text("frame,time_s,x_px,y_px\n0,0,1,1\n")
    cv2.imwrite(tmp_path / "other.png", numbered(1)[0])
    (folder / "stills").mkdir()
    links = {"link.mp4": outside, "up": tmp_path, "link.csv": "../other.csv", "out.csv": "../new.csv"}
    links |= {"stills/1.png": tmp_path / "other.png", "b.mp4.annotation": "../new.annotation"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    shutil.copy(outside, folder / "b.mp4")
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile link.mp4\n")
    library, before = begun(folder), sorted(tmp_path.iterdir())
    listing = library.listing()
    assert ([each["name"] for each in listing["videos"]], listing["tables"]) == (
        ["a.mp4", "b.mp4", "list.mp4"],
        [],
    )
    for name in (
        "../other.mp4",
        "..%2Fother.mp4",
        str(outside),
        "link.mp4",
        "up/other.mp4",
        "list.mp4",
        "stills",
        "b.mp4",
        "\0",
    ):
        with pytest.raises(InputError, match=r"no such video|elsewhere|leads out"):
            library.change("begin", name, {"kind": "blank", "fps": 1})
    for tracks in ("../other.csv", "link.csv"):
        with pytest.raises(InputError, match="no such tracks"):
            library.change("begin", "a.mp4", {"kind": "file", "tracks": tracks})
    for name in ("../new", str(tmp_path / "new"), "out", "", "x" * 300):
        with pytest.raises(InputError, match=r"cannot be a file's name|leads out"):
            write(library, name, replace=True)
    with pytest.raises(InputError, match="no such video"):
        Library(folder / "a.mp4").begin("b.mp4", Start())
    assert sorted(tmp_path.iterdir()) == before


def test_work_is_never_given_up_for_another_start_video_or_file(folder, begun, write_video, tmp_path):
    (tracks := folder / "given.csv").write_text("frame,time_s,x_px,y_px\n0,0,1,1\n")
    begun(folder).close()
    library = begun(folder, Start("file", tracks))  # Nothing had been done yet.
    library.change("edits", "a.mp4", [edit("hide", 1, 2, animal=0)])
    with pytest.raises(InputError, match="also an input"):
        write(library, "given", replace=True)
    with pytest.raises(InputError, match="began with other"):
        library.begin("a.mp4", Start(animals=2))
    library.close()
    moved = folder.rename(tmp_path / "moved")
    assert [row[0][2] for row in begun(moved, Start()).read("places", "a.mp4", 0, 3)] == [
        "seen",
        "hidden",
        "absent",
    ]
    write_video(moved / "a.mp4", numbered(31), coding=QUICK)
    with pytest.raises(InputError, match="another video"):
        begun(moved, Start())
    (moved / "a.mp4.annotation").write_text("somebody's notes")
    with pytest.raises(InputError, match="a working file"):
        begun(moved, Start())
    assert (moved / "a.mp4.annotation").read_text() == "somebody's notes"


def test_the_next_video_has_the_behaviors_of_the_last(folder, begun):
    library, groom = begun(folder), {"name": "groom", "key": "g"}
    library.change("behavior", "a.mp4", groom)
    for clash in ({"name": "Groom", "key": "1"}, {"name": "rear", "key": "g"}):
        with pytest.raises(InputError, match="'groom'"):
            library.change("behavior", "a.mp4", clash)
    shutil.copy(folder / "a.mp4", folder / "b.mp4")
    library.begin("b.mp4", Start("blank"))
    assert library.read("state", "b.mp4", 0, 0)["behaviors"] == [groom]


def test_tracks_of_a_longer_video_are_pointed_out_and_not_written(folder, begun):
    (tracks := folder / "given.csv").write_text("frame,time_s,x_px,y_px\n99,3.3,1,1\n")
    with pytest.raises(InputError, match="100 frames, and the video 30"):
        write(begun(folder, Start("file", tracks)))


def test_the_files_train_a_model_whose_proposals_lead_back_to_the_video(tmp_path, begun, write_video):
    (folder := tmp_path / "videos").mkdir()
    write_video(folder / "a.mp4", numbered(900), fps=10, coding=QUICK)
    out = tmp_path / "work"
    library = begun(folder / "a.mp4", out=out)
    walking = np.arange(900) // 50 % 2
    places = 30 + 20 * np.exp(0.2j * walking.cumsum())
    library.change("behavior", "a.mp4", {"name": "walk", "key": "1"})
    edits = [edit("place", 0, 900, animal=0, points=[(each.real, each.imag) for each in places])]
    edits += [edit("label", first, first + 50, animal=0, behavior="walk") for first in range(50, 600, 100)]
    library.change("edits", "a.mp4", [*edits, edit("watch", 0, 300), edit("watch", 350, 600)])
    write(library, "=mouse")
    assert [path.name for path in folder.iterdir()] == ["a.mp4"]
    manifest, model = out / "=mouse.manifest.csv", tmp_path / "model.cagewatch"
    run("train", manifest, "-o", model, "--kind", "forest")
    assert load_any_model(model).task.behaviors == ("walk", "idle")
    run(
        "classify",
        model,
        out / "=mouse.csv",
        "--bouts",
        tmp_path / "bouts.csv",
        "-o",
        tmp_path / "frames.csv",
    )
    with (tmp_path / "bouts.csv").open() as file:
        starts_s = [float(row["start_s"]) for row in csv.DictReader(file) if row["behavior"] == "walk"]
    assert starts_s[-3:] == pytest.approx([65, 75, 85], abs=1)
    run("adapt", model, manifest, "-o", tmp_path / "adapted.cagewatch")
    proposals = read_proposals(tmp_path / "adapted.proposals.csv")
    state = begun(folder / "a.mp4", out=out, proposals=proposals).read("state", "a.mp4", 0, 0)
    assert [each["first"] for each in state["proposals"]] == [10 * each.start_s for each in proposals] != []


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["nowhere.mp4"], "no such file"),
        (["notes.csv"], "not a video"),
        (["videos/a.mp4", "--tracks", "notes.csv"], "no columns x and y"),
        (["videos/a.mp4", "--tracks", "arenas.csv"], "Choose one with --arena"),
        (["videos/a.mp4", "--tracks", "arenas.csv", "--arena", "z"], "no arena z"),
        (["videos/a.mp4", "--tracks", "notes.csv", "--blank"], "Give one"),
        (["videos/a.mp4", "--proposals", "notes.csv"], "that adapt wrote"),
        (["videos/a.mp4", "--animals", "0"], "1 to 10"),
        (["videos/a.mp4", "-o", "new.csv"], "takes a folder"),
        (["videos", "--tracks", "arenas.csv"], "one video"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_file(folder, tmp_path, monkeypatch, arguments, told):
    monkeypatch.chdir(tmp_path)
    Path("notes.csv").write_text("a,b\n1,2\n")
    Path("arenas.csv").write_text("frame,time_s,arena,x_px,y_px\n0,0,x,1,1\n0,0,y,1,1\n")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=told):
        run("annotate", *arguments)
    assert sorted(tmp_path.rglob("*")) == before
