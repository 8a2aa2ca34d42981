"""Arithmetic on maps: float32 pictures with a number or a vector for each pixel."""

import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from cagewatch.values import Array

COARSE = 4  # Pixels to a cell, for what varies slowly.


@lru_cache(maxsize=16)
def places(shape: tuple[int, ...]) -> Array:
    """The x and y of each pixel."""
    height, width = shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(width, dtype="f"), np.arange(height, dtype="f")))
    grid.flags.writeable = False
    return grid


def coarse(values: Array) -> Array:
    height, width = values.shape[0] // COARSE, values.shape[1] // COARSE
    return cv2.resize(
        values[: height * COARSE, : width * COARSE], (width, height), interpolation=cv2.INTER_AREA
    )


def enlarged(values: Array, shape: tuple[int, ...]) -> Array:
    return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)


def moved(values: Array, source: Array) -> Array:
    """`source` says where each pixel was."""
    return cv2.remap(values, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def rays(values: Array) -> Iterator[tuple[Array, int, tuple[slice, ...]]]:
    """From each side of the picture: the values turned so that an axis leads inwards, and the turn back."""
    for axis in (0, 1):
        for order in (1, -1):
            turn = (slice(None),) * axis + (slice(None, None, order),)
            yield values[turn], axis, turn


def smoothed(values: Array, side: int) -> Array:
    """Nearly a Gaussian, at a cost that does not depend on its width."""
    return cv2.blur(cv2.blur(values, (side, side)), (side, side))


def widened(values: Array, side: int) -> Array:
    return cv2.dilate(values, np.ones((side, side), np.uint8))


def length(vectors: Array) -> Array:
    x, y = cv2.split(vectors)
    return cv2.magnitude(x, y)


def saturated(ratio: Array) -> Array:
    """0 at 0, a half at 1, and never more than 1: an outlier counts once, however far out it is."""
    squared = ratio * ratio
    return squared / (squared + 1)


def chance(log_odds: Array) -> Array:
    return 1 / (1 + cv2.exp(-log_odds.clip(-20, 20)))


def renewal(step_s: float, memory_s: float) -> float:
    """The share of a running mean that one step replaces."""
    return 1 - math.exp(-step_s / memory_s)
