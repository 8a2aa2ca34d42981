"""What a model keeps of its training data, so that it can be adapted without them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cagewatch.learning.frames.dataset import Example
from cagewatch.learning.frames.decoder import Decoding, ScoreDecoder, Trial
from cagewatch.learning.frames.windows import SignalWindows
from cagewatch.values import Array

MEMORY_S = 2.0  # A model file relies on it.
SAMPLED = 2000
CHUNK_TICKS = 4096


class Sample(NamedTuple):
    """A row for each of some labelled moments of one animal."""

    traits: Array
    odds: Array
    """By behavior: what its decoder made of those from a scorer that had not seen them."""
    truth: Array
    animal: Array
    """A number for each."""


def spread_over(count: int, most: int) -> Array:
    """At most so many indices, evenly."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def tracing() -> SignalWindows:
    """It gives the traits of a moment: the signals, and their recent means and deviations."""
    return SignalWindows((MEMORY_S,))


def traits_at(values: Array, chosen: Array) -> Array:
    """Of a recording's signals, where `chosen` by tick and animal."""
    windows, parts = tracing(), [slice(at, at + CHUNK_TICKS) for at in range(0, len(values), CHUNK_TICKS)]
    return np.concatenate([windows.update(values[part])[chosen[part]] for part in parts])


def sample_of(
    examples: Sequence[Example], trials: Sequence[Trial], decoder: ScoreDecoder, exclusive: bool
) -> Sample:
    """Each trial is of the example in the same place."""
    usable = [each.by_tick()[1] for each in examples]
    share, random = SAMPLED / max(sum(each.sum() for each in usable), 1), np.random.default_rng(0)
    _, animals = np.unique([each.animal for each in examples], return_inverse=True)
    parts = []
    for example, trial, own, animal in zip(examples, trials, usable, animals, strict=True):
        chosen = own & (random.random(own.shape) < share)
        final = Decoding(decoder, exclusive).smoothed(trial.odds) + decoder.biases
        odds, truth = (np.broadcast_to(a, (*own.shape, a.shape[2]))[chosen] for a in (final, trial.truth))
        traits = traits_at(example.signals.values, chosen)
        parts.append(Sample(traits, odds.astype(np.float32), truth, np.full(len(odds), animal)))
    return Sample._make(map(np.concatenate, zip(*parts, strict=True)))
