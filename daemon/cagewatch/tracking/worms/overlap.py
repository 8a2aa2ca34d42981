"""The overlap term: pixels that another worm, or another part of the same worm, has claimed."""

from typing import NamedTuple

import numpy as np

from cagewatch.curves import POINTS, lengths
from cagewatch.values import Array

NEIGHBOURS = 3  # The other worms that a fit takes into account.
APART = 5  # Points along the body. Nearer ones cannot be folded on to each other.
CROWDING = 1.15  # The cost of an area that is covered twice. Over 1, as worms would rather lie side by side.
FAR = np.float32(1e9)
_INDEX = np.arange(POINTS)


class Bodies(NamedTuple):
    """A row for each."""

    lines: Array
    radii: Array

    @property
    def widths(self) -> Array:
        return 2 * self.radii.max(axis=1, keepdims=True)

    def take(self, rows: Array) -> "Bodies":
        return Bodies(self.lines[rows], self.radii[rows])


def kin(places: Array, claiming: Array = _INDEX >= 0) -> Array:
    """For `claims`: which of a body's own points may claim points that lie at these indices along it."""
    return np.where((abs(_INDEX[:, None] - places) < APART) | ~claiming[:, None], FAR, 0).astype(np.float32)


def claims(points: Array, own: Bodies, barred: Array, others: Bodies, near: Array) -> Array:
    """From 0 to 1 for each row's points. `near` holds its rows in `others`, filled up with -1."""
    reach = _squared(points, own.lines, own.radii)
    reach += barred
    least = reach.min(axis=1)
    for column in near.T:
        if len(rows := (column >= 0).nonzero()[0]):
            least[rows] = np.minimum(
                least[rows], _squared(points[rows], *others.take(column[rows])).min(axis=1)
            )
    # Near an edge, d^2 - r^2 is the distance from that edge times the width.
    return (0.5 - 2.5 * least / own.widths**2).clip(0, 1)


def shared_area(first: Bodies, second: Bodies | None = None) -> Array:
    """In square pixels, at each point of the first bodies: with the second row by row, or with themselves."""
    other = first if second is None else second
    squared = _squared(first.lines, other.lines, np.zeros_like(other.radii))
    if second is None:
        squared += _OWN
    nearest = squared.argmin(axis=1)
    gaps = np.sqrt(np.maximum(np.take_along_axis(squared, nearest[:, None], 1)[:, 0], 0))
    radii = np.take_along_axis(other.radii, nearest, 1)
    across = np.clip(first.radii + radii - gaps, 0, 2 * np.minimum(first.radii, radii))
    return across * (lengths(first.lines) / (POINTS - 1))[:, None] / (2 if second is None else 1)


def _squared(points: Array, lines: Array, radii: Array) -> Array:
    """Squared distance less squared radius, by row, point of the line, and point."""
    origin = lines[:, POINTS // 2, None]  # Or single precision would not do.
    p, q = points - origin, lines - origin
    left = np.stack([q.real, q.imag, q.real**2 + q.imag**2 - radii**2, np.ones_like(radii)], axis=2)
    right = np.stack([-2 * p.real, -2 * p.imag, np.ones_like(p.real), p.real**2 + p.imag**2], axis=1)
    return left @ right


_OWN = kin(_INDEX)
