"""Finds where in the scene a moving camera is looking, by aligning its picture with pictures seen before.

Steps from frame to frame add up their errors, and in hours would carry a sleeping animal across the cage.
A view that is aligned with a key picture has the same place whenever the camera comes back to it.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.camera import TURNS_DEG, relief_of, strongest_cells
from cagewatch.motion.view import carried, warp
from cagewatch.values import Array

MOST_KEYS = 64  # Bounds memory, and the search for a lost place.
CELL = 4  # Each gives one point, so that all parts of a picture have the same say.
WINDOW = 7  # Small, so that a bold edge drowns little of the floor beside it.
FAINT = 0.004  # Local contrast, as a share of the light. Less than this is mostly noise.
BLANK = 0.1  # The spread of the texture of a picture that shows nothing.
# Correlations with a key. On a plain floor most of the texture is noise, and 0.35 is a good fit.
FITS, WORN, RECOGNISED = 0.2, 0.25, 0.3
SLIP = 0.85  # A fit that is worse than this share of the last may be a false one.
LEAVE, ENTER, LEAST_OVERLAP = 0.55, 0.65, 0.25  # Shares of a key that are in view.
FEWEST_POINTS = 50  # A correlation over fewer may be chance.
ROUNDS, SETTLED = 12, 0.01  # The most steps of a fit, and the step in pixels that ends it.
LEVELS, UNCLEAR = 32, -128  # In a snapshot: those of a unit of texture, and what stands for no scene.
OUTLIER = 0.6  # A difference in texture that counts half.


class Sight(NamedTuple):
    """A small picture, fit for aligning."""

    texture: Array
    """Relief over its local strength, so that a faint floor has as much say as a bold animal."""
    clear: Array
    """1 on the scene, and 0 on and beside what moves in it."""

    @classmethod
    def of(cls, picture: Array, mask: Array) -> "Sight":
        relief = relief_of(picture, WINDOW)
        strength = cv2.sqrt(cv2.blur(relief * relief, (WINDOW, WINDOW)) + FAINT**2)
        clear = cv2.erode((mask == 0).astype(np.uint8), np.ones((9, 9), np.uint8), borderValue=1)
        clear[:3] = clear[-3:] = clear[:, :3] = clear[:, -3:] = 0  # Filters are wrong at the border.
        return cls(relief / strength, clear)

    @property
    def blank(self) -> bool:
        return bool(cv2.meanStdDev(self.texture, mask=self.clear)[1].item() < BLANK)


class Alignment(NamedTuple):
    pose: Array
    """From the sight's pixels to the scene's."""
    score: float


class Key:
    def __init__(self, sight: Sight, pose: Array) -> None:
        self.sight, self.pose = sight, pose
        self.score, self.used = 1.0, 0
        texture, clear = sight
        dx, dy = (cv2.Sobel(texture, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        x, y = strongest_cells(cv2.magnitude(dx, dy) * clear, CELL)
        x, y = x[clear[y, x] > 0], y[clear[y, x] > 0]
        self._points, self._values = np.stack([x, y], axis=1).astype(np.float32), texture[y, x]
        self._centre = np.array(texture.shape[::-1]) / 2
        self._radius = float(np.hypot(*self._centre))
        (u, v), gx, gy = ((self._points - self._centre) / self._radius).T, dx[y, x], dy[y, x]
        self._slopes = np.stack([gx, gy, gy * u - gx * v, gx * u + gy * v]).astype(np.float32)

    def overlap(self, pose: Array) -> float:
        """Roughly, the share of it that a sight at this pose shows. A zoom either way lessens it."""
        matrix = np.linalg.inv(self.pose) @ pose
        off = abs(carried(self._centre, matrix) - self._centre) / (2 * self._centre)
        area = np.linalg.det(matrix)
        return float(np.prod(np.maximum(1 - off, 0)) * min(area, 1 / area))

    def refine(self, sight: Sight, pose: Array) -> Alignment:
        """Inverse compositional Gauss-Newton steps in shift, turn and zoom, with Cauchy weights."""
        matrix = np.linalg.inv(pose) @ self.pose
        for _ in range(ROUNDS):
            places = carried(self._points, matrix.astype(np.float32))[None]
            seen = cv2.remap(sight.texture, places, None, cv2.INTER_LINEAR)[0]
            usable = cv2.remap(sight.clear, places, None, cv2.INTER_NEAREST)[0]
            errors = seen - self._values
            weighted = self._slopes * (usable / (1 + (errors / OUTLIER) ** 2))
            # Damped, since a round arena says nothing about turning.
            step = np.linalg.solve(weighted @ self._slopes.T + 0.1 * np.eye(4), weighted @ errors)
            matrix = matrix @ np.linalg.inv(self._similarity(*step.tolist()))
            if abs(step).sum() < SETTLED:
                break
        ours, theirs = self._values * usable, seen * usable
        score = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6)
        enough = usable.sum() > max(LEAST_OVERLAP * len(usable), FEWEST_POINTS)
        return Alignment(self.pose @ np.linalg.inv(matrix), float(score) if enough else 0.0)

    def search(self, sight: Sight, pose: Array, turn_deg: float = 0) -> Alignment:
        """At any shift, but with about the turn and the zoom of `pose`."""
        matrix = np.linalg.inv(pose) @ self.pose
        matrix = matrix @ self._similarity(0, 0, math.radians(turn_deg) * self._radius, 0)
        matrix[:2, 2] += self._centre - carried(self._centre, matrix)
        height, width = sight.texture.shape
        theirs = warp(sight.texture * sight.clear, matrix, (height, width), np.zeros_like(sight.texture))
        y, x = 2 * height // 3, 2 * width // 3
        padded = cv2.copyMakeBorder(theirs, y, y, x, x, cv2.BORDER_CONSTANT)
        dx, dy = cv2.minMaxLoc(cv2.matchTemplate(padded, np.multiply(*self.sight), cv2.TM_CCORR))[3]
        shifted = matrix @ self._similarity(dx - x, dy - y, 0, 0)
        return self.refine(sight, self.pose @ np.linalg.inv(shifted))

    def _similarity(self, dx: float, dy: float, turn: float, zoom: float) -> Array:
        """About the centre. Turn and zoom are in pixels at the corners."""
        a, b = 1 + zoom / self._radius, turn / self._radius
        matrix = np.array([[a, -b, 0], [b, a, 0], [0, 0, 1]])
        matrix[:2, 2] = self._centre - carried(self._centre, matrix) + (dx, dy)
        return matrix


class Atlas:
    """A bounded set of key pictures of one scene. Poses lead from a sight's pixels to the scene's."""

    def __init__(self) -> None:
        self._keys: list[Key] = []
        self._key: Key | None = None
        self._last: tuple[Sight, Array] | None = None
        self._looks = self._searches = 0

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, sight: Sight, pose: Array) -> None:
        if len(self._keys) >= MOST_KEYS:  # The first stays, as arenas were drawn on it.
            self._keys.remove(min(self._keys[1:], key=lambda key: key.used))
        self._keys.append(Key(sight, pose))
        self._use(self._keys[-1], sight, pose)

    def follow(self, sight: Sight, guess: Array) -> Array | None:
        """The pose of the picture after the last one, which should be near `guess`."""
        if self._key is None or self._last is None:
            return None
        overlaps = ((key, key.overlap(guess)) for key in self._keys)
        # The oldest key is the fewest steps from the first picture.
        key = next((k for k, share in overlaps if share > (LEAVE if k is self._key else ENTER)), self._key)
        fit = key.refine(sight, guess)
        if fit.score < max(RECOGNISED, SLIP * key.score):
            fit = max(fit, key.search(sight, guess), key=lambda each: each.score)
        key.score = fit.score
        if fit.score < FITS:  # The scene has changed since then, or looks different from here.
            fit = Key(*self._last).search(sight, guess)
            if fit.score < FITS:
                return None
        if key.overlap(fit.pose) <= LEAVE and all(each.overlap(fit.pose) <= ENTER for each in self._keys):
            self.add(sight, fit.pose)
        else:
            if key.score < WORN:
                self._keys[self._keys.index(key)] = key = Key(sight, fit.pose)
            self._use(key, sight, fit.pose)
        return fit.pose

    def recognise(self, sight: Sight, pose: Array, tries: int) -> Array | None:
        """The pose of a picture from anywhere. Each call tries further keys and turns, the nearest first."""
        keys = sorted(self._keys, key=lambda key: -key.overlap(pose))
        for _ in range(tries):
            turn, number = divmod(self._searches, len(keys))
            self._searches += 1
            fit = keys[number].search(sight, pose, TURNS_DEG[turn % len(TURNS_DEG)])
            if fit.score > RECOGNISED:
                self._use(keys[number], sight, fit.pose)
                return fit.pose
        return None

    def snapshot(self, name: str) -> dict[str, Array]:
        textures = [
            np.where(clear, np.rint(texture * LEVELS).clip(-127, 127), UNCLEAR).astype(np.int8)
            for texture, clear in (key.sight for key in self._keys)
        ]
        return {name: np.array(textures), f"{name}_poses": np.array([key.pose for key in self._keys])}

    def restore(self, saved: Mapping[str, Array], name: str) -> None:
        for levels, pose in zip(saved[name], saved[f"{name}_poses"], strict=True):
            clear = (levels != UNCLEAR).astype(np.uint8)
            self._keys.append(Key(Sight((levels * clear / LEVELS).astype(np.float32), clear), pose))

    def _use(self, key: Key, sight: Sight, pose: Array) -> None:
        self._looks += 1
        self._key, self._last, self._searches, key.used = key, (sight, pose), 0, self._looks
