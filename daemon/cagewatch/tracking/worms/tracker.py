"""The tracker of an arena of worms: who comes, who is lost or goes, and when a frame is settled."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from cagewatch.arena import MAX_WORMS, Arena
from cagewatch.motion.view import View
from cagewatch.tracking.worms.curves import lengths
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.hypotheses import Group, Hypothesis, Place, Pose, Worm, decided, regrouped
from cagewatch.tracking.worms.ledger import Ledger
from cagewatch.tracking.worms.plate import Plate
from cagewatch.tracking.worms.stepping import SUPPORTED, Step
from cagewatch.tracking.worms.survey import Sighting, survey
from cagewatch.values import Array, Midline, Observation

DELAY_S, MOST_FRAMES = 3.0, 100  # A frame is settled after either.
SURVEY_S = 0.35
PATIENCE_S = 1.0  # A fit that the picture has not borne out for so long is given up.
SOUGHT_S = 20.0  # A lost worm keeps its number for so long.
ROAMING = 0.15  # Body lengths a second: how far from its last place a lost worm is looked for.
LEFT = 0.3  # Of the body in view.


@dataclass
class _Ended:
    """A worm's last hypothesis, for its frames that are not yet settled."""

    pose: Pose
    until_s: float
    """It counts as lost, and not as gone, until then."""
    time_s: float


class WormTracker:
    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        self._inside, self._lap, self._count = arena.mask(width, height), lap, arena.animals
        self._plate, self._ledger = Plate(self._inside), Ledger(arena, width, height)
        self._inside_cells = self._inside
        self._frame = 0
        self.rewind()

    @property
    def next_number(self) -> int:
        return self._ledger.next_number

    @next_number.setter
    def next_number(self, number: int) -> None:
        self._ledger.next_number = number

    def rewind(self) -> None:
        self._groups: list[Group] = []
        self._ended: dict[Worm, _Ended] = {}
        self._waiting: deque[tuple[int, float]] = deque()
        self._time_s = self._surveyed_s = -math.inf

    def update(self, view: View) -> None:
        step_s, self._time_s = max(view.time_s - self._time_s, 1e-3), view.time_s
        self._frame += 1
        self._waiting.append((self._frame, view.time_s))
        evidence = self._plate.look(view.image, view.time_s)
        self._lap("worm_plate")
        if evidence is None:
            self._end({pose.worm: SOUGHT_S for pose in self._best()})
            return
        if self._inside_cells.shape != evidence.body.shape:
            self._inside_cells = cv2.resize(
                self._inside, evidence.body.shape[::-1], interpolation=cv2.INTER_NEAREST
            )
        field = Field(evidence, self._inside_cells)
        if self._groups:
            step = Step(self._groups, field, self._frame, step_s)
            self._groups = step.groups
            ends = {worm: 0.0 for worm, share in step.in_view.items() if share < LEFT}
            # Of two that lie on one worm, the other is borne out once the first has gone.
            for group in self._groups:
                worst = max(
                    group[0].poses, key=lambda pose: (pose.worm.doubted_s, -len(pose.worm.lengths_px))
                ).worm
                if worst.doubted_s > PATIENCE_S:
                    ends.setdefault(worst, SOUGHT_S if step.in_view[worst] == 1 else 0.0)
            self._end(ends)
        self._lap("worm_fit")
        if view.time_s - self._surveyed_s >= SURVEY_S:
            self._surveyed_s = view.time_s
            for sighting in survey(field, self._best()):
                self._admit(sighting)
            self._lap("worm_plate")

    def settled(self, everything: bool = False) -> list[Observation]:
        """In order, those frames that have waited long enough, or else all."""
        observations = []
        while self._waiting and (
            everything
            or self._time_s - self._waiting[0][1] >= DELAY_S - 1e-6
            or len(self._waiting) > MOST_FRAMES
        ):
            observations.append(self._settle(*self._waiting.popleft()))
        return observations

    def latest(self) -> tuple[Midline, ...]:
        """The best guess for the newest frame."""
        midlines = (self._ledger.midline(pose.worm, pose.trail[-1], pose.lead) for pose in self._best())
        return tuple(midline for midline in midlines if midline is not None)

    def snapshot(self) -> dict[str, Array]:
        return {**self._plate.snapshot(), "next_number": np.array(self._ledger.next_number)}

    def restore(self, saved: Mapping[str, Array]) -> None:
        self._plate.restore(saved)
        self._ledger.next_number = int(saved["next_number"])

    def _best(self) -> list[Pose]:
        return [pose for group in self._groups for pose in group[0].poses]

    def _end(self, sought_s: Mapping[Worm, float]) -> None:
        if not sought_s:
            return
        for pose in self._best():
            if pose.worm in sought_s:
                self._ended[pose.worm] = _Ended(pose, self._time_s + sought_s[pose.worm], self._time_s)
        staying = {
            pose.worm: index
            for index, group in enumerate(self._groups)
            for pose in group[0].poses
            if pose.worm not in sought_s
        }
        self._groups = regrouped(self._groups, staying)

    def _admit(self, sighting: Sighting) -> None:
        """As the worm that has lost it, if there is one, and else as a newcomer."""
        line, length_px = sighting.line, float(lengths(sighting.line))
        held = self._best()
        full = len(held) >= (self._count or MAX_WORMS)
        failing = [(pose, self._time_s) for pose in held if pose.worm.doubted_s]
        lost = [(each.pose, each.time_s) for each in self._ended.values() if each.until_s > self._time_s]
        earlier = sighting.owners[0] if sighting.clean and sighting.owners else None
        if earlier is None and failing + lost:
            gap, earlier = min(
                (
                    (
                        abs(pose.line.mean() - line.mean()) / length_px - ROAMING * (self._time_s - time_s),
                        pose,
                    )
                    for pose, time_s in failing + lost
                ),
                key=lambda each: each[0],
            )
            if gap > 1 and len(held) + len(lost) < (self._count or MAX_WORMS):
                earlier = None
        if earlier is None:
            if full:
                return
            pose = Pose(Worm(sighting.radii, length_px), ())
        else:
            self._end({earlier.worm: 0.0})
            pose = self._ended.pop(earlier.worm).pose
            if abs(line - pose.line).sum() > abs(line[::-1] - pose.line).sum():
                line = line[::-1]
            trail = tuple(place for place in pose.trail if place.frame < self._frame)
            pose = Pose(pose.worm, trail, lead=pose.lead / 8)  # Its ends may have been mistaken.
            pose.worm.doubted_s = 0.0
            if sighting.clean and abs(length_px / pose.worm.length_px - 1) > 0.15:
                pose.worm.lengths_px.clear()
                pose.worm.length_px = length_px
        pose.trail += (Place(self._frame, line, 1.0, bool(sighting.owners) and not sighting.clean),)
        self._groups.append([Hypothesis(0.0, (pose,))])

    def _settle(self, frame: int, time_s: float) -> Observation:
        worms: dict[Worm, tuple[Place, float] | None] = {}
        for pose in self._best():
            place = next((place for place in pose.trail[:2] if place.frame == frame), None)
            worms[pose.worm] = place and (place, pose.lead)
        for worm, ended in list(self._ended.items()):
            place = next((place for place in ended.pose.trail if place.frame == frame), None)
            if (
                worm not in self._ledger or time_s > ended.until_s
            ):  # Gone before it was settled, it never was.
                del self._ended[worm]
            else:
                worms[worm] = (place, ended.pose.lead) if place and place.support >= SUPPORTED else None
        self._groups = [decided(group, frame) for group in self._groups]
        return self._ledger.observe(time_s, worms)
