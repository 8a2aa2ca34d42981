"""Reads the tracks table, as `track` and `export` write it and as the store gives it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.behavior.tracks import NOSE, STATES, TAIL, Layout, Tracks
from cagewatch.formats.cells import Cells, Spelling
from cagewatch.formats.framing import LABELS, OF_FRAMES, AnimalRows, by_animal, framed, require_times
from cagewatch.formats.parquet import TYPES
from cagewatch.formats.poses import usual_length
from cagewatch.formats.tables import Table, key, only_column
from cagewatch.formats.tracks import COLUMNS
from cagewatch.values import DECIMALS, Array

NEEDED = {"time_s", "x_px", "y_px"}
NUMBERS = tuple(DECIMALS)
USED = ("frame", "time_s", "time", "disturbed", "state", *LABELS, *NUMBERS)
KNOWN_TYPES = dict.fromkeys((*COLUMNS, "time"), "float64") | TYPES | {"disturbed": "int64"}


def header_of(table: Table) -> int | None:
    """None unless the table is ours. One without our states is read as any other table is."""
    header = table.find(lambda keys: NEEDED | {"state"} <= {*keys})
    if header is None:
        return None
    column = [*map(key, table.head[header])].index("state")
    states = {row[column].lower() for row in table.head[header + 1 :] if len(row) > column} - {""}
    return header if not states or states & {*STATES} else None


def read(table: Table, header: int) -> Iterator[Tracks]:
    found = {name: at for name in USED if (at := only_column(table, header, [name])) is not None}
    blocks = table.blocks(table.head[header], header + 1, [*found.values()])
    return _tracks(_rows({name: block[at] for name, at in found.items()}) for block in blocks)


def read_batches(source: str, batches: Iterable[pa.Table]) -> Iterator[Tracks]:
    def blocks() -> Iterator[AnimalRows]:
        row = 1
        for batch in batches:
            names = [name for name in USED if name in batch.column_names]
            yield _rows({n: Cells(batch[n].combine_chunks(), source, n, row, Spelling(".")) for n in names})
            row += len(batch)

    return _tracks(blocks())


def typed_batches(table: Table, header: int) -> Iterator[pa.Table]:
    """Every column, with ours under their own names and types and the others as they are."""
    ours = {at: name for name in KNOWN_TYPES if (at := only_column(table, header, [name])) is not None}
    names = {at: ours.get(at, name) for at, name in enumerate(table.head[header]) if name}
    for name in names.values():
        only_column(table, header, [key(name)])
    kinds, at = dict[str, str | None](KNOWN_TYPES), only_column(table, header, ["animal"])
    animals = [row[at] for row in table.head[header + 1 :] if at is not None and len(row) > at]
    if not animals or not all(re.fullmatch(r"0?|[1-9]\d{0,8}", animal) for animal in animals):
        kinds["animal"] = "string" if animals else None  # They have names, or Parquet says what they are.
    for block in table.blocks(table.head[header], header + 1, [*names]):
        batch = pa.table({name: _typed(block[at], kinds.get(name)) for at, name in names.items()})
        if batch["time_s"].null_count:
            clock = next(block[at] for at, name in ours.items() if name == "time_s")
            require_times(clock, batch["time_s"].to_numpy(), batch["x_px"].to_numpy())
            batch = batch.filter(batch["time_s"].is_valid())
        yield batch


def as_batch(tracks: Tracks) -> pa.Table:
    """Of another tracker's tracks. If they have no pixels, every length is in centimetres."""
    layout, shape = tracks.layout, tracks.centre.shape
    places = {f"{{}}_{layout.unit}": tracks.centre, "{}_cm": tracks.centre_cm}
    places |= {f"{point}_{{}}_{layout.unit}": tracks.point(point) for point in (NOSE, TAIL)}
    columns = {
        "frame": tracks.frame[:, None],
        "time_s": tracks.time_s[:, None].round(6),
        "animal": np.arange(shape[1]),
        "state": tracks.state,
        **{name.format("x"): place.real for name, place in places.items()},
        **{name.format("y"): place.imag for name, place in places.items()},
        "heading_deg": tracks.heading_deg,
        "confidence": tracks.confidence,
        f"body_{layout.unit}": tracks.body,
        "body_change": tracks.body_change,
        "disturbed": tracks.disturbed[:, None].astype(int),
    }
    if layout.y_up:
        columns["y_up"] = np.array(1)
    if np.isfinite(tracks.utc_s).any():
        columns["time"] = tracks.utc_s[:, None]
    arrays = {
        name: pa.array(np.broadcast_to(values, shape).ravel().round(DECIMALS.get(name, 6)), from_pandas=True)
        for name, values in columns.items()
    }
    arrays["animal"] = pa.array(layout.animals).take(arrays["animal"])
    arrays["state"] = pa.array([*map(str, STATES)]).take(arrays["state"])
    arrays |= {name: pa.repeat(getattr(layout, name), tracks.centre.size) for name in ("arena", "video")}
    return pa.table({name: arrays[name] for name in dict.fromkeys((*COLUMNS, *arrays)) if name in arrays})


def calibrated(batch: pa.Table, px_per_cm: float) -> pa.Table:
    columns = dict(zip(batch.column_names, batch.columns, strict=True))
    columns.pop("midline_cm", None)  # It would be of another scale.
    for axis in "xy":
        shift = columns[name].fill_null(0) if (name := f"shift_{axis}_px") in columns else 0
        place_cm = pc.divide(pc.subtract(columns[f"{axis}_px"], shift), float(px_per_cm))
        columns[f"{axis}_cm"] = pc.round(place_cm, DECIMALS["x_cm"])
    return pa.table(columns)


def states_of(cells: Cells, time_s: Array) -> Array:
    """As indices into STATES. A row without a time is blank, and gets -1."""
    names, codes = cells.names()
    known = [STATES.index(name) if name in STATES else -1 for name in map(str.lower, names)]
    states: Array = np.array(known, np.int8)[codes]
    if (strange := (states < 0) & np.isfinite(time_s)).any():
        cells.refuse(int(strange.argmax()), f"is not a state. Write one of {', '.join(STATES)}.")
    return states


def _typed(cells: Cells, kind: str | None) -> pa.Array:
    if kind is None or (cells.array.type == kind and kind != "string"):
        return cells.array
    if kind == "string":
        names, codes = cells.names()
        return pa.array([name or None for name in names], kind).take(codes)
    if key(cells.column) == "disturbed":
        return pa.array(cells.flags()).cast(kind)
    return pa.array(cells.seconds(), from_pandas=True).cast(kind, safe=False)


def _rows(block: Mapping[str, Cells]) -> AnimalRows:
    clock = block["time_s"]
    columns = {name: block[name].numbers() for name in NUMBERS if name in block}
    columns |= {"time_s": clock.seconds(), "row": clock.first_row + np.arange(len(clock.array))}
    require_times(clock, columns["time_s"], columns["x_px"])
    if "frame" in block:
        columns["frame"] = np.nan_to_num(block["frame"].frames()).astype(np.int64)
    if "time" in block:
        columns["utc_s"] = block["time"].seconds()
    if "disturbed" in block:
        columns["disturbed"] = block["disturbed"].flags()
    columns["state"] = states_of(block["state"], columns["time_s"])
    labels = [block.get(name, usual) for name, usual in LABELS.items()]
    return AnimalRows(clock.source, by_animal(columns, labels, columns["x_px"]))


def _tracks(blocks: Iterable[AnimalRows]) -> Iterator[Tracks]:
    lengths: dict[Layout, Array] = {}
    for layout, columns in framed(blocks):
        of_frames = {name: columns[name] for name in OF_FRAMES if name in columns}
        unknown = dict.fromkeys(NUMBERS, np.broadcast_to(np.nan, columns["state"].shape))
        tracks = Tracks.from_columns(layout, columns=unknown | columns, **of_frames)
        if np.isnan(tracks.body).all():  # The table lacks the column.
            if layout not in lengths or np.isnan(lengths[layout]).any():
                lengths[layout] = usual_length(tracks.point(NOSE), tracks.point(TAIL))
            tracks = replace(tracks, body=np.broadcast_to(lengths[layout], tracks.body.shape))
        yield tracks
