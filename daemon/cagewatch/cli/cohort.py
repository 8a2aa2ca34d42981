"""`cagewatch cohort`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from cagewatch.runtime import starting_up

REPORT, RESULTS, MODEL = "report.html", "results.json", "model.cagewatch"


def cohort(
    manifest: Annotated[Path, typer.Argument(help="A table with the columns tracks, animal and the label.")],
    label: Annotated[str, typer.Option(help="The column that names each recording's group.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help=f"The folder for {REPORT}, {RESULTS} and {MODEL}.")
    ],
    preset: Annotated[
        Literal["default", "thesis"], typer.Option(help="The histograms' settings for the answer.")
    ] = "default",
    permutations: Annotated[int, typer.Option(min=99, max=9999, help="Shuffles for the p-value.")] = 999,
) -> None:
    """Test whether groups of recordings differ in how the animals move, and train a model for live use."""
    with starting_up():
        from cagewatch.cli.videos import with_videos_tracked
        from cagewatch.formats.atomic import Draft, refuse_clashes
        from cagewatch.formats.manifest import read_manifest
        from cagewatch.study.inputs import check_design, read_cohort

        entries = read_manifest(manifest, label=label)
        check_design(manifest, entries, label)
        refuse_clashes(
            [out / REPORT, out / RESULTS, out / MODEL], [manifest, *(each.tracks for each in entries)]
        )
        from cagewatch.reports.cohort import cohort_page
        from cagewatch.reports.page import make_folder, write_page
        from cagewatch.study.answer import answer
        from cagewatch.study.contrasts import contrasts
        from cagewatch.study.live_model import live_model
        from cagewatch.study.results import results
        from cagewatch.study.thesis import thesis_tables

    entries = with_videos_tracked(manifest, entries, out / "tracks")
    group = read_cohort(manifest, entries, label, preset)
    make_folder(out)
    with ExitStack() as stack:
        page, numbers, model = (stack.enter_context(Draft(out / name)) for name in (REPORT, RESULTS, MODEL))
        print(f"Comparing {len(entries)} recordings...", file=sys.stderr)
        found, tables, differences = (
            answer(group, preset, permutations),
            thesis_tables(group),
            contrasts(group),
        )
        title = f"{manifest.name}, by {label}"
        live = live_model(group, title)
        said = results(found, label, live) | {"contrasts": differences.as_json(), "thesis": tables.as_json()}
        numbers.path.write_text(json.dumps(said, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        if live:
            model.path.write_bytes(live.model.to_bytes())
        write_page(cohort_page(title, group, found, tables, live, differences), page, out / "figures")
        numbers.publish()
        if live:
            model.publish()
    print(*found.statement, sep="\n")
    if not live:
        older = f" {out / MODEL} is of an earlier run." if (out / MODEL).exists() else ""
        print(f"Too little was observed to train a model for live use.{older}", file=sys.stderr)
    print(f"The report is {out / REPORT}.", file=sys.stderr)
