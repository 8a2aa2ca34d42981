"""One step of the recursive Bayesian fit (Roussel et al.), for all hypotheses of all worms at once."""

from collections.abc import Sequence
from itertools import product
from statistics import median

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cagewatch.motion.maps import renewal
from cagewatch.tracking.worms.crawling import crawl, speed_cost
from cagewatch.tracking.worms.curves import as_pairs
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.fit import movement, price, radii_seen, refine
from cagewatch.tracking.worms.heads import SUREST, leading
from cagewatch.tracking.worms.hypotheses import (
    Group,
    Hypothesis,
    Place,
    Pose,
    Worm,
    branched,
    pruned,
    regrouped,
    twins,
)
from cagewatch.tracking.worms.overlap import CROWDING, NEIGHBOURS, Bodies, shared_area
from cagewatch.tracking.worms.ribbon import FILL
from cagewatch.values import Array

# Points at each end that are laid anew, by turns: a head swings, and an end may take a wrong fork.
LOOSE = (4, 8)
FRESH_S = 0.2  # Pictures that follow each other sooner than this tell less that is new.
SPEED_S, WIDTH_S = 0.3, 3.0  # The memories of a worm's speed and of its width profile.
SUPPORTED, PLAIN = 0.7, 0.9  # Shares of a midline on a worm: with less it is lost, with more beyond doubt.
THINNEST_PX = 0.2  # The least radius of any point.
BURIED = 0.7  # With more of its area in another's, it is taken for a double of that one.


def bodies_of(poses: Sequence[Pose]) -> Bodies:
    return Bodies(np.array([pose.line for pose in poses]), np.array([pose.worm.radii for pose in poses]))


class Step:
    """`groups` are the hypotheses after this frame."""

    def __init__(self, groups: Sequence[Group], field: Field, frame: int, step_s: float) -> None:
        self._field, self._frame, self._step_s = field, frame, step_s
        self._weight = min(step_s / FRESH_S, 1)
        self._best: dict[Worm, tuple[int, float]] = {}
        """Its best child, and the area which that shares with others."""
        groups = self._meet(groups)
        self._fit(groups)
        self._overlaps = self._overlap(groups)
        self.groups = [self._choose(group) for group in groups]
        self._learn()

    def _meet(self, groups: Sequence[Group]) -> list[Group]:
        """Finds each worm's neighbours, the nearest first, and groups those that may touch."""
        poses = list(dict.fromkeys(pose for group in groups for each in group for pose in each.poses))
        worms = {worm: index for index, worm in enumerate(dict.fromkeys(pose.worm for pose in poses))}
        bodies = bodies_of(poses)
        some = bodies.lines[:, ::2]
        owners = np.repeat([worms[pose.worm] for pose in poses], some.shape[1])
        fastest = np.quantile([abs(pose.speed_px_s) for pose in poses], 0.9)
        reach = 1.8 * np.median(bodies.widths) + min(
            fastest * self._step_s, self._field.evidence.length_px / 3
        )
        ends = owners[KDTree(as_pairs(some.ravel())).query_pairs(reach, output_type="ndarray")]
        ends = np.sort(ends[ends[:, 0] != ends[:, 1]], axis=1)
        keys, counts = np.unique(ends @ (len(worms), 1), return_counts=True)
        first, second = np.divmod(keys[np.argsort(-counts, kind="stable")], len(worms))
        listed = list(worms)
        self._neighbours: dict[Worm, list[Worm]] = {worm: [] for worm in worms}
        for a, b in zip(first.tolist(), second.tolist(), strict=True):
            self._neighbours[listed[a]].append(listed[b])
            self._neighbours[listed[b]].append(listed[a])
        graph = coo_array((np.ones(len(keys)), (first, second)), (len(worms), len(worms)))
        return regrouped(
            groups, dict(zip(worms, connected_components(graph, False)[1].tolist(), strict=True))
        )

    def _fit(self, groups: Sequence[Group]) -> None:
        """Each pose is fitted among its neighbours as they lie in the best hypothesis that has it."""
        field, step_s = self._field, self._step_s
        company: dict[Pose, dict[Worm, Pose]] = {}
        for _, poses in (each for group in groups for each in group):
            together = {pose.worm: pose for pose in poses}
            for pose in poses:
                company.setdefault(pose, together)
        rows = {pose: row for row, pose in enumerate(company)}
        near = np.full((len(rows), NEIGHBOURS), -1)
        for pose, together in company.items():
            for column, worm in enumerate(self._neighbours[pose.worm][:NEIGHBOURS]):
                near[rows[pose], column] = rows[together[worm]]
        before = bodies_of(list(rows))
        speeds, usual_px = np.array([(pose.speed_px_s, pose.worm.length_px) for pose in rows], np.float32).T
        expected_px = (speeds * step_s).clip(-usual_px / 2, usual_px / 2)
        best = before.take(np.array([rows[pose] for group in groups for pose in group[0].poses]))
        plain = np.array([pose.plain for pose in rows]) & (near[:, 0] < 0)
        loose = LOOSE[self._frame % len(LOOSE)]
        taken: Array = np.zeros_like(field.ridges)
        field.paint(taken, best.lines[:, loose + 2 : -loose - 2 : 2], best.widths[:, 0], 1)
        parents, lines, shifts_px = crawl(
            field, before, near, plain, expected_px, field.ridges >> taken, loose, step_s
        )

        eldest = np.append(np.searchsorted(parents, np.arange(len(rows))), len(parents))
        near, bodies = np.where(near < 0, -1, eldest[near])[parents], Bodies(lines, before.radii[parents])
        bodies, self._lengths_px = refine(field, bodies, usual_px[parents], near)
        self._bodies, self._priced = bodies, price(field, bodies)
        shifts_px, slipping = movement(before.lines[parents], bodies, shifts_px, step_s)
        moving = slipping + speed_cost(shifts_px, expected_px[parents], usual_px[parents], step_s)
        self._costs = (self._weight * self._priced.image + moving).tolist()
        self._speeds = speeds[parents] + renewal(step_s, SPEED_S) * (shifts_px / step_s - speeds[parents])
        self._leads = leading(before.lines[parents], bodies.lines, shifts_px, step_s)
        self._children = {pose: range(eldest[row], eldest[row + 1]) for pose, row in rows.items()}
        self._parents = [pose for pose, children in self._children.items() for _ in children]

    def _overlap(self, groups: Sequence[Group]) -> dict[tuple[int, int], float]:
        """The shared area of all children that one hypothesis may hold, in square widths."""
        meeting = set()
        for _, poses in (each for group in groups if len(group[0].poses) > 1 for each in group):
            together = {pose.worm: self._children[pose] for pose in poses}
            for worm, own in together.items():
                meeting |= {
                    (own, together[other]) for other in self._neighbours[worm] if own[0] < together[other][0]
                }
        pairs = [pair for own, others in meeting for pair in product(own, others)]
        if not pairs:
            return {}
        first, second = (self._bodies.take(rows) for rows in np.array(pairs).T)
        areas = (
            CROWDING * shared_area(first, second).sum(axis=1) / (first.widths * second.widths)[:, 0]
        ).tolist()
        return dict(zip(pairs + [(b, a) for a, b in pairs], areas * 2, strict=True))

    def _choose(self, group: Group) -> Group:
        members = {pose.worm: index for index, pose in enumerate(group[0].poses)}
        links = [[members[other] for other in self._neighbours[worm]] for worm in members]
        choices = branched(
            group, self._children, self._costs, links, lambda a, b: self._weight * self._overlaps[a, b]
        )
        made: dict[int, Pose] = {}
        for member, own in enumerate(zip(*(choice for _, choice in choices), strict=True)):
            children = list(dict.fromkeys(own))
            for child, twin in zip(children, twins(self._bodies.take(np.array(children))), strict=True):
                if children[twin] == child:
                    choice = choices[own.index(child)][1]
                    shared = sum(self._overlaps[child, choice[other]] for other in links[member])
                    made[child] = self._pose(child, shared)
                made[child] = made[children[twin]]
        return pruned(Hypothesis(cost, tuple(made[child] for child in choice)) for cost, choice in choices)

    def _pose(self, child: int, shared: float) -> Pose:
        parent, support = self._parents[child], float(self._priced.support[child])
        self._best.setdefault(parent.worm, (child, shared))
        place = Place(self._frame, self._bodies.lines[child].copy(), support, shared > 0)
        plain = not (self._neighbours[parent.worm] or self._priced.folded[child]) and support > PLAIN
        lead = min(max(parent.lead + float(self._leads[child]), -SUREST), SUREST)
        return Pose(parent.worm, (*parent.trail, place), float(self._speeds[child]), lead, plain)

    def _learn(self) -> None:
        """A worm that lies alone and uncoiled shows its length and its widths."""
        priced, rows = self._priced, np.array([child for child, _ in self._best.values()])
        bodies = self._bodies.take(rows)
        self.in_view = dict(zip(self._best, priced.in_view[rows].tolist(), strict=True))
        plain = ~priced.folded[rows] & (priced.support[rows] > PLAIN) & (priced.in_view[rows] == 1)
        widths_px = bodies.widths[:, 0].tolist()
        seen = zip(self._best.items(), plain, radii_seen(self._field, bodies), widths_px, strict=True)
        for (worm, (child, shared)), is_plain, radii, width_px in seen:
            if is_plain and not shared and (length_px := float(self._lengths_px[child])) > 0:
                worm.lengths_px.append(length_px)
                worm.length_px = median(worm.lengths_px)
                share = max(renewal(self._step_s, WIDTH_S), 1 / (len(worm.lengths_px) + 1) ** 1.5)
                worm.radii = worm.radii + np.float32(share) * (np.maximum(radii, THINNEST_PX) - worm.radii)
            buried = shared * width_px > BURIED * FILL * worm.length_px
            worm.doubted_s = (
                worm.doubted_s + self._step_s if priced.support[child] < SUPPORTED or buried else 0.0
            )
