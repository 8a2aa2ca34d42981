"""Trains the default kind."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from cagewatch.learning.frames.blend import DEVIATIONS, Blend, Perceptron
from cagewatch.learning.frames.dataset import Dataset
from cagewatch.learning.frames.growing import grow, training_rows
from cagewatch.learning.frames.windows import memories_for, standardised
from cagewatch.values import Array

MOST_ROWS = 60_000
HIDDEN, BATCH = 96, 256
STEPS, TURNS = 1500, 30  # Of gradient descent in all, however many rows there are; and in how many goes.
DECAY = 3.0  # Scikit-learn's alpha.
SCALING_ROWS = 5000  # Enough for each input's mean and deviation.
LEAST_DEVIATION = np.float32(1e-3)  # Or a constant input would be divided by zero.


def fit(dataset: Dataset, kind: str, seed: int) -> Blend:
    memories_s, exclusive = memories_for(dataset.clip_s), dataset.task.exclusive
    rows, truth = training_rows(dataset, memories_s, seed, MOST_ROWS)
    return Blend(
        grow(rows, truth, "boosting", memories_s, exclusive, seed), _perceptron(rows, truth, exclusive, seed)
    )


def _perceptron(rows: Array, truth: Array, exclusive: bool, seed: int) -> Perceptron:
    some = rows[:: len(rows) // SCALING_ROWS + 1]
    known = np.maximum(np.isfinite(some).sum(axis=0), 1).astype(np.float32)
    mean = np.nansum(some, axis=0) / known
    deviation = np.sqrt(np.nansum((some - mean) ** 2, axis=0) / known) + LEAST_DEVIATION
    # A row for each behavior, and for none, so that there is an output for each whatever the data hold.
    behaviors, batch = truth.shape[1], min(BATCH, len(rows))
    targets = np.vstack([truth, np.eye(behaviors + (not exclusive), behaviors, dtype=bool)])
    inputs = np.zeros((len(targets), rows.shape[1]), np.float32)
    inputs[: len(rows)] = standardised(rows, mean, deviation, DEVIATIONS)
    labels = targets.argmax(axis=1) if exclusive else targets.squeeze()
    model = MLPClassifier((HIDDEN,), alpha=DECAY, batch_size=batch, random_state=seed)
    random, late = np.random.default_rng(seed), []
    for turn in range(TURNS):
        drawn = random.integers(len(inputs), size=batch * STEPS // TURNS)
        model.partial_fit(inputs[drawn], labels[drawn], classes=np.arange(max(behaviors, 2)))
        if turn >= TURNS // 3:
            late.append([each.copy() for each in (*model.coefs_, *model.intercepts_)])
    # The weights wander, and with them the thresholds that suit them. Their mean is steadier, and better.
    hidden, output, hidden_offset, output_offset = (np.mean(each, axis=0) for each in zip(*late, strict=True))
    # Two classes have one output.
    spread = np.eye(behaviors, dtype=np.float32)[behaviors - model.n_outputs_ :]
    return Perceptron(mean, deviation, hidden, hidden_offset, output @ spread, output_offset @ spread)
