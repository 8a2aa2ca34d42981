"""The daemon's end of the store. Its callers only append to queues; other threads do the disk's work."""

import json
import logging
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from cagewatch.store.backlog import TRANSACTION_ROWS, Backlog, Row, Write
from cagewatch.store.bouts import KINDS, Afresh
from cagewatch.store.database import connect, owning
from cagewatch.store.gaps import Interruption
from cagewatch.store.journal import BoutEvent, FramePositions, Journal, JournalEntry
from cagewatch.store.layout import EVENTS, SETTINGS
from cagewatch.store.maintenance import Period, open_periods, period_write
from cagewatch.store.midlines import next_numbers
from cagewatch.store.reading import last_id
from cagewatch.store.sealing import Sealer

log = logging.getLogger(__name__)

Body = Mapping[str, Any]

COMMIT_PERIOD_S = 0.25
HUNG_S = 20.0
RESERVE_BYTES, RESERVE_SHARE = 128 << 20, 0.05  # The lesser is kept for events: positions wait from there.
MAX_WAITING_ROWS = 50_000  # Of positions, in memory while the disk takes none: 28 minutes of one animal.
MAX_WAITING_EVENTS = 20_000


class StoreStatus(NamedTuple):
    free_bytes: int
    write_errors: int
    unstored_rows: int
    """Given up for good in this run."""
    waiting_rows: int
    error: str | None
    """What is wrong now."""


class _Event(NamedTuple):
    body: Body
    then: Callable[[Body], None]


class Store:
    """Add to it from one thread."""

    @classmethod
    @contextmanager
    def open(cls, folder: Path, run: str) -> Iterator[Self]:
        with (
            owning(folder) as database,
            closing(Sealer(connect(folder, "rw"), folder)) as sealer,
            closing(cls(folder, run, database, sealer)) as store,
        ):
            yield store

    def __init__(self, folder: Path, run: str, database: sqlite3.Connection, sealer: Sealer) -> None:
        self.folder, self._run, self._sealer = folder, run, sealer
        self.last_event_id = last_id(database, EVENTS)
        self.open_maintenance = open_periods(database)
        self.next_numbers = next_numbers(database)
        """All three as earlier runs left them."""
        self._backlog, self._journal = Backlog(database), Journal(database, run)
        self._backlog.add(list(self._journal.gaps.recover()))
        self._entries: deque[JournalEntry] = deque()
        self._urgent: deque[_Event | Write] = deque()
        self._flushes: deque[threading.Event] = deque()
        self._offered_rows = self._overrun_rows = 0  # Each counter is written by one thread: the caller's,
        self._taken_rows = self._refused_rows = self._shortages = self._free_bytes = 0  # or the writer's.
        self._overrun: set[str] = set()
        self._waiting_events: list[Row] = []
        self._shortage: str | None = None
        self._measure_disk()
        self._progress_s, self._closing, self._wake = time.monotonic(), False, threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="store", daemon=True)
        self._writer.start()

    def add_positions(self, positions: Sequence[Body], *, frozen: bool = False) -> None:
        """The message bodies of one frame. A frozen picture's end no gap and cover no time."""
        frame = FramePositions(positions, frozen)
        if self._offered_rows - self._taken_rows < MAX_WAITING_ROWS:
            self._overrun.clear()
            self._offered_rows += frame.rows
            self._entries.append(frame)
            return
        self._overrun_rows += frame.rows
        for arena in {position["arena"] for position in positions} - self._overrun:
            self.interrupt(arena, "unstored", self._obstacle or "the disk did not keep up")
            self._overrun.add(arena)

    def interrupt(self, arena: str, cause: str, reason: str) -> None:
        """Open a gap, which the arena's next frame closes."""
        self._overrun.discard(arena)
        self._enter(Interruption(arena, cause, reason, time.time(), time.monotonic_ns()))

    def add_event(self, body: Body, then: Callable[[Body], None]) -> None:
        """Calls `then` from another thread and in order, once the event is on the disk or cannot be."""
        if body["kind"] in KINDS:
            self._enter(BoutEvent(body))
        self._hasten(_Event(body, then))

    def add_settings(self, config: Body) -> None:
        self._hasten(
            Write(SETTINGS.insert, [(self._run, time.time(), version("cagewatch"), json.dumps(config))])
        )

    def add_maintenance(self, arena: str, period: Period, stop: float | None) -> None:
        self._hasten(period_write(arena, period, stop))

    def begin_afresh(self, arena: str) -> None:
        self._enter(Afresh(arena))

    def flush(self, timeout_s: float) -> None:
        """Wait until all that was added has been stored, or found to have no room."""
        self._flushes.append(done := threading.Event())
        self._wake.set()
        done.wait(timeout_s)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._writer.join()
        if (status := self.status()).waiting_rows:
            log.error("%d rows were never stored: %s", status.waiting_rows, status.error)

    def waiting_events(self) -> list[dict[str, Any]]:
        """The rows of events that the disk may not have taken yet."""
        return [dict(zip(EVENTS.recent.names, row, strict=True)) for row in self._waiting_events[:]]

    @property
    def healthy(self) -> bool:
        """A full disk is no ill health, as a restart would not help."""
        return self._writer.is_alive() and self._sealer.alive and time.monotonic() - self._progress_s < HUNG_S

    def status(self) -> StoreStatus:
        return StoreStatus(
            self._free_bytes,
            self._backlog.errors + self._shortages + self._sealer.errors,
            self._overrun_rows + self._refused_rows,
            self._backlog.rows + self._offered_rows - self._taken_rows,
            self._obstacle or self._sealer.error,
        )

    @property
    def _obstacle(self) -> str | None:
        return self._backlog.error or self._shortage

    @property
    def _taking_positions(self) -> bool:
        return self._backlog.error is None and (self._shortage is None or self._closing)

    def _enter(self, entry: JournalEntry) -> None:
        """Interruptions have room that nothing else can take."""
        if len(self._entries) < (3 if isinstance(entry, Interruption) else 2) * MAX_WAITING_ROWS:
            self._entries.append(entry)

    def _hasten(self, item: _Event | Write) -> None:
        if len(self._urgent) < MAX_WAITING_EVENTS:
            self._urgent.append(item)
        else:  # A write has hung for long.
            self._overrun_rows += 1
        self._wake.set()

    def _keep_writing(self) -> None:
        last_round = False
        while not last_round:
            self._wake.wait(COMMIT_PERIOD_S)
            self._wake.clear()
            last_round = self._closing
            flushes = [self._flushes.popleft() for _ in range(len(self._flushes))]
            self._measure_disk()
            while self._write_some():
                pass
            for done in flushes:
                done.set()

    def _write_some(self) -> bool:
        """Returns whether more can be written at once."""
        was_taking = self._taking_positions
        urgent = [self._urgent.popleft() for _ in range(len(self._urgent))]
        for item in urgent:
            if self._backlog.rows >= MAX_WAITING_EVENTS:
                self._refused_rows += 1
            else:
                self._backlog.add([self._event_write(item.body) if isinstance(item, _Event) else item])
        taken_before = self._taken_rows
        if was_taking:
            self._backlog.add(self._journal.writes(self._some_entries()))
        self._backlog.commit(through_power_cut=bool(self._waiting_events))
        if self._backlog.error is None:
            self._waiting_events = []
        for item in urgent:
            if isinstance(item, _Event):
                item.then(item.body)
        self._progress_s = time.monotonic()
        return self._taking_positions and (
            not was_taking or self._taken_rows - taken_before >= TRANSACTION_ROWS
        )

    def _some_entries(self) -> Iterator[JournalEntry]:
        enough = self._taken_rows + TRANSACTION_ROWS
        while self._entries and self._taken_rows < enough:
            if isinstance(entry := self._entries.popleft(), FramePositions):
                self._taken_rows += entry.rows
            yield entry

    def _event_write(self, body: Body) -> Write:
        cells = {**body, "data": json.dumps(body["data"], ensure_ascii=False, separators=(",", ":"))}
        self._waiting_events.append([cells[name] for name in EVENTS.recent.names])
        return Write(EVENTS.recent.insert, self._waiting_events[-1:])

    def _measure_disk(self) -> None:
        try:
            total, _, self._free_bytes = shutil.disk_usage(self.folder)
            low = self._free_bytes < min(RESERVE_BYTES, total * RESERVE_SHARE)
            shortage = "the disk is full" if low else None
        except OSError as error:
            shortage = f"the data directory is out of reach: {error.strerror}"
        if shortage and not self._shortage:
            log.error("positions are not being stored, as %s. Publishing goes on", shortage)
        elif self._shortage and not shortage:
            log.info("there is room for positions again")
        self._shortage, self._shortages = shortage, self._shortages + bool(shortage)
