"""Learns what the animals look like, by letting the things that move vote on it."""

import math
from collections import deque
from collections.abc import Callable
from itertools import islice

import cv2
import numpy as np

from cagewatch.motion.view import Box, Grid, View, box_of, box_of_shape
from cagewatch.tracking.light import SWITCHED, coarse_gain, is_relit, noise_of
from cagewatch.tracking.shapes import Ellipse, above, mask_on
from cagewatch.tracking.sightings import LEAST_CONTRAST, NEW_GROUND, Sighting, find_sightings
from cagewatch.values import Array

STEP = 2  # An animal of 20 px is still a few cells wide.
EARLIER_S = 1.0  # Change is measured against a picture about this old.
CHANGE_NOISES, FEWEST_CELLS = 5, 5  # Standard deviations of noise that are a change, and in how many cells.
NUDGE_LEVELS = 3  # The most that one look changes the usual picture.
LETTER_PX = 64  # The tallest lettering that a camera burns into its picture.
STROKE_LEVELS, STROKE_SHARE = 50, 0.12  # The step at a letter's edge, and the share of a row that has one.
BALLOTS, QUORUM = 20, 12  # Looks that have a say in what an animal is, and how many must have spoken.
MAJORITY = 0.75  # The share of the ballots that confirms a kind.
NOMINATING = 4  # The favourite comes from so many of the latest ballots.
FEWEST_PLACES = 5  # Sightings on new ground, before their spread means anything.
RECENCY = 0.85  # What a look counts for beside the next, so that a hand is soon forgotten.


class Discovery:
    """Collects sightings, and lets them vote on which kind of thing is the animal."""

    def __init__(self, region: Box, inside: Array) -> None:
        self._ballots: deque[list[Sighting]] = deque(maxlen=BALLOTS)
        self.place(region, inside)

    def place(self, region: Box, inside: Array) -> None:
        self.grid = Grid(region, STEP)
        self._inside = mask_on(self.grid, inside)
        self._nudge = np.full_like(self._inside, NUDGE_LEVELS)
        self._pictures: deque[tuple[float, Array]] = deque()

    @property
    def settled(self) -> bool:
        return len(self._ballots) >= QUORUM

    def agrees(self, is_like: Callable[[Sighting], bool]) -> bool:
        """Most looks saw such a thing before all others."""
        return self.settled and sum(is_like(b[0]) for b in self._ballots) >= MAJORITY * len(self._ballots)

    def look(self, view: View, animals: int) -> list[Sighting]:
        pictures, now = self._pictures, view.time_s
        picture = view.whole(self.grid, pictures[-1][1] if pictures else None)
        while len(pictures) > 1 and now - pictures[1][0] >= EARLIER_S:
            pictures.popleft()
        if not pictures:
            self._usual = picture
        pictures.append((now, picture))
        # A running median, a few levels at a time.
        self._usual = cv2.min(
            cv2.max(picture, cv2.subtract(self._usual, self._nudge)), cv2.add(self._usual, self._nudge)
        )
        earlier = pictures[0][1]
        gain = coarse_gain(earlier, picture)
        if not 1 / SWITCHED < cv2.mean(gain)[0] < SWITCHED:
            self._pictures, self._usual = deque([(now, picture)]), picture
            return []
        if is_relit(gain):
            earlier = self._usual = cv2.multiply(
                earlier, cv2.resize(gain, picture.shape[::-1]), dtype=cv2.CV_8U
            )
        change = cv2.blur(cv2.subtract(picture, earlier, dtype=cv2.CV_16S, mask=self._inside), (3, 3))
        least = max(CHANGE_NOISES * noise_of(change), LEAST_CONTRAST / 2)
        size = cv2.threshold(cv2.convertScaleAbs(change), least, 0, cv2.THRESH_TOZERO)[1]
        if cv2.countNonZero(size) < FEWEST_CELLS:
            return []
        sightings = find_sightings(picture, change, size, self.grid, animals + 1)
        sightings = [
            sighting for sighting in sightings if not _is_lettering(picture, sighting.on(self.grid)[0])
        ]
        arms = _arms(cv2.max(size, cv2.absdiff(picture, self._usual)), 2 * least)
        return [sighting for sighting in sightings if not any(self._is_on(arm, sighting) for arm in arms)]

    def _is_on(self, arm: Array, sighting: Sighting) -> bool:
        """A hand is as compact as an animal, but reaches in from outside or has an arm behind it."""
        shape, _ = sighting.on(self.grid)
        longer = max(cv2.minAreaRect(arm)[1]) > shape.length + shape.width / 2
        touches = cv2.pointPolygonTest(arm, shape[:2], True) > -shape.width / 2
        return touches and (longer or sighting.moved > NEW_GROUND)

    def vote(self, sightings: list[Sighting]) -> None:
        self._ballots.appendleft(sightings)

    def favourite(self) -> Sighting:
        """The recent sighting whose kind has the most support."""
        recent = [ballot[0] for ballot in islice(self._ballots, NOMINATING)]
        return max(recent, key=lambda s: (self.support(s.sign, s.area), s.score))

    def support(self, sign: int, area: float) -> float:
        """Each look counts once, by how much change the kind explained in it; old looks count less."""
        best = (
            max((s.score for s in ballot if s.is_like(sign, area)), default=0) for ballot in self._ballots
        )
        return sum(RECENCY**age * math.sqrt(score) for age, score in enumerate(best))

    def roams(self, kind: Sighting) -> bool:
        """Things like it have been seen on new ground, all along a stretch longer than themselves."""
        alike = (s for ballot in self._ballots for s in ballot if s.is_like(kind.sign, kind.area))
        places = np.array([s.ellipse[:2] for s in alike if s.moved > NEW_GROUND])
        return len(places) >= FEWEST_PLACES and float(np.hypot(*places.std(axis=0))) > kind.ellipse.length / 2


def _is_lettering(picture: Array, shape: Ellipse) -> bool:
    """A camera's clock changes like a small animal, but in a line of bold strokes with calm round it."""
    if shape.width * STEP > LETTER_PX:
        return False
    x, y, tall = round(shape.x), round(shape.y), min(max(round(shape.length), 10), LETTER_PX // STEP)
    box = Box(x - 5 * tall, y - 2 * tall, x + 5 * tall, y + 2 * tall).grown(0, box_of_shape(picture.shape))
    near = box.of(picture)
    strokes = above(cv2.absdiff(near[:, 1:], near[:, :-1]), STROKE_LEVELS).mean(axis=1) / 255
    row = y - box.top
    return bool(strokes[max(row - 2, 0) : row + 3].max() > STROKE_SHARE + 3 * np.quantile(strokes, 0.25))


def _arms(change: Array, least: float) -> list[Array]:
    """The outlines of thick regions of change that reach in from outside."""
    thick = above(cv2.blur(above(change, least), (7, 7)), 160)
    whole = box_of_shape(change.shape)
    outlines = cv2.findContours(thick, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [o for o in outlines if any(own == end for own, end in zip(box_of(o), whole, strict=True))]
