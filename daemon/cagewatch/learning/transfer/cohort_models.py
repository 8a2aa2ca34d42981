"""Adapts a cohort's model of T-BoF windows: its bins, its weights, and what it finds familiar."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cagewatch.behavior.tbof import TBoFSettings, features
from cagewatch.learning.model import CohortModel, gist, remoteness
from cagewatch.learning.transfer.correction import LabelEvidence, correction_from, matched, remark
from cagewatch.learning.transfer.sample import Sample, spread_over
from cagewatch.learning.transfer.scales import CHANGE_NATS, mismatch_with
from cagewatch.learning.transfer.target import Adaptation
from cagewatch.values import Array

SIZES = 2 ** np.linspace(-2, 2, 13)
MOST_WINDOWS = 1000
STRANGE = 0.05  # With a larger share of unfamiliar windows, the model has to get to know the new ones.
ABOVE_CHANCE = 0.1  # By so much its macro F1 on them must be, for that.
LEAST_SPREAD = 1e-3  # Identical windows would leave none.
WINDOWS_WORTH = 5.0  # A recording's windows are worth so many separate labels.

Counted = Mapping[float, Sequence[Array]]
"""For each of `sizes`: for each recording, the counts of its windows."""


def sizes(model: CohortModel, labelled: bool) -> dict[float, TBoFSettings]:
    """Only labels can tell a smaller stride from an ill animal, so without them the bins stay."""
    factors = SIZES.tolist() if labelled and model.sample else [1.0]
    return {each: model.tbof.in_unit(model.tbof.unit, each) for each in factors}


def adapt(
    source: CohortModel, counted: Counted, animals: Sequence[str], labels: Sequence[str] | None
) -> Adaptation[CohortModel]:
    lengths = np.array([*map(len, counted[1.0])])
    kept = spread_over(lengths.sum(), MOST_WINDOWS)
    counts = {size: np.vstack(each)[kept] for size, each in counted.items()}
    sample = source.sample
    if labels is None:
        if not sample:
            return Adaptation(
                source, ["It keeps no training windows, so it can only be adapted with --label."]
            )
        evidence = matched(sample, features(counts[1.0], source.tbof), exclusive=True)
        return _corrected(source, evidence, "Kernel Mean Matching")

    recordings = np.repeat(np.arange(len(lengths)), lengths)[kept]
    truth = np.array(labels)[recordings, None] == source.classes
    weights, groups = WINDOWS_WORTH / np.bincount(recordings)[recordings], np.array(animals)[recordings]

    def evidence_of(model: CohortModel, size: float) -> LabelEvidence:
        rows = features(counts[size], model.tbof)
        return LabelEvidence(rows, rows @ model.weights.T + model.offsets, truth, weights, groups, True)

    model, remarks = source, []
    size = _best_size(lambda each: evidence_of(source, each), sample, [*counts]) if sample else 1.0
    if size != 1:
        model = replace(source, tbof=sizes(source, True)[size])
        remarks.append(f"Steps are taken to be {size:.2g} times as long as before.")
    model, said = _corrected(model, evidence_of(model, size), "The adaptive SVM")
    final, strange = evidence_of(model, size), remoteness(counts[size], model.tbof, model.known) > model.reach
    if strange.mean() > STRANGE and final.f1(final.odds) > 1 / len(model.classes) + ABOVE_CHANCE:
        model = replace(model, known=np.vstack([model.known, gist(counts[size][strange], model.tbof)]))
        said.append(f"It answers for windows like these now, {strange.mean():.0%} of which were unfamiliar.")
    return Adaptation(model, remarks + said)


def _best_size(
    evidence_at: Callable[[float], LabelEvidence], sample: Sample, options: Sequence[float]
) -> float:
    """That which makes each class most like itself in training, if the labels bear it out."""
    classes = np.flatnonzero(evidence_at(1.0).truth.any(axis=0) & sample.truth.any(axis=0))
    mismatches = {at: mismatch_with(sample.traits[sample.truth[:, at]]) for at in classes}

    def mismatch(size: float) -> float:
        rows, _, truth, *_ = evidence_at(size)
        return sum(each(rows[truth[:, at]]) for at, each in mismatches.items())

    best = min(options, key=mismatch)
    return best if evidence_at(best).surprise() + CHANGE_NATS < evidence_at(1.0).surprise() else 1.0


def _corrected(model: CohortModel, evidence: LabelEvidence, method: str) -> Adaptation[CohortModel]:
    """The features share one spread, so that the noise of a rare bin stays small."""
    mean = evidence.traits.mean(axis=0)
    spread = max(float(np.sqrt(evidence.traits.var(axis=0).mean())), LEAST_SPREAD)
    found = correction_from(evidence, (evidence.traits - mean) / spread, len({*evidence.groups}))
    if found:
        weights, offsets = found.weights.T / spread, found.offsets - mean @ found.weights / spread
        if sample := model.sample:
            sample = sample._replace(odds=sample.odds + sample.traits @ weights.T + offsets)
        model = replace(
            model, weights=model.weights + weights, offsets=model.offsets + offsets, sample=sample
        )
    return Adaptation(model, [remark(method, found)])
