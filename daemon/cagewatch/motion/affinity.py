"""How alike two trajectories are: exp(-motion - space), of the running maxima of both distances."""

import math
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from cagewatch.motion.trajectories import Trajectories
from cagewatch.values import Array

FLOW_NOISE_PX = 0.2  # Of one step of one point.
MAXIMA_MEMORY_S = 0.5  # The running maxima decay, or animals that once parted could never move as one.
FARTHEST = 30  # The largest exponent, so that no weight is 0.


class Links(Protocol):
    """Which pairs of trajectories are compared, and in what units. Its arrays have a value for each link."""

    def measure(self, points: Trajectories, live: Array) -> tuple[Array, Array]:
        """This step's squared distances in motion and in space."""

    def recall(self, motion: Array, space: Array, kept: Array) -> tuple[Array, Array]:
        """The last step's values for today's links, times what is kept at each of their two slots."""

    def exponent(self, motion: Array, space: Array) -> Array:
        """The sum of both distances, each over its scale, for the links of the live trajectories."""


class Affinity:
    """The weight of each link, updated in constant time however long its trajectories are."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self._motion: Array = np.zeros(1, np.float32)
        self._space: Array = np.zeros(1, np.float32)

    def update(self, points: Trajectories, live: Array) -> Array:
        motion, space = self._links.measure(points, live)
        kept = np.where(points.fresh, 0, math.exp(-points.step_s / MAXIMA_MEMORY_S / 2))
        old_motion, old_space = self._links.recall(self._motion, self._space, kept)
        self._motion = np.maximum(motion, old_motion, out=motion)
        self._space = np.maximum(space, old_space, out=space)
        return np.exp(-np.minimum(self._links.exponent(motion, space), FARTHEST))


class AllPairs:
    """Links each of the few points around a tracker's animals to every other, as a square matrix."""

    steps: Array
    """The last step of each live point, in units of the motion's scale."""

    def __init__(self, reach_px: float) -> None:
        self._reach_px = reach_px

    def measure(self, points: Trajectories, live: Array) -> tuple[Array, Array]:
        steps = points.velocities * points.step_s
        spread = math.sqrt(float(np.square(steps.take(live, 0)).sum()) / len(live))
        steps /= max(spread / 2, 2 * FLOW_NOISE_PX)
        places = points.places / self._reach_px
        self._live, self.steps = live, steps.take(live, 0)
        return cdist(steps, steps, "sqeuclidean"), cdist(places, places, "sqeuclidean")

    def recall(self, motion: Array, space: Array, kept: Array) -> tuple[Array, Array]:
        kept = kept[:, None] * kept
        return motion * kept, space * kept

    def exponent(self, motion: Array, space: Array) -> Array:
        return (motion + space).take(self._live, 0).take(self._live, 1)
