"""Tracks at ten ticks a second, whatever their frame rate. A tick knows only the frames up to its time."""

from typing import NamedTuple

import numpy as np

from cagewatch.behavior import keypoints
from cagewatch.behavior.tracks import NOWHERE, PREDICTED, Tracks
from cagewatch.values import Array

TICK_S = 0.1
GAP_TICKS = 25  # After longer without a frame, ticks stop until the next.
STAMP_ERROR_S = 1e-4  # A rounded stamp may fall so much short of its tick.


def tick_of(time_s: Array) -> Array:
    """The number of the latest tick at each time."""
    return np.floor((time_s + STAMP_ERROR_S) / TICK_S).astype(np.int64)


class Ticks(NamedTuple):
    """By tick, animal and place. The places are the centre, and then the points."""

    number: Array
    places: Array
    """Where each was last seen."""
    seen_s: Array
    """When that was."""
    frame_s: Array
    """By tick: the time of its frame."""
    body: Array
    looks: Array
    """`body_change`, and then `Tracks.looks`."""
    disturbed: Array


class Ticker:
    """A tick is made from the first frame at or after its time, as that is when it can first be used."""

    def __init__(self, points: tuple[str, ...], in_cm: bool) -> None:
        self._points, self._in_cm = points, in_cm
        self._middle = keypoints.find(points, keypoints.CENTRES)
        self._trunk = [not keypoints.is_far_tail(name) for name in points]
        self._number: int | None = None
        self._last: tuple[Array, Array] | None = None

    def update(self, tracks: Tracks) -> tuple[Ticks, Array]:
        """With, for each frame, the index of its latest tick; -1 is the last of the stretch before."""
        points = tracks.guesses[:, :, [*map(tracks.layout.points.index, self._points)]]
        places = np.concatenate([self._centre(tracks, points)[..., None], points], axis=2)
        places[(tracks.state == PREDICTED) | tracks.disturbed[:, None]] = NOWHERE
        seen_s = np.where(np.isnan(places), -np.inf, tracks.time_s[:, None, None])
        last, last_s = self._last or (np.full_like(places[:1], NOWHERE), np.full_like(seen_s[:1], -np.inf))
        places, seen_s = np.concatenate([last, places]), np.concatenate([last_s, seen_s])
        rows = np.where(np.isnan(places), 0, np.arange(len(places))[:, None, None])
        np.maximum.accumulate(rows, out=rows)

        numbers = tick_of(tracks.time_s)
        due = np.diff(numbers, prepend=numbers[0] - 1 if self._number is None else self._number)
        due[due > GAP_TICKS] = 1
        frames, ends = np.repeat(np.arange(len(tracks)), due), due.cumsum()
        wanted = rows[np.append(frames + 1, len(tracks))]
        places, seen_s = np.take_along_axis(places, wanted, 0), np.take_along_axis(seen_s, wanted, 0)
        self._number, self._last = numbers[-1], (places[-1:], seen_s[-1:])
        ticks = Ticks(
            numbers[frames] - (ends[frames] - 1 - np.arange(len(frames))),
            places[:-1],
            seen_s[:-1],
            tracks.time_s[frames],
            tracks.body[frames],
            np.concatenate([tracks.body_change[frames, :, None], tracks.looks[frames]], axis=2),
            tracks.disturbed[frames],
        )
        return ticks, ends - 1

    def _centre(self, tracks: Tracks, points: Array) -> Array:
        """A rough one tells a model more than none."""
        if self._in_cm:
            return tracks.centre_cm
        centre = tracks.centre if self._middle is None else points[..., self._middle]
        lost = np.isnan(centre)
        return np.where(lost, known_mean(points[..., self._trunk]), centre) if lost.any() else centre


def known_mean(values: Array) -> Array:
    """Along the last axis. It is NaN where none is known."""
    known = ~np.isnan(values)
    counts = known.sum(axis=-1)
    return np.where(known, values, 0).sum(axis=-1) * (1 / np.where(counts, counts, np.nan))
