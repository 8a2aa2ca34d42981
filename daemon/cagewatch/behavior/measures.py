"""The measures of one arena, online. The daemon and `cagewatch measure` both run this, and nothing else.

How the tracks are cut into stretches makes no difference to the result, only to when it is known.
"""

from typing import NamedTuple

import numpy as np

from cagewatch.behavior.gate import BRIDGE
from cagewatch.behavior.odometers import PER_UNIT, Change, all_ticks, ticks
from cagewatch.behavior.series import steps_of
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.social import Company, company
from cagewatch.behavior.subject import Followed, Subject
from cagewatch.behavior.tracks import NOSE, NOWHERE, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.values import Array, Now

SKIPPED_FRAMES = 3  # A step so many times as long as the one before is a gap, unless it is short anyway.


class Progress(NamedTuple):
    """What one stretch has added. The lists are by animal."""

    steps: list[Array]
    """By frame, what it adds to each field of a `Mark`. For `time`, that is the time that it covers."""
    changes: list[list[Change]]
    company: Company | None
    body: Array
    """By frame and animal, the length that the rules were scaled by."""


class Measures:
    def __init__(self, settings: MeasureSettings, layout: Layout) -> None:
        if NOSE not in layout.points and (zones := [z.name for z in settings.zones if z.by == NOSE]):
            raise InputError(
                f'the zone {zones[0]} goes by the nose, which these tracks lack. Set by = "centre".'
            )
        self._rules = settings.rules
        self._subjects = [Subject(settings, animal) for animal in range(len(layout.animals))]
        self._time: int | None = None
        self._step = ticks(self._rules.max_gap_s)
        self._per_cm: float | None = None

    def update(self, tracks: Tracks) -> Progress:
        """Take at least one frame."""
        time = all_ticks(tracks.time_s)
        cover, known, body = self._cover(time), tracks.known, self._body(tracks)
        followed = [
            subject.follow(tracks, time, cover, known[:, animal], body[:, animal])
            for animal, subject in enumerate(self._subjects)
        ]
        others = self._company(tracks, body, followed) if len(followed) > 1 else None
        for animal, (subject, (_, changes, walk)) in enumerate(zip(self._subjects, followed, strict=True)):
            if others and walk:
                changes += subject.meet(walk, others.contact[:, animal], others.following[:, animal])
            changes += subject.expire()
        return Progress([each.steps for each in followed], [each.changes for each in followed], others, body)

    def finish(self) -> list[list[Change]]:
        return [subject.finish() for subject in self._subjects]

    def now(self) -> tuple[Now, ...]:
        return tuple(subject.now() for subject in self._subjects)

    def _cover(self, time: Array) -> Array:
        """A frame stands for the time since the one before, unless that is a gap."""
        step = steps_of(time, time[0] if self._time is None else self._time)
        earlier = np.concatenate([[self._step], step])
        earlier[earlier == 0] = longest = ticks(self._rules.max_gap_s)
        self._time, self._step = time[-1], earlier[-1]
        return np.where(
            step > np.minimum(np.maximum(SKIPPED_FRAMES * earlier[:-1], BRIDGE), longest), 0, step
        )

    def _company(self, tracks: Tracks, body: Array, followed: list[Followed]) -> Company:
        believed, travel = np.zeros(body.shape, bool), np.full(body.shape, NOWHERE)
        for animal, each in enumerate(followed):
            if walk := each.walk:
                believed[walk.rows, animal] = True
                travel[walk.rows, animal] = np.where(walk.way.moving, walk.way.velocity / PER_UNIT, NOWHERE)
        return company(tracks, believed, body, travel, self._rules)

    def _body(self, tracks: Tracks) -> Array:
        """The tracks' own length, or else the assumed one."""
        if (given := tracks.body > 0).all():
            return tracks.body
        if self._per_cm is None:
            self._per_cm = tracks.units_per_cm()
        assumed = self._rules.body_px if self._per_cm is None else self._rules.body_cm * self._per_cm
        return np.where(given, tracks.body, assumed)
