"""`cagewatch evaluate`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from cagewatch.cli.options import Kind, Points, Seed, kind_of, points_of
from cagewatch.errors import InputError

REPORT, RESULTS = "report.html", "results.json"
FOLDS = 5


def evaluate(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] MANIFEST",
            help="A table with tracks, animal and labels; before it, a model to score.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help=f"A folder for {REPORT} and {RESULTS}.")
    ] = None,
    kind: Kind = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=1000, help=f"Of animals.  [default: {FOLDS}]")
    ] = None,
    points: Points = None,
    seed: Seed = None,
) -> None:
    """Score a kind of model on held-out animals, or a trained model on labelled recordings."""
    *models, manifest = files
    if len(models) > 1:
        raise InputError(f"{len(files)} files are too many. Give a manifest, or a model and a manifest.")
    if models and (kind, folds, points, seed) != (None,) * 4:
        raise InputError(f"{models[0]} is scored as it is. Leave out --kind, --folds, --points and --seed.")
    from cagewatch.cli.videos import with_videos_tracked
    from cagewatch.formats.atomic import Draft, refuse_clashes
    from cagewatch.formats.manifest import read_manifest
    from cagewatch.learning.frames.evaluation import cross_validate, fold_count, score_model
    from cagewatch.learning.frames.model import load_frame_model
    from cagewatch.reports.evaluation import evaluation_page
    from cagewatch.reports.evaluation_tables import as_text
    from cagewatch.reports.page import make_folder, write_page
    from cagewatch.store.examples import read_dataset

    kind = kind_of(kind)
    model = load_frame_model(models[0]) if models else None
    entries = read_manifest(manifest, filled=["labels"])
    outputs = [out / REPORT, out / RESULTS] if out else []
    refuse_clashes(outputs, [*files, *(path for each in entries for path in (each.tracks, each.labels))])
    with ExitStack() as stack:
        folder = out / "tracks" if out else Path(stack.enter_context(TemporaryDirectory()))
        entries = with_videos_tracked(manifest, entries, folder)
        dataset = read_dataset(manifest, entries, points=points_of(points), like=model, for_scoring=True)
        if out:
            make_folder(out)
        drafts = [stack.enter_context(Draft(path)) for path in outputs]
        count = fold_count(dataset, folds or FOLDS)

        def begun(fold: int) -> None:
            print(f"Training fold {fold + 1} of {count}...", file=sys.stderr)

        result = (
            score_model(model, dataset) if model else cross_validate(dataset, kind, count, seed or 0, begun)
        )
        print(as_text(result))
        if out:
            page, numbers = drafts
            said = json.dumps(result.as_json(), indent=1, allow_nan=False)
            numbers.path.write_text(said + "\n", encoding="utf-8")
            title = " on ".join(path.name for path in files)
            write_page(evaluation_page(f"Evaluation of {title}", result), page, out / "figures")
            numbers.publish()
            print(f"The report is {out / REPORT}.", file=sys.stderr)
