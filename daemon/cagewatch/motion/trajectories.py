"""Point trajectories, carried from picture to picture by Lucas-Kanade flow or by a dense flow."""

import math

import cv2
import numpy as np

from cagewatch.motion.view import box_of, box_of_shape
from cagewatch.values import Array

LIFE_S = 2.0  # Points slide on a deforming body, so each is replaced after a while.
LONGEST_STEP_S = 0.35  # Over a longer step a body changes too much for local flow.
WINDOW, LEVELS = (7, 7), 1
MARGIN = 12  # What the flow's pyramid needs around the points.
CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05)
RETURN_SHARE, RETURN_PX2 = 0.01, 0.5  # How far the flow back may miss (Sundaram, Brox and Keutzer).
EDGE_SHARE, EDGE_FLOOR = 0.01, 0.05  # The squared gradient of the flow that marks a motion boundary.
TEXTURE = 0.5  # Grey levels a pixel, in a cell's weaker direction. With less, its flow is only a guess.


class Trajectories:
    """A fixed number of slots, so that time and memory per step are constant."""

    def __init__(self, slots: int) -> None:
        self.places = np.zeros((slots, 2), np.float32)
        self.velocities = np.zeros((slots, 2), np.float32)
        self.alive = np.zeros(slots, bool)
        self.fresh = np.zeros(slots, bool)
        """Slots that have made only their first step."""
        self.step_s = 0.0
        self._born_s = np.zeros(slots)
        self._picture: Array | None = None
        self._time_s = 0.0

    def advance(self, picture: Array, time_s: float) -> None:
        """Follow each point into this picture. It ends where the flow back does not return it."""
        before, self._picture = self._picture, picture
        self._tick(time_s)
        self.alive &= (self._born_s > time_s - LIFE_S) & (0 < self.step_s <= LONGEST_STEP_S)
        slots = self.alive.nonzero()[0]
        if before is None or not len(slots):
            return
        start = self.places[slots]
        guess = start + self.velocities[slots] * self.step_s
        box = box_of(np.concatenate([start, guess])).grown(MARGIN, box_of_shape(picture.shape))
        if box.narrowest < WINDOW[0]:
            self.alive[:] = False
            return
        corner = np.array(box[:2], np.float32)
        old, new = box.of(before), box.of(picture)
        start -= corner
        end, there = _flow(old, new, start, guess - corner, LEVELS)
        back, home = _flow(new, old, end, start.copy(), 0)
        step, miss = end - start, back - start
        agreed = (miss * miss).sum(axis=1) < 2 * RETURN_SHARE * (step * step).sum(axis=1) + RETURN_PX2
        self.alive[slots] = agreed & there & home
        self.places[slots], self.velocities[slots] = end + corner, step / self.step_s

    def carry(self, forward: Array, backward: Array, time_s: float) -> None:
        """Follow each point by dense flow. It ends out of view, when covered, or on a motion boundary."""
        start = self.places
        step = _sample(forward, start)
        end = start + step
        back = _sample(backward, end)
        length = _squared(step)
        agreed = _squared(step + back) < RETURN_SHARE * (length + _squared(back)) + RETURN_PX2
        across = (_sample(forward, start + d) - _sample(forward, start - d) for d in np.eye(2, dtype="f"))
        smooth = sum(map(_squared, across)) / 4 < EDGE_SHARE * length + EDGE_FLOOR
        in_view = ((end >= 0) & (end <= np.subtract(forward.shape[1::-1], 1))).all(axis=1)
        self.alive &= agreed & smooth & in_view
        self.move(end, time_s)

    def move(self, places: Array, time_s: float) -> None:
        """Take the place of each slot at this time from another tracker."""
        self._tick(time_s)
        self.alive &= self.step_s > 0
        slots = self.alive.nonzero()[0]
        self.velocities[slots] = (places[slots] - self.places[slots]) / self.step_s
        self.places[slots] = places[slots]

    def cover(self, grey: Array) -> None:
        """Start a point in each textured cell that has none, on a grid of about as many cells as slots."""
        height, width = grey.shape
        columns = min(max(round(math.sqrt(len(self.alive) * width / height)), 1), len(self.alive))
        rows = len(self.alive) // columns
        cell = np.array([width / columns, height / rows])
        live = self.alive.nonzero()[0]
        live = live[np.argsort(self._born_s[live], kind="stable")]
        column, row = np.clip(self.places[live] // cell, 0, (columns - 1, rows - 1)).astype(int).T
        taken, oldest = np.unique(row * columns + column, return_index=True)
        wanted = _texture(grey, columns, rows).ravel() > TEXTURE
        wanted[taken] = False
        row, column = np.divmod(wanted.nonzero()[0], columns)
        # Points that have drifted into an older one's cell make room, the youngest first.
        lacking = len(live) + len(row) - len(self.alive)
        self.alive[np.delete(live, oldest)[::-1][: max(lacking, 0)]] = False
        self.seed((np.column_stack([column, row]) + 0.5) * cell - 0.5, (0, 0))

    def seed(self, places: Array, velocity: tuple[float, float]) -> Array:
        """Start points in the latest picture, as far as there are free slots. Returns those slots."""
        slots = (~self.alive).nonzero()[0][: len(places)]
        self.places[slots], self.velocities[slots] = places[: len(slots)], velocity
        self.alive[slots], self._born_s[slots] = True, self._time_s
        return slots

    def _tick(self, time_s: float) -> None:
        self.fresh = self._born_s == self._time_s
        self.step_s, self._time_s = time_s - self._time_s, time_s


def _squared(vectors: Array) -> Array:
    return vectors[:, 0] ** 2 + vectors[:, 1] ** 2


def _sample(field: Array, places: Array) -> Array:
    return cv2.remap(field, places[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]


def _texture(grey: Array, columns: int, rows: int) -> Array:
    """The root of the smaller eigenvalue of each cell's structure tensor."""
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    xx, xy, yy = (
        cv2.resize(product, (columns, rows), interpolation=cv2.INTER_AREA)
        for product in (dx * dx, dx * dy, dy * dy)
    )
    return np.sqrt(np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0))


def _flow(old: Array, new: Array, start: Array, guess: Array, levels: int) -> tuple[Array, Array]:
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        old, new, start, guess, None, None, WINDOW, levels, CRITERIA, cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return end, found.ravel().view(bool)
