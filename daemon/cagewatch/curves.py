"""Midlines in bulk: each row is a line, and each point is x + iy in pixels."""

import numpy as np

from cagewatch.values import MIDLINE_POINTS, Array

POINTS = MIDLINE_POINTS
SHARES = np.linspace(0, 1, POINTS, dtype=np.float32)
"""How far along the body each point lies."""


def as_line(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]


def as_pairs(lines: Array) -> Array:
    return np.ascontiguousarray(lines, np.complex64)[..., None].view(np.float32)


def lengths(lines: Array) -> Array:
    return abs(lines[..., 1:] - lines[..., :-1]).sum(axis=-1)


def unit(steps: Array) -> Array:
    return steps * (1 / (abs(steps) + 1e-6))


def tangents(lines: Array) -> Array:
    """Of length 1, from the first point towards the last."""
    padded = np.concatenate([lines[:, :1], lines, lines[:, -1:]], axis=1)
    return unit(padded[:, 2:] - padded[:, :-2])


def turns(lines: Array) -> Array:
    """The angle at each inner point, in radians."""
    steps = lines[..., 1:] - lines[..., :-1]
    return np.angle(steps[..., 1:] * steps[..., :-1].conj())


def along(lines: Array, distances: Array) -> Array:
    """The points at these distances from each line's start. Beyond its ends, a line goes straight on."""
    steps = lines[:, 1:] - lines[:, :-1]
    sizes = abs(steps) + 1e-6
    starts = sizes.cumsum(axis=1) - sizes
    apart = np.arange(len(lines))[:, None] * (float(starts.max()) + 1)  # So that one search serves all rows.
    within = np.clip(distances, 0, starts[:, -1:])
    step = np.searchsorted((starts + apart).ravel(), within + apart, "right") - 1
    share = ((distances - starts.take(step)) / sizes.take(step)).astype(np.float32)
    # Chords would cut each bend a little, and over many frames draw a coil tight.
    bulges = np.zeros_like(steps)
    bulges[:, 1:-1] = (steps[:, :-2] - steps[:, 2:]) / 4
    return lines[:, :-1].take(step) + (steps.take(step) + bulges.take(step) * (1 - share)) * share
