"""Reads the recordings of a new rig or species as the windows that a cohort's model judges, and adapts it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cagewatch.behavior.windowing import Windowing
from cagewatch.errors import InputError
from cagewatch.formats.manifest import Entry
from cagewatch.formats.mistakes import Mistakes
from cagewatch.learning.classifying import fitting
from cagewatch.learning.model import MIN_COVERAGE, CohortModel, coverage
from cagewatch.learning.transfer.cohort_models import adapt, sizes
from cagewatch.learning.transfer.target import Adaptation
from cagewatch.study.inputs import MAX_RECORDINGS, label_of, own_tracks
from cagewatch.values import Array

MOST_WINDOWS = 20  # From the start of each recording, which is also what a cohort compares.


def adapt_cohort_model(
    model: CohortModel, manifest: Path, entries: Sequence[Entry], label: str | None
) -> Adaptation[CohortModel]:
    """Each entry names tracks, not a video. `label` is the column of classes, if there is one."""
    if len(entries) > MAX_RECORDINGS:
        raise InputError(f"{manifest}: it has over {MAX_RECORDINGS} recordings, the limit. Drop some.")
    labels = [label_of(entry, label) for entry in entries] if label else None
    if strangers := {*(labels or ())} - {*model.classes}:
        raise InputError(
            f"{manifest}: {label} has {', '.join(sorted(strangers))}, and the model knows "
            f"{', '.join(model.classes)}. Name the groups as it does, or run cohort for a new model."
        )
    recordings, mistakes = [], Mistakes(manifest)
    for entry in entries:
        with mistakes.noted(entry.row):
            recordings.append(_windows(model, entry, labels is not None))
    mistakes.raise_any()
    counted = {size: [each[size] for each in recordings] for size in recordings[0]}
    return adapt(model, counted, [entry.animal for entry in entries], labels)


def _windows(model: CohortModel, entry: Entry, labelled: bool) -> dict[float, Array]:
    """For each size of bins, the counts of windows that do not overlap and are covered well enough."""
    windowings = {size: Windowing(settings, 1) for size, settings in sizes(model, labelled).items()}
    counts, every_s, due_s = {size: list[Array]() for size in windowings}, model.tbof.window_s, -np.inf
    for tracks in fitting(model, own_tracks(entry), entry.tracks):
        ended = {size: windowing.update(tracks) for size, windowing in windowings.items()}
        for at, window in enumerate(ended[1.0]):
            if window.to_s >= due_s and coverage(window.chunks.sum(axis=0), model.tbof) >= MIN_COVERAGE:
                due_s = window.to_s + every_s
                for size, windows in ended.items():
                    counts[size].append(windows[at].chunks.sum(axis=0))
        if len(counts[1.0]) >= MOST_WINDOWS:
            break
    if not counts[1.0]:
        raise InputError(
            f"{entry.tracks}: the animal is never seen for half of the model's {every_s:g} s window. "
            "Check the file and its fps, or leave it out."
        )
    return {size: np.array(each[:MOST_WINDOWS]) for size, each in counts.items()}
