"""What `cagewatch measure` writes: the table of measures, and that of bouts."""

import csv
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cagewatch.behavior.lights import Lights
from cagewatch.behavior.scoring import Bout, Scoring
from cagewatch.behavior.tracks import Layout
from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.formats.file_names import legible
from cagewatch.formats.tracks import inert

if TYPE_CHECKING:
    from cagewatch.behavior.worms.scoring import WormScoring

DECIMALS, WORM_DECIMALS = 4, 6


def scores_table(scored: "Iterable[tuple[Path, Lights, Scoring | WormScoring]]") -> pa.Table:
    """A column that only some of the tracks have is empty for the others."""
    tables, parameters = [], []
    for path, lights, scoring in scored:
        layout, said = scoring.layout, _parameters(scoring)
        if isinstance(scoring, Scoring):
            animals, decimals = [*zip(layout.animals, scoring.finish(), strict=True)], DECIMALS
        else:
            animals, decimals = [*scoring.finish()], WORM_DECIMALS
            if not animals:
                print(f"{path}: no worm is ever seen in {layout.arena}.", file=sys.stderr)
        for animal, columns in animals:
            rows, utc_s = len(columns["start_s"]), columns.pop("start_utc_s")
            names = {"tracks": source_name(path, layout), "arena": layout.arena, "animal": animal}
            arrays = {name: pa.repeat(text, rows) for name, text in names.items()}
            if np.isfinite(utc_s).all():
                arrays["start_utc"] = pa.array(
                    np.rint(utc_s * 1000).astype(np.int64), pa.timestamp("ms", "UTC")
                )
                if lights.scheduled:
                    arrays["zeitgeber_h"] = pa.array(lights.zeitgeber_h(utc_s).round(DECIMALS))
            numbers = {
                name: pa.array(each.round(decimals), from_pandas=True) for name, each in columns.items()
            }
            tables.append(pa.table(arrays | numbers))
            # Once for each animal: in every bin it would make the table many times as large.
            parameters += [pa.array([said]), pa.nulls(rows - 1, pa.string())]
    if not tables:
        raise InputError("there is no animal to measure, so nothing was written. Check the tracking.")
    table = pa.concat_tables(tables, promote_options="default")
    return table.append_column("parameters", pa.chunked_array(parameters))


class BoutsTable:
    """In the order in which the bouts ended. It is also a labels file."""

    def __init__(self, draft: Draft, stack: ExitStack) -> None:
        if draft.target.suffix.lower() != ".csv":
            raise InputError(f"{draft.target}: unknown format. End the name in .csv.")
        file = stack.enter_context(draft.path.open("w", encoding="utf-8", newline=""))
        self._writer = csv.writer(file, lineterminator="\n")
        self._writer.writerow(("tracks", "arena", "animal", "start_s", "stop_s", "behavior", "zone"))

    def writer(self, path: Path, layout: Layout) -> Callable[[Bout], None]:
        source, animals = (
            (inert(source_name(path, layout)), inert(layout.arena)),
            [*map(inert, layout.animals)],
        )

        def write(bout: Bout) -> None:
            animal = inert(bout.animal) if isinstance(bout.animal, str) else animals[bout.animal]
            self._writer.writerow((*source, animal, bout.start_s, bout.stop_s, bout.kind, bout.name))

        return write


def source_name(path: Path, layout: Layout) -> str:
    name = legible(path)
    return f"{name}: {layout.video}" if layout.video else name


def _parameters(scoring: "Scoring | WormScoring") -> str:
    settings = scoring.settings
    if isinstance(scoring, Scoring):
        rules = {
            f"body_{scoring.layout.unit}": round(scoring.body, 2) if scoring.body > 0 else None,
            "body_assumed": scoring.body_assumed,
            **{name: value for name, value in asdict(settings.rules).items() if not name.startswith("body_")},
        }
    else:
        rules = scoring.parameters()
    said = {
        "cagewatch": version("cagewatch"),
        **rules,
        "preset": settings.preset,
        "zones": {
            zone.name: {
                "by": zone.by,
                "shelter": zone.shelter,
                "bounds": np.round(zone.shape.bounds, 1).tolist(),
            }
            for zone in settings.zones
        },
    }
    return json.dumps(said, ensure_ascii=False)
