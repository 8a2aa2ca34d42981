"""Which cues differ between the classes, and when, with p-values that allow for having looked at them all.

The correction is Westfall and Young's (1993) step-down maximum statistic, over the design's own shuffles.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cagewatch.behavior.readouts import ratio
from cagewatch.behavior.tbof import TBoFSettings, steps_in
from cagewatch.study.design import ALPHA, PERMUTATIONS, Design
from cagewatch.study.features import ChunkSpan, periods
from cagewatch.study.recordings import CHUNK_S, Cohort
from cagewatch.values import Array

LENGTHS = {"body": "body lengths", "cm": "cm", "px": "px"}


class Trait(NamedTuple):
    """One number read from a cue's histogram."""

    cue: str
    name: str
    unit: str
    more: str
    """What a class with more of it did."""


class TraitContrast(NamedTuple):
    trait: Trait
    span: ChunkSpan
    means: Array
    """By class; NaN for one that was not observed then."""
    errors: Array
    """The means' standard errors, among animals."""
    highest: int
    lowest: int
    effect: float
    """The highest mean less the lowest, in standard deviations within a class."""
    p_value: float
    """Corrected for the whole family."""

    @property
    def is_clear(self) -> bool:
        return self.p_value < ALPHA


@dataclass(frozen=True)
class Contrasts:
    classes: Sequence[str]
    spans: Sequence[ChunkSpan]
    """The periods and, if there are several, the whole time after them."""
    rows: Sequence[Sequence[TraitContrast]]
    """By trait and span."""

    def clear(self) -> list[TraitContrast]:
        """The strongest first."""
        found = (each for row in self.rows for each in row if each.is_clear)
        return sorted(found, key=lambda each: (each.p_value, -each.effect))

    def direction(self, contrast: TraitContrast) -> str:
        return (
            f"“{self.classes[contrast.highest]}” {contrast.trait.more} than “{self.classes[contrast.lowest]}”"
        )

    def as_json(self) -> dict[str, Any]:
        def known(value: float) -> float | None:
            return float(value) if np.isfinite(value) else None

        tests = [
            {
                "cue": each.trait.cue,
                "trait": each.trait.name,
                "unit": each.trait.unit,
                "from_s": each.span.start * CHUNK_S,
                "to_s": each.span.stop * CHUNK_S,
                "means": dict(zip(self.classes, map(known, each.means), strict=True)),
                "effect_sd": known(each.effect),
                "p_corrected": each.p_value,
                "direction": self.direction(each) if each.is_clear else None,
            }
            for row in self.rows
            for each in row
        ]
        return {"correction": "Westfall-Young", "permutations": PERMUTATIONS, "tests": tests}


def contrasts(cohort: Cohort) -> Contrasts:
    spans = [*dict.fromkeys([*periods(cohort.chunks), ChunkSpan(0, cohort.chunks)])]
    design = Design(cohort.animals, cohort.labels)
    read = traits(summed(cohort, spans), cohort.basis.scales()["fine"])
    values = np.hstack([*read.values()])
    # A paired animal is compared with itself, in the test and so in the means too.
    aligned = values - _means(values, design.animals)[design.animals] if design.paired else values
    aligned = aligned - _mean(aligned)
    means = _means(aligned, design.labels) + _mean(values)
    spread = np.sqrt(_variance(values - _means(values, design.labels)[design.labels], len(means)))
    own = [design.labels == label for label in range(len(means))]
    errors = np.array([_standard_error(_means(values[each], design.animals[each])) for each in own])
    highest = np.nan_to_num(means, nan=-np.inf).argmax(axis=0)
    lowest = np.nan_to_num(means, nan=np.inf).argmin(axis=0)
    compared = (spread > 1e-9) & (np.isfinite(means).sum(axis=0) > 1)
    effects = (np.fmax.reduce(means) - np.fmin.reduce(means)) / np.where(compared, spread, np.nan)
    columns = zip(
        means.T,
        errors.T,
        *(each.tolist() for each in (highest, lowest, effects, _corrected_p(aligned, design))),
        strict=True,
    )
    rows = [[TraitContrast(trait, span, *next(columns)) for span in spans] for trait in read]
    return Contrasts(cohort.classes, spans, rows)


def summed(cohort: Cohort, spans: Sequence[ChunkSpan]) -> Array:
    """The fine counts by recording, span and bin."""
    return np.array(
        [
            [each.counts["fine"][slice(*span)].sum(axis=0, dtype=np.int32) for span in spans]
            for each in cohort.recordings
        ]
    )


def per_step(counts: Array, settings: TBoFSettings) -> list[Array]:
    """Each cue's part of the last axis, over the steps that were observed. With none, NaN."""
    return settings.split(ratio(counts, steps_in(counts, settings)[..., None]))


def traits(counts: Array, settings: TBoFSettings) -> dict[Trait, Array]:
    """A step counts as the middle of its bin."""
    distance, distance_rate, bigrams, pose_rate = per_step(counts, settings)
    speed, per_minute = f"{LENGTHS[settings.unit]}/s", 60 / settings.step_s
    side = np.sign(np.arange(settings.bigram_bins) + 0.5 - settings.bigram_bins / 2)
    clockwise = np.add.outer(side, side).ravel() / 2  # Zero for a zigzag.

    def rate(histogram: Array, width: float) -> Array:
        middles = (np.arange(histogram.shape[-1]) + 0.5) * width / settings.step_s
        return ratio(histogram @ middles, histogram.sum(axis=-1))

    return {
        Trait("D", "Speed", speed, "moved faster"): rate(distance, settings.distance_bin),
        Trait("D", "Pausing", "% of steps", "paused more"): 100 * distance[..., 0],
        Trait("DR", "Change of speed", speed, "changed speed more"): rate(
            distance_rate, settings.distance_rate_bin
        ),
        Trait("P", "Bends", "per min", "made more bends"): per_minute * bigrams.sum(axis=-1),
        Trait("P", "Clockwise excess", "bends per min", "bent more often clockwise"): (
            per_minute * bigrams @ clockwise
        ),
        Trait("PR", "Turning rate", "°/s", "turned faster"): rate(pose_rate, settings.pose_rate_bin_deg),
    }


def _corrected_p(aligned: Array, design: Design) -> Array:
    """For each column, from the share of its variance that lies between the classes."""
    known = np.isfinite(aligned)
    values = np.where(known, aligned, 0).round(9)  # What is constant must not differ by its rounding.
    labellings = np.vstack([design.labels, design.shuffled(PERMUTATIONS)])
    between = np.zeros((len(labellings), values.shape[1]))
    for label in range(design.labels.max() + 1):
        members = (labellings == label).astype(float)
        between += (members @ values) ** 2 / np.maximum(members @ known, 1)
    shares = np.nan_to_num(ratio(between, (values**2).sum(axis=0)))
    weakest_first = np.argsort(shares[0], kind="stable")
    rivals = np.maximum.accumulate(shares[:, weakest_first], axis=1)
    p_values = (rivals >= shares[0, weakest_first] - 1e-9).mean(axis=0)
    return np.asarray(np.maximum.accumulate(p_values[::-1])[::-1][np.argsort(weakest_first)])


def _mean(values: Array) -> Array:
    """Of the known values in each column."""
    return ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def _means(values: Array, groups: Array) -> Array:
    return np.array([_mean(values[groups == group]) for group in np.unique(groups)])


def _variance(residuals: Array, fitted: int) -> Array:
    return ratio(np.nansum(residuals**2, axis=0), np.isfinite(residuals).sum(axis=0) - fitted)


def _standard_error(values: Array) -> Array:
    return np.asarray(np.sqrt(ratio(_variance(values - _mean(values), 1), np.isfinite(values).sum(axis=0))))
