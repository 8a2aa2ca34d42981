"""A calibrated classifier of T-BoF windows, which knows when not to answer. It runs on NumPy alone."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from cagewatch.behavior.tbof import TBoFSettings, Window, features, steps_in
from cagewatch.learning.frames.decoder import shares
from cagewatch.learning.model_file import Contents, pack, prefixed, read, under
from cagewatch.learning.transfer.sample import Sample
from cagewatch.values import Array

KIND = "tbof-linear"
SAMPLE = "sample."
MIN_COVERAGE = 0.5  # Of a full window must have been observed; less says more about the view than the animal.
STILL = 0.95  # Of its steps are in the first bin of distance, if an animal is asleep or at rest.
RARE = 0.05  # With fewer such windows in training, a sleeper would merely be put in the slowest class.


def coverage(counts: Array, settings: TBoFSettings) -> Array:
    """The observed share of a full window. Here and below, `counts` has a window's in each row."""
    return steps_in(counts, settings) / (settings.window_chunks * settings.chunk_steps)


def gist(counts: Array, settings: TBoFSettings) -> Array:
    """The features with the bigrams summed over the second turn: most are empty, and all are noisy."""
    distance, distance_rate, bigrams, pose_rate = settings.split(counts)
    turns = bigrams.reshape(len(counts), settings.bigram_bins, -1).sum(axis=2)
    return features(np.hstack([distance, distance_rate, turns, pose_rate]), settings)


def remoteness(counts: Array, settings: TBoFSettings, known: Array) -> Array:
    """The distance to the nearest of the `known` gists, allowing for the noise of a window seen in part."""
    rows = gist(counts, settings)
    squares = (rows**2).sum(axis=1) + ((known**2).sum(axis=1) - 2 * rows @ known.T).min(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0) * coverage(counts, settings)))


def _is_still(rows: Array) -> Array:
    """Of features or gists."""
    return np.asarray(rows[:, 0] ** 2 >= STILL)


class WindowVerdict(NamedTuple):
    withheld: Literal["low_coverage", "inactive", "unfamiliar"] | None
    novelty: float | None = None
    """Above 1, the window is unlike the training data."""
    probabilities: dict[str, float] | None = None
    label: str | None = None
    """The likeliest class, unless several are."""


@dataclass(frozen=True, eq=False)
class CohortModel:
    classes: list[str]
    tbof: TBoFSettings
    trained_on: str
    weights: Array
    """By class and feature. With `offsets` they give calibrated log odds, for equally common classes."""
    offsets: Array
    known: Array
    """The gists of training windows."""
    reach: float
    """The `remoteness` up to which a window is like them."""
    sample: Sample | None = None
    """Some training windows, for adapting."""

    def __post_init__(self) -> None:
        classes, bins = len(self.classes), sum(self.tbof.bins)
        if (self.weights.shape, self.offsets.shape) != ((classes, bins), (classes,)):
            raise ValueError("its weights do not fit its classes and bins")
        tried = remoteness(np.ones((1, bins)), self.tbof, self.known)
        if not (
            all(np.isfinite(each).all() for each in (self.weights, self.offsets, tried)) and self.reach > 0
        ):
            raise ValueError("some of its numbers are out of range")

    def classify(self, window: Window) -> WindowVerdict:
        counts = window.chunks.sum(axis=0, keepdims=True)
        if coverage(counts, self.tbof).item() < MIN_COVERAGE:
            return WindowVerdict("low_coverage")
        novelty = remoteness(counts, self.tbof, self.known).item() / self.reach
        if _is_still(features(counts, self.tbof)).item() and _is_still(self.known).mean() < RARE:
            return WindowVerdict("inactive", novelty)
        if novelty > 1:
            return WindowVerdict("unfamiliar", novelty)
        row = shares(self.weights @ features(counts[0], self.tbof) + self.offsets, exclusive=True)
        label = self.classes[row.argmax()] if (row == row.max()).sum() == 1 else None
        return WindowVerdict(None, novelty, dict(zip(self.classes, row.tolist(), strict=True)), label)

    def to_bytes(self) -> bytes:
        """The model file."""
        description = {
            "classes": self.classes,
            "units": {"length": self.tbof.unit, "time": "s", "angle": "deg"},
            "tbof": asdict(self.tbof),
            "trained_on": self.trained_on,
            "reach": self.reach,
        }
        arrays = {"weights": self.weights, "offsets": self.offsets, "known": self.known}
        arrays |= prefixed(SAMPLE, self.sample._asdict() if self.sample else {})
        return pack(Contents(KIND, description, arrays))

    @classmethod
    def of(cls, contents: Contents) -> "CohortModel":
        said, arrays = contents.description, contents.arrays
        weights, offsets, known = (arrays[name].astype(float) for name in ("weights", "offsets", "known"))
        classes, tbof = [*map(str, said["classes"])], TBoFSettings(**said["tbof"])
        sample = Sample(**kept) if (kept := under(SAMPLE, arrays)) else None
        return cls(
            classes, tbof, str(said["trained_on"]), weights, offsets, known, float(said["reach"]), sample
        )


def load_model(path: Path | str) -> CohortModel:
    return read(path, {KIND: CohortModel.of})
