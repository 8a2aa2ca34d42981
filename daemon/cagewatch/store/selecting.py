"""Selects rows by arena and time, from a data directory, a batch at a time."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.errors import InputError
from cagewatch.formats.cells import DATED_S
from cagewatch.formats.midlines import MIDLINE_COLUMNS, numbers_as_text
from cagewatch.formats.parquet import TYPES
from cagewatch.formats.tracks import COLUMNS
from cagewatch.store import arrow
from cagewatch.store.database import reading
from cagewatch.store.layout import EVENTS, GAPS, MIDLINE, POSITIONS, SETTINGS, SUMMARIES
from cagewatch.store.midlines import next_numbers, unpacked
from cagewatch.store.reading import read_series, stored_arenas

SMALL_TABLES = {
    "summaries": (SUMMARIES, "minute >= :start AND minute < :stop ORDER BY arena, minute, animal"),
    "gaps": (GAPS, "(stop IS NULL OR stop > :start) AND start < :stop ORDER BY arena, id"),
    "settings": (SETTINGS, "time < :stop ORDER BY time"),
}
SMALL_BATCH = 16_384
WORM_BATCH = 8192  # As text, a midline is ten times as long as it is stored.
LEAST_STEP_S = 0.001


class Selection(NamedTuple):
    """No arenas means all. `start` is inside the span and `stop` is not."""

    arenas: Sequence[str] = ()
    start: float = -math.inf
    stop: float = math.inf

    @property
    def dated(self) -> bool:
        """Whether the span counts from 1970, as a data directory's always does, or from a file's start."""
        return any(DATED_S < limit < math.inf for limit in (self.start, self.stop))

    def require_arenas(self, source: Path, arenas: Iterable[str]) -> None:
        if unknown := sorted(set(self.arenas).difference(arenas)):
            known = ", ".join(sorted(arenas)) or "none"
            raise InputError(f"{source}: it has no arena {unknown[0]}. Its arenas are: {known}.")

    def apply(self, batch: pa.Table, clock: str | None) -> pa.Table:
        if self.arenas and "arena" in batch.column_names:
            batch = batch.filter(pc.is_in(batch["arena"].cast(pa.string()), pa.array(self.arenas)))
        if clock and (math.isfinite(self.start) or math.isfinite(self.stop)):
            times = batch[clock].cast(pa.float64())
            batch = batch.filter(pc.and_(pc.greater_equal(times, self.start), pc.less(times, self.stop)))
        return batch


def from_store(folder: Path, table: str, selection: Selection) -> Iterator[pa.Table]:
    span = selection.start, selection.stop
    with reading(folder) as database:
        arenas = stored_arenas(database)
        selection.require_arenas(folder, arenas)
        if table == POSITIONS.name:
            chosen = dict.fromkeys(selection.arenas or arenas)
            worms = not chosen.keys().isdisjoint(next_numbers(database))
            for arena in chosen:
                batches = read_series(database, folder, POSITIONS, _refuse, arena=arena, span=span)
                for batch in _as_tracks(selection.apply(batch, "time") for batch in batches):
                    yield from with_midlines(batch, worms)
        elif table == EVENTS.name:
            for batch in read_series(database, folder, EVENTS, _refuse, span=span):
                yield selection.apply(batch, "time")
        else:
            for batch in _small_table(database, table, selection):
                yield selection.apply(batch, None)


def _small_table(database: sqlite3.Connection, name: str, selection: Selection) -> Iterator[pa.Table]:
    table, condition = SMALL_TABLES[name]
    return arrow.query(
        database, table, condition, {"start": selection.start, "stop": selection.stop}, SMALL_BATCH
    )


def _as_tracks(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """One arena's positions as the tracks table, with a `time_s` that goes on where the daemon restarted."""
    last: tuple[str, float, float] | None = None
    shift_s = 0.0
    for batch in filter(len, batches):
        runs = batch["run"].combine_chunks()
        utc_s, time_s = batch["time"].to_numpy(), batch["time_s"].to_numpy()
        anew = pc.not_equal(runs[1:], runs[:-1]).to_numpy(zero_copy_only=False) | (np.diff(time_s) < 0)
        starts, shifted_s = [0, *(np.flatnonzero(anew) + 1).tolist()], np.empty(len(batch))
        for first, end in zip(starts, [*starts[1:], len(batch)], strict=True):
            run = runs[first].as_py()
            if last and (run != last[0] or time_s[first] < last[2]):
                shift_s += last[2] + max(utc_s[first] - last[1], LEAST_STEP_S) - time_s[first]
            shifted_s[first:end] = time_s[first:end] + shift_s
            last = run, utc_s[end - 1], time_s[end - 1]
        columns = {name: batch[name].cast(TYPES.get(name, "float64")) for name in COLUMNS}
        extras = {name: batch[name] for name in batch.column_names if name not in (*COLUMNS, "id")}
        yield pa.table(columns | {"time_s": shifted_s.round(6)} | extras)


def with_midlines(batch: pa.Table, worms: bool) -> Iterator[pa.Table]:
    """Stored positions with the tracks table's columns for midlines, or, unless `worms`, with none."""
    if not worms:
        yield batch.drop_columns(MIDLINE.name)
        return
    for start in range(0, len(batch) or 1, WORM_BATCH):
        part = batch.slice(start, WORM_BATCH)
        midlines = [None if cell is None else unpacked(cell) for cell in part[MIDLINE.name].to_pylist()]
        for name, otherwise in zip(MIDLINE_COLUMNS, ("[]", "[]", None), strict=True):
            texts = [
                None if each is None else numbers_as_text(each[name]) if name in each else otherwise
                for each in midlines
            ]
            part = part.append_column(name, pa.array(texts, pa.string()))
        yield part.drop_columns(MIDLINE.name)


def _refuse(path: Path, error: Exception) -> NoReturn:
    cause = getattr(error, "strerror", None) or "it is damaged"
    raise InputError(f"{path}: {cause}. Restore it, or leave out its time with --from and --to.") from None
