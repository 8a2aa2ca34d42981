"""Arithmetic on series that come in stretches, with the same result wherever they are cut."""

import numpy as np

from cagewatch.values import Array


class LatestRows:
    """So that a window can reach back. Join each series once for each stretch, then `forget`."""

    def __init__(self) -> None:
        self._series: dict[str, Array] = {}

    def join(self, name: str, new: Array) -> Array:
        old = self._series.get(name)
        joined = self._series[name] = new if old is None else np.concatenate([old, new])
        return joined

    def forget(self, rows: int) -> None:
        self._series = {name: series[rows:] for name, series in self._series.items()}


def window_sums(series: Array, first: Array) -> Array:
    """For each of the last `len(first)` rows, the sum from row `first` through it. Exact on whole numbers."""
    totals = np.zeros((len(series) + 1, *series.shape[1:]), series.dtype)
    series.cumsum(axis=0, out=totals[1:])
    return totals[len(totals) - len(first) :] - totals[first]


def latch(on: Array, off: Array, before: bool) -> Array:
    """True from each row that is `on` until the next that is only `off`."""
    decided = np.maximum.accumulate(np.where(on | off, np.arange(len(on)), -1))
    return np.where(decided < 0, before, on[decided])


def steps_of(series: Array, before: complex) -> Array:
    """Each row less the one before. On one row, `np.diff` with `prepend` takes ten times as long."""
    return series - np.concatenate([[before], series[:-1]])
