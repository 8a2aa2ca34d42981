"""The speed gate: leaves out places that the animal cannot have reached."""

import math

import numpy as np

from cagewatch.behavior.odometers import PER_S, ticks
from cagewatch.behavior.series import steps_of
from cagewatch.values import Array

BRIDGE = ticks(0.5)  # A path is joined across a dropout this long, and begins anew after a longer one.
SPURT = 4.0  # So many times the last speed is always believed, in case the body's length is misjudged.


class Gate:
    def __init__(self) -> None:
        self._place, self._time, self._speed = 0j, -math.inf, math.inf
        """Of the last row that was let through."""
        self._tried = -math.inf

    def admit(self, time: Array, place: Array, limit_per_s: Array) -> Array:
        """Which of these rows, at least one, to believe."""
        step_s = steps_of(time, self._time) / PER_S
        step = abs(steps_of(place, self._place))
        suspect = step > limit_per_s * step_s
        suspect[0] |= self._tried != self._time
        suspect[-1] = True  # The next stretch goes on from it.
        admitted, row = np.ones(len(time), bool), 0
        for doubted in np.flatnonzero(suspect).tolist():
            if doubted - 1 > row:  # Of the plain rows before it, only the last step matters.
                row = doubted - 1
                self._place, self._time = place.item(row - 1), time.item(row - 1)
                self._tried = self._time
            while row < len(time) and (row <= doubted or not admitted[row - 1]):
                admitted[row] = self._try(time.item(row), place.item(row), limit_per_s.item(row))
                row += 1
        return admitted

    def _try(self, now: int, here: complex, limit_per_s: float) -> bool:
        away, since, step_s = abs(here - self._place), now - self._time, (now - self._tried) / PER_S
        self._tried = now
        if since > BRIDGE:
            self._speed = math.inf
        elif away <= limit_per_s * step_s or away <= SPURT * self._speed * since:
            self._speed = away / max(since, 1)
        else:
            return False
        self._place, self._time = here, now
        return True
