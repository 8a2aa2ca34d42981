"""Keeps the floor true through changes of light and through visits, and reports both."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cagewatch.tracking.body import VERY_LIKE, Body
from cagewatch.tracking.floor import Floor
from cagewatch.tracking.light import SWITCHED, coarse_gain, is_relit
from cagewatch.tracking.shapes import Blob, Ellipse, disc
from cagewatch.tracking.silhouettes import find_intruder
from cagewatch.tracking.track import Track
from cagewatch.values import Array, Event

FLOOR_MEMORY_S = 2.0  # What is put down or dug up is floor after about so long.
MOST_RATE, RELIT_RATE = 0.3, 0.5  # The most of the floor that one picture replaces; and that in a new light.
MOST_STEP = 0.25  # Of the contrast. A larger change towards the coat counts as this much.
SHADOWED = 1.3  # Of the body's size: the floor that is not learned round an animal.
SWITCHED_SHARE = 0.3  # Of the arena. A lamp that changes so much of it is reported.
SETTLE_S = 1.0  # After a change of light, while exposure and the infrared filter follow.
LEFT_S = 0.5  # Without an intruder, before a disturbance is over.
FURNITURE_S = 15.0  # An intruder that stays so long is learned as floor.
FLAT_LEVELS = 1.5  # A picture whose coarse cells differ by less shows nothing.


class Scene:
    """The conditions in one arena."""

    def __init__(self, floor: Floor, body: Body, events: list[Event]) -> None:
        self._floor, self._body, self._events = floor, body, events
        self.intruder: Array | None = None
        self.blank = False
        self.disturbed_since_s: float | None = None
        self._intruded_s = self._relit_s = self._gained_s = -math.inf
        self._swing: Array = np.zeros(())  # The log of the gain over the last second or so.

    @property
    def obscured(self) -> bool:
        return self.blank or self.disturbed_since_s is not None

    def unsettled(self, time_s: float) -> bool:
        return self.obscured or time_s - self._relit_s < SETTLE_S

    def regrid(self, tracks: Sequence[Track]) -> None:
        self._swing, self.intruder = np.zeros(()), None
        self.expect(tracks)

    def is_clear(self, blob: Blob) -> bool:
        """Whether it can be told from a finger or a cuff, if there is a hand about."""
        if self.disturbed_since_s is None:
            return True
        if any(own == end for own, end in zip(blob.box, self._floor.box, strict=True)):
            return False
        x, y = blob.outline[:, 0].T
        if self.intruder is None or self._body.misfit(blob, self._body.coat) < VERY_LIKE:
            return True
        return not cv2.dilate(self.intruder, disc(5))[y, x].any()

    def visited(self, time_s: float) -> bool:
        """An intruder is here, and has not stayed long enough to be furniture."""
        return self.disturbed_since_s is not None and time_s - self.disturbed_since_s < FURNITURE_S

    def inspect(self, picture: Array, time_s: float, tracks: Sequence[Track]) -> None:
        """Bring the floor into this picture's light, and look for an intruder."""
        floor = self._floor
        blank = _spread(picture) < FLAT_LEVELS < _spread(floor.image) / 2
        if blank != self.blank:
            self.blank, self._relit_s = blank, time_s
            self._events.append(Event("lighting", time_s, {"change": "blank" if blank else "restored"}))
        if blank:
            return
        gain = coarse_gain(floor.image, picture)
        if is_relit(gain):
            self._relight(gain, time_s, tracks)
        places = [(t.motion.x, t.motion.y) for t in tracks if not t.lost]
        settling = time_s - self._relit_s < SETTLE_S
        self.intruder = None if settling else find_intruder(picture, floor, self._body, places)
        if self.intruder is not None:
            self._intruded_s = time_s
            if self.disturbed_since_s is None:
                self.disturbed_since_s = time_s
                self._events.append(Event("disturbed", time_s, {"active": True}))
        elif time_s - self._intruded_s > LEFT_S:
            self.end_visit(time_s)

    def end_visit(self, time_s: float) -> None:
        if self.disturbed_since_s is not None:
            data = {"active": False, "duration_s": time_s - self.disturbed_since_s}
            self._events.append(Event("disturbed", time_s, data))
            self.disturbed_since_s = None

    def _relight(self, gain: Array, time_s: float, tracks: Sequence[Track]) -> None:
        overall = float(np.median(gain))
        # Cell by cell, since a camera that holds its exposure shows a lamp only by where the light falls.
        fade = math.exp((self._gained_s - time_s) / SETTLE_S)
        self._swing, self._gained_s = fade * self._swing + np.log(gain), time_s
        if np.mean(abs(self._swing) > math.log(SWITCHED)) > SWITCHED_SHARE:
            if time_s - self._relit_s > SETTLE_S:
                change = "brighter" if np.median(self._swing) > 0 else "darker"
                self._events.append(Event("lighting", time_s, {"change": change}))
            self._relit_s = time_s
        self._floor.relight(gain)
        self._body.relight(overall)
        rows, columns = gain.shape
        height, width = self._floor.image.shape
        for track in tracks:
            row = min(max(int(track.motion.y * rows / height), 0), rows - 1)
            column = min(max(int(track.motion.x * columns / width), 0), columns - 1)
            track.coat *= float(gain[row, column])
        self.expect(tracks)

    def learn(self, picture: Array, time_s: float, step_s: float, tracks: Sequence[Track]) -> None:
        if self.blank or self.visited(time_s):
            return
        rate, limit = min(step_s / FLOOR_MEMORY_S, MOST_RATE), MOST_STEP * self._body.contrast
        if time_s - self._relit_s < SETTLE_S:
            # Under infrared, things have other greys: what no gain explains is learned at once.
            rate, limit = RELIT_RATE, 255.0
        # Round an animal lie its shadow and the parts of it that match the floor or are beyond it.
        whole = (self._body.length, self._body.width)
        covered = [
            cv2.convexHull(
                np.concatenate([t.cover, Ellipse(*t.shape[:2], *whole, t.shape.angle).outline(SHADOWED)])
            )
            for t in tracks
            if not t.lost
        ]
        self._floor.learn(picture, rate, limit, covered, self._body)
        self.expect(tracks)

    def expect(self, tracks: Sequence[Track]) -> None:
        """The margins must admit the palest animal."""
        sign = self._body.sign
        coats = [sign * t.coat for t in tracks if not t.lost]
        self._floor.expect(self._body, sign * min([*coats, sign * self._body.coat]))


def _spread(picture: Array) -> float:
    return float(cv2.meanStdDev(cv2.blur(picture[::4, ::4], (3, 3)))[1].item())
