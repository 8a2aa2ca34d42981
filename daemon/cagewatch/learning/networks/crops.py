"""What a network learns from: random stretches of the labelled recordings, with noise."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cagewatch.errors import InputError
from cagewatch.learning.frames.dataset import Dataset
from cagewatch.learning.networks.running import Scaling
from cagewatch.values import Array

NOISE = 0.1  # In standard deviations, new at each tick.
SHIFT = 0.05  # In standard deviations, the same all through a crop, as another animal or camera would give.
DROPPED = 0.02  # The share of signals that are unknown all through a crop.
SCALING_ROWS = 100_000
LEAST_SPREAD = 0.05  # Or a signal that hardly varied in training would be all noise.


class CropBatch(NamedTuple):
    """By tick and crop."""

    inputs: Array
    """And by animal and input."""
    shares: Array
    """And by animal: its part in the crop's log odds. All are 0 where there is nothing to learn."""
    truth: Array
    """And by behavior."""


class _Subject(NamedTuple):
    """An animal, or those that are judged together. All by tick."""

    values: Array
    usable: Array
    truth: Array


def _subjects(dataset: Dataset) -> Iterator[_Subject]:
    for example in dataset.examples:
        truth, usable = example.by_tick()
        size = 1 if dataset.task.per_animal else usable.shape[1]
        for first in range(0, usable.shape[1], size):
            own = slice(first, first + size)
            yield _Subject(example.signals.values[:, own], usable[:, own], truth[:, first])


def _scaling(subjects: Sequence[_Subject], every: int) -> Scaling:
    parts = [each.values[each.usable][::every].astype(float) for each in subjects]
    rows = np.ma.masked_invalid(np.concatenate(parts))
    mean, spread = rows.mean(axis=0).filled(np.nan), rows.std(axis=0).filled(0).clip(LEAST_SPREAD)
    return Scaling(mean.astype(np.float32), spread.astype(np.float32))


class Crops:
    """A crop starts anywhere, so time since the start says nothing. Beyond its recording all is unknown."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._random, self._subjects = np.random.default_rng(seed), [*_subjects(dataset)]
        self._labelled = [np.flatnonzero(each.usable.any(axis=1)) for each in self._subjects]
        self._counts = np.array([*map(len, self._labelled)])
        self.ticks = int(self._counts.sum())
        if not self.ticks:
            raise InputError("No animal is seen at any labelled time. Check that the labels fit the tracks.")
        self.animals = max(each.usable.shape[1] for each in self._subjects)
        truths = (each.truth[own] for each, own in zip(self._subjects, self._labelled, strict=True))
        self.occurrences: Array = np.sum([truth.sum(axis=0) for truth in truths], axis=0)
        self.scaling = _scaling(self._subjects, self.ticks * self.animals // SCALING_ROWS + 1)

    def batch(self, count: int, span: int) -> CropBatch:
        """Each crop is `span` ticks round a labelled one, all of which are equally likely."""
        random, signals = self._random, len(self.scaling.mean)
        values = np.full((span, count, self.animals, signals), np.nan, np.float32)
        usable = np.zeros((span, count, self.animals), np.float32)
        truth = np.zeros((span, count, len(self.occurrences)), np.float32)
        for crop, index in enumerate(random.choice(len(self._counts), count, p=self._counts / self.ticks)):
            start = random.choice(self._labelled[index]) - random.integers(span)
            part = _Subject._make(each[max(start, 0) : start + span] for each in self._subjects[index])
            ticks, animals = part.usable.shape
            rows = slice(max(-start, 0), max(-start, 0) + ticks)
            values[rows, crop, :animals], usable[rows, crop, :animals], truth[rows, crop] = part
        shift = random.normal(0, SHIFT, (count, 1, signals))
        shift[random.random(shift.shape) < DROPPED] = np.nan
        noise = NOISE * random.standard_normal(values.shape, np.float32) + shift.astype(np.float32)
        shares = usable / np.maximum(usable.sum(axis=2, keepdims=True), 1)
        return CropBatch(self.scaling.inputs(values + noise * self.scaling.spread), shares, truth)
