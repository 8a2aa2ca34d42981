"""The midline of a blob taken as one ribbon: halfway between the two sides of its outline.

Points are complex numbers here, x + iy.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cagewatch.curves import lengths
from cagewatch.values import MIDLINE_POINTS, Array

ENLARGED = 9  # Cells across a blob once it is enlarged, so that its outline is not a staircase.
RING = 240  # Points round an outline.
BULGE = 1.4  # The widest part of a lone worm, to its trunk.
PINCH = 0.55  # The narrowest part of its trunk, likewise. A chain of eggs has necks.
FILL = 0.8  # A worm's area, to its length times the width of its trunk.
LEAST_AREA, LEAST_OUTLINE = 8, 12  # Cells. Less has no two sides.
LONGEST_OUTLINE = 2.35  # Lengths. A longer one goes round a branch.
AREA_ERROR = 0.15  # The share by which the ribbon's area may miss the blob's.
TRUNK = slice(MIDLINE_POINTS // 4, -(MIDLINE_POINTS // 4))

_AROUND = np.arange(RING)


@dataclass(frozen=True)
class Ribbon:
    points: Array
    widths: Array
    length: float
    width: float
    """Of the trunk."""
    even: bool
    """It accounts for the whole blob, and has no hole, bulge or neck."""


def spaced(line: Array, count: int = MIDLINE_POINTS) -> Array:
    """Points at equal distances along a line, from end to end."""
    along = np.zeros(len(line))
    np.cumsum(np.abs(line[1:] - line[:-1]), out=along[1:])
    return np.interp(np.arange(count) * (along[-1] / (count - 1)), along, line)


def ribbon(body: Array) -> Ribbon | None:
    """Of the largest blob in a graded picture whose edges are at 128."""
    area = np.count_nonzero(body > 127)
    if area < LEAST_AREA:
        return None
    zoom = max(1, round(ENLARGED / (area / 10) ** 0.5))
    padded = cv2.copyMakeBorder(body, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    fine = cv2.resize(padded, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    outlines, _ = cv2.findContours((fine > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not outlines or len(outline := max(outlines, key=len)) < LEAST_OUTLINE:
        return None
    left, right = _sides(outline.reshape(-1, 2) @ np.array((1, 1j)))
    middle = (spaced(left) + spaced(right)) / 2
    for _ in range(3):
        # The outer side of a bend is the longer one, so equal shares of the sides do not face each other.
        a, b = (side[np.abs(middle[:, None] - side).argmin(1)] for side in (left, right))
        middle = spaced((a + b) / 2)
    # An outline runs through the centres of the last cells within the edge.
    widths = (np.abs(a - b) + 0.9) / zoom
    middle = (middle + 0.5 + 0.5j) / zoom - 1.5 - 1.5j
    length, trunk = float(lengths(middle)), np.sort(widths[TRUNK])
    width = float(trunk[len(trunk) // 2])
    even = (
        sum(len(other) > ENLARGED * 1.5 for other in outlines) == 1
        and widths.max() < BULGE * width
        and trunk[0] > PINCH * width
        and len(outline) < LONGEST_OUTLINE * length * zoom
        and abs(widths.mean() * length / area - 1) < AREA_ERROR
    )
    return Ribbon(middle, widths, length, width, bool(even))


def _sides(outline: Array) -> tuple[Array, Array]:
    """Cut at the two sharpest points that lie about opposite each other."""
    ring = spaced(np.append(outline, outline[0]), RING + 1)[:-1]
    ring = (ring[_AROUND - 1] + 2 * ring + ring[_AROUND + 1 - RING]) / 4
    blunt = np.zeros(RING)
    for reach in (4, 10):
        # Signed, for the inside of a tight bend is as sharp as a tip.
        blunt += np.angle(
            (ring[_AROUND + reach - RING] - ring) * (ring - ring[_AROUND - reach]).conj()
        ) * -np.sign((ring.conj() * ring[_AROUND + 1 - RING]).imag.sum())
    first = blunt.argmin()
    order = (np.arange(RING + 1) + first) % RING
    ring, near = ring[order], RING * 3 // 8
    second = near + blunt[order[near:-near]].argmin()
    return ring[: second + 1], ring[second:][::-1]
