"""Turns tracks into what users see: picture pixels, centimetres and confidence."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cagewatch.arena import Arena
from cagewatch.motion.view import Grid
from cagewatch.tracking.body import Body
from cagewatch.tracking.follower import Follower
from cagewatch.tracking.track import Track
from cagewatch.values import Animal, Array, State

MISFIT_COST = 0.3  # The log of confidence falls by so much for each unit of misfit.
HALF_SURE = 0.1  # Body lengths: the filter's doubt that halves confidence.


class Placing:
    """A turn, a scale and a shift, applied to points as complex numbers."""

    def __init__(self, matrix: Array) -> None:
        self.factor, self.shift = complex(matrix[0, 0], matrix[1, 0]), complex(matrix[0, 2], matrix[1, 2])
        self.matrix = matrix[:2]
        self.turn = math.atan2(self.factor.imag, self.factor.real)

    def point(self, x: float, y: float) -> tuple[float, float]:
        placed = complex(x, y) * self.factor + self.shift
        return placed.real, placed.imag

    def heading_deg(self, heading: float) -> float:
        return math.degrees(heading + self.turn) % 360 % 360  # Twice, as -1e-20 % 360 is 360.


class Reporter:
    def __init__(self, arena: Arena, width: int, height: int) -> None:
        self._arena, self._size = arena, (width, height)
        self._frames_of: tuple[object, ...] = (None, None, None)
        self._tracks: list[Track | None] = [None] * arena.listed

    def report(self, follower: Follower | None, sway: Array | None, to_scene: Array) -> tuple[Animal, ...]:
        """Without a follower, every animal is absent."""
        if follower is None:
            return self.describe([None] * self._arena.listed, None)
        self.place(follower.grid, sway, to_scene)
        return self.describe(follower.roster.places, follower.body)

    def describe(self, places: Sequence[Track | None], body: Body | None) -> tuple[Animal, ...]:
        self._tracks = [*places]
        return tuple(
            Animal(number, state=State.ABSENT if track is None else track.state)
            if body is None or track is None or track.lost
            else self._describe(number, track, body)
            for number, track in enumerate(places)
        )

    def silhouettes(self) -> list[Array | None]:
        """The outline of each animal that the last report placed. In a crowd, it is that of an ellipse."""
        return [
            None
            if track is None or track.lost
            else cv2.transform(_outline(track).astype(np.float32), self._picture.matrix)
            for track in self._tracks
        ]

    def place(self, grid: Grid, sway: Array | None, to_scene: Array, in_scene: bool = False) -> None:
        """Pixels are reported as in the frame, or else `in_scene`. Silhouettes are always in the frame."""
        old_grid, old_sway, old_scene = self._frames_of
        if not (grid is old_grid and sway is old_sway and to_scene is old_scene):
            self._frames_of = (grid, sway, to_scene)
            self._picture = Placing(grid.to_picture if sway is None else sway @ grid.to_picture)
            self._scene = Placing(to_scene @ grid.to_picture)
            self._told = self._scene if in_scene else self._picture
            self._zoom = math.hypot(*to_scene[:2, 0]) if in_scene else 1.0

    def _describe(self, number: int, track: Track, body: Body) -> Animal:
        picture, motion, heading = self._told, track.motion, track.axis.heading
        nose_x, nose_y, tail_x, tail_y = track.axis.ends(track.shape, track.blob)
        x, y = self._scene.point(motion.x, motion.y)
        x_px, y_px = picture.point(motion.x, motion.y)
        x_cm, y_cm = self._arena.to_cm(x, y, *self._size) or (None, None)
        return Animal(
            number,
            x_px,
            y_px,
            *picture.point(nose_x, nose_y),
            *picture.point(tail_x, tail_y),
            picture.heading_deg(heading),
            track.state,
            confidence(track, body.length),
            x_cm,
            y_cm,
            body.length_px * self._zoom,
            track.stir.change,
            x_px - x,
            y_px - y,
            *(() if track.missed else (track.wholeness, track.shape.width / body.width, track.flow)),
        )


def _outline(track: Track) -> Array:
    return track.shape.outline() if track.blob is None else track.blob.outline


def confidence(track: Track, length: float) -> float:
    """Falls with the filter's doubt, with a silhouette unlike the animal's, and with overlap."""
    return (
        math.exp(-MISFIT_COST * track.misfit)
        * (0.5 + 0.5 * track.exposed)
        / (1 + (track.motion.doubt / (HALF_SURE * length)) ** 2)
    )
