"""Reads a labels file: a table of bouts, or what BORIS writes."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from cagewatch.errors import InputError
from cagewatch.formats import boris
from cagewatch.formats.cells import Cells
from cagewatch.formats.tables import Table, only_column, open_tables

POINT_S = 0.5  # A point event becomes a bout this long: a model that cannot look ahead needs some ticks.
JOINER = "+"  # Between behaviors that go on at once.
MAX_ROWS = 1_000_000
COLUMNS = {
    "start": ("start_s", "start", "start_time_s", "start_time", "start_sec", "onset_s", "onset"),
    "stop": (
        *("stop_s", "stop", "stop_time_s", "stop_time", "stop_sec", "end_s", "end"),
        *("end_time_s", "end_time", "end_sec"),
    ),
    "behavior": ("behavior", "behaviour", "label"),
    "subject": ("animal", "subject", "individual"),
    "zone": ("zone",),
    "recording": ("observation_id", "observation", "tracks"),
    "arena": ("arena",),
    **boris.COLUMNS,
}

log = logging.getLogger(__name__)


class LabelledBout(NamedTuple):
    start_s: float
    stop_s: float
    behavior: str
    subject: str = ""
    """Empty if it is nobody's in particular."""


class _Row(NamedTuple):
    bout: LabelledBout
    recording: str = ""
    arena: str = ""
    media: str = ""


def read_labels(
    path: Path, *, observation: str = "", arena: str = "", guesses: Sequence[str] = ()
) -> list[LabelledBout]:
    """In order of their starts. Of a file with several recordings or arenas, the one named is taken.

    Without `observation`, the first of `guesses` that names one.
    """
    if path.suffix.lower() == boris.PROJECT:
        rows = _paired(boris.project_events(path))
    else:
        rows = [row for each in _tables(path) for row in _rows(*each)]
    rows = _chosen(path, rows, "observation", lambda row: row.recording, observation, guesses)
    rows = _chosen(path, rows, "arena", lambda row: row.arena, arena)
    if len({row.media for row in rows} - {""}) > 1:
        log.warning("%s: its times run on through several videos, so the tracks must do so too.", path)
    return sorted(
        bout._replace(
            stop_s=bout.stop_s if bout.stop_s > bout.start_s else bout.start_s + POINT_S,
            subject="" if bout.subject == boris.NOBODY else bout.subject,
        )
        for bout, *_ in rows
    )


def _is_header(keys: list[str]) -> bool:
    has = {role for role, names in COLUMNS.items() if {*names} & {*keys}}
    return {"behavior", "start", "stop"} <= has or {"behavior", "time", "status"} <= has


def _tables(path: Path) -> list[tuple[Table, int]]:
    tables = [*open_tables(path)]
    if found := [(table, header) for table in tables if (header := table.find(_is_header)) is not None]:
        return found
    widest = next(filter(None, (table.widest_row for table in tables)), [])
    raise InputError(
        f"{path}: it lacks the columns of labels, and has {', '.join(widest)[:200]!r}. "
        "Give a table with start_s, stop_s and behavior, or BORIS's tabular or aggregated events."
    )


def _rows(table: Table, header: int) -> list[_Row]:
    found = {role: only_column(table, header, names) for role, names in COLUMNS.items()}
    columns = {role: column for role, column in found.items() if column is not None}
    title = boris.title_of(table, header)
    rows, events = list[_Row](), list[boris.BorisEvent]()
    for block in table.blocks(table.head[header], header + 1, [*columns.values()]):
        cells = {role: block[column] for role, column in columns.items()}
        for at, times_s, said in _lines(cells, title):
            name = " ".join(filter(None, (said["behavior"], said["zone"])))
            where = said["recording"] or title.observation or table.sheet, said["arena"], said["media"]
            if len(times_s) == 1:
                place = f"{table.name}: row {cells['time'].first_row + at}"
                events.append(
                    boris.BorisEvent(times_s[0], said["status"], name, said["subject"], where, place)
                )
            elif times_s[1] < times_s[0]:
                cells["stop"].refuse(at, "is before the bout's start. Swap or correct them.")
            else:
                rows.append(_Row(LabelledBout(times_s[0], times_s[1], name, said["subject"]), *where))
        if len(rows) + len(events) > MAX_ROWS:
            raise InputError(f"{table.name}: a labels file may have {MAX_ROWS:,} rows. Split it.")
    return rows + _paired(events)


def _lines(cells: dict[str, Cells], title: boris.Title) -> Iterator[tuple[int, list[float], dict[str, str]]]:
    """The rows that are not blank: each one's place, its one or two times, and its words."""
    timed = ("start", "stop") if {"start", "stop"} <= cells.keys() else ("time",)
    times_s = np.stack([cells[role].seconds() for role in timed], axis=1)
    offsets_s = np.nan_to_num(cells["offset"].seconds())[:, None] if "offset" in cells else title.offset_s
    roles = ("behavior", "subject", "zone", "recording", "arena", "status", "media")
    texts = [cells[role].texts() if role in cells else [""] * len(times_s) for role in roles]
    for at, (row, *words) in enumerate(zip((times_s - offsets_s).tolist(), *texts, strict=True)):
        said = dict(zip(roles, words, strict=True))
        unknown = [role for role, time_s in zip(timed, row, strict=True) if time_s != time_s]
        if not said["behavior"] and len(unknown) == len(timed):
            continue
        if unknown == ["stop"] and said["status"].upper() == boris.POINT:
            row[1] = row[0]
        elif unknown or not said["behavior"]:
            cells[[*unknown, "behavior"][0]].refuse(at, "says nothing. Fill it in, or delete the row.")
        yield at, row, said


def _paired(events: Sequence[boris.BorisEvent]) -> list[_Row]:
    return [
        _Row(LabelledBout(first.time_s, stop_s, first.behavior, first.subject), *first.where)
        for first, stop_s in boris.paired(events)
    ]


def _chosen(
    path: Path,
    rows: list[_Row],
    column: str,
    name_of: Callable[[_Row], str],
    asked: str,
    guesses: Sequence[str] = (),
) -> list[_Row]:
    names = [*dict.fromkeys(map(name_of, rows))]
    if not any(names) or (len(names) == 1 and not asked):
        return rows
    for each in [asked] if asked else guesses:
        for fits in ([n for n in names if n == each], [n for n in names if PureWindowsPath(n).name == each]):
            if len(fits) == 1:
                return [row for row in rows if name_of(row) == fits[0]]
    fault = f"no {column} {asked}, only" if asked else f"the labels of several {column}s:"
    raise InputError(
        f"{path}: it has {fault} {', '.join(names)[:300]}. Name one in a column {column} of the manifest."
    )
