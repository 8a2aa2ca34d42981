"""A plate of worms as a user runs it: the daemon, a subscriber, the store and the cage's page."""

import csv
import json
import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from cagewatch.store.selecting import Selection, from_store
from cagewatch.store.writing import Store
from cagewatch_client import Event, Position, Status

CONFIG = """
    daemon.publish = "{publish}"
    cameras.top.source = "simulated:worms?seed=1&animals=3"
    arenas.plate = {{ species = "worm", px_per_cm = {scale} }}
"""


def test_a_plate_is_shown_and_no_frame_is_lost_to_maintenance_a_reload_or_the_stop(
    lab, start, page, tmp_path
):
    with Store.open(tmp_path / "data", "earlier"):
        pass
    with closing(sqlite3.connect(tmp_path / "data/cagewatch.sqlite")) as database, database:
        database.execute("INSERT INTO worms VALUES ('plate', 40)")
    lab.run(config := lab.configure(CONFIG.format(publish=lab.publish, scale=800)))
    url = start("dashboard", config, "--port", 0).stdout.readline().split()[-1]
    page.goto(f"{url}cage?arena=plate")
    messages = lab.through(Position)
    worm = messages[-1].animals[0]
    assert (worm.animal, len(worm.midline_px), len(worm.widths_px), len(worm.midline_cm)) == (40, 25, 25, 25)
    metrics = lab.scrape()
    assert not [key for key in metrics if key[0] == "cagewatch_animal_unseen_seconds"]
    assert metrics["cagewatch_stage_seconds_total", "top", "worm_fit"] > 0

    expect(page.locator("#state")).to_have_text(re.compile(r"\d worms"))
    expect(page.locator("#tbof")).to_be_hidden()
    expect(page.locator(".picture:not(.stale)")).to_be_visible()
    page.get_by_label("Which events").select_option("notable")
    expect(page.locator("#events")).to_contain_text("Came into view worm 40")
    page.get_by_label("Span").select_option("900")
    expect(page.locator("#ethogram")).to_contain_text("omega turn")
    tables = {}
    for name in ("Positions", "Minutes"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        tables[name] = next(csv.DictReader(download.value.path().read_text().splitlines()))
    assert json.loads(tables["Positions"]["midline_px"]) == worm.midline_px
    assert (tables["Minutes"]["animal"], "reversal_bouts" in tables["Minutes"]) == ("40", True)

    lab.configure(CONFIG.format(publish=lab.publish, scale=700))
    lab.ask("reload")
    messages += lab.through(Event, kind="camera_up")
    lab.requests.maintenance("plate", True)
    messages += lab.through(Position, disturbed=True)
    lab.requests.maintenance("plate", False)
    messages += lab.through(Status, state="up")
    lab.daemon.terminate()
    messages += lab.through(Status, state="stopped")
    assert lab.daemon.wait() == 0

    positions = [each for each in messages if isinstance(each, Position)]
    assert [each.frame for each in positions] == sorted({each.frame for each in positions})
    assert len(positions) >= messages[-1].frames
    stored = [
        row for batch in from_store(tmp_path / "data", "positions", Selection()) for row in batch.to_pylist()
    ]
    assert [(row["frame"], row["animal"], json.loads(row["midline_px"])) for row in stored] == [
        (each.frame, worm.animal, worm.midline_px or []) for each in positions for worm in each.animals
    ]
    entered = [
        each.data["animal"] for each in messages if isinstance(each, Event) and each.kind == "worm_entered"
    ]
    assert len(entered) == len({*entered}) >= 6
