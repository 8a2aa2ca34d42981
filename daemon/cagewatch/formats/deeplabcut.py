"""Reads DeepLabCut's tracks of one animal or many, as CSV or HDF5."""

import pickletools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cagewatch.arena import UNNAMED
from cagewatch.behavior.tracks import NOWHERE, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.formats.framing import AnimalRows, Who, framed, require_times
from cagewatch.formats.hdf5 import texts
from cagewatch.formats.poses import posed, require_fps, unplaced
from cagewatch.formats.tables import Table, key
from cagewatch.values import Array

LEAST_LIKELIHOODS = (0.6, 0.1)  # Of a point, which is DeepLabCut's own `pcutoff`, and of a guess.
COORDS = ("x", "y", "likelihood")
BLOCK_ROWS = 10_000
NO_ANIMAL = "single"  # The individual that holds the points of which there is only one, such as corners.


def header_of(table: Table) -> int | None:
    """The last row of the header."""
    return table.find(lambda keys: keys[:1] == ["coords"])


def read_table(table: Table, header: int, fps: float | None) -> Iterator[Tracks]:
    levels = {key(row[0]): row for row in table.head[: header + 1] if row}
    if "bodyparts" not in levels:
        raise InputError(f"{table.name}: it has no row bodyparts. Give the file as DeepLabCut wrote it.")
    coords = levels["coords"]
    labels = [*zip(levels.get("individuals", ["0"] * len(coords)), levels["bodyparts"], coords, strict=False)]
    wanted = [at for at, label in enumerate(labels) if at and label[2].lower() in COORDS]
    names = ["frame", *(f"{point} {coord}" for _, point, coord in labels[1:])]

    def blocks() -> Iterator[tuple[Array, Array, Array]]:
        for block in table.blocks(names, header + 1, [0, *wanted]):
            frame, values = block[0].frames(), np.stack([block[at].numbers() for at in wanted], axis=1)
            require_times(block[0], frame, np.fmax.reduce(values, axis=1))
            rows = np.flatnonzero(np.isfinite(frame))
            yield block[0].first_row + rows, frame[rows], values[rows]

    return _tracks(table.name, [labels[at] for at in wanted], blocks(), require_fps(table.name, fps))


def is_hdf5(file: Any) -> bool:
    return any("pandas_type" in group.attrs for group in file.values())


def read_hdf5(source: str, file: Any, fps: float | None) -> Iterator[Tracks]:
    """Of a pandas frame in either of its layouts, fixed or table."""
    rate, group = require_fps(source, fps), next(g for g in file.values() if "pandas_type" in g.attrs)
    if "table" in group:
        fields = [name for name in group["table"].dtype.names if name.startswith("values_block")]
        index, values = group["table"].fields("index"), [group["table"].fields(name) for name in fields]
        labels = [label for name in fields for label in _labels_in(group["table"].attrs[f"{name}_kind"])]
    else:
        parts = [f"block{part}" for part in range(group.attrs["nblocks"])]
        index, values = group["axis1"], [group[f"{part}_values"] for part in parts]
        labels = [label for part in parts for label in _levels(group, f"{part}_items")]
    if not labels or any(len(label) not in (3, 4) for label in labels) or index[:1].dtype.kind not in "iuf":
        raise InputError(f"{source}: it is not DeepLabCut's tracks of a video. Give those.")

    def blocks() -> Iterator[tuple[Array, Array, Array]]:
        for start in range(0, len(index), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block = np.column_stack([part[rows] for part in values]).astype(float)
            yield start + 1 + np.arange(len(block)), index[rows], block

    return _tracks(source, [("0", *label[1:])[-3:] for label in labels], blocks(), rate)


def _levels(group: Any, name: str) -> Iterator[tuple[str, ...]]:
    levels = [
        np.array(texts(group[f"{name}_level{level}"]), object)[group[f"{name}_label{level}"][()]]
        for level in range(group.attrs.get(f"{name}_nlevels", 0))
    ]
    return zip(*levels, strict=True)


def _labels_in(pickled: bytes) -> Iterator[tuple[str, ...]]:
    """The tuples of texts in a pickle. Its opcodes are only listed: loading it would run what it says."""
    memo: dict[object, str] = {}
    label: list[str] = []
    for opcode, argument, _ in pickletools.genops(bytes(pickled)):
        if opcode.name in ("UNICODE", "STRING"):
            label.append(str(argument))
        elif opcode.name == "GET":
            label.append(memo[argument])
        elif opcode.name == "PUT" and label:
            memo[argument] = label[-1]
        elif opcode.name == "TUPLE":
            yield tuple(label)
            label.clear()
        elif opcode.name not in ("MARK", "LIST", "PUT", "APPEND", "STOP"):
            raise ValueError("its column names are not plain text")


def _tracks(
    source: str, labels: Sequence[Sequence[str]], blocks: Iterable[tuple[Array, Array, Array]], fps: float
) -> Iterator[Tracks]:
    """`labels` are each column's animal, point and coordinate. A block is row numbers, frames and values."""
    columns = {(animal, point, coord.lower()): at for at, (animal, point, coord) in enumerate(labels)}
    if len(columns) < len(labels):
        raise InputError(f"{source}: it has a body part twice. Rename one, or add a row individuals.")
    found = [(a, p) for a, p, coord in columns if coord == "x" and (a, p, "y") in columns]
    found = [each for each in found if each[0].lower() != NO_ANIMAL]
    if not found:
        raise InputError(
            f"{source}: it has no animal with an x and a y. Give DeepLabCut's tracks of a video."
        )
    animals, points = (tuple(dict.fromkeys(names)) for names in zip(*found, strict=True))

    def rows() -> Iterator[AnimalRows]:
        for row, frame, values in blocks:
            places = np.full((len(animals), len(frame), len(points), 2), NOWHERE)
            for animal, point in found:
                x, y, likelihood = (columns.get((animal, point, name)) for name in COORDS)
                unsure = False if likelihood is None else values[:, likelihood, None] < LEAST_LIKELIHOODS
                place = np.where(unsure, NOWHERE, (values[:, x] + 1j * values[:, y])[:, None])
                places[animals.index(animal), :, points.index(point)] = place
            shared = {"row": row, "time_s": frame / fps, "frame": frame.astype(np.int64)}
            each = zip(animals, places, strict=True) if len(frame) else ()
            yield AnimalRows(
                source, {Who("", UNNAMED, animal): shared | {"points": own} for animal, own in each}
            )

    return posed(
        unplaced(
            Layout(UNNAMED, layout.animals, points),
            stretch["frame"],
            fps,
            *np.moveaxis(stretch["points"], 3, 0),
        )
        for layout, stretch in framed(rows())
    )
