"""Online motion segmentation by Laplacian eigenmaps and a carried Gaussian mixture (Elqursh and Elgammal)."""

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import eigsh
from scipy.special import softmax

from cagewatch.motion.groups import Groups
from cagewatch.values import Array

DIMENSIONS = 6
LEAK = 0.02  # Of the mean degree, added to each: or a stray pair of points would take a dimension.
BLUR = 0.05  # The least variance of a component, where all points together have 1 in each dimension.
ROUNDS = 2


class Eigenmaps(Groups):
    """Each label is a Gaussian in the embedding. Components are born and merged as any groups are."""

    def __init__(self, slots: int, reach_px: float) -> None:
        super().__init__(slots, reach_px)
        self.embedding = np.zeros((slots, DIMENSIONS))
        """Of the live slots. Its axes mean nothing from one step to the next."""

    def _assign(self, weights: Array, live: Array, fresh: Array) -> Array:
        """The coordinates are new, so the mixture is estimated in them from the last step's assignment."""
        self.embedding[live] = places = _embed(self._links.graph(weights.astype(float)))
        labels = self.labels[live]
        used = np.unique(labels[~fresh])
        if not len(used):
            return np.zeros_like(labels)
        shares = ((labels == used[:, None]) & ~fresh).astype(float)
        for _ in range(ROUNDS):
            shares = _refit(places, shares)
        return used[shares.argmax(axis=0)]

    def _orderings(self, inside: Array, labels: Array, live: Array) -> Array:
        return self.embedding[live]


def _embed(graph: Array) -> Array:
    """The leading generalised eigenvectors of the graph, each with a mean square of 1."""
    graph = graph + graph.T
    degrees = graph.sum(axis=1)
    scale = diags_array((degrees + LEAK * degrees.mean()) ** -0.5)
    start = np.random.default_rng(0).random(len(degrees))
    vectors = scale @ eigsh(scale @ graph @ scale, DIMENSIONS, which="LA", v0=start, tol=1e-3)[1]
    return vectors / np.sqrt(np.square(vectors).mean(axis=0))


def _refit(places: Array, shares: Array) -> Array:
    """One round of expectation-maximisation, from and to each component's share of each point."""
    sizes = shares.sum(axis=1, keepdims=True) + 1e-9
    offsets = places - (shares @ places / sizes)[:, None]
    covariances = (offsets.mT * (shares / sizes)[:, None]) @ offsets + BLUR * np.eye(DIMENSIONS)
    distances = (offsets @ np.linalg.inv(covariances) * offsets).sum(axis=2)
    return softmax(np.log(sizes) - (distances + np.linalg.slogdet(covariances)[1][:, None]) / 2, axis=0)
