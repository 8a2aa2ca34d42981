"""`cagewatch rhythms`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.cli.reading import (
    Arenas,
    CameraOption,
    ConfigOption,
    From,
    PxPerCm,
    Reading,
    Start,
    To,
    TracksFps,
)

if TYPE_CHECKING:
    from cagewatch.formats.rhythm_tables import RhythmSubject


def rhythms(
    sources: Annotated[list[Path], typer.Argument(help="Data directories, or tracks files.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help=".csv, .csv.gz or .parquet; else CSV is printed.")
    ] = None,
    activity: Annotated[
        Path | None, typer.Option(help="Also write the activity in each five minutes, in a like format.")
    ] = None,
    px_per_cm: PxPerCm = None,
    fps: TracksFps = None,
    config: ConfigOption = None,
    camera: CameraOption = None,
    start: Start = None,
    arena: Arenas = None,
    first: From = None,
    last: To = None,
) -> None:
    """Each animal's daily rhythm: stability, variability, L5, M10, period, onset and dark share."""
    reading = Reading(config, camera, fps, px_per_cm, start, arena, first, last)
    from cagewatch.formats.atomic import Draft, refuse_clashes
    from cagewatch.formats.batches import write_batches
    from cagewatch.formats.rhythm_tables import activity_table, rhythm_table
    from cagewatch.formats.tracks import format_of

    for path in filter(None, (out, activity)):
        format_of(path)
    refuse_clashes([out, activity], [*sources, config])
    with ExitStack() as stack:
        draft, activity_draft = (
            stack.enter_context(Draft(path)) if path else None for path in (out, activity)
        )
        subjects = [subject for path in dict.fromkeys(sources) for subject in _subjects(path, reading)]
        if activity_draft:
            write_batches(map(activity_table, subjects), activity_draft)
        write_batches([rhythm_table(subjects)], draft)
        for each in filter(None, (draft, activity_draft)):
            each.publish()


def _subjects(path: Path, reading: Reading) -> "Iterator[RhythmSubject]":
    from cagewatch.behavior.activity import BIN_S, Activity
    from cagewatch.behavior.lights import DAY_S
    from cagewatch.behavior.rhythms import DAYS_FOR_PERIOD, DAYS_FOR_STABILITY
    from cagewatch.behavior.scoring import Scoring
    from cagewatch.cli.scoring import score_source
    from cagewatch.formats.rhythm_tables import RhythmSubject
    from cagewatch.formats.scores import source_name

    lights, remarks = reading.config(path).lights.build(), set()
    for scoring in score_source(path, reading.rodents(path), reading, BIN_S, lights, by_clock=True):
        assert isinstance(scoring, Scoring)
        layout = scoring.layout
        for animal, columns in zip(layout.animals, scoring.finish(), strict=True):
            activity = Activity.of(columns)
            if round(activity.watched_s.sum() / DAY_S, 1) < DAYS_FOR_PERIOD:
                remarks.add(
                    f"levels and onset need one whole day, stability and variability {DAYS_FOR_STABILITY}, "
                    f"and the period {DAYS_FOR_PERIOD}; with fewer they are empty"
                )
            if not activity.dated:
                remarks.add("it has no dates, so times of day are empty. --start gives them")
            elif not lights.scheduled:
                remarks.add("zeitgeber time and the dark share need a --config with [lights]")
            yield RhythmSubject(source_name(path, layout), layout.arena, animal, activity, lights)
    for remark in sorted(remarks):
        print(f"{path}: {remark}.", file=sys.stderr)
