"""Fits a worm tracker, whose results come late, into the pipeline."""

import math
from collections import deque
from collections.abc import Callable, Mapping

import numpy as np

from cagewatch.arena import Arena
from cagewatch.motion.view import View
from cagewatch.tracking.interface import ArenaTracker
from cagewatch.tracking.worms.tracker import WormTracker
from cagewatch.values import Animal, Array, Midline, Observation, State


class Settling(ArenaTracker):
    """Its `report` is only a first guess. What counts goes to `ready`: an observation for each frame."""

    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        self.events = []
        self.ready: deque[Observation] = deque()
        self.worms = WormTracker(arena, width, height, lap)
        self._arena, self._size, self._lap = arena, (width, height), lap

    def update(self, view: View) -> None:
        self.worms.update(view)
        self.settle(everything=False)
        self._lap("worm_hypotheses")

    def settle(self, *, everything: bool) -> None:
        self.ready += map(self._with_cm, self.worms.settled(everything))

    def report(self, view: View, to_scene: Array) -> tuple[Animal, ...]:
        return self.guess()

    def guess(self) -> tuple[Animal, ...]:
        return tuple(map(_animal, self.worms.latest()))

    def silhouettes(self) -> list[Array | None]:
        return [*map(_outline, self.worms.latest())]

    def pause(self, time_s: float) -> None:
        self.settle(everything=True)

    def rewind(self) -> None:
        self.settle(everything=True)
        self.worms.rewind()

    def snapshot(self) -> dict[str, Array]:
        return self.worms.snapshot()

    def restore(self, saved: Mapping[str, Array]) -> None:
        self.worms.restore(saved)

    def _with_cm(self, observation: Observation) -> Observation:
        if self._arena.calibration is None:
            return observation
        to_cm, (width, height) = self._arena.calibration.to_cm, self._size
        midlines = (
            each._replace(
                points_cm=np.array([to_cm(x, y, width, height) for x, y in each.points_px.tolist()])
            )
            for each in observation.midlines
        )
        return observation._replace(midlines=tuple(midlines))


def _animal(midline: Midline) -> Animal:
    points = midline.points_px
    x, y, nose_x, nose_y, tail_x, tail_y = map(float, (*points.mean(axis=0), *points[0], *points[-1]))
    heading_deg = math.degrees(math.atan2(nose_y - y, nose_x - x)) % 360
    return Animal(midline.animal, x, y, nose_x, nose_y, tail_x, tail_y, heading_deg, State.SEEN)


def _outline(midline: Midline) -> Array:
    """Down one side of the body, and back up the other."""
    line = midline.points_px @ (1, 1j)
    aside = 0.5j * midline.widths_px * np.exp(1j * np.angle(np.gradient(line)))
    ring = np.concatenate([line + aside, (line - aside)[::-1]])
    return np.column_stack([ring.real, ring.imag]).astype(np.float32)
