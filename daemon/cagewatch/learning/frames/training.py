"""Trains a model: its scorer on all the data, and its later stages on what scorers made of held-out parts."""

from itertools import islice

from cagewatch.learning.frames.context import fit_context
from cagewatch.learning.frames.dataset import Dataset, Example
from cagewatch.learning.frames.decoder import ScoreDecoder, Trial, fit_decoder
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.frames.scorers import DEFAULT, KINDS, Scorer, fit
from cagewatch.learning.transfer.sample import sample_of


def train(dataset: Dataset, kind: str = DEFAULT, seed: int = 0, trained_on: str = "") -> FrameModel:
    held_out: list[Trial] = []
    examples: list[Example] = []
    for known, held in islice(dataset.folds(KINDS[kind].of_folds), KINDS[kind].inner_folds):
        if any(each.by_tick()[1].any() for each in known.examples):
            held_out += trials(fit(known, kind, seed), held)
            examples += held.examples
    scorer = fit(dataset, kind, seed)
    if not any(each.counts.any() for each in held_out):
        return FrameModel(dataset.senses, dataset.task, scorer, _plain(dataset), trained_on)
    context = fit_context(scorer, held_out, dataset.task.exclusive, dataset.clip_s)
    held_out = [*map(context.revise, held_out)]
    decoder = fit_decoder(held_out, dataset.task)
    sample = sample_of(examples, held_out, decoder, dataset.task.exclusive)
    return FrameModel(dataset.senses, dataset.task, context, decoder, trained_on, sample)


def trials(scorer: Scorer, dataset: Dataset) -> list[Trial]:
    model, found = FrameModel(dataset.senses, dataset.task, scorer, _plain(dataset), ""), []
    for example in dataset.examples:
        odds, _ = model.start().odds(example.signals)
        truth, usable = example.by_tick()
        if not dataset.task.per_animal:
            truth, usable = truth[:, :1], usable.sum(axis=1, keepdims=True) > 0
        found.append(Trial(odds, truth, usable))
    return found


def _plain(dataset: Dataset) -> ScoreDecoder:
    return ScoreDecoder((0.0,) * len(dataset.task.behaviors))
