"""The sparse links between the trajectories of a whole scene, measured without the camera's motion."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from cagewatch.motion.trajectories import Trajectories
from cagewatch.values import Array

NEAR, FAR = 10, 3  # Links of each point. The far ones, drawn at random, hold a patchy background together.
LAG = 18  # Steps over which motion is compared: a slow drift adds up faster than the noise does.
NOISE_PX = 0.25  # The least scale of a difference in motion, for one step.
UNREST = 0.7  # The scale grows with the median difference around a point, so a body that bends stays whole.


class Neighbours:
    """A row of links for each live trajectory. The attributes describe the live ones, as last measured."""

    partners: Array
    """The row at the other end of each link."""
    nearness: Array
    """The weight that each link would have if its ends moved alike."""
    places: Array
    """About their mean, in reaches, with a third column of ones."""
    ages: Array
    """In steps, up to LAG."""

    def __init__(self, slots: int, reach_px: float) -> None:
        self._reach_px = reach_px
        self._ages = np.zeros(slots, np.intp)
        self._trails = np.zeros((slots, LAG + 1), np.complex64)
        """How far each point has come in its last 0, 1, ... LAG steps."""
        self._far = np.random.default_rng(0).integers(slots, size=(slots, FAR))
        self._keys, self._order = np.array([-1]), np.array([0])

    def measure(self, points: Trajectories, live: Array) -> tuple[Array, Array]:
        places = (points.places[live] - points.places[live].mean(axis=0)) / np.float32(self._reach_px)
        self._live, self.places = live, np.column_stack([places, np.ones(len(live))])
        steps = _without_camera(self.places, points.velocities[live] * points.step_s)
        self._ages[points.fresh] = 0
        self._ages[live] = self.ages = np.minimum(self._ages[live] + 1, LAG)
        self._trails[live, 1:] = self._trails[live, :-1] + steps.view(complex)

        near = KDTree(places, balanced_tree=False).query(places, NEAR + 1)[1][:, 1:]
        self.partners = np.hstack([near, np.searchsorted(live, self._far[live]) % len(live)])
        self._ends = live[self.partners]
        spots = places.view(np.complex64)
        gaps = abs(spots - spots.take(self.partners))
        lags = np.minimum(self.ages[:, None], self.ages[self.partners])
        own, other = (self._trails.take(slots * (LAG + 1) + lags) for slots in (live[:, None], self._ends))
        # Depth and rotation make the points of one body differ in proportion to the gap between them.
        return np.square(abs(own - other) / (1 + gaps)) / lags.astype(np.float32), gaps * gaps

    def recall(self, motion: Array, space: Array, kept: Array) -> tuple[Array, Array]:
        keys = self._live[:, None] * len(kept) + self._ends
        found = np.searchsorted(self._keys[:-1], keys)
        kept = kept.astype(np.float32)
        kept = kept[self._live, None] * kept[self._ends] * (self._keys[found] == keys)
        old, self._order = self._order[found], keys.argsort(axis=None)
        self._keys = keys.take(self._order)
        return motion.take(old) * kept, space.take(old) * kept

    def exponent(self, motion: Array, space: Array) -> Array:
        scale = np.sqrt(NOISE_PX**2 + UNREST * np.sort(motion[:, :NEAR])[:, NEAR // 2])
        gaps = np.sqrt(space)
        self.nearness = np.exp(-gaps)
        return motion / (scale[:, None] * scale[self.partners]) + gaps

    def graph(self, weights: Array) -> Array:
        """The weights of the links as a sparse matrix."""
        rows, width = weights.shape
        starts = np.arange(rows + 1) * width
        return csr_array((weights.ravel(), self.partners.ravel(), starts), (rows, rows))

    def velocities(self, steps: int = LAG) -> Array:
        """Each point's mean motion over so many steps, or over its life, in px a step as x + iy."""
        lags = np.minimum(self.ages, steps)
        return self._trails[self._live, lags] / lags


def _without_camera(places: Array, steps: Array) -> Array:
    """What the affine motion of the majority leaves of each step."""
    rest = steps - np.median(steps, axis=0)
    for _ in range(5):
        errors = np.einsum("ij,ij->i", rest, rest)
        trusted = places.T / (1 + errors / (np.median(errors) + 1e-3)) ** 2
        rest = steps - places @ np.linalg.solve(trusted @ places + 1e-3 * np.eye(3), trusted @ steps)
    return rest
