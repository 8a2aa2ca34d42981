"""`cagewatch track`."""

import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.cli import DAMAGED
from cagewatch.cli.options import Animals, Flow, Fps, Moving, Segmenter, Species, Tracker, given
from cagewatch.cli.progress import frames_of, name_of, summed_up
from cagewatch.errors import InputError
from cagewatch.method import USUAL, Method
from cagewatch.runtime import starting_up

if TYPE_CHECKING:
    from cagewatch.arena import Arena
    from cagewatch.capture.recording import Recording
    from cagewatch.formats.results import Results
    from cagewatch.learning.settings import BehaviorSettings
    from cagewatch.pipeline import Pipeline
    from cagewatch.values import Frame, Observation

FRAMES_PER_REDRAW = 100


def track(
    videos: Annotated[list[str], typer.Argument(help="Video files or image folders.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help=".csv, .csv.gz, .parquet or .wcon; else CSV is printed."),
    ] = None,
    animals: Animals = None,
    species: Species = None,
    fps: Fps = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file with arenas and calibration.")] = None,
    camera: Annotated[
        str | None, typer.Option(help="Whose arenas to use, if the config has several.")
    ] = None,
    as_live: Annotated[bool, typer.Option("--as-live", help="Never look ahead, like the daemon.")] = False,
    events: Annotated[Path | None, typer.Option(help="Also write the events, as JSON lines.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Also write an .mp4 with the tracks drawn in.")] = None,
    tracker: Tracker = None,
    moving: Moving = False,
    flow: Flow = None,
    segmenter: Segmenter = None,
) -> None:
    """Track recordings at full speed, into a table with a row for each frame and animal."""
    with ExitStack() as stack:
        with starting_up():
            from cagewatch.arena import require_one_species
            from cagewatch.capture.opening import open_video
            from cagewatch.formats.atomic import refuse_clashes
            from cagewatch.formats.results import Results, Targets

            if overlay and len(videos) > 1:
                raise InputError("--overlay takes one video. Track each with a command of its own.")
            targets = Targets(out, events, overlay)
            refuse_clashes(targets, [*map(Path, videos), config])
            arenas, behavior, config_fps, method = _set_up(config, camera, animals, species)
            method = replace(method, **given(tracker=tracker, moving=moving, flow=flow, segmenter=segmenter))
            require_one_species(arenas, method == USUAL)
            fps = config_fps if fps is None else fps
            worms = arenas[0].worms
            recordings = [open_video(video, fps, colour=method.moving, centred=worms) for video in videos]
            results = Results(targets, arenas, len(videos) > 1, stack)
            from cagewatch.pipeline import Pipeline  # Last, so that a mistake is answered at once.

        for recording in recordings:
            pipeline = Pipeline(arenas, method=method, behavior=behavior, scored=events is not None)
            if not as_live:
                pipeline.learn(recording)
            print(_track_one(recording, pipeline, results), file=sys.stderr)
        damaged = any(recording.damage for recording in recordings)
        written = results.publish(partial=damaged)
    if damaged:
        print(f"What could be read is in {', '.join(map(str, written)) or 'the output'}.", file=sys.stderr)
        raise typer.Exit(DAMAGED)


def _set_up(
    path: Path | None, camera: str | None, animals: int | None, species: Species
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


def _track_one(recording: "Recording", pipeline: "Pipeline", results: "Results") -> str:
    """Returns a line that sums it up."""
    from cagewatch.pipeline import Pending

    name, pending = name_of(recording), Pending[tuple[int, "Frame | None"]](pipeline)
    states: Counter[str] = Counter()
    numbers: set[tuple[str, int]] = set()

    def write(settled: "list[Observation]") -> None:
        for (index, frame), observations in pending.paired(settled):
            if frame:
                results.draw(index, frame, observations, pipeline.scene_to_frame)
            if recording.canvas:
                observations = [*map(recording.canvas.in_own_pixels, observations)]
            results.add(name, index, observations)
            for observation in observations:
                for animal in observation.animals:
                    states[animal.state] += 1
                for midline in observation.midlines:
                    numbers.add((observation.arena, midline.animal))

    slow = pipeline.method != USUAL or pipeline.late
    for index, frame in enumerate(frames_of(recording, 1 if slow else FRAMES_PER_REDRAW)):
        pending.add((index, frame if results.drawing else None))
        write(pipeline.update(*frame))
    write(pipeline.flush())
    results.add_events(name, index, pipeline.finish())
    shares = ", ".join(f"{state} {count / states.total():.1%}" for state, count in states.most_common())
    if pipeline.late:
        shares = f"worms: {len(numbers)}; {shares}" if numbers else "no worm was found"
    return summed_up(recording, index + 1, frame.time_s, shares)
