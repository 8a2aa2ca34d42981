"""The tracks table: its columns and rows, in whichever format the file's name asks for."""

import csv
import gzip
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any, Literal, cast

from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.formats.midlines import MIDLINE_COLUMNS, midline_cells
from cagewatch.formats.records import animal_cells
from cagewatch.values import Animal, Observation

WriteRows = Callable[[list[list[Any]]], None]
Format = Literal[".csv", ".csv.gz", ".parquet"]

FORMATS: tuple[Format, ...] = (".csv", ".csv.gz", ".parquet")
COLUMNS = ("frame", "time_s", "arena", *Animal._fields, "disturbed")
CM_COLUMNS = slice(COLUMNS.index("x_cm"), COLUMNS.index("y_cm") + 1)
GZIP_LEVEL = 4
FORMULA_STARTS = tuple("=+-@\t\r")
BATCH = 1024  # Formatting rows in a run, and not between frames, keeps both jobs in the processor's cache.


class TracksTable:
    """Takes observations as they come. `flush` writes the last of them."""

    def __init__(self, write: WriteRows, with_cm: bool, with_video: bool, with_midlines: bool) -> None:
        self._write, self._with_cm, self._with_video = write, with_cm, with_video
        self._with_midlines = with_midlines
        self._waiting: list[tuple[str, int, Observation]] = []

    def add(self, video: str, frame: int, observation: Observation) -> None:
        self._waiting.append((video, frame, observation))
        if len(self._waiting) >= BATCH or self._with_midlines:  # One observation may have hundreds of worms.
            self.flush()

    def flush(self) -> None:
        rows = []
        for video, frame, observation in self._waiting:
            midlines = {each.animal: each for each in observation.midlines}
            for animal in observation.animals:
                row = [frame, round(observation.time_s, 6), observation.arena, *animal_cells(animal)]
                row.append(int(observation.disturbed))
                if not self._with_cm:
                    del row[CM_COLUMNS]
                if self._with_midlines:
                    row += midline_cells(midlines.get(animal.animal))[: 2 + self._with_cm]
                rows.append([*row, _inert_path(video)] if self._with_video else row)
        self._waiting.clear()
        self._write(rows)


@contextmanager
def writing_tracks(
    draft: Draft | None, *, with_cm: bool, with_video: bool, with_midlines: bool = False
) -> Iterator[TracksTable]:
    """Without a draft, CSV goes to standard output."""
    columns = [name for name in COLUMNS if with_cm or name not in COLUMNS[CM_COLUMNS]]
    if with_midlines:
        columns += MIDLINE_COLUMNS[: 2 + with_cm]
    with _writer(draft, (*columns, "video") if with_video else columns) as write:
        table = TracksTable(write, with_cm, with_video, with_midlines)
        yield table
        table.flush()


def format_of(path: Path) -> Format:
    for known in FORMATS:
        if path.name.lower().endswith(known):
            return known
    raise InputError(f"{path}: unknown format. End the name in .csv, .csv.gz or .parquet.")


def _writer(draft: Draft | None, columns: Sequence[str]) -> AbstractContextManager[WriteRows]:
    if draft and format_of(draft.target) == ".parquet":
        from cagewatch.formats.parquet import writing_parquet

        return writing_parquet(draft.path, columns)
    return _writing_csv(draft, columns)


@contextmanager
def output_bytes(draft: Draft) -> Iterator[IO[bytes]]:
    """Packed, if its name says so. A gzip header names no file and no time, so that equal is equal."""
    with draft.path.open("wb") as file:
        if format_of(draft.target) == ".csv.gz":
            with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


@contextmanager
def csv_text(draft: Draft | None) -> Iterator[IO[str]]:
    """Standard output, or the draft."""
    if draft is None:
        yield sys.stdout
        return
    with output_bytes(draft) as file, io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
        yield text


@contextmanager
def _writing_csv(draft: Draft | None, columns: Sequence[str]) -> Iterator[WriteRows]:
    with csv_text(draft) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        yield writer.writerows


def _inert_path(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f"./{path}" if path.startswith(FORMULA_STARTS) else path


def inert(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
