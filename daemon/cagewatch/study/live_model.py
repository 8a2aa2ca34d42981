"""Trains the daemon's classifier of rolling windows on a cohort, and calibrates it on held-out animals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from cagewatch.behavior.tbof import PRESETS, TBoFSettings, features
from cagewatch.learning.model import MIN_COVERAGE, CohortModel, coverage, gist, remoteness
from cagewatch.learning.transfer.sample import Sample
from cagewatch.study.recordings import CHUNK_S, Cohort
from cagewatch.values import Array

FOLDS = 6
MOST_WINDOWS, MOST_KNOWN = 4000, 500  # More add time and little else: animals are what is scarce.
LOOSENESS = 10.0  # Scikit-learn's C, where each recording weighs 1.
SHARPEST = 30.0  # The most by which calibration multiplies the scores.
DOUBT_P = 0.01  # A separation that chance gives this often is believed by half.
FAMILIAR, MARGIN = 0.99, 1.2  # The reach is this quantile of held-out windows' remoteness, times this.
LEAST_REACH = 0.1  # Identical recordings would leave none.
CONFIDENCE_BINS = 10


class LiveModel(NamedTuple):
    """The figures are of windows whose animal was held out, with each class weighing the same."""

    model: CohortModel
    window_s: float
    accuracy: float
    calibration_error: float
    """The mean gap between the probability given to the likeliest class and how often that was right."""


class _Windows(NamedTuple):
    counts: Array
    labels: Array
    animals: Array
    weights: Array
    """They add up to the same for each class, and for each of its recordings."""

    def where(self, chosen: Array) -> "_Windows":
        return _Windows(*(column[chosen] for column in self))


def live_model(
    cohort: Cohort, trained_on: str, window_s: float = PRESETS["default"].window_s
) -> LiveModel | None:
    """None unless every class is still there whichever fold of animals is held out."""
    chunks = min(round(window_s / CHUNK_S), cohort.chunks)
    if not chunks:
        return None
    settings, classes = replace(cohort.basis.scales()["fine"], window_chunks=chunks), cohort.classes
    windows = _windows(cohort, settings)
    folds = _folds(windows)
    tests = [folds == fold for fold in np.unique(folds)]
    if not tests or any(len({*windows.labels[~test]}) < len(classes) for test in tests):
        return None

    scores, remote = np.zeros((len(folds), len(classes))), np.zeros(len(folds))
    for test in tests:
        weights, offsets, known = _fit(windows.where(~test), settings)
        scores[test] = features(windows.counts[test], settings) @ weights.T + offsets
        remote[test] = remoteness(windows.counts[test], settings, known)
    probabilities = np.zeros_like(scores)
    for test in tests:
        probabilities[test] = softmax(scores[test] * _sharpness(scores[~test], windows.where(~test)), axis=1)

    weights, offsets, known = _fit(windows, settings)
    sharpness, reach = _sharpness(scores, windows), max(MARGIN * np.quantile(remote, FAMILIAR), LEAST_REACH)
    kept = _kept(len(scores))
    traits, truth = (
        features(windows.counts[kept], settings),
        windows.labels[kept, None] == range(len(classes)),
    )
    sample = Sample(traits.astype(np.float32), sharpness * scores[kept], truth, windows.animals[kept])
    calibrated = sharpness * weights, sharpness * offsets
    model = CohortModel(classes, settings, trained_on, *calibrated, known, float(reach), sample)
    right, confidence = scores.argmax(axis=1) == windows.labels, probabilities.max(axis=1)
    shares = windows.weights / windows.weights.sum()
    gaps = np.bincount((confidence * CONFIDENCE_BINS).astype(int), shares * (confidence - right))
    return LiveModel(model, settings.window_s, float(shares @ right), float(abs(gaps).sum()))


def _windows(cohort: Cohort, settings: TBoFSettings) -> _Windows:
    """Spread evenly over each recording, and covered as well as the daemon asks."""
    length, last = settings.window_chunks, cohort.chunks - settings.window_chunks
    each = min(MOST_WINDOWS // len(cohort.recordings), 3 * last // length) + 1
    rows = np.linspace(0, last, each).round().astype(int)[:, None] + np.arange(length)
    counts = np.vstack([one.counts["fine"][rows].sum(axis=1, dtype=float) for one in cohort.recordings])
    covered = coverage(counts, settings) >= MIN_COVERAGE
    recordings = np.flatnonzero(covered) // each
    labels, weights = cohort.labels[recordings], 1 / np.bincount(recordings)[recordings]
    weights *= weights.sum() / len(cohort.classes) / np.bincount(labels, weights)[labels]
    return _Windows(counts[covered], labels, cohort.animals[recordings], weights)


def _folds(windows: _Windows) -> Array:
    """Whole animals are dealt out, class after class."""
    _, first, whose = np.unique(windows.animals, return_index=True, return_inverse=True)
    return np.asarray(windows.labels[first].argsort(kind="stable").argsort()[whose] % FOLDS)


def _fit(windows: _Windows, settings: TBoFSettings) -> tuple[Array, Array, Array]:
    """Weights and offsets for each class, and the gists to remember."""
    rows, labels = features(windows.counts, settings), windows.labels
    mean, totals = rows.mean(axis=0), np.bincount(labels, windows.weights)
    fitted = LogisticRegression(max_iter=1000)
    # Heavier rows loosen the penalty just as `C` does, which scikit-learn 1.10 deprecates.
    fitted.fit(rows - mean, labels, LOOSENESS * windows.weights * totals.mean() / totals[labels])
    weights, offsets = fitted.coef_, fitted.intercept_ - fitted.coef_ @ mean
    if len(weights) == 1:
        weights, offsets = np.vstack([-weights, weights]) / 2, np.hstack([-offsets, offsets]) / 2
    return weights, offsets, gist(windows.counts[_kept(len(rows))], settings)


def _kept(count: int) -> Array:
    return np.random.default_rng(0).permutation(count)[:MOST_KNOWN]


def _sharpness(scores: Array, windows: _Windows) -> float:
    """The factor that calibrates held-out scores: temperature scaling, with Platt's (1999) softened targets.

    Windows are many but animals few, so the factor is believed only as far as the animals agree.
    """
    truth = np.eye(scores.shape[1])[windows.labels]
    _, whose = np.unique(windows.animals, return_inverse=True)
    lead = (scores * truth).sum(axis=1) - scores.mean(axis=1)
    leads = np.bincount(whose, windows.weights * lead) / np.bincount(whose, windows.weights)
    if len(leads) < 2 or leads.mean() <= 0:
        return 0.0
    p_value = stats.t.sf(leads.mean() / max(stats.sem(leads), 1e-12), len(leads) - 1)
    targets = windows.weights[:, None] * (len(leads) * truth + 1 / scores.shape[1])
    best = minimize_scalar(
        lambda by: -(targets * log_softmax(by * scores, axis=1)).sum(), bounds=(0, SHARPEST)
    )
    return float(best.x / (1 + p_value / DOUBT_P))
