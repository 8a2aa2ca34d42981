"""Running totals of one animal, in whole numbers so that they add up exactly however a track is cut.

A bout is the two marks at its ends. Its share of any bin follows from them, so no rows wait for a bout that
is recognised late, and memory stays flat through hours of sleep.
"""

from typing import NamedTuple

import numpy as np

from cagewatch.values import Array

PER_S = 1_000_000  # Ticks.
PER_UNIT = 1_000  # Of a pixel or a centimetre.


class Mark(NamedTuple):
    """A moment, and the totals up to it."""

    time: int = 0
    row: int = 0
    observed: int = 0
    unseen: int = 0
    """Out of sight but not known to be gone: the time that a shelter may claim."""
    distance: int = 0
    distance_cm: int = 0


TIME, ROW, OBSERVED, UNSEEN, DISTANCE, DISTANCE_CM = range(len(Mark._fields))


class Change(NamedTuple):
    """A bout's start, or with `stop` its end. `zone` is the name of a zone that is visited."""

    kind: str
    start: Mark
    stop: Mark | None = None
    zone: str | None = None


def ticks(seconds: float) -> int:
    return round(seconds * PER_S)


def all_ticks(seconds: Array) -> Array:
    return np.rint(seconds * PER_S).astype(np.int64)


def marks(rows: Array) -> list[Mark]:
    return [*map(Mark._make, rows.tolist())]


def runs(*changes: Array) -> Array:
    """The first row, and each later one where any of the arrays differs from the row before."""
    if len(changes[0]) == 1:  # A closed loop waits for each frame.
        return np.zeros(1, np.int64)
    differs = np.logical_or.reduce([each[1:] != each[:-1] for each in changes])
    return np.concatenate([[0], np.flatnonzero(differs) + 1])
