from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score

from cagewatch.simulation.roaming import Habits, roam
from cagewatch.study.answer import answer
from cagewatch.study.design import Design
from cagewatch.study.estimate import estimate
from cagewatch.study.nested import RIDGES, RecordingComparison, _smoothers, held_out
from cagewatch.study.recordings import Basis, Cohort, summarise

HABITS = {
    "plain": Habits(),
    "slow": Habits(speed=lambda time_s: 0.45),
    "veering": Habits(turn_bias_deg_s=lambda time_s: 45),
}


def cohort_of(rows):
    """From (animal, label, habits, seconds)."""
    recordings = [
        summarise(f"{n}.csv", str(animal), label, [roam(animal, n, seconds, HABITS[habits], fps=2)], Basis())
        for n, (animal, label, habits, seconds) in enumerate(rows)
    ]
    return Cohort.of(recordings, Basis())


def on_points(points, design, permutations=99):
    """A study whose candidates are the columns of `points`, one each."""
    comparisons = [RecordingComparison("", [np.subtract.outer(x, x) ** 2], linear=True) for x in points.T]
    labellings = np.vstack([design.labels, design.shuffled(permutations)])
    return estimate(held_out(comparisons, design, labellings)[0].scores, labellings, design)


def test_the_closed_form_equals_refitting_without_each_animal():
    random = np.random.default_rng(0)
    points, y, folds = random.normal(size=(14, 5)), random.normal(size=12), np.arange(12) // 3
    kernel, train = points @ points.T, np.arange(12)
    for ridge, (inner, outer) in zip(
        RIDGES, _smoothers(kernel, train, np.array([12, 13]), folds), strict=True
    ):
        for rows, got, kept in [
            ([12, 13], outer @ y, train),
            ([3, 4, 5], (inner @ y)[3:6], train[folds != 1]),
        ]:
            model = KernelRidge(alpha=ridge).fit(points[kept], y[kept] - y[kept].mean())
            assert got == pytest.approx(model.predict(points[rows]), abs=1e-5)


def test_an_animals_own_label_never_reaches_its_score():
    random = np.random.default_rng(1)
    design = Design(np.arange(24) // 2, np.arange(24) % 2)
    parts = [np.subtract.outer(x, x) ** 2 for x in random.normal(size=(5, 24))]
    comparisons = [RecordingComparison("", [part], False, own) for part in parts for own in (False, True)]
    swapped = np.concatenate([[1, 0], design.labels[2:]])
    scores = held_out(comparisons, design, np.array([design.labels, swapped]))[0].scores
    assert scores[0, :2] == pytest.approx(scores[1, :2], abs=1e-5)
    assert scores[0, 2:] != pytest.approx(scores[1, 2:], abs=1e-2)


@pytest.mark.parametrize("paired", [False, True])
def test_choosing_among_noise_is_significant_no_more_often_than_chance(paired):
    """Animals differ greatly and are recorded twice, which fools a shuffle of single recordings."""
    random, animals = np.random.default_rng(2), np.arange(20) // 2
    design = Design(animals, np.arange(20) % 2 if paired else animals % 2)
    studies = (3 * random.normal(size=(10, 4))[animals] + random.normal(size=(20, 4)) for _ in range(100))
    p_values = np.array([on_points(points, design).p_value for points in studies])
    assert (p_values <= 0.05).sum() <= 10
    assert 0.4 < p_values.mean() < 0.6


def test_unequal_groups_and_many_animals():
    random, labels = np.random.default_rng(3), (np.arange(60) < 12).astype(int)
    found = on_points(
        random.normal(size=(60, 3)) + np.outer(labels, [4, 0, 0]), Design(np.arange(60), labels)
    )
    assert (found.balanced_accuracy > 0.9, found.p_value, found.chance) == (True, 0.01, 0.8)
    assert found.auc == pytest.approx(roc_auc_score(labels, found.scores[:, 1]))
    assert found.interval[0] < found.accuracy <= found.interval[1]


def test_identical_recordings_are_at_chance():
    found = on_points(np.zeros((12, 1)), Design(np.arange(12), np.arange(12) % 2))
    assert (found.accuracy, found.auc, found.p_value) == (0.5, 0.5, 1)


def test_shuffles_keep_the_design():
    design = Design(np.array([0, 0, 1, 1, 2, 2, 3, 4]), np.array([0, 1, 0, 1, 0, 0, 1, 1]))
    shuffled = design.shuffled(200)
    assert (shuffled[:, 0] != shuffled[:, 1]).all()
    assert (shuffled[:, 4] == shuffled[:, 5]).all()
    assert len(np.unique(shuffled, axis=0)) == 2 * 2 * 3 == 1 / design.least_p()


def test_three_groups():
    found = answer(cohort_of([(n, name, name, 90) for n, name in enumerate([*HABITS] * 5)]), permutations=99)
    assert (found.verdict, found.paired, found.alone) == ("difference", False, None)
    assert found.tbof.accuracy > 0.8 > found.distance.accuracy


def test_a_longer_session_is_no_difference():
    rows = [(n, label, "plain", seconds) for n in range(8) for label, seconds in (("a", 40), ("b", 120))]
    found = answer(cohort_of(rows), permutations=99)
    assert (found.verdict, found.paired) == ("no_evidence", True)
    assert "no evidence" in found.statement[0]
    assert "first 40 s" in found.statement[-1]


def test_a_gap_in_one_groups_tracking_is_no_difference():
    recordings = []
    for n in range(16):
        tracks = roam(n, 0, 240, fps=2)
        lost = (tracks.time_s > 0) & (tracks.time_s < 60 * (n % 2))
        recordings.append(summarise("", str(n), "ab"[n % 2], [replace(tracks, disturbed=lost)], Basis()))
    assert answer(Cohort.of(recordings, Basis()), permutations=99).verdict == "no_evidence"


@pytest.mark.parametrize("animals", [[0, 1, 2, 3, 4, 5], [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]])
def test_too_few_animals_are_named_so_however_clear_the_result(animals):
    rows = [(animal, "ab"[n % 2], ("plain", "veering")[n % 2], 90) for n, animal in enumerate(animals)]
    found = answer(cohort_of(rows), permutations=199)
    assert "too few animals" in found.statement[0]
    assert found.tbof.p_value >= 0.05
