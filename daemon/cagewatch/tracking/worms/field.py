"""The evidence of one frame, to be read at any point of the picture."""

import cv2
import numpy as np

from cagewatch.curves import as_line, as_pairs
from cagewatch.tracking.worms.plate import Evidence
from cagewatch.values import Array

UNKNOWN = 128  # Beyond the arena, nothing speaks for or against a worm.
ROW = 1024  # OpenCV resamples at most 32,767 rows or columns.


class Field:
    def __init__(self, evidence: Evidence, inside: Array) -> None:
        """`inside` is the arena's mask in the evidence's cells."""
        self.evidence, self.inside, self.step = evidence, inside, evidence.step
        self._body = cv2.copyTo(evidence.body, inside, np.full_like(inside, UNKNOWN))
        side = max(round(evidence.width_px / self.step * 0.4), 1) * 2 + 1
        self.ridges = cv2.blur(self._body, (side, side))
        """Highest along a worm's middle."""

    def body(self, points: Array) -> Array:
        """1 on a worm, 0 on its edge, and -1 on agar."""
        return self.read(self._body, points, UNKNOWN) * 2 - 1

    def in_view(self, points: Array) -> Array:
        return self.read(self.inside, points, 0) > 0.5

    def read(self, cells: Array, points: Array, beyond: int) -> Array:
        """From 0 to 1."""
        places = np.zeros(-(-points.size // ROW) * ROW, np.complex64)
        places[: points.size] = self.to_cells(points).ravel()
        levels = cv2.remap(
            cells, as_pairs(places.reshape(-1, ROW)), None, cv2.INTER_LINEAR, borderValue=beyond
        )
        return levels.ravel()[: points.size].reshape(points.shape) * np.float32(1 / 255)

    def paint(self, cells: Array, lines: Array, widths_px: Array, level: int) -> None:
        places = np.rint(as_pairs(self.to_cells(lines))).astype(np.int32)
        for line, width_px in zip(places, widths_px.tolist(), strict=True):
            cv2.polylines(cells, [line], False, level, max(round(width_px / self.step), 1))

    def to_cells(self, points: Array) -> Array:
        return points if self.step == 1 else (points + (0.5 + 0.5j)) * (1 / self.step) - (0.5 + 0.5j)

    def to_px(self, cells: Array) -> Array:
        """From rows of x and y."""
        return (as_line(cells) + (0.5 + 0.5j)) * self.step - (0.5 + 0.5j)
