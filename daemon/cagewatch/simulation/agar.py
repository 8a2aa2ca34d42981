"""How a simulated plate looks: its lawn, old tracks, eggs and light, and the worms on it."""

import cv2
import numpy as np

from cagewatch.simulation.crawl import ALONG, Pose
from cagewatch.simulation.paint import SUBPIXEL_BITS, grain
from cagewatch.values import Array

DRAWN_BODY_PX = 320  # Smaller worms are drawn enlarged, for true widths and soft edges.
DISCS = np.linspace(0, 1, 97)
SHADE = np.interp(DISCS, [0, 0.08, 0.25, 0.8, 0.92, 1], [0.7, 0.82, 1, 1, 0.8, 0.55])
"""The head and the tip of the tail let more light through."""
GUT_WIDTH = 0.45
TRACKS, EGGS = 5.0, 12.0  # For each square of a body length.
OVERLAP = 0.1  # Two bodies are only a little darker than one.


class Agar:
    """Shade runs from 0 on clean agar to 1 in a worm, whether that is dark or bright."""

    def __init__(self, seed: int, width: int, height: int, body_px: float, clutter: float) -> None:
        self._random = np.random.default_rng([seed, 1])
        self._size, self._body_px = (width, height), body_px
        self._zoom = max(1, round(DRAWN_BODY_PX / body_px))
        self._guts = self._random.uniform(0.72, 0.98, (16, len(DISCS) // 4 + 1)).repeat(4, axis=1)
        spot = self._random.uniform(0.3, 0.7, 2)
        columns, rows = np.linspace(0, 1, width) - spot[0], np.linspace(0, 1, height)[:, None] - spot[1]
        light = 1 - 0.5 * (columns**2 + rows**2) + 0.015 * self._grain(2.0)
        self.light: Array = light.astype(np.float32)
        self._lawn = clutter * (
            0.015 * self._grain(0.05) + 0.02 * self._grain(0.2) + self._tracks() + self._eggs()
        )

    def shade(self, poses: dict[int, Pose]) -> Array:
        """The plate with these worms on it."""
        shade: Array = self._lawn.copy()
        for animal, pose in poses.items():
            points, widths = pose.points * self._body_px, pose.widths * self._body_px
            self._paint(shade, points, widths, self._guts[animal % len(self._guts)])
        return cv2.GaussianBlur(shade, (3, 3), 0.55)

    def _paint(self, shade: Array, points: Array, widths: Array, gut: Array) -> None:
        reach = widths.max() + 2
        left, top = (max(0, int(axis.min() - reach)) for axis in (points.real, points.imag))
        patch = shade[top : int(points.imag.max() + reach), left : int(points.real.max() + reach)]
        zoom, one = self._zoom, 2**SUBPIXEL_BITS
        # The end discs lie within the tips, so that the body is as long as its midline.
        inset = widths[[0, -1]] / 2 / np.abs(np.diff(points)).sum()
        along = inset[0] + DISCS * (1 - inset.sum())
        centres = (
            (np.interp(along, ALONG, points) - complex(left, top) + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
        ) * one
        places = np.column_stack([centres.real, centres.imag]).round().astype(int).tolist()
        radii = np.interp(DISCS, ALONG, widths) / 2 * zoom * one
        drawn = np.zeros((patch.shape[0] * zoom, patch.shape[1] * zoom), np.uint8)
        for share, levels in ((1, SHADE), (GUT_WIDTH, SHADE * gut[: len(DISCS)])):
            sizes = np.maximum(share * radii - one / 3, 0).astype(int).tolist()  # OpenCV fattens them.
            for place, radius, level in zip(places, sizes, (255 * levels).tolist(), strict=True):
                cv2.circle(drawn, place, radius, level, -1, cv2.LINE_8, SUBPIXEL_BITS)
        body = cv2.resize(drawn, patch.shape[::-1], interpolation=cv2.INTER_AREA) * np.float32(1 / 255)
        # The film of water round a worm bends light too, and fills the angle between two that touch.
        film = 0.2 * cv2.blur(body, (int(widths.max() / 2) * 2 + 3,) * 2)
        body = np.maximum(body, film)
        patch += body - (1 - OVERLAP) * np.minimum(body, 1) * np.clip(patch, 0, None)

    def _grain(self, size_bodies: float) -> Array:
        return grain(self._random, *self._size, max(1.5, size_bodies * self._body_px))

    def _places(self, density: float) -> Array:
        count = round(density * self._size[0] * self._size[1] / self._body_px**2)
        return np.asarray(self._random.random((count, 2)) * self._size @ [1, 1j])

    def _tracks(self) -> Array:
        """Grooves as wide and as wavy as a worm, lit from one side."""
        random, steps = self._random, np.arange(60)
        grooves = np.zeros(self._size[::-1], np.uint8)
        for start in self._places(TRACKS):
            angles = random.uniform(0, 7) + np.cumsum(random.normal(0, 0.12, 60)) + 0.8 * np.sin(steps * 0.4)
            path = start + np.cumsum(np.exp(1j * angles)) * self._body_px / 24
            corners = np.column_stack([path.real, path.imag]).astype(np.int32)
            depth = int(random.integers(40, 255))
            cv2.polylines(grooves, [corners], False, depth, max(1, round(self._body_px / 18)), cv2.LINE_AA)
        soft = cv2.GaussianBlur(grooves * np.float32(1 / 255), (0, 0), self._body_px / 90)
        slope = cv2.Sobel(soft, cv2.CV_32F, 1, 0) * (self._body_px / 640)
        return np.asarray((0.03 * soft + 0.45 * slope) * np.clip(0.7 + 0.5 * self._grain(0.3), 0, None))

    def _eggs(self) -> Array:
        """Singly and in clutches."""
        random, one = self._random, 2**SUBPIXEL_BITS
        eggs = np.zeros(self._size[::-1], np.uint8)
        axes = [max(0, round((share * self._body_px - 0.7) * one)) for share in (0.034, 0.022)]
        for clutch in self._places(EGGS / 2):
            for offset in random.normal(0, 0.07 * self._body_px, (random.geometric(0.5), 2)):
                centre = ((offset + (clutch.real, clutch.imag)) * one).astype(int).tolist()
                angle, level = random.uniform(0, 180), random.uniform(80, 180)
                cv2.ellipse(eggs, centre, axes, angle, 0, 360, level, -1, cv2.LINE_AA, SUBPIXEL_BITS)
        return np.asarray(eggs * np.float32(1 / 255))
