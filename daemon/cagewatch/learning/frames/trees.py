"""Runs an ensemble of trees on windows of the signals, with NumPy alone. A call costs microseconds a tree."""

from dataclasses import dataclass

import numpy as np

from cagewatch.learning.frames.scorers import Step, Stored
from cagewatch.learning.frames.windows import on_windows
from cagewatch.values import Array

UNKNOWN = np.float32(1e30)
ROWS = 128  # At a time, so that the nodes being visited stay in the processor's cache.
LEAST_SHARE = 1e-3  # Of a forest's votes, so that its log odds stay finite.
DEEPEST = 64  # No trained tree is so deep, and a damaged file must not keep a worker busy.
ARRAYS = ("roots", "column", "threshold", "left", "value", "offset")


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all trees, in one table. A node's right child follows its left; a leaf is its own left."""

    kind: str
    memories_s: tuple[float, ...]
    depth: int
    roots: Array
    column: Array
    """Even ones count an unknown value as low, and odd ones as high, of the window at half the number."""
    threshold: Array
    """Above it, go right."""
    left: Array
    value: Array
    """By node and behavior. A forest's sum is a probability, and a boosting's a log odds."""
    offset: Array
    exclusive: bool
    causal = True

    def start(self) -> Step:
        return on_windows(self.memories_s, self.odds)

    def odds(self, rows: Array) -> Array:
        sums = (
            np.concatenate([self._sum(rows[at : at + ROWS]) for at in range(0, len(rows), ROWS)])
            + self.offset
        )
        if self.kind == "boosting":
            return sums
        shares = sums.clip(LEAST_SHARE, 1 - LEAST_SHARE)
        return np.log(shares if self.exclusive else shares / (1 - shares))

    def _sum(self, rows: Array) -> Array:
        both = np.stack([np.fmax(rows, -UNKNOWN), np.fmin(rows, UNKNOWN)], axis=2).ravel()
        starts = np.arange(len(rows))[:, None] * (2 * rows.shape[1])
        nodes = np.broadcast_to(self.roots, (len(rows), len(self.roots)))
        for _ in range(self.depth):
            nodes = self.left.take(nodes) + (
                both.take(self.column.take(nodes) + starts) > self.threshold.take(nodes)
            )
        return np.einsum("rtb->rb", self.value.take(nodes, axis=0))

    def stored(self) -> Stored:
        settings = {"memories_s": self.memories_s, "depth": self.depth, "exclusive": self.exclusive}
        return Stored(self.kind, settings, {name: getattr(self, name) for name in ARRAYS})


def restore(stored: Stored) -> Trees:
    memories_s, depth, exclusive = (stored.settings[key] for key in ("memories_s", "depth", "exclusive"))
    arrays = {name: stored.arrays[name] for name in ARRAYS}
    return Trees(
        stored.kind, tuple(memories_s), min(int(depth), DEEPEST), exclusive=bool(exclusive), **arrays
    )
