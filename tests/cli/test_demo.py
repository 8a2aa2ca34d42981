"""The demo classifies tracked animals rightly, shows them, and leaves nothing behind."""

import json
import os
import signal
import socket
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from cagewatch.cli.demo import CONFIG, WORMS_CONFIG
from cagewatch.cli.demo_model import GAITS, TRAINING_SEEDS, train_demo_model
from cagewatch.config import load_config
from cagewatch.learning.settings import BehaviorSettings
from cagewatch.pipeline import Pipeline
from cagewatch.simulation import Cage


@pytest.fixture
def demo(start, tmp_path):
    """Starts the command with its sockets and temporary files in `tmp_path`."""
    fixed = "demo", "--metrics", "off", "--publish", f"ipc://{tmp_path}/stream"
    return lambda *options: start(*fixed, *options, env=os.environ | {"TMPDIR": str(tmp_path)})


def arenas_with_animals(url):
    with urlopen(f"{url}room") as response:
        arenas = [arena for camera in json.load(response)["cameras"] for arena in camera["arenas"]]
    return {each["arena"] for each in arenas if any(one["state"] == "seen" for one in each["animals"])}


def test_the_model_is_right_about_tracked_animals_it_has_not_seen(tmp_path):
    behavior = {"arena": BehaviorSettings(models=(tmp_path / "model",))}
    train_demo_model(tmp_path / "model")
    for seed, gait in enumerate(GAITS):
        assert load_config(CONFIG).cameras[gait].source == f"simulated:{gait}?seed={seed}"
        assert seed not in TRAINING_SEEDS
        pipeline = Pipeline(behavior=behavior)
        frames = Cage(seed, gait=gait, fps=10).frames(22)
        events = [event for frame in frames for event in pipeline.update(*frame)[0].events]
        assert {event.data["class"] for event in events if "class" in event.data} == {gait}


def test_its_wall_has_every_cage_until_ctrl_c(demo, tmp_path, until):
    process = demo("--port", 0)
    said = "".join(process.stdout.readline() for _ in range(5))
    assert "trained on simulated animals only, and makes no diagnostic claim" in said
    url = said.split()[-1]
    until(lambda: arenas_with_animals(url) == set(load_config(CONFIG).arenas))
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url).port))


def test_its_plates_have_worms(demo, until):
    url = demo("--species", "worm", "--port", 0).stdout.readline().split()[-1]
    until(lambda: arenas_with_animals(url) == set(load_config(WORMS_CONFIG).arenas))


def test_a_port_that_is_taken_ends_it_with_the_remedy(demo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process = demo("--port", taken.getsockname()[1])
        (complaint,) = process.communicate(timeout=120)[1].splitlines()
    assert (process.returncode, complaint.endswith("Choose another with --port.")) == (1, True)
    assert not list(tmp_path.iterdir())
