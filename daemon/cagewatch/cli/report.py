"""`cagewatch report`."""

import sys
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
from cagewatch.errors import InputError

if TYPE_CHECKING:
    from cagewatch.behavior.tracks import Layout
    from cagewatch.reports.survey import Survey

MAX_ANIMALS = 100  # On one page.


def report(
    source: Annotated[Path, typer.Argument(help="A tracks file, ours or another's, or a data directory.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The page, as .html.")],
    figures: Annotated[
        Path | None,
        typer.Option(help="The folder for the SVG files.  [default: OUT-figures, beside the page]"),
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
    """One page with the results, figures and methods of a recording or an experiment."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report is a web page. Give it a name that ends in .html.")
    reading = Reading(config, camera, fps, px_per_cm, start, arena, first, last)
    from cagewatch.formats.atomic import Draft, refuse_clashes

    figures = figures or out.with_name(f"{out.stem}-figures")
    refuse_clashes([out, figures], [source, config])
    with Draft(out) as draft:
        surveys = _survey(source, reading)
        from cagewatch.reports.page import write_page
        from cagewatch.reports.recording import recording_page

        written = write_page(recording_page(source.absolute().name, surveys), draft, figures)
    print(f"{out}, and {len(written)} figures in {figures}", file=sys.stderr)


def _survey(path: Path, reading: Reading) -> "list[Survey]":
    from cagewatch.reports.survey import Survey

    lights = reading.config(path).lights.build()
    surveys: dict[Layout, Survey] = {}
    for tracks in reading.rodents(path):
        layout = tracks.layout
        settings = None if layout in surveys else reading.settings(path, layout)
        try:
            if settings:
                surveys[layout] = Survey(settings, layout, lights)
                if sum(len(each.animals) for each in surveys) > MAX_ANIMALS:
                    raise InputError(
                        f"a report holds at most {MAX_ANIMALS} animals. Choose some with --arena."
                    )
            surveys[layout].add(tracks)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    for survey in surveys.values():
        survey.finish()
    return list(surveys.values())
