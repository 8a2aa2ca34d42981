"""A layer's motion at every pixel, from the trajectories that are labelled as its own."""

import numpy as np

from cagewatch.motion.maps import COARSE, places, smoothed
from cagewatch.values import Array

ROUNDS, AFFINE_ROUNDS = 8, 3  # The affine ones come first, as a quadratic would bend towards outliers.
NOISE_PX = 0.03  # The least scale of a miss, so that a perfect fit rejects nothing.
STIFFNESS = 1e-3  # Keeps the fit defined for few points, or for points in a row.


def terms(points: Array, width: float) -> Array:
    """Those of a quadratic in x and y. The first three are the affine ones."""
    x, y = (points / width - 0.5).T
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def planar_field(points: Array, steps: Array, weights: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The flow of a plane under a moving camera, fitted robustly. Also each point's weight in that fit.

    The field is coarse, and `shape` is the picture's.
    """
    rows, columns = shape[0] // COARSE, shape[1] // COARSE
    known, trust = terms(points.astype(float), shape[1]), weights
    for turn in range(ROUNDS):
        used, sharpness = (3, 1) if turn < AFFINE_ROUNDS else (6, 2)
        weighted = known[:, :used].T * trust
        fit = np.linalg.solve(weighted @ known[:, :used] + STIFFNESS * np.eye(used), weighted @ steps)
        misses = np.hypot(*(steps - known[:, :used] @ fit).T)
        usual = np.median(misses[weights >= weights.max() / 2])
        trust = weights / (1 + (misses / (2 * usual + NOISE_PX)) ** 2) ** sharpness
    return (terms(_cells((rows, columns)), shape[1]) @ fit.astype("f")).reshape(rows, columns, 2), trust


def similarity(field: Array) -> Array:
    """The 3 x 3 matrix of the shift, turn and zoom that is closest to a coarse field."""
    here, steps = (each.view(np.complex64).ravel() for each in (_cells(field.shape[:2]), field))
    around = here - here.mean()
    change = complex(np.vdot(around, steps) / np.vdot(around, around))
    shift = complex(steps.mean() - change * here.mean())
    return np.array(
        [[1 + change.real, -change.imag, shift.real], [change.imag, 1 + change.real, shift.imag], [0, 0, 1]]
    )


def _cells(shape: tuple[int, ...]) -> Array:
    return (places(shape).reshape(-1, 2) + 0.5) * COARSE - 0.5


def gaussian_field(points: Array, steps: Array, weights: Array, usual: Array, side: int) -> Array:
    """The mean of a field that is smooth over `side` cells. Far from any point it is `usual`."""
    rows, columns = usual.shape[:2]
    x, y = np.clip(points // COARSE, 0, (columns - 1, rows - 1)).astype(int).T
    sums = np.zeros((rows, columns, 3), np.float32)
    np.add.at(sums, (y, x), np.column_stack([steps - usual[y, x], np.ones(len(x))]) * weights[:, None])
    sums = smoothed(sums, side)
    return usual + sums[..., :2] / (sums[..., 2:] + 0.5 / side**2)
