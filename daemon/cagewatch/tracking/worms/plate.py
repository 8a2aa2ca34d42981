"""Tells worms from the rest of a plate, frame by frame.

The agar is estimated from each picture alone, so light may change and a worm may rest for ever. What is not
a worm (eggs, tracks, dust, the rim) is remembered as clutter, and taken from later pictures.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

import cv2
import numpy as np

from cagewatch.tracking.worms.looks import BUILD, LENGTH_PX, STOUT, Looks, relief, survey
from cagewatch.tracking.worms.ribbon import FILL, Ribbon, ribbon
from cagewatch.tracking.worms.tracing import lone
from cagewatch.values import Array

DEPTH = 128  # The usual worm's trunk, on the scale that relief is brought to.
PALEST = 0.55  # Of that depth. Paler parts are not cut at half their own depth, or tracks would show.
FAINT = 0.55  # Of that depth. A blob paler on the whole must show a worm's shape, or move.
CELLS = 4.5  # Across the usual worm, at least, where the picture has as many.
SPAN = 7  # Widths. What is wider is agar, so this many worms can lie abreast.
GIANT = 4  # Lengths. A blob of this extent is the rim or a scratch, unless worms have gathered into it.
SEARCH_S = 1.0  # Between surveys while no worm shows or the light has changed,
SEARCHED_PX = 500_000  # and longer in proportion for a picture larger than this.
RECHECK_S = (10.0, 120.0)  # Until the next survey after a first finding, and after a confirmed one.
CLUTTER_S = 1.0  # Between updates of the clutter.
CLUTTER_RATE = 0.1
MARKING = 8 | cv2.FLOODFILL_MASK_ONLY | 255 << 8  # A flood fill that sets its mask to 255, across corners.

# Surveys.
SAME_WIDTH = (0.7, 1.4)  # A new survey's, to the old one's, if it found the same worms.
AS_DEEP, DEEPER = 0.55, 1.3  # Of the old depth: to be believed at all, and to oust worms that are followed.
SAME_LIGHT = (0.8, 1.25)  # To that of the survey.
THINNEST_CELLS = 2.5  # Across the youngest worm, at least.

# Grading.
NOISY = 12  # A picture whose neighbouring cells differ by a worm's depth over this is smoothed more.
DIMMEST = 0.4  # Of the surveyed light. Bright worms are not lifted further, or noise would be.
GRADES = (0.1, 0.8)  # Of the deepest nearby: where the grades begin, and how far they reach.
DEEPEST = 1.1  # Of DEPTH. Two worms that cross are deeper, and must not thin those beside them.

# What makes a blob a worm. Depths are of DEPTH, and a blob's share is that which was a worm before.
SHORTEST, TIPLESS, FEWEST_CELLS = 0.4, 0.8, 8  # Of the usual length, of the least, and in any case.
THINNER = 0.7  # Of the youngest worm's width.
GROWN = 0.3  # Of the usual worm's area.
SMALL_FAINT = 0.75  # As FAINT, for a blob that is smaller.
KNOWN, KNOWN_GIANT, UNMOVED = 0.1, 0.25, 0.85  # Shares.
GIANT_FILL, GIANT_WIDTHS = 0.12, 3.5  # Gathered worms fill so much of their box, and lie so many abreast.
KEPT_DEPTH, NEW_DEPTH = 0.33, 0.36  # A blob stays a worm at less than it becomes one.
LARVA_BUILD = 0.85  # Of the usual worm's length in widths.
SCRATCH = 1.2  # Times the slimmest worm's.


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
        self._surveyed_s, self._pause_s = -np.inf, RECHECK_S[0]
        self._earlier: Array | None = None
        self._view: _View | None = None

    def look(self, image: Array, time_s: float) -> Evidence | None:
        """None until a worm has been seen."""
        if self._due(time_s):
            self._surveyed_s = time_s
            if looks := survey(image, self._inside, image if self._earlier is None else self._earlier):
                self._learn(looks)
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

    def _due(self, time_s: float) -> bool:
        settled = self._looks and self._looks.measured and self._view and not self._view.strange
        pause_s = SEARCH_S * max(1, self._inside.size / SEARCHED_PX)
        return abs(time_s - self._surveyed_s) >= (max(pause_s, self._pause_s) if settled else pause_s)

    def _learn(self, new: Looks) -> None:
        old = self._looks
        if (
            old is not None
            and new.bright == old.bright
            and SAME_WIDTH[0] < new.width_px / old.width_px < SAME_WIDTH[1]
        ):
            if self._fair(new, old, AS_DEEP):
                # A coil tells of the light, though not of the length.
                self._looks = new if new.measured else replace(old, depth=new.depth, agar=new.agar)
                self._pause_s = RECHECK_S[1]
            return
        followed = old is not None and old.measured and self._view is not None and not self._view.strange
        if old is None or self._fair(new, old, DEEPER if followed else AS_DEEP):
            self._looks, self._view, self._pause_s = new, None, RECHECK_S[0]

    @staticmethod
    def _fair(new: Looks, old: Looks, share: float) -> bool:
        """Too deep to be a track that the worms have left, allowing for dimmer light."""
        return new.depth > share * old.depth * min(1, (new.agar + 1) / (old.agar + 1))


class _View:
    """The plate on the grid that suits worms of one size."""

    def __init__(self, looks: Looks, inside: Array) -> None:
        self.step = max(1, int(min(looks.width_px / CELLS, looks.thinnest_px / THINNEST_CELLS)))
        self.strange = False
        """The last picture showed no worm, or was lit otherwise than the one surveyed."""
        self._light = self._surveyed_light = 0.0
        self._looks: Looks | None = None
        self._inside = _above(self._shrunk(_above(inside, 0)), 127)
        self._clutter: Array | None = None
        self._worms = np.zeros_like(self._inside)
        self._earlier = self._lately = self._worms  # The worms at the last two updates of the clutter.
        self._updated_s = 0.0

    def body(self, image: Array, looks: Looks, time_s: float) -> Array:
        length, width = looks.length_px / self.step, looks.width_px / self.step
        depths = self._depths(self._shrunk(image), looks, width)
        reach = _square(width)
        if self._clutter is None:
            # What is much thinner than any worm in the survey is a row of eggs, until it moves.
            thinnest = THINNER * looks.thinnest_px / self.step
            self._worms = self._pick(_graded(depths, reach), depths, length, width, thinnest)
            self._clutter, self._updated_s = cv2.min(depths, self._clear(width / 2)), time_s
        self._clutter = cv2.min(self._clutter, cv2.add(depths, DEPTH // 8))
        fresh = cv2.subtract(depths, self._clutter)
        # A worm that lies on an egg hides it, and taking the egg away would leave a hole.
        solid = cv2.min(depths, _stretched(depths, PALEST * DEPTH, 3))
        fresh = cv2.max(fresh, cv2.min(solid, cv2.dilate(fresh, reach)))
        graded = _graded(fresh, reach)
        self._worms = self._pick(graded, fresh, length, width)
        if looks is not self._looks:
            self._looks, self._surveyed_light = looks, self._light
        empty = not cv2.hasNonZero(self._worms)
        self.strange = empty or not SAME_LIGHT[0] < self._light / self._surveyed_light < SAME_LIGHT[1]
        if abs(time_s - self._updated_s) >= CLUTTER_S:
            blend = cv2.addWeighted(self._clutter, 1 - CLUTTER_RATE, depths, CLUTTER_RATE, 0)
            cv2.copyTo(blend, self._clear(2 * width), self._clutter)
            self._updated_s, self._earlier, self._lately = time_s, self._lately, self._worms
        if empty:  # The lamp may be off, which wipes the clutter out.
            self._clutter = None
        return graded & cv2.dilate(self._worms, _square(5))

    def _clear(self, side: float) -> Array:
        """A mask of where a square touches no worm."""
        return cv2.bitwise_not(cv2.dilate(self._worms, _square(side)))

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
        grain = float(np.median(depths[sample][within])) if within.any() else 0.0
        noisy = np.median(cv2.absdiff(picture[:, 1:][sample], picture[:, :-1][sample])) > looks.depth / NOISY
        if noisy or width > 4:  # Else it would close the seam between two thin worms.
            depths = cv2.GaussianBlur(depths, (3, 3), 0.8 if noisy else 0.55)
        depths = _stretched(depths, grain, 1)
        self._light = float(np.median(agar[sample])) + grain + 5
        if looks.bright:
            light = min(1, self._light / (self._surveyed_light or self._light)) if looks is self._looks else 1
            return cv2.convertScaleAbs(depths, alpha=DEPTH / looks.depth / max(light, DIMMEST)) & self._inside
        # A dark worm takes a share of the light that falls on it.
        falling = np.clip(agar, np.uint8(looks.agar / 2), np.uint8(255))
        return cv2.divide(depths, falling, scale=DEPTH * (looks.agar + grain) / looks.depth) & self._inside

    def _pick(self, graded: Array, depths: Array, length: float, width: float, thinnest: float = 0) -> Array:
        """A mask of the blobs that are worms. One that was not a worm a frame ago must be shaped like one."""
        solid = _above(graded, 127)
        worms = np.zeros_like(solid)
        shortest = min(SHORTEST * length, max(TIPLESS * LENGTH_PX[0] / self.step, FEWEST_CELLS))
        for outline in cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            if len(outline) < 1.5 * shortest or cv2.contourArea(outline, True) > 0:  # A speck or a hole.
                continue
            x, y, w, h = cv2.boundingRect(outline)
            window = np.s_[y : y + h, x : x + w]
            blob = np.zeros((h + 2, w + 2), np.uint8)
            start = (int(outline[0, 0, 0]) - x, int(outline[0, 0, 1]) - y)
            area = cv2.floodFill(solid[window], blob, start, 0, flags=MARKING)[0]
            blob = blob[1:-1, 1:-1]
            depth = cv2.mean(depths[window], blob)[0] / DEPTH
            known = _share(blob, self._worms[window])
            grown = area > GROWN * FILL * length * width and depth > FAINT
            # Unless it moves, the shape of a slight one must bear it out.
            slight = depth < (FAINT if grown else SMALL_FAINT)
            if np.hypot(w, h) > GIANT * length:
                worm = known > KNOWN_GIANT or (
                    grown and area > GIANT_FILL * w * h and area > GIANT_WIDTHS * width * max(w, h)
                )
            elif known > KNOWN and not (slight and _share(blob, self._earlier[window]) > UNMOVED):
                worm = depth > KEPT_DEPTH
            else:
                whole = ribbon(graded[window] & cv2.dilate(blob, _square(3))) if depth > NEW_DEPTH else None
                worm = (
                    whole is not None
                    and (grown or (whole.width > thinnest and _larva(whole, length, width)))
                    and not _scratch(whole)
                )
            if worm:
                worms[window] |= blob
        return worms


def _above(levels: Array, level: int) -> Array:
    return cv2.threshold(levels, level, 255, cv2.THRESH_BINARY)[1]


def _share(blob: Array, mask: Array) -> float:
    return cv2.countNonZero(cv2.bitwise_and(blob, mask)) / cv2.countNonZero(blob)


def _larva(whole: Ribbon, length: float, width: float) -> bool:
    return (
        lone(whole, length, width) and whole.length > min(STOUT, LARVA_BUILD * length / width) * whole.width
    )


def _scratch(whole: Ribbon) -> bool:
    """Too slim for a worm or for two in file: a hair, or a stretch of the rim."""
    return whole.even and whole.length > SCRATCH * BUILD[1] * whole.width


def _square(side: float) -> Array:
    return np.ones((max(3, int(side) | 1),) * 2, np.uint8)


def _graded(depths: Array, reach: Array) -> Array:
    """Each cell against the deepest near it, so that a pale head has its edge where a dark trunk has."""
    reference = np.clip(cv2.dilate(depths, reach), np.uint8(PALEST * DEPTH), np.uint8(DEEPEST * DEPTH))
    return _stretched(
        cv2.divide(depths, reference, scale=DEPTH), GRADES[0] * DEPTH, 255 / (GRADES[1] * DEPTH)
    )


def _stretched(levels: Array, zero: float, gain: float) -> Array:
    return cv2.addWeighted(levels, gain, levels, 0, -gain * zero)
