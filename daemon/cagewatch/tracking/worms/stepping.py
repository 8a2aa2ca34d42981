"""One step of the recursive Bayesian fit (Roussel et al.), for all hypotheses of all worms at once."""

from collections.abc import Sequence
from itertools import product
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cagewatch.curves import as_pairs
from cagewatch.motion.maps import renewal
from cagewatch.tracking.worms.crawling import crawl, speed_cost
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.fit import Priced, movement, price, radii_seen, refine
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
REACH = 1.8  # Widths between two midlines at rest, within which their worms may touch.
BRISK, MOST_STRIDE = 0.9, 1 / 3  # The quantile of the speeds whose step is added, up to so many lengths.
SETTLING = 1.5  # The power of a young worm's number of sightings by which the next one's widths count less.

Neighbours = dict[Worm, list[Worm]]
Overlaps = dict[tuple[int, int], float]
"""The area that two children share, in square widths."""


class Stepped(NamedTuple):
    groups: list[Group]
    """The hypotheses after this frame."""
    in_view: dict[Worm, float]
    """The share of each worm's best midline."""


class _Children(NamedTuple):
    """The fitted successors of all poses, a row for each."""

    of: dict[Pose, range]
    """Each pose's rows, with the likeliest first."""
    parents: list[Pose]
    bodies: Bodies
    lengths_px: Array
    """By the tips, or NaN if one is hidden."""
    priced: Priced
    costs: list[float]
    speeds_px_s: Array
    leads: Array


class _Chosen(NamedTuple):
    """A worm's best child, and the area which that shares with others."""

    child: int
    shared: float


def bodies_of(poses: Sequence[Pose]) -> Bodies:
    return Bodies(np.array([pose.line for pose in poses]), np.array([pose.worm.radii for pose in poses]))


def advance(groups: Sequence[Group], field: Field, frame: int, step_s: float) -> Stepped:
    """Fit the hypotheses to this frame, and let each worm learn its size from the best."""
    groups, neighbours = _meet(groups, field.evidence.length_px, step_s)
    children = _fit(groups, neighbours, field, frame, step_s)
    overlaps = _overlaps(groups, neighbours, children)
    kept, best = [], dict[Worm, _Chosen]()
    for group in groups:
        successors, chosen = _choose(group, neighbours, children, overlaps, frame, step_s)
        kept.append(successors)
        best |= chosen
    _learn(best, children, field, step_s)
    return Stepped(kept, {worm: float(children.priced.in_view[each.child]) for worm, each in best.items()})


def _freshness(step_s: float) -> float:
    """The weight of a picture's evidence."""
    return min(step_s / FRESH_S, 1)


def _meet(groups: Sequence[Group], length_px: float, step_s: float) -> tuple[list[Group], Neighbours]:
    """Groups of the worms that may touch, and each worm's neighbours, the nearest first."""
    poses = list(dict.fromkeys(pose for group in groups for each in group for pose in each.poses))
    worms = {worm: index for index, worm in enumerate(dict.fromkeys(pose.worm for pose in poses))}
    bodies = bodies_of(poses)
    some = bodies.lines[:, ::2]
    owners = np.repeat([worms[pose.worm] for pose in poses], some.shape[1])
    fastest = np.quantile([abs(pose.speed_px_s) for pose in poses], BRISK)
    reach = REACH * np.median(bodies.widths) + min(fastest * step_s, MOST_STRIDE * length_px)
    ends = owners[KDTree(as_pairs(some.ravel())).query_pairs(reach, output_type="ndarray")]
    ends = np.sort(ends[ends[:, 0] != ends[:, 1]], axis=1)
    keys, counts = np.unique(ends @ (len(worms), 1), return_counts=True)
    first, second = np.divmod(keys[np.argsort(-counts, kind="stable")], len(worms))
    listed = list(worms)
    neighbours: Neighbours = {worm: [] for worm in worms}
    for a, b in zip(first.tolist(), second.tolist(), strict=True):
        neighbours[listed[a]].append(listed[b])
        neighbours[listed[b]].append(listed[a])
    graph = coo_array((np.ones(len(keys)), (first, second)), (len(worms), len(worms)))
    clusters = dict(zip(worms, connected_components(graph, False)[1].tolist(), strict=True))
    return regrouped(groups, clusters), neighbours


def _fit(
    groups: Sequence[Group], neighbours: Neighbours, field: Field, frame: int, step_s: float
) -> _Children:
    """Each pose is fitted among its neighbours as they lie in the best hypothesis that has it."""
    company: dict[Pose, dict[Worm, Pose]] = {}
    for _, poses in (each for group in groups for each in group):
        together = {pose.worm: pose for pose in poses}
        for pose in poses:
            company.setdefault(pose, together)
    rows = {pose: row for row, pose in enumerate(company)}
    near = np.full((len(rows), NEIGHBOURS), -1)
    for pose, together in company.items():
        for column, worm in enumerate(neighbours[pose.worm][:NEIGHBOURS]):
            near[rows[pose], column] = rows[together[worm]]
    before = bodies_of(list(rows))
    speeds, usual_px = np.array([(pose.speed_px_s, pose.worm.length_px) for pose in rows], np.float32).T
    expected_px = (speeds * step_s).clip(-usual_px / 2, usual_px / 2)
    best = before.take(np.array([rows[pose] for group in groups for pose in group[0].poses]))
    plain = np.array([pose.plain for pose in rows]) & (near[:, 0] < 0)
    loose = LOOSE[frame % len(LOOSE)]
    taken: Array = np.zeros_like(field.ridges)
    field.paint(taken, best.lines[:, loose + 2 : -loose - 2 : 2], best.widths[:, 0], 1)
    parents, lines, shifts_px = crawl(
        field, before, near, plain, expected_px, field.ridges >> taken, loose, step_s
    )

    eldest = np.append(np.searchsorted(parents, np.arange(len(rows))), len(parents))
    near, bodies = np.where(near < 0, -1, eldest[near])[parents], Bodies(lines, before.radii[parents])
    bodies, lengths_px = refine(field, bodies, usual_px[parents], near)
    priced = price(field, bodies)
    shifts_px, slipping = movement(before.lines[parents], bodies, shifts_px, step_s)
    moving = slipping + speed_cost(shifts_px, expected_px[parents], usual_px[parents], step_s)
    rows_of = {pose: range(eldest[row], eldest[row + 1]) for pose, row in rows.items()}
    return _Children(
        rows_of,
        [pose for pose, own in rows_of.items() for _ in own],
        bodies,
        lengths_px,
        priced,
        (_freshness(step_s) * priced.image + moving).tolist(),
        speeds[parents] + renewal(step_s, SPEED_S) * (shifts_px / step_s - speeds[parents]),
        leading(before.lines[parents], bodies.lines, shifts_px, step_s),
    )


def _overlaps(groups: Sequence[Group], neighbours: Neighbours, children: _Children) -> Overlaps:
    """Of all the children that one hypothesis may hold."""
    meeting = set()
    for _, poses in (each for group in groups if len(group[0].poses) > 1 for each in group):
        together = {pose.worm: children.of[pose] for pose in poses}
        for worm, own in together.items():
            meeting |= {(own, together[other]) for other in neighbours[worm] if own[0] < together[other][0]}
    pairs = [pair for own, others in meeting for pair in product(own, others)]
    if not pairs:
        return {}
    first, second = (children.bodies.take(rows) for rows in np.array(pairs).T)
    areas = (
        CROWDING * shared_area(first, second).sum(axis=1) / (first.widths * second.widths)[:, 0]
    ).tolist()
    return dict(zip(pairs + [(b, a) for a, b in pairs], areas * 2, strict=True))


def _choose(
    group: Group, neighbours: Neighbours, children: _Children, overlaps: Overlaps, frame: int, step_s: float
) -> tuple[Group, dict[Worm, _Chosen]]:
    """The group's next hypotheses, and each of its worms' best child."""
    members = {pose.worm: index for index, pose in enumerate(group[0].poses)}
    links, weight = [[members[other] for other in neighbours[worm]] for worm in members], _freshness(step_s)
    choices = branched(group, children.of, children.costs, links, lambda a, b: weight * overlaps[a, b])
    made, best = dict[int, Pose](), dict[Worm, _Chosen]()
    by_member = zip(*(choice for _, choice in choices), strict=True)
    for worm, linked, own in zip(members, links, by_member, strict=True):
        rows = list(dict.fromkeys(own))
        for child, twin in zip(rows, twins(children.bodies.take(np.array(rows))), strict=True):
            if rows[twin] == child:
                choice = choices[own.index(child)][1]
                shared = sum(overlaps[child, choice[other]] for other in linked)
                best.setdefault(worm, _Chosen(child, shared))
                made[child] = _pose(children, child, frame, alone=not linked, touching=shared > 0)
            made[child] = made[rows[twin]]
    return pruned(Hypothesis(cost, tuple(made[child] for child in choice)) for cost, choice in choices), best


def _pose(children: _Children, child: int, frame: int, *, alone: bool, touching: bool) -> Pose:
    parent, support = children.parents[child], float(children.priced.support[child])
    place = Place(frame, children.bodies.lines[child].copy(), support, touching)
    plain = alone and not children.priced.folded[child] and support > PLAIN
    lead = min(max(parent.lead + float(children.leads[child]), -SUREST), SUREST)
    return Pose(parent.worm, (*parent.trail, place), float(children.speeds_px_s[child]), lead, plain)


def _learn(best: dict[Worm, _Chosen], children: _Children, field: Field, step_s: float) -> None:
    """A worm that lies alone and uncoiled shows its length and its widths."""
    priced, rows = children.priced, np.array([each.child for each in best.values()])
    bodies = children.bodies.take(rows)
    plain = ~priced.folded[rows] & (priced.support[rows] > PLAIN) & (priced.in_view[rows] == 1)
    seen = zip(best.items(), plain, radii_seen(field, bodies), bodies.widths[:, 0].tolist(), strict=True)
    for (worm, (child, shared)), is_plain, radii, width_px in seen:
        if is_plain and not shared and (length_px := float(children.lengths_px[child])) > 0:
            worm.lengths_px.append(length_px)
            worm.length_px = median(worm.lengths_px)
            share = max(renewal(step_s, WIDTH_S), 1 / (len(worm.lengths_px) + 1) ** SETTLING)
            worm.radii = worm.radii + np.float32(share) * (np.maximum(radii, THINNEST_PX) - worm.radii)
        buried = shared * width_px > BURIED * FILL * worm.length_px
        worm.doubted_s = worm.doubted_s + step_s if priced.support[child] < SUPPORTED or buried else 0.0
