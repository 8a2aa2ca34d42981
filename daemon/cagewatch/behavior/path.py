"""One animal's way: smoothed, with its jitter measured, its speed, and the distance that is not jitter."""

from typing import NamedTuple

import numpy as np

from cagewatch.behavior.gate import BRIDGE
from cagewatch.behavior.odometers import PER_S, PER_UNIT, ticks
from cagewatch.behavior.rules import Rules
from cagewatch.behavior.series import LatestRows, latch, steps_of, window_sums
from cagewatch.values import Array

JITTER_MEMORY = ticks(5)
BEND_PER_JITTER = 2.6  # The geometric mean of the second difference of white noise, in its deviations.
MOST_JITTER = 0.05  # Body lengths. At a low frame rate, more than this is the animal's own turning.
CHORD_JITTERS = 6  # The shortest step of a moving animal. What jitter adds to it is taken off again.
RESTING_JITTERS = 10
SHORTEST_CHORD = 0.02  # Body lengths.
FEW_POINTS = 9  # On a body. With more, each jitters more than their centre suggests.
STAMP_ERROR = ticks(0.001)  # Of time stamps that were rounded.
PER_LOG = 1000  # Logarithms are summed as whole numbers, which is exact.
SURE_JITTERS = 6.5  # Two samples of a still animal are further apart once in 40,000 frames.


class Seen(NamedTuple):
    """The rows of a stretch in which the animal is known. Lengths and times are an odometer's."""

    time: Array
    cover: Array
    """The time since the frame before, or 0 after a gap."""
    centre: Array
    centre_cm: Array
    points: Array
    body: Array
    body_change: Array


class Way(NamedTuple):
    """A value for each row of `Seen`."""

    spell: Array
    """A number that changes after a gap too long for a bout to go on."""
    jitter: Array
    velocity: Array
    """A second."""
    speed_cm: Array
    moving: Array
    still: Array
    distance: Array
    distance_cm: Array
    lagged: Array
    """How many rows back the frame is that speed and stillness were judged against."""


class PathFilter:
    """Turns what was `Seen` into a `Way`, stretch by stretch."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._latest = rules, LatestRows()
        self._moving = self._still = False
        self._anchor = self._anchor_cm = 0j
        self._leg = self._spell = 0

    def follow(self, seen: Seen) -> Way:
        """Take at least one row."""
        rules, join, now = self._rules, self._latest.join, seen.time
        time = join("time", now)
        rows = np.arange(len(time) - len(now), len(time))
        since = now - time[rows - 1]
        if rows[0] == 0:
            since[0] = np.iinfo(np.int64).max
        broken = (since > BRIDGE) & (since != seen.cover)
        leg = join("leg", self._leg + broken.cumsum())
        spell = join("spell", self._spell + (since > ticks(rules.max_gap_s)).cumsum())
        self._leg, self._spell = leg[-1], spell[-1]

        def reach(span: Array | int, within: Array, before: int = 0) -> Array:
            first = time.searchsorted(now - span, "right") - before
            return np.maximum(first, within.searchsorted(within[rows[0] :]))

        centre, back = join("centre", seen.centre), reach(ticks(rules.lag_s) - STAMP_ERROR, spell, 1)
        lag_s = np.maximum((now - time[back]) / PER_S, rules.lag_s)
        jitter = np.minimum(self._jitter(centre, rows, reach(JITTER_MEMORY, spell)), MOST_JITTER * seen.body)
        # A brisk animal outruns its jitter, and smoothing would only cut the corners off its path.
        midway = centre[(back + rows) // 2]  # So that one that turns back is still seen to be brisk.
        way = abs(seen.centre - midway) + abs(midway - centre[back])
        span_s = CHORD_JITTERS * jitter * lag_s / np.maximum(way - 2 * jitter, 1e-9)
        first = np.minimum(reach((np.minimum(span_s, rules.smoothing_s) * PER_S).astype(np.int64), leg), rows)
        frames = rows + 1 - first
        smooth = join("smooth", window_sums(centre, first) / frames)
        smooth_cm = join("smooth_cm", _mean(join("centre_cm", seen.centre_cm), first))
        blur = jitter / np.sqrt(frames)

        here, here_cm = smooth[rows[0] :], smooth_cm[rows[0] :]
        velocity, sure = (here - smooth[back]) / lag_s, SURE_JITTERS * blur / lag_s
        speed = abs(velocity)
        start = np.maximum(rules.start_bodies_s * seen.body, sure)
        stop = start * (rules.stop_bodies_s / rules.start_bodies_s)
        moving = latch(speed > start, speed < stop, self._moving)
        self._moving = moving[-1]

        change = seen.body_change
        still = latch(change < rules.still_change, ~(change < rules.stir_change), self._still)
        self._still, points, smoothed = still[-1], join("points", seen.points), join("frames", frames)
        if (lacking := np.isnan(seen.body_change)).any():
            stir = _stir(points, np.maximum(np.arange(1, len(time) + 1) - smoothed, 0), rows, back) / lag_s
            # The centre averages its points' jitter away, the more so the more there are.
            least = sure * max(np.sqrt(points.shape[1] / FEW_POINTS), 1)
            calm = np.where(np.isnan(stir), speed, stir) < np.maximum(rules.still_bodies_s * seen.body, least)
            still |= lacking & calm

        least = np.where(moving, SHORTEST_CHORD, rules.dead_band_bodies) * seen.body
        band = np.maximum(np.where(moving, CHORD_JITTERS, RESTING_JITTERS) * blur, least)
        distances = self._walk(here, here_cm, np.where(broken, 0, band), blur)
        # No later row looks further back than the last one did, and a bend takes two rows more.
        needed = min(now[-1] - JITTER_MEMORY, time[back[-1]] - ticks(rules.smoothing_s))
        self._latest.forget(max(int(time.searchsorted(needed)) - 2, 0))
        speed_cm = abs(here_cm - smooth_cm[back]) / lag_s
        return Way(
            spell[rows[0] :], jitter, velocity, speed_cm, moving, still & ~moving, *distances, rows - back
        )

    def _jitter(self, centre: Array, rows: Array, first: Array) -> Array:
        """Its deviation along one axis. A geometric mean pays little heed to real turns."""
        bend = abs(centre[rows] - 2 * centre[np.maximum(rows - 1, 0)] + centre[np.maximum(rows - 2, 0)])
        logs = self._latest.join("bend", np.rint(PER_LOG * np.log(np.maximum(bend, 1))))
        return np.exp(window_sums(logs, first) / (PER_LOG * (rows + 1 - first))) / BEND_PER_JITTER

    def _walk(self, here: Array, here_cm: Array, band: Array, blur: Array) -> tuple[Array, Array]:
        """A step is counted when the centre leaves the dead band round the end of the last; 0 begins anew."""
        anchor, ends = self._anchor, []
        for row, place, radius in zip(range(len(here)), here.tolist(), band.tolist(), strict=True):
            if abs(place - anchor) >= radius:
                anchor = place
                ends.append(row)
        distances = np.zeros((2, len(here)), np.int64)
        if ends:
            at = np.array(ends)
            steps = abs(np.array([steps_of(here[at], self._anchor), steps_of(here_cm[at], self._anchor_cm)]))
            steps *= np.sqrt(np.maximum(1 - (blur[at] / np.maximum(steps[0], 1)) ** 2, 0))
            distances[:, at] = np.rint(np.where((band[at] == 0) | np.isnan(steps), 0, steps))
            self._anchor, self._anchor_cm = anchor, here_cm[ends[-1]]
        return distances[0], distances[1]


def whole(places: Array) -> Array:
    """In an odometer's lengths."""
    return np.rint(places * PER_UNIT)


def _mean(places: Array, first: Array) -> Array:
    """Over each window, of the places that are known."""
    known = np.isfinite(places)
    counts = window_sums(known.astype(np.int64), first)
    return window_sums(np.where(known, places, 0), first) * (1 / np.where(counts, counts, np.nan))


def _stir(points: Array, first: Array, rows: Array, back: Array) -> Array:
    """How far the body's points have moved, on average."""
    smooth = _mean(points, first)
    moved = abs(smooth[rows] - smooth[back])
    counts = np.isfinite(moved).sum(axis=1)
    return np.nansum(moved, axis=1) / np.where(counts, counts, np.nan)
