import numpy as np
import pandas as pd
import pytest

from cagewatch.errors import InputError
from cagewatch.formats.manifest import read_manifest
from cagewatch.store.selecting import Selection
from cagewatch.store.sources import entry_tracks, open_rows, open_tracks
from cagewatch.store.writing import Store


@pytest.fixture(scope="module")
def stored(tmp_path_factory, position):
    with Store.open(folder := tmp_path_factory.mktemp("data"), "run") as store:
        for frame in (*range(5), *range(6000, 6005)):
            store.add_positions(
                [position(frame, "a", animals=2, disturbed=frame == 3, body_px=44.0), position(frame, "b")]
            )
    return folder


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_an_export_reads_as_its_data_directory_does(stored, export, tmp_path, name):
    export(stored, "-o", tmp_path / name)
    a, b = open_tracks(stored)
    assert (a.layout.animals, b.layout.arena, np.flatnonzero(a.disturbed).tolist()) == (("0", "1"), "b", [3])
    assert (a.centre[1, 1], a.utc_s[1], a.time_s[5]) == (106.12 + 51j, 1_700_000_400.1, 600)
    assert (a.body[0, 0], b.body[0, 0]) == (44, pytest.approx(40))  # Without the column, nose to tail.
    for ours, again in zip((a, b), open_tracks(tmp_path / name), strict=True):
        np.testing.assert_equal(vars(again), vars(ours))


def test_an_older_file_that_a_spreadsheet_sorted_and_saved(stored, tmp_path):
    table = pd.concat(batch.to_pandas() for batch in open_rows(stored, selection=Selection(["a"])))
    table = table[["frame", "time_s", "animal", "x_px", "y_px", "state"]].sort_values("animal", kind="stable")
    table.rename(columns=str.upper).to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    (tracks,) = open_tracks(tmp_path / "a.csv")
    np.testing.assert_array_equal(tracks.centre, next(open_tracks(stored)).centre)
    assert next(open_rows(tmp_path / "a.csv", px_per_cm=2))["x_cm"][0].as_py() == 50.06


def test_a_file_is_selected_by_arena_and_by_either_clock(stored, export, tmp_path):
    export(stored, "-o", path := tmp_path / "a.csv")
    for start in (600, 1_700_001_000):
        (tracks,) = open_tracks(path, selection=Selection(["b"], start, start + 0.15))
        assert tracks.frame.tolist() == [6000, 6001]
    with pytest.raises(InputError, match=r"no arena c\. Its arenas are: a, b"):
        list(open_tracks(path, selection=Selection(["c"])))
    path.write_text("t,x,y\n0,1,2\n")
    with pytest.raises(InputError, match="no dates"):
        list(open_tracks(path, selection=Selection((), 1_700_001_000)))


def test_a_state_that_is_not_ours_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,x_px,y_px,state\n0,1,2,seen\n1,1,2,sen\n")
    with pytest.raises(InputError, match="row 3, column state: 'sen' is not a state"):
        list(open_tracks(tmp_path / "a.csv"))


@pytest.mark.parametrize("from_s", [600, 1_700_001_000])
def test_a_manifest_selects_from_a_data_directory_by_either_clock(stored, tmp_path, from_s):
    (tmp_path / "m.csv").write_text(f"tracks,animal,arena,from_s,to_s\n{stored},m,b,{from_s},{from_s + 0.15}")
    (tracks,) = entry_tracks(*read_manifest(tmp_path / "m.csv"))
    assert tracks.frame.tolist() == [6000, 6001]


def test_a_position_without_a_time_is_not_silently_left_out_of_an_export(tmp_path):
    (path := tmp_path / "a.csv").write_text("time_s,x_px,y_px\n0,1,2\n,,\n1,1,2\n")
    assert sum(map(len, open_rows(path))) == 2
    path.write_text("time_s,x_px,y_px\n0,1,2\n,3,4\n1,1,2\n")
    with pytest.raises(InputError, match="row 3, column time_s: '' is no time"):
        list(open_rows(path))


def test_a_packed_export_holds_no_time_of_its_own(stored, export, tmp_path):
    export(stored, "-o", path := tmp_path / "a.csv.gz")
    assert path.read_bytes()[4:8] == bytes(4)
