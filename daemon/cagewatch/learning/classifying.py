"""Runs a model of either kind over stored tracks, for an answer in every frame."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cagewatch.behavior.tracks import Layout, Tracks
from cagewatch.behavior.windowing import Windowing
from cagewatch.errors import InputError
from cagewatch.learning.frames.dataset import signalled
from cagewatch.learning.frames.model import KIND, FrameModel, unit_misfit
from cagewatch.learning.model import KIND as COHORT
from cagewatch.learning.model import CohortModel, WindowVerdict
from cagewatch.learning.model_file import Contents, read
from cagewatch.values import Array

MAX_HELD = 3_000_000  # Frames times animals, for a model that looks ahead and so needs them all at once.
STALE_CHUNKS = 2  # An older window is from before a gap.
NO_WINDOW = WindowVerdict("low_coverage")


class Answers(NamedTuple):
    """For a stretch of tracks, by frame, subject and behavior. Without an answer, NaN and none active."""

    tracks: Tracks
    probabilities: Array
    active: Array
    withheld: Array | None = None
    """A cohort model's reason, by frame and animal, or None."""


def load_any_model(path: Path) -> FrameModel | CohortModel:
    kinds: dict[str, Callable[[Contents], FrameModel | CohortModel]] = {
        KIND: FrameModel.of,
        COHORT: CohortModel.of,
    }
    return read(path, kinds)


def classified(
    model: FrameModel | CohortModel, stretches: Iterable[Tracks], source: object
) -> Iterator[Answers]:
    """Each arena and recording is judged apart. Raises InputError if the tracks do not suit the model."""
    stretches = fitting(model, stretches, source)
    if isinstance(model, FrameModel) and not model.scorer.causal:
        yield from _at_once(model, stretches, source)
        return
    runs: dict[Layout, Callable[[Tracks], tuple[Array, ...]]] = {}
    for tracks in stretches:
        if (layout := tracks.layout) not in runs:
            runs[layout] = (
                model.start().update if isinstance(model, FrameModel) else _ByWindow(model, layout).update
            )
        yield Answers(tracks, *runs[layout](tracks))


def fitting(model: FrameModel | CohortModel, stretches: Iterable[Tracks], source: object) -> Iterator[Tracks]:
    checked: set[Layout] = set()
    for tracks in stretches:
        if tracks.layout not in checked and tracks.known.any():
            checked.add(tracks.layout)
            if isinstance(model, FrameModel):
                model.require_fit(tracks, source)
            elif reason := unit_misfit(model.tbof.unit, tracks):
                raise InputError(f"{source}: the model does not fit: {reason}.")
        yield tracks


def _at_once(model: FrameModel, stretches: Iterable[Tracks], source: object) -> Iterator[Answers]:
    held, size = dict[Layout, list[Tracks]](), 0
    for tracks in stretches:
        held.setdefault(tracks.layout, []).append(tracks)
        if (size := size + tracks.centre.size) > MAX_HELD:
            raise InputError(
                f"{source}: a model that looks ahead takes up to {MAX_HELD:,} frames times animals at once. "
                "Take a part with --from, --to or --arena, or train another kind."
            )
    for parts in held.values():
        judged = model.start().judge(signalled(parts, model.senses)[2])
        cuts = np.cumsum([*map(len, parts)])[:-1]
        yield from map(Answers, parts, *(np.split(each, cuts) for each in judged))


class _ByWindow:
    """A cohort model judges windows. Each frame has the verdict on the latest that had ended by its time."""

    def __init__(self, model: CohortModel, layout: Layout) -> None:
        self._model, self._windowing = model, Windowing(model.tbof, len(layout.animals))
        self._latest = [(-np.inf, NO_WINDOW)] * len(layout.animals)

    def update(self, tracks: Tracks) -> tuple[Array, Array, Array]:
        told = [[each] for each in self._latest]
        for window in self._windowing.update(tracks):
            told[window.animal].append((window.to_s, self._model.classify(window)))
        self._latest = [each[-1] for each in told]
        own = zip(*(self._by_frame(each, tracks.time_s) for each in told), strict=True)
        probabilities, active, withheld = (np.stack(each, axis=1) for each in own)
        return probabilities, active, withheld

    def _by_frame(self, told: list[tuple[float, WindowVerdict]], time_s: Array) -> tuple[Array, ...]:
        ends_s, classes = np.array([end_s for end_s, _ in told]), self._model.classes
        rows = (ends_s.searchsorted(time_s + 1e-6) - 1).clip(0)
        rows[time_s - ends_s[rows] > STALE_CHUNKS * self._model.tbof.chunk_s] = -1
        verdicts = [*(verdict for _, verdict in told), NO_WINDOW]
        columns = (
            [[(each.probabilities or {}).get(name, np.nan) for name in classes] for each in verdicts],
            [[each.label == name for name in classes] for each in verdicts],
            [each.withheld or (None if each.label else "tie") for each in verdicts],
        )
        return tuple(
            np.array(each, kind)[rows] for each, kind in zip(columns, (float, bool, object), strict=True)
        )
