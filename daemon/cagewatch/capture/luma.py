"""From what a decoder gives to what the pipeline takes: 8-bit, upright, of one size, and mostly grey."""

import logging
import math
import struct
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from cagewatch.errors import InputError
from cagewatch.values import Array

log = logging.getLogger(__name__)

MAX_PIXELS = 4096 * 4096
MIN_SIDE_PX = 32
LUMA_FIRST = frozenset(
    {"gray", "nv12", "nv21", "nv16", "yuva420p"}
    | {f"{yuv}{chroma}p" for yuv in ("yuv", "yuvj") for chroma in (410, 411, 420, 422, 440, 444)}
)
FORMATS = {(False, False): "gray", (False, True): "gray16le", (True, False): "bgr24", (True, True): "bgr48le"}
"""By whether colour is wanted, and whether there are more than 8 bits."""
FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's codes, by whether x and y reverse.


def require_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or min(width, height) < MIN_SIDE_PX:
        raise InputError(
            f"{name}: its pictures are {width}x{height}. Scale them to at least {MIN_SIDE_PX} "
            f"pixels a side and at most {MAX_PIXELS / 1e6:.1f} megapixels."
        )


class Orientation(NamedTuple):
    """How a picture is shown: one of four quarter turns, mirrored or not."""

    transpose: bool = False
    flip: int | None = None

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")  # `frame.rotation` takes a mirror for a half turn.
        if matrix is None:
            return cls()
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        transpose = abs(b) > abs(a)
        return cls(transpose, FLIPS.get((c < 0, b < 0) if transpose else (a < 0, d < 0)))

    def apply(self, image: Array) -> Array:
        if self.transpose:
            image = cv2.transpose(image)
        return image if self.flip is None else cv2.flip(image, self.flip)


class Contrast:
    """Maps deep pictures to 8 bits through a window on the levels that they really use.

    The window stands still, since every change looks to the tracker like a change of light. It is set anew
    only when the picture has plainly left it.
    """

    SAMPLES = 10_000
    HEADROOM = 0.25  # Of the first picture's range, on each side, for an animal that is yet to come.

    def __init__(self) -> None:
        self._low, self._span = 0.0, 0.0

    def apply(self, image: Array) -> Array:
        if (
            image.dtype.kind == "f" and not (known := np.isfinite(image)).all()
        ):  # Thermal exports mark holes so.
            image = np.where(known, image, np.median(image[known]) if known.any() else self._low)
        step = math.isqrt(image.size // self.SAMPLES) or 1
        low, middle, high = np.percentile(image[::step, ::step], (0.05, 50, 99.95))  # Not the dead pixels.
        if not self._low < middle < self._low + self._span or high - low > 2 * self._span:
            narrowest = 1e-6 if image.dtype.kind == "f" else 255  # Whole levels gain nothing by stretching.
            self._span = max((high - low) * (1 + 2 * self.HEADROOM), narrowest)
            self._low = (low + high - self._span) / 2
        gain = 255 / self._span
        return cv2.addWeighted(image, gain, image, 0, -self._low * gain, dtype=cv2.CV_8U)


class Luma:
    """Converts the pictures of one source, in order. With `colour`, they are BGR unless the first is grey."""

    def __init__(self, name: str, colour: bool = False) -> None:
        self._name, self.colour = name, colour
        self._reformatter = VideoReformatter()
        self._contrast = Contrast()
        self._orientation = Orientation()
        self._shape: tuple[int, ...] = ()
        self._last_shape: tuple[int, ...] = ()

    def of_frame(self, frame: av.VideoFrame) -> Array:
        return self.of_image(self.levels_of(frame))

    def levels_of(self, frame: av.VideoFrame) -> Array:
        """Upright, at its own size and depth: the decoder's memory, if that starts with 8-bit luma."""
        if not self._shape:
            self._orientation = Orientation.of(frame)
        deep = False
        colour = self.colour and (len(frame.format.components) > 2 or frame.format.has_palette)
        if colour or frame.format.name not in LUMA_FIRST:
            deep = frame.format.components[0].bits > 8
            frame = self._reformatter.reformat(frame, format=FORMATS[colour, deep], threads=1)
        plane: Any = VideoPlane(frame, 0)  # Much quicker than frame.planes[0].
        dtype, size = (np.uint16, 2) if deep else (np.uint8, 1)
        height, width, line = frame.height, frame.width, plane.line_size
        if colour:
            image: Array = np.ndarray((height, width, 3), dtype, plane, 0, (abs(line), 3 * size, size))
        else:
            image = np.ndarray((height, width), dtype, plane, 0, (abs(line), size))
        if line < 0:  # Stored from the bottom up, as in uncompressed AVI.
            image = image[::-1].copy()
        return self._orientation.apply(image)

    def of_image(self, image: Array) -> Array:
        if image.shape != self._last_shape:
            self._note_size(image.shape)
        if image.itemsize != 1:
            image = self._contrast.apply(image)
        if image.shape != self._shape:
            if image.ndim != len(self._shape):
                image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGR2GRAY)
            image = cv2.resize(image, self._shape[1::-1], interpolation=cv2.INTER_AREA)
        return image

    def _note_size(self, shape: tuple[int, ...]) -> None:
        height, width = shape[:2]
        require_size(self._name, width, height)
        if self._shape and self._last_shape[:2] == self._shape[:2] != shape[:2]:
            log.warning(
                "%s: the picture is now %dx%d, and is scaled to its first size", self._name, width, height
            )
        self._shape, self._last_shape = self._shape or shape, shape
