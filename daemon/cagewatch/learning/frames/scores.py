"""How well answers agree with labels: F1 by frame, as the fly paper averages it, by bout, and confusions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cagewatch.behavior.readouts import ratio
from cagewatch.learning.frames.decoder import f1_scores
from cagewatch.learning.transfer.sample import spread_over
from cagewatch.values import Array

LEAST_IOU = 0.5  # From this share of their union in common, no bout can match two.


class Compared(NamedTuple):
    """One subject of one recording. `truth` and `found` are by frame and behavior; False if not labelled."""

    name: str
    animal: str
    time_s: Array
    fold: Array
    """By frame: the fold that held it out, or -1 if it is not labelled."""
    truth: Array
    found: Array
    """A frame without an answer has none, not even IDLE."""

    def some_frames(self, most: int) -> Array:
        """Labelled ones, evenly spread, for an ethogram."""
        labelled = np.flatnonzero(self.fold >= 0)
        return labelled[spread_over(len(labelled), most)]


class BoutScores(NamedTuple):
    labelled: int
    found: int
    matched: int
    touched: int
    """Labelled bouts of which any frame was found."""
    delay_s: float
    """The median over matched bouts, from the labelled start to the found one."""

    @property
    def f1(self) -> float:
        return 2 * self.matched / (self.labelled + self.found or np.nan)


@dataclass(frozen=True)
class FrameScores:
    """From rows of frames with a column for each behavior. What has nothing to count is NaN."""

    truth: Array
    found: Array

    @classmethod
    def of(cls, compared: Sequence[Compared], fold: int | None = None) -> "FrameScores":
        rows = [each.fold >= 0 if fold is None else each.fold == fold for each in compared]
        pairs = [(each.truth[own], each.found[own]) for each, own in zip(compared, rows, strict=True)]
        return cls(*map(np.concatenate, zip(*pairs, strict=True)))

    @cached_property
    def frames(self) -> Array:
        return np.asarray(self.truth.sum(axis=0))

    @cached_property
    def f1(self) -> Array:
        return np.where((self.truth | self.found).any(axis=0), f1_scores(self.truth, self.found), np.nan)

    @property
    def precision(self) -> Array:
        return ratio((self.truth & self.found).sum(axis=0), self.found.sum(axis=0))

    @property
    def recall(self) -> Array:
        return ratio((self.truth & self.found).sum(axis=0), self.frames)

    @property
    def macro_f1(self) -> float:
        return self._mean(np.isfinite(self.f1))

    @property
    def weighted_f1(self) -> float:
        return self._mean(self.frames)

    @property
    def proportional_f1(self) -> float:
        """The paper gives no formula, only that rare behaviors weigh more: here, by one over their frames."""
        return self._mean(np.nan_to_num(ratio(np.array(1), self.frames)))

    @property
    def unanswered(self) -> int:
        return int((~self.found.any(axis=1)).sum())

    @cached_property
    def confusion(self) -> Array:
        """Frames by label and answer, with a last column for no answer. A row adds up to its `frames`.

        Where behaviors overlap, a missed frame is shared among all that were found in it.
        """
        answers = np.column_stack([self.found, ~self.found.any(axis=1)])
        rows = []
        for at, (labelled, found) in enumerate(zip(self.truth.T, self.found.T, strict=True)):
            missed = answers[labelled & ~found]
            rows.append((missed / missed.sum(axis=1, keepdims=True)).sum(axis=0))
            rows[-1][at] = (labelled & found).sum()
        return np.array(rows)

    def _mean(self, weights: Array) -> float:
        return float(ratio(np.nansum(self.f1 * weights), weights.sum()))


def bout_scores(compared: Sequence[Compared], behavior: int) -> BoutScores:
    counts, delays_s = np.zeros(4, int), list[float]()
    for each in compared:
        truth, found = each.truth[:, behavior], each.found[:, behavior]
        ours, theirs, both = map(bouts_in, (truth, found, truth & found))
        # Each stretch in common belongs to one pair of bouts, and a pair has no more than one.
        own, other = (bouts[bouts[:, 0].searchsorted(both[:, 0], "right") - 1] for bouts in (ours, theirs))
        union = np.maximum(own, other)[:, 1] - np.minimum(own, other)[:, 0]
        matched = both[:, 1] - both[:, 0] >= LEAST_IOU * union
        counts += len(ours), len(theirs), matched.sum(), len(np.unique(own[:, 0]))
        delays_s += (each.time_s[other[matched, 0]] - each.time_s[own[matched, 0]]).tolist()
    return BoutScores._make([*counts.tolist(), float(np.median(delays_s or np.nan))])


def bouts_in(holds: Array) -> Array:
    """A row for each: its first frame, and the one after its last."""
    return np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2)
