"""What every kind of model does: from signals to a log odds for each behavior. And the table of kinds."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from cagewatch.learning.frames.dataset import Dataset
from cagewatch.learning.model_file import prefixed, under
from cagewatch.values import Array

Step = Callable[[Array], Array]
"""From values by tick, animal and signal, to log odds by tick, animal and behavior."""


class Stored(NamedTuple):
    kind: str
    settings: Mapping[str, Any]
    """Plain values, for JSON."""
    arrays: Mapping[str, Array]

    def wrapping(self, inner: "Stored", prefix: str) -> "Stored":
        """With the scorer that this one adds to. `prefix` goes before the names of that one's arrays."""
        settings = {**self.settings, "kind": inner.kind, "settings": inner.settings}
        return Stored(self.kind, settings, {**prefixed(prefix, inner.arrays), **self.arrays})

    def inner(self, prefix: str) -> "Stored":
        """What `wrapping` was given."""
        return Stored(self.settings["kind"], self.settings["settings"], under(prefix, self.arrays))


class Scorer(Protocol):
    @property
    def causal(self) -> bool:
        """Otherwise a step takes a whole recording, and it cannot run live."""

    def start(self) -> Step:
        """For the stretches of one arena, in order, each of at least one tick. It needs only NumPy."""

    def stored(self) -> Stored: ...


class ScorerKind(NamedTuple):
    """`trainer` has `fit(dataset, kind, seed) -> Scorer`, and `runner` has `restore(stored) -> Scorer`."""

    trainer: str | None
    runner: str
    inner_folds: int = 2
    """How many of them are trained to fit the thresholds, out of `of_folds`."""
    of_folds: int = 2


DEFAULT = "blend"
_TREES = ScorerKind("frames.growing", "frames.trees")
_NETWORK = ScorerKind("networks.training", "networks.running", 1, 4)
KINDS = {
    "blend": ScorerKind("frames.blending", "frames.blend", 3, 3),
    "boosting": _TREES,
    "forest": _TREES,
    "lstm": _NETWORK,
    "bilstm": _NETWORK,
    "tcn": _NETWORK,
    "context": ScorerKind(None, "frames.context"),
    "adapted": ScorerKind(None, "transfer.adapted"),
}


def fit(dataset: Dataset, kind: str, seed: int) -> Scorer:
    scorer: Scorer = import_module(f"cagewatch.learning.{KINDS[kind].trainer}").fit(dataset, kind, seed)
    return scorer


def restore(stored: Stored) -> Scorer:
    scorer: Scorer = import_module(f"cagewatch.learning.{KINDS[stored.kind].runner}").restore(stored)
    return scorer
