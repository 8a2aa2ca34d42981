"""Smoothing that stops at the picture's edges: the guided filter (He, Sun and Tang)."""

import cv2

from cagewatch.motion.maps import enlarged
from cagewatch.values import Array

FAINT = 60.0  # The variance, in squared grey levels, under which there is no edge.


class Edges:
    """Its windows are `side` cells of `step` pixels."""

    def __init__(self, picture: Array, step: int, side: int) -> None:
        self._fine = [channel.astype("f") for channel in cv2.split(picture)]
        self._size, self._window = (picture.shape[1] // step, picture.shape[0] // step), (side, side)
        self._guides = [self._shrunk(channel) for channel in self._fine]
        self._means = [self._mean(guide) for guide in self._guides]
        spreads = [self._covariances(guide) for guide in self._guides]
        for index, row in enumerate(spreads):
            row[index] += FAINT
        self._inverse = _inverse(spreads)

    def smooth(self, values: Array) -> Array:
        shape, values = values.shape, self._shrunk(values)
        spreads = self._covariances(values)
        slopes = [_dot(row, spreads) for row in self._inverse]
        offset = self._mean(values) - _dot(slopes, self._means)
        slopes = [enlarged(self._mean(slope), shape) for slope in slopes]
        return enlarged(self._mean(offset), shape) + _dot(slopes, self._fine)

    def _covariances(self, values: Array) -> list[Array]:
        mean = self._mean(values)
        pairs = zip(self._guides, self._means, strict=True)
        return [self._mean(guide * values) - own * mean for guide, own in pairs]

    def _mean(self, values: Array) -> Array:
        return cv2.blur(values, self._window)

    def _shrunk(self, values: Array) -> Array:
        return cv2.resize(values, self._size, interpolation=cv2.INTER_AREA)


def _dot(first: list[Array], second: list[Array]) -> Array:
    return sum((a * b for a, b in zip(first[1:], second[1:], strict=True)), first[0] * second[0])


def _inverse(m: list[list[Array]]) -> list[list[Array]]:
    """Of a symmetric matrix of 1 or 3 rows at each cell. NumPy's takes them one by one."""
    if len(m) == 1:
        return [[1 / m[0][0]]]
    cofactors = [
        [m[i - 2][j - 2] * m[i - 1][j - 1] - m[i - 2][j - 1] * m[i - 1][j - 2] for j in range(3)]
        for i in range(3)
    ]
    determinant = _dot(cofactors[0], m[0])
    return [[each / determinant for each in row] for row in cofactors]
