"""Rotations: whole turns of the body axis, each way apart."""

import numpy as np

from cagewatch.behavior.series import steps_of
from cagewatch.values import Array

SECTOR_DEG = 5
HALF, WHOLE = 180 // SECTOR_DEG, 360 // SECTOR_DEG


class Turning:
    def __init__(self) -> None:
        self._heading = self._spell = 0
        self._right = self._left = 0
        """How far it has turned each way, from where it was furthest the other way."""

    def count(self, heading_deg: Array, spell: Array, still: Array) -> list[tuple[int, bool]]:
        """The rows that complete a rotation, and whether it was clockwise on the screen."""
        rows = np.flatnonzero(np.isfinite(heading_deg))
        if not len(rows):
            return []
        heading = np.rint(heading_deg[rows] / SECTOR_DEG).astype(np.int64)
        # The axis is followed without its direction, so that head and tail swapped is no turn at all.
        turns = (steps_of(heading, self._heading) + HALF // 2) % HALF - HALF // 2
        turns[still[rows] | (steps_of(spell[rows], self._spell) != 0)] = 0
        self._heading, self._spell = heading[-1], spell[rows[-1]]
        right, left, found = self._right, self._left, []
        for row, turn in zip(rows[turns != 0].tolist(), turns[turns != 0].tolist(), strict=True):
            right, left = right + turn, left - turn
            if right < 0:
                right = 0
            elif right >= WHOLE:
                right -= WHOLE
                found.append((row, True))
            if left < 0:
                left = 0
            elif left >= WHOLE:
                left -= WHOLE
                found.append((row, False))
        self._right, self._left = right, left
        return found
