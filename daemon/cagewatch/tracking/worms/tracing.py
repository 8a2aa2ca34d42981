"""Midlines of the worms in one blob, from that picture alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from cagewatch.values import Array

POINTS = 25


@dataclass(frozen=True)
class Trace:
    """A midline from one tip to the other, in cells. Which tip is the head is not known."""

    points: Array
    widths: Array
    clean: bool
    """The blob is this one worm, touching neither itself nor another."""


def spaced(line: Array, count: int) -> Array:
    along = np.concatenate(([0], np.cumsum(np.abs(np.diff(line)))))
    return np.interp(np.linspace(0, along[-1], count), along, line)


def trace(body: Array, length: float, width: float) -> list[Trace]:
    zoom = max(1, round(10 / width))
    fine = cv2.resize(body, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    outlines, _ = cv2.findContours((fine > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return []
    outline = max(outlines, key=len)[:, 0] @ (1, 1j)
    if len(outline) < 0.5 * length * zoom:
        return []
    ring = spaced(np.append(outline, outline[0]), 201)[:-1]
    chord = np.abs(np.roll(ring, 7) - np.roll(ring, -7)) + np.abs(np.roll(ring, 3) - np.roll(ring, -3))
    first = chord.argmin()
    ring, chord = np.roll(ring, -first), np.roll(chord, -first)
    second = 70 + chord[70:130].argmin()
    left, right = ring[: second + 1], np.append(ring[second:], ring[0])[::-1]
    middle = (spaced(left, POINTS) + spaced(right, POINTS)) / 2
    for _ in range(3):
        a, b = (side[np.abs(middle[:, None] - side).argmin(1)] for side in (left, right))
        middle = spaced((a + b) / 2, POINTS)
    widths = (np.abs(a - b) + 1) / zoom
    middle = (middle + 0.5 + 0.5j) / zoom - 0.5 - 0.5j
    long = np.abs(np.diff(middle)).sum()
    if long < 4 * widths.max() and long < 0.5 * length:
        return []
    clean = len(outlines) == 1 and widths.max() < 1.5 * np.median(widths) and long > 6 * widths.max()
    return [Trace(np.column_stack((middle.real, middle.imag)), widths, bool(clean))]
