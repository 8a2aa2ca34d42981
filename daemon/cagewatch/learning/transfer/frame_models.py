"""Adapts a model of behaviors by frame: first its clock and its ruler, and then its log odds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cagewatch.learning.frames.dataset import signalled
from cagewatch.learning.frames.decoder import shares
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.frames.signals import FASTEST, SLOWEST
from cagewatch.learning.frames.windows import standardised
from cagewatch.learning.transfer.adapted import SPREADS, Adapted
from cagewatch.learning.transfer.correction import (
    LabelEvidence,
    correction_from,
    matched,
    remark,
    spread_of,
    surely_better,
)
from cagewatch.learning.transfer.sample import SAMPLED, spread_over, traits_at
from cagewatch.learning.transfer.scales import Rescaling, best_scale, mismatch_with
from cagewatch.learning.transfer.target import Adaptation, Target
from cagewatch.values import Array

EXCERPT_S, EXCERPTS = 20.0, 45  # So much of the tracks stands for them all.
WARM_UP_S = 30.0  # A model runs for so long before a label, as its windows must fill.
ALIKE_S = 2.0  # The labelled frames within so long are worth one label.
GROUP_S = 6.0  # And those within so long are held out together.
ROW_S, MOST_ROWS = 0.1, 3000  # The SVM gets a row for each tick's length of labels, up to so many.
LEAST_PROBABILITY = 1e-6
ODDER = 0.5  # The most by which a change that no label confirms may raise `_oddness`.
LEAST_SHARE = 0.01  # Of the time. Between smaller shares, a factor means nothing.


def adapt(source: FrameModel, targets: Sequence[Target]) -> Adaptation[FrameModel]:
    excerpts, labelled = _excerpts(targets), _labelled_parts(targets, WARM_UP_S)
    evidence_at = cache(lambda scale: _evidence(_scaled(source, scale), labelled))
    count = round(evidence_at(Rescaling()).weights.sum()) if labelled else 0
    telling = count > 0 and not evidence_at(Rescaling()).one_sided
    model, scale, remarks = source, Rescaling(), []
    if count and not telling:
        remarks.append("The labels all say the same, so they were not used. Label other behaviors too.")
    animals = len({each.animal for each in labelled})
    if source.sample:
        distance = mismatch_with(source.sample.traits)
        mismatch = cache(lambda each: distance(_traits(_scaled(source, each), excerpts)))
        counts = len({*source.sample.animal}), len({each.animal for each in targets})
        search = partial(best_scale, mismatch, sized=source.senses.unit != "body", animals=counts)
        scale = search(None)
        if telling:
            suggested, scale = scale != Rescaling(), search(lambda each: evidence_at(each).surprise())
            if not (suggested or surely_better(evidence_at(Rescaling()), evidence_at(scale).odds, animals)):
                scale = Rescaling()
        elif scale != Rescaling():
            # Nothing can confirm it, so at least it must not wipe out a behavior, or find it everywhere.
            usual = shares(source.sample.odds, source.task.exclusive).mean(axis=0)
            before, after = (
                _oddness(_scaled(source, each), excerpts, usual) for each in (Rescaling(), scale)
            )
            scale = scale if after < before + ODDER else Rescaling()
    if scale != Rescaling():
        model = _scaled(source, scale)
        size = f" and {2**scale.size:.2g} times as large" if scale.size else ""
        remarks.append(f"The animals are taken to be {2**scale.pace:.2g} times as fast{size} as before.")
        if telling:
            before, after = (each.f1(each.odds) for each in map(evidence_at, (Rescaling(), scale)))
            remarks[-1] += f" Macro F1 on the labels goes from {before:.2f} to {after:.2f}."
        else:
            remarks[-1] += " No labels confirm that: animals that merely move more or less look the same."

    traits = _traits(model, excerpts)
    if telling:
        method, evidence = f"The adaptive SVM, on labels worth {count} separate frames,", evidence_at(scale)
    elif source.sample:
        method, evidence = "Kernel Mean Matching", matched(source.sample, traits, source.task.exclusive)
        animals = len({*evidence.groups})
    else:
        return Adaptation(model, [*remarks, "It was trained on too little to be adapted without labels."])
    mean, spread = spread_of(traits)
    if found := correction_from(evidence, standardised(evidence.traits, mean, spread, SPREADS), animals):
        scorer, sample = Adapted(source.scorer, mean, spread, found.weights, found.offsets), source.sample
        sample = sample and sample._replace(odds=sample.odds + scorer.correction(sample.traits))
        model = replace(model, scorer=scorer, sample=sample)
    return Adaptation(model, [*remarks, remark(method, found)])


def probabilities_of(model: FrameModel, target: Target) -> Array:
    """By frame, subject and behavior."""
    return model.start().judge(signalled(target.stretches(), model.senses)[2]).probabilities


def _scaled(model: FrameModel, scale: Rescaling) -> FrameModel:
    senses = model.senses
    pace = float(np.clip(senses.pace * 2**scale.pace, SLOWEST, FASTEST))
    return replace(model, senses=replace(senses, pace=pace, size=senses.size * 2**scale.size))


def _excerpts(targets: Sequence[Target]) -> list[Target]:
    """Spread evenly over the time in which an animal is known."""
    parts: list[Target] = []
    for target in targets:
        starts = np.unique(target.tracks.time_s // EXCERPT_S, return_index=True)[1].tolist()
        parts += map(target.part, map(slice, starts, [*starts[1:], None]))
    parts = [each for each in parts if each.tracks.known.any()]
    return [parts[at] for at in spread_over(len(parts), EXCERPTS)]


def _traits(model: FrameModel, excerpts: Sequence[Target]) -> Array:
    signals = (signalled(each.stretches(), model.senses)[2] for each in excerpts)
    traits = np.concatenate([traits_at(each.values, each.known) for each in signals])
    return traits[spread_over(len(traits), 2 * SAMPLED)]


def _oddness(model: FrameModel, excerpts: Sequence[Target], usual: Array) -> float:
    """The log of the largest factor by which a behavior's share of the time is not the `usual`."""
    found = np.nanmean(
        np.vstack([probabilities_of(model, each).reshape(-1, len(usual)) for each in excerpts]), axis=0
    )
    return float(abs(np.log((found + LEAST_SHARE) / (usual + LEAST_SHARE))).max())


def _labelled_parts(targets: Sequence[Target], margin_s: float) -> list[Target]:
    """Only what a model must see to judge the labelled frames."""

    def parts(target: Target) -> Iterator[Target]:
        time_s, frames = target.tracks.time_s, np.flatnonzero(target.labelled.any(axis=1))
        for near in np.split(frames, np.flatnonzero(np.diff(time_s[frames]) > margin_s) + 1):
            first_s, last_s = time_s[near[0]] - margin_s, time_s[near[-1]] + ALIKE_S
            part = target.part(slice(*time_s.searchsorted([first_s, last_s])))
            own = (part.tracks.time_s >= time_s[near[0]]) & (part.tracks.time_s <= time_s[near[-1]])
            yield part._replace(labelled=part.labelled & own[:, None])

    return [part for target in targets if target.labelled.any() for part in parts(target)]


def _evidence(model: FrameModel, parts: Sequence[Target]) -> LabelEvidence:
    """The rows are the same whatever the model, so that models can be compared on them."""
    columns: list[tuple[Array, ...]] = []
    for number, part in enumerate(parts):
        time_s, signals = part.tracks.time_s, signalled(part.stretches(), model.senses)[2]
        frames, subjects = np.nonzero(part.labelled)
        _, first = np.unique([time_s[frames] // ROW_S, subjects], axis=1, return_index=True)
        frames, subjects = frames[first], subjects[first]
        ticks, chosen = signals.of_frames[frames], np.zeros(signals.known.shape, bool)
        chosen[ticks] = True
        traits = traits_at(signals.values, chosen).reshape(len({*ticks}), signals.known.shape[1], -1)
        traits = traits[np.unique(ticks, return_inverse=True)[1]]
        if model.task.per_animal:
            traits = traits[np.arange(len(ticks)), subjects]
        else:  # The correction is linear, so that of the animals' mean is the mean of theirs.
            traits = np.ma.masked_invalid(traits).mean(axis=1).filled(np.nan)
        chances = model.start().judge(signals).probabilities[frames, subjects]
        chances = np.nan_to_num(chances, nan=0.5).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        odds = np.log(chances if model.task.exclusive else chances / (1 - chances))
        _, cell, alike = np.unique(time_s[frames] // ALIKE_S, return_inverse=True, return_counts=True)
        groups = number + 1j * (time_s[frames] // GROUP_S)
        columns.append((traits, odds, part.truth[frames, subjects], 1 / alike[cell], groups))
    evidence = LabelEvidence._make((*map(np.concatenate, zip(*columns, strict=True)), model.task.exclusive))
    kept = spread_over(len(evidence.odds), MOST_ROWS)
    return evidence._replace(weights=evidence.weights * len(evidence.odds) / len(kept)).where(kept)
