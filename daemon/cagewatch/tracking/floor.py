"""The floor layer: the arena without its animals, learned only where it can be seen."""

from collections.abc import Sequence

import cv2
import numpy as np

from cagewatch.motion.view import Box, box_of, box_of_shape, warp
from cagewatch.tracking.body import Body
from cagewatch.tracking.light import noise_of
from cagewatch.tracking.shapes import above, away_from, disc
from cagewatch.values import Array

LEAST_LEVELS = 4  # Compression leaves a still picture free of noise, but not free of error.
HALO = 3  # Cells round a silhouette that are still partly animal.
LEAST_MARGIN, MOST_MARGIN = 0.2, 0.6  # Of the contrast: above faint shadows, and below a coat in poor light.
MARGIN_NOISES = 3.5  # Standard deviations, which noise alone seldom reaches.
NOISE_RATE = 0.3  # The share of the noise's estimate that one picture replaces.
TAINTED = 0.25  # Of the way from its surroundings to the coat. Floor beyond it was learned from the animal.


class Floor:
    """The floor's grey levels, and for each cell how far from them an animal must be."""

    def __init__(self, picture: Array, inside: Array) -> None:
        self._level = picture.astype(np.float32)
        self.image = cv2.convertScaleAbs(picture)
        self.box = box_of_shape(picture.shape)
        self.inside = inside
        self.margin = np.full_like(self.image, 255)
        self.visible = inside
        """Not 0 where an animal would show against the floor."""
        self.noise = 1.0

    def depth(self, picture: Array, box: Box, body: Body) -> Array:
        """How far each cell is from the floor, on the animal's side of it."""
        floor = box.of(self.image)
        if body.mixed:
            return cv2.absdiff(picture, floor)
        return cv2.subtract(picture, floor) if body.sign > 0 else cv2.subtract(floor, picture)

    def expect(self, body: Body, coat: float) -> None:
        """Set the margins half way from floor to coat, which leaves out shadows and reflections."""
        self.image = cv2.convertScaleAbs(self._level)
        least = max(LEAST_MARGIN * body.contrast, MARGIN_NOISES * self.noise, LEAST_LEVELS)
        most = max(MOST_MARGIN * body.contrast, least)
        half_way = cv2.addWeighted(self.image, -body.sign / 2, self.image, 0, body.sign * coat / 2)
        self.margin = cv2.threshold(half_way, most, 0, cv2.THRESH_TRUNC)[1]
        cv2.max(self.margin, cv2.convertScaleAbs(cv2.bitwise_not(self.inside), beta=least), self.margin)
        self.visible = cv2.min(above(away_from(self.image, coat), least), self.inside)

    def relight(self, gain: Array) -> None:
        self._level *= cv2.resize(gain, self._level.shape[::-1])

    def learn(self, picture: Array, rate: float, limit: float, covered: Sequence[Array], body: Body) -> None:
        """Move towards the picture, except under the outlines in `covered`.

        Towards the coat a step is bounded by `limit`, so what passes by leaves little trace; the other
        way it is not, so the ghost of an animal goes quickly.
        """
        step = cv2.subtract(picture, self._level, dtype=cv2.CV_32F)
        self.noise += NOISE_RATE * (noise_of(step) - self.noise)
        for sign in (-1, 1) if body.mixed else (body.sign,):
            (np.minimum if sign > 0 else np.maximum)(step, np.float32(sign * limit), out=step)
        hidden = np.zeros(step.shape, np.uint8)
        for outline in covered:
            cv2.drawContours(hidden, [outline], 0, 255, -1)
            cv2.drawContours(hidden, [outline], 0, 255, 2 * HALO)
        for outline in covered:
            # Hidden floor changes by the same factor as the floor round it. The factors telescope, so
            # after hours of sleep and drifting light no error has built up.
            box = box_of(outline).grown(3 * HALO, self.box)
            under, level, change = box.of(hidden), box.of(self._level), box.of(step)
            around = cv2.bitwise_not(under)
            factor = cv2.mean(change, around)[0] / (cv2.mean(level, around)[0] + 1)
            cv2.copyTo(level * factor, under, change)
        cv2.scaleAdd(step, rate, self._level, self._level)

    def reveal(self, picture: Array, outline: Array, sign: int) -> None:
        """An animal stands here and may have been taken for floor: guess the floor from its surroundings."""
        box = box_of(outline).grown(2 * HALO, self.box)
        level = box.of(self._level)
        if not level.size:
            return
        body = np.zeros(level.shape, np.uint8)
        cv2.drawContours(body, [outline], 0, 255, -1, offset=(-box.left, -box.top))
        under = cv2.dilate(body, disc(3)) > 0
        if under.all() or not under.any():
            return
        guess, coat = np.median(box.of(picture)[~under]), cv2.mean(box.of(picture), body)[0]
        wrong = under & (sign * (level - guess) > TAINTED * abs(coat - guess))
        level[wrong] = guess

    def absorb(self, picture: Array, outline: Array) -> None:
        """No animal is in this outline: take the picture there for floor at once."""
        within = np.zeros_like(picture)
        cv2.drawContours(within, [outline], 0, 255, -1)
        where = cv2.dilate(within, disc(2 * HALO + 1)) > 0
        self._level[where] = self.image[where] = picture[where]

    def move(self, source: Array, picture: Array, inside: Array) -> None:
        """Follow the camera. Floor that has just come into sight is taken from the picture."""
        self._level = warp(self._level, source, picture.shape, picture.astype(np.float32))
        self.box, self.inside = box_of_shape(picture.shape), inside
