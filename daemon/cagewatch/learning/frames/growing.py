"""Trains gradient boosting or a random forest with scikit-learn, and copies the trees into plain arrays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier

from cagewatch.learning.frames.dataset import Dataset
from cagewatch.learning.frames.trees import UNKNOWN, Trees
from cagewatch.learning.frames.windows import SignalWindows, memories_for
from cagewatch.values import Array

MOST_ROWS = 20_000  # Neighbouring ticks are nearly the same, so more add little.
BALANCE = 0.5  # The power of its rarity by which a behavior is weighted. The thresholds do the rest.
SCOUTED, USEFUL = 10_000, 150  # Boosting takes only the columns that a quick look at some rows finds best.
BINS, BINNING_ROWS = 32, 4000  # Of each column; and about how many rows decide their edges.
BOOSTING = {
    "max_iter": 60,
    "learning_rate": 0.15,
    "max_depth": 6,
    "max_leaf_nodes": 24,
    "min_samples_leaf": 40,
    "max_features": 0.15,
    "l2_regularization": 5.0,
    "early_stopping": False,
}
SCOUT = {"n_estimators": 30, "min_samples_leaf": 10}
FOREST = {"n_estimators": 60, "max_depth": 14, "min_samples_leaf": 10, "max_samples": 0.5}
NEVER = -20.0  # The log odds of a behavior that the training data lack.
CHUNK_TICKS = 128


class Tree(NamedTuple):
    """By node. A leaf's children are negative."""

    feature: Array
    threshold: Array
    unknown_left: Array
    left: Array
    right: Array
    value: Array


def fit(dataset: Dataset, kind: str, seed: int) -> Trees:
    memories_s = memories_for(dataset.clip_s)
    rows, truth = training_rows(dataset, memories_s, seed, MOST_ROWS)
    return grow(rows, truth, kind, memories_s, dataset.task.exclusive, seed)


def grow(
    rows: Array, truth: Array, kind: str, memories_s: tuple[float, ...], exclusive: bool, seed: int
) -> Trees:
    some = np.random.default_rng(seed).permutation(len(rows))[:MOST_ROWS]
    rows, truth = rows[some], truth[some]
    rows[:, np.isnan(rows).all(axis=0)] = 0
    behaviors, trees = truth.shape[1], []
    offset = np.full(behaviors, NEVER if kind == "boosting" else 0.0)
    for outputs, labels in _problems(truth, exclusive):
        if len(outputs) == 1:
            offset[outputs[outputs >= 0]] = -NEVER if kind == "boosting" else 1.0
            continue
        weights = (np.bincount(labels) ** -BALANCE)[labels]
        grown, start = (_boost if kind == "boosting" else _forest)(
            rows, labels, weights / weights.mean(), seed
        )
        to_behaviors = outputs[:, None] == np.arange(behaviors)
        trees += [tree._replace(value=tree.value @ to_behaviors) for tree in grown]
        offset[outputs[outputs >= 0]] = start[outputs >= 0]
    return _joined(trees, kind, memories_s, offset, exclusive)


def training_rows(
    dataset: Dataset, memories_s: tuple[float, ...], seed: int, most: int
) -> tuple[Array, Array]:
    """The windows and the truth of a random share of the labelled ticks."""
    by_tick = [each.by_tick() for each in dataset.examples]
    share = most / max(sum(usable.sum() for _, usable in by_tick), 1)
    random, rows, truths = np.random.default_rng(seed), [], []
    for example, (truth, usable) in zip(dataset.examples, by_tick, strict=True):
        windows, chosen = SignalWindows(memories_s), usable & (random.random(usable.shape) < share)
        for at in range(0, len(usable), CHUNK_TICKS):
            part = slice(at, at + CHUNK_TICKS)
            rows.append(windows.update(example.signals.values[part])[chosen[part]])
        truths.append(truth[chosen])
    return np.concatenate(rows), np.concatenate(truths)


def _problems(truth: Array, exclusive: bool) -> Iterator[tuple[Array, Array]]:
    """For each classifier to train: each class's behavior, or -1 for none, and each row's class."""
    columns = [truth.argmax(axis=1)] if exclusive else [np.where(own, b, -1) for b, own in enumerate(truth.T)]
    for column in columns:
        yield np.unique(column, return_inverse=True)


def _boost(rows: Array, labels: Array, weights: Array, seed: int) -> tuple[list[Tree], Array]:
    scout = ExtraTreesClassifier(**SCOUT, random_state=seed)
    scout.fit(rows[:SCOUTED], labels[:SCOUTED], weights[:SCOUTED] ** 2)
    useful = np.argsort(-scout.feature_importances_, kind="stable")[:USEFUL]
    rows = rows[:, useful]
    # scikit-learn would bin the rows itself, but with weights that takes it longer than the boosting.
    edges = np.nanquantile(
        rows[:: len(rows) // BINNING_ROWS + 1], np.linspace(0, 1, BINS + 1)[1:-1], axis=0
    ).T
    edges = np.nan_to_num(edges).astype(np.float32)
    codes = np.array([*map(np.searchsorted, edges, rows.T)], float).T
    codes[np.isnan(rows)] = np.nan
    model: Any = HistGradientBoostingClassifier(**BOOSTING, random_state=seed).fit(codes, labels, weights)
    edges = np.column_stack([edges, np.full(len(edges), np.inf)])
    classes, trees = len(model.classes_), []
    outputs = np.eye(classes)[classes - model.n_trees_per_iteration_ :]  # Of two, only the second has trees.
    for iteration in model._predictors:
        for output, predictor in zip(outputs, iteration, strict=True):
            nodes = predictor.nodes
            left, right = (
                np.where(nodes["is_leaf"], -1, nodes[side].astype(int)) for side in ("left", "right")
            )
            threshold = edges[nodes["feature_idx"], nodes["num_threshold"].clip(0, BINS - 1).astype(int)]
            splits = useful[nodes["feature_idx"]], threshold, nodes["missing_go_to_left"]
            trees.append(Tree(*splits, left, right, np.outer(nodes["value"], output)))
    return trees, model._baseline_prediction[0] @ outputs


def _forest(rows: Array, labels: Array, weights: Array, seed: int) -> tuple[list[Tree], Array]:
    model = RandomForestClassifier(**FOREST, random_state=seed).fit(rows, labels, weights)
    trees = [
        Tree(
            t.feature,
            t.threshold,
            t.missing_go_to_left,
            t.children_left,
            t.children_right,
            t.value[:, 0] / len(model),
        )
        for t in (estimator.tree_ for estimator in model)
    ]
    return trees, np.zeros(len(model.classes_))


def _joined(
    trees: list[Tree], kind: str, memories_s: tuple[float, ...], offset: Array, exclusive: bool
) -> Trees:
    """Each tree level by level, so that a node's children are neighbours."""
    columns: list[tuple[Array, ...]] = []
    roots, size, depth = [], 0, 0
    for tree in trees or [Tree._make([*np.full((5, 1), -1), np.zeros((1, len(offset)))])]:
        levels = [np.array([0])]
        while (inner := levels[-1][tree.left[levels[-1]] >= 0]).size:
            levels.append(np.column_stack([tree.left[inner], tree.right[inner]]).ravel())
        order = np.concatenate(levels)
        leaf, place = tree.left[order] < 0, np.argsort(order) + size
        column = np.where(leaf, 0, 2 * tree.feature[order] + (tree.unknown_left[order] == 0))
        threshold = np.where(leaf, np.inf, _rounded_down(np.minimum(tree.threshold[order], UNKNOWN / 2)))
        left = place[np.where(leaf, order, tree.left[order])]
        columns.append((column, threshold.astype(np.float32), left, tree.value[order].astype(np.float32)))
        roots.append(size)
        size, depth = size + len(order), max(depth, len(levels) - 1)
    column, threshold, left, value = map(np.concatenate, zip(*columns, strict=True))
    return Trees(kind, memories_s, depth, np.array(roots), column, threshold, left, value, offset, exclusive)


def _rounded_down(thresholds: Array) -> Array:
    """To single precision, such that every single-precision value falls on the same side."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
