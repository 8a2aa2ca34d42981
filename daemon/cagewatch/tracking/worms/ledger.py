"""Numbers the worms, and words each settled frame as an observation."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cagewatch.arena import Arena
from cagewatch.curves import as_pairs, lengths
from cagewatch.tracking.worms.hypotheses import Place, Pose, Worm
from cagewatch.tracking.worms.stepping import SUPPORTED
from cagewatch.values import Animal, Event, Midline, Observation, State

CHANGE_OF_MIND = 0.4  # Body lengths of evidence against the head that has been reported.
TOUCHING_CONFIDENCE = 0.75  # Of what it would be alone.


@dataclass
class _Entry:
    number: int
    head_first: bool
    centre: complex = 0j
    held: bool = True


class WormLedger:
    def __init__(self, arena: Arena, width: int, height: int) -> None:
        self._arena, self._size = arena, (width, height)
        self._entries: dict[Worm, _Entry] = {}
        self.next_number = 0

    def midline(self, pose: Pose) -> Midline:
        """In the newest frame, for a worm that has been reported."""
        entry = self._entries[pose.worm]
        return _midline(entry.number, pose.worm, pose.trail[-1], _head_first(entry, pose.lead))

    def __contains__(self, worm: object) -> bool:
        return worm in self._entries

    def observe(self, time_s: float, worms: Mapping[Worm, tuple[Place, float] | None]) -> Observation:
        """Each worm that is there, with its place and the latest evidence for its head, unless it is lost."""
        events: list[Event] = []
        animals = {number: Animal(number) for number in range(self._arena.animals or 0)}
        midlines = []

        def tell(kind: str, entry: _Entry) -> None:
            data = {"animal": entry.number, "x_px": entry.centre.real, "y_px": entry.centre.imag}
            events.append(Event(kind, time_s, data))

        for worm in [worm for worm in self._entries if worm not in worms]:
            tell("worm_left", self._entries.pop(worm))
        for worm, seen in worms.items():
            entry = self._entries.get(worm)
            if seen is None:
                if entry is not None:
                    if entry.held:
                        tell("worm_lost", entry)
                    entry.held, animals[entry.number] = False, Animal(entry.number, state=State.HIDDEN)
                continue
            place, lead = seen
            centre = complex(place.line.mean())
            if entry is None:
                if (number := self._free_number()) is None:
                    continue
                entry = self._entries[worm] = _Entry(number, lead >= 0, centre)
                tell("worm_entered", entry)
            entry.centre = centre
            if not entry.held:
                tell("worm_recovered", entry)
            elif _head_first(entry, lead) != entry.head_first:
                tell("head_corrected", entry)
            entry.held, entry.head_first = True, _head_first(entry, lead)
            midlines.append(_midline(entry.number, worm, place, entry.head_first))
            animals[entry.number] = self._animal(entry, place)
        listed = tuple(animals[number] for number in sorted(animals))
        midlines.sort(key=lambda midline: midline.animal)
        return Observation(self._arena.name, time_s, listed, tuple(events), midlines=tuple(midlines))

    def _free_number(self) -> int | None:
        if self._arena.animals is None:
            self.next_number += 1
            return self.next_number - 1
        return min(
            set(range(self._arena.animals)) - {entry.number for entry in self._entries.values()}, default=None
        )

    def _animal(self, entry: _Entry, place: Place) -> Animal:
        nose, tail = place.line[[0, -1] if entry.head_first else [-1, 0]].tolist()
        x, y = entry.centre.real, entry.centre.imag
        heading_deg = math.degrees(cmath.phase(nose - tail)) % 360 % 360
        state = (
            State.PREDICTED if place.support < SUPPORTED else State.MERGED if place.touching else State.SEEN
        )
        x_cm, y_cm = self._arena.to_cm(x, y, *self._size) or (None, None)
        ends = nose.real, nose.imag, tail.real, tail.imag
        confidence = place.support**2 * (TOUCHING_CONFIDENCE if place.touching else 1)
        return Animal(
            entry.number, x, y, *ends, heading_deg, state, confidence, x_cm, y_cm, float(lengths(place.line))
        )


def _head_first(entry: _Entry, lead: float) -> bool:
    return entry.head_first if abs(lead) < CHANGE_OF_MIND else lead > 0


def _midline(number: int, worm: Worm, place: Place, head_first: bool) -> Midline:
    order = slice(None, None, 1 if head_first else -1)
    return Midline(number, as_pairs(place.line[order]), np.asarray(2 * worm.radii[order]))
