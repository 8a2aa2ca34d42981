"""Tables as people save them: text with any usual separator, workbooks and Parquet, a block at a time."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from cagewatch.errors import InputError, needing
from cagewatch.formats.cells import Cells, Spelling, decimal_mark

SEPARATORS = "\t;,| "  # Of two that fit equally, the earlier is less likely to be part of a cell.
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
HEAD_ROWS = 200
MAX_LINE = 1 << 20
MAX_LINES_IN_CELL = 100
MAX_WORKBOOK_MB = 200
BLOCK_CHARACTERS = 1 << 21
BLOCK_ROWS = 50_000

Block = dict[int, Cells]
"""Some rows of a table, by the column's place."""


@dataclass(frozen=True)
class Table:
    name: str
    """The file, and the sheet if there are several."""
    head: list[list[str]]
    """The first rows, title and header among them, without spaces round the cells."""
    read: Callable[[int, int, Sequence[int]], Iterator[list[pa.Array]]]
    """Given the rows to skip, the width and the columns wanted."""
    sheet: str = ""

    @property
    def widest_row(self) -> list[str]:
        """What was probably meant as the header, for a message."""
        return max(self.head, key=lambda row: sum(map(bool, row)), default=[])

    def find(self, is_header: Callable[[list[str]], object]) -> int | None:
        """The first row whose cells, as `key` spells them, are accepted."""
        return next((at for at, row in enumerate(self.head) if is_header([*map(key, row)])), None)

    def blocks(self, names: Sequence[str], start: int, wanted: Sequence[int]) -> Iterator[Block]:
        """The rows from `start` on, blank ones too, under a header of these names."""
        mark = decimal_mark(pa.array([cell for row in self.head[start:] for cell in row], pa.string()))
        spellings = {column: Spelling(mark) for column in wanted}
        row = start + 1
        for arrays in self.read(start, len(names), [*spellings]):
            yield {
                column: Cells(array, self.name, names[column], row, spelling)
                for (column, spelling), array in zip(spellings.items(), arrays, strict=True)
            }
            row += len(arrays[0])


@lru_cache(maxsize=8192)  # Each reader in turn looks for its header among the same cells.
def key(name: str) -> str:
    """One spelling for a column's name: `Time (s)`, `timeS` and `TIME_S` are all `time_s`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z](?:[a-z]|\b|_))", " ", name)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def only_column(table: Table, header: int, names: Sequence[str]) -> int | None:
    """The column of the first of these keys that the header has."""
    keys = [*map(key, table.head[header])]
    for name in names:
        if keys.count(name) > 1:
            raise InputError(f"{table.name}: it has the column {name} twice. Rename one.")
        if name in keys:
            return keys.index(name)
    return None


def open_tables(path: Path) -> Iterator[Table]:
    """The one table of a file, or each sheet of a workbook."""
    if path.suffix.lower() in WORKBOOKS:
        yield from _sheets(path)
    elif path.suffix.lower() == ".parquet":
        with _parquet(path) as file:
            names = file.schema_arrow.names
        yield Table(str(path), [names], partial(_parquet_blocks, path))
    else:
        yield _text_table(path)


@contextmanager
def explained(path: Path, *others: type[Exception]) -> Iterator[None]:
    """Words the errors of a file that is missing, cut short or not what its name says."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, zlib.error, csv.Error, pa.ArrowException, *others) as error:
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"{path}: it is damaged or not what its name says ({cause}). Copy or export it again."
        ) from None


@contextmanager
def _text(path: Path) -> Iterator[TextIO]:
    """What is not Unicode is refused only where it matters, and not in a title or an unused column."""
    with explained(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")


def _text_table(path: Path) -> Table:
    with _text(path) as file:
        lines = [*islice(iter(partial(file.readline, MAX_LINE), ""), HEAD_ROWS)]
        if not any(map(str.strip, lines)):
            raise InputError(f"{path}: it is empty. Export it again.")
        if any("\0" in line or len(line) == MAX_LINE for line in lines):
            raise InputError(f"{path}: it is not a table. Give a .csv, .tsv, .txt, .xlsx or .parquet file.")
        separator = max(SEPARATORS, key=partial(_rows_alike, lines))
        head = [[*map(str.strip, row)] for row in _split(lines, separator)]
    return Table(str(path), head, partial(_text_blocks, path, separator))


def _split(lines: Sequence[str] | TextIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows_alike(lines: list[str], separator: str) -> float:
    """How many rows a separator cuts into the same number of cells. Spaces are a last resort."""
    try:
        widths = Counter(len(row) for row in _split(lines, separator) if len(row) > 1)
    except csv.Error:
        return 0
    return max(widths.values(), default=0) / (4 if separator == " " else 1)


def _text_blocks(
    path: Path, separator: str, skip: int, width: int, wanted: Sequence[int]
) -> Iterator[list[pa.Array]]:
    names = [*map(str, range(width))]
    options = (
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=8 * BLOCK_CHARACTERS),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[column] for column in wanted],
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    with _text(path) as file:
        done = len([*islice(_split(file, separator), skip)])
        while text := _whole_rows(file):
            try:
                if separator == " " or ('"' in text and f'{separator} "' in text):
                    raise pa.ArrowInvalid("Arrow does not skip spaces")
                parsed = arrow_csv.read_csv(pa.py_buffer(text.encode()), *options)
                arrays = [pa.concat_arrays(c.chunks) if c.num_chunks > 1 else c.chunk(0) for c in parsed]
            except pa.ArrowInvalid:  # Rows of several lengths, which only the slower reader takes.
                rows = [*_split(io.StringIO(text), separator)]
                for number, row in enumerate(rows, done + 1):
                    if any(map(str.strip, row[width:])):
                        raise InputError(
                            f"{path}: row {number} has {len(row)} cells and the header {width}. Name every "
                            f"column, and put quotes round a cell that holds {separator!r}."
                        ) from None
                arrays = _columns(rows, wanted)
            done += len(arrays[0])
            yield arrays


def _whole_rows(file: TextIO) -> str:
    text = file.read(BLOCK_CHARACTERS) + file.readline(MAX_LINE)
    in_quotes, rest = '"' in text and text.count('"') % 2, list[str]()
    while in_quotes and len(rest) < MAX_LINES_IN_CELL:
        rest.append(file.readline(MAX_LINE))
        in_quotes = not rest[-1].count('"') % 2
    return text + "".join(rest)


def _columns(rows: Sequence[Sequence[object]], wanted: Sequence[int]) -> list[pa.Array]:
    return [
        pa.array([_spelt(row[column]) or None if column < len(row) else None for row in rows], pa.string())
        for column in wanted
    ]


def _spelt(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _sheets(path: Path) -> Iterator[Table]:
    with needing("formats"):
        from python_calamine import CalamineError, CalamineWorkbook

    def blocks(
        rows: list[list[object]], skip: int, _: int, wanted: Sequence[int]
    ) -> Iterator[list[pa.Array]]:
        for start in range(skip, len(rows), BLOCK_ROWS):
            yield _columns(rows[start : start + BLOCK_ROWS], wanted)

    with explained(path, CalamineError):
        if path.stat().st_size > MAX_WORKBOOK_MB * 1e6:
            raise InputError(f"{path}: a workbook may have {MAX_WORKBOOK_MB} MB. Export it as text.")
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for sheet in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(sheet, load_merged_cells=False)
            rows: list[Any] = cells.to_python(skip_empty_area=False)
            sheet = sheet if len(workbook.sheet_names) > 1 else ""
            name = f"{path}, sheet {sheet}" if sheet else str(path)
            yield Table(name, [[*map(_spelt, row)] for row in rows[:HEAD_ROWS]], partial(blocks, rows), sheet)


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    with (
        explained(path),
        path.open("rb") as opened,
        pq.ParquetFile(opened, pre_buffer=False, buffer_size=1 << 20) as file,
    ):
        yield file


def _parquet_blocks(path: Path, _skip: int, _width: int, wanted: Sequence[int]) -> Iterator[list[pa.Array]]:
    with _parquet(path) as file:
        names = [file.schema_arrow.names[column] for column in wanted]
        for batch in file.iter_batches(BLOCK_ROWS, columns=names, use_threads=False):
            yield [batch[name] for name in names]
