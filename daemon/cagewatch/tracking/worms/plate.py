"""Tells worms from agar."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from cagewatch.values import Array


@dataclass(frozen=True)
class Evidence:
    body: Array
    step: int
    length_px: float
    width_px: float


def _relief(image: Array, bright: bool, span: int) -> Array:
    square = np.ones((span, span), np.uint8)
    return cv2.morphologyEx(image, cv2.MORPH_TOPHAT if bright else cv2.MORPH_BLACKHAT, square)


class Plate:
    def __init__(self, inside: Array) -> None:
        self._inside = inside
        self._kind: tuple[float, ...] = ()

    def look(self, image: Array, time_s: float) -> Evidence | None:
        self._kind = self._kind or self._survey(image)
        if not self._kind:
            return None
        bright, level, length, width = self._kind
        step = max(1, int(width / 4.5))
        small = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        relief = _relief(small, bool(bright), int(5 * width / step) | 1)
        floor = float(np.median(relief[::4, ::4]))
        ramp = np.interp(
            np.arange(256), (floor + 0.4 * (level - floor), level + 0.6 * (level - floor)), (0, 255)
        )
        return Evidence(cv2.LUT(relief, ramp.astype(np.uint8)), step, length, width)

    def snapshot(self) -> dict[str, Array]:
        return {}

    def restore(self, saved: Mapping[str, Array]) -> None:
        pass

    def _survey(self, image: Array) -> tuple[float, ...]:
        best, kind = 0.0, ()
        for bright in (False, True):
            relief = _relief(cv2.GaussianBlur(image, (3, 3), 0), bright, 51)
            floor = float(np.median(relief))
            level = (float(np.percentile(relief, 99.8)) + floor) / 2 * 0.85
            found = []
            for outline in cv2.findContours((relief > level).view(np.uint8), cv2.RETR_EXTERNAL, 1)[0]:
                length = cv2.arcLength(outline, True) / 2.15
                area = cv2.contourArea(outline) + length
                if length > 20 and 6 < length**2 / area < 25:
                    found.append((length, 1.2 * area / length))
            if found and (score := (level - floor) ** 2 * len(found) ** 0.5) > best:
                sizes = np.array(found)
                best, kind = (
                    score,
                    (bright, level, *np.median(sizes[sizes[:, 0] > 0.4 * sizes[:, 0].max()], 0)),
                )
        return kind
