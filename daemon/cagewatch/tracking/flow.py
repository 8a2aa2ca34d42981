"""Puts point trajectories on the tracks, and reads each track's motion from their labels."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cagewatch.motion.segmentation import FEWEST, Segmentation
from cagewatch.motion.trajectories import LONGEST_STEP_S, Trajectories
from cagewatch.tracking.body import Body
from cagewatch.tracking.track import Track
from cagewatch.values import Array

ON_BODY, ON_FLOOR = 10, 4  # Points for each track.
ERROR, RELATIVE = 1.5, 0.5  # Of a velocity from flow: in body lengths a second, and as a share of itself.
INWARDS = 0.25  # From the outline to the centre: there is still an edge, and the window is mostly animal.
UNDER, BESIDE, LEFT_BEHIND = 0.6, 0.8, 1.3  # Lengths from the centre: on the body, on the floor, too far.
GOLDEN = 0.618  # New points move on by this share of their spacing, so that none lands on an old one.
AROUND = np.exp(2j * np.pi * (np.arange(ON_FLOOR) + 0.5) / ON_FLOOR)


class Flow:
    """The motion stages of one arena."""

    def __init__(self, tracks: int, body: Body, lap: Callable[[str], None]) -> None:
        slots = (ON_BODY + 2 * ON_FLOOR) * tracks
        self._points = Trajectories(slots)
        self._groups = Segmentation(slots, reach_px=body.length)
        self._on_body = np.zeros(slots, bool)
        """Where each point was started. One of the floor's that a body passes over says nothing of it."""
        self._lap = lap
        self._phase = 0.0
        self.time_s = -math.inf

    @property
    def continuous(self) -> bool:
        """Pictures come often enough for a velocity to mean something."""
        return self._points.step_s < 2 * LONGEST_STEP_S

    def follow(self, picture: Array, time_s: float, tracks: Sequence[Track], body: Body) -> None:
        """Give each track the velocity of the motion group that is on it."""
        points, self.time_s = self._points, time_s
        points.advance(picture, time_s)
        self._lap("flow")
        self._groups.update(points)
        covers = [self._under(track) for track in tracks]
        crowd = np.sum(covers, axis=0) if len(tracks) > 1 else None
        labels = self._groups.labels
        for track, under in zip(tracks, covers, strict=True):
            # Its label is read where it lies alone, and then tells its points where bodies overlap.
            alone = under if crowd is None else under & (crowd == 1)
            track.flow = _unrest(points.velocities[alone & self._on_body], body)
            own = np.bincount(labels[alone], minlength=1)
            if own.max() >= FEWEST:
                track.label = int(own.argmax())
            on = (under & (labels == track.label)).nonzero()[0]
            if len(on) >= FEWEST:
                vx, vy = (points.velocities[on].sum(axis=0) / len(on)).tolist()
                track.motion.feel(vx, vy, ERROR * body.length + RELATIVE * math.hypot(vx, vy))
                track.carried += complex(vx, vy) * points.step_s / body.length
        self._lap("segmentation")
        self._seed(tracks, covers, body)
        self._lap("flow")

    def _seed(self, tracks: Sequence[Track], covers: Sequence[Array], body: Body) -> None:
        """Keep points on each body and on the floor beside it; drop those left behind."""
        points = self._points
        places = points.places.view(np.complex64)[:, 0]
        centres = np.array([complex(t.motion.x, t.motion.y) for t in tracks])
        points.alive &= (abs(places - centres[:, None]) < LEFT_BEHIND * body.length).any(axis=0)
        self._phase = (self._phase + GOLDEN) % 1
        for track, under, centre in zip(tracks, covers, centres, strict=True):
            wanted, motion = ON_BODY - int(np.count_nonzero(under)), track.motion
            if not track.missed and wanted > ON_BODY // 3:
                outline = (track.shape.outline() if track.blob is None else track.blob.outline)[:, 0]
                rim = outline[((np.arange(wanted) + self._phase) * (len(outline) / wanted)).astype(int)]
                inside = (1 - INWARDS) * rim + (INWARDS * motion.x, INWARDS * motion.y)
                beside = (centre + BESIDE * body.length * AROUND).view(np.float64).reshape(-1, 2)
                self._on_body[points.seed(inside, (motion.vx, motion.vy))] = True
                self._on_body[points.seed(beside, (0, 0))] = False

    def _under(self, track: Track) -> Array:
        shape = track.expected()
        offsets = self._points.places.view(np.complex64)[:, 0] - complex(shape.x, shape.y)
        offsets *= complex(math.cos(shape.angle), -math.sin(shape.angle))
        offsets.imag *= shape.length / shape.width
        return self._points.alive & (abs(offsets) < UNDER * shape.length)


def _unrest(velocities: Array, body: Body) -> float | None:
    """The mean speed of points relative to their common velocity, in body lengths a second."""
    each: list[complex] = velocities.view(np.complex64).ravel().tolist()  # For so few, NumPy is slower.
    if len(each) < FEWEST:
        return None
    travel = sum(each) / len(each)
    return sum(abs(velocity - travel) for velocity in each) / len(each) / body.length
