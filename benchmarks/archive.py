"""Tracks an archive serially, on local cores and on a dask cluster on loopback, and compares the three.

python benchmarks/archive.py VIDEO... [--copies N] [--jobs N] [--ending .parquet] [--options="--moving"]
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster

from processes import CAGEWATCH


def timed(folder, videos, name, ending, options):
    """The seconds that it took, and what it wrote."""
    outputs = folder / f"{name}{ending}", folder / f"{name}.jsonl"
    command = [*CAGEWATCH, "track", *videos, "-o", outputs[0], "--events", outputs[1]]
    start_s = time.perf_counter()
    if (done := subprocess.run([*command, *options], stderr=subprocess.PIPE, text=True)).returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start_s, [path.read_bytes() for path in outputs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="Links to each video.")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--ending", default=".parquet")
    parser.add_argument("--options", type=shlex.split, default=[], help="For `cagewatch track`.")
    given = parser.parse_args()
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=given.jobs, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
        ) as cluster,
    ):
        folder, videos = Path(scratch), []
        for number, video in enumerate(given.videos * given.copies):
            videos.append(folder / f"{number}-{video.name}")
            videos[-1].symlink_to(video.resolve())
        serial_s, expected = timed(folder, videos, "serial", given.ending, given.options)
        print(f"{len(videos)} videos, serial: {serial_s:.1f} s")
        for way, value in {"jobs": str(given.jobs), "cluster": cluster.scheduler_address}.items():
            seconds, written = timed(folder, videos, way, given.ending, [*given.options, f"--{way}", value])
            if written != expected:
                sys.exit(f"--{way} wrote other bytes than the serial run.")
            print(f"--{way}, {given.jobs} cores: {seconds:.1f} s, speed-up {serial_s / seconds:.2f}")


if __name__ == "__main__":
    main()
