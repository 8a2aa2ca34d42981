"""What benchmarks need to start a program and to watch it: a command, a port, its children and its cost."""

import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CAGEWATCH = sys.executable, "-m", "cagewatch"
# A small process stands between, because a child's peak memory starts at its parent's.
METER = """
import os, sys, time
began, quiet = time.monotonic(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(used[0] + used[1], time.monotonic() - began, used.ru_maxrss / 1024)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float


def process(*command: object) -> Cost:
    done = subprocess.run([sys.executable, "-Sc", METER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed: {done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def free_ports(count: int) -> list[int]:
    """On loopback. All are held until the last is found, so they differ."""
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports
