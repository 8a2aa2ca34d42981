"""The measures of one plate, online. The daemon and `cagewatch measure` both run this, and nothing else.

How the rows are cut into stretches makes no difference to the result.
"""

from typing import NamedTuple

import numpy as np

from cagewatch.behavior.odometers import PER_S, Change, Mark, all_ticks, ticks
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tracks import NOSE
from cagewatch.behavior.worms.rows import HEAD_UNKNOWN, WormRows
from cagewatch.behavior.worms.shape import contacts, posture, progress
from cagewatch.behavior.worms.worm import RULES, WormSubject
from cagewatch.behavior.zones import NUDGE, Visits
from cagewatch.values import Array

ADULT_CM = 0.1  # It stands in for the length of a worm that has only a centre.
BRIEF = ticks(0.7)  # No crawling worm's bends go half a wave in so long.


class Told(NamedTuple):
    """`others` are the worms that a contact has been with."""

    animal: str
    change: Change
    others: frozenset[str]


class Readings(NamedTuple):
    """A value for each row; unknown is NaN. Lengths are in the unit of the rows' places."""

    before: list[Mark]
    after: list[Mark]
    speed: Array
    """Head first is positive."""
    length: Array
    wavelength: Array
    amplitude: Array
    cm_per_unit: Array


class WormMeasures:
    """A worm that has gone is forgotten. If `lasting`, its odometers are kept in case it comes back."""

    def __init__(self, settings: MeasureSettings, *, lasting: bool = False) -> None:
        self._settings, self._longest = settings, ticks(settings.rules.max_gap_s)
        self.worms: dict[str, WormSubject] = {}
        self._lasting, self._gone = lasting, dict[str, Mark]()

    def update(self, rows: WormRows) -> tuple[Readings, list[Told]]:
        """Take at least one row, and only those that are known."""
        time, lines = all_ticks(rows.time_s), rows.midline
        shape, names = posture(lines, rows.widths), rows.animal.tolist()
        body = np.where(np.isnan(shape.length), self._assumed_body(rows), shape.length)
        worms, before, arrivals, ended = [], [], [], {}
        columns = time.tolist(), rows.centre.tolist(), rows.centre_cm.tolist(), body.tolist(), lines
        for row, (name, now, *sighting) in enumerate(zip(names, *columns, strict=True)):
            worm = self.worms.get(name)
            if worm is None or now - worm.mark.time > self._longest:
                last = worm.mark if worm else self._gone.pop(name, Mark())
                ended[row] = worm
                worm = self.worms[name] = WormSubject(self._settings, last._replace(time=now))
            worms.append(worm)
            before.append(worm.mark)
            arrivals.append(worm.arrive(now, *sighting))
        after, earlier, lags, midway = zip(*arrivals, strict=True)
        lag = np.array(lags)
        lag_s = np.where((lag > 0) & (rows.head != HEAD_UNKNOWN), lag / PER_S, np.nan)
        speed = progress(np.array(earlier), lines, shape.length, lag <= BRIEF) / lag_s

        touched: list[list[str]] = [[] for _ in names]
        for one, other in contacts(time, lines, shape.reach).tolist():
            touched[one].append(names[other])
            touched[other].append(names[one])
        shown = (speed / shape.length).tolist(), shape.span.tolist(), shape.coiled.tolist(), touched
        places, told = self._zones(rows, body), list[Told]()
        for row, (worm, *frame) in enumerate(zip(worms, after, midway, *shown, strict=True)):
            if old := ended.get(row):
                told += _told(names[row], old, old.finish())
            changes = worm.judge(*frame)
            if places:
                changes += worm.visit(*places[row], before[row])
            if changes:
                told += _told(names[row], worm, changes)

        curled = shape.coiled | (shape.span < RULES.unbent_span)  # Such a body has no axis to wave about.
        waves = (np.where(curled, np.nan, each) for each in (shape.wavelength, shape.amplitude))
        scale = rows.cm_per_unit()
        readings = Readings(before, [*after], speed, shape.length, next(waves), next(waves), scale)
        return readings, told + self.expire(float(rows.time_s[-1]))

    def expire(self, time_s: float) -> list[Told]:
        """End the bouts of the worms that have been unknown for too long."""
        oldest = ticks(time_s) - self._longest
        return self._end([name for name, worm in self.worms.items() if worm.mark.time < oldest])

    def finish(self) -> list[Told]:
        return self._end([*self.worms])

    def _end(self, names: list[str]) -> list[Told]:
        told = []
        for name in names:
            worm = self.worms.pop(name)
            told += _told(name, worm, worm.finish())
            if self._lasting:
                self._gone[name] = worm.mark
        return told

    def _assumed_body(self, rows: WormRows) -> float:
        return ADULT_CM if rows.layout.unit == "cm" else self._settings.rules.body_px

    def _zones(self, rows: WormRows, body: Array) -> list[tuple[int, int]]:
        """For each row, the zones that it is in and those whose border it is clear of, a bit for each."""
        if not (zones := self._settings.zones):
            return []
        cells, margin = np.zeros((2, len(rows)), np.int64), self._settings.rules.zone_margin_bodies * body
        head = np.where(np.isnan(rows.midline[:, 0]), rows.centre, rows.midline[:, 0])
        for bit, zone in enumerate(zones):
            place, visits = (head if zone.by == NOSE else rows.centre) + NUDGE, Visits([zone])
            cells |= np.array([visits.locate(place, rows.centre), visits.clear(place, margin)]) << bit
        return [*zip(*cells.tolist(), strict=True)]


def _told(name: str, worm: WormSubject, changes: list[Change]) -> list[Told]:
    return [Told(name, change, worm.met if change.kind == "contact" else frozenset()) for change in changes]
