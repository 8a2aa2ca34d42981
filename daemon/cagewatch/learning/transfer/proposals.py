"""Chooses the stretches to label next: some of each behavior, and mostly those that the model doubts."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from cagewatch.learning.frames.dataset import IDLE
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.transfer.frame_models import probabilities_of
from cagewatch.learning.transfer.target import Target
from cagewatch.values import Array

STRETCH_S = 3.0
APART_S = 6.0  # Between their starts.
MARGIN_S = 1.0  # Round what is labelled already.
LEAST_SEEN = 0.5  # Of a stretch. With less, there is little to label.
LEAST_DOUBT = 0.05  # A model can be sure and wrong.


class Proposal(NamedTuple):
    target: int
    """An index into the targets."""
    start_s: float
    stop_s: float
    guess: str
    doubt: float
    """From 0 to 1."""


def propose(model: FrameModel, targets: Sequence[Target], count: int, seed: int = 0) -> list[Proposal]:
    """The behaviors take turns, so that the first few are worth labelling by themselves.

    A stretch stands for the behavior whose probability is most raised there, so that one which the model
    now never finds has its turn too. They are drawn by their doubt: the most doubtful alone would be those
    that nobody can label.
    """
    found = [each for number, target in enumerate(targets) for each in _stretches(model, number, target)]
    if not found:
        return []
    proposals, chances = [each[0] for each in found], np.array([each[1] for each in found])
    if not model.task.exclusive:
        chances = np.column_stack([chances, 1 - chances.max(axis=1)])
    leaning = (chances / np.maximum(chances.mean(axis=0), 1e-9)).argmax(axis=1)
    doubts = np.array([each.doubt for each in proposals])
    order = np.argsort(np.random.default_rng(seed).exponential(1 / (doubts + LEAST_DOUBT)))
    queues = ([proposals[at] for at in order if leaning[at] == own] for own in np.unique(leaning))
    chosen: list[Proposal] = []
    for each in filter(None, chain(*zip_longest(*queues))):
        if len(chosen) == count:
            break
        if all(each.target != old.target or abs(each.start_s - old.start_s) >= APART_S for old in chosen):
            chosen.append(each)
    return chosen


def _stretches(model: FrameModel, number: int, target: Target) -> Iterator[tuple[Proposal, Array]]:
    """Those without labels in which an animal is seen, each with its mean probabilities."""
    time_s, chances, task = target.tracks.time_s, probabilities_of(model, target), model.task
    if task.exclusive:
        ranked = np.sort(chances, axis=2)
        doubts = 1 - ranked[..., -1] + ranked[..., -2]
    else:
        doubts = 1 - abs(2 * chances - 1).min(axis=2)
    judged = np.isfinite(doubts) & target.tracks.known.any(axis=1, keepdims=True)
    done_s = np.append(time_s[target.labelled.any(axis=1)], np.inf)
    cells, starts = np.unique(time_s // STRETCH_S, return_index=True)
    for cell, frames in zip(cells, map(slice, starts, [*starts[1:], None]), strict=True):
        start_s, stop_s = max(cell * STRETCH_S, time_s[0]), min((cell + 1) * STRETCH_S, time_s[-1])
        fresh, seen = done_s[done_s.searchsorted(start_s - MARGIN_S)] >= stop_s + MARGIN_S, judged[frames]
        if fresh and seen.mean() >= LEAST_SEEN and stop_s - start_s >= STRETCH_S / 2:
            usual, doubt = chances[frames][seen].mean(axis=0), doubts[frames][seen].mean()
            guess = task.behaviors[usual.argmax()] if task.exclusive or usual.max() > 0.5 else IDLE
            yield Proposal(number, float(start_s), float(stop_s), guess, float(doubt)), usual
