"""What midlines show, with no memory: posture, progress between two of them, and who touches whom.

Each function takes many midlines at once, head first, and gives each the same answer however many there are.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cagewatch.curves import lengths
from cagewatch.values import MIDLINE_POINTS, Array

USUAL_WIDTH = 1 / 14  # Body lengths, where the source gives none.
TOUCH = 0.01  # Body lengths between two outlines, which is about what a fit is off by.
SELF = np.triu_indices(MIDLINE_POINTS, MIDLINE_POINTS // 3)  # Nearer points touch without any coil.
STRAIGHT_RAD = 0.08  # Angles that deviate less show no wave.
WAVE_SHARE = 0.6  # Of the angles' variance, which a sine has to explain.
WAVES = np.linspace(0.4, 3.4, 31)  # On one body.
MOST_SHIFT = 7  # Segments: under half of a crawling worm's wave, beyond which the next crest would fit too.
CLEAR_WAVE = 0.5  # Shifting the bends leaves at most this share of the misfit.
LEAST_GRIP = 0.6  # On agar a worm advances by more than this share of what its bends do.
CHORD = 4  # Segments over which the direction of the body is taken, which evens out their jitter.
PAIRS_AT_ONCE = 256

ANGLES = MIDLINE_POINTS - CHORD
_PHASES = 2 * np.pi * WAVES[:, None] * np.arange(ANGLES) / (MIDLINE_POINTS - 1)
_DESIGN = np.stack([np.ones_like(_PHASES), np.sin(_PHASES), np.cos(_PHASES)], axis=2)
_SINES = np.linalg.qr(_DESIGN).Q[:, :, 1:].transpose(0, 2, 1).copy()
_AXIS = np.linalg.pinv(_DESIGN)[:, 0]
_SHIFTED = np.arange(ANGLES) - np.arange(-MOST_SHIFT, MOST_SHIFT + 1)[:, None]
_OVERLAP = (_SHIFTED >= 0) & (_SHIFTED < ANGLES)
_WEIGHTS = _OVERLAP / _OVERLAP.sum(axis=1, keepdims=True)


class Posture(NamedTuple):
    """Lengths are in the midlines' unit."""

    length: Array
    span: Array
    """From the tip of the head to that of the tail, in body lengths."""
    coiled: Array
    wavelength: Array
    """Along the body."""
    amplitude: Array
    """From crest to trough."""
    reach: Array
    """How near each point is to the outline, with its share of TOUCH."""


def posture(lines: Array, widths: Array) -> Posture:
    length = lengths(lines)
    length[length == 0] = np.nan
    body = length[:, None]
    reach = (np.where(widths >= 0, widths, USUAL_WIDTH * body) + TOUCH * body) / 2
    coiled = (abs(lines[:, SELF[0]] - lines[:, SELF[1]]) < reach[:, SELF[0]] + reach[:, SELF[1]]).any(axis=1)
    angles = _angles(lines)
    variance = angles.var(axis=1)
    explained = (np.einsum("na,wka->nwk", angles, _SINES) ** 2).sum(axis=2) / ANGLES
    best, offset, unexplained = _least(variance[:, None] - explained)
    wavy = (variance > STRAIGHT_RAD**2) & (unexplained < (1 - WAVE_SHARE) * variance)
    wavelength = np.where(wavy, length / (WAVES[best] + offset * (WAVES[1] - WAVES[0])), np.nan)
    axis = np.where(wavy, (angles * _AXIS[best]).sum(axis=1), angles.mean(axis=1))
    across = lines.imag * np.cos(axis)[:, None] - lines.real * np.sin(axis)[:, None]
    span = abs(lines[:, 0] - lines[:, -1]) / length
    return Posture(length, span, np.asarray(coiled), wavelength, np.ptp(across, axis=1), reach)


def progress(earlier: Array, lines: Array, length: Array, brief: Array) -> Array:
    """How far each worm has gone along its own body since the earlier midline; head first is positive.

    That is how far it slid over the ground, unless its bends tell otherwise, as they do when a stage
    follows it. Bends that have gone half a wave look like bends that went the other way, so they
    overrule a brisk slide only where the time between is `brief`.
    """
    here, there = (each - each.mean(axis=1, keepdims=True) for each in (lines, earlier))
    swapped = abs(here - there[:, ::-1]).sum(axis=1) < abs(here - there).sum(axis=1) / 2
    earlier = np.where(swapped[:, None], earlier[:, ::-1], earlier)  # The tracker has changed its mind.
    ahead = (lines[:, :-2] - lines[:, 2:]) + (earlier[:, :-2] - earlier[:, 2:])
    way = (lines - earlier)[:, 1:-1]
    slide = ((way.real * ahead.real + way.imag * ahead.imag) / np.maximum(abs(ahead), 1e-12)).mean(axis=1)

    turns = _angles(lines)[:, None, :] - _angles(earlier)[:, _SHIFTED.clip(0, ANGLES - 1)]
    misfit = (
        np.einsum("nsa,nsa,sa->ns", turns, turns, _WEIGHTS) - np.einsum("nsa,sa->ns", turns, _WEIGHTS) ** 2
    )
    best, offset, least = _least(misfit)
    wave = (best + offset - MOST_SHIFT) * length / (MIDLINE_POINTS - 1)
    unshifted = misfit[:, MOST_SHIFT]
    clear = (least < CLEAR_WAVE * unshifted) & (unshifted > (STRAIGHT_RAD / 2) ** 2)
    lags = abs(slide) < LEAST_GRIP * abs(wave)
    strays = brief & ((slide * wave < 0) | (LEAST_GRIP * abs(slide) > abs(wave)))
    return np.where(clear & (lags | strays), wave, slide)


def contacts(time: Array, lines: Array, reach: Array) -> Array:
    """The pairs of rows of the same time whose outlines touch."""
    rows = np.flatnonzero(np.isfinite(reach[:, 0]))
    if not (same := time[rows[1:]] == time[rows[:-1]]).any():
        return np.zeros((0, 2), int)
    centre = lines.mean(axis=1)
    radius = (abs(lines - centre[:, None]) + reach).max(axis=1)
    farthest = 2 * radius[rows].max()
    apart = 2 * farthest * np.append(0, (~same).cumsum())  # Frames lie out of each other's reach.
    tree = KDTree(np.column_stack([centre[rows].real, centre[rows].imag, apart]))
    pairs = rows[tree.query_pairs(farthest, output_type="ndarray")]
    pairs = pairs[abs(centre[pairs[:, 0]] - centre[pairs[:, 1]]) < radius[pairs].sum(axis=1)]
    touch = np.zeros(len(pairs), bool)
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        one, other = pairs[start : start + PAIRS_AT_ONCE].T
        gaps = abs(lines[one, :, None] - lines[other, None]) - reach[one, :, None] - reach[other, None]
        touch[start : start + PAIRS_AT_ONCE] = (gaps < 0).any(axis=(1, 2))
    return pairs[touch]


def _angles(lines: Array) -> Array:
    """The body's direction at each inner point, without jumps of a whole turn."""
    angles = np.angle(lines[:, CHORD:] - lines[:, :-CHORD])
    angles[:, 1:] -= 2 * np.pi * np.rint((angles[:, 1:] - angles[:, :-1]) / (2 * np.pi)).cumsum(axis=1)
    return angles


def _least(values: Array) -> tuple[Array, Array, Array]:
    """Each row's least column, and by a parabola the offset from it and the value. At an end that is NaN."""
    found = values.argmin(axis=1)
    best = found.clip(1, values.shape[1] - 2)
    left, middle, right = values[np.arange(len(best))[:, None], best[:, None] + (-1, 0, 1)].T
    offset = np.where(
        found == best, (left - right) / (2 * np.maximum(left - 2 * middle + right, 1e-12)), np.nan
    )
    return best, offset, middle - (left - right) * offset / 4
