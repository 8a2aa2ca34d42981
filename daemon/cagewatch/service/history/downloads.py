"""An arena's tables as CSV, a page at a time. `after` is where the next page goes on."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

from cagewatch.behavior.lights import DAY_S
from cagewatch.behavior.settings import SOCIAL, STILL, WORM_BEHAVIORS
from cagewatch.config import Config
from cagewatch.errors import InputError
from cagewatch.formats.batches import inert_table
from cagewatch.service.history.minutes import SUMS, MinuteBins, bouts, holds_worms, summaries, zones_of
from cagewatch.service.questions import CsvQuestion
from cagewatch.store import arrow
from cagewatch.store.bouts import ZONE
from cagewatch.store.database import transaction
from cagewatch.store.layout import BOUTS, EVENTS, POSITIONS, Series
from cagewatch.store.midlines import next_numbers
from cagewatch.store.reading import read_series
from cagewatch.store.selecting import Selection, with_midlines

PAGE_BYTES = 4 << 20  # As Arrow holds them. CSV takes about as many.
MOST_ROWS = 500_000  # That are looked at for one page.
SLICE_ROWS = 1024
WORMS_PAGE_S = 3600  # Thousands of worms may come and go in a day.
KINDS = f"SELECT DISTINCT kind FROM {BOUTS.name} WHERE arena = ? AND minute >= ? AND minute < ? ORDER BY 1"
MOST_DOWNLOADS = 64  # Whose kinds are remembered.

_found_kinds: dict[tuple[Path, str, MinuteBins], list[str]] = {}


def csv_page(database: sqlite3.Connection, config: Config, question: CsvQuestion) -> dict[str, Any]:
    if question.table == "minutes":
        with transaction(database, "DEFERRED"):
            table, after = _minutes(database, config, question)
    else:
        series = EVENTS if question.table == EVENTS.name else POSITIONS
        table, after = _rows(database, config.daemon.data_dir, series, question)
    text = io.BytesIO()
    csv.write_csv(inert_table(table), text, csv.WriteOptions(include_header=question.after is None))
    return {"csv": text.getvalue(), "after": after}


def _minutes(
    database: sqlite3.Connection, config: Config, question: CsvQuestion
) -> tuple[pa.Table, int | None]:
    """A page of them. Every page has the same columns: those of the config, and any others in the span."""
    arena, whole = question.arena, MinuteBins.over(question.start, question.stop, 60)
    start = min(max(whole.start, (question.after or 0) // 60 * 60), whole.stop)
    worms = holds_worms(config, arena)
    bins = MinuteBins(start, min(start + (WORMS_PAGE_S if worms else DAY_S), whole.stop), 60)
    stored = _kinds(database, config.daemon.data_dir, question, whole)
    usual = WORM_BEHAVIORS if worms else ("moving", *STILL, *SOCIAL)
    kinds = [*dict.fromkeys([*usual, *zones_of(config, arena), *stored])]
    sums, names = bouts(database, config, arena, bins, kinds), [*SUMS]
    for kind in kinds:
        name = kind.replace(":", "_", 1)
        names += f"{name}_s", f"{name}_{'entries' if kind.startswith(ZONE) else 'bouts'}"
    blocks = [np.empty((0, 2 + len(names)))]
    for animal, columns in summaries(database, arena, bins).items():
        own = [each for kind in kinds for each in (sums[animal][kind].seconds, sums[animal][kind].starts)]
        block = np.column_stack(
            [bins.starts, np.full(len(bins.starts), animal), *(columns[name] for name in SUMS), *own]
        )
        blocks.append(block[np.isfinite(columns["observed_s"])])
    minute, animals, *numbers = np.concatenate(blocks).round(3).T
    table = pa.table(
        {
            "arena": pa.array([arena] * len(minute), pa.string()),
            "start_utc": pa.array(minute.astype(int), pa.timestamp("s", "UTC")),
            "minute": minute.astype(int),
            "animal": animals.astype(int),
            **{name: pa.array(column, from_pandas=True) for name, column in zip(names, numbers, strict=True)},
        }
    )
    return table.sort_by("minute"), bins.stop if bins.stop < whole.stop else None


def _kinds(database: sqlite3.Connection, folder: Path, question: CsvQuestion, span: MinuteBins) -> list[str]:
    """Those that the first page found. Finding them reads the whole span, so no later page does it again."""
    download = folder, question.arena, span
    if question.after is None or download not in _found_kinds:
        if len(_found_kinds) >= MOST_DOWNLOADS:
            del _found_kinds[next(iter(_found_kinds))]
        rows = database.execute(KINDS, (question.arena, span.start, span.stop))
        _found_kinds[download] = [kind for (kind,) in rows]
    return _found_kinds[download]


def _rows(
    database: sqlite3.Connection, folder: Path, series: Series, question: CsvQuestion
) -> tuple[pa.Table, int | None]:
    selection = Selection([question.arena], question.start, question.stop)
    arena, span = question.arena if series.by_arena else "", (question.start, question.stop)
    worms = arena in next_numbers(database)

    def readable(rows: pa.Table) -> pa.Table:
        return pa.concat_tables(with_midlines(rows, worms)) if series is POSITIONS else rows

    kept, size, looked_at = [readable(arrow.plain_schema(series.recent).empty_table())], 0, 0
    stored = read_series(database, folder, series, _refuse, arena=arena, after=question.after or 0, span=span)
    with closing(stored):
        for table in stored:
            for first in range(0, len(table), SLICE_ROWS):
                rows = table.slice(first, SLICE_ROWS)
                kept.append(readable(selection.apply(rows, "time")))
                size, looked_at = size + kept[-1].nbytes, looked_at + len(rows)
                if size >= PAGE_BYTES or looked_at >= MOST_ROWS:
                    return pa.concat_tables(kept).combine_chunks(), rows["id"][-1].as_py()
    return pa.concat_tables(kept).combine_chunks(), None


def _refuse(path: Path, error: Exception) -> NoReturn:
    raise InputError(f"{path.name} is missing or damaged. Restore it, or choose another span.") from None
