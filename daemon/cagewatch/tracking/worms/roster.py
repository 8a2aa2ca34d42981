"""Which worms are held, which are lost and sought, and who a new sighting is."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from cagewatch.curves import lengths
from cagewatch.tracking.worms.hypotheses import Group, Hypothesis, Place, Pose, Worm, decided, regrouped
from cagewatch.tracking.worms.sightings import Sighting
from cagewatch.tracking.worms.stepping import SUPPORTED

PATIENCE_S = 1.0  # A fit that the picture has not borne out for so long is given up.
SOUGHT_S = 20.0  # A lost worm keeps its number for so long.
ROAMING = 0.15  # Body lengths a second, beyond the first length: how far away a lost worm is sought.
LEFT = 0.3  # Of the body in view.
RESIZED = 0.15  # A worm that is found to differ so much from its length was mismeasured.
DOUBT = 4  # A recovered worm's ends may be mistaken, so the evidence for its head is divided by this.


class _Ended(NamedTuple):
    """A worm's last hypothesis, kept for its frames that are not yet settled."""

    pose: Pose
    time_s: float
    sought: bool


class Roster:
    def __init__(self, most: int) -> None:
        self.groups: list[Group] = []
        self._ended: dict[Worm, _Ended] = {}
        self._most = most

    def best(self) -> list[Pose]:
        return [pose for group in self.groups for pose in group[0].poses]

    def review(self, in_view: Mapping[Worm, float], time_s: float) -> None:
        """End the worms that have crawled out of view, and the fits that have failed."""
        ends = {worm: False for worm, share in in_view.items() if share < LEFT}
        for group in self.groups:  # One at a time: of two on one worm, the other is then borne out.
            worms = (pose.worm for pose in group[0].poses)
            worst = max(worms, key=lambda worm: (worm.doubted_s, -len(worm.lengths_px)))
            if worst.doubted_s > PATIENCE_S:
                ends.setdefault(worst, in_view[worst] == 1)
        self.end(ends, time_s)

    def end(self, sought: Mapping[Worm, bool], time_s: float) -> None:
        if sought:
            for pose in self.best():
                if pose.worm in sought:
                    self._ended[pose.worm] = _Ended(pose, time_s, sought[pose.worm])
            places = {pose.worm: index for index, group in enumerate(self.groups) for pose in group[0].poses}
            self.groups = regrouped(
                self.groups, {worm: places[worm] for worm in places if worm not in sought}
            )

    def admit(self, sighting: Sighting, frame: int, time_s: float) -> None:
        """As the worm that has lost it, if there is one, and else as a newcomer."""
        line, radii, clean, owners = sighting
        length_px = float(lengths(line))
        if earlier := (owners[0] if clean and owners else self._missing(sighting, time_s)):
            self.end({pose.worm: False for pose in (earlier, *(owners if clean else ()))}, time_s)
            earlier = self._ended.pop(earlier.worm).pose
            if abs(line - earlier.line).sum() > abs(line[::-1] - earlier.line).sum():
                line, radii = line[::-1], radii[::-1]
            worm, trail = earlier.worm, tuple(place for place in earlier.trail if place.frame < frame)
            pose, worm.doubted_s = Pose(worm, trail, lead=earlier.lead / DOUBT), 0.0
            if clean and abs(length_px / worm.length_px - 1) > RESIZED:
                worm.lengths_px.clear()
                worm.length_px, worm.radii = length_px, radii
        elif len(self.best()) < self._most:
            pose = Pose(Worm(radii, length_px), ())
        else:
            return
        pose.trail += (Place(frame, line, 1.0, bool(owners) and not clean),)
        self.groups.append([Hypothesis(0.0, (pose,))])

    def settle(
        self, frame: int, time_s: float, reported: Container[Worm]
    ) -> dict[Worm, tuple[Place, float] | None]:
        """Decide the oldest frame. Each worm has a place and the evidence for its head, or else None."""
        worms = {pose.worm: _seen(pose, frame) for pose in self.best()}
        for worm, (pose, ended_s, sought) in list(self._ended.items()):
            seen = _seen(pose, frame)
            if worm not in reported or time_s > ended_s + SOUGHT_S * sought:  # Gone unreported, it never was.
                del self._ended[worm]
            else:
                worms[worm] = seen if seen and (seen[0].support >= SUPPORTED or not sought) else None
        self.groups = [decided(group, frame) for group in self.groups]
        return worms

    def _missing(self, sighting: Sighting, time_s: float) -> Pose | None:
        """The nearest lost or failing worm, if it can have come so far or there is no room for more."""
        held, centre = self.best(), sighting.line.mean()
        lost = {each.pose: time_s - each.time_s for each in self._ended.values() if each.sought}
        missing = {pose: 0.0 for pose in held if pose.worm.doubted_s} | lost
        gaps = {
            pose: abs(pose.line.mean() - centre) / pose.worm.length_px - ROAMING * for_s
            for pose, for_s in missing.items()
        }
        nearest = min(gaps, key=lambda pose: gaps[pose], default=None)
        return nearest if nearest and (gaps[nearest] < 1 or len(held) + len(lost) >= self._most) else None


def _seen(pose: Pose, frame: int) -> tuple[Place, float] | None:
    return next(((place, pose.lead) for place in pose.trail if place.frame == frame), None)
