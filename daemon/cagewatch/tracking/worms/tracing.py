"""Midlines of the worms in one blob, from that picture alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from cagewatch.tracking.worms.ribbon import FILL, Ribbon, ribbon
from cagewatch.tracking.worms.tangles import untangle
from cagewatch.values import Array

SHORTEST = 16  # Cells. Of a worm of 25 px, the tips may be too thin to show.
SHORT = 0.7  # Of the usual length, where that is less than SHORTEST.
USUAL_BUILD = (0.8, 1.3)  # A lone worm's length in widths, to the usual worm's.
ONE_WIDE, STOUTEST = 1.3, 6.5  # A stouter one is no wider than so many worms, and so many of its widths long.
ONE_LONG = 1.35  # A slimmer one is no longer than so many worms.
TANGLED = 0.55  # Worms' worth of area, from which a blob is untangled.
PART, PART_BUILD = (0.45, 1.5), 4.5  # What else counts as one worm: in usual lengths, and in its own widths.
YOUNGER, OLDER = 0.6, 1.7  # A tangle's strands, to the usual width, that are plainly of another age,
YOUNGER_AREA, OLDER_AREA = 1.4, 0.8  # if it also has the area of so many such worms.


@dataclass(frozen=True)
class Trace:
    """A midline from one tip to the other, in cells. Which tip is the head is not known."""

    points: Array
    widths: Array
    clean: bool
    """The blob is this one worm, touching neither itself nor another."""


def trace(body: Array, length: float, width: float) -> list[Trace]:
    """The worms in a crop of `Evidence.body` that holds one blob, given the usual worm's size in cells."""
    whole = ribbon(body)
    if whole is None:
        return []
    if lone(whole, length, width):
        return [_trace(whole.points, whole.widths, True)]
    worms = np.count_nonzero(body > 127) / (FILL * length * width)
    size = _size(body, length, width, worms)
    if worms > TANGLED * size**2 and (tangle := untangle(body, size * length, size * width)):
        return [_trace(points, widths, False) for points, widths in tangle]
    # Part of a worm, or one of another size with an egg against it.
    if whole.length > max(PART[0] * length, PART_BUILD * whole.width) and whole.length < PART[1] * length:
        return [_trace(whole.points, whole.widths, False)]
    return []


def lone(whole: Ribbon, length: float, width: float) -> bool:
    """It is built like the usual worm, whatever its age: two abreast are too stout, two in file too slim."""
    build = (whole.length / whole.width) / (length / width)
    return (
        whole.even
        and whole.length > min(SHORTEST, SHORT * length)
        and (
            build > USUAL_BUILD[0]
            or (whole.width < ONE_WIDE * width and whole.length > STOUTEST * whole.width)
        )
        and (build < USUAL_BUILD[1] or whole.length < ONE_LONG * length)
    )


def _size(body: Array, length: float, width: float, worms: float) -> float:
    """Of the worms in a tangle, to the usual one: 1 unless its strands are plainly of another age."""
    inward = cv2.distanceTransform(np.pad(body > 127, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    ridge = inward[(inward > 0) & (inward == cv2.dilate(inward, np.ones((3, 3), np.uint8)))]
    thin, thick = (2 * np.percentile(ridge, (40, 70)) - 0.5) / width
    if thick < YOUNGER and worms > YOUNGER_AREA * thick**2 and thick * length > SHORTEST:
        return float(thick)
    return float(thin) if thin > OLDER and worms > OLDER_AREA * thin**2 else 1.0


def _trace(points: Array, widths: Array, clean: bool) -> Trace:
    return Trace(np.column_stack((points.real, points.imag)), widths, clean)
