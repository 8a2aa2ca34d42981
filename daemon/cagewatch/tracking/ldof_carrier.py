"""Carries one animal's centre from picture to picture by large-displacement flow."""

import math

import cv2
import numpy as np

from cagewatch.motion.dense import dense_flow
from cagewatch.motion.view import Box, Grid, View
from cagewatch.tracking.body import Body
from cagewatch.tracking.kalman import Motion

BODY_CELLS = 20  # Pictures are halved until an animal is less than twice so long.
MARGIN, DOUBTS = 0.8, 3.0  # The window reaches so many body lengths, and standard deviations of the filter.
CORE = 0.4  # Of the body's width: the radius of the disc whose flow is taken.
STANDS_OUT = 0.3  # Of the coat's contrast. A centre with less has slipped onto the floor.
CHANGED = 0.2  # Of the coat's contrast. Until some cells differ by more, nothing has moved.
RENEW_LENGTHS, RENEW_SHARE = 0.2, 0.3  # The key picture is kept until the body moves or changes so much.


class Carrier:
    """Flow starts from a key picture, not from the last frame, so errors add up by the step and not by the frame.

    Places are in the pixels of the view's anchor.
    """

    def __init__(self, view: View, region: Box, place: complex, body: Body) -> None:
        step = 2 ** max(math.floor(math.log2(min(body.length_px, region.narrowest) / BODY_CELLS)), 0)
        self._grid, self._body = Grid(region, step), body
        self._corner = complex(*self._grid.to_picture[:2, 2])
        self._key, self._place = view.whole(self._grid), self._cell(place)
        self._renewal: complex | None = None
        self._flow = dense_flow("ldof")

    def measure(self, view: View, expected: Motion) -> complex | None:
        """Where the flow takes the centre, unless no animal is there."""
        body, step, place = self._body, self._grid.step, self._place
        start, ahead = self._box(place), self._box(self._cell(complex(expected.x, expected.y)))
        box = start.joined(ahead).grown(
            round((MARGIN * body.length + DOUBTS * expected.doubt) / step), self._grid.box
        )
        if box.narrowest < 1:
            return None
        before, after = box.of(self._key), view.crop(self._grid, box, self._key)
        old_floor, new_floor = (max(float(np.median(picture)), 1.0) for picture in (before, after))
        after = cv2.convertScaleAbs(after, alpha=old_floor / new_floor)  # The light may have changed.
        rows, columns = np.ogrid[box.top : box.bottom, box.left : box.right]
        cells, radius = columns + 1j * rows, max(CORE * body.width / step, 1.0)
        core = abs(cells - place) <= radius
        changed = (cv2.absdiff(before, after) > CHANGED * body.contrast).sum() * step**2 / body.area
        if changed and core.any():
            place += complex(*np.median(self._flow(before, after)[core], axis=0))
            core = abs(cells - place) <= radius
        if not core.any() or body.sign * (np.median(after[core]) - old_floor) < STANDS_OUT * body.contrast:
            return None
        stale = abs(place - self._place) * step > RENEW_LENGTHS * body.length or changed > RENEW_SHARE
        self._renewal = place if stale else None
        return self._corner + step * place

    def accept(self, view: View) -> None:
        """The last measurement was right. After a wrong one, the next starts from the same key again."""
        if self._renewal is not None:
            self._key, self._place = view.whole(self._grid, self._key), self._renewal

    def _cell(self, place: complex) -> complex:
        return (place - self._corner) / self._grid.step

    @staticmethod
    def _box(cell: complex) -> Box:
        x, y = round(cell.real), round(cell.imag)
        return Box(x, y, x + 1, y + 1)
