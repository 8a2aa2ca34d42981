"""Bag-of-Features and Temporal Bag-of-Features (section 7.3 of the thesis), from the daemon's counts."""

import numpy as np

from cagewatch.behavior.tbof import THESIS, steps_in
from cagewatch.study.recordings import CHUNK_S, CUE_LETTERS, StudyRecording
from cagewatch.values import Array

LEAST_EPISODES = 2  # With one, T-BoF would be BoF.
LEAST_OBSERVED = 0.25  # Of an episode's steps. Fewer are too few to stand for the rest.


def episodes_in(chunks: int) -> tuple[int, int]:
    """How many episodes a recording has, and of how many seconds: the thesis's, or else its two halves."""
    length = max(1, min(round(THESIS.chunk_s / CHUNK_S), chunks // LEAST_EPISODES))
    return min(THESIS.window_chunks, chunks // length), round(length * CHUNK_S)


def episodes(recording: StudyRecording) -> dict[str, Array]:
    """For each cue, a histogram for each episode; NaN where the animal was hardly known.

    Counts are scaled up to a whole episode, so that losing the animal is not taken for its behavior.
    """
    count, seconds = episodes_in(len(recording.distance))
    length, steps = round(seconds / CHUNK_S), seconds / THESIS.step_s
    counts = recording.counts["thesis"][: count * length].reshape(count, length, -1).sum(axis=1, dtype=float)
    observed = steps_in(counts, THESIS)[:, None] / steps
    whole = counts / np.where(observed >= LEAST_OBSERVED, observed, np.nan)
    return dict(zip(CUE_LETTERS, THESIS.split(whole), strict=True))


def bof(histograms: Array) -> Array:
    """One cue's histogram, whatever the time: the mean of its known episodes."""
    return np.asarray(np.ma.masked_invalid(histograms).mean(axis=0).filled(0))


def tbof(histograms: Array) -> Array:
    """One cue's episodes end to end. The recording's own mean stands in for an unknown one."""
    return np.where(np.isnan(histograms), bof(histograms), histograms).ravel()
