"""One frame as the stages see it: shrunk, cropped, and with the camera's movement taken out."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cagewatch.values import Array

IDENTITY = np.eye(3)


class Box(NamedTuple):
    """A rectangle of whole pixels; right and bottom lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def narrowest(self) -> int:
        return min(self.right - self.left, self.bottom - self.top)

    def of(self, image: Array) -> Array:
        left, top, right, bottom = self
        return image[top:bottom, left:right]

    def grown(self, margin: int, limit: "Box") -> "Box":
        left, top, right, bottom = self
        x0, y0, x1, y1 = limit
        return Box(
            max(left - margin, x0), max(top - margin, y0), min(right + margin, x1), min(bottom + margin, y1)
        )

    def joined(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )

    def is_cut_by(self, window: "Box", whole: "Box") -> bool:
        """It reaches a side of the window beyond which the picture goes on."""
        return any(own == side != end for own, side, end in zip(self, window, whole, strict=True))

    def within(self, outer: "Box") -> "Box":
        """The same place, counted from the corner of `outer`."""
        x, y = outer.left, outer.top
        return Box(self.left - x, self.top - y, self.right - x, self.bottom - y)


def box_of(mask_or_points: Array) -> Box:
    left, top, width, height = cv2.boundingRect(mask_or_points)
    return Box(left, top, left + width, top + height)


class Grid:
    """A region of the picture in cells of `step` pixels, a power of two."""

    def __init__(self, region: Box, step: int) -> None:
        self.left, self.top, self.step = region.left, region.top, step
        width, height = (region.right - region.left) // step, (region.bottom - region.top) // step
        self.box = Box(0, 0, width, height)
        self.shape = (height, width)
        centre = (step - 1) / 2
        self.to_picture = np.array([[step, 0, self.left + centre], [0, step, self.top + centre], [0, 0, 1]])

    def in_picture(self, box: Box) -> Box:
        x, y, step = self.left, self.top, self.step
        return Box(x + box.left * step, y + box.top * step, x + box.right * step, y + box.bottom * step)

    def sample(self, image: Array) -> Array:
        return shrink(self.in_picture(self.box).of(image), self.step)


def shrink(image: Array, step: int) -> Array:
    """A copy with the mean of each block. Halving is the only area resize that OpenCV vectorises."""
    if step == 1:
        return image.copy()
    while step > 1:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        step //= 2
    return image


def grey(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def warp(image: Array, source: Array, shape: tuple[int, int], fill: Array | None = None) -> Array:
    """Resample, where the matrix `source` says where each new pixel lies in `image`."""
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (shape[1], shape[0])
    if fill is None:
        return cv2.warpAffine(image, source[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.warpAffine(image, source[:2], size, fill.copy(), flags, cv2.BORDER_TRANSPARENT)


def carried(points: ArrayLike, matrix: Array) -> Array:
    """Points, with x and y along the last axis, through an affine matrix."""
    return np.asarray(np.asarray(points) @ matrix[:2, :2].T + matrix[:2, 2])


class View:
    """A frame, held still. Grids lie in the anchor: the picture as it was when the camera last rested."""

    def __init__(self, image: Array, time_s: float) -> None:
        self.image = image
        self.time_s = time_s
        self.sway: Array | None = None
        """From the anchor to this frame, while the two differ."""
        self.jolted = False
        """Much of the picture has just changed."""
        self.mask: Array | None = None
        """From a camera that moves: 255 on what is not the scene. Its anchor is the frame itself."""
        self.to_scene = IDENTITY
        """From the anchor to the camera's first picture."""
        self.adrift = False
        """It is not known where in the scene the camera is looking."""
        self._cells: dict[Grid, Array] = {}
        self._shrunk: dict[int, Array] = {}

    def whole(self, grid: Grid, fill: Array | None = None) -> Array:
        """All of a grid. What has swayed out of sight is taken from `fill`."""
        if grid not in self._cells:
            self._cells[grid] = self.crop(grid, grid.box, fill)
        return self._cells[grid]

    def crop(self, grid: Grid, box: Box, fill: Array | None = None) -> Array:
        if grid in self._cells:
            return box.of(self._cells[grid])
        if self.sway is None:
            return shrink(grid.in_picture(box).of(self.image), grid.step)
        if grid.step not in self._shrunk:
            self._shrunk[grid.step] = shrink(self.image, grid.step)
        to_shrunk = np.linalg.inv(Grid(box_of_shape(self.image.shape), grid.step).to_picture)
        corner = np.array([[1, 0, box.left], [0, 1, box.top], [0, 0, 1]])
        source = to_shrunk @ self.sway @ grid.to_picture @ corner
        shape = (box.bottom - box.top, box.right - box.left)
        return warp(self._shrunk[grid.step], source, shape, None if fill is None else box.of(fill))


def box_of_shape(shape: tuple[int, ...]) -> Box:
    return Box(0, 0, shape[1], shape[0])
