"""The motion groups of a whole scene, kept online: labels are carried over, then merged and split."""

import numpy as np

from cagewatch.motion.affinity import Affinity
from cagewatch.motion.neighbours import LAG, NEAR, Neighbours
from cagewatch.motion.segmentation import propagate
from cagewatch.motion.trajectories import Trajectories
from cagewatch.values import Array

LABELS = 10
FEWEST = 6  # Points on each side of a split. A group of under half as many is given up.
CUT = 0.1  # The largest normalised cut that is considered.
SPLIT, MERGE = 6.0, 3.0  # How distinct two groups must be to part, and to stay apart.
SMOOTHINGS = 20
MISFIT_PX = 0.04  # A step. No group is taken to fit its affine motion better than this.
STIFFNESS = 0.05  # Keeps the affine motion of a few points in a line near a translation.


class Groups:
    """Label propagation with normalised-cut splits (Elqursh and Elgammal), on a sparse graph."""

    def __init__(self, slots: int, reach_px: float) -> None:
        self.labels = np.zeros(slots, int)
        """Under LABELS. A slot's label holds from its trajectory's first step to its end."""
        self._links = Neighbours(slots, reach_px)
        self._affinity = Affinity(self._links)

    def update(self, points: Trajectories) -> None:
        live = points.alive.nonzero()[0]
        if len(live) <= NEAR:
            self.labels[:] = 0
            return
        weights = self._affinity.update(points, live)
        labels = self._assign(weights, live, points.fresh[live])
        judge = _Judge(self._links, weights)
        judge.merge(labels)
        inside = weights * (labels[:, None] == labels[self._links.partners])
        judge.split(labels, self._orderings(inside, labels, live))
        self.labels[live] = labels

    def _assign(self, weights: Array, live: Array, fresh: Array) -> Array:
        """This step's label for each live trajectory, from the last step's."""
        labels = self.labels[live]
        largest = int(np.bincount(labels[~fresh], minlength=1).argmax())
        return propagate(self._links.graph(weights), np.eye(LABELS)[labels], fresh, largest).argmax(axis=1)

    def _orderings(self, inside: Array, labels: Array, live: Array) -> Array:
        """Columns along which to cut each group: steps of power iteration towards its second eigenvector.

        They start from the motion, so they reach a cut between two motions long before one across a gap.
        """
        motion, members = self._links.velocities(), np.eye(LABELS)[labels]
        motion -= (motion @ members / np.maximum(members.sum(axis=0), 1))[labels]
        columns = np.column_stack([motion.real, motion.imag, abs(motion)])
        walk = self._links.graph(inside / (inside.sum(axis=1, keepdims=True) + 1e-20))
        for _ in range(SMOOTHINGS):
            columns = walk @ columns
        return columns


class _Judge:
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
        distinct = self._distinct(moments[:, None], moments, weight + weight.T, nearness + nearness.T)
        distinct[2 * sizes[used] < FEWEST] *= 1e-3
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
        sides, rests, weight, nearness = zip(*cuts, strict=True)
        moments = (np.array([self._moments(rows) for rows in sets]) for sets in (sides, rests))
        distinct = self._distinct(next(moments), next(moments), np.array(weight), np.array(nearness))
        unused, done = np.setdiff1d(np.arange(LABELS), labels).tolist(), set()
        owners = [labels[side[0]] for side in sides]
        for cut in np.argsort(-distinct):
            if distinct[cut] > SPLIT and unused and owners[cut] not in done:
                done.add(owners[cut])
                labels[sides[cut]] = unused.pop(0)

    def _cuts(self, labels: Array, orderings: Array) -> list[tuple[Array, Array, float, float]]:
        """Each group's best normalised cut along each ordering.

        Gives its smaller side, its larger side, and the weight and nearness of the links between them.
        """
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
            for start, end in zip([0, *ends], ends, strict=False):
                if end - start < 2 * FEWEST:
                    continue
                volume = degrees[order[start:end]].cumsum()
                left = volume[FEWEST - 1 : -FEWEST]
                first = start + FEWEST - 1
                costs = weight[first : end - FEWEST] * (1 / (left + 1e-9) + 1 / (volume[-1] - left + 1e-9))
                if costs.min() < CUT:
                    last = first + int(costs.argmin())
                    side, rest = sorted((order[start : last + 1], order[last + 1 : end]), key=len)
                    cuts.append((side, rest, weight[last], near[last]))
        return cuts

    def _moments(self, members: Array) -> Array:
        rows = self._rows[members]
        return rows.T @ rows

    def _distinct(self, one: Array, other: Array, weight: Array, nearness: Array) -> Array:
        """For stacks of moments: the misfit that a common motion adds, over the noise and the coherence."""
        joint = _fit(one + other)
        own = _misfit(one, _fit(one)), _misfit(other, _fit(other))
        sizes = one[..., 2, 2] + 1e-9, other[..., 2, 2] + 1e-9
        added = (_misfit(one, joint) - own[0]) / sizes[0] + (_misfit(other, joint) - own[1]) / sizes[1]
        noise = (own[0] + own[1]) / (sizes[0] + sizes[1]) + MISFIT_PX**2
        # Sets with no link between them count as weakly tied; no cut counts as quite free.
        coherence = (np.maximum(weight, 0) + 0.01) / (nearness + 0.1) + 0.02
        return np.sqrt(np.maximum(added, 0) / (noise * coherence))


def _fit(moments: Array) -> Array:
    """The least-squares map from places, the first three columns, to motions, the others."""
    return np.linalg.solve(moments[..., :3, :3] + np.diag([STIFFNESS, STIFFNESS, 1e-9]), moments[..., :3, 3:])


def _misfit(moments: Array, motion: Array) -> Array:
    """The sum of the squared errors of that map."""
    explained = (motion * (2 * moments[..., :3, 3:] - moments[..., :3, :3] @ motion)).sum(axis=(-1, -2))
    total = np.trace(moments[..., 3:, 3:], axis1=-1, axis2=-2)
    return np.maximum(total - explained, 0)
