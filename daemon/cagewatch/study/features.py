"""The ways in which two recordings' T-BoF may be compared: by cue, stretch of time and form of histogram."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from cagewatch.behavior.tbof import CUES, TBoFSettings, steps_in
from cagewatch.study.recordings import CHUNK_S, Cohort
from cagewatch.values import Array

FORMS = ("cumulative", "hellinger", "chi-square")
SOFTEN = (0.25, 0.5, 0.25)  # A step near a bin's edge counts for both sides.
LEAST_COVERAGE, NEARLY_ALL = 0.25, 0.9
LEAST_CHUNKS = 6  # A shorter span has too few steps for a histogram.


class ChunkSpan(NamedTuple):
    """In chunks."""

    start: int
    stop: int


def periods(chunks: int) -> list[ChunkSpan]:
    """They double in length, as an animal's response to a place fades."""
    edges = sorted(
        {0, chunks, *(edge for share in (16, 8, 4, 2) if (edge := chunks // share) >= LEAST_CHUNKS)}
    )
    return [*map(ChunkSpan, edges[:-1], edges[1:])]


def observed_periods(cohort: Cohort) -> list[ChunkSpan]:
    """Those that nearly all recordings show. In the others, groups could differ by their gaps alone."""
    seen_s = np.array([each.observed_s for each in cohort.recordings])
    spans = periods(cohort.chunks)
    shown = [np.mean(seen_s[:, slice(*span)].mean(axis=1) >= LEAST_COVERAGE * CHUNK_S) for span in spans]
    return [span for span, share in zip(spans, shown, strict=True) if share >= min(NEARLY_ALL, max(shown))]


def timings(parts: Sequence[ChunkSpan]) -> list[tuple[ChunkSpan, ...]]:
    """The first so many minutes, the last period, and each period apart: that is the T in T-BoF."""
    firsts = ((ChunkSpan(parts[0].start, part.stop),) for part in parts)
    return [*dict.fromkeys([*firsts, (parts[-1],), tuple(parts)])]


def histograms(counts: Array, settings: TBoFSettings) -> dict[str, Array]:
    """From counts summed over some time: each cue's soft histogram per step. With no step, the mean."""
    steps = steps_in(counts, settings)[:, None]
    shares = counts / np.maximum(steps, 1)
    if steps.any():
        shares[steps[:, 0] == 0] = shares[steps[:, 0] > 0].mean(axis=0)
    soft = {}
    for cue, part in zip(CUES, settings.split(shares), strict=True):
        if cue == "pose_bigrams":
            part = part.reshape(len(part), settings.bigram_bins, -1)
            for axis in (1, 2):
                part = convolve1d(part, SOFTEN, axis, mode="wrap")
            soft[cue] = part
        else:
            soft[cue] = convolve1d(part, SOFTEN, 1)
    return soft


def squared_distances(histogram: Array, form: str) -> Array:
    """Between each two recordings."""
    if form == "cumulative":  # It knows that neighbouring bins are alike, however far a histogram shifts.
        for axis in range(1, histogram.ndim):
            histogram = histogram.cumsum(axis)
    flat = np.ascontiguousarray(histogram.reshape(len(histogram), -1))
    if form == "chi-square":
        return np.asarray(-additive_chi2_kernel(flat))
    flat = np.sqrt(flat) if form == "hellinger" else flat
    return np.asarray(cdist(flat, flat, "sqeuclidean"))


class Distances:
    """Between a cohort's recordings. They do not depend on its labels."""

    def __init__(self, cohort: Cohort, scales: Sequence[str]) -> None:
        settings = cohort.basis.scales()
        self._scales = [(cohort.counts(scale), settings[scale]) for scale in scales]
        self._known: dict[tuple[ChunkSpan, str], dict[str, list[Array]]] = {}

    def parts(self, cues: Sequence[str], spans: Sequence[ChunkSpan], form: str) -> list[Array]:
        """A matrix for each cue, span and time scale."""
        for span in spans:
            if (span, form) not in self._known:
                each = [histograms(counts[:, slice(*span)].sum(axis=1), s) for counts, s in self._scales]
                self._known[span, form] = {
                    cue: [squared_distances(h[cue], form) for h in each] for cue in CUES
                }
        return [part for span in spans for cue in cues for part in self._known[span, form][cue]]
