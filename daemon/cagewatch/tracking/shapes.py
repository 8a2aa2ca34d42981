"""Blobs, the ellipses that stand for bodies, and the masks that both are cut out with."""

import math
from cmath import phase
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.view import Box, Grid
from cagewatch.values import Array


class Ellipse(NamedTuple):
    """Length and width are whole axes; the angle is that of the long one, in radians."""

    x: float
    y: float
    length: float
    width: float
    angle: float

    def holds(self, x: float, y: float) -> bool:
        powers = (1, x, y, x * x, x * y, y * y)
        return sum(a * b for a, b in zip(self.quadric(), powers, strict=True)) < 1

    def quadric(self) -> tuple[float, ...]:
        """The factors of 1, x, y, xx, xy and yy in the squared distance that is 1 on the outline."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        along, across = 4 / self.length**2, 4 / self.width**2
        xx, yy = along * cos * cos + across * sin * sin, along * sin * sin + across * cos * cos
        xy, x, y = 2 * (along - across) * cos * sin, self.x, self.y
        return xx * x * x + xy * x * y + yy * y * y, -2 * xx * x - xy * y, -2 * yy * y - xy * x, xx, xy, yy

    def moved(self, matrix: Array) -> "Ellipse":
        """Through a turn, a zoom and a shift."""
        factor = complex(*matrix[:2, 0])
        place, zoom = complex(self.x, self.y) * factor + complex(*matrix[:2, 2]), abs(factor)
        return Ellipse(
            place.real, place.imag, zoom * self.length, zoom * self.width, self.angle + phase(factor)
        )

    def outline(self, scale: float = 1.0) -> Array:
        axes = (round(scale * self.length / 2), round(scale * self.width / 2))
        degrees = round(math.degrees(self.angle))
        return np.array(
            cv2.ellipse2Poly((round(self.x), round(self.y)), axes, degrees, 0, 360, 30), np.int32
        )[:, None]


def ellipse_of(moments: Mapping[str, float], left: float = 0, top: float = 0) -> Ellipse:
    mass = moments["m00"]
    x, y = left + moments["m10"] / mass, top + moments["m01"] / mass
    return ellipse_with(x, y, moments["mu20"] / mass, moments["mu11"] / mass, moments["mu02"] / mass)


def ellipse_with(x: float, y: float, xx: float, xy: float, yy: float) -> Ellipse:
    """The filled ellipse with this covariance. A pixel's own variance keeps it from being flat."""
    mean, skew = (xx + yy) / 2 + 1 / 12, math.hypot((xx - yy) / 2, xy)
    angle = math.atan2(2 * xy, xx - yy) / 2
    return Ellipse(x, y, 4 * math.sqrt(mean + skew), 4 * math.sqrt(max(mean - skew, 1 / 12)), angle)


def above(image: Array, level: float) -> Array:
    """255 where an 8-bit image exceeds the level, and 0 elsewhere."""
    return cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1]


def mask_on(grid: Grid, mask: Array) -> Array:
    """The cells that a mask of the whole picture covers for the most part."""
    return above(grid.sample(mask), 127)


def away_from(image: Array, level: float) -> Array:
    return cv2.convertScaleAbs(image, beta=-level)


@cache
def disc(diameter: int) -> Array:
    y, x = np.ogrid[:diameter, :diameter]
    centre = (diameter - 1) / 2
    return (np.hypot(x - centre, y - centre) <= diameter / 2).astype(np.uint8)


class Blob(NamedTuple):
    """A connected piece of what is not floor, with thin parts taken off."""

    box: Box
    weights: Array
    """Within the box: how much each cell differs from the floor, and 0 outside the blob."""
    outline: Array
    ellipse: Ellipse
    moments: Mapping[str, float]
    area: float
    coat: float
    contrast: float
