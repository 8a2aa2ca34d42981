"""Writes a working file as the tables that other commands read: tracks, bouts and a manifest for `train`."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cagewatch.annotation.positions import corrected_table
from cagewatch.annotation.workfile import WorkFile
from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.formats.batches import write_batches
from cagewatch.formats.tracks import FORMATS
from cagewatch.values import Array

LONGEST_NAME = 200  # Bytes, which leaves room for the endings.


class TablePaths(NamedTuple):
    tracks: Path
    labels: Path
    manifest: Path

    @classmethod
    def named(cls, folder: Path, name: str, suffix: str) -> "TablePaths":
        name = name.strip().removesuffix(suffix)
        plain = name.isprintable() and not {*name} & {*"/\\"} and 0 < len(name.encode()) <= LONGEST_NAME
        if not plain or name[0] == ".":
            raise InputError(f"{name[:60]!r} cannot be a file's name. Give a short one, without a folder.")
        if suffix not in FORMATS:
            raise InputError(f"{suffix}: unknown format. Choose among {', '.join(FORMATS)}.")
        return cls(*(folder / f"{name}{end}" for end in (suffix, ".labels.csv", ".manifest.csv")))


def write_tables(work: WorkFile, times_s: Array, targets: TablePaths, animal: str) -> None:
    """With labels and a manifest if anything is labelled, or if older ones would be left to mislead."""
    step_s = np.median(np.diff(times_s)) if len(times_s) > 1 else 1.0
    edges_s, names = np.append(times_s, times_s[-1] + step_s).round(6).tolist(), work.about.animals
    overview = work.overview()
    found = [
        (edges_s[first], edges_s[stop], behavior, None if who is None else names[who])
        for first, stop, behavior, who in overview.bouts()
    ]
    paths = [f"./{path.name}" for path in targets[:2]]  # So that no name is taken for a formula.
    spans = [(*paths, animal, edges_s[first], edges_s[stop]) for first, stop in overview.labelled()]
    with ExitStack() as stack:
        drafts = [stack.enter_context(Draft(targets.tracks))]
        write_batches(corrected_table(work, times_s), drafts[0])
        for path, columns, rows in (
            (targets.labels, ("start_s", "stop_s", "behavior", "animal"), found),
            (targets.manifest, ("tracks", "labels", "animal", "from_s", "to_s"), spans),
        ):
            if spans or path.exists():
                drafts.append(stack.enter_context(Draft(path)))
                _write(drafts[-1], columns, rows)
        for draft in drafts:
            draft.publish()


def _write(draft: Draft, columns: tuple[str, ...], rows: Iterable[tuple[Any, ...]]) -> None:
    if not write_batches(
        [pa.Table.from_pylist([dict(zip(columns, row, strict=True)) for row in rows])], draft
    ):
        draft.path.write_text(",".join(columns) + "\n")
