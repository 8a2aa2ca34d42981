"""`cagewatch measure`."""

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from cagewatch.behavior.lights import Lights
    from cagewatch.behavior.scoring import Scoring
    from cagewatch.behavior.tracks import Layout, Tracks
    from cagewatch.behavior.worms.rows import WormRows
    from cagewatch.behavior.worms.scoring import WormScoring
    from cagewatch.formats.scores import BoutsTable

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
        raise InputError(f"--bin {bin_s:g}: give a length in seconds, of at least {SHORTEST_BIN_S:g}.")
    reading = Reading(config, camera, fps, px_per_cm, start, arena, first, last)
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


def score_source(
    path: Path,
    stretches: "Iterator[Tracks | WormRows]",
    reading: Reading,
    bin_s: float | None,
    lights: "Lights",
    bouts: "BoutsTable | None" = None,
    *,
    by_clock: bool = False,
) -> "Iterator[Scoring | WormScoring]":
    from cagewatch.behavior.lights import HOUR_S
    from cagewatch.behavior.scoring import Scoring

    scorings: dict[Layout, Any] = {}
    for tracks in stretches:
        layout, settings = tracks.layout, None
        if layout not in scorings:
            settings = reading.settings(path, layout)
        try:
            if settings:
                origin_utc_s = _origin(
                    tracks, lights, by_clock=by_clock or path.is_dir() or (bin_s or 0) >= HOUR_S
                )
                on_bout = bouts.writer(path, layout) if bouts else None
                kind = Scoring if layout.animals else _worm_scoring()
                scorings[layout] = kind(settings, layout, bin_s, origin_utc_s, on_bout)
            scorings[layout].add(tracks)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    for scoring in scorings.values():
        if not isinstance(scoring, Scoring):
            if scoring.head_assumed:
                print(f'{path}: it has no "head", so each spine is taken to start there.', file=sys.stderr)
        elif scoring.body_assumed and scoring.body > 0:
            assumed = f"{scoring.body:.3g} {scoring.layout.unit}"
            print(
                f"{path}: it does not give the body's length, so {assumed} is assumed. "
                "A scale, or body_cm or body_px among the config's rules, changes that.",
                file=sys.stderr,
            )
        yield scoring


def _worm_scoring() -> "type[WormScoring]":
    from cagewatch.behavior.worms.scoring import WormScoring

    return WormScoring


def _origin(tracks: "Tracks | WormRows", lights: "Lights", by_clock: bool) -> float:
    """Where dated bins count from: the first frame, or its day's start by the lights or the clock."""
    from cagewatch.behavior.lights import DAY_S, HOUR_S

    first = tracks.utc_s[:1]
    if math.isnan(first[0]):
        return 0.0
    if not by_clock:
        return float(first[0])
    since_s = lights.zeitgeber_h(first) * HOUR_S if lights.scheduled else lights.clock_s(first) % DAY_S
    return float(round(first[0] - since_s[0]))
