"""Reads the recordings of a new rig or species, of which little or nothing may be labelled."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cagewatch.behavior.tracks import Tracks
from cagewatch.errors import InputError
from cagewatch.formats.manifest import Entry
from cagewatch.formats.mistakes import Mistakes
from cagewatch.learning.classifying import fitting
from cagewatch.learning.frames.dataset import IDLE
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.transfer.target import Target
from cagewatch.store.examples import read_truth, too_many_frames
from cagewatch.store.labelling import Labelling
from cagewatch.store.sources import entry_tracks
from cagewatch.values import Array

MARGIN_S = 600.0  # Of tracks round a labelled span: they warm the model up, and show the new rig.
MAX_FRAMES = 3_000_000  # Times animals, over all recordings: their tracks are held in memory.
COMPLETE = 1 / 3  # Of the time that the behaviors took in training. Bouts that cover less are examples.
BRIEF_S = 0.25  # If the usual bout is shorter, single frames were labelled.

log = logging.getLogger(__name__)


def read_targets(manifest: Path, entries: Sequence[Entry], model: FrameModel) -> list[Target]:
    """The rows of one recording become one target. InputError lists every mistake."""
    recordings: dict[object, list[Entry]] = {}
    for entry in entries:
        same = entry.tracks.resolve(), entry.groups.get("arena"), entry.fps, entry.px_per_cm
        recordings.setdefault(same, []).append(entry)
    targets, mistakes, room = [], Mistakes(manifest), MAX_FRAMES
    for rows in recordings.values():
        faults = len(mistakes)
        with mistakes.noted(rows[0].row):
            tracks = _tracks(rows, model, room)
        if len(mistakes) > faults:
            continue
        room -= tracks.centre.size
        shape = len(tracks), len(tracks.layout.animals) if model.task.per_animal else 1
        truth, labelled = np.zeros((*shape, len(model.task.behaviors)), bool), np.zeros(shape, bool)
        with_labels = [each for each in rows if each.labels]
        for entry in with_labels:
            with mistakes.noted(entry.row):
                labelling, own_truth = read_truth(entry, entries, tracks.time_s, tracks.layout, model)
                own = slice(None) if labelling.own is None or shape[1] == 1 else [labelling.own]
                said = _said(labelling, own_truth, model)
                truth[:, own] = np.where(said[..., None], own_truth, truth[:, own])
                labelled[:, own] |= said
        named = with_labels[-1] if with_labels else rows[0]
        targets.append(Target(named.tracks, named.animal, tracks, truth, labelled))
    mistakes.raise_any()
    return targets


def _tracks(rows: Sequence[Entry], model: FrameModel, room: int) -> Tracks:
    """From the first row's span to the last's, in one stretch."""
    spans_s = [np.add(each.span_s, (-MARGIN_S, MARGIN_S) if each.labels else 0) for each in rows]
    entry, parts = replace(rows[0], from_s=np.min(spans_s), to_s=np.max(spans_s)), []
    for tracks in fitting(model, entry_tracks(entry), entry.tracks):
        if (room := room - tracks.centre.size) < 0:
            raise too_many_frames(MAX_FRAMES)
        parts.append(tracks)
    if not any(each.known.any() for each in parts):
        raise InputError(f"{entry.tracks}: no animal is seen in it. Check the file, the span and the fps.")
    arrays = (name for name in vars(parts[0]) if name != "layout")
    return Tracks(
        parts[0].layout, **{name: np.concatenate([vars(p)[name] for p in parts]) for name in arrays}
    )


def _said(labelling: Labelling, truth: Array, model: FrameModel) -> Array:
    """By frame and subject: where the labels say what is going on."""
    task, entry, covered = model.task, labelling.entry, labelling.covered()
    if task.exclusive and IDLE not in task.behaviors:
        return np.asarray(truth.sum(axis=2) == 1)
    busy = np.array(task.behaviors) != IDLE
    usual = model.sample.truth[:, busy].any(axis=1).mean() if model.sample else 1.0
    bouts = labelling.within
    if (entry.from_s, entry.to_s) != (None, None) or (
        covered.mean() >= COMPLETE * usual
        and all(bout.behavior != IDLE for bout in bouts)
        and np.median([bout.stop_s - bout.start_s for bout in bouts] or [0]) >= BRIEF_S
    ):
        said = np.broadcast_to(labelling.labelled()[:, None], truth.shape[:2])
    else:
        if all(bout.behavior != IDLE for bout in bouts):
            log.warning(
                "%s: its bouts cover little, so the time between them is taken as unlabelled. If it is idle, "
                "set from_s and to_s, or add bouts named idle.",
                entry.labels,
            )
        resting = covered & ~truth[..., busy].any(axis=(1, 2))
        said = truth[..., busy].any(axis=2) | resting[:, None]
    return np.asarray(said & (truth.sum(axis=2) == 1) if task.exclusive else said)
