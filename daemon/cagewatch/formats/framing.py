"""Turns a row for each animal and moment into frames, in bounded memory."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import numpy as np

from cagewatch.arena import UNNAMED
from cagewatch.behavior.tracks import ABSENT, NOWHERE, Layout
from cagewatch.errors import InputError
from cagewatch.formats.cells import Cells
from cagewatch.formats.poses import stretch_frames
from cagewatch.values import Array

Columns = dict[str, Array]
"""All have `time_s`. Rows also have `row`, their number in the source."""

OF_FRAMES = ("frame", "time_s", "utc_s", "disturbed")
LABELS = {"video": "", "arena": UNNAMED, "animal": "0"}
"""Where a table has no such column."""
MAX_TRACKS = 10_000
LOOK_AHEAD_BYTES = 24_000_000
REPEATS_SHARE = 0.05  # A clock may stutter. More repeats than this are a coarse clock, or two animals.
UNKNOWN = {"f": np.nan, "c": NOWHERE, "i": ABSENT}


class Who(NamedTuple):
    video: str
    arena: str
    animal: str


class AnimalRows(NamedTuple):
    """Successive rows of a table, by animal."""

    source: str
    animals: dict[Who, Columns]


@dataclass
class Queue:
    """One animal's rows that wait for those of the others."""

    source: str
    parts: list[Columns] = field(default_factory=list)
    last_s: float = -np.inf
    taken_s: float = -np.inf

    def add(self, rows: Columns) -> None:
        time_s = rows["time_s"]
        steps = np.diff(time_s, prepend=self.last_s)
        if (falls := steps < 0).any():
            at = falls.argmax()
            self._refuse(
                rows["row"][at],
                f"time goes back, from {time_s[at] - steps[at]:.10g} to {time_s[at]:.10g} s. Sort the rows "
                "by time or, if these are several recordings or animals, add a column video or animal",
            )
        if time_s[0] < self.taken_s:
            self._refuse(rows["row"][0], "the animals' rows are too far apart. Sort the rows by time")
        self.last_s = time_s[-1]
        if (repeats := steps == 0).any():
            place = next(rows[name] for name in ("centre", "x_px", "points") if name in rows)
            moved = (abs(np.diff(place, axis=0)) > 0).reshape(len(place) - 1, place[0].size).any(axis=1)
            if (clashes := repeats[1:] & moved).sum() > max(1, REPEATS_SHARE * len(time_s)):
                self._refuse(
                    rows["row"][clashes.argmax() + 1],
                    "it has the time of the row before and another position, as many rows do. Add a column "
                    "animal if there are several; if the clock is coarse, delete its column and give --fps",
                )
            rows = _cut(rows, ~repeats)
        self.parts.append(rows)

    def waiting(self) -> Columns:
        self.parts = [{name: np.concatenate([part[name] for part in self.parts]) for name in self.parts[0]}]
        return self.parts[0]

    def take(self, before_s: float) -> Columns:
        rows = self.waiting()
        count = int(np.searchsorted(rows["time_s"], before_s))
        self.parts = [{name: values[count:].copy() for name, values in rows.items()}]
        self.taken_s = max(self.taken_s, before_s)
        return _cut(rows, slice(count))

    def _refuse(self, row: int, cause_and_remedy: str) -> NoReturn:
        raise InputError(f"{self.source}: row {row}: {cause_and_remedy}.")


def framed(blocks: Iterable[AnimalRows]) -> Iterator[tuple[Layout, Columns]]:
    """Columns come back with a row per frame and, but for OF_FRAMES, a column per animal.

    An arena's animals share a layout if they share a clock, and first appear within the same look ahead.
    """
    queues: dict[Who, Queue] = {}
    parties: dict[tuple[Who, ...], int] = {}
    """With the frames that each has had."""

    def released(latest: Iterable[Who] | None) -> Iterator[tuple[Layout, Columns]]:
        placed = {who for party in parties for who in party}
        parties.update(dict.fromkeys(_parties({w: q for w, q in queues.items() if w not in placed}), 0))
        for party in parties:
            going_on_s = [queues[who].last_s for who in party if latest and who in latest]
            before_s = min(going_on_s, default=max(queues[who].last_s for who in party))
            columns = _joined([queues[who].take(np.inf if latest is None else before_s) for who in party])
            count, size = len(columns["time_s"]), stretch_frames(queues[party[0]].source, len(party))
            columns.setdefault("frame", parties[party] + np.arange(count))
            parties[party] += count
            layout = Layout(party[0].arena, tuple(who.animal for who in party), video=party[0].video)
            for start in range(0, count, size):
                yield layout, _cut(columns, slice(start, start + size))

    held = 0
    for source, animals in blocks:
        for who, rows in animals.items():
            queues.setdefault(who, Queue(source)).add(rows)
            held += sum(values.nbytes for values in rows.values())
        if len(queues) > MAX_TRACKS:
            raise InputError(f"{source}: it has over {MAX_TRACKS:,} animals in all. Split it by recording.")
        if held >= LOOK_AHEAD_BYTES:
            yield from released(animals)
            held = 0
    yield from released(None)


def _parties(queues: dict[Who, Queue]) -> Iterator[tuple[Who, ...]]:
    arenas = defaultdict(list)
    for who in queues:
        arenas[who.video, who.arena].append(who)
    for animals in arenas.values():
        stretch_frames(queues[animals[0]].source, len(animals))  # Refuses too many before they are joined.
        if all(who.animal.isdecimal() for who in animals):
            animals.sort(key=lambda who: (len(who.animal), who.animal))
        clocks = [queues[who].waiting()["time_s"] for who in animals]
        shared = np.unique(np.concatenate(clocks))
        # On a clock that is not its own, an animal would be absent between each two of its rows.
        if all(len(own) < 3 or np.median(np.diff(np.searchsorted(shared, own))) == 1 for own in clocks):
            yield tuple(animals)
        else:
            yield from ((who,) for who in animals)


def _joined(animals: Sequence[Columns]) -> Columns:
    first = {name: values for name, values in animals[0].items() if name != "row"}
    if len(animals) == 1:
        return {name: values if name in OF_FRAMES else values[:, None] for name, values in first.items()}
    time_s = np.unique(np.concatenate([rows["time_s"] for rows in animals]))
    places = [
        slice(None) if len(rows["time_s"]) == len(time_s) else np.searchsorted(time_s, rows["time_s"])
        for rows in animals
    ]
    columns = {}
    for name, values in first.items():
        if name in OF_FRAMES:
            columns[name] = np.empty(len(time_s), values.dtype)
        else:
            shape = len(time_s), len(animals), *values.shape[1:]
            columns[name] = np.full(shape, UNKNOWN[values.dtype.kind], values.dtype)
        for animal, (rows, at) in enumerate(zip(animals, places, strict=True)):
            columns[name][at if name in OF_FRAMES else (at, animal)] = rows[name]
    return columns


def _cut(columns: Columns, rows: slice | Array) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def require_times(clock: Cells, time_s: Array, place: Array) -> None:
    if (untimed := np.isnan(time_s) & np.isfinite(place)).any():
        clock.refuse(
            int(untimed.argmax()), "is no time, yet the row has a position. Fill it in or delete it."
        )


def by_animal(columns: Columns, labels: Sequence[Cells | str], place: Array) -> dict[Who, Columns]:
    """`labels` are the rows' video, arena and animal. Rows that say nothing are left out."""
    kept, found = np.isfinite(columns["time_s"]), list[tuple[list[str], Array | int]]()
    for label in labels:
        if isinstance(label, str):
            found.append(([label], 0))
            continue
        names, which = coded = label.names()
        if len(whole := [re.sub(r"^(\d+)\.0$", r"\1", name) for name in names]) == len({*whole}):
            coded = whole, which  # A column with an empty cell is often saved as real numbers.
        found.append(coded)
        if "" in coded[0] and len(coded[0]) > 1:
            blank = coded[1] == coded[0].index("")
            if (nameless := blank & np.isfinite(place)).any():
                label.refuse(int(nameless.argmax()), "is empty, unlike in other rows. Fill it in.")
            kept &= ~blank
    sizes = [len(names) for names, _ in found]
    if not kept.any():
        return {}
    if max(sizes) == 1 and kept.all():
        return {Who(*(names[0] for names, _ in found)): columns}
    codes = np.broadcast_to(np.ravel_multi_index([codes for _, codes in found], sizes), len(kept))
    order = np.flatnonzero(kept)[np.argsort(codes[kept], kind="stable")]
    animals = {}
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        places = np.unravel_index(codes[rows[0]], sizes)
        animals[Who(*(names[at] for (names, _), at in zip(found, places, strict=True)))] = _cut(columns, rows)
    return animals
