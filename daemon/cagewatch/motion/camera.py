"""Measures how the camera has moved, by robust direct alignment with a key picture."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.view import IDENTITY, Grid, View, box_of_shape, warp
from cagewatch.values import Array

COARSE_PX = 200  # The longer side of the picture that is aligned, at most.
GLANCE_SIZE = (40, 30)  # Pixels sampled from every frame, to notice a jolt for next to nothing.
JOLT_LEVELS, JOLT_SHARE = 12, 0.03  # A walking animal changes fewer of them than this.
CHECK_EVERY_S = 1.0
REST_S = 1.0  # So long without a move, and the camera rests.
LEAST_MOVE = 0.15  # In coarse pixels. Less is noise, and shows in no silhouette.
KNOCK_S = 0.15
TURNS_DEG = (0, -2.5, 2.5, -5, 5, -7.5, 7.5, -10, 10)  # Tried after a knock.
STALE_KEY_S = 20.0  # A key picture that fits nothing for so long shows a scene that is gone.


class Move(NamedTuple):
    """The camera has come to rest in a new place."""

    to_new: Array
    """From the old anchor to the new."""
    shift_px: float
    turn_deg: float


class FixedCamera:
    """Gives each frame's view, and says when the anchor moves."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._grid = coarse_grid(shape, COARSE_PX)
        self._key: _Key | None = None
        # From the key to this frame, to the anchor, and to the frame of the last real move.
        self._pose = self._anchor = self._rested = IDENTITY
        self._sway: Array | None = None
        self.to_scene = IDENTITY
        """From the anchor to the camera's first picture, where arenas and calibration lie."""
        self._glance = np.zeros(GLANCE_SIZE[::-1], np.uint8)
        self.rewind()

    def rewind(self) -> None:
        """Forget the time, but not the scene."""
        self._checked_s = self._moved_s = self._searched_s = -math.inf
        self._misfit_since_s = math.inf

    def snapshot(self) -> dict[str, Array]:
        if self._key is None:
            return {}
        return {"key": self._key.relief, "anchor": self._anchor, "to_scene": self.to_scene}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """If the camera has moved since, the first frame shows it as a knock."""
        self._key, self.to_scene = _Key(saved["key"]), saved["to_scene"]
        self._pose = self._anchor = self._rested = saved["anchor"]

    def look(self, image: Array, time_s: float) -> tuple[View, Move | None]:
        view = View(image, time_s)
        glance = cv2.resize(image, GLANCE_SIZE, interpolation=cv2.INTER_NEAREST)
        changed = cv2.threshold(cv2.absdiff(glance, self._glance), JOLT_LEVELS, 1, cv2.THRESH_BINARY)[1]
        view.jolted = cv2.countNonZero(changed) > JOLT_SHARE * glance.size
        moving = time_s - self._moved_s < REST_S
        if view.jolted or moving or time_s - self._checked_s >= CHECK_EVERY_S:
            self._glance, self._checked_s = glance, time_s
            self._align(relief_of(self._grid.sample(image)), time_s, moving)
        if self._sway is not None and time_s - self._moved_s >= REST_S:
            return view, self._rest(self._sway)
        view.sway = self._sway
        return view, None

    def _align(self, relief: Array, time_s: float, moving: bool) -> None:
        if self._key is None or time_s - self._misfit_since_s > STALE_KEY_S:
            self._anchor = np.linalg.inv(self._pose) @ self._anchor
            self._key, self._pose, self._misfit_since_s = _Key(relief), IDENTITY, math.inf
            self._rested = IDENTITY
            return
        # A knock blurs a frame or two; a hand spoils the fit for long, and no search will mend that.
        search = time_s - self._misfit_since_s < KNOCK_S or time_s - self._searched_s >= CHECK_EVERY_S
        pose, fits = self._key.locate(relief, self._pose, moving, search)
        if search and not fits:
            self._searched_s = time_s
        self._misfit_since_s = math.inf if fits else min(self._misfit_since_s, time_s)
        if pose is self._pose:
            return
        if self._key.distance(pose, self._rested) > LEAST_MOVE:
            self._moved_s, self._rested = time_s, pose
        self._pose = pose
        to_picture = self._grid.to_picture
        self._sway = to_picture @ pose @ np.linalg.inv(to_picture @ self._anchor)

    def _rest(self, sway: Array) -> Move:
        self._anchor, self._sway = self._pose, None
        self.to_scene = self.to_scene @ np.linalg.inv(sway)
        centre = np.array([self._shape[1] / 2, self._shape[0] / 2, 1])
        turn_deg = math.degrees(math.atan2(sway[1, 0], sway[0, 0]))
        return Move(sway, float(np.linalg.norm(sway @ centre - centre)), turn_deg)


def coarse_grid(shape: tuple[int, ...], longest: int) -> Grid:
    step = 2 ** max(math.ceil(math.log2(max(shape) / longest)), 0)
    return Grid(box_of_shape(shape), min(step, 2 ** int(math.log2(min(shape) / 8))))


def relief_of(coarse: Array, window: int = 11) -> Array:
    """Local contrast in log units, which a change of light leaves alone."""
    log = cv2.log(cv2.GaussianBlur(coarse.astype(np.float32), (5, 5), 1.0) + 12)
    return cv2.subtract(log, cv2.blur(log, (window, window)))


def strongest_cells(strength: Array, cell: int) -> tuple[Array, Array]:
    """The x and y of the highest value in each cell."""
    rows, columns = strength.shape[0] // cell, strength.shape[1] // cell
    cells = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    best = cells.transpose(0, 2, 1, 3).reshape(rows, columns, -1).argmax(axis=2)
    y = (np.arange(rows)[:, None] * cell + best // cell).ravel()
    x = (np.arange(columns) * cell + best % cell).ravel()
    return x, y


class _Key:
    """The strongest edge in each small cell of a picture, and how to find them all again."""

    CELL = 4
    # Mean misfits, where 1 is that of a wholly different picture.
    FITS = 0.25
    AS_USUAL, FAR_OFF = 0.03, 0.15  # Above the usual one: no reason to refine, and reason to search.
    CLEARLY = 0.7  # The share of a misfit that a new pose may leave.
    EDGE_GAIN, LEAST_GAIN = 0.1, 0.02  # What an edge must gain to count, and what all must gain.
    CENTRAL = 0.3  # Of the picture's radius: a gain that lies mostly within it is an animal's.
    MATCH = 0.7  # A correlation after which no further turn is tried.

    def __init__(self, relief: Array) -> None:
        self.relief = relief
        dx, dy = (cv2.Sobel(relief, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        strength = cv2.magnitude(dx, dy)
        x, y = strongest_cells(strength, self.CELL)
        strong = np.argsort(-strength[y, x])[: (len(x) + 1) // 2]
        x, y = x[strong], y[strong]
        self._points = np.stack([x, y, np.ones_like(x)], axis=1).astype(np.float32)
        self._values, self._edge = relief[y, x], strength[y, x] + 0.004
        # Capped, so that one bold animal cannot outweigh a faint floor.
        self._weight = np.minimum(self._edge, np.quantile(self._edge, 0.8))
        self._weight /= self._weight.sum()
        self._centre = np.array(relief.shape[::-1]) / 2
        self._radius = float(np.hypot(*self._centre))
        u, v = (x - self._centre[0]) / self._radius, (y - self._centre[1]) / self._radius
        gx, gy = dx[y, x] / self._edge, dy[y, x] / self._edge
        self._jacobian = np.stack([gx, gy, gy * u - gx * v], axis=1)
        self._usual = 0.0

    def distance(self, a: Array, b: Array) -> float:
        return float(np.abs(self._points[::16] @ (a - b).T).max())

    def locate(self, relief: Array, pose: Array, moving: bool, search: bool) -> tuple[Array, bool]:
        """The pose that explains the picture, which is `pose` itself unless another does clearly better."""
        before = self._misfits(relief, pose)
        misfit = float(before @ self._weight)
        if not moving and misfit < self._usual + self.AS_USUAL:
            self._usual = min(self._usual, misfit)
            return pose, misfit < self.FITS
        found = self._refine(relief, pose)
        after = self._misfits(relief, found)
        if after @ self._weight > self._usual + self.FAR_OFF and search:
            jumped = self._refine(relief, self._jump(relief, pose), rounds=20)
            after_jump = self._misfits(relief, jumped)
            if after_jump @ self._weight < after @ self._weight:
                found, after = jumped, after_jump
        remaining = float(after @ self._weight)
        if moving and remaining < min(misfit, self._usual + self.FAR_OFF):
            return found, remaining < self.FITS
        gain = np.maximum(before - after - self.EDGE_GAIN, 0) * self._weight
        better = remaining < self.CLEARLY * misfit
        if better and self.distance(found, pose) > LEAST_MOVE and self._is_spread(gain):
            self._usual = remaining
            return found, remaining < self.FITS
        self._usual = min(misfit, self.FITS)
        return pose, misfit < self.FITS

    def _is_spread(self, gain: Array) -> bool:
        """An animal moves one part of the picture; a camera moves all of it."""
        if gain.sum() < self.LEAST_GAIN:
            return False
        places = self._points[:, :2]
        apart = np.linalg.norm(places - gain @ places / gain.sum(), axis=1)
        return bool(gain[apart > self.CENTRAL * self._radius].sum() > 0.5 * gain.sum())

    def _errors(self, relief: Array, pose: Array) -> Array:
        """How far each edge is off, in coarse pixels while that is under one or two."""
        places = (self._points @ pose[:2].T.astype(np.float32))[None]
        seen = cv2.remap(relief, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return (seen[0] - self._values) / self._edge

    def _misfits(self, relief: Array, pose: Array) -> Array:
        squared = self._errors(relief, pose) ** 2
        return squared / (squared + 0.5)

    def _refine(self, relief: Array, pose: Array, rounds: int = 6) -> Array:
        """Inverse compositional Gauss-Newton steps in shift and turn, with Cauchy weights."""
        for _ in range(rounds):
            errors = self._errors(relief, pose)
            weighted = self._jacobian.T * (self._weight / (1 + errors**2))
            # Damped, since a round arena says nothing about turning.
            dx, dy, turn = np.linalg.solve(weighted @ self._jacobian + 1e-3 * np.eye(3), weighted @ errors)
            pose = pose @ self._step(-dx, -dy, math.degrees(turn / self._radius))
            if abs(dx) + abs(dy) + abs(turn) < 0.02:
                break
        return pose

    def _jump(self, relief: Array, pose: Array) -> Array:
        """A first guess after a knock: the peak of the cross-correlation, over a few turns."""
        height, width = relief.shape
        y, x = height // 6, width // 6
        # Clipped, or the match would be that of the animal with itself.
        bound = float(np.median(abs(self.relief[::3, ::3]))) * 2 + 0.002
        middle, relief = (
            self.relief[y : height - y, x : width - x].clip(-bound, bound),
            relief.clip(-bound, bound),
        )
        best = (-math.inf, pose)
        for turn_deg in TURNS_DEG:
            turned = pose @ self._step(0, 0, turn_deg)
            _, peak, _, (dx, dy) = cv2.minMaxLoc(
                cv2.matchTemplate(warp(relief, turned, (height, width)), middle, cv2.TM_CCORR_NORMED)
            )
            if peak > best[0]:
                best = peak, turned @ self._step(dx - x, dy - y, 0)
            if peak > self.MATCH:
                break
        return best[1]

    def _step(self, dx: float, dy: float, turn_deg: float) -> Array:
        step = IDENTITY.copy()
        step[:2] = cv2.getRotationMatrix2D(tuple(self._centre), turn_deg, 1)
        step[:2, 2] += dx, dy
        return step
