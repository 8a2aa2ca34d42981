"""Turns frames, events and interruptions, in their order, into positions, summaries, bouts and gaps."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from operator import itemgetter
from typing import Any, NamedTuple

from cagewatch.store.backlog import Row, Write
from cagewatch.store.bouts import Afresh, BoutMinutes
from cagewatch.store.gaps import Gaps, Interruption
from cagewatch.store.layout import ARENAS, OF_ANIMAL, OF_FRAME, POSITIONS, WORMS
from cagewatch.store.midlines import packed
from cagewatch.store.reading import last_id
from cagewatch.store.summaries import Summaries

FRAME_CELLS = itemgetter(*(column.name for column in OF_FRAME))
ANIMAL_CELLS = itemgetter(*(column.name for column in OF_ANIMAL))
SEEN = f"{ARENAS.insert} ON CONFLICT DO UPDATE SET last_time = excluded.last_time"
NUMBERED = f"{WORMS.insert} ON CONFLICT DO UPDATE SET next_number = max(next_number, excluded.next_number)"


class FramePositions(NamedTuple):
    positions: Sequence[Mapping[str, Any]]
    frozen: bool

    @property
    def rows(self) -> int:
        """An empty plate counts as one, so that its frames cannot pile up unbounded."""
        return sum(len(position["animals"]) or 1 for position in self.positions)


class BoutEvent(NamedTuple):
    event: Mapping[str, Any]


JournalEntry = FramePositions | Interruption | BoutEvent | Afresh


class Journal:
    def __init__(self, database: sqlite3.Connection, run: str) -> None:
        self._run, self._ids = run, count(last_id(database, POSITIONS) + 1)
        self.gaps, self._bouts, self._summaries = Gaps(database), BoutMinutes(), Summaries()

    def writes(self, entries: Iterable[JournalEntry]) -> list[Write]:
        writes: list[Write] = []
        rows: list[Row] = []
        seen: dict[str, float] = {}
        numbered: list[Row] = []
        for entry in entries:
            if isinstance(entry, Interruption):
                self._summaries.interrupt(entry.arena)
                writes += self.gaps.interrupt(entry)
            elif isinstance(entry, BoutEvent):
                self._bouts.add(entry.event)
            elif isinstance(entry, Afresh):
                self._bouts.forget(entry.arena)
            if not isinstance(entry, FramePositions):
                continue
            for position in entry.positions:
                arena, utc_s = position["arena"], position["time"]
                seen[arena] = self.gaps.last_times[arena] = utc_s
                if entry.frozen:
                    self._summaries.interrupt(arena)
                elif change := self.gaps.frame(arena, utc_s, position["captured_ns"]):
                    writes.append(change)
                shared = FRAME_CELLS({**position, "run": self._run})
                animals, worms = position["animals"], "species" in position
                rows += [
                    (next(self._ids), *shared, *ANIMAL_CELLS(each), packed(each) if worms else None)
                    for each in animals
                ]
                if worms:
                    numbered.append((arena, max((each["animal"] + 1 for each in animals), default=0)))
                self._summaries.add(position)
                self._bouts.see(position)
                self._bouts.go_on(arena, utc_s)
        if numbered:
            writes.append(Write(NUMBERED, numbered))
        if seen:  # An empty plate has frames but no rows.
            writes += [
                Write(POSITIONS.recent.insert, rows),
                Write(SEEN, [*seen.items()]),
                self._summaries.take(),
            ]
        return writes + self._bouts.take()
