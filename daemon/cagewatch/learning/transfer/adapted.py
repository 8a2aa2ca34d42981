"""Runs an adapted scorer: any other scorer, plus a linear correction. It is as causal as that one is."""

from dataclasses import dataclass

from cagewatch.learning.frames import scorers
from cagewatch.learning.frames.scorers import Scorer, Step, Stored
from cagewatch.learning.frames.windows import standardised
from cagewatch.learning.transfer.sample import tracing
from cagewatch.values import Array

KIND = "adapted"
INNER = "source."  # Before the names of the inner scorer's arrays. It is part of the model file's format.
ARRAYS = ("mean", "spread", "weights", "offsets")
SPREADS = 3.0  # A trait further from its mean counts as this far: a point's leap says no more.


@dataclass(frozen=True, eq=False)
class Adapted:
    inner: Scorer
    mean: Array
    spread: Array
    """Of each trait."""
    weights: Array
    """By trait and behavior."""
    offsets: Array

    @property
    def causal(self) -> bool:
        return self.inner.causal

    def start(self) -> Step:
        step, windows = self.inner.start(), tracing()
        return lambda values: step(values) + self.correction(windows.update(values))

    def correction(self, traits: Array) -> Array:
        return standardised(traits, self.mean, self.spread, SPREADS) @ self.weights + self.offsets

    def stored(self) -> Stored:
        own = Stored(KIND, {}, {name: getattr(self, name) for name in ARRAYS})
        return own.wrapping(self.inner.stored(), INNER)


def restore(stored: Stored) -> Adapted:
    return Adapted(scorers.restore(stored.inner(INNER)), *(stored.arrays[name] for name in ARRAYS))
