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
from cagewatch.cli.demo_model import train_demo_model
from cagewatch.cli.options import Metrics, Publish, SpeciesOption
from cagewatch.cli.serving import Browse, Port

CONFIG = Path(__file__).with_name("demo.toml")
WORMS_CONFIG = Path(__file__).with_name("demo_worms.toml")
PR_SET_PDEATHSIG = 1


def demo(
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after running for so long.")] = None,
    species: SpeciesOption = None,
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
