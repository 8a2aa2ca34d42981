"""Tells which clusters of trajectories are figures and which are ground (Elqursh and Elgammal).

Each labelling has an energy, and there are so few that all are tried. Lengths are in picture widths.
"""

import numpy as np
from scipy.spatial import KDTree

from cagewatch.motion.fields import STIFFNESS, terms
from cagewatch.motion.maps import saturated
from cagewatch.values import Array

MOST, FEWEST = 10, 4  # Clusters that are judged, and points in one. The rest are ground.
WIDE = 0.16  # A cluster with this standard deviation of place is as likely ground as figure.
NOISE_PX = 0.15  # Of one step. Motions that differ by less are the same.
SECTORS = 8  # Directions in which ground is sought round a cluster.
SURROUNDED = 0.85  # With ground in this share of them, a cluster is as likely ground as figure.
NEIGHBOURS = 6  # Of each point, among which a boundary is sought.
COMPACTNESS, COMPATIBILITY, BOUNDARY, SURROUNDEDNESS, PRIOR = 1.0, 1.0, 1.0, 1.5, 1.5


def figure_points(points: Array, steps: Array, labels: Array, prior: Array, width: int) -> Array:
    """Whether each point lies on a figure. `prior` is the chance of that, after the last mask."""
    names, sizes = np.unique(labels, return_counts=True)
    names = names[np.argsort(-sizes)[:MOST]][: np.count_nonzero(sizes >= FEWEST)]
    if len(names) < 2:
        return np.zeros(len(points), bool)
    members = (labels == names[:, None]).astype(float)
    sizes, where = members.sum(axis=1), points / width
    centres = members @ where / sizes[:, None]
    spread = np.sqrt(np.maximum(members @ (where**2).sum(axis=1) / sizes - (centres**2).sum(axis=1), 0))
    # Rows are labellings, and 1 is figure. The last row is left out, as something has to be ground.
    figure = (np.arange(2 ** len(names) - 1)[:, None] >> np.arange(len(names))) & 1
    ground = 1 - figure
    apart = _incompatibility(terms(points, width)[:, :3], steps, members)
    contrast = _boundaries(points, steps, members)
    enclosed = (ground @ _sectors(where, centres, members) > 0).reshape(len(figure), len(names), SECTORS)
    widest = np.where(ground, spread, -1).argmax(axis=1)
    energy = (
        COMPACTNESS * figure @ (spread / WIDE - 1)
        + COMPATIBILITY * (ground * (apart[widest] - 0.5)).sum(axis=1)
        - BOUNDARY * ((figure @ contrast.T) * ground + (ground @ contrast.T) * figure).sum(axis=1) / 2
        + SURROUNDEDNESS * (figure * 2 * (SURROUNDED - enclosed.mean(axis=2))).sum(axis=1)
        + PRIOR * figure @ (0.5 - members @ prior / sizes)
    )
    return figure[energy.argmin()] @ members > 0


def _incompatibility(known: Array, steps: Array, members: Array) -> Array:
    """From 0 to 1: how badly the affine motion of the row's cluster explains that of the column's."""
    weighted = known.T * members[:, None]
    fits = np.linalg.solve(weighted @ known + STIFFNESS * np.eye(3), weighted @ steps)
    misses = np.linalg.norm(steps - known @ fits, axis=2) @ members.T / members.sum(axis=1)
    ratio = misses / (3 * misses.diagonal()[:, None] + 2 * NOISE_PX)
    return saturated(ratio)


def _boundaries(points: Array, steps: Array, members: Array) -> Array:
    """For the share of each cluster's border that lies on another, how sharply motion changes there."""
    near = KDTree(points).query(points, NEIGHBOURS + 1)[1][:, 1:]
    jump = np.linalg.norm(steps[near] - steps[:, None], axis=2)
    ratio = jump / (4 * np.median(jump) + 2 * NOISE_PX)
    others = members.T[near]
    foreign = 1 - np.eye(len(members))
    touching = members @ others.sum(axis=1) * foreign
    sharp = members @ np.einsum("pn,pnc->pc", saturated(ratio) - 0.5, others) * foreign
    return sharp / (touching.sum(axis=1, keepdims=True) + 1)


def _sectors(where: Array, centres: Array, members: Array) -> Array:
    """The points of the row's cluster in each direction from each cluster's centre."""
    x, y = (where - centres[:, None]).T
    sector = (np.arctan2(y, x) * (SECTORS / 2 / np.pi) // 1 % SECTORS).astype(int)
    return members @ np.eye(SECTORS)[sector].reshape(len(where), -1)
