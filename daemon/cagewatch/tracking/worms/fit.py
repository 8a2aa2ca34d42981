"""Draws proposed bodies on to the picture, by radial displacement and a change of length, and prices them.

A cost of 1 is a square of one body width that is explained wrongly.
"""

from typing import NamedTuple

import numpy as np

from cagewatch.curves import POINTS, SHARES, along, lengths, tangents, turns
from cagewatch.tracking.worms.crawling import slip_cost
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.overlap import CROWDING, Bodies, claims, kin, shared_area
from cagewatch.values import Array

ROUNDS = (0.35, 0.25, 0.2, 0.15)  # In widths: how far to each side a thin end looks, round by round.
RAY = np.linspace(-1.05, 1.05, 8, dtype=np.float32)  # In widths from a tip: where its true place is sought.
TIP_LEVEL = -0.25  # A tip is thinner than the blur, so it ends at a fainter level than a flank.
ELASTIC = 3.0  # How much the usual length counts beside one tip that is plain to see.
INERTIA = 0.1  # And how much a tip's staying where it is counts.
DOUBTFUL = 0.2  # And a tip that sees no end ahead, which may be on another worm.
GAIN, REPEL = 0.16, 0.1  # Of the pull to a side, and of the push from a neighbour there.
BENDING, KINKING = 0.015, 0.7  # For each squared radian at a point, and of its change to the next.
TIP_PROBE = 0.4  # Widths beyond a tip, where it is asked whether another body lies there.
DRAWN_BACK, ENDLESS = (
    -0.3,
    0.9,
)  # Widths. A tip seen so far back is believed on any ground; so far on, hardly.
PLAIN_TIP = 0.9  # With both tips so plain, they give the length.
FOLDED = 0.02  # Square widths that a body shares with itself when it touches itself.
ACROSS = np.linspace(-0.9, 0.9, 10, dtype=np.float32)  # In widths.
_SIDES = np.outer([0.7, 1.25], [1, -1]).astype(np.float32)[..., None, None]
_BARRED = kin(np.concatenate([np.arange(POINTS), np.arange(POINTS), [-1, POINTS]]))


def _smoother(order: int, stiffness: float) -> Array:
    rough = np.diff(np.eye(POINTS), order, axis=0)
    return np.linalg.inv(np.eye(POINTS) + stiffness * rough.T @ rough)


_EVEN = _smoother(1, 0.7).astype(np.float32)
_SUPPLE = _smoother(3, 0.5).astype(np.complex64)  # Third differences leave a coil its size.


def refine(field: Field, bodies: Bodies, usual_px: Array, near: Array) -> tuple[Bodies, Array]:
    """Also each length by the tips, or NaN if one is hidden. `near` holds each body's neighbours' rows."""
    widths = bodies.widths
    for index, least in enumerate(ROUNDS):
        lines, forward = bodies.lines, tangents(bodies.lines)
        sideways = 1j * forward * np.maximum(bodies.radii, least * widths)
        outwards = forward[:, [0, -1]] * np.array([-1, 1], np.float32) * widths
        if index % 2 == 0:  # It is the dearest part, and changes little.
            probes = np.concatenate(
                [lines + sideways, lines - sideways, lines[:, [0, -1]] + TIP_PROBE * outwards], axis=1
            )
            taken = claims(probes, bodies, _BARRED, bodies, near)
        lines = _displaced(field, lines, sideways, taken[:, :-2])
        lines, length_px = _stretched(field, lines, outwards, taken[:, -2:], usual_px)
        bodies = Bodies(lines, bodies.radii)
    return bodies, length_px


def _displaced(field: Field, lines: Array, sideways: Array, taken: Array) -> Array:
    """Towards the flank that has more unclaimed worm."""
    inner, outer = field.body(lines + sideways * _SIDES)
    flanks = np.concatenate(inner + outer, axis=1)
    flanks = np.minimum(flanks, flanks - taken * (flanks + REPEL))
    return (lines + sideways * (GAIN * (flanks[:, :POINTS] - flanks[:, POINTS:]) @ _EVEN)) @ _SUPPLE


def _stretched(
    field: Field, lines: Array, outwards: Array, taken: Array, usual_px: Array
) -> tuple[Array, Array]:
    """Each tip goes where it is seen, as far as the length allows. `outwards` is a width long."""
    tips, widths = lines[:, [0, -1]], abs(outwards)
    rays = tips[..., None] + outwards[..., None] * RAY
    within = np.minimum.accumulate(((field.body(rays) - TIP_LEVEL) * 2 + 0.5).clip(0, 1), axis=2)
    wanted = (within.sum(axis=2) - len(RAY) / 2) * (RAY[1] - RAY[0]) * widths
    plain = np.where(wanted < DRAWN_BACK * widths, 1, 1 - taken) * field.in_view(tips + outwards)
    plain *= np.where(wanted > ENDLESS * widths, DOUBTFUL, 1)
    give, length_px = 1 / (plain + INERTIA), lengths(lines)
    seen = wanted * plain * give
    strain = (length_px + seen.sum(axis=1) - usual_px) / (1 / ELASTIC + give.sum(axis=1))
    first, last = (seen - give * strain[:, None]).T
    lines = along(lines, (length_px + first + last)[:, None] * SHARES - first[:, None])
    return lines, np.where(plain.min(axis=1) > PLAIN_TIP, length_px + wanted.sum(axis=1), np.nan)


class Priced(NamedTuple):
    image: Array
    support: Array
    """The share of the midline in view that lies on a worm."""
    in_view: Array
    folded: Array
    """The body touches itself."""


def price(field: Field, bodies: Bodies) -> Priced:
    lines, radii, squares = *bodies, bodies.widths[:, 0] ** 2
    across = 1j * tangents(lines) * radii * np.array([0, 0.66, -0.66], np.float32)[:, None, None]
    body, in_view, bends = field.body(lines + across), field.in_view(lines), turns(lines)
    covered = (body.mean(axis=0) * 2 * radii).sum(axis=1) * lengths(lines) / (POINTS - 1)
    twice = shared_area(bodies).sum(axis=1)
    shape = BENDING * (bends**2).sum(axis=1) + KINKING * (np.diff(bends) ** 2).sum(axis=1)
    support = ((body[0] > TIP_LEVEL) & in_view).sum(axis=1) / np.maximum(in_view.sum(axis=1), 1)
    return Priced(
        (CROWDING * twice - covered) / squares + shape,
        support,
        in_view.mean(axis=1),
        twice > FOLDED * squares,
    )


def movement(before: Array, bodies: Bodies, shifts_px: Array, step_s: float) -> tuple[Array, Array]:
    """How far each body has slid along its old midline, given roughly, and the cost of what remains."""
    lines, old_px = bodies.lines, lengths(before)[:, None]
    places = old_px * SHARES
    slid = (lines - along(before, places - shifts_px[:, None])) * tangents(lines).conj()
    shifts_px = shifts_px - np.median(slid.real, axis=1)
    places = places - shifts_px[:, None]
    slips = abs(lines - along(before, places)) / bodies.widths
    return shifts_px, (slip_cost(slips, step_s) * ((places >= 0) & (places <= old_px))).sum(axis=1)


def radii_seen(field: Field, bodies: Bodies) -> Array:
    """For bodies that lie alone."""
    widths = bodies.widths
    cuts = bodies.lines + 1j * tangents(bodies.lines) * widths * ACROSS[:, None, None]
    within = (field.body(cuts) + 0.5).clip(0, 1)
    return (within.sum(axis=0) * (ACROSS[1] - ACROSS[0]) * widths / 2) @ _EVEN
