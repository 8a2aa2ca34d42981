"""Fits one body for each animal into a blob that is more than one animal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.view import box_of_shape
from cagewatch.tracking.shapes import Blob, Ellipse, ellipse_with
from cagewatch.values import Array

ROUNDS = 3  # Gauss-Newton steps; twice as many from a loose guess.
SHARPNESS = 5.0  # Of a body's outline, per radius. Real bodies are not ellipses, so it is soft.
EVIDENCE = 600.0  # What a body's whole area of disagreement costs, as a squared standard score.
STRETCH = 0.02  # A body free to change size would take over its neighbour.
UNEXPLAINED = 0.35  # Of a body's area. With more of the blob left over, some body has darted off.
DART = 0.25  # What darting a body length costs, in body areas of disagreement.
RESTART_TURN = 0.5  # Radians: the doubt in the angle of a body that is started again.
COAT_QUANTILE = 0.75  # Of a blob's weights. Cells above it are wholly animal.


class Guess(NamedTuple):
    """A predicted body, and the standard deviations of its centre and its angle."""

    shape: Ellipse
    doubt: float
    turn: float


class Fit(NamedTuple):
    shape: Ellipse
    doubt: float
    exposed: float
    """The share of it that no other body covers."""


class _Evidence(NamedTuple):
    cells: Array
    """In and near the blob, as complex numbers."""
    target: Array
    """How much each is animal, from 0 to 1."""
    share: float
    """Of a body's area, for each cell."""


def fit_bodies(blob: Blob, guesses: Sequence[Guess], visible: Array) -> list[Fit]:
    """The most probable ellipses, given the guesses and that their union is the blob.

    Bodies may overlap freely, where a mixture model would push them apart. One that is buried in the
    blob, or lies where `visible` says that coat and floor look alike, keeps to its guess.
    """
    evidence = _evidence(blob, guesses, visible)
    cells, target, share = evidence
    fits, alone, nobody = _descend(evidence, guesses)
    left_over = target * nobody
    if left_over.sum() * share < UNEXPLAINED:
        return fits
    # An ellipse feels only what it touches. Start a body again on what is left over, and see if that pays.
    weights = left_over**2
    x, y = (float(np.average(part, weights=weights)) for part in (cells.real, cells.imag))
    (xx, xy), (_, yy) = np.cov(cells.real, cells.imag, aweights=weights).tolist()
    angle = ellipse_with(x, y, xx, xy, yy).angle
    best = float(np.square(target - 1 + nobody).sum()) * share - UNEXPLAINED / 4
    for index in np.argsort(alone @ target)[:2].tolist():  # The two that explain the least.
        old = guesses[index].shape
        restart = Guess(old._replace(x=x, y=y, angle=angle), old.length / 2, RESTART_TURN)
        refits, _, nobody = _descend(evidence, [*guesses[:index], restart, *guesses[index + 1 :]])
        darted = (
            sum(math.dist(f.shape[:2], g.shape[:2]) for f, g in zip(refits, guesses, strict=True))
            / old.length
        )
        cost = float(np.square(target - 1 + nobody).sum()) * share + DART * darted
        if cost < best:
            best, fits = cost, refits
    return fits


def _descend(evidence: _Evidence, guesses: Sequence[Guess]) -> tuple[list[Fit], Array, Array]:
    """Gauss-Newton steps. Also gives, by cell, what each body alone covers and what nobody does."""
    cells, target, share = evidence
    count, weight = len(guesses), EVIDENCE * share
    prior = np.array([(s.x, s.y, s.angle, s.length / 2, s.width / 2) for s, _, _ in guesses])
    spreads = [(d, d, turn, STRETCH * s.length / 2, STRETCH * s.width / 2) for s, d, turn in guesses]
    stiffness = np.ravel(spreads) ** -2.0
    state, slopes = prior.copy(), np.empty((count, 5, len(cells)), np.float32)
    loose = any(guess.doubt > guess.shape.width / 2 for guess in guesses)
    for _ in range(2 * ROUNDS if loose else ROUNDS):
        x, y, angle, a, b = state.T[:, :, None].astype(np.float32)
        rotation = np.exp(1j * angle)
        local = (cells - (x + 1j * y)) * rotation.conj()
        along, across = local.real / (a * a), local.imag / (b * b)
        uu, vv = along * local.real, across * local.imag
        radius = np.sqrt(uu + vv + 1e-4)
        free = 0.5 + 0.5 * np.tanh((radius - 1) * SHARPNESS)
        nobody, cover = free.prod(axis=0), 1 - free
        shift = (along + 1j * across) * rotation
        slopes[:, 0], slopes[:, 1] = shift.real, shift.imag
        slopes[:, 2], slopes[:, 3], slopes[:, 4] = across * local.real - along * local.imag, uu / a, vv / b
        slopes *= (cover * (nobody * (2 * SHARPNESS)) / radius)[:, None]
        jacobian = slopes.reshape(5 * count, -1)
        curvature = weight * (jacobian @ jacobian.T) + np.diag(stiffness)
        gradient = weight * (jacobian @ (target - 1 + nobody)) + stiffness * (prior - state).ravel()
        covariance = cv2.invert(curvature, flags=cv2.DECOMP_CHOLESKY)[1]
        state += (covariance @ gradient).reshape(count, 5)
    variances = covariance.diagonal().reshape(count, 5)[:, :2].sum(axis=1) / 2
    alone = cover * nobody / np.maximum(free, 1e-9)
    exposed = alone.sum(axis=1) / (cover.sum(axis=1) + 1e-6)
    rows = zip(state.tolist(), variances.tolist(), exposed.tolist(), strict=True)
    fits = [
        Fit(Ellipse(x, y, max(2 * a, 1), max(2 * b, 1), angle), variance**0.5, min(showing, 1))
        for (x, y, angle, a, b), variance, showing in rows
    ]
    return fits, alone, nobody


def _evidence(blob: Blob, guesses: Sequence[Guess], visible: Array) -> _Evidence:
    shape = min((guess.shape for guess in guesses), key=lambda shape: shape.width)
    stride = max(int(min(shape.width / 4, blob.area**0.5 / 5)), 1)
    box = blob.box.grown(round(shape.width / 2), box_of_shape(visible.shape))
    target = np.zeros((box.bottom - box.top, box.right - box.left), np.float32)
    if len(guesses) == 1:
        # What clings to a lone animal, be it a shadow or dug bedding, is paler than its coat.
        full = np.quantile(blob.weights[blob.weights > 0], COAT_QUANTILE)
        blob.box.within(box).of(target)[:] = np.minimum(blob.weights / full, 1) ** 3
    else:
        blob.box.within(box).of(target)[:] = np.minimum(blob.weights * np.float32(1 / blob.contrast), 1)
    target = target[::stride, ::stride]
    rows, columns = np.logical_or(target, box.of(visible)[::stride, ::stride]).nonzero()
    cells = (columns * stride + box.left + 1j * (rows * stride + box.top)).astype(np.complex64)
    return _Evidence(cells, target[rows, columns], stride**2 / (shape.length * shape.width * np.pi / 4))
