"""`cagewatch adapt`."""

import csv
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.errors import InputError
from cagewatch.runtime import starting_up

if TYPE_CHECKING:
    from cagewatch.formats.manifest import Entry
    from cagewatch.learning.frames.model import FrameModel
    from cagewatch.learning.transfer.proposals import Proposal
    from cagewatch.learning.transfer.target import Target


def adapt(
    model: Annotated[Path, typer.Argument(help="From train, cohort or adapt.")],
    manifest: Annotated[
        Path, typer.Argument(help="The new recordings: a table with tracks, animal and any labels.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="The adapted model.")],
    label: Annotated[
        str | None, typer.Option(help="For a cohort's model: the column that names each recording's group.")
    ] = None,
    propose: Annotated[int, typer.Option(min=0, max=1000, help="How many stretches to label next.")] = 20,
    proposals: Annotated[
        Path | None, typer.Option(help="The CSV that lists them.  [default: OUT with .proposals.csv]")
    ] = None,
) -> None:
    """Carry a model to another rig or species, with a few labels or none, and say what to label next."""
    with starting_up():
        from cagewatch.cli.videos import with_videos_tracked
        from cagewatch.formats.atomic import Draft, refuse_clashes
        from cagewatch.formats.manifest import read_manifest
        from cagewatch.learning.classifying import load_any_model
        from cagewatch.learning.frames.model import FrameModel

        source = load_any_model(model)
        by_frame = isinstance(source, FrameModel)
        if by_frame and label:
            raise InputError(f"--label is for a cohort's model, and {model} is not one. Use a column labels.")
        if proposals and not by_frame:
            raise InputError(f"{model} judges whole recordings, so it proposes none. Leave out --proposals.")
        entries = read_manifest(manifest, label=label)
        proposals = (proposals or out.parent / f"{out.stem}.proposals.csv") if by_frame and propose else None
        read = [model, manifest, *(path for each in entries for path in (each.tracks, each.labels))]
        refuse_clashes([out, proposals], read)
        from cagewatch.learning.transfer import frame_models
        from cagewatch.learning.transfer.proposals import propose as choose
        from cagewatch.store.targets import read_targets
        from cagewatch.study.adapting import adapt_cohort_model

    with ExitStack() as stack:
        draft = stack.enter_context(Draft(out))
        listed = proposals and stack.enter_context(Draft(proposals))
        entries = with_videos_tracked(manifest, entries, out.parent / "tracks")
        if isinstance(source, FrameModel):
            start = _starting_point(source, entries)
            targets = read_targets(manifest, entries, start)
            print(f"Adapting to {len(targets)} of the new recordings...", file=sys.stderr)
            adapted, remarks = frame_models.adapt(start, targets)
            if start is not source:
                remarks.insert(0, "The keypoints differ, so the model's part for nose and tail base is used.")
            if listed:
                _write(listed.path, chosen := choose(adapted, targets, propose), targets)
        else:
            adapted, remarks = adapt_cohort_model(source, manifest, entries, label)  # type: ignore[assignment]
        if adapted is source:
            remarks.append(f"The source model is kept, as adapting would not help: {out} is a copy of it.")
            draft.path.write_bytes(model.read_bytes())
        else:
            remarks.append(f"The adapted model is {out}.")
            trained_on = f"{source.trained_on}, adapted to {manifest.name}"
            draft.path.write_bytes(replace(adapted, trained_on=trained_on).to_bytes())
        draft.publish()
        if listed:
            listed.publish()
            next_up = f"The stretches to label next are in {proposals}."
            remarks.append(next_up if chosen else "No stretch is left to label.")
    print(*remarks, sep="\n")


def _starting_point(model: "FrameModel", entries: "Sequence[Entry]") -> "FrameModel":
    from cagewatch.store.sources import entry_tracks

    if not model.portable:
        return model
    with suppress(InputError):  # Reading the tracks whole will list what is wrong with them.
        for entry in entries:
            for tracks in islice(entry_tracks(entry), 1):
                if not set(model.senses.points) <= set(tracks.layout.points):
                    return model.portable
    return model


def _write(path: Path, proposals: "Sequence[Proposal]", targets: "Sequence[Target]") -> None:
    from cagewatch.formats.tracks import inert

    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["tracks", "start_s", "stop_s", "animal", "arena", "guess", "doubt"])
        for each in proposals:
            target = targets[each.target]
            words = map(inert, (target.animal, target.tracks.layout.arena, each.guess))
            span_s = round(each.start_s, 3), round(each.stop_s, 3)
            table.writerow([target.path.resolve(), *span_s, *words, round(each.doubt, 2)])
