"""An arena's events, a page at a time and newest first."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cagewatch.service.questions import EventsQuestion
from cagewatch.store.database import transaction
from cagewatch.store.layout import EVENTS, FILES
from cagewatch_client.protocol import MAX_ID

MOST_ROWS = 1_000_000  # Of all arenas, that are looked at for one page.
MOST_FILES = 400
PAGE_BYTES = 4 << 20
FIELDS = ["id", "time", "kind", "data"]
RECENT = (
    f"SELECT {', '.join(FIELDS)} FROM {EVENTS.recent.name} WHERE arena = :arena AND id < :before "
    "AND (:kinds = '[]' OR kind IN (SELECT value FROM json_each(:kinds))) "
    "AND kind NOT IN (SELECT value FROM json_each(:without)) ORDER BY id DESC LIMIT :limit"
)
# A file holds the ids that lie past those of the file before it.
SEALED = (
    "SELECT * FROM (SELECT path, rows, lag(last_id, 1, 0) OVER (ORDER BY last_id) AS past "
    f"FROM {FILES.name} WHERE series = '{EVENTS.name}') WHERE past + 1 < ? "
    f"ORDER BY past DESC LIMIT {MOST_FILES}"
)


def event_page(
    database: sqlite3.Connection, folder: Path, question: EventsQuestion, has_clip: Callable[[float], bool]
) -> dict[str, Any]:
    before, limit = MAX_ID if question.before is None else question.before, question.limit
    lists = {"kinds": json.dumps(question.kinds), "without": json.dumps(question.without)}
    with transaction(database, "DEFERRED"):
        recent = database.execute(
            RECENT, {"arena": question.arena, "before": before, "limit": limit, **lists}
        )
        rows = [dict(zip(FIELDS, row, strict=True)) for row in recent]
        files = database.execute(SEALED, (before,)).fetchall()
    looked_at = past = 0
    for path, count, past in files:  # noqa: B007
        if len(rows) < limit:
            with suppress(OSError, pa.ArrowException):  # Old days may have been moved away.
                rows += islice(_newest_first(folder / path, question, before), limit - len(rows))
        if len(rows) == limit or (looked_at := looked_at + count) >= MOST_ROWS:
            break
    events, size = [], 0
    for row in rows:
        events.append({**row, "data": json.loads(row["data"]), "clip": has_clip(row["time"])})
        if len(events) == limit or (size := size + len(row["data"])) >= PAGE_BYTES:
            return {"events": events, "before": row["id"]}
    return {"events": events, "before": past + 1 if past else None}


def _newest_first(path: Path, question: EventsQuestion, before: int) -> Iterator[dict[str, Any]]:
    """The data, which is most of a file, is read only where an event is wanted."""
    with path.open("rb") as opened, pq.ParquetFile(opened, page_checksum_verification=True) as file:
        heads = file.read(["id", "arena", "kind"], use_threads=False)
        wanted = pc.and_(pc.equal(heads["arena"], question.arena), pc.less(heads["id"], before))
        if question.kinds:
            wanted = pc.and_(wanted, pc.is_in(heads["kind"], pa.array(question.kinds)))
        wanted = pc.and_not(wanted, pc.is_in(heads["kind"], pa.array(question.without, pa.string())))
        end = len(heads)
        for group in reversed(range(file.num_row_groups)):
            count = file.metadata.row_group(group).num_rows
            end -= count
            if pc.any(own := wanted.slice(end, count)).as_py():
                yield from reversed(file.read_row_group(group, FIELDS, False).filter(own).to_pylist())
