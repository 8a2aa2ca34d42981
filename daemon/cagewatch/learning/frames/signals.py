"""What each animal is doing at each tick, in body lengths and seconds, and free of where and which way it is.

Unknown is NaN. A model file relies on the order and meaning of these: to change them, add a VERSION.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from cagewatch.behavior import keypoints
from cagewatch.behavior.rules import Rules
from cagewatch.behavior.tracks import LOOKS, NOSE, NOWHERE, TAIL, Layout, Tracks
from cagewatch.learning.frames.ticks import TICK_S, Ticker, Ticks, known_mean
from cagewatch.values import Array

VERSION = 1
FRONTS, REARS = (NOSE, *keypoints.HEADS), (TAIL, *keypoints.REARS)
LONGEST_AGE_S = 10.0
LONGEST_STEP_S = 1.1  # A speed is taken over at most so long.
LAGS = (1, 2, 7)  # Ticks over which the shift of a pair is taken.
HISTORY = max(LAGS)
SLOWEST, FASTEST = 0.1, 10.0  # Of `Senses.pace`. The cost of running grows with it.
LOG_FLOOR = 0.05  # Added before a logarithm is taken: a smaller size is mostly a tracker's jitter.
UNSEEN_S = 30.0  # With no point seen for longer, nothing is said of an animal.


@dataclass(frozen=True)
class Senses:
    """What a model needs of tracks."""

    points: tuple[str, ...] = ()
    unit: Literal["body", "cm", "px"] = "body"
    """Without a body's length, a mouse's usual one in cm or px stands in."""
    social: bool = False
    looks: bool = False
    """The silhouette's shape and change and the optical flow, which only cagewatch's own tracks have."""
    pace: float = 1.0
    """How many times as fast as in training the animals do everything. `adapt` sets it, and `size`."""
    size: float = 1.0
    """How many times as large they are, in `unit`."""

    def __post_init__(self) -> None:
        if not (SLOWEST <= self.pace <= FASTEST and 0 < self.size < np.inf):
            raise ValueError("its pace or size is out of range")


class Signalled(NamedTuple):
    time_s: Array
    """By tick."""
    values: Array
    """By tick, animal and signal."""
    known: Array
    """By tick and animal: whether there is anything to judge."""
    of_frames: Array
    """For each frame, the index of its latest tick; -1 is the last of the stretch before."""


class Signals:
    """Takes the stretches of one arena in order. How they are cut makes no difference."""

    def __init__(self, senses: Senses) -> None:
        self._senses, self._ticker = senses, Ticker(senses.points, senses.unit == "cm")
        self._before: Ticks | None = None
        self.names: list[str] = []

    def update(self, tracks: Tracks) -> Signalled:
        pace = self._senses.pace
        new, of_frames = self._ticker.update(replace(tracks, time_s=tracks.time_s * pace))
        if not len(new.number):
            animals = len(tracks.layout.animals)
            nothing = np.zeros((0, animals, len(self.names)), np.float32)
            return Signalled(np.zeros(0), nothing, np.zeros((0, animals), bool), of_frames)
        before = self._before or Ticks._make(each[[0] * HISTORY] for each in new)
        ticks = Ticks._make(map(np.concatenate, zip(before, new, strict=True)))
        self._before = Ticks._make(each[-HISTORY:] for each in ticks)
        with np.errstate(invalid="ignore", divide="ignore"):
            state = _State(ticks, self._senses)
            named = state.own() | (state.social() if self._senses.social else {})
        self.names = [*named]
        values = np.stack([each[HISTORY:] for each in named.values()], axis=2, dtype=np.float32)
        known = (new.frame_s[:, None] - new.seen_s.max(axis=2) < UNSEEN_S) & ~new.disturbed[:, None]
        return Signalled(new.number * TICK_S / pace, values, known, of_frames)


class _State:
    """Arrays by tick and animal, whose first HISTORY ticks serve only the differences."""

    def __init__(self, ticks: Ticks, senses: Senses) -> None:
        self._ticks, self._senses, self._names = ticks, senses, ("centre", *senses.points)
        lengths = {"cm": Rules.body_cm, "px": Rules.body_px}
        known = ticks.body > 0
        usual = np.where(known, ticks.body, 0).sum(axis=1) / known.sum(axis=1)
        length = usual if senses.unit == "body" else np.full_like(usual, lengths[senses.unit])
        self._length = length[:, None] * senses.size
        age_s = ticks.frame_s[:, None, None] - ticks.seen_s
        self._fresh, self._age_s = age_s < TICK_S / 2, np.minimum(age_s, LONGEST_AGE_S)
        self._now = np.where(self._fresh, ticks.places, np.nan)
        self._step_s = _change(ticks.seen_s)
        self._velocity = self._rate(_change(ticks.places), self._step_s) / self._length[..., None]
        # Where the centre is lost, the point seen last stands in.
        latest = ticks.seen_s.argmax(axis=2)[..., None]
        self._centre = np.take_along_axis(ticks.places, latest, 2)[..., 0]
        self._travel = np.where(
            np.isnan(self._velocity[..., 0]), known_mean(self._velocity), self._velocity[..., 0]
        )
        front, rear = (keypoints.find(self._names, names) for names in (FRONTS, REARS))
        if front is None and rear is None and len(senses.points) > 1:  # Any two make an axis.
            front, rear = 1, len(senses.points)
        self._parts = {"front": front, "centre": 0, "rear": rear}
        ends = [
            self._now[..., 0] * np.nan if at is None else self._now[..., at] for at in self._parts.values()
        ]
        axis = ends[0] - ends[2]
        for first, second in ((0, 1), (1, 2)):
            axis = np.where(np.isnan(axis), ends[first] - ends[second], axis)
        axis = axis if senses.points else self._travel
        self._facing = axis / abs(axis)
        self._turn = self._rate(
            np.angle(self._facing * _earlier(self._facing).conj()), _change(ticks.frame_s)[:, None]
        )

    def own(self) -> dict[str, Array]:
        ahead = self._travel * self._facing.conj()
        named = {
            "speed": _log(abs(self._travel)),
            "forward": ahead.real,
            "sideways": _log(abs(ahead.imag)),
            "acceleration": _log(abs(_change(self._travel))),
            "turning": _log(abs(self._turn)),
            "unseen": _log(self._age_s.min(axis=2)),
            "centre seen": self._fresh[..., 0],
        }
        offsets = (self._now - self._now[..., :1]) * self._facing.conj()[..., None] / self._length[..., None]
        stirs = abs(self._velocity - self._travel[..., None])
        for index, name in enumerate(self._senses.points, 1):
            named[f"{name} seen"] = self._fresh[..., index]
            named[f"{name} ahead"] = offsets[..., index].real
            named[f"{name} aside"] = abs(offsets[..., index].imag)
            named[f"{name} stir"] = _log(stirs[..., index])
        if self._senses.looks:
            named |= dict(zip(("body_change", *LOOKS), np.moveaxis(self._ticks.looks, 2, 0), strict=True))
        return named

    def social(self) -> dict[str, Array]:
        """Towards the nearest other animal."""
        apart = abs(self._centre[:, :, None] - self._centre[:, None, :])
        apart = np.nan_to_num(apart, nan=1e30) + np.where(np.eye(apart.shape[1]), np.inf, 0)
        rows, nearest = np.arange(len(apart))[:, None], apart.argmin(axis=2)

        def other(array: Array) -> Array:
            return array[rows, nearest]

        offset = (other(self._centre) - self._centre) / self._length
        toward, relative = offset / abs(offset), other(self._travel) - self._travel
        gaps = abs(self._now[..., :, None] - other(self._now)[..., None, :]) / self._length[..., None, None]
        named = {
            "apart": _log(abs(offset)),
            "gap": _log(np.fmin.reduce(gaps, axis=(2, 3))),
            "approach": (self._travel * toward.conj()).real,
            "other's retreat": (other(self._travel) * toward.conj()).real,
            "relative speed": _log(abs(relative)),
            "facing": (self._facing * toward.conj()).real,
            "faced": -(other(self._facing) * toward.conj()).real,
            "aligned": (self._facing * other(self._facing).conj()).real,
            "other's speed": _log(abs(other(self._travel))),
            "other's turning": _log(abs(other(self._turn))),
            "other unseen": _log(other(self._age_s.min(axis=2))),
            "other seen": other(self._fresh.mean(axis=2)),
            "close speed": _log(np.fmax(abs(self._travel), abs(other(self._travel)))) * np.exp(-abs(offset)),
        }
        parts = [(name, at) for name, at in self._parts.items() if at is not None]
        for name, index in parts:
            named |= {f"{name} to {theirs}": _log(gaps[..., index, at]) for theirs, at in parts}
        trunks = self._now[..., [index for _, index in parts]] / self._length[..., None]
        named["same part"] = _log(np.fmin.reduce(abs(trunks - other(trunks)), axis=2))
        return named | _pooled(np.concatenate([trunks, other(trunks)], axis=2))

    @staticmethod
    def _rate(change: Array, step_s: Array) -> Array:
        return change / np.where((step_s > 0) & (step_s <= LONGEST_STEP_S), step_s, np.nan)


def _pooled(points: Array) -> dict[str, Array]:
    """Of a pair's points, whoever's they are: in a tussle, a tracker deals them out at random."""
    named = {
        "pair's span": _log(np.fmax.reduce(abs(points[..., None] - points[..., None, :]), axis=(2, 3))),
        "pair's spread": _log(known_mean(abs(points - known_mean(points)[..., None]))),
        "pair seen": np.isfinite(points).mean(axis=2),
    }
    for lag in LAGS:
        moved = np.fmin.reduce(abs(points[..., None] - _earlier(points, lag)[..., None, :]), axis=3) / (
            lag * TICK_S
        )
        named[f"pair's least shift in {lag}"] = _log(np.fmin.reduce(moved, axis=2))
        named[f"pair's mean shift in {lag}"] = known_mean(_log(moved))
        named[f"pair's most shift in {lag}"] = _log(np.fmax.reduce(moved, axis=2))
    return named


def _earlier(series: Array, lag: int = 1) -> Array:
    return np.concatenate([series[:lag], series[:-lag]])


def _change(series: Array) -> Array:
    return series - _earlier(series)


def _log(size: Array) -> Array:
    """So that a point's leap does not swamp an average, and stillness is told from creeping."""
    return np.log(size + LOG_FLOOR)


def blank(senses: Senses) -> Tracks:
    """Two frames of two animals that are not there."""
    return Tracks.of(Layout("", ("0", "1"), senses.points), np.arange(2.0), np.full((2, 2), NOWHERE))
