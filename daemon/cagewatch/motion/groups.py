"""The motion groups of a whole scene, kept online: labels are carried over, then merged and split."""

import numpy as np

from cagewatch.motion.affinity import Affinity
from cagewatch.motion.neighbours import NEAR, Neighbours
from cagewatch.motion.regrouping import LABELS, Regrouping
from cagewatch.motion.segmentation import propagate, walk
from cagewatch.motion.trajectories import Trajectories
from cagewatch.values import Array

SMOOTHINGS = 20  # Steps of power iteration before a cut is sought.


class Groups:
    """Label propagation with normalised-cut splits (Elqursh and Elgammal), on a sparse graph."""

    def __init__(self, slots: int, reach_px: float) -> None:
        self.labels = np.zeros(slots, int)
        """Under LABELS. A slot's label holds from its trajectory's first step to its end."""
        self._reach_px = reach_px
        self._start()

    def _start(self) -> None:
        self.labels[:] = 0
        self._links = Neighbours(len(self.labels), self._reach_px)
        self._affinity = Affinity(self._links)

    def update(self, points: Trajectories) -> None:
        live = points.alive.nonzero()[0]
        if len(live) <= NEAR:
            self._start()
            return
        weights = self._affinity.update(points, live)
        labels = self._assign(weights, live, points.fresh[live])
        regrouping = Regrouping(self._links, weights)
        regrouping.merge(labels)
        inside = weights * (labels[:, None] == labels[self._links.partners])
        regrouping.split(labels, self._orderings(inside, labels, live))
        self.labels[live] = labels

    def _assign(self, weights: Array, live: Array, fresh: Array) -> Array:
        """This step's label for each live trajectory, from the last step's."""
        labels = self.labels[live]
        largest = int(np.bincount(labels[~fresh], minlength=1).argmax())
        shares = propagate(self._links.graph(walk(weights)), np.eye(LABELS)[labels], fresh, largest)
        return shares.argmax(axis=1)

    def _orderings(self, inside: Array, labels: Array, live: Array) -> Array:
        """Columns along which to cut each group: steps of power iteration towards its second eigenvector.

        They start from the motion, so they reach a cut between two motions long before one across a gap.
        """
        motion, members = self._links.velocities(), np.eye(LABELS)[labels]
        motion -= (motion @ members / np.maximum(members.sum(axis=0), 1))[labels]
        columns = np.column_stack([motion.real, motion.imag, abs(motion)])
        average = self._links.graph(inside / (inside.sum(axis=1, keepdims=True) + 1e-20))
        for _ in range(SMOOTHINGS):
            columns = average @ columns
        return columns
