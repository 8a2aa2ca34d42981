"""Signals, the kinds of model that need no torch, and their files."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestClassifier

from cagewatch.behavior.tracks import NOWHERE, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.formats.manifest import read_manifest
from cagewatch.learning.frames import growing
from cagewatch.learning.frames.dataset import Dataset, Example, Task, signalled
from cagewatch.learning.frames.decoder import Decoding, ScoreDecoder, Trial, f1_scores, fit_decoder
from cagewatch.learning.frames.evaluation import score_model
from cagewatch.learning.frames.model import load_frame_model
from cagewatch.learning.frames.signals import Senses, Signals
from cagewatch.learning.frames.training import train
from cagewatch.store.examples import read_dataset

SENSES = Senses(("nose", "tail"), social=True)
TASKS = {
    "exclusive": Task(("run", "idle"), exclusive=True, per_animal=True),
    "overlapping": Task(("run", "stretch", "never"), exclusive=False, per_animal=True),
}


def pair(seed, seconds=30, fps=30, lost=0.05):
    """Two animals that run and stretch now and then, with the truth by frame, animal and those two."""
    random, time_s = np.random.default_rng(seed), np.arange(seconds * fps) / fps
    truth = (random.random((seconds, 2, 2)) < 0.4)[(time_s // 2.5).astype(int)]
    way = np.exp(1j * np.outer(time_s, [0.8, -0.5]))
    steps = np.where(truth[..., 0], 120, 20) * way / fps
    centre = lfilter([1], [1, 0.1 / fps - 1], steps, axis=0) + [0, 200]  # Drawn back, as if by walls.
    points = centre[..., None] + (way * np.where(truth[..., 1], 30, 22))[..., None] * [1, -1]
    points[random.random(points.shape) < lost] = NOWHERE
    layout = Layout("cage", ("0", "1"), SENSES.points)
    return Tracks.of(layout, time_s, centre, points=points, body=np.full(centre.shape, 44.0)), truth


def example(seed, task, seconds=30):
    tracks, truth = pair(seed, seconds)
    columns = {"run": truth[..., 0], "idle": ~truth[..., 0], "stretch": truth[..., 1]}
    truth = np.stack([columns.get(name, np.zeros_like(truth[..., 0])) for name in task.behaviors], axis=2)
    return Example(str(seed), str(seed), *signalled([tracks], SENSES), truth, np.ones(len(tracks), bool))


@pytest.fixture(
    scope="module",
    params=[
        ("blend", "exclusive"),
        ("blend", "overlapping"),
        ("boosting", "exclusive"),
        ("forest", "overlapping"),
    ],
    ids="-".join,
)
def trained(request, tmp_path_factory):
    kind, task = request.param[0], TASKS[request.param[1]]
    path = tmp_path_factory.mktemp("frames") / "model.cagewatch"
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(growing.BOOSTING, "max_iter", 12)
        patch.setattr(growing, "MOST_ROWS", 800)
        patch.setattr(growing, "USEFUL", 60)
        patch.setattr("cagewatch.learning.frames.blending.STEPS", 120)
        path.write_bytes(
            train(Dataset([example(seed, task) for seed in range(3)], SENSES, task), kind).to_bytes()
        )
    return load_frame_model(path)


def test_a_model_of_short_clips_holds_to_the_end_of_a_long_recording(trained):
    long = example(9, trained.task, seconds=600)
    active = trained.start().judge(long.signals).active
    for part in (slice(3000), slice(-3000, None)):
        truth, found = (each[part].reshape(-1, active.shape[2]) for each in (long.truth, active))
        assert f1_scores(truth, found)[:2].min() > 0.9
    assert not active[..., 2:].any()


def test_stretches_give_the_whole_result_and_the_future_changes_nothing(trained):
    tracks, _ = pair(5, seconds=10)
    whole, run = trained.start().update(tracks), trained.start()
    cuts = [0, 1, 2, 3, 4, 50, 51, 170, 250]
    pieces = [run.update(tracks[first:last]) for first, last in pairwise(cuts)]
    assert np.concatenate([each.probabilities for each in pieces]) == pytest.approx(
        whole.probabilities[:250], abs=1e-4
    )
    assert (np.concatenate([each.active for each in pieces]) == whole.active[:250]).all()


def test_nothing_is_said_while_disturbed_or_long_unseen(trained):
    tracks, _ = pair(6, seconds=60)
    gone = (tracks.time_s[:, None] > 20) & [True, False]
    points = np.where(gone[..., None], NOWHERE, tracks.points)
    tracks = replace(
        tracks, centre=np.where(gone, NOWHERE, tracks.centre), guesses=points, disturbed=tracks.time_s < 2
    )
    probabilities, active = trained.start().update(tracks)
    unknown = np.isnan(probabilities[..., 0])
    assert unknown[[30, 300, 1700]].tolist() == [[True, True], [False, False], [True, False]]
    assert not active[unknown].any()


def test_tracks_that_do_not_fit_are_refused_with_the_reason(trained):
    tracks, _ = pair(0, seconds=1)
    for misfit, words in (
        (replace(tracks, layout=replace(tracks.layout, points=("nose", "ear"))), "keypoints tail"),
        (tracks.of_animal(0), "several animals"),
        (replace(tracks, body=tracks.body * np.nan), "body lengths"),
    ):
        with pytest.raises(InputError, match=words):
            trained.require_fit(misfit, "tracks.csv")


def test_signals_are_free_of_place_direction_size_and_frame_rate():
    tracks, _ = pair(1, seconds=8, fps=60, lost=0)

    def moved(places):
        return places * 0.5j + 77

    other = replace(tracks, centre=moved(tracks.centre), guesses=moved(tracks.points), body=tracks.body / 2)[
        ::3
    ]
    ours, theirs = (Signals(SENSES).update(each).values for each in (tracks, other))
    np.testing.assert_allclose(theirs, ours, atol=1e-4)


def test_a_long_gap_costs_nothing():
    tracks, _ = pair(2, seconds=2)
    gapped = replace(tracks, time_s=tracks.time_s + 1e9 * (tracks.time_s >= 1))
    assert len(Signals(SENSES).update(gapped).values) == 20


def test_the_copied_trees_answer_as_scikit_learns_do():
    random = np.random.default_rng(0)
    rows = random.normal(size=(600, 6)).astype(np.float32)
    labels = (rows[:, 0] > 0) * 1 + (rows[:, 1] > 0.5)
    rows[random.random(rows.shape) < 0.1] = np.nan
    truth, weights = np.eye(3, dtype=bool)[labels], np.bincount(labels)[labels] ** -growing.BALANCE
    ours = growing.grow(rows, truth, "forest", (1.0,), True, seed=0)
    order = np.random.default_rng(0).permutation(600)
    theirs = RandomForestClassifier(**growing.FOREST, random_state=0)
    theirs.fit(rows[order], labels[order], weights[order] / weights.mean())
    assert np.exp(ours.odds(rows)) == pytest.approx(theirs.predict_proba(rows), abs=2e-3)
    assert (
        growing.grow(rows, truth, "boosting", (1.0,), True, 0).odds(rows).argmax(axis=1) == labels
    ).mean() > 0.9


def test_the_decoder_mends_a_threshold_and_steadies_flicker():
    random = np.random.default_rng(0)
    truth = (np.arange(4000) // 100 % 4 == 0)[:, None, None]
    odds, task = 2 * truth - 2.5 + random.normal(size=truth.shape), Task(("a",), False, False)
    decoder = fit_decoder([Trial(odds, truth, np.ones((4000, 1), bool))], task)
    plain, fitted = (Decoding(each, False).update(odds)[1][:, 0] for each in (ScoreDecoder((0.0,)), decoder))
    assert f1_scores(truth[:, 0], fitted) > 0.9 > 0.6 > f1_scores(truth[:, 0], plain)
    assert np.diff(fitted[:, 0]).sum() < 30


def test_real_rats_in_held_out_videos(data, monkeypatch):
    monkeypatch.setattr(growing, "MOST_ROWS", 2000)
    manifest = data / "behavior/rat-social/manifest.csv"
    known, held = next(read_dataset(manifest, read_manifest(manifest)[:8]).folds(2))
    assert score_model(train(known, "boosting"), held).frames.macro_f1 > 0.6
