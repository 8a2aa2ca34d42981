"""The measures of one animal: its path, and the bouts, visits and rotations that follow from it."""

from typing import NamedTuple

import numpy as np

from cagewatch.behavior.bouts import Bouts
from cagewatch.behavior.gate import Gate
from cagewatch.behavior.odometers import (
    DISTANCE,
    DISTANCE_CM,
    OBSERVED,
    PER_UNIT,
    ROW,
    TIME,
    UNSEEN,
    Change,
    Mark,
    ticks,
)
from cagewatch.behavior.path import PathFilter, Seen, Way, whole
from cagewatch.behavior.series import latch
from cagewatch.behavior.settings import SOCIAL, STILL, MeasureSettings
from cagewatch.behavior.tracks import ABSENT, HIDDEN, NOSE, Tracks
from cagewatch.behavior.turning import Turning
from cagewatch.behavior.zones import Visits
from cagewatch.values import Array, Now

MOVING_S, CONTACT_S, FOLLOWING_S = 0.1, 0.2, 0.5  # The shortest bouts.
MARGIN_JITTERS = 5  # Jitter alone takes an animal on a border so far past it once in three million frames.


class Walk(NamedTuple):
    """The frames of a stretch in which the animal is believed, and the marks before and after each."""

    rows: Array
    seen: Seen
    way: Way
    before: Array
    after: Array


class Followed(NamedTuple):
    """What one stretch has shown of the animal."""

    steps: Array
    """By frame, what it adds to the odometers."""
    changes: list[Change]
    """Those that are now certain."""
    walk: Walk | None


class Subject:
    """For each stretch, call `follow`, then `meet` if there are others, and then `expire`."""

    def __init__(self, settings: MeasureSettings, animal: int) -> None:
        self._rules = rules = settings.rules
        self._animal, self._gate, self._path, self._turning = animal, Gate(), PathFilter(rules), Turning()
        self._bouts = {
            "moving": Bouts({"moving": MOVING_S}, rules),
            "still": Bouts({kind: getattr(rules, f"{kind}_s") for kind in STILL}, rules),
            "contact": Bouts({"contact": CONTACT_S}, rules),
            "following": Bouts({"following": FOLLOWING_S}, rules),
        }
        by_point = {by: [zone for zone in settings.zones if zone.by == by] for by in ("centre", NOSE)}
        self._visits = {by: Visits(zones) for by, zones in by_point.items() if zones}
        self._begun: Mark | None = None
        self._mark = Mark()
        self._handled = False
        """There has been a disturbance since it was last seen, so if it is absent it was taken out."""
        self._recent = np.zeros((0, len(Mark._fields)), np.int64)
        """The marks after the latest frames in which it was believed."""
        self._walk: Walk | None = None
        """That of the latest stretch, for `now`."""

    def follow(self, tracks: Tracks, time: Array, cover: Array, known: Array, body: Array) -> Followed:
        begun = self._begun = self._begun or Mark(int(time[0]))
        rows, seen = self._believe(tracks, time, cover, np.flatnonzero(known), body)
        state = tracks.state[:, self._animal]
        handled = latch(tracks.disturbed, known, self._handled)
        self._handled = handled[-1]
        steps = np.zeros((len(time), len(Mark._fields)), np.int64)
        steps[:, ROW], steps[rows, OBSERVED] = 1, seen.cover
        steps[:, UNSEEN] = cover * (((state == HIDDEN) | ((state == ABSENT) & ~handled)) & ~tracks.disturbed)
        way = self._path.follow(seen) if len(rows) else None
        if way:
            steps[rows, DISTANCE], steps[rows, DISTANCE_CM] = way.distance, way.distance_cm
        after = steps.cumsum(axis=0) + self._mark
        after[:, TIME], steps[:, TIME] = time, cover
        self._mark = Mark._make(after[-1].tolist())
        walk = self._walk = Walk(rows, seen, way, (after - steps)[rows], after[rows]) if way else None
        changes = (
            self._judge(walk) + self._visit(walk, tracks, begun) + self._turn(walk, tracks) if walk else []
        )
        changes += [each for visits in self._visits.values() for each in visits.wait(self._mark)]
        return Followed(steps, changes, walk)

    def meet(self, walk: Walk, contact: Array, following: Array) -> list[Change]:
        rows, _, way, before, after = walk
        return [
            change
            for kind, holds in zip(SOCIAL, (contact, following), strict=True)
            for change in self._bouts[kind].update(holds[rows], way.spell, before, after, after[:, OBSERVED])
        ]

    def expire(self) -> list[Change]:
        """End the bouts of an animal that has been unknown for too long."""
        if len(self._recent) and self._mark.time - self._recent[-1, TIME] <= ticks(self._rules.max_gap_s):
            return []
        return [change for bouts in self._bouts.values() for change in bouts.close()]

    def finish(self) -> list[Change]:
        bouts = [change for bouts in self._bouts.values() for change in bouts.close()]
        return bouts + [change for visits in self._visits.values() for change in visits.close(self._mark)]

    def now(self) -> Now:
        """As far as is certain at the last frame."""
        zones = frozenset(name for visits in self._visits.values() for name in visits.active)
        if not self._walk or self._walk.after[-1, ROW] != self._mark.row:
            return Now(False, None, None, zones, frozenset())
        kinds = {kind for bouts in self._bouts.values() for kind in bouts.active} - {"moving"}
        way, body = self._walk.way, self._walk.seen.body[-1]
        speed_cm_s = None if np.isnan(way.speed_cm[-1]) else float(way.speed_cm[-1]) / PER_UNIT
        kinds.add("moving" if way.moving[-1] else "resting")
        return Now(True, float(abs(way.velocity[-1]) / body), speed_cm_s, zones, frozenset(kinds))

    def _believe(
        self, tracks: Tracks, time: Array, cover: Array, rows: Array, body: Array
    ) -> tuple[Array, Seen]:
        animal = self._animal
        centre, body = whole(tracks.centre[:, animal]), whole(body)
        if len(rows):
            rows = rows[
                self._gate.admit(time[rows], centre[rows], self._rules.max_speed_bodies_s * body[rows])
            ]
        places = centre[rows], whole(tracks.centre_cm[rows, animal]), whole(tracks.points[rows, animal])
        return rows, Seen(time[rows], cover[rows], *places, body[rows], tracks.body_change[rows, animal])

    def _judge(self, walk: Walk) -> list[Change]:
        """Speed and stillness look back by a lag, so rest began that long before it shows."""
        rows, _, way, before, after = walk
        recent = np.concatenate([self._recent, after])
        lagged = recent[np.arange(len(recent) - len(rows), len(recent)) - way.lagged]
        self._recent = recent[-1 - way.lagged[-1] :]
        observed = after[:, OBSERVED]
        moving = self._bouts["moving"].update(way.moving, way.spell, before, lagged, observed)
        return moving + self._bouts["still"].update(way.still, way.spell, lagged, after, observed)

    def _visit(self, walk: Walk, tracks: Tracks, begun: Mark) -> list[Change]:
        rows, seen, way, before, after = walk
        changes = []
        for by, visits in self._visits.items():
            place = whole(tracks.point(NOSE)[rows, self._animal]) if by == NOSE else seen.centre
            margin = np.maximum(self._rules.zone_margin_bodies * seen.body, MARGIN_JITTERS * way.jitter)
            if (known := np.isfinite(place)).any():
                columns = place, seen.centre, margin, seen.body, before, after
                changes += visits.update(begun, *(column[known] for column in columns))
        return changes

    def _turn(self, walk: Walk, tracks: Tracks) -> list[Change]:
        rows, _, way, _, after = walk
        heading_deg = tracks.heading_deg[rows, self._animal]
        if not tracks.layout.points:
            travel_deg = np.where(way.moving, np.angle(way.velocity, deg=True), np.nan)
            heading_deg = np.where(np.isnan(heading_deg), travel_deg, heading_deg)
        changes, mirrored = [], self._rules.from_below != tracks.layout.y_up
        for row, clockwise in self._turning.count(heading_deg, way.spell, way.still):
            mark = Mark._make(after[row].tolist())
            changes.append(Change("rotation_ccw" if clockwise == mirrored else "rotation_cw", mark, mark))
        return changes
