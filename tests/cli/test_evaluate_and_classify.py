"""`evaluate` and `classify`, on animals that run, rest and wander out of sight."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from cagewatch.behavior.tbof import PRESETS, TBoFSettings
from cagewatch.behavior.tracks import Layout, Tracks
from cagewatch.cli.app import app
from cagewatch.errors import InputError
from cagewatch.formats.labels import read_labels
from cagewatch.formats.manifest import read_manifest
from cagewatch.learning import classifying
from cagewatch.learning.frames import evaluation
from cagewatch.learning.frames.bouts import BoutEdges
from cagewatch.learning.frames.scores import bouts_in
from cagewatch.learning.frames.training import train
from cagewatch.learning.model import CohortModel, gist
from cagewatch.store.examples import read_dataset
from cagewatch.store.sources import open_tracks

FRAMES, KIND = 1200, "forest"
RUN = "<b>run"


def record(name, seed, animals=1, lost=slice(0)):
    """Two minutes at 10 fps. With two animals, bouts name them, and the faster runs are also dashes."""
    random = np.random.default_rng(seed)
    speed = random.choice([0, 0, 5, 20], (FRAMES // 50, animals)).repeat(50, axis=0)
    places = 500 + (speed * np.exp(0.2j * np.arange(FRAMES))[:, None]).cumsum(axis=0)
    cells = np.array([[f"{each.real:.2f},{each.imag:.2f}" for each in row] for row in places])
    cells[lost] = ","
    rows = (f"{at / 10},m{animal},{cell}\n" for (at, animal), cell in np.ndenumerate(cells))
    Path(f"{name}.csv").write_text("time_s,animal,x,y\n" + "".join(rows))
    kinds = {RUN: speed > 0, "dash": (speed > 5) & (animals > 1)}
    bouts = (
        f"{start / 10},{stop / 10},{kind},m{animal}\n"
        for kind, holds in kinds.items()
        for animal in range(animals)
        for start, stop in bouts_in(holds[:, animal])
    )
    Path(f"{name}-labels.csv").write_text("start_s,stop_s,behavior,animal\n" + "".join(bouts))


def manifest(name, *recordings):
    rows = (f"{each}.csv,{each}-labels.csv,{each},10\n" for each in recordings)
    Path(name).write_text("tracks,labels,animal,px_per_cm\n" + "".join(rows))
    return read_dataset(Path(name), read_manifest(Path(name)))


@pytest.fixture(scope="module", autouse=True)
def models(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        for seed, name in enumerate("abc"):
            record(name, seed)
            record(name * 2, seed, animals=2)
        record("lost", 5, lost=slice(600, None))
        models = {
            "one": train(manifest("m.csv", "a", "b"), KIND),
            "two": train(manifest("m.csv", "aa", "bb"), KIND),
        }
        for name, model in models.items():
            Path(f"{name}.cagewatch").write_bytes(model.to_bytes())
        yield models


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def classify(*arguments):
    return [*csv.DictReader(io.StringIO(run("classify", *arguments, "--px-per-cm", 10).stdout))]


@pytest.fixture
def learned_from(models, monkeypatch):
    """The datasets that `evaluate` trains on. It gets a finished model for each, which saves the time."""
    datasets = []
    monkeypatch.setattr(evaluation, "train", lambda dataset, *_: datasets.append(dataset) or models["one"])
    return datasets


def test_cross_validation_writes_its_results_and_a_page(tmp_path):
    manifest("m.csv", "a", "c")
    printed = run("evaluate", "m.csv", "--kind", KIND, "-o", tmp_path).stdout
    said, page = json.loads((tmp_path / "results.json").read_text()), (tmp_path / "report.html").read_text()
    assert said["macro_f1"] > 0.9 and said["behaviors"][RUN]["bouts"]["f1"] > 0.7
    assert float(printed.split("Macro F1 ")[1][:5]) == pytest.approx(said["macro_f1"], abs=6e-4)
    assert "2 folds by animal" in printed
    assert said["frames"] == np.sum(said["confusion"]["frames"]) == 2 * FRAMES
    assert page.count("<svg") == 3 and "&lt;b&gt;run" in page and RUN not in page


def test_animals_are_dealt_out_in_turn_and_never_learned_from_where_tested(learned_from):
    said = evaluation.cross_validate(manifest("m.csv", "c", "a", "b"), KIND, 2).as_json()
    assert [fold["animals"] for fold in said["folds"]] == [["c", "b"], ["a"]]
    assert [each.animals for each in learned_from] == [["a"], ["c", "b"]]


def test_one_animal_is_split_by_time_and_each_frame_is_scored_once(learned_from):
    manifest("m.csv", "c")
    printed = run("evaluate", "m.csv").stdout
    assert "the 5 folds are blocks of time" in printed and "over 1,200 labelled frames" in printed
    assert (sum(each.examples[0].labelled for each in learned_from) == 4).all()
    assert bouts_in(~learned_from[1].examples[0].labelled).tolist() == [[240, 480]]


def test_a_model_scores_what_classify_says_and_no_answer_is_a_miss(tmp_path):
    truth = manifest("m.csv", "lost").examples[0].truth[:, 0, 0]
    run("evaluate", "one.cagewatch", "m.csv", "-o", tmp_path)
    said, rows = json.loads((tmp_path / "results.json").read_text()), classify("one.cagewatch", "lost.csv")
    found = np.array([row["behavior"] for row in rows])
    assert said["frames"] == FRAMES and said["unanswered"] == (found == "").sum() > 0
    assert said["behaviors"][RUN]["recall"] == round((found[truth] == RUN).mean(), 4)
    assert rows[-1][f"p_{RUN}"] == rows[-1]["p_idle"] == ""


def test_a_row_for_every_frame_and_bouts_that_are_labels(tmp_path):
    rows = classify("one.cagewatch", "c.csv", "--bouts", tmp_path / "bouts.csv")
    assert [*rows[0]] == ["frame", "time_s", "behavior", f"p_{RUN}", "p_idle", "arena"]
    assert [int(row["frame"]) for row in rows] == [*range(FRAMES)]
    assert [float(row[f"p_{RUN}"]) + float(row["p_idle"]) for row in rows] == pytest.approx(
        [1] * FRAMES, abs=2e-4
    )
    runs = bouts_in(np.array([row["behavior"] == RUN for row in rows]))
    assert len(runs) > 2
    np.testing.assert_allclose([bout[:2] for bout in read_labels(tmp_path / "bouts.csv")], runs / 10)


def test_overlapping_behaviors_of_each_animal(models):
    rows = classify("two.cagewatch", "cc.csv")
    assert [row["animal"] for row in rows] == ["m0", "m1"] * FRAMES
    dataset = manifest("m.csv", "cc")
    expected = np.array(["idle", RUN, f"{RUN}+dash"])[dataset.examples[0].truth.sum(axis=2).ravel()]
    assert (expected == [row["behavior"] for row in rows]).mean() > 0.85
    result = evaluation.score_model(models["two"], dataset)
    assert result.behaviors == (RUN, "dash", "idle") and result.frames.macro_f1 > 0.85


def test_stretches_and_looking_ahead_change_nothing(models, monkeypatch):
    [tracks] = open_tracks(Path("c.csv"), px_per_cm=10)
    parts, model = [tracks[at : at + 170] for at in range(0, FRAMES, 170)], models["one"]
    ahead = replace(model, scorer=type("Ahead", (), {"causal": False, "start": model.scorer.start})())
    for each in (model, ahead):
        found = np.concatenate([part.probabilities for part in classifying.classified(each, parts, "c")])
        np.testing.assert_allclose(found, model.start().update(tracks).probabilities, atol=1e-4)
    monkeypatch.setattr(classifying, "MAX_HELD", FRAMES - 1)
    with pytest.raises(InputError, match="looks ahead"):
        next(classifying.classified(ahead, parts, "c"))


def test_a_bout_ends_at_a_gap_and_goes_on_across_stretches():
    edges, found = BoutEdges(["a"]), []
    for time_s in ([0.0, 0.5], [1.0, 1.5, 60.0, 60.5], [99.0, 99.5]):
        found += edges.update(np.array(time_s), np.ones((len(time_s), 1, 1), bool))
    assert [each[2:] for each in found + edges.finish() if each.stop_s] == [(0, 2), (60, 61), (99, 100)]


def cohort_model(settings: TBoFSettings) -> CohortModel:
    """It takes long steps for `fast`, and nothing is unfamiliar to it."""
    weights = np.zeros((2, sum(settings.bins)))
    weights[1, 1 : settings.distance_bins] = 9
    known = gist(np.ones((1, weights.shape[1])), settings)
    return CohortModel(["slow", "fast"], settings, "", weights, np.zeros(2), known, 99.0)


def test_a_cohort_model_gives_each_frame_its_latest_window():
    Path("cohort.cagewatch").write_bytes(cohort_model(PRESETS["default"].in_unit("cm", 8)).to_bytes())
    rows = classify("cohort.cagewatch", "c.csv")
    assert [(row["behavior"], row["withheld"]) for row in rows] == [("", "low_coverage")] * 300 + [
        ("fast", "")
    ] * 900
    changes = [at for at in range(1, FRAMES) if rows[at]["p_fast"] != rows[at - 1]["p_fast"]]
    assert len(changes) > 2 and not any(at % 50 for at in changes)
    with pytest.raises(InputError, match="Give --px-per-cm"):
        run("classify", "cohort.cagewatch", "c.csv")


def test_a_window_from_before_a_gap_is_not_used():
    time_s = np.r_[0:900, 9000:9010] / 10
    tracks = Tracks.of(Layout("", ("0",)), time_s, 50j * time_s[:, None])
    [answers] = classifying.classified(cohort_model(PRESETS["default"].in_unit("px", 50)), [tracks], "")
    assert answers.withheld[[899, 900, -1], 0].tolist() == [None, "low_coverage", "low_coverage"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify one.cagewatch c.csv -o kept.csv", "c.csv: the model does not fit: it measures in cm"),
        ("classify two.cagewatch c.csv -o kept.csv --px-per-cm 10", "several animals"),
        ("classify c.csv one.cagewatch -o kept.csv", "no cagewatch model"),
        ("classify one.cagewatch kept.csv -o kept.csv", "also an input"),
        ("evaluate m.csv --kind adapted", "Choose among"),
        ("evaluate one.cagewatch m.csv --folds 3", "scored as it is"),
        ("evaluate m.csv --points ear", "no keypoint ear"),
        ("evaluate m.csv -o kept.csv", "Name a folder"),
    ],
)
def test_refusals_leave_nothing_behind(arguments, message):
    manifest("m.csv", "c")
    Path("kept.csv").write_text("earlier")
    with pytest.raises(InputError, match=message):
        run(*arguments.split())
    assert Path("kept.csv").read_text() == "earlier" and not [*Path().glob(".cagewatch*")]


def test_a_model_in_pixels_refuses_tracks_in_cm(make_frame_model):
    """Its animals would seem several times too slow."""
    Path("px.cagewatch").write_bytes(make_frame_model(unit="px").to_bytes())
    Path("cm.csv").write_text(Path("c.csv").read_text().replace("x,y", "x_cm,y_cm"))
    assert len(classify("px.cagewatch", "c.csv")) == FRAMES
    with pytest.raises(InputError, match="measures in pixels, and the tracks are in cm"):
        run("classify", "px.cagewatch", "cm.csv")


def test_classify_starts_without_the_training_libraries():
    command = [sys.executable, "-Ximporttime", "-m", "cagewatch", "classify", "one.cagewatch", "c.csv"]
    result = subprocess.run([*command, "--px-per-cm=10"], capture_output=True, text=True, check=True)
    assert "numpy" in result.stderr
    assert not [name for name in ("sklearn", "matplotlib") if f" {name}\n" in result.stderr]
