"""The candidates among which each fold chooses. They were fixed on simulated cohorts."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from cagewatch.behavior.tbof import CUES
from cagewatch.study.features import FORMS, ChunkSpan, Distances, observed_periods, timings
from cagewatch.study.nested import RecordingComparison
from cagewatch.study.recordings import CHUNK_S, CUE_LETTERS, Cohort

CUE_SETS = {
    **{name: (cue,) for name, cue in zip(CUE_LETTERS, CUES, strict=True)},
    "D+DR+P+PR": CUES,
}
KERNELS = dict(zip(FORMS, ("linear on cumulative counts", "Hellinger", "chi-square"), strict=True))


def of_tbof(cohort: Cohort, scales: Sequence[str]) -> list[RecordingComparison]:
    distances = Distances(cohort, scales)
    return [
        RecordingComparison(
            f"{name}, {_when(spans, cohort.chunks)}, {KERNELS[form]}",
            distances.parts(cues, spans, form),
            linear=form == "cumulative",
        )
        for (name, cues), spans, form in product(CUE_SETS.items(), timings(observed_periods(cohort)), FORMS)
    ]


def of_distance(cohort: Cohort) -> list[RecordingComparison]:
    """Over observed time, so that time out of sight is not taken for rest."""
    speeds = np.array([each.distance.sum() / max(each.observed_s.sum(), 1) for each in cohort.recordings])
    return [RecordingComparison("total distance", [np.subtract.outer(speeds, speeds) ** 2], linear=True)]


def with_own_baselines(comparisons: list[RecordingComparison]) -> list[RecordingComparison]:
    own = [each._replace(name=f"{each.name}, own baseline", own_baseline=True) for each in comparisons]
    return comparisons + own


def _when(spans: tuple[ChunkSpan, ...], chunks: int) -> str:
    if len(spans) > 1:
        return f"{len(spans)} periods apart"
    start, stop = spans[0]
    return "the whole time" if stop - start == chunks else f"{start * CHUNK_S:g} to {stop * CHUNK_S:g} s"
