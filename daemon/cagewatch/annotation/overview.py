"""What edits come to over a whole video: its bouts, and the frames that are labelled or corrected."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from cagewatch.annotation.edits import FOREVER, PLACES, Edit, Run


class FrameBout(NamedTuple):
    first: int
    stop: int
    behavior: str
    animal: int | None


class Overview:
    """Takes edits in the order in which they were made."""

    def __init__(self, edits: Iterable[Edit] = ()) -> None:
        self.swaps: list[int] = []
        self._watched = Runs()
        self._runs: defaultdict[tuple[str | None, int | None], Runs] = defaultdict(Runs)
        """By behavior, or None for corrected positions, and by animal."""
        for edit in edits:
            self.add(edit)

    def add(self, edit: Edit) -> None:
        if edit.kind == "swap":
            self._swap(edit)
        elif edit.kind == "watch":
            self._watched.add(edit.first, edit.stop)
        else:
            own = self._runs[None if edit.kind in PLACES else edit.behavior, edit.animal]
            (own.cut if edit.kind in ("unlabel", "restore") else own.add)(edit.first, edit.stop)

    def bouts(self) -> list[FrameBout]:
        found = [
            FrameBout(*run, name, who) for (name, who), own in self._runs.items() if name for run in own.all
        ]
        return sorted(found, key=lambda bout: bout[:3])

    def labelled(self) -> list[Run]:
        """What has been played while labelling, and every bout."""
        return _united([*self._watched.all, *(bout[:2] for bout in self.bouts())])

    def corrected(self) -> list[Run]:
        return _united(run for (name, _), own in self._runs.items() if name is None for run in own.all)

    def _swap(self, edit: Edit) -> None:
        """Bouts are handed over as positions are: they stay with the body that was watched."""
        self.swaps.append(edit.first)
        for name in {name for name, _ in self._runs}:
            pair = self._runs[name, edit.animal], self._runs[name, edit.other]
            later = [each.cut(edit.first, FOREVER) for each in pair]
            for taker, taken in zip(pair, reversed(later), strict=True):
                for run in taken:
                    taker.add(*run)


def _united(runs: Iterable[Run]) -> list[Run]:
    union = Runs()
    for run in sorted(runs):
        union.add(*run)
    return union.all


class Runs:
    """A set of frames, as sorted runs that do not touch."""

    def __init__(self) -> None:
        self.all: list[Run] = []

    def add(self, first: int, stop: int) -> None:
        near = self._touching(first, stop)
        met = [(first, stop), *self.all[near]]
        self.all[near] = [(min(run[0] for run in met), max(run[1] for run in met))]

    def cut(self, first: int, stop: int) -> list[Run]:
        """Returns what it took out."""
        near = self._touching(first, stop)
        met = self.all[near]
        kept = [part for a, b in met for part in ((a, min(b, first)), (max(a, stop), b))]
        self.all[near] = [(a, b) for a, b in kept if a < b]
        return [(max(a, first), min(b, stop)) for a, b in met if max(a, first) < min(b, stop)]

    def _touching(self, first: int, stop: int) -> slice:
        return slice(
            bisect_left(self.all, first, key=itemgetter(1)), bisect_right(self.all, stop, key=itemgetter(0))
        )
