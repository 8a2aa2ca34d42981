"""The real daemon, killed and short of disk."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pyarrow as pa
import pytest

from cagewatch.store.selecting import Selection, from_store
from cagewatch_client import Event, Position, Subscriber

PATIENCE_S = 60
CONFIG = """
[cameras.cage]
source = "simulated:healthy"
[arenas.cage]
tbof = { step_s = 0.1, chunk_s = 0.2 }
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "lab.toml").write_text(CONFIG)
    return tmp_path / "lab.toml"


def rows(folder, table):
    return pa.concat_tables(from_store(folder, table, Selection())).to_pylist()


def require_whole(folder, received):
    """Every position and event that was received is stored, once, in a sound database."""
    with closing(sqlite3.connect(folder / "cagewatch.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    frames = [(row["run"], row["frame"]) for row in rows(folder, "positions")]
    assert len(set(frames)) == len(frames)
    assert {(each.run, each.frame) for each in received if isinstance(each, Position)} <= set(frames)
    events = {row["id"]: json.loads(row["data"]) for row in rows(folder, "events")}
    assert all(events[each.id] == each.data for each in received if isinstance(each, Event))


def test_a_kill_loses_no_event_nor_old_position_and_leaves_a_gap(lab, config, cagewatch):
    lab.run(config)
    received = [each for _ in range(8) for each in lab.through(Event, kind="tbof")]
    second = cagewatch("run", config, "--publish", f"ipc://{config.parent}/second", "--metrics", "off")
    assert second.returncode == 1
    assert "another cagewatch daemon" in second.stderr
    lab.daemon.kill()
    lab.daemon.wait()
    with suppress(TimeoutError):
        while True:
            received.append(lab.subscriber.receive(0.1))
    last_s = max(each.time for each in received if isinstance(each, Position))
    data = config.parent / "data"
    require_whole(data, [each for each in received if isinstance(each, Event) or each.time < last_s - 1])
    lab.run(config)
    first = lab.through(Position)[-1]
    lab.daemon.terminate()
    assert lab.daemon.wait() == 0
    killed, stopped = rows(data, "gaps")
    assert (killed["cause"], stopped["cause"], stopped["stop"]) == ("killed", "stopped", None)
    assert last_s - 1 <= killed["start"] <= last_s < killed["stop"] <= first.time
    assert [
        json.loads(row["config"])["arenas"]["cage"]["tbof"]["step_s"] for row in rows(data, "settings")
    ] == [0.1] * 2


def publishing_goes_on(lab, until):
    """Returns what was published while writes failed. A newcomer gets those events by replay."""
    until(lambda: lab.scrape()["cagewatch_store_errors_total",])
    received, errors = [], lab.scrape()["cagewatch_store_errors_total",]
    while lab.scrape()["cagewatch_store_errors_total",] < errors + 12:
        received += lab.through(Event)
    events = [each for each in received if isinstance(each, Event)]
    with Subscriber(lab.publish, "event/", after=events[0].previous) as newcomer:
        assert [newcomer.receive(PATIENCE_S) for _ in events] == events
    return received


def test_at_a_file_size_limit_publishing_goes_on_and_the_store_catches_up(lab, config, until):
    # Under the limit, Python 3.11 would leave truncated bytecode behind, which later imports fail on.
    daemon = lab.run(config, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    received = lab.through(Event)
    usual = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
    received += publishing_goes_on(lab, until)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, usual)
    received += lab.through(Event)
    daemon.terminate()
    assert daemon.wait() == 0
    assert daemon.stderr.read().count("the store cannot be written") == 1
    require_whole(config.parent / "data", received)


@pytest.fixture
def small_disk(tmp_path, lacking):
    """A 4 MB file system at `data`. Returns the prefix of a command that sees it, and our path to it."""
    (data := tmp_path / "data").mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
    if not shutil.which("unshare"):
        lacking("unshare is not installed")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            lacking("this system lets no user mount a file system of their own")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield enter, Path(f"/proc/{holder.pid}/root{data}")


def test_on_a_full_disk_publishing_goes_on_even_after_a_kill(lab, config, until, small_disk, tmp_path):
    enter, data = small_disk
    addresses = "--publish", lab.publish, "--replay", lab.replay, "--metrics", lab.metrics
    command = [*enter, sys.executable, "-m", "cagewatch", "run", config, *addresses]

    def fill():
        with pytest.raises(OSError, match="No space left"):
            (data / "filler").write_bytes(bytes(8 << 20))

    with subprocess.Popen(command) as daemon:
        try:
            stored = lab.through(Event)
            fill()
            publishing_goes_on(lab, until)
        finally:
            daemon.kill()
    with subprocess.Popen(command) as daemon:
        try:
            while lab.through(Position)[-1].run == stored[-1].run:
                pass
            received = publishing_goes_on(lab, until)
            (data / "filler").unlink()
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(PATIENCE_S) == 0
        finally:
            daemon.kill()
    copy = shutil.copytree(data, tmp_path / "copy")
    require_whole(copy, stored + received)
    assert [gap["cause"] for gap in rows(copy, "gaps")] == ["killed", "stopped"]
