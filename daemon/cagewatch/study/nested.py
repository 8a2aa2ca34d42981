"""Nested cross-validation by animal, for the real labels and all their shuffles at once.

The classifier is the least-squares SVM (Suykens and Vandewalle, 1999). Its held-out scores are a fixed matrix
times the labels, so each shuffle repeats the whole selection at the cost of a matrix product.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cagewatch.study.design import Design
from cagewatch.values import Array

RIDGES = (0.5, 3.0)  # Against a kernel whose mean diagonal is 1.
# A candidate whose inner scores correlate so much better with the labels gets e times the weight. Letting
# only the best one count does worse: the best of hundreds is mostly the luckiest.
TEMPERATURE = 0.07


class RecordingComparison(NamedTuple):
    """A way to compare recordings. Each matrix of squared distances in `parts` gets the same weight."""

    name: str
    parts: Sequence[Array]
    linear: bool
    own_baseline: bool = False
    """Compare how recordings differ from their own animal's mean."""


class HeldOut(NamedTuple):
    scores: Array
    """By labelling, recording and class, from models that never saw the recording's animal."""
    chosen: Array
    """For the first labelling, each comparison's share of the votes."""


def held_out(
    comparisons: Sequence[RecordingComparison], design: Design, labellings: Array
) -> tuple[HeldOut, HeldOut]:
    """With all the comparisons, and with only those that need no own baseline."""
    classes, folds = design.labels.max() + 1, design.folds()
    targets = np.eye(classes, dtype=np.float32)[labellings].transpose(1, 2, 0)  # Recording, class, labelling.
    scores = np.zeros((2, *targets.shape))
    chosen = np.zeros((2, len(comparisons)))
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        inner_labels = _Labels(targets[train])
        sums, totals = np.zeros((2, len(test), *targets.shape[1:])), np.zeros((2, len(labellings)))
        votes = np.zeros_like(chosen)
        for index, comparison in enumerate(comparisons):
            counts_for = slice(1 if comparison.own_baseline else 2)
            kernel = _kernel(comparison, design.animals, train)
            for inner, outer in _smoothers(kernel, train, test, folds[train]):
                correlation, answer = inner_labels.judge(inner, outer)
                weight = np.exp(correlation / TEMPERATURE)
                sums[counts_for] += weight * answer
                totals[counts_for] += weight
                votes[counts_for, index] += weight[0]
        scores[:, test] = sums / totals[:, None, None]
        chosen += votes / totals[:, :1]
    every, alone = (HeldOut(scores[i].transpose(2, 0, 1), chosen[i] / chosen[i].sum()) for i in range(2))
    return every, alone


class _Labels:
    """Those of one fold's training recordings, by recording, class and labelling."""

    def __init__(self, targets: Array) -> None:
        self._shape, classes = targets.shape, targets.shape[1]
        self._flat = np.ascontiguousarray(targets).reshape(len(targets), -1)
        weights = (targets / np.maximum(targets.sum(axis=0), 1)).sum(axis=1)  # Each class weighs the same.
        self._weights = weights / weights.sum(axis=0)
        self._goal = (targets - 1 / classes) * self._weights[:, None] / (1 - 1 / classes) ** 0.5

    def judge(self, inner: Array, outer: Array) -> tuple[Array, Array]:
        """How well a candidate does in the inner folds, and its scores for the test, on a common scale."""
        guessed = (inner @ self._flat).reshape(self._shape)
        offset = np.einsum("rl,rcl->cl", self._weights, guessed)
        guessed -= offset
        spread = np.sqrt(np.einsum("rl,rcl,rcl->l", self._weights, guessed, guessed)) + 1e-6
        answer = (outer @ self._flat).reshape(-1, *self._shape[1:]) - offset
        return np.einsum("rcl,rcl->l", guessed, self._goal) / spread, answer / spread


def _kernel(comparison: RecordingComparison, animals: Array, train: Array) -> Array:
    """Scaled and centred by the training recordings alone."""
    among = np.ix_(train, train)
    squared = np.mean([part / (part[among].mean() or 1) for part in comparison.parts], axis=0)
    kernel = -squared / 2 if comparison.linear else np.exp(-squared / 2)
    origin = np.tile(np.bincount(train, minlength=len(animals)) / len(train), (len(animals), 1))
    if comparison.own_baseline:
        same = animals[:, None] == animals
        own = same.sum(axis=1, keepdims=True)
        origin = np.where(own > 1, same / own, origin)
    centring = np.eye(len(animals)) - origin
    kernel = centring @ kernel @ centring.T
    return np.asarray(kernel / max(kernel[train, train].mean(), 1e-12))


def _smoothers(kernel: Array, train: Array, test: Array, folds: Array) -> list[tuple[Array, Array]]:
    """For each ridge, the matrices from the training labels to the inner held-out scores, and to the test's.

    Both leave out the mean of the labels, which points away from whatever class was held out.
    """
    values, vectors = np.linalg.eigh(kernel[np.ix_(train, train)])
    same, identity = folds[:, None] == folds, np.eye(len(train))
    others = ~same / np.maximum((~same).sum(axis=1, keepdims=True), 1)
    pairs = []
    for ridge in RIDGES:
        inverse = (vectors / (np.maximum(values, 0) + ridge)) @ vectors.T
        # Refitting without a fold has a closed form.
        inner = identity - np.linalg.solve(inverse * same, inverse)
        outer = kernel[np.ix_(test, train)] @ inverse
        inner -= inner.sum(axis=1, keepdims=True) * others
        outer -= outer.mean(axis=1, keepdims=True)
        pairs.append((inner.astype(np.float32), outer.astype(np.float32)))
    return pairs
