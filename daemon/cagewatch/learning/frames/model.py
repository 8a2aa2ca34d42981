"""A trained model of behaviors by frame: its file, what it needs of tracks, and running it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cagewatch.behavior.tracks import Tracks
from cagewatch.errors import InputError
from cagewatch.learning.frames import signals
from cagewatch.learning.frames.dataset import Task
from cagewatch.learning.frames.decoder import Decoding, ScoreDecoder
from cagewatch.learning.frames.scorers import Scorer, Stored, restore
from cagewatch.learning.frames.signals import Senses, Signalled, Signals
from cagewatch.learning.model_file import Contents, pack, read, under
from cagewatch.learning.transfer.sample import Sample
from cagewatch.values import Array

KIND = "frames"
CHUNK_TICKS = 128  # At a time, so that the windows stay in the processor's cache.
NO_BODY = "it measures in body lengths, which tracks of a centre alone lack. Train it on such tracks"


class Judged(NamedTuple):
    """By frame, subject and behavior. Where nothing can be said, probabilities are NaN and none is active."""

    probabilities: Array
    active: Array


@dataclass(frozen=True, eq=False)
class FrameModel:
    senses: Senses
    task: Task
    scorer: Scorer
    decoder: ScoreDecoder
    trained_on: str
    sample: Sample | None = None
    """Some of the training data, for adapting without labels."""
    portable: "FrameModel | None" = None
    """A model of the same labels from nose and tail base alone, for adapting to other keypoints."""

    def start(self) -> "Run":
        return Run(self)

    def misfit(self, points: tuple[str, ...], animals: int, body: bool, cm: bool, looks: bool) -> str | None:
        """Why tracks that have these things do not suit it, with the remedy."""
        senses = self.senses
        if lacking := [name for name in senses.points if name not in points]:
            adaptable = self.portable and set(self.portable.senses.points) <= set(points)
            remedy = (
                "Carry it over with `cagewatch adapt`"
                if adaptable
                else "Train it with --points that both have"
            )
            return (
                f"it needs the keypoints {', '.join(lacking)}, and the tracks have "
                f"{', '.join(points) or 'none'}. {remedy}"
            )
        if senses.social and animals < 2:
            return "it was trained on several animals together, and here is one. Train it on single animals"
        if senses.unit == "body" and not body:
            return NO_BODY
        if senses.unit == "cm" and not cm:
            return "it measures in cm, and there is no scale. Give px_per_cm or a calibration"
        if senses.looks and not looks:
            return (
                "it needs the silhouette and flow of cagewatch's own tracks. Track the video with cagewatch"
            )
        return None

    def require_fit(self, tracks: Tracks, source: object) -> None:
        """Judged by a stretch in which an animal is known; any other passes."""
        if tracks.known.any():
            has = (bool(np.isfinite(each).any()) for each in (tracks.body, tracks.centre_cm, tracks.looks))
            reason = self.misfit(tracks.layout.points, len(tracks.layout.animals), *has)
            if reason := reason or unit_misfit(self.senses.unit, tracks):
                raise InputError(f"{source}: the model does not fit: {reason}.")

    def to_bytes(self) -> bytes:
        return pack(self._contents())

    def _contents(self) -> Contents:
        kind, settings, arrays = self.scorer.stored()
        portable = self.portable._contents() if self.portable else None
        description = {
            "classes": self.task.behaviors,
            "units": {"length": self.senses.unit, "time": "s", "angle": "rad"},
            "signals_version": signals.VERSION,
            "senses": asdict(self.senses),
            "exclusive": self.task.exclusive,
            "per_animal": self.task.per_animal,
            "scorer": {"kind": kind, "settings": settings},
            "decoder": asdict(self.decoder),
            "trained_on": self.trained_on,
            "portable": portable and portable.description,
        }
        parts = {
            "scorer": arrays,
            "sample": self.sample._asdict() if self.sample else {},
            "portable": portable.arrays if portable else {},
        }
        named = {f"{part}.{name}": array for part, own in parts.items() for name, array in own.items()}
        return Contents(KIND, description, named)

    @classmethod
    def of(cls, contents: Contents) -> "FrameModel":
        said, arrays = contents.description, contents.arrays
        if said["signals_version"] != signals.VERSION:
            raise ValueError("a newer cagewatch made it")
        model = cls(
            Senses(**said["senses"] | {"points": tuple(said["senses"]["points"])}),
            Task(tuple(map(str, said["classes"])), bool(said["exclusive"]), bool(said["per_animal"])),
            restore(Stored(**said["scorer"], arrays=under("scorer.", arrays))),
            ScoreDecoder(**said["decoder"] | {"biases": tuple(said["decoder"]["biases"])}),
            str(said["trained_on"]),
            Sample(**sample) if (sample := under("sample.", arrays)) else None,
            cls.of(Contents(KIND, said["portable"], under("portable.", arrays)))
            if said["portable"]
            else None,
        )
        model.start().update(signals.blank(model.senses))  # Whatever does not fit together shows now.
        return model


def unit_misfit(unit: str, tracks: Tracks) -> str | None:
    """Why a model of either kind that measures in `unit` cannot judge these, with the remedy."""
    if unit == "cm" and np.isnan(tracks.centre_cm).all():
        return "it measures in cm, and there is no scale. Give --px-per-cm"
    if unit == "body" and np.isnan(tracks.body).all():
        return NO_BODY
    if unit == "px" and tracks.layout.unit != "px":
        return "it measures in pixels, and the tracks are in cm. Train it with px_per_cm"
    return None


def load_frame_model(path: Path | str) -> FrameModel:
    return read(path, {KIND: FrameModel.of})


class Run:
    """Takes the stretches of one arena in order. If the scorer is not causal, give it all in one."""

    def __init__(self, model: FrameModel) -> None:
        self._model, self._signals = model, Signals(model.senses)
        self._step, self._decoding = model.scorer.start(), Decoding(model.decoder, model.task.exclusive)
        self._last: Judged | None = None

    def update(self, tracks: Tracks) -> Judged:
        return self.judge(self._signals.update(tracks))

    def judge(self, signalled: Signalled) -> Judged:
        parts = [self._last] if self._last else []
        if len(signalled.values):
            odds, known = self.odds(signalled)
            probabilities, active = self._decoding.update(odds)
            parts.append(Judged(np.where(known[..., None], probabilities, np.nan), active & known[..., None]))
        ticks = Judged._make(map(np.concatenate, zip(*parts, strict=True)))
        rows = signalled.of_frames + (self._last is not None)
        self._last = Judged._make(each[-1:] for each in ticks)
        return Judged._make(each[rows] for each in ticks)

    def odds(self, signalled: Signalled) -> tuple[Array, Array]:
        """By tick and subject: the scorer's own, and whether there is anything to judge."""
        values, known = signalled.values, signalled.known
        size = CHUNK_TICKS if self._model.scorer.causal else len(values)
        odds = np.concatenate([self._step(values[at : at + size]) for at in range(0, len(values), size)])
        if self._model.task.per_animal:
            return odds, known
        any_known = known.sum(axis=1, keepdims=True) > 0
        shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
        return np.einsum("tab,ta->tb", odds, shares)[:, None], any_known
