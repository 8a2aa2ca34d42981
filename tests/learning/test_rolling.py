"""The behavior stage's events, with and without a model."""

import pickle
import subprocess
import sys

import msgpack
import pytest

from cagewatch.behavior.tbof import CUES, THESIS
from cagewatch.errors import InputError
from cagewatch.learning.rolling import RollingBehavior
from cagewatch.learning.settings import BehaviorSettings
from cagewatch.simulation import Cage, Sleep
from cagewatch.values import Animal, Observation, State


def events(settings, cage, seconds):
    """Of the cage's animal, and of a second that is never seen."""
    behavior, told = RollingBehavior(settings, animals=2), []
    for time_s, [(x_px, y_px, heading_deg)] in cage.poses(seconds):
        animal = Animal(1, x_px, y_px, heading_deg=heading_deg, state=State.SEEN, body_px=cage.body_px)
        told += behavior.add(Observation("cage", time_s, (Animal(0), animal))).events
        behavior.reflect()
    return [event for event in told + behavior.finish() if event.kind == "tbof"]


def test_without_a_model_events_hold_histograms_alone():
    unseen, seen = events(BehaviorSettings(), Cage(), 6)
    assert (seen.kind, seen.time_s) == ("tbof", 5)
    assert (seen.data["animal"], seen.data["window_s"], seen.data["observed_s"]) == (1, 5, 5)
    assert tuple(seen.data["histograms"]) == CUES
    assert not {"class", "withheld"} & {*seen.data}
    assert seen.data["shift"] is None
    assert unseen.data["observed_s"] == 0


@pytest.mark.parametrize(
    ("cage", "expected"),
    [
        (Cage(50), "healthy"),
        (Cage(50, gait="impaired"), "impaired"),
        (Cage(50, mishaps=[Sleep()]), "inactive"),
    ],
)
def test_a_class_is_given_once_half_the_models_window_is_observed(cage, expected, model_path):
    said = [event.data for event in events(BehaviorSettings(models=(model_path,)), cage, 41)]
    assert all((data.get("withheld") == "low_coverage") == (data["observed_s"] < 15) for data in said)
    assert all(("withheld" in data) != ("probabilities" in data) for data in said)
    assert said[-1]["window_s"] == 30
    assert said[-1].get("class", said[-1].get("withheld")) == expected
    assert said[-1]["trained_on"] == "simulated animals only"
    assert msgpack.unpackb(msgpack.packb(said)) == said


def test_settings_other_than_the_models_are_refused(model, model_path):
    assert BehaviorSettings(model.tbof, (model_path,)).load_models(1).cohort.tbof == model.tbof
    with pytest.raises(InputError, match=r"step_s = 0\.5, not 1\.0"):
        RollingBehavior(BehaviorSettings(THESIS, (model_path,)), 1)


def test_settings_reach_a_worker_process(model_path):
    settings = BehaviorSettings(THESIS, (model_path,))
    assert pickle.loads(pickle.dumps(settings)) == settings


def test_even_with_a_model_scikit_learn_is_never_imported(model_path):
    script = """
import sys
from pathlib import Path
from cagewatch.learning.rolling import RollingBehavior
from cagewatch.learning.settings import BehaviorSettings
from cagewatch.values import Animal, Observation, State
behavior = RollingBehavior(BehaviorSettings(models=(Path(sys.argv[1]),)), 1)
for t in range(11):
    behavior.add(Observation("cage", t, (Animal(0, t, t, state=State.SEEN, body_px=80),)))
events = sum(event.kind == "tbof" for event in behavior.finish())
print(events, {"sklearn", "scipy.signal"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, model_path], text=True) == "2 set()\n"
