"""Kills the real daemon at random moments, and compares what was published with what was stored.

python benchmarks/kills.py [--kills 100] [--seed 0]
"""

import argparse
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

import pyarrow.parquet as pq
import zmq

from cagewatch_client import Event, Position, Subscriber
from cagewatch_client.protocol import decode
from processes import CAGEWATCH, free_ports

CONFIG = """
[daemon]
publish = "tcp://127.0.0.1:{}"
replay = "tcp://127.0.0.1:{}"
metrics = "off"

[cameras.cage]
source = "simulated:healthy"

[arenas.cage]
tbof = {{ step_s = 0.05, chunk_s = {} }}
"""
EVENT_PERIODS_S = (0.05, 5.0)  # In turn: so that kills meet events, and so that no event hastens a commit.
START_UP_SHARE = 0.2  # Of the kills. They fall while the daemon starts and recovers.
START_UP_S, TRACKING_S, PATIENCE_S = 1.5, 2.0, 60


class Witnesses:
    """A bare socket that notes what is published, and the client, which resumes by itself."""

    def __init__(self, endpoint: str) -> None:
        self.published_events, self.published_frames, self.received = {}, defaultdict(dict), []
        self._bare = zmq.Context.instance().socket(zmq.SUB)
        self._bare.reconnect_ivl = 5
        self._bare.subscribe("")
        self._bare.connect(endpoint)
        self._client = Subscriber(endpoint, ["event/", "position/"])

    def watch(self, seconds: float) -> None:
        deadline_s = time.monotonic() + seconds
        with suppress(TimeoutError):
            while (left_s := deadline_s - time.monotonic()) > 0:
                self._receive(left_s)

    def await_tracking(self) -> None:
        now = time.time()
        while not (isinstance(message := self._receive(PATIENCE_S), Position) and message.time > now):
            pass

    def tally(self) -> None:
        while self._bare.poll(0):
            topic, body = decode(self._bare.recv_multipart())
            if topic.startswith("event/"):
                self.published_events[body["id"]] = body["data"]
            elif topic.startswith("position/"):
                self.published_frames[body["run"]][body["frame"]] = body["time"]

    def _receive(self, timeout_s: float) -> object:
        if isinstance(message := self._client.receive(timeout_s), Event):
            self.received.append(message.id)
        return message


def exported(folder: Path, table: str) -> list[dict]:
    out = folder / f"{table}.parquet"
    subprocess.run([*CAGEWATCH, "export", folder / "data", "--table", table, "-o", out], check=True)
    return pq.read_table(out).to_pylist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance, ports, kill_times = random.Random(args.seed), free_ports(2), []
    witnesses = Witnesses(f"tcp://127.0.0.1:{ports[0]}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(args.kills + 1):
            (folder / "lab.toml").write_text(CONFIG.format(*ports, EVENT_PERIODS_S[number % 2]))
            with subprocess.Popen(
                [*CAGEWATCH, "run", folder / "lab.toml"], stderr=subprocess.DEVNULL
            ) as daemon:
                try:
                    if number < args.kills and chance.random() < START_UP_SHARE:
                        witnesses.watch(chance.uniform(0, START_UP_S))
                    else:
                        witnesses.await_tracking()
                        witnesses.watch(chance.uniform(0, TRACKING_S) if number < args.kills else TRACKING_S)
                    assert daemon.poll() is None, "the daemon ended by itself"
                finally:
                    kill_times.append(time.time())
                    daemon.kill() if number < args.kills else daemon.terminate()
            witnesses.tally()
        witnesses.watch(0.5)
        sys.exit(not report(folder, witnesses, kill_times))


def report(folder: Path, witnesses: Witnesses, kill_times: list[float]) -> bool:
    events = {row["id"]: json.loads(row["data"]) for row in exported(folder, "events")}
    frames = Counter((row["run"], row["frame"]) for row in exported(folder, "positions"))
    lost_events = sum(events.get(key) != data for key, data in witnesses.published_events.items())
    lost_s = [0.0]
    for run, published in witnesses.published_frames.items():
        if lost := [utc_s for frame, utc_s in published.items() if (run, frame) not in frames]:
            lost_s.append(min(kill for kill in kill_times if kill > min(lost)) - min(lost))
    with closing(sqlite3.connect(folder / "data" / "cagewatch.sqlite")) as database:
        (integrity,) = database.execute("PRAGMA integrity_check").fetchone()
        (gaps,) = database.execute("SELECT count(*) FROM gaps WHERE cause = 'killed'").fetchone()
        (summarised,) = database.execute("SELECT sum(frames) FROM summaries").fetchone()
    doubled, cut_short = frames.total() - len(frames), len({run for run, _ in frames}) - 1
    in_order = witnesses.received == list(events)
    print(f"{len(kill_times) - 1} kills; database: {integrity}")
    print(f"events: {len(witnesses.published_events)} published, {len(events)} stored, {lost_events} lost")
    print(f"the client got {len(witnesses.received)}; each stored event once and in order: {in_order}")
    print(f"positions: {len(frames)} stored, {doubled} doubled, {summarised} in the summaries")
    print(f"the oldest lost position came {max(lost_s):.2f} s before its kill")
    print(f"{cut_short} runs with stored positions were cut short, and {gaps} gaps say so")
    sound = integrity == "ok" and not doubled and summarised == len(frames) and gaps == cut_short
    return sound and in_order and not lost_events and max(lost_s) <= 1


if __name__ == "__main__":
    main()
