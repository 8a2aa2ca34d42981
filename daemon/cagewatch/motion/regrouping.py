"""Merges and splits the motion groups of a scene, so that their number need never be told."""

from typing import NamedTuple

import numpy as np

from cagewatch.motion.neighbours import LAG, Neighbours
from cagewatch.values import Array

LABELS = 10  # The most groups at a time.
FEWEST = 6  # Points on each side of a split. A group of under half as many is given up.
CUT = 0.1  # The largest normalised cut that is considered.
SPLIT, MERGE = 5.3, 2.5  # How distinct two sets must be to part, and to stay apart.
MISFIT_PX = 0.04  # A step. No set is taken to fit its affine motion better than this.
DEPTH = 0.11  # The parts of one solid body differ by this share of its motion against the scene.
STIFFNESS = 0.05  # Keeps the affine motion of a few points in a line near a translation.
TINY = 1e-9


class Cut(NamedTuple):
    """A way to part one group, with the totals of the links that cross it."""

    label: int
    smaller: Array
    larger: Array
    weight: float
    nearness: float


class Regrouping:
    """Decides, for one step, which sets of trajectories are distinct motions.

    A weak cut alone proves little: a wall behind a gap has one. So two sets are distinct by how much worse
    one affine motion fits them than two do, and the more so the more their motion weakens their links.
    """

    def __init__(self, links: Neighbours, weights: Array) -> None:
        self._partners, self._weights, self._nearness = links.partners, weights, links.nearness
        # Young points, and those that move unlike all their partners, say less of a group's motion.
        trust = weights.sum(axis=1) / links.nearness.sum(axis=1) * np.sqrt(links.ages / links.ages.max())
        motions = np.column_stack([links.velocities(), links.velocities(LAG // 3)]).view(float)
        self._rows = np.hstack([links.places, motions]) * trust[:, None]

    def merge(self, labels: Array) -> None:
        """Give the label of the larger to the two least distinct groups, if they move as one."""
        sizes = np.bincount(labels, minlength=LABELS)
        used = sizes.nonzero()[0]
        if len(used) < 2:
            return
        pairs = (labels[:, None] * LABELS + labels[self._partners]).ravel()
        weight, nearness = (
            np.bincount(pairs, values.ravel(), LABELS**2).reshape(LABELS, LABELS)[np.ix_(used, used)]
            for values in (self._weights, self._nearness)
        )
        moments = np.array([self._moments(labels == label) for label in used])
        distinct = _distinct(moments[:, None], moments, weight + weight.T, nearness + nearness.T)
        distinct[2 * sizes[used] < FEWEST] *= 1e-3  # Still in order, so that it joins the nearest in motion.
        np.fill_diagonal(distinct, np.inf)
        if distinct.min() < MERGE:
            pair = used[list(divmod(distinct.argmin(), len(used)))]
            smaller, larger = pair[sizes[pair].argsort()]
            labels[labels == smaller] = larger

    def split(self, labels: Array, orderings: Array) -> None:
        """Cut each group once at most, the most distinct first, while there are unused labels."""
        cuts = self._cuts(labels, orderings)
        if not cuts:
            return
        distinct = _distinct(
            np.array([self._moments(cut.smaller) for cut in cuts]),
            np.array([self._moments(cut.larger) for cut in cuts]),
            np.array([cut.weight for cut in cuts]),
            np.array([cut.nearness for cut in cuts]),
        )
        unused = (np.bincount(labels, minlength=LABELS) == 0).nonzero()[0].tolist()
        done = set()
        for index in np.argsort(-distinct):
            cut = cuts[index]
            if distinct[index] > SPLIT and unused and cut.label not in done:
                done.add(cut.label)
                labels[cut.smaller] = unused.pop(0)

    def _cuts(self, labels: Array, orderings: Array) -> list[Cut]:
        """Each group's best normalised cut (Shi and Malik) along each ordering, if it is clean enough."""
        count, cuts = len(labels), []
        inside = labels[:, None] == labels[self._partners]
        weights, nearness = ((values * inside).astype(float) for values in (self._weights, self._nearness))
        partners = self._partners.ravel()
        degrees = weights.sum(axis=1) + np.bincount(partners, weights.ravel(), count)
        ends = np.bincount(labels).cumsum().tolist()
        for ordering in orderings.T:
            order = np.lexsort((ordering, labels))
            rank = order.argsort()
            # As the sweep passes a point, its links to later ones start to cross, and the others cease to.
            later = np.sign(rank[self._partners] - rank[:, None]).astype(float)
            weight, near = (
                (signed.sum(axis=1) - np.bincount(partners, signed.ravel(), count))[order].cumsum()
                for signed in (weights * later, nearness * later)
            )
            for label, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
                if end - start < 2 * FEWEST:
                    continue
                volume = degrees[order[start:end]].cumsum()
                left = volume[FEWEST - 1 : -FEWEST]
                first = start + FEWEST - 1
                costs = weight[first : end - FEWEST] * (1 / (left + TINY) + 1 / (volume[-1] - left + TINY))
                if costs.min() < CUT:
                    last = first + int(costs.argmin())
                    side, rest = sorted((order[start : last + 1], order[last + 1 : end]), key=len)
                    cuts.append(Cut(label, side, rest, weight[last], near[last]))
        return cuts

    def _moments(self, members: Array) -> Array:
        rows = self._rows[members]
        return rows.T @ rows


def _distinct(one: Array, other: Array, weight: Array, nearness: Array) -> Array:
    """For stacks of moments: the misfit that a common motion adds, over the noise and the coherence."""
    pair = np.stack(np.broadcast_arrays(one, other))
    sizes = pair[..., 2, 2] + TINY
    own = _misfit(pair, _fit(pair))
    added = ((_misfit(pair, _fit(one + other)) - own) / sizes).sum(axis=0)
    slower = (np.square(pair[..., 2, 3:]).sum(axis=-1) / sizes**2).min(axis=0)
    # The small share of each set's own misfit keeps a noisy patch from standing out against a calm scene.
    noise = own.sum(axis=0) / sizes.sum(axis=0) + 0.1 * (own / sizes).sum(axis=0)
    noise += MISFIT_PX**2 + DEPTH**2 * slower
    # Sets that hardly touch count as not coherent, and even the cleanest cut needs some misfit.
    coherence = np.maximum(weight, 0) / (nearness + 0.1) + 0.02
    return np.sqrt(np.maximum(added, 0) / (noise * coherence))


def _fit(moments: Array) -> Array:
    """The least-squares map from places, the first three columns, to motions, the others."""
    return np.linalg.solve(moments[..., :3, :3] + np.diag([STIFFNESS, STIFFNESS, TINY]), moments[..., :3, 3:])


def _misfit(moments: Array, motion: Array) -> Array:
    """The sum of the squared errors of that map."""
    explained = (motion * (2 * moments[..., :3, 3:] - moments[..., :3, :3] @ motion)).sum(axis=(-1, -2))
    total = np.trace(moments[..., 3:, 3:], axis1=-1, axis2=-2)
    return np.maximum(total - explained, 0)
