"""How a study's labels were assigned, and so how it may be split and shuffled."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from cagewatch.values import Array

ALPHA = 0.05  # A p-value below it counts as a difference.
PERMUTATIONS = 999
MOST_FOLDS, MANY_FOLDS = 40, 10  # With more animals than the first, as many folds as the second.


@dataclass(frozen=True)
class Design:
    """Both are numbers from 0, one for each recording."""

    animals: Array
    labels: Array

    @property
    def varies(self) -> Array:
        """For each animal, whether it was recorded under several labels."""
        return np.array([len({*self.labels[self.animals == a]}) > 1 for a in range(self.animals.max() + 1)])

    @property
    def paired(self) -> bool:
        """Most animals are their own control."""
        return bool(self.varies.mean() > 0.5)

    def folds(self) -> Array:
        """For each recording, the fold that holds it out. They do not depend on the labels."""
        animals = self.animals.max() + 1
        return (
            self.animals
            if animals <= MOST_FOLDS
            else np.random.default_rng(0).permutation(animals)[self.animals] % MANY_FOLDS
        )

    def shuffled(self, count: int, seed: int = 0) -> Array:
        """Rows of labels as chance might have dealt them.

        An animal with several labels has them shuffled among its own recordings. Others swap theirs whole.
        """
        random, varies = np.random.default_rng(seed), self.varies
        shuffled = np.tile(self.labels, (count, 1))
        for animal in np.flatnonzero(varies):
            own = self.animals == animal
            shuffled[:, own] = random.permuted(shuffled[:, own], axis=1)
        steady = ~varies[self.animals]
        _, first, whose = np.unique(self.animals[steady], return_index=True, return_inverse=True)
        shuffled[:, steady] = random.permuted(shuffled[:, steady][:, first], axis=1)[:, whose]
        return shuffled

    def least_p(self) -> float:
        """What even a perfect separation would get. Renaming the classes separates them just as well."""
        varies = self.varies
        lots = [self.labels[self.animals == animal] for animal in range(len(varies))]
        groups = [Counter(lot.tolist()) for lot, own in zip(lots, varies, strict=True) if own]
        groups.append(Counter(int(lot[0]) for lot, own in zip(lots, varies, strict=True) if not own))
        ways = math.prod(
            math.factorial(group.total()) // math.prod(map(math.factorial, group.values()))
            for group in groups
        )
        alike = Counter(tuple(group[label] for group in groups) for label in range(self.labels.max() + 1))
        return math.prod(map(math.factorial, alike.values())) / ways
