"""Zones, and one animal's visits to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import shapely
from shapely import Geometry

from cagewatch.behavior.odometers import PER_UNIT, UNSEEN, Change, Mark, marks, runs, ticks
from cagewatch.values import Array

MAX_ZONES = 60  # Each is a bit of one whole number.
NUDGE = 1e-5 + 1.618e-5j  # Takes a place off a border, so that it is in just one of the zones that share it.
MARGINS_PER_DOUBLING = 4
MANY = 100  # Places, for which it pays to try the bounding box first.
SHELTER_REACH = 0.75  # Body lengths from a shelter at which the last of an animal is seen.
SHELTER_WAIT = ticks(1)  # A shorter dropout beside a shelter is no visit.


@dataclass(frozen=True)
class Zone:
    name: str
    shape: Geometry
    by: Literal["centre", "nose"] = "centre"
    shelter: bool = False
    """An animal that goes out of sight here is inside."""
    unless_on: Geometry | None = None
    """With its centre in this shape the animal is not in the zone: it climbs, and does not sniff."""

    def __post_init__(self) -> None:
        shapely.prepare([self.shape, self.unless_on])


@lru_cache(1024)
def _rim(shape: Geometry, level: float) -> Geometry:
    rim = shape.boundary.buffer(2 ** (level / MARGINS_PER_DOUBLING), quad_segs=4)
    shapely.prepare(rim)
    return rim


def _inside(shape: Geometry, places: Array) -> Array:
    x, y = places.real, places.imag
    if len(places) < MANY:
        return shapely.contains_xy(shape, x, y)
    left, top, right, bottom = shape.bounds
    inside = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
    inside[inside] = shapely.contains_xy(shape, x[inside], y[inside])
    return inside


class Visits:
    """For zones that go by the same point.

    The animal changes zones when it is past a border by a margin, and then all at once and from the moment of
    crossing. It is thus always where some real place is, and zones that divide the arena share out its time.
    """

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._zones = zones
        self._held: int | None = None
        self._since: dict[int, Mark] = {}
        self._cell, self._crossed = -1, Mark()
        """The zones that it is in to the letter, a bit for each, and since when."""
        self._last: tuple[complex, float, Mark] | None = None

    @property
    def active(self) -> list[str]:
        return [self._zones[bit].name for bit in self._since]

    def update(
        self,
        begun: Mark,
        place: Array,
        centre: Array,
        margin: Array,
        body: Array,
        before: Array,
        after: Array,
    ) -> list[Change]:
        """Take at least one row, with the marks before and after each. `begun` is the track's first mark."""
        place, changes = place / PER_UNIT + NUDGE, []
        cell = self.locate(place, centre / PER_UNIT)
        if self._last is None and before[0, UNSEEN] >= SHELTER_WAIT:  # It began out of sight.
            changes += self._hide(place[0], body[0], begun)
        else:
            changes += self.wait(Mark._make(before[0].tolist()))
        emerged = np.append(False, before[1:, UNSEEN] - after[:-1, UNSEEN] >= SHELTER_WAIT)
        first = runs(cell, emerged.cumsum())
        stays = len(first) == 1 and cell[0] == self._held
        firm = cell if stays else self.clear(place, margin / PER_UNIT)
        columns = first.tolist(), cell[first].tolist(), np.bitwise_or.reduceat(firm, first).tolist()
        for mark, row, now, sure in zip(marks(before[first]), *columns, strict=True):
            if emerged[row]:
                changes += self._hide(place[row - 1], body[row - 1], Mark._make(after[row - 1].tolist()))
            changes += self.cross(now, sure, mark)
        self._last = place[-1], body[-1], Mark._make(after[-1].tolist())
        return changes

    def cross(self, cell: int, sure: int, mark: Mark) -> list[Change]:
        """From the mark on it is in the zones that `locate` gave, and past the borders that `clear` did."""
        if cell != self._cell:
            self._cell, self._crossed = cell, mark
        return self._move(cell, self._crossed) if self._held is None or (cell ^ self._held) & sure else []

    def wait(self, now: Mark) -> list[Change]:
        """Nothing has been seen of the animal since the last update."""
        if self._last is None or now.unseen - self._last[2].unseen < SHELTER_WAIT:
            return []
        return self._hide(*self._last)

    def close(self, now: Mark) -> list[Change]:
        return self._move(0, now)

    def locate(self, place: Array, centre: Array) -> Array:
        """For each row, the zones that it is in."""
        cell = np.zeros(len(place), np.int64)
        for bit, zone in enumerate(self._zones):
            inside = _inside(zone.shape, place)
            if zone.unless_on is not None:
                inside &= ~_inside(zone.unless_on, centre)
            cell[inside] |= 1 << bit
        return cell

    def clear(self, place: Array, margin: Array) -> Array:
        """For each row, the zones from whose border it is clear."""
        clear = np.zeros(len(place), np.int64)
        levels = np.rint(np.log2(margin) * MARGINS_PER_DOUBLING)
        for level in np.unique(levels).tolist():
            rows = np.flatnonzero(levels == level)
            for bit, zone in enumerate(self._zones):
                clear[rows[~_inside(_rim(zone.shape, level), place[rows])]] |= 1 << bit
        return clear

    def _hide(self, place: complex, body: float, mark: Mark) -> list[Change]:
        point = shapely.Point(place.real, place.imag)
        near = [(zone.shape.distance(point), bit) for bit, zone in enumerate(self._zones) if zone.shelter]
        if not near or min(near)[0] > SHELTER_REACH * body / PER_UNIT:
            return []
        within = self._zones[min(near)[1]].shape.point_on_surface()
        self._cell = -1
        return self._move(sum(z.shape.contains(within) << bit for bit, z in enumerate(self._zones)), mark)

    def _move(self, cell: int, mark: Mark) -> list[Change]:
        self._held, left, entered = cell, [], []
        for bit, zone in enumerate(self._zones):
            if cell >> bit & 1 and bit not in self._since:
                self._since[bit] = mark
                entered.append(Change("zone", mark, None, zone.name))
            elif not cell >> bit & 1 and bit in self._since:
                left.append(Change("zone", self._since.pop(bit), mark, zone.name))
        return left + entered
