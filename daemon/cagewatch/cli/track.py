"""`cagewatch track`."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.cli import DAMAGED
from cagewatch.cli.options import (
    Animals,
    FlowOption,
    Fps,
    Moving,
    SegmenterOption,
    SpeciesOption,
    TrackerOption,
    given,
)
from cagewatch.errors import InputError
from cagewatch.method import USUAL, Method
from cagewatch.runtime import starting_up

if TYPE_CHECKING:
    from cagewatch.arena import Arena, Species
    from cagewatch.cli.track_job import TrackJob
    from cagewatch.formats.results import Targets
    from cagewatch.learning.settings import BehaviorSettings


def track(
    videos: Annotated[list[str], typer.Argument(help="Video files or image folders.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help=".csv, .csv.gz, .parquet or .wcon; else CSV is printed."),
    ] = None,
    animals: Animals = None,
    species: SpeciesOption = None,
    fps: Fps = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file with arenas and calibration.")] = None,
    camera: Annotated[
        str | None, typer.Option(help="Whose arenas to use, if the config has several.")
    ] = None,
    as_live: Annotated[bool, typer.Option("--as-live", help="Never look ahead, like the daemon.")] = False,
    events: Annotated[Path | None, typer.Option(help="Also write the events, as JSON lines.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Also write an .mp4 with the tracks drawn in.")] = None,
    tracker: TrackerOption = None,
    moving: Moving = False,
    flow: FlowOption = None,
    segmenter: SegmenterOption = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="Videos at once.  [default: 1, or all of a cluster]"),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A dask scheduler, as tcp://HOST:PORT or tls://...")
    ] = None,
    wait_s: Annotated[
        int, typer.Option("--wait", min=1, help="Seconds to wait for the scheduler, or without a worker.")
    ] = 20,
) -> None:
    """Track recordings at full speed, into a table with a row for each frame and animal."""
    with starting_up():
        from cagewatch.arena import require_one_species
        from cagewatch.cli.track_job import TrackJob
        from cagewatch.formats.atomic import refuse_clashes
        from cagewatch.formats.results import Targets

        alone = len(videos) == 1 and cluster is None
        if overlay and not alone:
            raise InputError("--overlay takes one video and no --cluster. Give each a command of its own.")
        if cluster is not None and out is None:
            raise InputError("--cluster needs -o, in a folder that the workers can write to.")
        targets = Targets(out, events, overlay)
        refuse_clashes(targets, [*map(Path, videos), config])
        arenas, behavior, config_fps, method = _set_up(config, camera, animals, species)
        method = replace(method, **given(tracker=tracker, moving=moving, flow=flow, segmenter=segmenter))
        require_one_species(arenas, method == USUAL)
        job = TrackJob(
            arenas, behavior, method, config_fps if fps is None else fps, as_live, events is not None
        )
    if alone:
        written, whole = _track_here(job, videos[0], targets)
    else:
        from cagewatch.cli.batch.running import track_batch

        written, whole = track_batch(job, videos, targets, jobs, cluster, wait_s)
    if not whole:
        print(f"What could be read is in {', '.join(map(str, written)) or 'the output'}.", file=sys.stderr)
        raise typer.Exit(DAMAGED)


def _track_here(job: "TrackJob", video: str, targets: "Targets") -> tuple[list[Path], bool]:
    """Returns the files that were written, and whether they are complete."""
    from cagewatch.formats.results import Results

    with ExitStack() as stack:
        with starting_up():
            recording = job.open(video)
            results = Results(targets, job.arenas, False, stack)
            pipeline = job.pipeline()
        print(job.track(recording, pipeline, results, bar=True), file=sys.stderr)
        return results.publish(partial=bool(recording.damage)), not recording.damage


def _set_up(
    path: Path | None, camera: str | None, animals: int | None, species: "Species | None"
) -> "tuple[list[Arena], dict[str, BehaviorSettings], float | None, Method]":
    from cagewatch.arena import UNNAMED, Arena

    if path is None:  # Spares the import of pydantic, which costs as much as several hundred frames.
        if camera:
            raise InputError("--camera picks a camera of a config. Give --config too.")
        return [Arena(UNNAMED, animals, species=species or "rodent")], {}, None, USUAL
    from cagewatch.config import load_config

    config = load_config(path).with_animals(animals, species)
    camera = config.camera_of(camera, path)
    return (
        config.arenas_of(camera),
        config.behavior_of(camera),
        config.fps_of(camera),
        config.method_of(camera),
    )
