"""How much of each UTC minute lay in each kind of bout and in each zone, by the events."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from cagewatch.behavior.settings import BEHAVIORS, WORM_BEHAVIORS
from cagewatch.learning.settings import LEARNED
from cagewatch.store.backlog import Write
from cagewatch.store.layout import BOUTS
from cagewatch.store.summaries import LONGEST_STEP_S, OBSERVED

OF_ZONES, OF_MODELS = ("zone_enter", "zone_exit"), ("bout_start", "bout_end")
KINDS = frozenset((*BEHAVIORS, *WORM_BEHAVIORS, *OF_ZONES, *OF_MODELS))
ZONE = "zone:"
GROUP = -1  # In place of an animal's number.
BOOKING_S = 5.0  # A bout that goes on is booked so often. Its end, which is back-dated, sets that right.
LONGEST_S = 86_400  # Of one booking, in case the clock has leapt.
DEPARTED_S = 600  # An animal that has not been listed for so long has no bout left to end.
MOST_LAPSES = 256  # Kept for each animal. They need reach back only as far as an event is back-dated.

ADD = (
    f"{BOUTS.insert} ON CONFLICT DO UPDATE "
    "SET seconds = seconds + excluded.seconds, starts = starts + excluded.starts, "
    "clock_s = clock_s + excluded.clock_s"
)


class Afresh(NamedTuple):
    """A new pipeline has taken the arena, so no end will come for the bouts that were going on."""

    arena: str


class Lapses:
    """When one animal was lately not observed."""

    def __init__(self, time: float) -> None:
        self._lapses: deque[tuple[float, float]] = deque(maxlen=MOST_LAPSES)
        self.time = time

    def add(self, time: float, observed: bool) -> None:
        """A frame stands for the time since the one before."""
        since, self.time = self.time, time
        if time < since:  # The clock was set back.
            self._lapses.clear()
        elif not observed or time - since > LONGEST_STEP_S:
            if self._lapses and self._lapses[-1][1] == since:
                since = self._lapses.pop()[0]
            self._lapses.append((since, time))

    def lapsed_s(self, start: float, stop: float) -> float:
        recent = takewhile(lambda lapse: lapse[1] > start, reversed(self._lapses))
        return math.fsum(max(min(until, stop) - max(since, start), 0) for since, until in recent)


class BoutMinutes:
    """Give it the frames up to an event before the event."""

    def __init__(self) -> None:
        self._booked_to: defaultdict[str, dict[tuple[int, str], float]] = defaultdict(dict)
        """By arena, for each animal and kind that goes on."""
        self._totals: dict[tuple[str, int, int, str], tuple[float, int, float]] = {}
        self._sights: dict[tuple[str, int], Lapses] = {}

    def see(self, position: Mapping[str, Any]) -> None:
        time, calm = position["time"], not position["disturbed"]
        for animal in position["animals"]:
            if (key := (position["arena"], animal["animal"])) not in self._sights:
                self._forget_the_departed(position["arena"], time)
                self._sights[key] = Lapses(time)
            self._sights[key].add(time, calm and animal["state"] in OBSERVED)

    def add(self, event: Mapping[str, Any]) -> None:
        """One of KINDS."""
        kind, data, arena, time = event["kind"], event["data"], event["arena"], event["time"]
        if kind in OF_ZONES:
            kind = ZONE + data["zone"]
        elif kind in OF_MODELS:
            kind = LEARNED + data["behavior"]
        who = GROUP if data.get("animal") is None else data["animal"], kind
        if "duration_s" not in data:
            self._booked_to[arena][who] = time
            self._count(arena, time, who, 0.0, 1, 0.0)
        elif (booked_to := self._booked_to[arena].pop(who, None)) is not None:
            self._book(arena, who, booked_to, time)

    def forget(self, arena: str) -> None:
        self._booked_to.pop(arena, None)

    def go_on(self, arena: str, time: float) -> None:
        """The arena has frames up to this time."""
        going = self._booked_to[arena]
        for who, booked_to in going.items():
            if abs(time - booked_to) >= BOOKING_S:
                self._book(arena, who, booked_to, time)
                going[who] = time

    def take(self) -> list[Write]:
        totals, self._totals = self._totals, {}
        return [Write(ADD, [(*key, *sums) for key, sums in totals.items()])] if totals else []

    def _forget_the_departed(self, arena: str, time: float) -> None:
        """Worms come and go for months."""
        for key, sight in list(self._sights.items()):
            if key[0] == arena and sight.time < time - DEPARTED_S:
                del self._sights[key]

    def _book(self, arena: str, who: tuple[int, str], booked_to: float, time: float) -> None:
        start, stop = sorted((min(max(booked_to, time - LONGEST_S), time + LONGEST_S), time))
        sign = 1 if time > booked_to else -1
        sight = self._sights.get((arena, who[0]))
        while start < stop:
            end = min(start // 60 * 60 + 60, stop)
            observed_s = end - start - (sight.lapsed_s(start, end) if sight else 0)
            self._count(arena, start, who, sign * observed_s, 0, sign * (end - start))
            start = end

    def _count(
        self, arena: str, time: float, who: tuple[int, str], seconds: float, starts: int, clock_s: float
    ) -> None:
        key = arena, int(time // 60) * 60, *who
        before = self._totals.get(key, (0.0, 0, 0.0))
        self._totals[key] = before[0] + seconds, before[1] + starts, before[2] + clock_s
