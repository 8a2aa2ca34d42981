"""`cagewatch classify`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.cli.reading import Arenas, CameraOption, ConfigOption, From, PxPerCm, Reading, To, TracksFps

if TYPE_CHECKING:
    from cagewatch.behavior.tracks import Layout
    from cagewatch.formats.atomic import Draft
    from cagewatch.learning.classifying import Answers


def classify(
    model: Annotated[Path, typer.Argument(help="From train, adapt or cohort.")],
    tracks: Annotated[Path, typer.Argument(help="A tracks file, ours or another's, or a data directory.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help=".csv, .csv.gz or .parquet; else CSV is printed.")
    ] = None,
    bouts: Annotated[Path | None, typer.Option(help="Also write each bout, as a labels file (.csv).")] = None,
    fps: TracksFps = None,
    px_per_cm: PxPerCm = None,
    config: ConfigOption = None,
    camera: CameraOption = None,
    arena: Arenas = None,
    first: From = None,
    last: To = None,
) -> None:
    """The behavior in every frame, and the probability of each."""
    reading = Reading(config, camera, fps, px_per_cm, None, arena, first, last)
    from cagewatch.formats.answers import AnswersTable
    from cagewatch.formats.atomic import Draft, refuse_clashes
    from cagewatch.formats.batches import write_batches
    from cagewatch.formats.tracks import format_of
    from cagewatch.learning.classifying import classified, load_any_model
    from cagewatch.learning.model import CohortModel

    if out:
        format_of(out)
    refuse_clashes([out, bouts], [model, tracks, config])
    loaded = load_any_model(model)
    behaviors, per_animal = (
        (loaded.classes, True)
        if isinstance(loaded, CohortModel)
        else (loaded.task.behaviors, loaded.task.per_animal)
    )
    with ExitStack() as stack:
        draft, bouts_draft = (stack.enter_context(Draft(path)) if path else None for path in (out, bouts))
        answers = classified(loaded, reading.tracks(tracks), tracks)
        if bouts_draft:
            answers = _with_bouts(answers, bouts_draft, tracks, behaviors, per_animal)
        table = AnswersTable(behaviors, per_animal)
        rows = write_batches(map(table.batch, answers), draft)
        for each in filter(None, (draft, bouts_draft)):
            each.publish()
    if table.unanswered:
        why = (
            "the column withheld says why"
            if isinstance(loaded, CohortModel)
            else "no animal could be judged there"
        )
        print(f"{tracks}: {table.unanswered:,} of {rows:,} rows have no behavior: {why}.", file=sys.stderr)


def _with_bouts(
    answers: "Iterable[Answers]", draft: "Draft", source: Path, behaviors: Sequence[str], per_animal: bool
) -> "Iterator[Answers]":
    """Passes the answers on, and writes their bouts."""
    from cagewatch.behavior.scoring import Bout
    from cagewatch.formats.scores import BoutsTable
    from cagewatch.formats.tracks import inert
    from cagewatch.learning.frames.bouts import BoutEdge, BoutEdges

    def write(layout: "Layout", edges: list[BoutEdge]) -> None:
        write_bout = table.writer(source, layout if per_animal else replace(layout, animals=("",)))
        for subject, behavior, start_s, stop_s in edges:
            if stop_s is not None and stop_s > start_s:
                write_bout(Bout(subject, inert(behavior), None, start_s, stop_s))

    with ExitStack() as stack:
        table, arenas = BoutsTable(draft, stack), dict["Layout", BoutEdges]()
        for each in answers:
            edges = arenas.setdefault(each.tracks.layout, BoutEdges(behaviors))
            write(each.tracks.layout, edges.update(each.tracks.time_s, each.active))
            yield each
        for layout, edges in arenas.items():
            write(layout, edges.finish())
