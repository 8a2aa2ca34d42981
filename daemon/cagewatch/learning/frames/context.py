"""A second stage for any scorer: what it has lately seen bears on what it sees, as fights come in spells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cagewatch.learning.frames import scorers
from cagewatch.learning.frames.decoder import Trial, log_total, shares
from cagewatch.learning.frames.scorers import Scorer, Step, Stored
from cagewatch.learning.frames.windows import Fading, memories_for
from cagewatch.values import Array

KIND = "context"
INNER = ""  # Before the names of the inner scorer's arrays. It is part of the model file's format.
MEMORIES_S = (0.5, 2.0, 8.0, 30.0, 80.0)
RARE = 0.003  # A share of the time below this is as good as none.
STRIDE = 5  # Ticks between the rows that it learns from.
PRIOR_ROWS = 300.0  # It takes about so many rows to move a weight from leaving the odds as they are.


class Recall:
    """From odds by tick, animal and behavior: the logs of their recent mean probabilities, and a 1."""

    def __init__(self, memories_s: tuple[float, ...], exclusive: bool) -> None:
        self._fading, self._exclusive = Fading(memories_s), exclusive

    def update(self, odds: Array) -> Array:
        one = np.ones((*odds.shape[:2], 1))
        sums = self._fading.update(np.concatenate([shares(odds, self._exclusive), one], axis=2))
        return np.concatenate(
            [*(np.log(each[..., :-1] / each[..., -1:] + RARE) for each in sums), one], axis=2
        )


@dataclass(frozen=True, eq=False)
class Context:
    inner: Scorer
    memories_s: tuple[float, ...]
    exclusive: bool
    weights: Array
    """By what `Recall` gives, and behavior. The product is added to the odds."""

    @property
    def causal(self) -> bool:
        return self.inner.causal

    def start(self) -> Step:
        inner, recall = self.inner.start(), Recall(self.memories_s, self.exclusive)
        return lambda values: (odds := inner(values)) + recall.update(odds) @ self.weights

    def revise(self, trial: Trial) -> Trial:
        recalled = Recall(self.memories_s, self.exclusive).update(trial.odds)
        return trial._replace(odds=trial.odds + recalled @ self.weights)

    def stored(self) -> Stored:
        own = Stored(KIND, {"memories_s": self.memories_s, "exclusive": self.exclusive}, {KIND: self.weights})
        return own.wrapping(self.inner.stored(), INNER)


def restore(stored: Stored) -> Context:
    said, inner = stored.settings, scorers.restore(stored.inner(INNER))
    return Context(inner, tuple(said["memories_s"]), bool(said["exclusive"]), stored.arrays[KIND])


def fit_context(inner: Scorer, trials: Sequence[Trial], exclusive: bool, clip_s: float) -> Context:
    """A logistic regression on held-out odds, drawn towards changing nothing."""
    from scipy.optimize import minimize

    memories_s = memories_for(clip_s, MEMORIES_S)
    parts = (
        [
            each[trial.counts][::STRIDE]
            for each in (Recall(memories_s, exclusive).update(trial.odds), *trial[:2])
        ]
        for trial in trials
    )
    rows, odds, truth = map(np.concatenate, zip(*parts, strict=True))
    mean = np.append(rows[:, :-1].sum(axis=0) / max(len(rows), 1), 0)
    rows, shape = rows - mean, (rows.shape[1], odds.shape[1])
    pull = np.append(np.full(shape[0] - 1, PRIOR_ROWS), 1.0)[:, None]

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(shape)
        revised = odds + rows @ weights
        total = log_total(revised, exclusive)
        misfit = total.sum() - (revised * truth).sum() + (pull * weights**2).sum() / 2
        return misfit, (rows.T @ (np.exp(revised - total) - truth) + pull * weights).ravel()

    weights = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B").x.reshape(shape)
    weights[-1] -= mean @ weights
    return Context(inner, memories_s, exclusive, weights)
