"""Each signal's recent past: its fading means and deviations. They look back only, and not far."""

from collections.abc import Callable

import numpy as np

from cagewatch.learning.frames.ticks import TICK_S
from cagewatch.values import Array

MEMORIES_S = (0.2, 0.7, 2.5, 8.0, 30.0)
CLIP_MEMORIES = 4  # A model remembers at most this share of its clips, or it would learn how long they are.
FORGOTTEN = 1e-3  # Once its known values have faded to this weight, a window is unknown.
ROUNDING = 1e-9  # A smaller variance is none.
BLOCK = 16  # Ticks that one product of matrices filters.


def memories_for(clip_s: float, among: tuple[float, ...] = MEMORIES_S) -> tuple[float, ...]:
    return tuple(each for each in among if each * CLIP_MEMORIES <= clip_s) or among[:1]


class Fading:
    """Sums along the first axis in which the past fades, for each memory. Takes the series in stretches.

    It filters by blocks, as products of matrices: quicker than scipy.signal, which takes a second to import.
    """

    def __init__(self, memories_s: tuple[float, ...]) -> None:
        keeps, ticks = np.exp(-TICK_S / np.array(memories_s))[:, None, None], np.arange(BLOCK)
        self._fresh = np.tril((1 - keeps) * keeps ** abs(ticks[:, None] - ticks))
        self._left = keeps ** (ticks[:, None] + 1)
        self._last: Array | None = None

    def update(self, series: Array, before: Array | float = 0.0) -> Array:
        """With the memories on a new first axis. `before` is what they hold at the very start."""
        flat = series.reshape(len(series), -1)
        last = np.ravel(before) if self._last is None else self._last
        sums = np.empty((len(self._fresh), *flat.shape))
        for at in range(0, len(flat), BLOCK):
            size = min(BLOCK, len(flat) - at)
            block = sums[:, at : at + size]
            np.matmul(self._fresh[:, :size, :size], flat[at : at + size], out=block)
            block += self._left[:, :size] * last
            last = block[:, -1:]
        self._last = last.copy()
        return sums.reshape(-1, *series.shape)


class SignalWindows:
    """Takes values by tick, animal and signal, in stretches."""

    def __init__(self, memories_s: tuple[float, ...]) -> None:
        self._fading = Fading(memories_s)

    def update(self, values: Array) -> Array:
        """The values, and then for each memory the means and the deviations. Unknown is NaN."""
        known = np.isfinite(values)
        plain = np.where(known, values, 0).astype(np.float64)
        sums = self._fading.update(np.stack([known, plain, plain * plain], axis=1))
        weight = np.where(sums[:, :, 0] > FORGOTTEN, sums[:, :, 0], np.nan)
        mean = sums[:, :, 1] / weight
        deviation = np.sqrt(np.maximum(sums[:, :, 2] / weight - mean * mean - ROUNDING, 0))
        parts = (part for pair in zip(mean, deviation, strict=True) for part in pair)
        return np.concatenate([np.where(known, values, np.nan), *parts], axis=2, dtype=np.float32)


def standardised(rows: Array, mean: Array, deviation: Array, farthest: float) -> Array:
    """In deviations from the mean, and at most `farthest`. Unknown counts as the mean."""
    scores = ((rows - mean) / deviation).clip(-farthest, farthest)
    scores[np.isnan(scores)] = 0
    return scores


def on_windows(memories_s: tuple[float, ...], odds: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A scorer's step, from a function of rows of windows."""
    windows = SignalWindows(memories_s)

    def step(values: Array) -> Array:
        rows = windows.update(values)
        return odds(rows.reshape(-1, rows.shape[2])).reshape(*rows.shape[:2], -1)

    return step
