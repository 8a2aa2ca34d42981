"""The bins of a table of measures: where they begin, and which one a frame falls in. Times are in ticks."""

import math
from collections.abc import Iterator

import numpy as np

from cagewatch.behavior.odometers import all_ticks, ticks
from cagewatch.values import Array

MAX_BINS = 1_000_000  # Eleven days by the second.


class Bins:
    """They run from the frame at `start` to the latest. Without a `length`, one bin holds all.

    If that frame has a date, `utc_s`, an edge lies a whole number of bins from `origin_utc_s`. If not, the
    first bin begins at `undated_origin`.
    """

    def __init__(
        self, length: int | None, start: int, utc_s: float, origin_utc_s: float, undated_origin: int
    ) -> None:
        self.length, self.start, self.stop, self.count = length, start, start, 1
        self.utc_offset = ticks(utc_s) - start if math.isfinite(utc_s) else None
        self._origin = undated_origin
        if self.utc_offset is not None:
            self._origin = start - (start + self.utc_offset - ticks(origin_utc_s)) % (length or 1)

    def clock(self, time: Array, utc_s: Array) -> Array:
        """The time since the start of the first bin, by the host's clock where that is known."""
        if self.utc_offset is not None and np.isfinite(utc_s).all():
            time = all_ticks(utc_s) - self.utc_offset
        return time - self._origin

    def extend(self, clock: Array, stop: int) -> Array:
        """Take in frames up to the time `stop`, and give each one's bin."""
        self.stop = stop
        if self.length is None:
            return np.zeros(len(clock), np.int64)
        # Where the host's clock was set back, frames stay in the bin that had been reached.
        numbers = np.maximum.accumulate(np.maximum(clock // self.length, self.count - 1))
        self.count = int(numbers[-1]) + 1
        return numbers

    def shares(self, span: int, end: int) -> Iterator[tuple[int, int]]:
        """The bins that a span of time up to `end` on the clock lies in, and how much of it in each."""
        while span:
            number = 0 if self.length is None else min(max((end - 1) // self.length, 0), self.count - 1)
            share = min(span, end - number * self.length) if self.length and number else span
            yield number, share
            span, end = span - share, end - share

    def edges(self, binned: bool) -> Array:
        """Of each bin, or else of the whole."""
        if binned and self.length:
            return self._origin + self.length * np.arange(self.count + 1)
        return np.array([self.start, self.stop])
