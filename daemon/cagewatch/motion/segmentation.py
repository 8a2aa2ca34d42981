"""Online motion segmentation by label propagation (Elqursh and Elgammal)."""

import numpy as np

from cagewatch.motion.affinity import Affinity, AllPairs
from cagewatch.motion.trajectories import Trajectories
from cagewatch.values import Array

SPREAD = 0.9  # How much a point trusts its neighbours beside its own last label.
ROUNDS = 4
CUT = 0.05  # A label splits under this normalised cut.
FEWEST = 3  # Points on each side of a split.


class Segmentation:
    """Gives each of a tracker's few trajectories the label of the group that it moves with."""

    def __init__(self, slots: int, reach_px: float) -> None:
        self.labels = np.zeros(slots, int)
        self._links = AllPairs(reach_px)
        self._affinity = Affinity(self._links)
        self._one_hot = np.eye(slots // FEWEST)
        self._beliefs = self._one_hot[self.labels]

    def update(self, points: Trajectories) -> None:
        live = points.alive.nonzero()[0]
        if len(live) < FEWEST:
            return
        weights = self._affinity.update(points, live)
        beliefs = propagate(walk(weights), self._beliefs.take(live, 0), points.fresh[live])
        self._split(weights, beliefs, self._links.steps)
        self._beliefs[live], self.labels[live] = beliefs, beliefs.argmax(axis=1)

    def _split(self, weights: Array, beliefs: Array, steps: Array) -> None:
        """Try the normalised cut on one label: the one whose points disagree the most."""
        members = self._one_hot.take(beliefs.argmax(axis=1), 0).T
        sizes = members.sum(axis=1)
        scatter = members @ np.square(steps).sum(axis=1)
        scatter -= np.square(members @ steps).sum(axis=1) / np.maximum(sizes, 1)
        worst, unused = (scatter * (sizes >= 2 * FEWEST)).argmax(), sizes.argmin()
        if sizes[worst] < 2 * FEWEST or scatter[worst] < 0.5 * sizes[worst] or sizes[unused]:
            return
        own = members[worst].nonzero()[0]
        side = weakest_side(weights.take(own, 0).take(own, 1))
        if side is not None:
            beliefs[:, unused] = 0
            beliefs[own], beliefs[own[side]] = self._one_hot[worst], self._one_hot[unused]


def walk(weights: Array) -> Array:
    """aP: each trajectory's row of weights, scaled to sum to SPREAD."""
    return weights * (SPREAD / weights.sum(axis=1, keepdims=True))


def propagate(moves: Array, prior: Array, fresh: Array, default: int = 0) -> Array:
    """Z = Z0 + aPZ, for a dense or sparse aP. Of labels that move alike, the larger floods the smaller.

    A fresh trajectory has no label of its own, and takes the default only if no other reaches it.
    """
    unknown = np.zeros(prior.shape[1])
    unknown[default] = 1e-6
    prior[fresh] = unknown
    beliefs = prior
    for _ in range(ROUNDS):
        beliefs = prior + moves @ beliefs
    return beliefs / beliefs.sum(axis=1, keepdims=True)


def weakest_side(weights: Array) -> Array | None:
    """The smaller side of the best normalised cut (Shi and Malik), if that cut is clean enough."""
    degrees = weights.sum(axis=1)
    scale = degrees**-0.5
    # Without the trivial eigenvector, the largest one is the second generalised one.
    normalised = weights * scale * scale[:, None] - np.outer(1 / scale, 1 / scale) / degrees.sum()
    order = np.argsort(np.linalg.eigh(normalised)[1][:, -1] * scale)
    volume = degrees[order].cumsum()
    inside = weights.take(order, 0).take(order, 1).cumsum(axis=0).cumsum(axis=1).diagonal()
    sizes = slice(FEWEST - 1, len(order) - FEWEST)
    cuts = (volume - inside)[sizes] * (1 / volume[sizes] + 1 / (volume[-1] - volume[sizes]))
    if cuts.min() > CUT:
        return None
    size = int(cuts.argmin()) + FEWEST
    return order[:size] if 2 * size <= len(order) else order[size:]
