"""The tracker of an arena of worms. Its results come late, when later frames have decided the hypotheses."""

import math
from collections import deque
from collections.abc import Callable, Mapping

import cv2
import numpy as np

from cagewatch.arena import MAX_WORMS, Arena
from cagewatch.motion.view import View
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.ledger import WormLedger
from cagewatch.tracking.worms.plate import Plate
from cagewatch.tracking.worms.roster import Roster
from cagewatch.tracking.worms.sightings import unexplained
from cagewatch.tracking.worms.stepping import advance
from cagewatch.values import Array, Midline, Observation

DELAY_S, MOST_FRAMES = 3.0, 100  # A frame is settled after either.
SIGHTINGS_S = 0.35  # Between looks for worms that no hypothesis explains.
LEAST_STEP_S = 1e-3  # Two frames may have the same time stamp.


class WormTracker:
    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        self._inside = self._inside_cells = arena.mask(width, height)
        self._plate, self._ledger = Plate(self._inside), WormLedger(arena, width, height)
        self._most, self._lap, self._frame = arena.animals or MAX_WORMS, lap, 0
        self.rewind()

    @property
    def next_number(self) -> int:
        return self._ledger.next_number

    @next_number.setter
    def next_number(self, number: int) -> None:
        self._ledger.next_number = number

    def rewind(self) -> None:
        self._roster = Roster(self._most)
        self._waiting: deque[tuple[int, float]] = deque()
        self._time_s = self._sighted_s = -math.inf

    def update(self, view: View) -> None:
        roster, time_s = self._roster, view.time_s
        step_s, self._time_s = max(time_s - self._time_s, LEAST_STEP_S), time_s
        self._frame += 1
        self._waiting.append((self._frame, time_s))
        evidence = self._plate.look(view.image, time_s)
        self._lap("worm_plate")
        if evidence is None:
            return
        if self._inside_cells.shape != evidence.body.shape:
            size = evidence.body.shape[::-1]
            self._inside_cells = cv2.resize(self._inside, size, interpolation=cv2.INTER_NEAREST)
        field = Field(evidence, self._inside_cells)
        if roster.groups:
            roster.groups, in_view = advance(roster.groups, field, self._frame, step_s)
            roster.review(in_view, time_s)
        self._lap("worm_fit")
        if time_s - self._sighted_s >= SIGHTINGS_S:
            self._sighted_s = time_s
            for sighting in unexplained(field, roster.best()):
                roster.admit(sighting, self._frame, time_s)
            self._lap("worm_plate")

    def settled(self, everything: bool = False) -> list[Observation]:
        """In order, those frames that have waited long enough, or else all."""
        observations = []
        while self._waiting and (everything or self._is_due()):
            frame, time_s = self._waiting.popleft()
            observations.append(
                self._ledger.observe(time_s, self._roster.settle(frame, time_s, self._ledger))
            )
        return observations

    def latest(self) -> tuple[Midline, ...]:
        """The best guess for the newest frame."""
        return tuple(self._ledger.midline(pose) for pose in self._roster.best() if pose.worm in self._ledger)

    def snapshot(self) -> dict[str, Array]:
        return {**self._plate.snapshot(), "next_number": np.array(self.next_number)}

    def restore(self, saved: Mapping[str, Array]) -> None:
        self._plate.restore(saved)
        self.next_number = int(saved["next_number"])

    def _is_due(self) -> bool:
        return len(self._waiting) > MOST_FRAMES or self._time_s - self._waiting[0][1] >= DELAY_S - 1e-6
