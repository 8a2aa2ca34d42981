"""Runs a trained network with NumPy alone. `layers.py` is the same in torch, and names the weights.

Neither kind can remember more than `memory` ticks, so an hour into a recording it is in a state that
training has shown it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cagewatch.learning.frames.scorers import Step, Stored
from cagewatch.learning.model_file import under
from cagewatch.values import Array

LEAK = 0.1  # The slope of the leaky ReLU below zero.
FURTHEST = 5.0  # In standard deviations: a point's leap counts as no more.
LONGEST_MEMORY = 2**14  # In ticks. A file that claims more is damaged.
CHUNK_TICKS = 1024


class Scaling(NamedTuple):
    """By signal, from the training data alone. One that they lack has no mean, and is always unknown."""

    mean: Array
    spread: Array

    def inputs(self, values: Array) -> Array:
        """The standard scores, 0 where unknown, and then whether each is known."""
        scores = (values - self.mean) / self.spread
        known = np.isfinite(scores)
        scores = np.where(known, scores.clip(-FURTHEST, FURTHEST), 0)
        return np.concatenate([scores, known], axis=-1, dtype=np.float32)


def dilations(memory: int) -> list[int]:
    """Those of a TCN with kernels of two whose field is `memory`, a power of two."""
    return [2**layer for layer in range(memory.bit_length() - 1)]


@dataclass(frozen=True, eq=False)
class Network:
    kind: str
    memory: int
    scaling: Scaling
    weights: Mapping[str, Array]

    @property
    def causal(self) -> bool:
        return self.kind != "bilstm"

    def start(self) -> Step:
        if self.causal:
            return self._reader(0)
        return lambda values: self._read(0, values) + self._read(1, values[::-1])[::-1]

    def stored(self) -> Stored:
        return Stored(self.kind, {"memory_ticks": self.memory}, {**self.scaling._asdict(), **self.weights})

    def _reader(self, way: int) -> Step:
        """One direction's share of the log odds."""
        weights = under(f"{way}.", self.weights)
        first, second, last = (_linear(weights, name) for name in ("first", "second", "last"))
        core = (_Convolving if self.kind == "tcn" else _Recurring)(weights, self.memory)
        return lambda values: last(core.update(_leaky(second(_leaky(first(self.scaling.inputs(values)))))))

    def _read(self, way: int, values: Array) -> Array:
        step = self._reader(way)
        return np.concatenate(
            [step(values[at : at + CHUNK_TICKS]) for at in range(0, len(values), CHUNK_TICKS)]
        )


def restore(stored: Stored) -> Network:
    """The weights are the arrays that are named after a direction. A file has others too."""
    weights = {name: each for name, each in stored.arrays.items() if name.startswith(("0.", "1."))}
    memory, scaling = (
        int(stored.settings["memory_ticks"]),
        Scaling(stored.arrays["mean"], stored.arrays["spread"]),
    )
    if not 2 <= memory <= LONGEST_MEMORY or not all(np.isfinite(each).all() for each in weights.values()):
        raise ValueError("its network makes no sense")
    return Network(stored.kind, memory, scaling, weights)


class _Convolving:
    """Residual layers, each of which sees a tick and the one its dilation earlier."""

    def __init__(self, weights: Mapping[str, Array], memory: int) -> None:
        self._layers = [(gap, _linear(weights, f"core.{at}")) for at, gap in enumerate(dilations(memory))]
        self._pasts: list[Array] = []

    def update(self, series: Array) -> Array:
        self._pasts = self._pasts or [
            np.zeros((gap, *series.shape[1:]), np.float32) for gap, _ in self._layers
        ]
        for index, (gap, layer) in enumerate(self._layers):
            joined = np.concatenate([self._pasts[index], series])
            self._pasts[index] = joined[-gap:]
            series = series + _leaky(layer(np.concatenate([joined[:-gap], series], axis=2)))
        return series


class _Recurring:
    """An LSTM with two states, which are cleared in turn. The one cleared longer ago is read."""

    def __init__(self, weights: Mapping[str, Array], memory: int) -> None:
        bias = weights["core.bias_ih_l0"] + weights["core.bias_hh_l0"]
        self._entering = _affine(weights["core.weight_ih_l0"], bias)
        self._recurring = weights["core.weight_hh_l0"].T.copy()
        self._memory, self._tick = memory, 0
        self._state: Array | None = None

    def update(self, series: Array) -> Array:
        ticks, animals, width = *series.shape[:2], len(self._recurring)
        hidden, cell = np.zeros((2, 2, animals, width), np.float32) if self._state is None else self._state
        outputs, half = np.empty((ticks, animals, width), np.float32), self._memory // 2
        for at, entering in enumerate(self._entering(series)):
            turn, age = divmod(self._tick + at, half)
            young = turn % 2
            if age == 0:
                hidden[young] = cell[young] = 0
            sums = hidden @ self._recurring + entering
            gates = expit(sums)  # In torch's order: input, forget, (candidate), output.
            candidate = np.tanh(sums[..., 2 * width : 3 * width])
            cell = gates[..., width : 2 * width] * cell + gates[..., :width] * candidate
            hidden = gates[..., 3 * width :] * np.tanh(cell)
            outputs[at] = hidden[1 - young]
        self._state, self._tick = np.stack([hidden, cell]), self._tick + ticks
        return outputs


def _linear(weights: Mapping[str, Array], name: str) -> Step:
    return _affine(weights[f"{name}.weight"], weights[f"{name}.bias"])


def _affine(weight: Array, bias: Array) -> Step:
    across = weight.T.copy()
    return lambda series: (series.reshape(-1, series.shape[2]) @ across + bias).reshape(*series.shape[:2], -1)


def _leaky(sums: Array) -> Array:
    return np.maximum(sums, LEAK * sums)
