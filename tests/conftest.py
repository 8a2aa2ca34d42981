"""Fixtures that tests of every part may use."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NoReturn

import av
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cagewatch.runtime import use_one_thread
from cagewatch.service.control import ask
from cagewatch_client import Position, Requests, Status, Subscriber
from receivers import Listener, Mosquitto, Terminal

PATIENCE_S = 120  # Only ever spent by a test that fails.
PORTS = 200  # For each process.

use_one_thread()  # As every command does, so that results here equal theirs to the last digit.


@pytest.fixture(scope="session")
def lacking() -> Callable[[str], NoReturn]:
    """Call with a reason when a server or data is missing: a skip for users, a failure in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def program(lacking):
    """Call with the name of a program for its path. Debian keeps servers off a user's PATH."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    return lambda name: (
        shutil.which(name, path=path) or lacking(f"{name} is not on PATH; see docs/development.md")
    )


@pytest.fixture(scope="session")
def data(lacking) -> Path:
    """The folder of public footage."""
    folder = os.environ.get("CAGEWATCH_DATA")
    if not folder or not Path(folder).is_dir():
        lacking("CAGEWATCH_DATA does not name the folder of public footage")
    return Path(folder)


@pytest.fixture(scope="session")
def write_video():
    """Call with a path and pictures. `stamps` count frames of 1 / `fps` s; `coding` is for the codec."""

    def write(
        path, images, *, codec="libx264", pix_fmt="yuv420p", fps=30, stamps=None, rotation=0, mirror=False,
        coding=None, **muxing
    ):  # fmt: skip
        with av.open(f"file:{path}", "w", container_options=muxing) as container:
            stream = container.add_stream(codec, rate=fps, options=coding)
            stream.height, stream.width = images[0].shape
            stream.pix_fmt = pix_fmt
            if rotation or mirror:
                stream.set_display_rotation(rotation, hflip=mirror)
            for index, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(image, "gray" if image.itemsize == 1 else "gray16le")
                frame.pts = stamps[index] if stamps else index
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def clip(write_video, tmp_path_factory) -> Path:
    """90 frames of a simulated mouse at 30 fps, 328 px wide so that the decoder pads its rows."""
    from cagewatch.simulation import Cage

    images = [frame.image for frame in Cage(width=328, height=240, body_px=40).frames(3)]
    return write_video(tmp_path_factory.mktemp("clip") / "mouse.mp4", images, movflags="faststart")


@pytest.fixture
def truncated_clip(clip, tmp_path) -> Path:
    path = tmp_path / "cut.mp4"
    path.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4])
    return path


@pytest.fixture(scope="session")
def free_port() -> Callable[[], int]:
    """Call for a loopback port that nothing listens on, nor on the next three.

    They lie below those that the kernel hands out, in a range that no other worker of this run has.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    run = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
    first = 10_000 + PORTS * (run + worker) % 22_000
    candidates = cycle(range(first, first + PORTS, 4))

    def is_free(port: int) -> bool:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return True
        return False

    return lambda: next(
        port for port in islice(candidates, PORTS) if all(map(is_free, range(port, port + 4)))
    )


@pytest.fixture
def terminal(tmp_path):
    """A pseudo-terminal, behind a link that outlasts it as those in /dev/serial do."""
    with closing(Terminal(tmp_path / "tty")) as terminal:
        yield terminal


@pytest.fixture
def listener(free_port):
    with closing(Listener(free_port())) as listener:
        yield listener


@pytest.fixture
def broker(program, free_port, tmp_path):
    """Mosquitto, with a subscriber to every topic."""
    with closing(Mosquitto(program("mosquitto"), tmp_path, free_port())) as broker:
        yield broker


@pytest.fixture
def start(tmp_path):
    """Call with the arguments of a cagewatch command. It runs in `tmp_path`, until the test ends at most."""
    processes = []

    def start(*arguments, **options) -> subprocess.Popen:
        command = [sys.executable, "-m", "cagewatch", *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        processes.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def cagewatch(start):
    """Call with the arguments of a command to run it to its end. A traceback fails the test."""

    def run(*arguments) -> subprocess.CompletedProcess:
        process = start(*arguments)
        stdout, stderr = process.communicate(timeout=PATIENCE_S)
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    return run


@pytest.fixture(scope="session")
def until():
    """Call with a function to wait until it returns something true, and to get that."""

    def until(condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline_s, "the condition never held"
            time.sleep(0.005)
        return result

    return until


@pytest.fixture(scope="session")
def make_frame_model():
    """Call with the fields of `Senses` for a model that tells "freezing" from "walk/run #1" by speed.

    With `looks`, a wide body makes it lean a little towards the first.
    """
    from cagewatch.learning.frames.dataset import Task
    from cagewatch.learning.frames.decoder import ScoreDecoder
    from cagewatch.learning.frames.model import FrameModel
    from cagewatch.learning.frames.signals import Senses, Signals, blank
    from cagewatch.learning.frames.trees import Trees

    def make(**fields):
        senses = Senses(**fields)
        signals = Signals(senses)
        signals.update(blank(senses))
        speed, width = map(signals.names.index, ("speed", "body_width" if senses.looks else "speed"))
        stumps = Trees(
            "boosting",
            memories_s=(0.2,),
            depth=1,
            roots=np.array([0, 3]),
            column=np.array([2 * speed, 0, 0, 2 * width, 0, 0]),
            threshold=np.array([np.log(0.4), np.inf, np.inf, 1.0, np.inf, np.inf]),
            left=np.array([1, 1, 2, 4, 4, 5]),
            value=np.array([[0, 0], [2, 0], [0, 2], [0, 0], [0, 0], [0.3, 0]]),
            offset=np.zeros(2),
            exclusive=True,
        )
        task = Task(("freezing", "walk/run #1"), exclusive=True, per_animal=True)
        return FrameModel(senses, task, stumps, ScoreDecoder((0.0, 0.0), smoothing_s=0.15), "nothing")

    return make


@pytest.fixture(scope="session")
def bouts_in():
    """Call with times, decisions by frame and behavior, and names, for the sorted events that they imply."""

    def bouts_in(time_s, active, names):
        steps = np.diff(active.astype(int), axis=0, prepend=0, append=0)
        time_s = np.append(time_s, 2 * time_s[-1] - time_s[-2]).round(6)
        kinds = {1: "bout_start", -1: "bout_end"}
        return sorted((kinds[steps[row, at]], names[at], time_s[row]) for row, at in np.argwhere(steps))

    return bouts_in


class Lab:
    """Addresses for one daemon, and a subscriber that is there before it."""

    def __init__(self, start, free_port, folder):
        self.publish, self.metrics = f"tcp://127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        self.replay = f"tcp://127.0.0.1:{free_port()}"
        self.subscriber = Subscriber(self.publish)
        self.requests = Requests(self.publish, replay=self.replay, timeout_s=PATIENCE_S)
        self._start, self._folder = start, folder

    def run(self, *arguments, one_worker=False, **options):
        arguments += ("--workers", 1) * one_worker
        addresses = "--publish", self.publish, "--replay", self.replay, "--metrics", self.metrics
        self.daemon = self._start("run", *addresses, *arguments, **options)
        return self.daemon

    def through(self, kind, /, **fields):
        """All messages up to and with the first of this kind that has these fields."""
        received, beats = [], 0
        while beats < PATIENCE_S:
            received.append(last := self.subscriber.receive(PATIENCE_S))
            if isinstance(last, kind) and all(getattr(last, key) == value for key, value in fields.items()):
                return received
            beats += isinstance(last, Status)
        pytest.fail(f"no {kind.__name__} with {fields}; the last message was {last}")

    def configure(self, text):
        (self._folder / "lab.toml").write_text(text)
        return "lab.toml"

    def seen(self, arena):
        """All messages up to and with the next position in which the arena's first animal is seen."""
        received = self.through(Position, arena=arena)
        first_s = received[-1].time_s
        while received[-1].animals[0].state != "seen":
            assert received[-1].time_s < first_s + PATIENCE_S, "the animal was never seen"
            received += self.through(Position, arena=arena)
        return received

    def ask(self, command):
        return ask(self._folder / "data/control.sock", command)

    def gaps(self, arena):
        """The cause and reason of each stored gap."""
        with closing(sqlite3.connect(self._folder / "data/cagewatch.sqlite")) as database:
            query = "SELECT cause, reason FROM gaps WHERE arena = ? ORDER BY id"
            return database.execute(query, [arena]).fetchall()

    def scrape(self):
        """Values by metric name and label values, the labels in alphabetical order."""
        with urllib.request.urlopen(f"http://{self.metrics}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
        samples = (sample for family in families for sample in family.samples)
        return {(s.name, *(s.labels[key] for key in sorted(s.labels))): s.value for s in samples}

    def children(self, module=""):
        """The process ids of the daemon's children, or of those whose module and cameras start so."""
        found = []
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            parent = _proc(pid, "stat").rpartition(")")[2].split()[1:2]
            command = _proc(pid, "cmdline").replace("\0", " ")
            if parent == [str(self.daemon.pid)] and f"cagewatch.service.{module}" in command:
                found.append(int(pid))
        return found

    @staticmethod
    def running(pids):
        return [pid for pid in pids if _proc(pid, "cmdline")]


def _proc(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


@pytest.fixture
def lab(start, free_port, tmp_path):
    lab = Lab(start, free_port, tmp_path)
    with lab.subscriber:
        yield lab
