"""Looks for blobs only round the tracks, and only where the picture has changed."""

import math
from collections.abc import Sequence

import cv2

from cagewatch.motion.view import Box, Grid, View
from cagewatch.tracking.body import Body
from cagewatch.tracking.floor import Floor
from cagewatch.tracking.shapes import Blob
from cagewatch.tracking.silhouettes import find_blobs
from cagewatch.tracking.track import Track
from cagewatch.values import Array

UNCHANGED = 0.15  # Of the animal's contrast. An outline has then moved by less than this share of a cell.
DRIFT_CELLS = 2  # Of its four sides together, before a window is laid anew and what it showed is forgotten.


class Windows:
    """Valid while the floor and the grid stay as they are."""

    def __init__(self, grid: Grid, floor: Floor, body: Body) -> None:
        self._grid, self._floor, self._body = grid, floor, body
        self._known: dict[Box, tuple[Array, list[Blob]]] = {}

    def look(self, view: View, tracks: Sequence[Track]) -> list[Blob]:
        """The blobs that lie wholly within a track's window."""
        floor, body, known, self._known = self._floor, self._body, self._known, {}
        for wanted in self._around(tracks):
            window = next((box for box in known if math.dist(box, wanted) <= DRIFT_CELLS), wanted)
            picture, last = view.crop(self._grid, window, floor.image), known.get(window)
            if last is None or cv2.norm(picture, last[0], cv2.NORM_INF) > UNCHANGED * body.contrast:
                found = find_blobs(picture, window, floor, body)
                last = picture, [blob for blob in found if not blob.box.is_cut_by(window, floor.box)]
            self._known[window] = last
        return [blob for _, blobs in self._known.values() for blob in blobs]

    def _around(self, tracks: Sequence[Track]) -> list[Box]:
        windows: list[Box] = []
        for track in tracks:
            window = track.window(self._body, self._floor.box)
            while others := [other for other in windows if other.meets(window)]:
                windows.remove(others[0])
                window = window.joined(others[0])
            windows.append(window)
        return [window for window in windows if window.narrowest >= 3]
