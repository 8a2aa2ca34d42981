"""Moves the rows of finished periods from the database to Parquet files.

The file is put in place first. Then one transaction lists it and deletes its rows. After a crash between
the two, the same first row gives the same name, so the unlisted file is replaced and nothing is doubled.
"""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft, remove_drafts
from cagewatch.store import arrow
from cagewatch.store.database import transaction
from cagewatch.store.layout import FILES, SERIES, Series

log = logging.getLogger(__name__)

PERIOD_S = 5.0
LAST_S = 10.0  # What a stopping daemon has not sealed by then stays in the database for the next one.
IDLE_S = 60  # So long after its end, a period is sealed though no later row has come.
# All arenas' periods end together, and sealing them at once would cost a full host frames. So for some
# minutes the thread rests between pieces of work, for so many times as long as they took.
RESTS, GENTLE_S = 19, 240.0
PIECE_STEPS = 10_000  # Of SQLite's machine: some 300 rows.
FOLDER_CHARACTERS = 60  # Of up to four bytes each, where a name may have 255.


class Sealer:
    """A thread that seals what is due, and all the rest when it is closed. It closes `database`."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._folder = database, folder
        self.errors = 0
        self.error: str | None = None
        self._closing = threading.Event()
        self._gentle_until_s = self._worked_s = 0.0
        database.set_progress_handler(self._rest, PIECE_STEPS)
        self._thread = threading.Thread(target=self._keep_sealing, name="sealing", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._database.close()

    def _keep_sealing(self) -> None:
        while not self._closing.wait(PERIOD_S):
            self._gentle_until_s, self._worked_s = time.monotonic() + GENTLE_S, time.thread_time()
            self._seal_until(self._closing.is_set, everything=False)
        deadline_s = time.monotonic() + LAST_S
        self._seal_until(lambda: time.monotonic() > deadline_s, everything=True)

    def _rest(self) -> None:
        """Not in a transaction, for which the writer would wait."""
        if time.monotonic() < self._gentle_until_s and not self._database.in_transaction:
            self._closing.wait(RESTS * (time.thread_time() - self._worked_s))
            self._worked_s = time.thread_time()

    def _seal_until(self, enough: Callable[[], bool], *, everything: bool) -> None:
        try:
            for _ in _seal_due(self._database, self._folder, everything):
                if enough():
                    break
        except (OSError, InputError, sqlite3.DatabaseError) as error:
            if self.error is None:
                log.error("rows stay in the database, as their file cannot be written: %s", error)
            self.error, self.errors = str(error), self.errors + 1
        else:
            self.error = None


def _seal_due(database: sqlite3.Connection, folder: Path, everything: bool) -> Iterator[Path]:
    """Yields each file when it is done, so that the caller may stop between two."""
    arenas = [arena for (arena,) in database.execute("SELECT arena FROM arenas")]
    for series in SERIES:
        for arena in arenas if series.by_arena else [""]:
            while ids := _due(database, series, arena, everything):
                yield _seal(database, folder, series, arena, *ids)


def _due(
    database: sqlite3.Connection, series: Series, arena: str, everything: bool
) -> tuple[int, int] | None:
    """The first and last id of the oldest period, if it is over. The clock may have jumped either way."""
    period = f"CAST({series.clock} / {series.period_s} AS INTEGER)"
    rows = f"SELECT id, {period} FROM {series.recent.name} WHERE {series.scope}"
    values = {"arena": arena}
    if (oldest := database.execute(f"{rows} ORDER BY id LIMIT 1", values).fetchone()) is None:
        return None
    newest = database.execute(f"{rows} ORDER BY id DESC LIMIT 1", values).fetchone()
    if oldest[1] == newest[1]:
        over = everything or time.time() > (oldest[1] + 1) * series.period_s + IDLE_S
        return (oldest[0], newest[0]) if over else None
    later = database.execute(f"{rows} AND {period} != {oldest[1]} ORDER BY id LIMIT 1", values).fetchone()
    return oldest[0], later[0] - 1


def _seal(
    database: sqlite3.Connection, folder: Path, series: Series, arena: str, first: int, last: int
) -> Path:
    rows = f"FROM {series.recent.name} WHERE {series.scope} AND id BETWEEN :first AND :last"
    values = {"arena": arena, "first": first, "last": last}
    (began,) = database.execute(f"SELECT {series.clock} {rows} ORDER BY id LIMIT 1", values).fetchone()
    extent = database.execute(f"SELECT max(id), count(*), min(time), max(time) {rows}", values).fetchone()
    # Readers of Parquet folders pass over names that start with an underscore.
    part = (f"arena{arena}" if arena.startswith("_") else arena)[:FOLDER_CHARACTERS]
    name = Path(series.name, part, f"{datetime.fromtimestamp(began, UTC):%Y-%m-%d/%H%M%S}Z-{first}.parquet")
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_drafts(path.parent)
    with Draft(path) as draft:
        arrow.seal(arrow.recent(database, series, arena, first - 1, last), series, draft.path)
        draft.publish()
    for parent in name.parents:
        _sync(folder / parent)
    with transaction(database):
        database.execute(FILES.insert, (series.name, arena, name.as_posix(), *extent))
        database.execute(f"DELETE {rows}", values)
    return path


def _sync(folder: Path) -> None:
    """So that no power cut finds the rows deleted and the file's name not yet on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
