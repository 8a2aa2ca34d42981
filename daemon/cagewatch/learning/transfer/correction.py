"""Corrects a model's log odds with a linear adaptive SVM, if that helps on rows that the SVM has not seen."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import aslinearoperator
from scipy.special import log_expit, log_softmax

from cagewatch.learning.frames.windows import standardised
from cagewatch.learning.transfer.adapted import SPREADS
from cagewatch.learning.transfer.estimators import adaptive_duals, matching_weights
from cagewatch.learning.transfer.sample import Sample
from cagewatch.values import Array

# The length of a row's traits beside an intercept of 1, and the SVM's C. The first only moves the thresholds.
SETTINGS = ((0.0, 1.0), (1.0, 1.0))
RESAMPLINGS = 200
FOLDS = 5
BALANCE = 0.5  # The power of its rarity by which a class is weighted.
SURE = 0.9  # In such a share of resamplings of the groups, a gain must be worthwhile.
LEAST_GROUPS = 3
WORTHWHILE = 0.01  # Of macro F1.
QUIRK = 0.06  # So much more can be gained on one animal by fitting its habits of the moment.
WORST_SURPRISE = 4.0  # In nats. A label may be wrong.
LEAST_SPREAD = 0.01


class LabelEvidence(NamedTuple):
    """A row for each labelled moment."""

    traits: Array
    odds: Array
    truth: Array
    """By behavior, like `odds`."""
    weights: Array
    """An independent label has 1."""
    groups: Array
    """The rows of one may be alike, and so are held out together."""
    exclusive: bool

    def where(self, chosen: Array) -> "LabelEvidence":
        traits, odds, truth, weights, groups = (each[chosen] for each in self[:5])
        return LabelEvidence(traits, odds, truth, weights, groups, self.exclusive)

    def decided(self, odds: Array) -> Array:
        return odds.argmax(axis=1)[:, None] == np.arange(odds.shape[1]) if self.exclusive else odds > 0

    def f1(self, odds: Array) -> float:
        return float(self.f1s(odds, np.ones(len(odds))))

    def f1s(self, odds: Array, times: Array) -> Array:
        """The mean over the behaviors that the labels show, with each row counted so many times."""
        shown, weights = self.truth.any(axis=0), times * self.weights
        truth, found = self.truth[:, shown], self.decided(odds)[:, shown]
        total = np.maximum(weights @ truth + weights @ found, np.finfo(float).tiny)
        return np.asarray((2 * weights @ (truth & found) / total).mean(axis=-1))

    def stakes(self) -> Array:
        """The weights by behavior, with rare answers counting for more."""
        answers = self.truth.argmax(axis=1)[:, None] if self.exclusive else self.truth.astype(int)
        rarity = np.stack([np.bincount(each, self.weights)[each] ** -BALANCE for each in answers.T], axis=1)
        stakes = self.weights[:, None] * rarity
        return np.asarray(stakes * self.weights.sum() / stakes.sum(axis=0))

    def surprise(self) -> float:
        """How unlikely the odds make the labels, in nats."""
        if self.exclusive:
            logs = (log_softmax(self.odds, axis=1) * self.truth).sum(axis=1, keepdims=True)
        else:
            logs = log_expit(np.where(self.truth, self.odds, -self.odds))
        return float((self.stakes() * np.minimum(-logs, WORST_SURPRISE)).sum())

    @property
    def one_sided(self) -> bool:
        """Then always giving that answer would look perfect."""
        return bool((self.truth == self.truth[:1]).all())


class Correction(NamedTuple):
    weights: Array
    """By standardised trait and behavior."""
    offsets: Array
    before: float
    after: float
    """Macro F1 on held-out rows."""


def remark(method: str, found: Correction | None) -> str:
    if found is None:
        return f"{method} gave no clear gain on held-out rows."
    return f"{method} takes held-out macro F1 from {found.before:.2f} to {found.after:.2f}."


def spread_of(traits: Array) -> tuple[Array, Array]:
    """Each trait's mean and spread."""
    known = np.ma.masked_invalid(traits.astype(float))
    return known.mean(axis=0).filled(0), np.maximum(known.std(axis=0).filled(1), LEAST_SPREAD)


def matched(sample: Sample, target: Array, exclusive: bool) -> LabelEvidence:
    """The training sample, weighted by Kernel Mean Matching to resemble the traits of the target."""
    mean, spread = spread_of(sample.traits)
    old, new = (standardised(each, mean, spread, SPREADS) for each in (sample.traits, target))
    weights = matching_weights(old, new)
    evidence = LabelEvidence(sample.traits, sample.odds, sample.truth, weights, sample.animal, exclusive)
    return evidence.where(weights > 0)


def correction_from(evidence: LabelEvidence, standard: Array, animals: int) -> Correction | None:
    """None unless it clearly helps. `standard` are its traits, standardised, of so many `animals`."""
    _, groups = np.unique(evidence.groups, return_inverse=True)
    if evidence.one_sided or groups.max() + 1 < LEAST_GROUPS:
        return None
    folds, found = groups % FOLDS, None
    for length, cost in SETTINGS:
        gain = length / np.sqrt(standard.shape[1])
        rows, held_out = np.column_stack([gain * standard, np.ones(len(groups))]), evidence.odds.astype(float)
        for fold in np.unique(folds):
            held = folds == fold
            held_out[held] += rows[held] @ _fit(rows[~held], evidence.where(~held), cost)
        before, after = evidence.f1(evidence.odds), evidence.f1(held_out)
        if (not found or after > found.after + WORTHWHILE) and surely_better(evidence, held_out, animals):
            fitted = _fit(rows, evidence, cost)
            found = Correction(gain * fitted[:-1], fitted[-1], before, after)
    return found


def surely_better(evidence: LabelEvidence, odds: Array, animals: int) -> bool:
    """Than the evidence's own odds."""
    _, groups = np.unique(evidence.groups, return_inverse=True)
    count = groups.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLINGS)[:, groups]
    gains = evidence.f1s(odds, draws) - evidence.f1s(evidence.odds, draws)
    return bool(np.quantile(gains, 1 - SURE) > WORTHWHILE + QUIRK / animals)


def _fit(rows: Array, evidence: LabelEvidence, cost: float) -> Array:
    """By column of `rows` and behavior. A behavior that the labels lack stays as it is."""
    gram, costs = aslinearoperator(rows) @ aslinearoperator(rows.T), cost * evidence.stakes()
    odds, truth, duals = evidence.odds, evidence.truth, np.zeros(evidence.odds.shape)
    if evidence.exclusive:
        shown = truth.any(axis=0)
        duals[:, shown] = adaptive_duals(gram, odds[:, shown], truth[:, shown].argmax(axis=1), costs[:, 0])
    else:
        for at in np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)):
            pair = np.outer(odds[:, at], [0, 1])
            duals[:, at] = adaptive_duals(gram, pair, truth[:, at].astype(int), costs[:, at]) @ [-1, 1]
    return np.asarray(rows.T @ duals)
