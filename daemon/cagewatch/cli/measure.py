"""`cagewatch measure`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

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
from cagewatch.errors import InputError

SHORTEST_BIN_S, LONGEST_BIN_S = 0.01, 1e9


def measure(
    tracks: Annotated[list[Path], typer.Argument(help="Tracks files, ours or others', or data directories.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help=".csv, .csv.gz or .parquet; else CSV is printed.")
    ] = None,
    bin_s: Annotated[
        float | None, typer.Option("--bin", help="Seconds in each row; by default the whole recording.")
    ] = None,
    bouts: Annotated[Path | None, typer.Option(help="Also write each bout and zone visit, as .csv.")] = None,
    px_per_cm: PxPerCm = None,
    fps: TracksFps = None,
    config: ConfigOption = None,
    camera: CameraOption = None,
    start: Start = None,
    arena: Arenas = None,
    first: From = None,
    last: To = None,
) -> None:
    """Distance, speed, immobility, sleep, zones and more, in a row for each animal and bin.

    For worms: signed speed, reversals, omega turns, coils, body shape and contacts.
    """
    if bin_s is not None and not SHORTEST_BIN_S <= bin_s <= LONGEST_BIN_S:
        raise InputError(
            f"--bin {bin_s:g}: give a length in seconds, from {SHORTEST_BIN_S:g} to {LONGEST_BIN_S:,.0f}."
        )
    reading = Reading(config, camera, fps, px_per_cm, start, arena, first, last)
    from cagewatch.cli.scoring import score_source
    from cagewatch.formats.atomic import Draft, refuse_clashes
    from cagewatch.formats.batches import write_batches
    from cagewatch.formats.scores import BoutsTable, scores_table
    from cagewatch.formats.tracks import format_of

    if out:
        format_of(out)
    refuse_clashes([out, bouts], [*tracks, config])
    with ExitStack() as stack:
        draft, bouts_draft = (stack.enter_context(Draft(path)) if path else None for path in (out, bouts))
        with ExitStack() as writing:
            bouts_table = BoutsTable(bouts_draft, writing) if bouts_draft else None
            lights = {path: reading.config(path).lights.build() for path in tracks}
            scored = (
                (path, lights[path], each)
                for path in lights
                for each in score_source(
                    path, reading.animals(path), reading, bin_s, lights[path], bouts_table
                )
            )
            table = scores_table(scored)
        write_batches([table], draft)
        for each in filter(None, (draft, bouts_draft)):
            each.publish()
