"""Shapes that users draw on the picture, in pixels.

OpenCV is imported where it is used, so that commands which only read tracks do not wait for it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cagewatch.values import Array

Point = tuple[float, float]

CIRCLE_CORNERS = 128  # Within a third of a pixel of the true circle, up to a radius of 1,000 px.
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Outline:
    """A closed shape, as its corners in order."""

    corners: tuple[Point, ...]

    @classmethod
    def rectangle(cls, left: float, top: float, right: float, bottom: float) -> "Outline":
        return cls(((left, top), (right, top), (right, bottom), (left, bottom)))

    @classmethod
    def circle(cls, x: float, y: float, radius: float) -> "Outline":
        angles = (math.tau * i / CIRCLE_CORNERS for i in range(CIRCLE_CORNERS))
        return cls(tuple((x + radius * math.cos(a), y + radius * math.sin(a)) for a in angles))

    @property
    def area_px(self) -> float:
        import cv2

        return cv2.contourArea(np.array(self.corners, np.float32))

    @property
    def is_quadrilateral(self) -> bool:
        """Four corners that go round a convex shape, as those of any rectangle seen by a camera do."""
        import cv2

        corners = np.array(self.corners, np.float32)
        return len(corners) == 4 and cv2.isContourConvex(corners)

    def paint(self, mask: Array, value: int) -> None:
        import cv2

        corners = np.rint(np.array(self.corners) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [corners], (value,), shift=SUBPIXEL_BITS)

    def cells(self, rows: int, columns: int, gap: float = 0.0, wells: bool = False) -> Iterator["Outline"]:
        """Divide a quadrilateral, row by row from its first corner and with its perspective.

        `gap` is the share of each cell's width and height that is left out, and `wells` makes cells round.
        """
        import cv2

        to_picture = homography(Outline.rectangle(0, 0, columns, rows), self)
        half = (1 - gap) / 2
        cell = Outline.circle(0, 0, half) if wells else Outline.rectangle(-half, -half, half, half)
        for row, column in np.ndindex(rows, columns):
            corners = np.array([cell.corners]) + (column + 0.5, row + 0.5)
            yield Outline(tuple(map(tuple, cv2.perspectiveTransform(corners, to_picture)[0].tolist())))


def homography(source: Outline, target: Outline) -> Array:
    """The matrix that takes the corners of one quadrilateral to those of another."""
    import cv2

    return cv2.getPerspectiveTransform(
        np.array(source.corners, np.float32), np.array(target.corners, np.float32)
    )
