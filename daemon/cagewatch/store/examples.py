"""Reads the tracks and labels that a manifest lists into a dataset, and lists all that is wrong."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cagewatch.behavior import keypoints
from cagewatch.behavior.tracks import Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.formats.labels import LabelledBout, read_labels
from cagewatch.formats.manifest import Entry
from cagewatch.formats.mistakes import Mistakes
from cagewatch.learning.frames.dataset import Dataset, Example, Task, signalled
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.frames.signals import Senses, Signalled
from cagewatch.store.labelling import Labelling, behaviors_in, is_per_animal, task_of
from cagewatch.store.sources import entry_tracks
from cagewatch.values import Array

MARGINS_S = (600.0, 30.0)  # Of tracks round the labelled span, so that a model meets it as it would in use.
MAX_FRAMES = 20_000_000  # Times animals, over all rows: their signals are held in memory.

log = logging.getLogger(__name__)


class _Recording(NamedTuple):
    layout: Layout
    calibrated: bool
    senses: Senses
    frame: Array
    time_s: Array
    signals: Signalled


def read_dataset(
    manifest: Path,
    entries: Sequence[Entry],
    *,
    points: Sequence[str] | None = None,
    like: FrameModel | None = None,
    for_scoring: bool = False,
) -> Dataset:
    """Each entry names tracks, not a video. `points` narrows the keypoints that all recordings have.

    With `like`, the senses and the task are that model's, and a row may lack labels. Frames that have none
    of its behaviors, where it knows no IDLE, are then not `labelled`, unless it is `for_scoring`.
    """
    mistakes = Mistakes(manifest)
    reader = _Reader(points, like)
    recordings, labellings = dict[int, _Recording](), list[Labelling]()
    for entry in entries:
        faults, bouts = len(mistakes), None
        with mistakes.noted(entry.row):
            bouts = _bouts(entry, optional=like is not None)
        with mistakes.noted(entry.row):
            recordings[entry.row] = recording = reader.read(entry)
            if len(mistakes) == faults:
                labellings.append(_labelling(entry, entries, bouts, recording.time_s, recording.layout))
        if reader.frames > MAX_FRAMES:
            break
    per_animal = like.task.per_animal if like else is_per_animal(labellings)
    for each in labellings if per_animal else ():
        with mistakes.noted(each.entry.row):
            each.check_subjects()
    with mistakes.noted():
        names = behaviors_in(labellings, like.task.behaviors if like else ())
        if not like:
            _check_scales(reader.senses, recordings)
    mistakes.raise_any()
    with mistakes.noted():
        task = _model_task(like, names) if like else task_of(labellings, per_animal)
    mistakes.raise_any()

    examples = []
    for each in labellings:
        recording = recordings.pop(each.entry.row)
        if recording.senses != reader.senses:  # A later row had less.
            reader.frames -= len(recording.frame) * len(recording.layout.animals)
            recording = reader.read(each.entry)
        example = _example(each, recording, task)
        if task.exclusive and not for_scoring:
            example = replace(example, labelled=example.labelled & np.all(example.truth.any(axis=2), axis=1))
        examples.append(example)
    assert reader.senses
    return Dataset(examples, reader.senses, task)


def read_truth(
    entry: Entry, entries: Sequence[Entry], time_s: Array, layout: Layout, model: FrameModel
) -> tuple[Labelling, Array]:
    """For tracks that are read already: one row's labels, and their truth in a model's terms."""
    labelling = _labelling(entry, entries, _bouts(entry, optional=True), time_s, layout)
    if model.task.per_animal:
        labelling.check_subjects()
    task = _model_task(model, behaviors_in([labelling], model.task.behaviors))
    return labelling, labelling.truth(task.behaviors, task.per_animal)


def too_many_frames(limit: int) -> InputError:
    return InputError(
        f"the rows up to here have over {limit:,} frames times animals, which is the limit. "
        "Drop some, or narrow them with from_s and to_s."
    )


class _Reader:
    """Makes signals with the senses that the recordings so far share, so that most are read only once."""

    def __init__(self, points: Sequence[str] | None, like: FrameModel | None) -> None:
        self._points, self._like = points, like
        self.senses, self.frames = like.senses if like else None, 0

    def read(self, entry: Entry) -> _Recording:
        stretches, head = self._counted(entry), []
        for tracks in stretches:
            head.append(tracks)
            if tracks.known.any():
                break
        else:
            fault = "no animal is ever seen in it" if head else "it has no frame between from_s and to_s"
            raise InputError(f"{entry.tracks}: {fault}. Check the file, the span and the fps.")
        if self._like:
            self._like.require_fit(tracks, entry.tracks)
            senses = self._like.senses
        else:
            senses = self.senses = _shared(self.senses, self._senses_of(tracks, entry.tracks))
        calibrated = bool(np.isfinite(tracks.centre_cm).any())
        return _Recording(tracks.layout, calibrated, senses, *signalled(chain(head, stretches), senses))

    def _counted(self, entry: Entry) -> Iterator[Tracks]:
        for tracks in entry_tracks(entry, MARGINS_S):
            self.frames += tracks.centre.size
            if self.frames > MAX_FRAMES:
                raise too_many_frames(MAX_FRAMES)
            yield tracks

    def _senses_of(self, tracks: Tracks, source: Path) -> Senses:
        points = tracks.layout.points
        if self._points is not None:
            asked = zip(self._points, keypoints.standard(self._points), strict=True)
            wanted = [name if name in points else ours for name, ours in asked]
            if lacking := [name for name in wanted if name not in points]:
                raise InputError(
                    f"{source}: it has no keypoint {', '.join(lacking)}. Give --points some of: "
                    f"{', '.join(points) or 'none'}."
                )
            points = tuple(name for name in points if name in wanted)
        body, cm, looks = (np.isfinite(each).any() for each in (tracks.body, tracks.centre_cm, tracks.looks))
        unit = "body" if body else "cm" if cm else "px"
        return Senses(points if body else (), unit, len(tracks.layout.animals) > 1, bool(looks))  # type: ignore[arg-type]


def _shared(before: Senses | None, own: Senses) -> Senses:
    """Tracks with a body but no scale may be left with "cm" here: `_check_scales` tells of them."""
    before = before or own
    return Senses(
        tuple(name for name in before.points if name in own.points),
        max(before.unit, own.unit, key=("body", "cm", "px").index),
        before.social and own.social,
        before.looks and own.looks,
    )


def _check_scales(senses: Senses | None, recordings: dict[int, _Recording]) -> None:
    bare = [str(row) for row, each in recordings.items() if not each.calibrated]
    if senses and senses.unit != "body" and 0 < len(bare) < len(recordings):
        raise InputError(
            f"some rows have a scale, but not {', '.join(bare)}. Fill in px_per_cm for those too."
        )


def _bouts(entry: Entry, optional: bool) -> list[LabelledBout] | None:
    if entry.labels is None:
        if optional:
            return None
        raise InputError("it names no labels. Fill in the column labels, or delete the row.")
    return read_labels(
        entry.labels,
        observation=entry.groups.get("observation", ""),
        arena=entry.groups.get("arena", ""),
        guesses=[entry.tracks.name, entry.tracks.stem, Path(entry.tracks.stem).stem, entry.animal],
    )


def _labelling(
    entry: Entry, entries: Sequence[Entry], bouts: list[LabelledBout] | None, time_s: Array, layout: Layout
) -> Labelling:
    animals, own = layout.animals, None
    if (name := _own_animal(entry, entries, animals)) is not None:
        animals, own = (name,), animals.index(name)
    if bouts and len(animals) == 1:
        bouts = _own_bouts(entry, entries, bouts, animals[0], layout.animals)
    labelling = Labelling(entry, bouts, time_s, animals, own)
    labelling.check_times()
    return labelling


def _own_animal(entry: Entry, entries: Sequence[Entry], animals: tuple[str, ...]) -> str | None:
    """The one of several that the row is about. A mere number may as well count the pairs of a study."""
    if len(animals) == 1:
        return None
    if track := entry.groups.get("track"):
        if track not in animals:
            raise InputError(f"{entry.tracks}: it has the animals {', '.join(animals)}. Name one as track.")
        return track
    shared = (each.tracks == entry.tracks and each.animal != entry.animal for each in entries)
    return entry.animal if entry.animal in animals and (not entry.animal.isdigit() or any(shared)) else None


def _own_bouts(
    entry: Entry, entries: Sequence[Entry], bouts: list[LabelledBout], track: str, tracks: tuple[str, ...]
) -> list[LabelledBout]:
    """For a row about one animal. A lone subject is that animal, unless the name is another's."""
    subjects = {bout.subject for bout in bouts} - {""}
    # In the manifest, `subject` may also be a column of groups, so it counts only if the labels have it.
    names = (track, entry.animal) if len(tracks) > 1 else (entry.animal, track)
    named = [each for each in (entry.groups.get("subject"), *names) if each in subjects]
    if named or subjects <= {*tracks}:
        return [bout for bout in bouts if bout.subject in ("", *named[:1])]
    if len(subjects) == len(tracks) == 1 and not any(each.animal in subjects for each in entries):
        return bouts
    raise InputError(
        f"{entry.labels}: it has the bouts of {', '.join(sorted(subjects))}, and the row is about "
        f"{entry.animal}. Say whose to take in a column subject of the manifest."
    )


def _model_task(model: FrameModel, names: Sequence[str]) -> Task:
    if unknown := [name for name in names if name not in model.task.behaviors]:
        said = f"the labels have {', '.join(unknown)}, and the model knows {', '.join(model.task.behaviors)}"
        if len(unknown) == len(names):
            raise InputError(f"{said}. Name them as it does, or train a new model.")
        log.warning("Some bouts are left out: %s.", said)
    return model.task


def _example(labelling: Labelling, recording: _Recording, task: Task) -> Example:
    name, signals, own = labelling.entry.tracks.name, recording.signals, labelling.own
    if own is not None and task.per_animal:
        signals = signals._replace(values=signals.values[:, [own]], known=signals.known[:, [own]])
        name = f"{name}, {labelling.animals[0]}"
    truth = labelling.truth(task.behaviors, task.per_animal)
    frames = recording.frame, recording.time_s
    return Example(name, labelling.entry.animal, *frames, signals, truth, labelling.labelled())
