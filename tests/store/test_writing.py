import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import pytest

from cagewatch import InputError
from cagewatch.store import layout, sealing, writing
from cagewatch.store.writing import Store

PATIENCE_S = 60


def query(folder, sql):
    with closing(sqlite3.connect(folder / layout.DATABASE, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def test_pandas_reads_finished_periods_and_recent_rows_while_the_store_is_open(
    tmp_path, position, until, monkeypatch
):
    monkeypatch.setattr(sealing, "PERIOD_S", 0.01)
    start = (time.time() // 600 + 2) * 600 - 3
    with Store.open(tmp_path, "run") as store:
        for frame in range(50):
            store.add_positions([position(frame, "_odd name.1", start=start, animals=2)])
        until(lambda: query(tmp_path, "SELECT * FROM files"))
        sealed = pd.read_parquet(tmp_path / "positions").astype({"x_px": float})
        with closing(sqlite3.connect(tmp_path / layout.DATABASE)) as database:
            recent = pd.read_sql("SELECT * FROM recent_positions", database)
    assert list(sealed.columns) == list(recent.columns)
    assert pd.concat([sealed, recent]).sort_values("id").frame.tolist() == sorted([*range(50)] * 2)
    assert (len(sealed), sealed.x_px[1]) == (60, 106.12)


def test_a_sealer_that_rests_holds_up_neither_the_writer_nor_a_stop(tmp_path, position, until, monkeypatch):
    monkeypatch.setattr(sealing, "PERIOD_S", 0.01)
    monkeypatch.setattr(sealing, "RESTS", 1e8)
    rests = []
    rest = sealing.Sealer._rest
    monkeypatch.setattr(sealing.Sealer, "_rest", lambda sealer: rests.append(1) or rest(sealer))
    with Store.open(tmp_path, "run") as store:
        for frame in range(3000):
            store.add_positions([position(frame, start=1200)])
        until(lambda: rests)
        store.add_positions([position(3000, start=1200)])
        store.flush(PATIENCE_S)
        assert query(tmp_path, "SELECT max(frame) FROM recent_positions") == [(3000,)]
    assert sorted(pd.read_parquet(tmp_path / "positions").frame) == [*range(3001)]


def test_sealing_changes_no_exported_value(tmp_path, position, export):
    odd = [{"x_cm": value} for value in (None, float("nan"), float("inf"), 1e300, -1234567.8915, 0.0005)]
    with Store.open(tmp_path, "run") as store:
        for frame, cells in enumerate(odd):
            store.add_positions([position(frame, start=time.time(), animals=3, **cells)])
        store.flush(PATIENCE_S)
        before = export(tmp_path)
    assert query(tmp_path, "SELECT count(*) FROM recent_positions") == [(0,)]
    assert export(tmp_path) == before
    assert [row["x_cm"] for row in before[::3]] == ["", "", "", "", "-1234567.892", "0"]


def test_a_clock_that_steps_back_loses_and_reorders_nothing(tmp_path, position, export):
    with Store.open(tmp_path, "run") as store:
        for frame, start in enumerate((1.7e9, 1.7e9, 1e3, 1.7e9, 1.6e9)):
            store.add_positions([position(frame, start=start)])
    assert [row["time_s"] for row in export(tmp_path)] == ["0", "0.1", "0.2", "0.3", "0.4"]


def test_summaries_add_up_over_commits_and_leave_out_what_was_not_observed(tmp_path, position):
    unknown = dict.fromkeys(("x_px", "y_px", "x_cm", "y_cm"))
    changes = [{}] * 11 + [unknown | {"state": "hidden"}] * 2 + [unknown | {"state": "absent"}] * 3
    changes += [{"disturbed": True}] * 4 + [{}] * 600
    with Store.open(tmp_path, "run") as store:
        for frame, cells in enumerate(changes):
            travelled = [(20.0, 2.0)] if frame in (10, 25, 590) else [(0.0, 0.0)] * (frame % 10 == 0)
            store.add_positions([position(frame, **cells) | {"travelled": travelled}])
            if frame < 30:
                store.flush(PATIENCE_S)
    first, second = query(tmp_path, "SELECT * FROM summaries")
    assert first[1:] == pytest.approx((1_700_000_400, 0, 600, 59, 0.2, 0.3, 0.4, 60, 6), rel=1e-12)
    assert second[1:] == pytest.approx((1_700_000_460, 0, 20, 2, 0, 0, 0, 0, 0), rel=1e-12)


def test_a_gap_runs_from_the_last_frame_to_the_next_and_keeps_its_first_reason(tmp_path, position):
    with Store.open(tmp_path, "run") as store:
        store.add_positions([position(0)])
        store.interrupt("a", "down", "unplugged")
        store.add_positions([position(1, captured_ns=0)])  # It was still on its way.
        store.interrupt("a", "down", "refused")
        store.add_positions([position(10)])
        store.interrupt("a", "frozen", "one picture")
        store.add_positions([position(11)], frozen=True)
        store.add_positions([position(12)])
    with Store.open(tmp_path, "next") as store:  # No gap followed the last frame.
        store.add_positions([position(50)])
    gaps = query(
        tmp_path, "SELECT round(start - 1700000400, 1), round(stop - 1700000400, 1), cause FROM gaps"
    )
    assert gaps == [(0.1, 1, "down"), (1, 1.2, "frozen"), (1.2, 5, "killed")]
    assert query(tmp_path, "SELECT reason FROM gaps LIMIT 1") == [("unplugged",)]
    assert query(tmp_path, "SELECT frames, round(observed_s, 3) FROM summaries") == [(6, 0.1)]


def test_positions_wait_for_room_up_to_a_limit_and_the_rest_is_a_gap(tmp_path, position, export, monkeypatch):
    monkeypatch.setattr(writing, "MAX_WAITING_ROWS", 5000)
    monkeypatch.setattr(writing, "RESERVE_SHARE", 2)
    monkeypatch.setattr(writing, "RESERVE_BYTES", 2**62)
    with Store.open(tmp_path, "run") as store:
        for frame in range(5010):
            store.add_positions([position(frame)])
        store.flush(PATIENCE_S)
        assert store.status()[2:] == (10, 5000, "the disk is full")
        assert store.healthy
        monkeypatch.setattr(writing, "RESERVE_BYTES", 0)
        store.flush(PATIENCE_S)
        assert store.status()[2:] == (10, 0, None)
        store.add_positions([position(5010)])
    assert [int(row["frame"]) for row in export(tmp_path)] == [*range(5000), 5010]
    (gap,) = export(tmp_path, "--table", "gaps")
    assert (gap["start"], gap["stop"], gap["cause"]) == ("1700000899.9", "1700000901", "unstored")


def test_a_second_writer_is_refused_until_the_first_has_gone(tmp_path):
    with (
        Store.open(tmp_path, "one"),
        pytest.raises(InputError, match="another cagewatch daemon"),
        Store.open(tmp_path, "two"),
    ):
        pass
    with Store.open(tmp_path, "three") as store:
        assert store.healthy


@pytest.mark.parametrize(
    ("change", "message", "readable"),
    [
        ("PRAGMA user_version = 2", "version 2.*Install a newer", False),
        ("PRAGMA application_id = 1", "cagewatch did not write it", False),
        ("ALTER TABLE recent_positions ADD COLUMN whiskers", "added whiskers.*Install a newer", True),
    ],
)
def test_what_a_newer_release_wrote_is_left_untouched(tmp_path, position, export, change, message, readable):
    with Store.open(tmp_path, "run") as store:
        store.add_positions([position(0)])
    query(tmp_path, change)
    before = (tmp_path / layout.DATABASE).read_bytes()
    with pytest.raises(InputError, match=message), Store.open(tmp_path, "next"):
        pass
    assert (tmp_path / layout.DATABASE).read_bytes() == before
    if readable:
        assert len(export(tmp_path)) == 1
    else:
        with pytest.raises(InputError, match=message):
            export(tmp_path)


def test_a_file_in_place_of_the_directory_or_its_database_is_refused(tmp_path):
    (tmp_path / layout.DATABASE).write_text("notes " * 100)
    for folder, message in ((tmp_path, "not a database"), (tmp_path / layout.DATABASE, "another data_dir")):
        with pytest.raises(InputError, match=message), Store.open(folder, "run"):
            pass
    assert (tmp_path / layout.DATABASE).read_text() == "notes " * 100


KILLED_WHILE_SEALING = """
import os, signal, sys
from pathlib import Path
from cagewatch.store import sealing, writing

owner = {"publish": sealing.Draft, "transaction": sealing}[sys.argv[2]]
setattr(owner, sys.argv[2], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
with writing.Store.open(Path(sys.argv[1]), "run") as store:
    store.add_positions([%r])
"""


@pytest.mark.parametrize("step", ["publish", "transaction"])
def test_a_kill_while_sealing_doubles_nothing_and_leaves_nothing_behind(tmp_path, position, export, step):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SEALING % position(0), tmp_path, step])
    assert killed.returncode == -9
    assert len(export(tmp_path)) == 1
    with Store.open(tmp_path, "next") as store:
        store.add_positions([position(1)])
    assert pd.read_parquet(tmp_path / "positions").frame.tolist() == [0, 1]
    assert len([path for path in (tmp_path / "positions").rglob("*") if path.is_file()]) == 1
