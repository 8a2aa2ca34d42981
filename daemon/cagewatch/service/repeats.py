"""Notices a camera that repeats one picture.

Stillness is no sign: between keyframes, an encoder repeats a sleeping mouse bit for bit. But a working sensor
puts fresh noise into each keyframe, so none of its pictures comes again after that. A frozen one gives the
same picture for ever, or, through an encoder, the same few in a cycle.

That verdict takes seconds, in which a freeze would pass for stillness. So a repeat is suspect much sooner:
once it outlasts what this camera's encoder is known to do, or if the picture stopped dead in mid-movement.
"""

import math
import zlib
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.values import Array, Frame

SAMPLES = 20_000  # Pixels of each picture at most, so that a large one costs no more.
CHANGE_LEVELS = 32  # Coding one picture twice moves no patch of it by so much.
LONGEST_KEYFRAME_STEP_S = 60.0
REMEMBERED = 2048  # Pictures: more than lie between keyframes a minute apart, at 30 fps.
DOUBLED_S = 0.25  # Some cameras send each picture twice or more, to make up their frame rate.


class Appearances(NamedTuple):
    first_s: float
    last_s: float


class Repeats:
    """`limit_s` grows for a camera whose keyframes turn out to be far apart."""

    def __init__(self, limit_s: float) -> None:
        self.for_s = 0.0
        """How long the camera has been frozen, or 0."""
        self.repeated = self.suspect = False
        """Whether the last picture has come before, and whether it may then be a frozen camera's."""
        self._limit_s, self._innocent_s = limit_s, DOUBLED_S
        self._scene_s = self._scene_before_s = -math.inf
        self._scene: Array | None = None
        self._seen: dict[int, Appearances] = {}
        """By checksum, the latest last. Only pictures of the present scene."""
        self._digest, self._changed_s, self._thaw_s = 0, 0.0, 0.0

    @property
    def frozen(self) -> bool:
        return self.for_s > 0

    def look(self, frame: Frame) -> None:
        sample, now_s = _sample(frame.image), frame.time_s
        digest = zlib.crc32(sample.data)
        if not self._is_scene(sample):
            self._scene, self._seen, self._changed_s, self._thaw_s = sample, {}, now_s, now_s
            self._scene_before_s, self._scene_s = self._scene_s, now_s
        seen = self._seen.pop(digest, None)
        self._seen[digest] = Appearances(seen.first_s if seen else now_s, now_s)
        if len(self._seen) > REMEMBERED:
            del self._seen[next(iter(self._seen))]
        if seen is None:
            self._innocent_s = max(
                self._innocent_s, 2 * min(now_s - self._changed_s, LONGEST_KEYFRAME_STEP_S)
            )
            self._limit_s = max(self._limit_s, self._innocent_s)
            if now_s >= self._thaw_s:
                self.for_s = 0.0
        elif now_s - seen.first_s > self._limit_s:
            self.for_s = max(self.for_s, now_s - seen.first_s)
            # While its rate control settles, an encoder makes new pictures between those that come again.
            self._thaw_s = max(self._thaw_s, now_s + 2 * (now_s - seen.last_s))
        if digest != self._digest:
            self._digest, self._changed_s = digest, now_s
        self.repeated = seen is not None
        self.suspect = self.frozen or (seen is not None and now_s - seen.first_s > self._patience_s(seen))

    def shows(self, image: Array) -> bool:
        """Whether a picture from elsewhere shows the scene that is repeated."""
        return self._is_scene(_sample(image))

    def _patience_s(self, seen: Appearances) -> float:
        stopped_dead = seen.first_s == self._scene_s and self._scene_s - self._scene_before_s < DOUBLED_S
        return DOUBLED_S if stopped_dead else self._innocent_s

    def _is_scene(self, sample: Array) -> bool:
        scene = self._scene
        if scene is None or scene.shape != sample.shape:
            return False
        return cv2.norm(sample, scene, cv2.NORM_INF) < CHANGE_LEVELS


def _sample(image: Array) -> Array:
    step = math.isqrt(image.size // SAMPLES) + 1
    return cv2.blur(np.ascontiguousarray(image[::step, ::step]), (3, 3))
