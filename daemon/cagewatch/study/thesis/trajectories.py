"""Trajectories compared directly (section 7.1 of the thesis): windowed vectors, and relative distance."""

from collections.abc import Sequence

import numpy as np

from cagewatch.behavior.tbof import THESIS
from cagewatch.study.recordings import StudyRecording
from cagewatch.values import Array

PARAMETERS = ("Position", "Distance", "Slope", "Pose")
LEAST_KNOWN = 0.5  # Of a window's seconds. With fewer, it would be mostly interpolation.


def windows(recording: StudyRecording, window_s: int, count: int) -> dict[str, Array]:
    """For each parameter, a row for each of the first `count` windows in which the animal was mostly known.

    Unknown places are interpolated. Without a body axis, the pose is the latest direction of travel.
    """
    seconds = window_s * count
    known = np.isfinite(recording.places[:seconds])
    places = _filled(recording.places[:seconds])
    steps = np.diff(places, prepend=places[0])
    poses = np.exp(1j * np.radians(recording.headings_deg[:seconds]))
    if np.isnan(poses).all():
        poses = np.where(np.abs(steps) >= THESIS.moving_distance, np.sign(steps), np.nan)
    series = (
        places,
        np.abs(steps),
        np.arctan2(np.where(steps.real < 0, -steps.imag, steps.imag), np.abs(steps.real)),  # atan(dy / dx)
        _held(poses),
    )
    kept = known.reshape(count, window_s).mean(axis=1) >= LEAST_KNOWN
    return {
        name: values.reshape(count, window_s)[kept].view(float)  # x + iy becomes two numbers.
        for name, values in zip(PARAMETERS, series, strict=True)
    }


def relative_distances(recordings: Sequence[StudyRecording]) -> Array:
    """For each two, the mean distance between their places in the seconds when both are known, or NaN."""
    places = np.array([each.places for each in recordings])
    distances = np.zeros((len(places), len(places)))
    for row, own in enumerate(places):
        apart = np.ma.masked_invalid(np.abs(places[row:] - own))
        distances[row, row:] = distances[row:, row] = apart.mean(axis=1).filled(np.nan)
    return distances


def _filled(values: Array) -> Array:
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return np.zeros(len(values), complex)
    return np.asarray(np.interp(np.arange(len(values)), known, values[known]))


def _held(values: Array) -> Array:
    """Each unknown is the latest known value, and before the first it is 0."""
    latest = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))
    return np.asarray(np.nan_to_num(values[latest]))
