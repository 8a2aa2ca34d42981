"""Runs the default kind: boosted trees and a small perceptron on the same windows, which err differently."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cagewatch.learning.frames import trees
from cagewatch.learning.frames.scorers import Step, Stored
from cagewatch.learning.frames.windows import on_windows, standardised
from cagewatch.values import Array

KIND = "blend"
DEVIATIONS = 4.0  # A value further from the training mean counts as this far.


class Perceptron(NamedTuple):
    mean: Array
    deviation: Array
    hidden: Array
    hidden_offset: Array
    output: Array
    output_offset: Array

    def odds(self, rows: Array) -> Array:
        inputs = standardised(rows, self.mean, self.deviation, DEVIATIONS)
        return np.maximum(inputs @ self.hidden + self.hidden_offset, 0) @ self.output + self.output_offset


@dataclass(frozen=True, eq=False)
class Blend:
    boosted: trees.Trees
    perceptron: Perceptron
    causal = True

    def start(self) -> Step:
        return on_windows(
            self.boosted.memories_s, lambda rows: (self.boosted.odds(rows) + self.perceptron.odds(rows)) / 2
        )

    def stored(self) -> Stored:
        _, settings, arrays = self.boosted.stored()
        return Stored(KIND, settings, {**arrays, **self.perceptron._asdict()})


def restore(stored: Stored) -> Blend:
    perceptron = Perceptron._make(stored.arrays[name] for name in Perceptron._fields)
    return Blend(trees.restore(stored._replace(kind="boosting")), perceptron)
