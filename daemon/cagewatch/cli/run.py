"""`cagewatch run`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cagewatch.cli import DAMAGED
from cagewatch.cli.options import (
    Animals,
    FlowOption,
    Fps,
    Metrics,
    Moving,
    Publish,
    SegmenterOption,
    SpeciesOption,
    TrackerOption,
    given,
)
from cagewatch.errors import InputError

HIDDEN_SOURCE = "CAGEWATCH_SOURCE"


def run(
    source: Annotated[
        str, typer.Argument(help="A .toml config, or one video, image folder, rtsp:// address or /dev/video.")
    ],
    animals: Animals = None,
    species: SpeciesOption = None,
    fps: Fps = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play a recording again and again.")] = False,
    publish: Publish = None,
    replay: Annotated[str | None, typer.Option(help="ZeroMQ endpoint to replay events on, or off.")] = None,
    metrics: Metrics = None,
    workers: Annotated[int | None, typer.Option(min=1, help="At most; by default one for each core.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where to store.  [default: data]")] = None,
    tracker: TrackerOption = None,
    moving: Moving = False,
    flow: FlowOption = None,
    segmenter: SegmenterOption = None,
) -> None:
    """Track live, publish and store. A recording plays at its own pace."""
    source = os.environ.pop(HIDDEN_SOURCE, "") or _kept_from_process_list(source)

    from cagewatch.arena import UNNAMED
    from cagewatch.config import Config, load_config, parse_config
    from cagewatch.service.supervisor import serve

    def read() -> Config:
        table: dict[str, Any]
        camera = given(loop=loop, tracker=tracker, moving=moving, flow=flow, segmenter=segmenter)
        camera |= {} if fps is None else {"fps": fps}
        if not source.lower().endswith(".toml"):
            table = {"daemon": {}, "cameras": {UNNAMED: {"source": source, **camera}}}
        elif camera:
            raise InputError(f"{source}: --{min(camera)} is for a single source. Set it for each camera.")
        else:
            table = load_config(Path(source)).model_dump()
        table["daemon"] |= given(
            publish=publish, replay=replay, metrics=metrics, data_dir=data_dir, workers=workers
        )
        return parse_config(table, origin="command line").with_animals(animals, species)

    if not serve(read(), read):
        raise typer.Exit(DAMAGED)


def _kept_from_process_list(source: str) -> str:
    """Every user can read a command line. If this one may hold a password, start again without it."""
    from cagewatch.capture.source import scrubbed

    if (shown := scrubbed(source)) != source:
        arguments = [shown if each == source else each for each in sys.orig_argv[1:]]
        os.execve(sys.executable, [sys.executable, *arguments], os.environ | {HIDDEN_SOURCE: source})
    return source
