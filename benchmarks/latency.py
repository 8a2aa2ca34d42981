"""Latency from decoded frame to a subscriber in another process, through the real daemon with its store.

python benchmarks/latency.py [SOURCE] [--seconds 30] [--cameras 1] [--load small|large|history ...]

With a load, a third process watches every camera's previews of that size, or asks for history without a
pause. The loads and an idle baseline take turns of a few seconds, so that all meet the same conditions.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from cagewatch_client import Position, Preview, Requests, Subscriber
from processes import CAGEWATCH, children

START_TIMEOUT_S = 300
TURN_S, SETTLE_S = 3.0, 0.6
IDLE = "idle"


def burden(endpoint: str, cameras: list[str], loads: list[str], turn, previews) -> None:
    requests = Requests(endpoint)
    with Subscriber(endpoint, "status/") as subscriber:
        while True:
            load = loads[turn.value]
            subscriber.watch(dict.fromkeys(cameras, load) if load in ("small", "large") else {})
            if load == "history":
                requests.history(cameras[0], time.time() - 86_400, time.time())
                continue
            with suppress(TimeoutError):
                previews[turn.value] += isinstance(subscriber.receive(0.1), Preview)


def cpu_s(pid: int) -> float:
    """Of the daemon and its children."""
    stats = [Path(f"/proc/{each}/stat").read_text() for each in (pid, *children(pid))]
    ticks = sum(int(n) for stat in stats for n in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def positions(subscriber: Subscriber, seconds: float) -> list[tuple[Position, float]]:
    found, stop_s = [], time.monotonic() + seconds
    while time.monotonic() < stop_s:
        if isinstance(position := subscriber.receive(START_TIMEOUT_S), Position):
            found.append((position, (time.monotonic_ns() - position.captured_ns) / 1e6))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="simulated:healthy", help="a file is looped")
    parser.add_argument("--seconds", type=float, default=30, help="for each load")
    parser.add_argument("--cameras", type=int, default=1)
    parser.add_argument("--load", nargs="*", default=[], choices=["small", "large", "history"])
    parser.add_argument("--endpoint", default="tcp://127.0.0.1:5560")
    args = parser.parse_args()
    cameras, loads = [f"cage{n}" for n in range(args.cameras)], [IDLE, *args.load]
    file = Path(args.source)
    source = f"{json.dumps(str(file.absolute()))}\nloop = true" if file.exists() else json.dumps(args.source)
    turn, previews = multiprocessing.Value("i", 0), multiprocessing.Array("i", len(loads))
    watcher = multiprocessing.Process(target=burden, args=(args.endpoint, cameras, loads, turn, previews))
    latencies_ms, missing, used_s = defaultdict(list), Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "lab.toml")
        config.write_text("".join(f"[cameras.{camera}]\nsource = {source}\n" for camera in cameras))
        command = [*CAGEWATCH, "run", config, "--publish", args.endpoint, "--metrics", "off"]
        if args.load:
            watcher.start()
        with (
            Subscriber(args.endpoint, "position/") as subscriber,
            subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon,
        ):
            try:
                heard: set[str] = set()
                while len(heard) < len(cameras):
                    heard |= {position.arena for position, _ in positions(subscriber, TURN_S)}
                if "history" in loads:
                    Requests(args.endpoint).events(cameras[0])  # It starts the process.
                positions(subscriber, TURN_S)
                for _ in range(rounds := max(round(args.seconds / TURN_S), 1)):
                    for turn.value, load in enumerate(loads):
                        positions(subscriber, SETTLE_S)
                        before_s, frames = cpu_s(daemon.pid), defaultdict(list)
                        for position, latency_ms in positions(subscriber, TURN_S)[len(cameras) :]:
                            latencies_ms[load].append(latency_ms)
                            frames[position.arena].append(position.frame)
                        used_s[load] += cpu_s(daemon.pid) - before_s
                        missing[load] += sum(own[-1] + 1 - own[0] - len(own) for own in frames.values())
            finally:
                daemon.terminate()
                if args.load:
                    watcher.kill()
    for index, load in enumerate(loads):
        median, p90, p99, worst = np.percentile(latencies_ms[load], (50, 90, 99, 100))
        print(
            f"{load}: {len(latencies_ms[load])} frames received, {missing[load]} missing; latency in ms: "
            f"median {median:.2f} ({median - np.median(latencies_ms[IDLE]):+.2f}), p90 {p90:.2f}, "
            f"p99 {p99:.2f}, worst {worst:.2f}; {used_s[load] / rounds / TURN_S:.1%} of a core; "
            f"{previews[index] / rounds / (TURN_S + SETTLE_S):.0f} previews a second"
        )


if __name__ == "__main__":
    main()
