"""Where a worm may have crawled: its body slides along itself, and its ends find new ground."""

import math
from typing import NamedTuple

import numpy as np

from cagewatch.curves import POINTS, SHARES, along, lengths, turns, unit
from cagewatch.tracking.worms.field import UNKNOWN, Field
from cagewatch.tracking.worms.overlap import Bodies, claims, kin
from cagewatch.values import Array

FASTEST, MOST_SHIFT = 0.45, 14  # Body lengths a second, and points in one step.
TURNS = np.linspace(-1.05, 1.05, 7, dtype=np.float32)  # Radians, for a stride of two points.
LEANINGS = np.array([0, -0.4, 0.4, -0.9, 0.9], np.float32)  # A scout for each, to try both ways of a fork.
SPEED, SLIP = 0.5, 0.04  # Weights of the priors. Firmer ones lose more worms, as the picture knows better.
STIFFNESS = 0.3  # For each squared radian that a scout turns against its leaning.
OPTIONS, MARGIN = 5, 2.0  # For each body: so many local optima, within so much of the best one's cost.
PLAIN_MARGIN = 0.25  # For a body that lies alone and uncoiled.
JITTER, ACCELERATION = 0.02, 0.15  # Body lengths that a shift is off by: in any case, and for each second.
LEAST_SLIP, SLIP_RATE = 0.25, 0.5  # Widths that a point slips by: in any case, and for the root of a second.
COVERING = 0.7  # The weight of the area that a scouted point explains.
END_BENDING = 0.12  # For each squared radian along a scouted end.
DISTINCT = 1.5  # Widths between the tips of two proposals that are not the same.


class Crawled(NamedTuple):
    """A row for each proposal. Those of one body follow each other, with the best first."""

    parents: Array
    lines: Array
    shifts_px: Array
    """Towards the first point."""


def predicted(lines: Array, shifts_px: Array) -> Array:
    return along(lines, lengths(lines)[:, None] * SHARES - shifts_px[:, None])


def speed_cost(shifts_px: Array, expected_px: Array, length_px: Array, step_s: float) -> Array:
    """Speed is a random walk with heavy tails, as a worm reverses at once."""
    spread = length_px * math.hypot(JITTER, ACCELERATION * step_s)
    surprise = ((shifts_px - expected_px) / spread) ** 2
    return SPEED * np.log1p(surprise)


def slip_cost(slips: Array, step_s: float) -> Array:
    """For each point, by how many widths it has left the body's track."""
    return SLIP * np.log1p((slips / (LEAST_SLIP + SLIP_RATE * math.sqrt(step_s))) ** 2)


def crawl(
    field: Field,
    bodies: Bodies,
    near: Array,
    plain: Array,
    expected_px: Array,
    ground: Array,
    loose: int,
    step_s: float,
) -> Crawled:
    """The local optima over the shift and the shapes of the ends.

    An even number of `loose` points at each end is laid anew, by preference where `ground` is high.
    """
    lines, count = bodies.lines, len(bodies.lines)
    length_px = lengths(lines)[:, None]
    spacing, widths = length_px / (POINTS - 1), bodies.widths
    most = min(2 * math.ceil((FASTEST * step_s + JITTER) * (POINTS - 1) / 2), MOST_SHIFT)
    ends = _scout(field, ground, lines, spacing, loose, loose + most)  # By body, end, scout and point.

    core = np.arange(loose, POINTS - loose)
    outwards = np.arange(1, loose + most + 1)
    places = np.stack([loose - outwards, POINTS - 1 - loose + outwards])[:, None].repeat(ends.shape[2], 1)
    points = np.concatenate([lines[:, core], ends.reshape(count, -1)], axis=1)
    others = Bodies(predicted(lines, expected_px), bodies.radii)
    barred = kin(np.append(core, places), np.isin(np.arange(POINTS), core))
    body = field.body(points)
    costs = (np.maximum(body, 0) * claims(points, bodies, barred, others, near) - body) * (
        COVERING * spacing / widths
    )
    of_core, of_ends = costs[:, : len(core)], costs[:, len(core) :].reshape(ends.shape)
    roots = np.stack([lines[:, [loose + 1, loose]], lines[:, [-loose - 2, -loose - 1]]], axis=1)[:, :, None]
    of_ends += END_BENDING * turns(np.concatenate([roots.repeat(ends.shape[2], 2), ends], axis=3)) ** 2
    of_ends[..., :loose] += slip_cost(
        abs(ends - ends[:, :, :1])[..., :loose] / widths[..., None, None], step_s
    )

    # The cost of each end by how far it reaches. One that has drawn back into the core gives that part up.
    given_up = -np.stack([of_core, of_core[:, ::-1]], axis=1).cumsum(axis=2)[:, :, None, ::-1]
    nothing = np.zeros_like(of_ends[..., :1])
    by_reach = np.concatenate([given_up + nothing, nothing, of_ends.cumsum(axis=3)], axis=3)[
        ..., -2 * most - 1 :
    ]
    shifts = np.arange(-most, most + 1)
    front, back = by_reach[:, 0], by_reach[:, 1, :, ::-1]
    totals = front[:, :, None] + back[:, None]
    totals += speed_cost(shifts * spacing, expected_px[:, None], length_px, step_s)[:, None, None]
    cores = lines[:, None, core].repeat(ends.shape[2], 1)
    ahead = np.concatenate([ends[:, 0, :, ::-1], cores], axis=2)[..., most - shifts]
    behind = np.concatenate([cores, ends[:, 1]], axis=2)[..., len(core) + loose - 1 - shifts]
    parents, first, last, shift = _optima(
        totals, np.where(plain, PLAIN_MARGIN, MARGIN), ahead, behind, widths
    )
    tracks = np.concatenate(
        [ends[parents, 0, first, ::-1], lines[parents][:, core], ends[parents, 1, last]], axis=1
    )
    kept = (most - shifts[shift])[:, None] + np.arange(POINTS)
    return Crawled(parents, np.take_along_axis(tracks, kept, 1), shifts[shift] * spacing[parents, 0])


def _scout(field: Field, ground: Array, lines: Array, spacing: Array, loose: int, reach: int) -> Array:
    """Ways for each end to go on from the core. The first is the way that it lay, and then straight on."""
    both = np.stack([lines[:, ::-1], lines], axis=1)[:, :, None]
    place = both[..., -loose - 1].repeat(len(LEANINGS), 2)
    heading = unit(both[..., -loose - 1] - both[..., -loose - 2]) * spacing[..., None]
    bends, aside = np.exp(1j * TURNS), STIFFNESS * (TURNS - LEANINGS[:, None]) ** 2
    looks, walked = np.array([1, 2, 3.2], np.float32)[:, None, None, None, None], []
    for _ in range(reach // 2):
        options = heading[..., None] * bends
        worth = field.read(ground, place[..., None] + options * looks, UNKNOWN).sum(axis=0) - aside
        heading = heading * bends[worth.argmax(axis=3)]
        walked += [place + heading, place + 2 * heading]
        place = walked[-1]
    onwards = np.arange(1, reach - loose + 1, dtype=np.float32)
    old = np.concatenate(
        [both[..., -loose:], both[..., -1:] + (both[..., -1:] - both[..., -2:-1]) * onwards], axis=3
    )
    return np.concatenate([old, np.stack(walked, axis=3)], axis=2)


def _optima(totals: Array, margins: Array, ahead: Array, behind: Array, widths: Array) -> Array:
    """Rows of body, both scouts and shift, for the cheapest choices whose tips lie well apart."""
    rows, found = np.arange(len(totals)), []
    limit = totals.min(axis=(1, 2, 3)) + margins
    for _ in range(OPTIONS):
        first, last, shift = np.unravel_index(totals.reshape(len(rows), -1).argmin(axis=1), totals.shape[1:])
        found.append(np.stack([rows, first, last, shift])[:, totals[rows, first, last, shift] < limit])
        same = [
            abs(tips - tips[rows, scout, shift][:, None, None]) < DISTINCT * widths[..., None]
            for tips, scout in ((ahead, first), (behind, last))
        ]
        totals = np.where(same[0][:, :, None] & same[1][:, None], np.inf, totals)
    choices = np.concatenate(found, axis=1)
    return choices[:, np.argsort(choices[0], kind="stable")]
