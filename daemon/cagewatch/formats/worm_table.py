"""Worms in the tracks table: from its batches to the rows that are measured, and back."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.behavior.tracks import NOWHERE, STATES, Layout
from cagewatch.behavior.worms import CM_DECIMALS, PX_DECIMALS, WIDTH_DECIMALS
from cagewatch.behavior.worms.rows import (
    HEAD_FIRST,
    HEAD_UNKNOWN,
    STRETCH_ROWS,
    WormRows,
    as_places,
    stretch_edges,
)
from cagewatch.errors import InputError
from cagewatch.formats.cells import Cells, Spelling
from cagewatch.formats.framing import LABELS, require_times
from cagewatch.formats.midlines import numbers_as_text
from cagewatch.formats.own_table import states_of
from cagewatch.values import MIDLINE_POINTS, Array

LINE = MIDLINE_POINTS, 2
HEADS = ("first", "assumed", "unknown")
LARGEST = 1e12  # A number beyond it stands for "unknown".


def read_rows(source: str, batches: Iterable[pa.Table]) -> Iterator[WormRows]:
    """The last frame of each batch waits for the next, which may have more of it."""
    waiting: dict[Layout, WormRows] = {}
    row = 2
    for whole in batches:
        for start in range(0, len(whole), STRETCH_ROWS):
            for rows in _arenas(source, whole.slice(start, STRETCH_ROWS), row + start):
                if rows.layout in waiting:
                    rows = WormRows.joined([waiting[rows.layout], rows])
                if (falls := np.diff(rows.time_s) < 0).any():
                    raise InputError(
                        f"{source}: time goes back after {rows.time_s[falls.argmax()]:.10g} s. Sort the rows "
                        "by time or, if these are several recordings, add a column video."
                    )
                last = int(rows.time_s.searchsorted(rows.time_s[-1]))
                waiting[rows.layout] = rows[np.arange(last, len(rows))]
                yield from (rows[part] for part in stretch_edges(rows.time_s[:last]))
        row += len(whole)
    yield from waiting.values()


def as_batch(rows: WormRows) -> pa.Table:
    """If they have no pixels, every length is in centimetres."""
    unit, nowhere = rows.layout.unit, np.full(len(rows), NOWHERE)
    decimals = CM_DECIMALS if unit == "cm" else PX_DECIMALS
    line = rows.midline + rows.shift[:, None]
    head, tail = (np.where(rows.head == HEAD_UNKNOWN, nowhere, line[:, end]) for end in (0, -1))
    places = {"{}_px": nowhere, f"{{}}_{unit}": rows.centre + rows.shift}
    places |= {f"nose_{{}}_{unit}": head, f"tail_{{}}_{unit}": tail, "{}_cm": rows.centre_cm}
    places["shift_{}_px"] = rows.shift
    columns = {"frame": rows.frame, "time_s": rows.time_s, "arena": pa.repeat(rows.layout.arena, len(rows))}
    columns["animal"] = pa.array(rows.animal, pa.string())
    for name, place in places.items():
        kept = place.round(CM_DECIMALS if name.endswith("cm") else PX_DECIMALS)
        columns |= {name.format("x"): kept.real, name.format("y"): kept.imag}
    columns |= {"state": pa.array([*map(str, STATES)]).take(rows.state), "confidence": rows.confidence}
    columns |= {
        "disturbed": rows.disturbed.astype(int),
        "time": rows.utc_s,
        "head": pa.array(HEADS).take(rows.head),
    }
    columns["midline_cm"] = _cells(rows.midline_cm.round(CM_DECIMALS))
    columns[f"midline_{unit}"] = _cells(line.round(decimals))
    columns[f"widths_{unit}"] = _cells(rows.widths.round(CM_DECIMALS if unit == "cm" else WIDTH_DECIMALS))
    columns["video"] = pa.repeat(rows.layout.video, len(rows))
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def midlines_cm(source: str, batch: pa.Table, px_per_cm: float) -> pa.Array:
    """The column for another scale."""
    columns = _Columns(source, batch, 2)
    lines = columns.line("midline_px") - np.nan_to_num(columns.place("shift_{}_px"))[:, None]
    texts = _cells((lines / px_per_cm).round(CM_DECIMALS))
    return pa.array([None if text == "[]" else text for text in texts], pa.string())


class _Columns(NamedTuple):
    source: str
    batch: pa.Table
    first_row: int

    def cells(self, name: str, usual: object = None) -> Cells:
        there = name in self.batch.column_names
        array = self.batch[name].combine_chunks() if there else pa.repeat(usual, len(self.batch))
        return Cells(array, self.source, name, self.first_row, Spelling("."))

    def place(self, name: str) -> Array:
        return self.cells(name.format("x")).numbers() + 1j * self.cells(name.format("y")).numbers()

    def line(self, name: str) -> Array:
        return as_places(_lists(self.cells(name), LINE), CM_DECIMALS)


def _cells(values: Array) -> list[str]:
    lists = np.stack([values.real, values.imag], axis=2) if np.iscomplexobj(values) else values
    whole = np.isfinite(values.sum(axis=1)).tolist()
    return [
        numbers_as_text(each.tolist()) if known else "[]" for each, known in zip(lists, whole, strict=True)
    ]


def _arenas(source: str, batch: pa.Table, first_row: int) -> Iterator[WormRows]:
    table = _Columns(source, batch, first_row)
    cells, place = table.cells, table.place
    unit = "px" if "midline_px" in batch.column_names else "cm"
    shift, time_s = np.nan_to_num(place("shift_{}_px")), cells("time_s").seconds()
    centre = place(f"{{}}_{unit}") - shift
    require_times(cells("time_s"), time_s, centre)
    (videos, video), (arenas, arena), (names, animal) = (cells(*label).names() for label in LABELS.items())
    heads, head = cells("head").names()
    columns = {
        "frame": np.nan_to_num(cells("frame").frames()).astype(np.int64),
        "utc_s": cells("time").seconds(),
        "disturbed": cells("disturbed").flags(),
        "state": states_of(cells("state", "seen"), time_s).astype(int),
        "confidence": cells("confidence").numbers(),
        "centre_cm": place("{}_cm"),
        "midline": table.line(f"midline_{unit}") - shift[:, None],
        "midline_cm": table.line("midline_cm"),
        "widths": _lists(cells(f"widths_{unit}"), LINE[:1]),
        "head": np.array([HEADS.index(name) if name in HEADS else HEAD_FIRST for name in heads])[head],
        "shift": shift,
    }
    group = video * len(arenas) + arena
    for code in np.unique(group).tolist():
        own = np.flatnonzero(group == code)
        layout = Layout(
            arenas[arena[own[0]]], (), unit="px" if unit == "px" else "cm", video=videos[video[own[0]]]
        )
        named = np.array(names, object)[animal[own]]
        yield WormRows.of(layout, named, time_s[own], centre[own], **{k: v[own] for k, v in columns.items()})


def _lists(cells: Cells, shape: tuple[int, ...]) -> Array:
    """Arrow reads the numbers five times as fast as a JSON parser, which is left to find a bad cell."""
    values, text = np.full((len(cells.array), *shape), np.nan), cells.array.cast(pa.string())
    rows = np.flatnonzero(pc.greater(pc.binary_length(text), 2).fill_null(False))
    with suppress(pa.ArrowInvalid):
        numbers = pc.split_pattern(text.take(rows), ",")
        if not np.any(pc.list_value_length(numbers).to_numpy() != values[0].size):
            flat = pc.ascii_trim(numbers.flatten(), "[] ").cast(pa.float64()).to_numpy()
            values[rows] = np.where(abs(flat) < LARGEST, flat, np.nan).reshape(-1, *shape)
            return values
    for row in rows.tolist():
        try:
            values[row] = np.array(json.loads(text[row].as_py()), float).reshape(shape)
        except (TypeError, ValueError, OverflowError, RecursionError):
            cells.refuse(
                row, f"is not a list of {' x '.join(map(str, shape))} numbers. Correct it, or write []."
            )
    return values
