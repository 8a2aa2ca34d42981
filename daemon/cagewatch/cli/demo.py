"""`cagewatch demo`."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cagewatch.cli import FAILED
from cagewatch.cli.dashboard import PORT
from cagewatch.cli.options import Metrics, Publish, Species
from cagewatch.cli.serving import Browse, Port

CONFIG = Path(__file__).with_name("demo.toml")
WORMS_CONFIG = Path(__file__).with_name("demo_worms.toml")
CAGE_SEEDS = {"healthy": 0, "impaired": 1}  # Those of the config's cages with a model.
TRAINING_SEEDS, TRAINING_S, TRAINING_FPS = range(1000, 1032), 120, 4
WINDOW_S = 30  # Half the usual window, for a quicker first answer.
PR_SET_PDEATHSIG = 1


def demo(
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after running for so long.")] = None,
    species: Species = None,
    publish: Publish = None,
    metrics: Metrics = None,
    port: Port = PORT,
    browse: Browse = True,
) -> None:
    """Track simulated mice or worms, with no camera, and show them in the browser."""
    from concurrent.futures import ThreadPoolExecutor
    from tempfile import TemporaryDirectory

    import tomlkit

    from cagewatch.config import parse_config

    text = tomlkit.parse((WORMS_CONFIG if species == "worm" else CONFIG).read_text(encoding="utf-8"))
    text["daemon"] = {key: value for key, value in {"publish": publish, "metrics": metrics}.items() if value}
    parse_config(text.unwrap(), origin="command line")
    # Ctrl-C is the ordinary way to end the demo.
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="cagewatch-demo-") as folder:
        path = Path(folder, CONFIG.name)
        path.write_text(text.as_string(), encoding="utf-8")
        with _dashboard(path, port) as dashboard:
            with ThreadPoolExecutor(1) as pool:  # The browser starts while the model is trained.
                invitation = pool.submit(_invite, dashboard, browse)
                if species != "worm":
                    train_demo_model(Path(folder, "demo.cagewatch"))
            if not invitation.result():
                raise typer.Exit(FAILED)  # The dashboard has said why.
            print(f"{invitation.result()}Ctrl-C stops.", flush=True)
            _serve(path, seconds)


def _invite(dashboard: Iterator[str], browse: bool) -> str:
    """The line with its address, or nothing if it could not start."""
    line = next(dashboard, "")
    if line and browse and sys.stdout.isatty():
        typer.launch(line.split()[-1])
    return line


def _serve(path: Path, seconds: float | None) -> None:
    from cagewatch.config import Config, load_config
    from cagewatch.service.supervisor import serve

    in_terminal, stop = sys.stdout.isatty(), partial(os.kill, os.getpid(), signal.SIGINT)

    def reread() -> Config:
        """For the set-up page. A terminal that is closed sends the same signal as a reload."""
        if in_terminal and not sys.stdout.isatty():
            stop()
        return load_config(path)

    logging.getLogger("cagewatch").setLevel(logging.WARNING)
    if seconds is not None:
        timer = threading.Timer(seconds, stop)
        timer.daemon = True
        timer.start()
    serve(load_config(path), reread)


def train_demo_model(path: Path) -> None:
    """Train on simulated animals, say how well that went, and save the model."""
    print(f"Training a classifier on {len(TRAINING_SEEDS)} simulated mice...", flush=True)
    from itertools import cycle

    from cagewatch.simulation import Cage
    from cagewatch.simulation.cohort import cage_tracks
    from cagewatch.study.live_model import live_model
    from cagewatch.study.recordings import Basis, Cohort, summarise

    recordings = []
    for seed, gait in zip(TRAINING_SEEDS, cycle(CAGE_SEEDS)):
        tracks = cage_tracks(Cage(seed, gait=gait, fps=TRAINING_FPS), TRAINING_S)
        recordings.append(summarise(str(seed), str(seed), gait, [tracks], Basis()))
    live = live_model(Cohort.of(recordings, Basis()), "simulated animals only", WINDOW_S)
    assert live is not None
    path.write_bytes(live.model.to_bytes())
    print(
        f"Classes: {', '.join(live.model.classes)}.",
        f"Accuracy on mice that were held out: {live.accuracy:.1%} of windows.",
        "It was trained on simulated animals only, and makes no diagnostic claim.",
        sep="\n",
    )


@contextmanager
def _dashboard(config: Path, port: int) -> Iterator[Iterator[str]]:
    """Its lines of output. Linux ends it with this process, even one that is killed."""
    import ctypes

    def end_with_parent() -> None:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    with subprocess.Popen(
        [sys.executable, "-P", "-m", "cagewatch", "dashboard", config, "--port", str(port)],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # Ctrl-C is for the daemon alone.
        preexec_fn=end_with_parent if sys.platform == "linux" else None,
    ) as process:
        try:
            assert process.stdout
            yield process.stdout
        finally:
            process.kill()
