"""Carries one animal's centre from picture to picture by large-displacement flow."""

import cv2
import numpy as np

from cagewatch.motion.dense import dense_flow
from cagewatch.motion.view import Grid, View, box_of
from cagewatch.tracking.body import Body
from cagewatch.tracking.kalman import Motion

MARGIN, DOUBTS = 0.8, 3.0  # The window reaches so many body lengths, and standard deviations of the filter.
CORE = 0.4  # Of the body's width: the radius of the disc whose flow is taken.
STANDS_OUT = 0.3  # Of the coat's contrast. A centre with less has slipped onto the floor.
CHANGED = 0.2  # Of the coat's contrast. Until some cells differ by more, nothing has moved.
RENEW_LENGTHS, RENEW_SHARE = 0.2, 0.3  # The key picture is kept until the body moves or changes so much.


class Carrier:
    """Flow starts from a key picture, not from the last frame, so that an animal at rest does not drift.

    Places are in cells of the tracker's grid.
    """

    def __init__(self, view: View, grid: Grid, place: complex, body: Body) -> None:
        self._grid, self._body = grid, body
        self._key, self._place = view.whole(grid), place
        self._renewal: complex | None = None
        self._flow = dense_flow("ldof")

    def measure(self, view: View, expected: Motion) -> complex | None:
        """Where the flow takes the centre, unless no animal is there."""
        body, place = self._body, self._place
        way = box_of(np.array([(place.real, place.imag), (expected.x, expected.y)], np.float32))
        box = way.grown(round(MARGIN * body.length + DOUBTS * expected.doubt), self._grid.box)
        before, after = box.of(self._key), view.crop(self._grid, box, self._key)
        old_floor, new_floor = (max(float(np.median(picture)), 1.0) for picture in (before, after))
        after = cv2.convertScaleAbs(after, alpha=old_floor / new_floor)  # The light may have changed.
        rows, columns = np.ogrid[box.top : box.bottom, box.left : box.right]
        cells, radius = columns + 1j * rows, max(CORE * body.width, 1.0)
        core = abs(cells - place) <= radius
        changed = (cv2.absdiff(before, after) > CHANGED * body.contrast).sum() / body.area
        if changed and core.any():
            place += complex(*np.median(self._flow(before, after)[core], axis=0))
            core = abs(cells - place) <= radius
        if not core.any():
            return None
        depth = body.sign * (np.median(after[core]) - old_floor)
        if (abs(depth) if body.mixed else depth) < STANDS_OUT * body.contrast:
            return None
        stale = abs(place - self._place) > RENEW_LENGTHS * body.length or changed > RENEW_SHARE
        self._renewal = place if stale else None
        return place

    def accept(self, view: View) -> None:
        """The last measurement was right. After a wrong one, the next starts from the same key again."""
        if self._renewal is not None:
            self._key, self._place = view.whole(self._grid, self._key), self._renewal
