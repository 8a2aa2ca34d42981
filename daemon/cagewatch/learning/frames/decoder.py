"""From log odds to decisions: smoothing, a threshold for each behavior, and a margin against flicker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cagewatch.learning.frames.dataset import Task
from cagewatch.learning.frames.windows import Fading
from cagewatch.values import Array

SMOOTHINGS_S = (0.0, 0.15, 0.4, 1.0)
MARGINS = (0.0, 0.2, 0.4, 0.8)
BIASES = np.linspace(-3, 3, 25)
INDIFFERENCE = 0.001  # Of macro F1, given up for steadier bouts or a threshold nearer the model's own.


@dataclass(frozen=True)
class ScoreDecoder:
    biases: tuple[float, ...]
    """Added to each behavior's log odds."""
    smoothing_s: float = 0.0
    margin: float = 0.0
    """A decision stands until another leads by so much."""


class Decoding:
    """Takes log odds by tick, subject and behavior, in stretches."""

    def __init__(self, decoder: ScoreDecoder, exclusive: bool) -> None:
        self._decoder, self._exclusive = decoder, exclusive
        self._fading = Fading((decoder.smoothing_s,)) if decoder.smoothing_s else None
        self._decided: Array | None = None

    def update(self, odds: Array) -> tuple[Array, Array]:
        """The probabilities, and whether each behavior is going on."""
        odds = self.smoothed(odds) + self._decoder.biases
        return shares(odds, self._exclusive), self.decided(odds)

    def smoothed(self, odds: Array) -> Array:
        return self._fading.update(odds, odds[0])[0] if self._fading else odds

    def decided(self, odds: Array) -> Array:
        if self._exclusive:
            choice = odds.argmax(axis=2)[..., None]
            lead = np.take_along_axis(odds, choice, 2)
            sure = (odds > lead - self._decoder.margin).sum(axis=2, keepdims=True) <= 1
        else:
            choice, sure = odds > 0, abs(odds) >= self._decoder.margin
        choices = np.concatenate([choice[:1] if self._decided is None else self._decided, choice])
        latest = np.maximum.accumulate(sure * np.arange(1, len(choices))[:, None, None])
        choice = np.take_along_axis(choices, latest, 0)
        self._decided = choice[-1:]
        return choice == np.arange(odds.shape[2]) if self._exclusive else choice


class Trial(NamedTuple):
    """Held-out log odds and truth, by tick, subject and behavior; and which ticks and subjects count."""

    odds: Array
    truth: Array
    counts: Array


def fit_decoder(trials: Sequence[Trial], task: Task) -> ScoreDecoder:
    """For the best macro F1, one setting at a time."""
    odds, truth, counts = (
        np.concatenate([_in_line(each) for each in part]) for part in zip(*trials, strict=True)
    )
    truth, counts = truth[counts[:, 0], 0], counts[:, 0]

    def merit(decoder: ScoreDecoder, smoothed: Array) -> float:
        found = Decoding(decoder, task.exclusive).decided(smoothed + decoder.biases)[counts, 0]
        return float(f1_scores(truth, found).mean())

    def best(options: Sequence[ScoreDecoder]) -> ScoreDecoder:
        """The first that is nearly as good as any."""
        smoothed = {each.smoothing_s: each for each in options}
        series = {key: Decoding(each, task.exclusive).smoothed(odds) for key, each in smoothed.items()}
        merits = np.array([merit(each, series[each.smoothing_s]) for each in options])
        return options[(merits >= merits.max() - INDIFFERENCE).argmax()]

    decoder = ScoreDecoder((0.0,) * len(task.behaviors))
    for behavior in np.argsort(-truth.sum(axis=0)).tolist():
        before, after = decoder.biases[:behavior], decoder.biases[behavior + 1 :]
        decoder = best(
            [replace(decoder, biases=(*before, b, *after)) for b in sorted(BIASES.tolist(), key=abs)]
        )
    return best(
        [replace(decoder, smoothing_s=s, margin=m) for m in MARGINS[::-1] for s in SMOOTHINGS_S[::-1]]
    )


def shares(odds: Array, exclusive: bool) -> Array:
    """Probabilities, from log odds with the behaviors on the last axis."""
    return np.exp(odds - log_total(odds, exclusive))


def log_total(odds: Array, exclusive: bool) -> Array:
    return np.logaddexp.reduce(odds, axis=-1, keepdims=True) if exclusive else np.logaddexp(0, odds)


def f1_scores(truth: Array, found: Array) -> Array:
    """For each column. It is 0 for a behavior that neither has."""
    return 2 * (truth & found).sum(axis=0) / np.maximum(truth.sum(axis=0) + found.sum(axis=0), 1)


def _in_line(array: Array) -> Array:
    """One subject's ticks after another's."""
    return array.swapaxes(0, 1).reshape(-1, 1, *array.shape[2:])
