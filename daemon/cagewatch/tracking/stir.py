"""How much of an animal's body changes: what immobility, freezing and sleep are judged by."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.view import Box, box_of
from cagewatch.tracking.body import Body
from cagewatch.tracking.shapes import Ellipse, above, disc
from cagewatch.values import Array

PERIOD_S = 0.19  # Five times a second, whatever the frame rate.
CONTRASTS, NOISES = 0.2, 4.0  # A cell has changed by more than this much of either.
THIN_CONTRASTS = 0.4  # A thin structure stands out by so much; the tip of the nose does not.
INSIDE = 0.9  # Of the body's ellipse.
LONG_STEP = 0.1  # Body lengths. After a longer step the outlines show the change, and no pixels are read.
CHANGE_PER_LENGTH = 2.5  # An ellipse that moves along its axis leaves and enters this much of its area.


class Look(NamedTuple):
    time_s: float
    shape: Ellipse
    box: Box | None = None
    cells: tuple[Array, Array] | None = None


class Stir:
    def __init__(self) -> None:
        self.change: float | None = None
        """The share of the body's area, from 0 to 1, between the last two looks."""
        self._last: Look | None = None

    def forget(self) -> None:
        """The next picture will differ for another reason, such as the light. The last value stands."""
        self._last = None

    def look(
        self,
        time_s: float,
        crop: Callable[[Box], Array],
        limit: Box,
        noise: float,
        body: Body,
        shape: Ellipse,
    ) -> None:
        """`crop` gives any part of the picture within `limit`."""
        last, self._last = self._last, Look(time_s, shape)
        if last and time_s - last.time_s < PERIOD_S:
            self._last = last
            return
        step = math.dist(last.shape[:2], shape[:2]) / body.length if last else 0.0
        if last and (step > LONG_STEP or last.box is None):
            self.change = min(CHANGE_PER_LENGTH * step, 1.0)
        if step > LONG_STEP:
            return
        outline = shape.outline(INSIDE)
        box = box_of(outline).grown(body.thinnest + 2, limit)
        if box.narrowest < 3:
            return
        cells = _thick(crop(box), body)
        self._last = Look(time_s, shape, box, cells)
        if last and last.box and last.cells is not None and box.meets(last.box):
            both = box.grown(0, last.box)
            (picture, thin), (earlier, thin_earlier) = (
                map(both.within(place).of, planes) for place, planes in ((box, cells), (last.box, last.cells))
            )
            inside = np.zeros_like(picture)
            for each in (outline, last.shape.outline(INSIDE)):
                cv2.fillConvexPoly(inside, each - np.array(both[:2], np.int32), (255,))
            changed = above(cv2.absdiff(picture, earlier), max(CONTRASTS * body.contrast, NOISES * noise))
            self.change = min(np.count_nonzero(changed & inside & ~(thin | thin_earlier)) / body.area, 1.0)


def _thick(picture: Array, body: Body) -> tuple[Array, Array]:
    """The picture without a tether or tail, and where one may have left a bump on the body."""
    kernel = disc(body.thinnest)
    first, second = (cv2.MORPH_OPEN, cv2.MORPH_CLOSE)[:: body.sign]
    thick = cv2.morphologyEx(picture, first, kernel)
    thin = cv2.dilate(
        above(cv2.absdiff(picture, thick), THIN_CONTRASTS * body.contrast), disc(body.thinnest + 2)
    )
    return cv2.morphologyEx(thick, second, kernel), thin
