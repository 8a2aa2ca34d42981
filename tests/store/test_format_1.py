"""Every release must read `format_1`, and go on writing to it. Never change or regenerate those files.

The daemon wrote them from a simulated cage, in two runs. The first was stopped, so its rows are sealed. The
second was killed, so its rows are in the database.
"""

import json
import shutil
from pathlib import Path

import pytest

from cagewatch.behavior.tracks import LOOKS
from cagewatch.store import database, layout
from cagewatch.store.reading import read_series
from cagewatch.store.writing import Store


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "data")


def test_every_table_is_read(folder, export):
    positions = export(folder)
    assert [int(row["frame"]) for row in positions] == [*range(68), *range(61)]
    assert (positions[0]["state"], positions[0]["x_px"]) == ("absent", "")
    assert list(positions[-1].values())[:15] == [
        "60", "21.879333", "cage", "0", "512.32", "91.67", "492.4", "53.7", "522", "123.4", "254.2", "seen",
        "0.99", "42.693", "7.639",
    ]  # fmt: skip
    assert {row[name] for row in positions for name in LOOKS} == {""}
    events = export(folder, "--table", "events")
    assert [row["kind"] for row in events] == ["found", "tbof", "tbof"] * 2
    assert [row["previous"] for row in events] == ["0", *(row["id"] for row in events[:-1])]
    assert json.loads(events[1]["data"])["window_s"] == 1
    assert [row["frames"] for row in export(folder, "--table", "summaries")] == ["68", "61"]
    assert [row["cause"] for row in export(folder, "--table", "gaps")] == ["stopped"]
    for row in export(folder, "--table", "settings"):
        assert json.loads(row["config"])["arenas"]["cage"]["px_per_cm"] == 12


def test_the_experiment_goes_on_in_it(folder, export, position):
    before = export(folder)
    with Store.open(folder, "third") as store:
        assert store.last_event_id == 1798880956411197
        store.add_positions([position(0, "cage", start=1_798_881_000)])
    assert export(folder)[:-1] == before
    assert [row["cause"] for row in export(folder, "--table", "gaps")] == ["stopped", "killed"]


def test_a_later_release_can_add_a_column_and_a_table(folder, monkeypatch):
    recent = layout.POSITIONS.recent
    wider = recent._replace(columns=(*recent.columns, layout.Column("area_px", "REAL", 1)))
    series = layout.POSITIONS._replace(recent=wider)
    zones = layout.StoredTable("zones", ("name",), (layout.Column("name", "TEXT"),))
    monkeypatch.setattr(database, "TABLES", (wider, zones))
    for opened in (database.reading, database.owning):
        with opened(folder) as connection:
            batches = read_series(connection, folder, series, pytest.fail, arena="cage")
            assert [batch["area_px"].null_count for batch in batches] == [68, 61]
    with database.reading(folder) as connection:
        assert database.columns_of(connection, "zones") == ["name"]
        assert database.columns_of(connection, wider.name)[-1] == "area_px"
