"""Positions by frame and animal: of a working file with its edits applied, or of any tracks file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.annotation.edits import Run, corrections
from cagewatch.annotation.workfile import NUMBERS, WorkFile
from cagewatch.arena import UNNAMED
from cagewatch.behavior.tracks import ABSENT, HIDDEN, SEEN, STATES
from cagewatch.errors import InputError
from cagewatch.formats.tracks import COLUMNS
from cagewatch.store.sources import open_rows
from cagewatch.values import Array

PERSON, TRACKER = "person", "tracker"
BLOCK_FRAMES = 4096
KEPT = ("body_px", "shift_x_px", "shift_y_px", "disturbed")
"""Where a person has corrected the tracker, the rest of its row was about something else."""


def corrected(work: WorkFile, run: Run) -> dict[str, Array]:
    """Like `WorkFile.tracked`, but by animal, and with the flags `by_person`."""
    track, by_person, place = corrections(work.places(run), run, len(work.about.animals))
    columns = {name: np.take_along_axis(cells, track, 1) for name, cells in work.tracked(run).items()}
    placed = np.isfinite(place)
    own = {"x_px": place.real, "y_px": place.imag, "confidence": placed}
    own["state"] = np.where(placed, SEEN, HIDDEN)
    for name in columns.keys() - KEPT:
        columns[name] = np.where(by_person, own.get(name, np.nan), columns[name])
    return columns | {"by_person": by_person}


def corrected_table(work: WorkFile, times_s: Array) -> Iterator[pa.Table]:
    """The tracks table, with the column `source`."""
    for first in range(0, len(times_s), BLOCK_FRAMES):
        columns = corrected(work, (first, min(first + BLOCK_FRAMES, len(times_s))))
        frame, animal = np.indices(columns["state"].shape).reshape(2, -1)
        flat = {name: cells.ravel() for name, cells in columns.items()}
        source = np.where(flat["by_person"], PERSON, TRACKER)
        arrays = {name: pa.array(flat[name], from_pandas=True) for name in NUMBERS} | {
            "frame": first + frame,
            "time_s": times_s[first + frame].round(6),
            "arena": pa.repeat(work.about.arena, len(frame)),
            "animal": pa.array(work.about.animals).take(animal),
            "state": pa.array([*map(str, STATES)]).take(flat["state"]),
            "disturbed": (flat["disturbed"] > 0).astype(int),
            "source": pa.array(source, mask=~flat["by_person"] & (flat["state"] == ABSENT)),
        }
        yield pa.table({name: arrays[name] for name in (*COLUMNS, "source") if name in arrays})


@dataclass(frozen=True)
class PositionRows:
    """Some rows of a table about one arena. `numbers` has all of NUMBERS, and `state` indexes STATES."""

    arena: str
    frame: Array
    animal: Array
    state: Array
    source: Array
    numbers: dict[str, Array]

    @classmethod
    def of(cls, batch: pa.Table, path: Path) -> "PositionRows":
        def texts(name: str, usual: str) -> Array:
            cells = (
                batch[name].cast("string") if name in batch.column_names else pa.nulls(len(batch), "string")
            )
            coded = pc.dictionary_encode(pa.chunked_array(cells.fill_null(usual)).combine_chunks())
            return np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()]  # type: ignore[no-any-return]

        def numbers(name: str) -> Array:
            known = name in batch.column_names
            return batch[name].cast("float64").to_numpy() if known else np.full(len(batch), np.nan)

        if "x_px" not in batch.column_names or not (numbers("frame") >= 0).all():
            raise InputError(f"{path}: it lacks frames or pixels. Give tracks with frame, x_px and y_px.")
        said, state = texts("state", ""), np.where(np.isnan(numbers("x_px")), ABSENT, SEEN)
        for index, name in enumerate(STATES):
            state[said == str(name)] = index
        return cls(
            texts("arena", UNNAMED)[0],
            numbers("frame").astype(int),
            texts("animal", "0"),
            state,
            texts("source", ""),
            {name: numbers(name) for name in NUMBERS},
        )


def read_rows(path: Path, arena: str | None) -> Iterator[PositionRows]:
    """In the picture's own pixels, and by frame, so that no clock has to agree with another."""
    if path.is_dir():
        raise InputError(f"{path}: it is a folder. Give a tracks file, as `cagewatch track` writes.")
    arenas, videos, found = set[str](), set[str](), False
    for batch in open_rows(path, fps=1):
        for name, seen in (("arena", arenas), ("video", videos)):
            seen.update(map(str, pc.unique(batch[name]).to_pylist()) if name in batch.column_names else ())
        if len(videos) > 1:
            raise InputError(f"{path}: it has several videos. Track this one by itself.")
        if arena is None and len(arenas) > 1:
            raise InputError(f"{path}: it has several arenas ({_some(arenas)}). Choose one with --arena.")
        if arena is not None and "arena" in batch.column_names:
            batch = batch.filter(pc.equal(batch["arena"].cast("string"), arena))
        if len(batch):
            found = True
            yield PositionRows.of(batch, path)
    if not found:
        fault = f"no arena {arena}, only {_some(arenas)}" if arenas else "no rows"
        raise InputError(f"{path}: it has {fault}. Give the tracks of this video and arena.")


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names))[:200]
