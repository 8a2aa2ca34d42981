"""What the worms in a picture look like, found with no knowledge of their shade or size.

Both shades are tried at several scales and levels. A worm is a blob that, cut at half its own depth, is an
even ribbon of a worm's build, ends at its tips and stands out from the texture round it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.tracking.worms.ribbon import FILL, ribbon
from cagewatch.values import Array

SPAN = 41  # Cells. What is wider than this at one scale is agar.
WIDEST = 11  # Cells. A wider worm is left to the next scale.
BUILD = (6.0, 24.0)  # A worm's length in widths, from a blurred adult to a dauer larva.
STOUT = 8.0  # A row of eggs may be as slim as this.
LENGTH_PX = (18, 560)
STANDING = 4.0  # A worm's depth, in multiples of the roughness round it.
FAINTEST = 10  # Grey levels. Compression alone leaves ridges of a few.
RIVALS = 15  # Blobs of any shape for each one like a worm, beyond which its shape may be chance.
MOST = 12  # Blobs measured at one level, among the largest and again among the rest.

# The search.
SMALLEST_PICTURE, COARSEST = 12, 8  # Cells across the last picture that is tried, and pixels to its cell.
FIRST_LEVEL, NEXT_LEVEL = 0.6, 0.72  # Of the deepest mark of a shade, and of the level before.
OVER_GRAIN, LEVELS_SPAN = 1.5, 14  # Levels end at so many times the grain, or the deepest mark over this.
OUTLINE = (30, 50 * WIDEST)  # Cells round a blob that is worth measuring.
SLIM = 12  # Its outline's square is at least so many times its area.
FLICKER, MOVED = 6, 0.7  # A worm's edge has moved by so many times the usual change, and of the level.

# What a blob must be.
HALF_DEPTH = (0.36, 0.62)  # The level, to the blob's own depth. Some step of the ladder lies within.
THINNEST_TANGLE, TANGLE_STANDING = 3, 1.5  # Without a ribbon's shape: cells across, and times STANDING.
TANGLE_BUILD = 13  # A tangle's worms are taken to be at most so many widths long.
LOWER, GOES_ON = 0.55, 0.25  # At this share of the level, a worm's area grows by at most that share.
FEW = 3  # Among more blobs than this, fewer stout worms may be rows of eggs.
PLAIN_LEVELS = 4 * FAINTEST  # A worm as deep is never faint.
FAINT, SURE_TANGLE, SURE_RIBBON = 0.5, 0.6, 0.8  # Of the deepest mark.

# The usual worm.
SAME_WORM = 0.5  # Lengths between two findings of it.
TANGLE_WEIGHT = 0.15  # Beside a ribbon's.
PEER = 0.6  # Of the usual depth. Paler findings may be tracks.


@dataclass(frozen=True)
class Looks:
    """Of the usual worm on a plate."""

    bright: bool
    depth: float
    """Grey levels between its trunk and the agar."""
    agar: float
    length_px: float
    width_px: float
    thinnest_px: float
    """The width of the youngest."""
    measured: bool
    """False if only coils or clusters showed, so that the length is a guess."""


class Found(NamedTuple):
    """A blob that may be a worm, in pixels and grey levels."""

    x: float
    y: float
    length: float
    width: float
    agar: float
    depth: float
    even: bool


def relief(picture: Array, bright: bool, span: int) -> tuple[Array, Array]:
    """How far each cell stands out, and the agar: the picture without what is narrower than `span`."""
    worms, glints = (cv2.MORPH_OPEN, cv2.MORPH_CLOSE) if bright else (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    coarse = span > SPAN  # Then a quarter of the cells will do.
    if coarse:
        plain, span = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR), span // 2 | 1
    else:
        plain = cv2.medianBlur(picture, 3)
    # Specks of the other shade go first, or the agar between two of them would stand out.
    plain = cv2.morphologyEx(plain, glints, np.ones((5, 5), np.uint8))
    # Without a margin, the dim end of a slope of light would pass for a ridge.
    half = span // 2
    padded = cv2.copyMakeBorder(plain, half, half, half, half, cv2.BORDER_REPLICATE)
    agar = cv2.morphologyEx(padded, worms, np.ones((span, span), np.uint8))[half:-half, half:-half]
    if coarse:
        agar = cv2.resize(agar, picture.shape[::-1])
    return cv2.subtract(picture, agar) if bright else cv2.subtract(agar, picture), agar


def survey(image: Array, inside: Array, earlier: Array) -> Looks | None:
    """None if nothing within the mask looks like a worm. A doubtful one must have moved since `earlier`."""
    change = cv2.absdiff(image, cv2.convertScaleAbs(earlier, alpha=(image.mean() + 1) / (earlier.mean() + 1)))
    found: dict[bool, list[Found]] = {False: [], True: []}
    scale, picture = 1, cv2.GaussianBlur(image, (3, 3), 0.6)
    while min(picture.shape) >= SMALLEST_PICTURE and scale <= COARSEST:
        mask = cv2.resize(inside, picture.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        coarse = cv2.medianBlur(np.ascontiguousarray(picture[::4, ::4]), 17)
        usual = cv2.resize(coarse, picture.shape[::-1])
        # The gap between two dark worms is a bright ridge, but no brighter than the agar usually is.
        beyond = {True: cv2.subtract(picture, usual), False: cv2.subtract(usual, picture)}
        depths = {
            bright: np.minimum(relief(picture, bright, SPAN)[0], beyond[bright]) * mask for bright in found
        }
        deepest = max(float(shade.max()) for shade in depths.values())
        for bright, worms in found.items():
            worms.extend(_worms(depths[bright], picture, change[::scale, ::scale], scale, deepest))
        scale, picture = 2 * scale, cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shades = [_usual(bright, np.array(worms)) for bright, worms in found.items() if worms]
    return max(shades, key=lambda shade: shade[0])[1] if shades else None


def _usual(bright: bool, found: Array) -> tuple[float, Looks]:
    """The weight of the evidence for worms of one shade, and their looks."""
    # The same worm shows at several scales and levels, and parts of it may pass for small worms.
    x, y, length, *_, depth, even = found.T
    order = np.lexsort((-length * depth**0.5, -even))
    places = (x + 1j * y)[order]
    repeated = np.triu(np.abs(places[:, None] - places) < SAME_WORM * length[order, None], 1).any(0)
    _, _, length, width, agar, depth, even = found[order[~repeated]].T
    weight = depth**3 * length * np.where(even, 1, TANGLE_WEIGHT)
    peers = depth > PEER * _median(depth, weight)
    measured = bool(even[peers].any())
    peers &= even == measured
    thinnest = np.percentile(width[peers], 10)
    medians = (_median(values[peers], weight[peers]) for values in (depth, agar, length, width))
    depth, agar, length, width = medians
    return weight.sum(), Looks(bright, depth, agar, length, width, float(thinnest), measured)


def _median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _worms(depths: Array, picture: Array, change: Array, scale: int, deepest: float) -> Iterator[Found]:
    """Those of one shade at one scale. `deepest` is the strongest mark of either shade."""
    level, grain = FIRST_LEVEL * float(depths.max()), float(np.percentile(depths[::3, ::3], 75))
    flicker = FLICKER * float(np.median(change[::5, ::5]))
    while level > max(FAINTEST / 2, OVER_GRAIN * grain, deepest / LEVELS_SPAN):
        outlines, _ = cv2.findContours((depths > level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        long = [o for o in outlines if OUTLINE[0] < len(o) < OUTLINE[1]]
        # A hole's area is positive.
        slim = [o for o in long if 0 < -cv2.contourArea(o, True) < len(o) ** 2 / SLIM]
        slim.sort(key=cv2.contourArea, reverse=True)
        # On a sparse plate the worms are the largest blobs; on a dense one those are clusters.
        tried = slim[:MOST] + slim[MOST :: 1 + len(slim) // MOST]
        worms = [(o, worm) for o in tried if (worm := _measure(o, depths, picture, level, scale))]
        crowded = len(worms) < MOST / 2 and len(outlines) > RIVALS * max(2, len(worms))
        for outline, worm in worms:
            # Among hundreds of marks as deep, a few have a worm's shape by chance, a row of eggs looks
            # like a stout worm and the lit edge of a track like a faint one.
            # Those are believed once they move.
            chance = crowded and not (worm.even and worm.depth > SURE_RIBBON * deepest)
            eggs = worm.length < STOUT * worm.width and len(worms) < FEW < len(outlines)
            faint = worm.depth < min(PLAIN_LEVELS, FAINT * deepest)
            x, y = outline.reshape(-1, 2).astype(int).T
            moved = np.percentile(change[y, x], 75) > max(MOVED * level, flicker)
            if (moved or not (chance or eggs or faint)) and (worm.even or worm.depth > SURE_TANGLE * deepest):
                yield worm
        level *= NEXT_LEVEL


def _measure(outline: Array, depths: Array, picture: Array, level: float, scale: int) -> Found | None:
    x, y, w, h = cv2.boundingRect(outline)
    margin = 6 + max(w, h) // 5
    left, top = max(x - margin, 0), max(y - margin, 0)
    window = np.s_[top : y + h + margin, left : x + w + margin]
    crop = depths[window]
    within = cv2.drawContours(np.zeros_like(crop), [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
    blob = np.minimum(within, crop > level)
    values = np.sort(crop[blob > 0])
    depth = float(values[len(values) * 3 // 4])
    if depth < FAINTEST or not HALF_DEPTH[0] < level / depth < HALF_DEPTH[1]:
        return None
    near = cv2.dilate(blob, np.ones((3, 3), np.uint8))
    around = cv2.dilate(near, np.ones((5, 5), np.uint8)) == 0
    if not around.any() or depth < STANDING * (rough := np.percentile(crop[around], 80)):
        return None
    whole = ribbon(cv2.convertScaleAbs(crop * near, alpha=127.5 / level))
    if whole is None:
        return None
    length, width = whole.length, whole.width
    if not whole.even:
        inward = cv2.distanceTransform(blob, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        width = 2 * float(np.percentile(inward[blob > 0], 85))
        length = len(values) / (FILL * width)
        if (
            not BUILD[0] + 1 < length / width < 2 * BUILD[1]
            or width < THINNEST_TANGLE
            or depth < TANGLE_STANDING * STANDING * rough
        ):
            return None
        length = min(length, TANGLE_BUILD * width)
    if not (BUILD[0] < length / width < BUILD[1] and LENGTH_PX[0] < length * scale < LENGTH_PX[1]):
        return None
    if width > WIDEST or (scale > 1 and width < WIDEST / 3):
        return None
    # A stretch of an old track or of the rim goes on at a lower level; a worm stops.
    _, labels = cv2.connectedComponents((crop > LOWER * level).view(np.uint8))
    wider = labels == labels[outline[0, 0, 1] - top, outline[0, 0, 0] - left]
    if np.count_nonzero(wider & around) > GOES_ON * len(values):
        return None
    agar = float(np.median(picture[window][around]))
    return Found(
        (x + w / 2) * scale, (y + h / 2) * scale, length * scale, width * scale, agar, depth, whole.even
    )
