"""Reads EthoVision's raw data, a sheet or a text file for each animal."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cagewatch.behavior.tracks import Tracks
from cagewatch.formats import any_table
from cagewatch.formats.tables import Table, key

SETTINGS = {"arena_name": "arena", "subject_name": "animal"}


def header_of(table: Table) -> int | None:
    return table.find(lambda keys: {"trial_time", "x_center", "y_center"} <= {*keys})


def read(tables: Iterable[Table]) -> Iterator[Tracks]:
    """The first has tracks. Sheets without, as of hardware or trial control, are passed over."""
    readers = (
        any_table.TableReader(table, header, None, _labels(table, header))
        for table in tables
        if (header := header_of(table)) is not None
    )
    for tracks in any_table.read(next(readers), readers):
        yield replace(tracks, layout=replace(tracks.layout, y_up=True))


def _labels(table: Table, header: int) -> dict[str, str]:
    settings = {key(row[0]): row[1] for row in table.head[:header] if len(row) > 1}
    return {label: settings[name] for name, label in SETTINGS.items() if settings.get(name)}
