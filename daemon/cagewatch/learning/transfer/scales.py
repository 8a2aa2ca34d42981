"""Finds how much faster and larger the animals are than in training: what a new species or lens changes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cagewatch.values import Array

LEVELS = np.linspace(0.1, 0.9, 9)
STEPS = (1.0, 0.5, 0.25, 0.125)  # In octaves, as all below.
FARTHEST = (2.0, 4.0)  # Of pace and of size.
NEARBY = (-0.5, -0.25, 0.25, 0.5)
UNLABELLED_NATS = 2.0  # The worth of a mismatch as large as the one that no scale removes.
CHANGE_NATS = 2.0  # The evidence that any change needs, as animals differ anyway.
ANIMAL_MISMATCH = 0.012  # That of one animal with many of its kind, as rats show it.


class Rescaling(NamedTuple):
    pace: float = 0.0
    size: float = 0.0


def mismatch_with(source: Array) -> Callable[[Array], float]:
    """How far the distributions of other rows' columns are from these, after Cramér and von Mises."""
    usable = np.isfinite(source).sum(axis=0) >= len(LEVELS)
    edges = np.nanquantile(source[:, usable], LEVELS, axis=0)[:, None]

    def shares(rows: Array) -> Array:
        rows = rows[:, usable]
        return np.ma.divide((rows <= edges).sum(axis=1), np.isfinite(rows).sum(axis=0))

    wanted = shares(source)
    return lambda rows: float(((shares(rows) - wanted) ** 2).filled(0).mean())


def best_scale(
    mismatch: Callable[[Rescaling], float],
    surprise: Callable[[Rescaling], float] | None,
    sized: bool,
    animals: tuple[int, int],
) -> Rescaling:
    """The unlabelled tracks suggest one by their `mismatch`, and any labels have a say by their `surprise`.

    Both are called often, so cache them. Unless `sized`, only the pace changes.
    `animals` counts those in training and now: few prove little.
    """
    # Smaller and faster can look alike, so each is tried by itself first.
    alone = [_descended(mismatch, Rescaling(), [way]) for way in ((1, 0), (0, 1))[: 1 + sized]]
    best = min(alone, key=mismatch)
    best = _descended(mismatch, best, [(1, 0), (0, 1), (1, -1)]) if sized else best
    options = [Rescaling(), *alone, best]
    if surprise:
        options += [best._replace(pace=best.pace + step) for step in NEARBY]
        options += [best._replace(size=best.size + step) for step in NEARBY if sized]
    unexplained = max(mismatch(best), ANIMAL_MISMATCH * sum(1 / count for count in animals))

    def cost(scale: Rescaling) -> float:
        unlabelled = UNLABELLED_NATS * mismatch(scale) / unexplained + CHANGE_NATS * (scale != Rescaling())
        return unlabelled + (surprise(scale) if surprise else 0.0)

    return min(filter(_within_reach, dict.fromkeys(options)), key=cost)


def _descended(
    mismatch: Callable[[Rescaling], float], best: Rescaling, ways: Sequence[tuple[int, int]]
) -> Rescaling:
    for step in STEPS:
        before = None
        while best != before:
            around = (
                Rescaling(best.pace + by * a, best.size + by * b) for a, b in ways for by in (-step, step)
            )
            before, best = best, min([best, *filter(_within_reach, around)], key=mismatch)
    return best


def _within_reach(scale: Rescaling) -> bool:
    return bool((np.abs(scale) <= FARTHEST).all())
