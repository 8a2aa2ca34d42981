"""Takes lens distortion out of single points. Pictures are never warped."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cagewatch.outlines import Point

Straighten = Callable[[float, float], Point]

# OpenCV's default of five rounds leaves pixels of error in the corners of a wide-angle picture.
MOST_ROUNDS, CONVERGED_PX = 50, 0.01
BENDS = np.linspace(-0.8, 0.4, 1201)  # From a near fisheye to a strong pincushion.
PENALTY = 1e-7  # An edge through the centre is straight under every bend; this then picks none.


@dataclass(frozen=True)
class MeasuredLens:
    """What `cv2.calibrateCamera` returns for a chessboard filmed at the same picture size."""

    matrix: tuple[tuple[float, float, float], ...]
    coefficients: tuple[float, ...]

    def straightener(self, width: int, height: int) -> Straighten:
        import cv2  # Commands that only read tracks do not wait for it.

        criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, MOST_ROUNDS, CONVERGED_PX
        matrix, coefficients = np.array(self.matrix, float), np.array(self.coefficients, float)

        def straighten(x: float, y: float) -> Point:
            point = np.array([[[x, y]]], float)
            straight = cv2.undistortPoints(point, matrix, coefficients, P=matrix, criteria=criteria)
            return straight.item(0), straight.item(1)

        return straighten


@dataclass(frozen=True)
class StraightEdges:
    """Points along edges that are straight in the cage.

    They fix the one parameter of the division model, which bends the picture about its centre.
    """

    edges: tuple[tuple[Point, ...], ...]

    def straightener(self, width: int, height: int) -> Straighten:
        centre_x, centre_y, reach = (width - 1) / 2, (height - 1) / 2, math.hypot(width, height) / 2
        crookedness = np.zeros_like(BENDS)
        for edge in self.edges:
            points = (np.array(edge) - (centre_x, centre_y)) / reach
            tried = points / (1 + np.outer(BENDS, (points**2).sum(axis=1)))[..., None]
            along, across = np.linalg.svd(tried - tried.mean(axis=1, keepdims=True), compute_uv=False).T
            crookedness += (across / along) ** 2
        bend = float(BENDS[np.argmin(crookedness + PENALTY * BENDS**2)]) / reach**2

        def straighten(x: float, y: float) -> Point:
            x, y = x - centre_x, y - centre_y
            divisor = 1 + bend * (x * x + y * y)
            return centre_x + x / divisor, centre_y + y / divisor

        return straighten


Lens = MeasuredLens | StraightEdges
