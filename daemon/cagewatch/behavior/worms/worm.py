"""One worm from frame to frame: its odometers, and the bouts that follow from what its midlines show."""

import math
from collections import deque
from typing import NamedTuple

from cagewatch.behavior.gate import BRIDGE
from cagewatch.behavior.measures import SKIPPED_FRAMES
from cagewatch.behavior.odometers import Change, Mark, ticks
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.zones import Visits
from cagewatch.values import Array

WORM_PER_UNIT = 1_000_000  # A worm's odometers count so many to a pixel or a centimetre.


class WormRules(NamedTuple):
    look_s: float = 0.2  # Bouts are judged so often, so that a faster camera finds the same ones.
    lag_s: float = 0.4  # Speed compares the worm with itself so long ago: a fifth of a crawling wave.
    start_bodies_s: float = 0.04  # 40 µm/s in an adult, which crawls at 100 to 300.
    stop_bodies_s: float = 0.02
    gait_s: float = 0.6  # A head that casts about draws back for less.
    posture_s: float = 0.4  # Two looks, so that one bad fit is no event.
    omega_span: float = 0.35  # Body lengths from head to tail, in an arc of 255 degrees. Crawling has 0.8.
    unbent_span: float = 0.5
    dead_band_bodies: float = 0.03  # A pixel of the smallest worm. The mean of its points jitters less.


RULES = WormRules()
EARLY = ticks(0.015)  # By which a frame may miss a time and still count: under a frame at 60 a second.
LOOK = ticks(RULES.look_s)
LAG = ticks(RULES.lag_s) - EARLY


class Held:
    """Which of some kinds of bout goes on, if any. A change counts once it has lasted, and from its onset."""

    def __init__(self, least_s: float) -> None:
        self._least = ticks(least_s) - EARLY
        self.kind: str | None = None
        self.latest: str | None = None
        self._start = self._onset = self._left = Mark()
        self._lasted = self._away = 0

    def update(self, kind: str | None, onset: Mark, cover: int, changes: list[Change]) -> None:
        if kind != self.latest:
            self.latest, self._onset, self._lasted = kind, onset, 0
        self._lasted += cover
        if kind == self.kind:
            self._away = 0
            return
        if not self._away:
            self._left = onset
        self._away += cover
        if self._away >= self._least:
            changes += self.close(onset)
            self.kind = None
        if kind and self._lasted >= self._least:
            self.kind, self._start, self._away = kind, self._onset, 0
            changes.append(Change(kind, self._start))

    def close(self, now: Mark) -> list[Change]:
        return [Change(self.kind, self._start, self._left if self._away else now)] if self.kind else []


class WormSubject:
    """Followed from `mark` until it has been unknown for longer than a bout goes on through.

    For a stretch, call `arrive` with each frame in which it is known, and then `judge` with each.
    """

    def __init__(self, settings: MeasureSettings, mark: Mark) -> None:
        self._longest = self._step = ticks(settings.rules.max_gap_s)
        self.mark = self._last = self._judged = mark
        self._recent: deque[tuple[Mark, Array]] = deque()
        self._anchor = self._anchor_cm = 0j
        self._gait, self._contact = Held(RULES.gait_s), Held(RULES.posture_s)
        self._omega, self._coil = Held(RULES.posture_s), Held(RULES.posture_s)
        self._held = self._gait, self._omega, self._coil, self._contact
        self._visits = Visits(settings.zones)
        self._met: set[str] = set()

    @property
    def behaviors(self) -> frozenset[str]:
        return frozenset(each.kind for each in self._held if each.kind)

    @property
    def zones(self) -> frozenset[str]:
        return frozenset(self._visits.active)

    def arrive(
        self, time: int, centre: complex, centre_cm: complex, body: float, line: Array
    ) -> tuple[Mark, Array, int, Mark]:
        """Returns its mark, its midline a lag ago, how long ago that was or else 0, and the mark midway."""
        before, recent = self.mark, self._recent
        step = time - before.time
        cover = step if recent and step <= max(SKIPPED_FRAMES * self._step, BRIDGE) else 0
        self._step = step or self._longest
        way = way_cm = 0.0
        if not cover:
            recent.clear()
            self._anchor, self._anchor_cm = centre, centre_cm
        elif abs(centre - self._anchor) >= RULES.dead_band_bodies * body:
            way, way_cm = abs(centre - self._anchor), abs(centre_cm - self._anchor_cm)
            self._anchor, self._anchor_cm = centre, centre_cm
        self.mark = mark = Mark(
            time,
            before.row + 1,
            before.observed + cover,
            0,
            before.distance + round(way * WORM_PER_UNIT),
            before.distance_cm + (0 if math.isnan(way_cm) else round(way_cm * WORM_PER_UNIT)),
        )
        recent.append((mark, line))
        while len(recent) > 1 and time - recent[1][0].time >= LAG:
            recent.popleft()
        lag = time - recent[0][0].time
        return mark, recent[0][1], lag if lag >= LAG else 0, recent[(len(recent) - 1) // 2][0]

    def judge(
        self, mark: Mark, midway: Mark, bodies_s: float, span: float, coiled: bool, touched: list[str]
    ) -> list[Change]:
        """Speed looks back by a lag, so a change of gait is dated `midway` through that."""
        last, self._last, before, changes = self._last, mark, self._judged, list[Change]()
        if mark.observed == last.observed:  # The first frame after a gap.
            self._judged = mark
            return changes
        if (mark.time + EARLY) // LOOK == (before.time + EARLY) // LOOK:
            return changes
        self._judged, cover = mark, mark.observed - before.observed
        self._gait.update(self._gait_at(bodies_s), midway, cover, changes)
        if self._omega.latest:
            bent = span < RULES.unbent_span
        else:  # A worm that backs into a curl is not turning.
            bent = span < RULES.omega_span and self._gait.latest != "reversal"
        self._omega.update("omega_turn" if bent else None, before, cover, changes)
        self._coil.update("coil" if coiled else None, before, cover, changes)
        if touched and not (self._contact.latest or self._contact.kind):
            self._met = set()
        self._met.update(touched)
        self._contact.update("contact" if touched else None, before, cover, changes)
        return changes

    def visit(self, cell: int, sure: int, before: Mark) -> list[Change]:
        return self._visits.cross(cell, sure, before)

    @property
    def met(self) -> frozenset[str]:
        """The worms touched in its latest contact."""
        return frozenset(self._met)

    def finish(self) -> list[Change]:
        ends = [change for each in self._held for change in each.close(self.mark)]
        return ends + self._visits.close(self.mark)

    def _gait_at(self, bodies_s: float) -> str | None:
        if math.isnan(bodies_s):
            return None
        kind = "forward" if bodies_s > 0 else "reversal"
        least = RULES.stop_bodies_s if kind == self._gait.latest else RULES.start_bodies_s
        return kind if abs(bodies_s) >= least else "paused"
