"""Tells worms from the rest of a plate, frame by frame.

The agar is estimated from each picture alone, so light may change and a worm may rest for ever. What is not
a worm (eggs, tracks, dust, the rim) is remembered as clutter, and taken from later pictures.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import cv2
import numpy as np

from cagewatch.tracking.worms.ribbon import FILL, ribbon
from cagewatch.tracking.worms.looks import BUILD, LENGTH_PX, Looks, relief, survey
from cagewatch.tracking.worms.tracing import lone
from cagewatch.values import Array

DEPTH = 128  # The usual worm's trunk, on the scale that relief is brought to.
PALEST = 0.55  # Of that depth. Paler parts are not cut at half their own depth, or tracks would show.
CELLS = 4.5  # Across the usual worm, at least, where the picture has as many.
SPAN = 7  # Widths. What is wider is agar, so this many worms can lie abreast.
GIANT = 4  # Lengths. A blob of this extent is the rim or a scratch, unless worms have gathered into it.
SURVEY_S = (1.0, 60.0)  # Between surveys while the worms are unknown, and at most.
CLUTTER_S = 1.0  # Between updates of the clutter.
CLUTTER_RATE = 0.1

_LEVELS = np.arange(256)
_REFERENCE = np.clip(_LEVELS, PALEST * DEPTH, 1.1 * DEPTH).astype(np.uint8)
_SOLID = np.minimum(_LEVELS, np.clip(3 * (_LEVELS - 0.55 * DEPTH), 0, 255)).astype(np.uint8)
_GRADES = np.interp(_LEVELS, (0.1 * DEPTH, 0.9 * DEPTH), (0, 255)).round().astype(np.uint8)


@dataclass(frozen=True)
class Evidence:
    body: Array
    """255 within a worm, 128 on its edge, 0 elsewhere. Cell i has its centre at (i + 0.5) * step - 0.5 px."""
    step: int
    length_px: float
    """Of the usual worm, as is the width."""
    width_px: float


class Plate:
    """One arena's plate, given its mask."""

    def __init__(self, inside: Array) -> None:
        self._inside = inside
        self._looks: Looks | None = None
        self._surveyed_s, self._pause_s = -np.inf, SURVEY_S[0]
        self._earlier: Array | None = None
        self._view: _View | None = None

    def look(self, image: Array, time_s: float) -> Evidence | None:
        """None until a worm has been seen."""
        empty = self._view is None or self._view.empty
        if abs(time_s - self._surveyed_s) >= (SURVEY_S[0] if empty else self._pause_s):
            self._surveyed_s = time_s
            self._learn(survey(image, self._inside, image if self._earlier is None else self._earlier))
            self._earlier = image.copy()
        if self._looks is None:
            return None
        self._view = self._view or _View(self._looks, self._inside)
        body = self._view.body(image, self._looks, time_s)
        return Evidence(body, self._view.step, self._looks.length_px, self._looks.width_px)

    def snapshot(self) -> dict[str, Array]:
        """The worms' looks. Clutter is learned again from one picture."""
        return {} if self._looks is None else {"looks": np.array(astuple(self._looks), float)}

    def restore(self, saved: Mapping[str, Array]) -> None:
        if "looks" in saved:
            bright, depth, agar, length, width, thinnest, measured = saved["looks"].tolist()
            self._looks = Looks(bool(bright), depth, agar, length, width, thinnest, bool(measured))

    def _learn(self, new: Looks | None) -> None:
        old, seen = self._looks, self._view is not None and not self._view.empty
        if old is not None and old.measured:
            self._pause_s = min(4 * self._pause_s, SURVEY_S[1])
        if new is None:
            return
        if old is None:
            self._looks = new
        elif (
            new.bright == old.bright
            and 0.7 < new.width_px / old.width_px < 1.4
            and new.depth > 0.5 * old.depth
        ):
            if new.measured:
                self._looks = new
        elif new.depth > (1.3 if seen and old.measured else 0.5) * old.depth or (
            # Other light, rather than the strongest track that the worms have left behind.
            not seen and self._view is not None and new.depth > 0.5 * old.depth * new.agar / max(old.agar, 1)
        ):
            self._looks, self._view, self._pause_s = new, None, SURVEY_S[0]


class _View:
    """The plate on the grid that suits worms of one size."""

    def __init__(self, looks: Looks, inside: Array) -> None:
        self.step = max(1, int(min(looks.width_px / CELLS, looks.thinnest_px / 2.5)))
        self.empty = False
        self._inside = cv2.compare(self._shrunk(cv2.compare(inside, 0, cv2.CMP_GT)), 127, cv2.CMP_GT)
        self._clutter: Array | None = None
        self._worms = np.zeros_like(self._inside)
        self._updated_s = 0.0

    def body(self, image: Array, looks: Looks, time_s: float) -> Array:
        length, width = looks.length_px / self.step, looks.width_px / self.step
        depths = self._depths(self._shrunk(image), looks, width)
        reach = _square(width)
        if self._clutter is None:
            self._worms = self._pick(_graded(depths, reach), depths, length, width, True)
            self._clutter, self._updated_s = depths & ~cv2.dilate(self._worms, _square(width / 2)), time_s
        self._clutter = cv2.min(self._clutter, cv2.add(depths, DEPTH // 8))
        fresh = cv2.subtract(depths, self._clutter)
        # A worm that lies on an egg hides it, and taking the egg away would leave a hole.
        fresh = cv2.max(fresh, cv2.min(cv2.LUT(depths, _SOLID), cv2.dilate(fresh, reach)))
        graded = _graded(fresh, reach)
        self._worms = self._pick(graded, fresh, length, width, False)
        self.empty = not cv2.hasNonZero(self._worms)
        if abs(time_s - self._updated_s) >= CLUTTER_S:
            blend = cv2.addWeighted(self._clutter, 1 - CLUTTER_RATE, depths, CLUTTER_RATE, 0)
            cv2.copyTo(blend, ~cv2.dilate(self._worms, _square(2 * width)), self._clutter)
            self._updated_s = time_s
        return graded & cv2.dilate(self._worms, _square(5))

    def _shrunk(self, image: Array) -> Array:
        if self.step == 1:
            return image
        rows, columns = (size // self.step for size in image.shape)
        whole = image[: rows * self.step, : columns * self.step]
        return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)

    def _depths(self, picture: Array, looks: Looks, width: float) -> Array:
        """Relief, with the agar's grain at 0 and the usual worm at DEPTH."""
        depths, agar = relief(picture, looks.bright, int(SPAN * width) | 1)
        sample = np.s_[:: 1 + len(picture) // 64, :: 1 + len(picture) // 64]
        within = self._inside[sample] > 0
        low, grain = np.percentile(depths[sample][within], (16, 50)) if within.any() else (0, 0)
        if width > 4 or grain - low > looks.depth / 12:
            depths = cv2.GaussianBlur(depths, (3, 3), 0.8 if grain - low > looks.depth / 12 else 0.55)
        depths = cv2.subtract(depths, float(grain))
        if looks.bright:
            light = min(1, (np.median(agar[sample]) + grain + 2) / (looks.agar + 2))
            return cv2.convertScaleAbs(depths, alpha=DEPTH / looks.depth / max(light, 0.4)) & self._inside
        # A dark worm takes a share of the light that falls on it.
        light = cv2.max(agar, looks.agar / 4)
        return cv2.divide(depths, light, scale=DEPTH * (looks.agar + grain) / looks.depth) & self._inside

    def _pick(self, graded: Array, depths: Array, length: float, width: float, first: bool) -> Array:
        """A mask of the blobs that are worms. In the first picture only their shapes can tell."""
        solid = cv2.compare(graded, 127, cv2.CMP_GT)
        worms = np.zeros_like(solid)
        shortest = min(0.4 * length, max(0.8 * LENGTH_PX[0] / self.step, 8))
        for outline in cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            if len(outline) < 1.5 * shortest or cv2.contourArea(outline, True) > 0:  # A speck or a hole.
                continue
            x, y, w, h = cv2.boundingRect(outline)
            window = np.s_[y : y + h, x : x + w]
            blob = np.zeros((h + 2, w + 2), np.uint8)
            start = (int(outline[0, 0, 0]) - x, int(outline[0, 0, 1]) - y)
            area = cv2.floodFill(solid[window], blob, start, 0, flags=8 | cv2.FLOODFILL_MASK_ONLY | 255 << 8)[
                0
            ]
            blob = blob[1:-1, 1:-1]
            depth = cv2.mean(depths[window], blob)[0] / DEPTH
            known = cv2.countNonZero(blob & self._worms[window]) / area
            grown = area > 0.3 * FILL * length * width and depth > 0.45
            if np.hypot(w, h) > GIANT * length:
                worm = known > 0.25 or (grown and area > 0.12 * w * h and area > 3.5 * width * max(w, h))
            elif first or not (grown or known > 0.25):
                whole = ribbon(graded[window] & cv2.dilate(blob, _square(3)))
                worm = (
                    whole is not None
                    and depth > 0.36
                    and (
                        (grown or lone(whole, length, width))
                        and whole.length < 1.3 * BUILD[1] * whole.width + length * (not whole.even) * GIANT
                    )
                )
            else:
                worm = depth > 0.33
            if worm:
                worms[window] |= blob
        return worms


def _square(side: float) -> Array:
    return np.ones((max(3, int(side) | 1),) * 2, np.uint8)


def _graded(depths: Array, reach: Array) -> Array:
    """Each cell against the deepest near it, so that a pale head has its edge where a dark trunk has."""
    reference = cv2.LUT(cv2.dilate(depths, reach), _REFERENCE)
    return cv2.LUT(cv2.divide(depths, reference, scale=DEPTH), _GRADES)
