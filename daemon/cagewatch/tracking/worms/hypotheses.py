"""The bounded tree of hypotheses. Worms that touch are judged together, and all others alone."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from cagewatch.tracking.worms.overlap import Bodies
from cagewatch.values import Array

MOST, MARGIN = 16, 6.0  # Hypotheses of a group, and how much dearer than the best they may be.
PLAIN_MARGIN = 0.5  # While the best has each worm alone and uncoiled.
SAME = 0.9  # Widths.
LENGTHS = 31  # Of which a worm's usual length is the median.


@dataclass(eq=False)
class Worm:
    """What all hypotheses of one worm share."""

    radii: Array
    length_px: float
    lengths_px: deque[float] = field(default_factory=lambda: deque(maxlen=LENGTHS))
    doubted_s: float = 0.0
    """For how long the picture has not borne it out."""


class Place(NamedTuple):
    """One frame of one hypothesis."""

    frame: int
    line: Array
    support: float
    touching: bool


@dataclass(eq=False)
class Pose:
    """A leaf of a worm's tree."""

    worm: Worm
    trail: tuple[Place, ...]
    """The frames that are not yet settled, and at least the newest."""
    speed_px_s: float = 0.0
    """Towards the first point."""
    lead: float = 0.0
    """The evidence that the first point is the head. Its sign stands for the two choices of head."""

    plain: bool = False
    """It lies alone and uncoiled, and the picture bears it out. Little is left to doubt."""

    @property
    def line(self) -> Array:
        return self.trail[-1].line


class Hypothesis(NamedTuple):
    cost: float
    poses: tuple[Pose, ...]


Group = list[Hypothesis]
"""The best is first, and all have the same worms in the same order."""


def pruned(hypotheses: Iterable[Hypothesis]) -> Group:
    cheapest: dict[tuple[Pose, ...], float] = {}
    for cost, poses in sorted(hypotheses, key=lambda each: each.cost):
        cheapest.setdefault(poses, cost)
    leader, best = next(iter(cheapest.items()))
    margin = PLAIN_MARGIN if all(pose.plain for pose in leader) else MARGIN
    return [Hypothesis(cost - best, poses) for poses, cost in cheapest.items() if cost < best + margin][:MOST]


def regrouped(groups: Sequence[Group], clusters: Mapping[Worm, int]) -> list[Group]:
    """A group for each cluster. Worms that have none are dropped."""
    joined: dict[int, Group] = {}
    for group in groups:
        members: dict[int, list[int]] = {}
        for index, pose in enumerate(group[0].poses):
            if pose.worm in clusters:
                members.setdefault(clusters[pose.worm], []).append(index)
        for cluster, indices in members.items():
            part = group
            if len(indices) < len(group[0].poses):
                part = pruned(Hypothesis(cost, tuple(poses[i] for i in indices)) for cost, poses in group)
            if cluster in joined:
                pairs = product(joined[cluster], part)
                part = pruned(Hypothesis(a.cost + b.cost, a.poses + b.poses) for a, b in pairs)
            joined[cluster] = part
    return list(joined.values())


def branched(
    group: Group,
    children: Mapping[Pose, Sequence[int]],
    costs: Sequence[float],
    links: Sequence[Sequence[int]],
    overlap: Callable[[int, int], float],
) -> list[tuple[float, tuple[int, ...]]]:
    """The cheapest choices of a child for each pose. `links` lists the members that each may overlap."""

    def share(choice: Sequence[int], member: int, child: int) -> float:
        return costs[child] + sum(overlap(child, choice[other]) for other in links[member])

    beam = []
    for cost, poses in group:
        choice = tuple(children[pose][0] for pose in poses)
        # Each overlap is in two shares.
        cost += sum(share(choice, member, child) + costs[child] for member, child in enumerate(choice)) / 2
        beam.append((cost, choice, poses))
    for member in range(len(group[0].poses)):
        for cost, choice, poses in beam[:]:
            for child in children[poses[member]][1:]:
                change = share(choice, member, child) - share(choice, member, choice[member])
                beam.append((cost + change, (*choice[:member], child, *choice[member + 1 :]), poses))
        beam = sorted(beam, key=lambda each: each[0])[: 3 * MOST]
    return [(cost, choice) for cost, choice, _ in beam if cost < beam[0][0] + MARGIN]


def decided(group: Group, frame: int) -> Group:
    """Those that agree with the best about this frame. Their trails start after it."""
    firsts = [pose.trail[0] for pose in group[0].poses]
    kept = [
        each
        for each in group
        if all(
            first.frame > frame or pose.trail[0] is first
            for pose, first in zip(each.poses, firsts, strict=True)
        )
    ]
    for pose in {pose for each in kept for pose in each.poses}:
        if pose.trail[0].frame <= frame and len(pose.trail) > 1:
            pose.trail = pose.trail[1:]
    return kept


def twins(bodies: Bodies) -> list[int]:
    """For each row, the first that lies the same. They become one hypothesis, with that one's past."""
    lines, firsts = bodies.lines[:, ::4], [0]
    if len(lines) > 1:
        same = (abs(lines[:, None] - lines).max(axis=2) < SAME * bodies.widths).tolist()
        for row in range(1, len(lines)):
            firsts.append(next((first for first in firsts if same[row][first]), row))
    return firsts
