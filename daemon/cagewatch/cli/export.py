"""`cagewatch export`."""

import sys
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cagewatch.cli.reading import Arenas, From, Moment, PxPerCm, Reading, Start, To, TracksFps
from cagewatch.errors import InputError
from cagewatch.runtime import allow_pandas

if TYPE_CHECKING:
    from cagewatch.formats.atomic import Draft

SUFFIXES = {
    "table": (".csv", ".csv.gz", ".parquet"),
    "deeplabcut": (".csv",),
    "nwb": (".nwb",),
    "wcon": (".wcon",),
}


def export(
    source: Annotated[
        Path, typer.Argument(help="A data directory, or tracks of ours or of another tracker.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help=".csv, .csv.gz, .parquet, .nwb or .wcon; else CSV is printed."),
    ] = None,
    kind: Annotated[
        Literal["table", "deeplabcut", "dlc", "nwb", "wcon"] | None,
        typer.Option(
            "--format", case_sensitive=False, help="By default a table, or NWB or WCON if the name ends so."
        ),
    ] = None,
    arena: Arenas = None,
    first: From = None,
    last: To = None,
    table: Annotated[
        Literal["positions", "events", "summaries", "gaps", "settings"],
        typer.Option(help="Which table of a data directory."),
    ] = "positions",
    fps: TracksFps = None,
    px_per_cm: PxPerCm = None,
    start: Start = None,
) -> None:
    """Write stored data or tracks as a table, DeepLabCut CSV, NWB or WCON. The daemon may be running."""
    reading = Reading(None, None, fps, px_per_cm, start, arena, first, last)
    written = _format(kind, out)
    if not source.exists():
        raise InputError(f"{source}: no such file or folder. Name a data directory or a tracks file.")
    if table != "positions" and not (source.is_dir() and written == "table"):
        raise InputError(
            f"{source}: only a data directory has {table}, and only as a table. Leave out --table."
        )
    from cagewatch.formats.atomic import Draft, refuse_clashes

    refuse_clashes([out], [source])
    with Draft(out) if out else nullcontext() as draft:
        if written == "table":
            summary = _write_table(source, table, reading, draft)
        elif written == "nwb" and draft:
            allow_pandas()
            from cagewatch.formats.nwb import write_nwb

            summary = f"{write_nwb(reading.tracks(source), draft.path, str(source))} frames"
        elif written == "wcon" and draft:
            from cagewatch.formats.wcon_writer import write_wcon

            summary = f"{write_wcon(reading.animals(source), draft.path, str(source))} positions"
        else:
            summary = _write_deeplabcut(source, reading, draft)
        if draft:
            draft.publish()
    print(summary, file=sys.stderr)


def _format(asked: str | None, out: Path | None) -> str:
    name = out.resolve().name.lower() if out else ".csv"
    named = next((kind for kind in ("nwb", "wcon") if name.endswith(SUFFIXES[kind])), "table")
    kind = "deeplabcut" if asked == "dlc" else asked or named
    if not name.endswith(SUFFIXES[kind]):
        endings = SUFFIXES[kind] if asked else SUFFIXES["table"] + SUFFIXES["nwb"] + SUFFIXES["wcon"]
        cause = f"not a name for --format {asked}" if asked else "unknown format"
        raise InputError(
            f"{out or 'standard output'}: {cause}. Give -o a name that ends in {' or '.join(endings)}."
        )
    return kind


def _write_table(source: Path, table: str, reading: Reading, draft: "Draft | None") -> str:
    from cagewatch.formats.batches import write_batches
    from cagewatch.store.selecting import Selection, from_store
    from cagewatch.store.sources import open_rows

    if reading.start:
        raise InputError(f"{source}: --start would change nothing in a table. Leave it out, or write .nwb.")
    first, last, span = reading.span(source)
    selection = Selection(reading.arenas or (), *span)
    if table != "positions":
        batches = from_store(source, table, selection)
    else:
        batches = open_rows(source, fps=reading.fps, px_per_cm=reading.px_per_cm, selection=selection)
    chosen = _described("from", first) + _described("to", last)
    if not (rows := write_batches(batches, draft)):
        remedy = " Choose a wider span; in a data directory, seconds count from 1970." if chosen else ""
        raise InputError(f"{source}: it has no {table}{chosen}, so nothing was written.{remedy}")
    return f"{rows} rows of {table}{chosen}"


def _write_deeplabcut(source: Path, reading: Reading, draft: "Draft | None") -> str:
    from cagewatch.formats.deeplabcut_writer import write_deeplabcut

    with draft.path.open("wb") if draft else nullcontext(sys.stdout.buffer) as file:
        frames, fps = write_deeplabcut(reading.tracks(source), file, str(source))
    return f"{frames} frames" + (f", at {fps:.6g} a second: the file itself does not say" if fps else "")


def _described(word: str, moment: Moment | None) -> str:
    if moment is None:
        return ""
    if moment.dated:
        return f" {word} {datetime.fromtimestamp(moment.seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f" {word} {moment.seconds} s"
