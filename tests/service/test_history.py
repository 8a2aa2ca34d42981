"""The answers about the past, from stores that the daemon's own code wrote."""

import csv
import io
import json
import random
import shutil
import time

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from cagewatch import InputError
from cagewatch.cli.app import app
from cagewatch.service.history import downloads, events, heat
from cagewatch.service.history.minutes import MinuteBins, bouts
from cagewatch.service.questions import CsvQuestion
from cagewatch.simulation import Cage, Shelter, Sleep
from cagewatch.store.bouts import BoutMinutes
from cagewatch.store.database import owning, transaction
from cagewatch.store.writing import Store
from cagewatch.values import Animal
from history import ask, config_for, store, totals

START = (time.time() // 3600 + 2) * 3600
SPAN = {"start": START, "stop": START + 6 * 3600}


def rows_of(config, table, **span):
    pages, after = [], None
    while not pages or after is not None:
        page = ask(config, "csv", table=table, after=after, **(span or SPAN))
        pages.append(page["csv"])
        after = page["after"]
    return len(pages), list(csv.DictReader(io.StringIO(b"".join(pages).decode())))


def test_totals_agree_with_measure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("h")
    zones = {"left": {"rectangle": [0, 0, 160, 240]}, "hut": {"circle": [80, 72, 30], "shelter": True}}
    config = config_for(folder, zones=zones, px_per_cm=5)
    cage = Cage(fps=10, width=320, height=240, body_px=40, mishaps=[Sleep(12, 22), Shelter(30, 50)])
    store(config, cage.frames(50), START + 35)
    [scores] = csv.DictReader(io.StringIO(CliRunner().invoke(app, ["measure", str(folder)]).stdout))
    found = totals(history := ask(config, "history", start=START, stop=START + 120))
    assert min(found["immobile_s"], found["zone_hut_s"], sum(history["animals"][0]["hidden_s"])) > 5
    for column, value in found.items():
        slack = 1 if column == "zone_hut_s" else 0.25  # A shelter also gets the frames that were predicted.
        assert value == pytest.approx(float(scores[column]), abs=slack), column
    json.dumps(history, allow_nan=False)
    _, minutes = rows_of(config, "minutes", start=START - 86_400, stop=START + 2 * 86_400)
    assert [int(row["minute"]) for row in minutes] == [START, START + 60]
    assert sum(float(row["zone_hut_s"]) for row in minutes) == pytest.approx(found["zone_hut_s"], abs=0.02)


def test_the_work_grows_no_faster_than_the_span(tmp_path):
    config, steps = config_for(tmp_path), []
    with owning(tmp_path) as database:
        minutes = [(60 * minute,) for minute in range(2000)]
        with transaction(database):
            database.executemany("INSERT INTO summaries VALUES ('cage', ?, 0, 1, 60, 0, 0, 0, 0, 0)", minutes)
            database.executemany("INSERT INTO bouts VALUES ('cage', ?, 0, 'sleep', 60, 0, 60)", minutes)
        database.set_progress_handler(lambda: steps.append(count), 100)
        for count in 200, 2000:
            assert (
                bouts(database, config, "cage", MinuteBins(0, 60 * count, 600))[0]["sleep"].seconds.sum()
                == 60 * count
            )
    assert steps.count(2000) < 12 * steps.count(200)


def test_a_download_of_minutes_grows_no_faster_than_its_span(tmp_path):
    config, steps = config_for(tmp_path), []
    with owning(tmp_path) as database:
        hours = [(3600 * hour,) for hour in range(24 * 40)]
        with transaction(database):
            database.executemany("INSERT INTO summaries VALUES ('cage', ?, 0, 1, 60, 0, 0, 0, 0, 0)", hours)
            database.executemany("INSERT INTO bouts VALUES ('cage', ?, 0, 'groom', 60, 0, 60)", hours[1:])
        database.set_progress_handler(lambda: steps.append(days), 100)
        for days in 4, 40:
            asked = CsvQuestion(ask="csv", arena="cage", table="minutes", start=0, stop=days * 86_400)
            text = b""
            for _ in range(days):
                page = downloads.csv_page(database, config, asked)
                asked, text = asked.model_copy(update={"after": page["after"]}), text + page["csv"]
            rows = csv.DictReader(io.StringIO(text.decode()))
            assert sum(float(row["groom_s"]) for row in rows) == 60 * (24 * days - 1)
    assert steps.count(40) < 12 * steps.count(4)


@pytest.mark.parametrize("seed", range(5))
def test_a_bout_is_booked_to_its_minutes_however_late_its_end_is_told(seed):
    chance, bouts, now = random.Random(seed), BoutMinutes(), 0
    expected, booked = np.zeros(12_000), np.zeros(200)
    for _ in range(20):
        start = now + chance.randrange(30)
        stop = start + chance.randrange(1, 400)
        expected[start:stop] = 1
        bouts.add({"arena": "a", "kind": "sleep", "time": start, "data": {"animal": 0, "active": True}})
        for now in range(start, stop + chance.randrange(90)):
            bouts.go_on("a", now)
        bouts.add({"arena": "a", "kind": "sleep", "time": stop, "data": {"animal": 0, "duration_s": 0}})
        now = max(now, stop)
        for _, minute, _, _, seconds, _, _ in bouts.take()[0].rows:
            booked[minute // 60] += seconds
    assert booked == pytest.approx(expected.reshape(-1, 60).sum(axis=1))


def test_a_bout_counts_while_it_goes_on_and_no_longer_than_its_pipeline():
    bouts = BoutMinutes()
    bouts.add({"arena": "a", "kind": "bout_start", "time": 0, "data": {"animal": None, "behavior": "fight"}})
    bouts.go_on("a", 20)
    bouts.forget("a")
    bouts.go_on("a", 50)
    assert bouts.take()[0].rows == [("a", 0, -1, "learned:fight", 20, 1, 20)]


@pytest.fixture(scope="module")
def hours(tmp_path_factory):
    """Five hours of two arenas, with an event each 10 s. A quarter of the time is spent at x = 300."""
    config = config_for(tmp_path_factory.mktemp("h"))
    with Store.open(config.daemon.data_dir, "run") as writer:
        for number in range(1800):
            when = {"time": START + 10 * number, "frame": number, "time_s": 10.0 * number}
            animal = Animal(0, 305 if number % 4 else 105, 50, state="seen", shift_x_px=5, shift_y_px=0)
            body = {"arena": "cage", "captured_ns": 0, "disturbed": False, "animals": [animal._asdict()]}
            writer.add_positions([when | body])
            event = {"arena": ("cage", "other")[number % 2], "kind": "=k" if number % 3 else "note"}
            numbers = {"run": "run", "seq": 0, "previous": 0, "id": int(when["time"] * 1e6)}
            writer.add_event(when | event | numbers | {"data": {"n": number}}, lambda body: None)
    return config


def test_events_come_by_page_each_once_and_newest_first(hours, monkeypatch):
    def numbers(**fields):
        found, before = [], None
        while True:
            page = ask(hours, "events", before=before, **fields)
            found += [each["data"]["n"] for each in page["events"]]
            if (before := page["before"]) is None:
                return found[::-1]

    assert numbers(limit=70) == numbers(limit=180) == [*range(0, 1800, 2)]
    monkeypatch.setattr(events, "MOST_ROWS", 1)
    assert numbers(kinds=["note"]) == numbers(without=["=k"], limit=1000) == [*range(0, 1800, 6)]
    assert numbers(kinds=["none"]) == []


def test_csv_comes_by_page_with_one_header_and_no_formula(hours, monkeypatch):
    monkeypatch.setattr(downloads, "PAGE_BYTES", 20_000)
    pages, rows = rows_of(hours, "positions", start=START + 1000, stop=START + 9000)
    assert pages > 3
    assert [int(row["frame"]) for row in rows] == [*range(100, 900)]
    _, rows = rows_of(hours, "events")
    assert (len(rows), {row["kind"] for row in rows}) == (900, {"note", "'=k"})


def test_a_sampled_heat_map_says_so_and_is_in_the_first_pictures_pixels(hours, monkeypatch):
    answer = ask(hours, "history", **SPAN)
    assert ask(hours, "history", heat=False, **SPAN) == answer | {"heat": None}
    whole = answer["heat"]
    monkeypatch.setattr(heat, "MOST_FILES", 7)
    sampled = ask(hours, "history", **SPAN)["heat"]
    assert (whole["sampled"], sampled["sampled"]) == (1, pytest.approx(7 / 30))
    for each in whole, sampled:
        [row] = each["share"]
        assert (each["left"], each["top"], row[0], row[-1]) == (100, 50, 0.25, 0.75)


def test_days_that_were_moved_away_are_passed_over_but_never_missing_from_a_download(hours, tmp_path):
    shutil.copytree(hours.daemon.data_dir, tmp_path / "d", ignore=shutil.ignore_patterns("*.parquet"))
    config = config_for(tmp_path / "d")
    assert ask(config, "history", **SPAN)["heat"] is None
    assert ask(config, "events") == {"events": [], "before": None}
    with pytest.raises(InputError, match="missing or damaged"):
        rows_of(config, "positions")


def test_a_clip_is_of_the_cameras_own_recordings_only(write_video, tmp_path):
    config, images = config_for(tmp_path), [np.full((65, 99), level, np.uint8) for level in range(0, 240, 4)]
    day, elsewhere = tmp_path / "video/cage/1970-01-02", tmp_path / "private.mkv"
    day.mkdir(parents=True)
    write_video(elsewhere, images, codec="ffv1", pix_fmt="gray", fps=1)
    shutil.copy(elsewhere, day / "1970-01-02T23-59-30.000Z.mkv")
    (day / "1970-01-02T01-00-00.000Z.mkv").symlink_to(elsewhere)
    (day / "1970-01-02T02-00-00.000Z.mkv").write_text(f"ffconcat version 1.0\nfile {elsewhere}\n")
    (day / "1970-01-02T23-59-59.000Z.mkv").touch()  # As a file is for a moment when it is begun.
    assert ask(config, "clip", time=2 * 86_400 - 1.5)["mp4"]
    (day / "1970-01-02T23-59-59.000Z.mkv").unlink()
    with av.open(io.BytesIO(ask(config, "clip", time=2 * 86_400 + 10)["mp4"])) as clip:
        shown = [(frame.time, frame.to_ndarray(format="gray").mean() / 4) for frame in clip.decode()]
    assert np.array(shown) == pytest.approx(np.c_[0:22, 29:51], abs=0.6)
    for utc_s in (86_400 + 3601, 86_400 + 7201, 2 * 86_400 + 40, 0):
        with pytest.raises(InputError, match="No video"):
            ask(config, "clip", time=utc_s)
