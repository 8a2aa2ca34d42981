"""Holds a model's answers against labels: of a given model, or of models trained without the animal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cagewatch.behavior.readouts import ratio
from cagewatch.learning.frames.dataset import IDLE, Dataset, Example
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.frames.scores import BoutScores, Compared, FrameScores, bout_scores
from cagewatch.learning.frames.training import train
from cagewatch.values import Array

RESULTS_VERSION = 1
NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Evaluation:
    behaviors: tuple[str, ...]
    """The task's, and IDLE wherever a frame may have none of them."""
    compared: Sequence[Compared]
    method: str
    """In a sentence or two."""
    settings: dict[str, Any]
    folds: int

    @cached_property
    def frames(self) -> FrameScores:
        return FrameScores.of(self.compared)

    @cached_property
    def bouts(self) -> list[BoutScores]:
        return [bout_scores(self.compared, at) for at in range(len(self.behaviors))]

    @cached_property
    def bout_f1(self) -> float:
        """The mean over the behaviors, without IDLE."""
        f1 = np.array(
            [each.f1 for name, each in zip(self.behaviors, self.bouts, strict=True) if name != IDLE]
        )
        return float(ratio(np.nansum(f1), np.isfinite(f1).sum()))

    @cached_property
    def macro_f1s(self) -> Array:
        """For each of `compared`."""
        return np.array([FrameScores.of([each]).macro_f1 for each in self.compared])

    @cached_property
    def by_animal(self) -> dict[str, FrameScores]:
        groups: dict[str, list[Compared]] = {}
        for each in self.compared:
            groups.setdefault(each.animal, []).append(each)
        return {animal: FrameScores.of(group) for animal, group in groups.items()}

    @cached_property
    def by_fold(self) -> list[tuple[list[str], FrameScores]]:
        """With the animals that each held out."""
        return [
            (
                [*dict.fromkeys(each.animal for each in self.compared if (each.fold == fold).any())],
                FrameScores.of(self.compared, fold),
            )
            for fold in range(self.folds)
        ]

    def as_json(self) -> dict[str, Any]:
        frames = self.frames
        return {
            "results_version": RESULTS_VERSION,
            "method": self.method,
            **self.settings,
            **self._summary(frames),
            "weighted_f1": _plain(frames.weighted_f1),
            "proportional_f1": _plain(frames.proportional_f1),
            "bout_f1": _plain(self.bout_f1),
            "behaviors": {
                name: {
                    "frames": int(frames.frames[at]),
                    **{key: _plain(getattr(frames, key)[at]) for key in ("precision", "recall", "f1")},
                    "bouts": bouts._asdict() | {"delay_s": _plain(bouts.delay_s), "f1": _plain(bouts.f1)},
                }
                for at, (name, bouts) in enumerate(zip(self.behaviors, self.bouts, strict=True))
            },
            "confusion": {
                "labelled": self.behaviors,
                "found": (*self.behaviors, NO_ANSWER),
                "frames": frames.confusion.round(2).tolist(),
            },
            "folds": [{"animals": animals, **self._summary(each)} for animals, each in self.by_fold],
            "animals": {animal: self._summary(each) for animal, each in self.by_animal.items()},
        }

    def _summary(self, scores: FrameScores) -> dict[str, Any]:
        return {
            "frames": len(scores.truth),
            "unanswered": scores.unanswered,
            "macro_f1": _plain(scores.macro_f1),
            "f1": dict(zip(self.behaviors, map(_plain, scores.f1), strict=True)),
        }


def cross_validate(
    dataset: Dataset, kind: str, folds: int, seed: int = 0, begun: Callable[[int], object] = lambda _: None
) -> Evaluation:
    """Each fold's model, thresholds and smoothing too, is made without the labels that it is scored on."""
    answers, animals = _Answers(dataset), len(dataset.animals)
    count = fold_count(dataset, folds)
    for fold, (known, held) in enumerate(dataset.folds(count)):
        begun(fold)
        answers.add(train(known, kind, seed), held, fold)
    method = f"Cross-validation of {kind} in {count} folds by animal, over {animals} animals."
    if animals == 1:
        method = (
            f"Cross-validation of {kind} on one animal, so the {count} folds are blocks of time, "
            "not animals. Expect a lower score on another animal."
        )
    settings = {"kind": kind, "seed": seed, "folds_by": "animal" if animals > 1 else "time"}
    return answers.evaluation(method, settings, count)


def fold_count(dataset: Dataset, asked: int) -> int:
    animals, frames = len(dataset.animals), sum(int(each.labelled.sum()) for each in dataset.examples)
    return min(asked, animals if animals > 1 else frames)


def score_model(model: FrameModel, dataset: Dataset) -> Evaluation:
    answers = _Answers(dataset)
    answers.add(model, dataset, 0)
    trained = f" (trained on {model.trained_on})" if model.trained_on else ""
    method = f"The model as it is{trained}. Animals that it has learned from score too well."
    return answers.evaluation(method, {"trained_on": model.trained_on, "folds_by": None}, 0)


class _Answers:
    """Gathers them by recording. A fold's example shares its signals with the one that it was cut from."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._task = dataset, dataset.task
        untold = any((each.labelled[:, None] & ~each.truth.any(axis=2)).any() for each in dataset.examples)
        self._adds_idle = untold or not self._task.exclusive
        self._behaviors = self._task.behaviors + (IDLE,) * self._adds_idle
        self._found = {
            id(each.signals): (
                np.full(len(each.time_s), -1, np.int16),
                np.zeros((*each.truth.shape[:2], len(self._behaviors)), bool),
            )
            for each in dataset.examples
        }

    def add(self, model: FrameModel, held: Dataset, fold: int) -> None:
        for each in held.examples:
            probabilities, active = model.start().judge(each.signals)
            folds, found = self._found[id(each.signals)]
            folds[each.labelled] = fold
            found[each.labelled] = self._with_idle(active, np.isfinite(probabilities[..., 0]))[each.labelled]

    def evaluation(self, method: str, settings: dict[str, Any], folds: int) -> Evaluation:
        compared = [one for each in self._dataset.examples for one in self._compared(each)]
        return Evaluation(self._behaviors, compared, method, settings, folds)

    def _compared(self, example: Example) -> list[Compared]:
        folds, found = self._found[id(example.signals)]
        truth = self._with_idle(example.truth, example.labelled[:, None]) & example.labelled[:, None, None]
        count = truth.shape[1]
        names = [f"{example.name}, animal {at + 1} of {count}" for at in range(count)]
        return [
            Compared(name, example.animal, example.time_s, folds, truth[:, at], found[:, at])
            for at, name in enumerate(names if count > 1 else [example.name])
            if example.labelled.any()
        ]

    def _with_idle(self, active: Array, known: Array) -> Array:
        return np.dstack([active, known & ~active.any(axis=2)]) if self._adds_idle else active


def _plain(value: float) -> float | None:
    return round(float(value), 4) if np.isfinite(value) else None
