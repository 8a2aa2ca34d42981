"""The four classifiers of the thesis (chapter 6), with fixed settings, scored on held-out animals."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from cagewatch.values import Array

CLASSIFIERS = LINEAR, RBF, MLP, ONE_VS_REST = ("Linear SVM", "RBF SVM", "MLP", "One-vs-rest")
FOLDS = 5
PENALTY = 10.0  # The SVMs' C. At 1, on a few rows of this spread, they only ever name the larger class.
COMPONENTS = 40  # For the MLP and one-vs-rest. Up to this many training rows, nothing is lost.
HIDDEN_UNITS, ITERATIONS = 16, 30


def folds_by_animal(animals: Array, labels: Array) -> Array:
    """For each recording, its fold. Animals are dealt out class by class, so that folds are balanced."""
    recorded = np.zeros((animals.max() + 1, labels.max() + 1), int)
    np.add.at(recorded, (animals, labels), 1)
    return np.asarray(np.argsort(np.lexsort(recorded.T))[animals] % FOLDS)


def accuracies(
    parts: Sequence[Array], labels: Array, folds: Array, classifiers: Sequence[str] = CLASSIFIERS
) -> dict[str, float]:
    """For each classifier, the share of rows that it names rightly when their fold is held out.

    `parts` are squared Euclidean distances between the rows. Each gets the same weight, whatever its unit.
    """
    if len(np.unique(folds)) < 2:
        return dict.fromkeys(classifiers, math.nan)
    right = dict.fromkeys(classifiers, 0)
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early is the budget.
        warnings.filterwarnings("ignore", "The number of unique classes")  # A small study has few rows each.
        for fold in np.unique(folds):
            train = folds != fold
            squares = sum(part[:, train] / (part[np.ix_(train, train)].mean() or 1.0) for part in parts)
            named = _predictions(np.asarray(squares) / len(parts), train, labels[train], classifiers)
            for name in classifiers:
                right[name] += int(np.sum(named[name] == labels[~train]))
    return {name: count / len(labels) for name, count in right.items()}


def _predictions(squares: Array, train: Array, labels: Array, classifiers: Sequence[str]) -> dict[str, Array]:
    """For the held-out rows, from every row's squared distance to each training row."""
    if len(np.unique(labels)) < 2:
        return dict.fromkeys(classifiers, labels[:1])
    centred = squares - squares[train].mean(axis=0)
    products = (centred.mean(axis=1, keepdims=True) - centred) / 2
    coordinates = _principal(products, train)
    network = MLPClassifier((HIDDEN_UNITS,), solver="lbfgs", max_iter=ITERATIONS, random_state=0)
    models = {
        LINEAR: (SVC(kernel="precomputed", C=PENALTY), products),
        RBF: (SVC(kernel="precomputed", C=PENALTY), np.exp(-squares)),
        MLP: (network, coordinates),
        ONE_VS_REST: (LinearSVC(C=PENALTY, dual=False), coordinates),
    }
    return {
        name: model.fit(rows[train], labels).predict(rows[~train])
        for name, (model, rows) in models.items()
        if name in classifiers
    }


def _principal(products: Array, train: Array) -> Array:
    """Every row on the training rows' leading principal axes, from their inner products."""
    count = products.shape[1]
    values, axes = eigh(products[train], subset_by_index=(max(0, count - COMPONENTS), count - 1))
    return np.asarray(products @ axes / np.sqrt(np.where(values > 1e-9, values, np.inf)))
