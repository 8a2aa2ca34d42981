"""Evidence for which end is the head, in body lengths of forward travel."""

import numpy as np

from cagewatch.curves import POINTS, SHARES, along, lengths, tangents, turns
from cagewatch.values import Array

SUREST = 4.0  # No reversal is so long, so none turns a known worm round.
SWING = 0.4  # For each radian that one end swings further than the other.
FASTEST_SWING_RAD_S = 2.0  # More is a jump of the fit.
END = 3  # Points.
STRAIGHT = 0.1  # Squared radians along a body, under which its wave tells little.


def leading(before: Array, after: Array, shifts_px: Array, step_s: float) -> Array:
    """For the first point. A worm mostly goes forwards, and its head swings while its tail follows."""
    length_px = lengths(before)
    shifts = shifts_px / length_px
    slid = along(before, length_px[:, None] * (SHARES - shifts[:, None]))
    turned = np.angle(tangents(after) * tangents(slid).conj())
    # Under a stage that follows it, a worm stays in place, and only the wave along its body shows the way.
    bends = turns(after)[:, END:-END]
    wave = (
        -(turned[:, END + 1 : -END - 1] * bends).sum(axis=1)
        / ((bends**2).sum(axis=1) + STRAIGHT)
        / (POINTS - 1)
    )
    swing = abs(turned[:, :END].mean(axis=1)) - abs(turned[:, -END:].mean(axis=1))
    return shifts + wave + SWING * swing.clip(-FASTEST_SWING_RAD_S * step_s, FASTEST_SWING_RAD_S * step_s)
