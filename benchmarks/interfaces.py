"""The CPU time and peak memory of every command, the Python API, the client and each page.

python benchmarks/interfaces.py DATA [--parts help tracks ...] [--sizes small usual large] [--only WORD ...]

DATA is the folder of public data. `large` is ten times `usual`. `docs/timings.md` has the sizes and results.
"""

import argparse
import compileall
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cagewatch.runtime import use_one_thread

use_one_thread()

import psutil  # noqa: E402
from playwright.sync_api import Page, sync_playwright  # noqa: E402

import cagewatch  # noqa: E402
import cagewatch_client  # noqa: E402
from cagewatch.cli.app import app  # noqa: E402
from interface_inputs import FPS, Inputs  # noqa: E402
from processes import CAGEWATCH, Cost, process  # noqa: E402

SIZES = ("small", "usual", "large")
DAY_S, PATIENCE_S = 86_400, 300
SETTLING_S = 1  # The browser's own start is not to count.
DECODING = "import av, sys\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"
READING = "import sys, pyarrow.parquet as pq\nfor _ in pq.ParquetFile(sys.argv[1]).iter_batches(): pass"
PIPELINE = """
import sys
from cagewatch import Arena, Pipeline, open_video
video, pipeline = open_video(sys.argv[1]), Pipeline([Arena("cage")])
pipeline.learn(video)
for frame in video:
    pipeline.update(*frame)
"""
SCORING = """
import pathlib, sys
from cagewatch.behavior.scoring import Scoring
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.store.sources import open_tracks
scoring = None
for tracks in open_tracks(pathlib.Path(sys.argv[1])):
    scoring = scoring or Scoring(MeasureSettings(), tracks.layout, bin_s=60)
    scoring.add(tracks)
scoring.finish()
"""
# Both ends in one process, in bursts that fit the queue. Without a subscriber, it only unpacks.
RECEIVING = """
import sys, msgpack, zmq
from cagewatch_client import Subscriber
from cagewatch_client.protocol import encode
with Subscriber(sys.argv[1], "position/") as live:
    topic, body = (first := next(each for each in live if hasattr(each, "body"))).topic, first.body
del body["run"], body["seq"]
sender, plain = (zmq.Context.instance().socket(kind) for kind in (zmq.XPUB, zmq.SUB))
sender.bind(endpoint := sys.argv[1] + "-again")
if sys.argv[3] == "plain":
    plain.connect(endpoint), plain.subscribe(topic)
    receive = lambda: msgpack.unpackb(plain.recv_multipart()[1])
else:
    receive = Subscriber(endpoint, topic).receive
sender.recv()
for burst in range(0, int(sys.argv[2]), 100):
    for seq in range(burst, burst + 100):
        sender.send_multipart(encode(topic, "run", seq, body))
    for _ in range(100):
        receive()
"""


def python(code: str, *arguments: object) -> Cost:
    return process(sys.executable, "-c", code, *arguments)


def family_cpu_s() -> float:
    """Of this process and all that it has started."""
    total = 0.0
    for each in psutil.Process(), *psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def largest_mb(server: subprocess.Popen) -> float:
    """The highest peak of any of its processes."""
    peaks = [0]
    for each in psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True):
        with suppress(OSError, IndexError):
            peaks.append(int(Path(f"/proc/{each.pid}/status").read_text().split("VmHWM:")[1].split()[0]))
    return max(peaks) / 1024


class Bench:
    """Each public method is a part, at one size."""

    def __init__(self, inputs: Inputs, out: Path, size: str, only: list[str]) -> None:
        self._inputs, self._out, self._size, self._only = inputs, out, size, only

    def help(self) -> None:
        plain = python("import typer")
        self._command("--help", plain, "--help")
        names = [each.callback.__name__ for each in app.registered_commands]
        self._show("COMMAND --help, the slowest", max(process(*CAGEWATCH, n, "--help") for n in names), plain)

    def videos(self) -> None:
        video, clip = self._inputs.video(self._amount(3, 30)), self._inputs.video(self._amount(1, 1))
        plain = python(DECODING, video)
        self._command("track", plain, "track", video, "-o", self._out / "tracks.csv")
        if self._wanted("Pipeline"):
            self._show("Pipeline", python(PIPELINE, video), plain)
        self._command("segment", python(DECODING, clip), "segment", clip, "-o", self._out / "masks")

    def tracks(self) -> None:
        tracks, out = self._inputs.tracks(self._amount(60, 3600)), self._out
        plain = python(READING, tracks)
        self._command("measure", plain, "measure", tracks, "--bin", 60)
        if self._wanted("Scoring"):
            self._show("Scoring", python(SCORING, tracks), plain)
        self._command("rhythms", plain, "rhythms", tracks, "--start", "2026-01-05T19:00Z")
        self._command("report", plain, "report", tracks, "-o", out / "report.html")
        for name in "table.csv", "deeplabcut.csv", "nwb.nwb", "wcon.wcon":
            kind = name.partition(".")[0]
            self._command(f"export {kind}", plain, "export", tracks, "--format", kind, "-o", out / name)
        self._command("score", plain, "score", tracks, tracks)
        self._command("classify", plain, "classify", self._inputs.model(2), tracks)

    def worms(self) -> None:
        plate = self._inputs.plate(self._amount(10, 180))
        plain = python("import json, sys; json.load(open(sys.argv[1]))", plate)
        self._command("measure WCON", plain, "measure", plate)
        self._command("export WCON to Parquet", plain, "export", plate, "-o", self._out / "plate.parquet")

    def cohort(self) -> None:
        manifest = self._inputs.cohort(self._amount(12, 24))
        self._command("cohort", None, "cohort", manifest, "--label", "when", "-o", self._out / "cohort")

    def learning(self) -> None:
        manifest, model = self._inputs.labelled(self._amount(2, 4)), self._inputs.social_model(2)
        self._command("train", None, "train", manifest, "-o", self._out / "model.cagewatch")
        self._command("evaluate, 2 folds", None, "evaluate", manifest, "--folds", 2)
        self._command("evaluate a model", None, "evaluate", model, manifest, "-o", self._out / "evaluation")
        self._command("adapt", None, "adapt", model, manifest, "-o", self._out / "adapted.cagewatch")

    def daemon(self) -> None:
        arenas, days, store = self._amount(1, 4), self._amount(1, 9), self._out / "data"
        shutil.copytree(self._inputs.stored(days), store)
        lab, stream = self._inputs.lab(arenas, store), f"ipc://{self._inputs.folder}/stream"
        plain = python("import typer")
        self._command("keys", plain, "keys", *(self._out / f"key{at}" for at in range(arenas)))
        self._command("check", plain, "check", lab)
        with ExitStack() as stack:
            with self._timed("run, to the first position") as servers:
                daemon = stack.enter_context(self._started("run", lab))
                servers.append(daemon)
                with cagewatch_client.Subscriber(stream, "position/") as subscriber:
                    subscriber.receive(PATIENCE_S)
            self._command("status", plain, "status", store)
            self._command("reload", plain, "reload", store)
            self._command("listen", plain, "listen", stream, "--topic", "position/", "--count", arenas)
            messages = self._amount(100, 6000)
            self._show("Subscriber", *(python(RECEIVING, stream, messages, way) for way in ("ours", "plain")))
            requests, now = cagewatch_client.Requests(stream, timeout_s=PATIENCE_S), time.time()
            span = now - days * DAY_S, now
            for name, ask in {
                "Requests.events, the first request": lambda: requests.events("cage"),
                "Requests.history": lambda: requests.history("cage", *span),
                "Requests.csv of minutes": lambda: [*requests.csv("cage", "minutes", *span)],
                "Requests.note": lambda: requests.note("cage", "Timed."),
            }.items():
                with self._timed(name, daemon):
                    ask()
            with self._site("dashboard", lab) as (server, url, page):
                with self._timed("the wall", server):
                    page.goto(url)
                    page.locator(".picture:not(.stale)").nth(arenas - 1).wait_for(state="attached")
                self._load("a cage's page", server, page, f"{url}cage?arena=cage", "/cage/history")
                self._load("the live set-up page", server, page, f"{url}setup", "/setup/check")

    def pages(self) -> None:
        seconds = self._amount(3, 30)
        video, frames = self._inputs.video(seconds), seconds * FPS
        with (
            self._site("setup", video, "--config", self._out / "lab.toml") as (server, url, page),
            self._timed("the set-up page, with its first tracking", server),
            page.expect_request_finished(lambda request: '"drawing"' in (request.post_data or "")),
        ):
            self._load("the set-up page", server, page, url, "/setup/frame")
        tracks = "--tracks", self._inputs.tracks(seconds)
        with self._site("annotate", video, *tracks, "-o", self._out) as (server, url, page):
            self._load("the annotation page", server, page, url, "/annotate/pictures")
            asked = f"{url}annotate/{{}}?video={video.name}&first={frames - 16}&count=16".format
            with self._timed("the rest of the video is read", server):
                while not page.request.get(asked("state")).json()["read"]:
                    time.sleep(0.5)
            with self._timed("a jump to the end", server):
                assert all(page.request.get(asked(what)).json() for what in ("pictures", "places"))
            self._load("the list of videos", server, page, f"{url}videos", "/annotate/videos")

    def demo(self) -> None:
        endpoints = "--publish", f"ipc://{self._out}/stream", "--metrics", "off"
        with self._site("demo", *endpoints):
            pass

    def _amount(self, small: int, usual: int) -> int:
        return (small, usual, 10 * usual)[SIZES.index(self._size)]

    def _wanted(self, name: str) -> bool:
        return not self._only or any(word in name for word in self._only)

    def _show(self, name: str, cost: Cost, plain: Cost | None = None) -> None:
        ratio = f", {cost.cpu_s / plain.cpu_s:.1f} times the baseline's {plain.cpu_s:.2f} s" if plain else ""
        said = f"{cost.cpu_s:.2f} s of CPU{ratio}, {cost.peak_mb:.0f} MB, {cost.wall_s:.2f} s by the clock"
        print(f"{name}, {self._size}: {said}", flush=True)

    def _command(self, name: str, plain: Cost | None, *arguments: object) -> None:
        if self._wanted(name):
            self._show(name, process(*CAGEWATCH, *arguments), plain)

    @contextmanager
    def _timed(self, name: str, *given: subprocess.Popen) -> Iterator[list[subprocess.Popen]]:
        """The CPU time is that of all processes, the browser's too. The memory is the server's."""
        servers, cpu_s, began_s = [*given], family_cpu_s(), time.monotonic()
        yield servers
        wall_s = time.monotonic() - began_s
        self._show(name, Cost(family_cpu_s() - cpu_s, wall_s, max(map(largest_mb, servers))))

    @contextmanager
    def _started(self, *arguments: object) -> Iterator[subprocess.Popen]:
        with subprocess.Popen(
            [*CAGEWATCH, *map(str, arguments)], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                yield server
            finally:
                server.terminate()

    @contextmanager
    def _site(self, command: str, *arguments: object) -> Iterator[tuple[subprocess.Popen, str, Page]]:
        with ExitStack() as stack:
            with self._timed(f"{command}, to its address") as servers:
                servers.append(server := stack.enter_context(self._started(command, *arguments, "--port", 0)))
                url = next(line for line in server.stdout if line.startswith("Open ")).split()[-1]
            chromium = stack.enter_context(sync_playwright()).chromium
            page = chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(1000 * PATIENCE_S)
            time.sleep(SETTLING_S)
            yield server, url, page

    def _load(self, name: str, server: subprocess.Popen, page: Page, url: str, awaited: str) -> None:
        """Until the answer that it waits for has come, and the next picture is drawn."""
        with self._timed(name, server):
            with page.expect_request_finished(lambda request: awaited in request.url) as finished:
                page.goto(url)
            assert finished.value.response().ok
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


PARTS: dict[str, Callable[[Bench], None]] = {
    name: part for name, part in vars(Bench).items() if name[0] != "_"
}
SIZELESS = "help", "demo"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "large"])
    parser.add_argument("--only", nargs="+", default=[], help="Only the commands with one of these words.")
    parser.add_argument("--keep", type=Path, help="Keep the inputs in this folder, and use them again.")
    options = parser.parse_args()
    for package in cagewatch, cagewatch_client:
        compileall.compile_dir(package.__path__[0], quiet=1)  # As installing does.
    with TemporaryDirectory() as scratch:
        inputs = Inputs(options.data, options.keep or Path(scratch))
        inputs.folder.mkdir(exist_ok=True)
        for part in options.parts:
            for size in options.sizes[: 1 if part in SIZELESS else None]:
                with TemporaryDirectory() as out:
                    PARTS[part](Bench(inputs, Path(out), size, options.only))


if __name__ == "__main__":
    main()
