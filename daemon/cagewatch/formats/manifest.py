"""Reads a manifest: a table with a row for each recording of a study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, isnan
from os.path import exists, realpath
from pathlib import Path

from cagewatch.errors import InputError
from cagewatch.formats.cells import Cells
from cagewatch.formats.mistakes import Mistakes, case_clashes
from cagewatch.formats.tables import Table, key, open_tables

OURS = ("tracks", "animal", "labels", "fps", "px_per_cm", "from_s", "to_s")
MAX_ROWS = 10_000


@dataclass(frozen=True)
class Entry:
    row: int
    """As a spreadsheet numbers it."""
    tracks: Path
    animal: str
    labels: Path | None
    fps: float | None
    px_per_cm: float | None
    from_s: float | None
    to_s: float | None
    groups: Mapping[str, str]
    """The other columns, by their names as `tables.key` spells them."""

    @property
    def span_s(self) -> tuple[float, float]:
        return -inf if self.from_s is None else self.from_s, inf if self.to_s is None else self.to_s


def read_manifest(path: Path, *, filled: Sequence[str] = (), label: str | None = None) -> list[Entry]:
    """InputError lists every mistake, one on each line.

    Each row must have `tracks`, `animal` and the columns in `filled`. `label` names a column of classes.
    """
    table, header = _table(path)
    names = table.head[header]
    keys = [*map(key, names)]
    needed = [*dict.fromkeys(("tracks", "animal", *map(key, [*filled, label] if label else filled)))]
    mistakes, present = Mistakes(), ", ".join(filter(None, names))
    for name in needed:
        if name not in keys:
            mistakes.add(f"{table.name}: it has no column {name}. Add it; the columns are {present}.")
    for name in dict.fromkeys(name for name in keys if name and keys.count(name) > 1):
        mistakes.add(f"{table.name}: it has the column {name} twice. Rename one.")
    entries = []
    for row, cells in _rows(table, header, {name: at for at, name in enumerate(keys) if name}):
        values: dict[str, object] = dict.fromkeys(OURS)
        for name, cell in cells.items():
            with mistakes.noted():
                if not (text := cell.texts()[0]) and name in needed:
                    cell.refuse(0, "is empty. Fill it in.")
                values[name] = (
                    (READERS[name](cell, path.parent) if text else None) if name in READERS else text
                )
        groups = {name: str(values.pop(name, "")) for name in cells if name not in OURS}
        entries.append(Entry(row, groups=groups, **values))  # type: ignore[arg-type]
    for mistake in _clashes(entries, key(label) if label else None):
        mistakes.add(f"{table.name}: {mistake}")
    mistakes.raise_any()
    return entries


def _table(path: Path) -> tuple[Table, int]:
    for table in open_tables(path):
        for wanted in (all, any):
            header = table.find(lambda keys, test=wanted: test(name in keys for name in OURS[:2]))  # type: ignore[misc]
            if header is not None:
                return table, header
    raise InputError(
        f"{path}: it has no columns tracks and animal. Give a manifest, with a row for each file."
    )


def _rows(table: Table, header: int, columns: dict[str, int]) -> Iterator[tuple[int, dict[str, Cells]]]:
    """Each cell by itself, so that one mistake hides no other."""
    count = 0
    for block in table.blocks(table.head[header], header + 1, [*columns.values()]):
        first_row = next(iter(block.values())).first_row
        for at, row in enumerate(zip(*(cells.array.to_pylist() for cells in block.values()), strict=True)):
            if any(cell is not None and str(cell).strip() for cell in row):
                if (count := count + 1) > MAX_ROWS:
                    raise InputError(f"{table.name}: a manifest may have {MAX_ROWS:,} rows. Split the study.")
                own = {name: block[column] for name, column in columns.items()}
                yield first_row + at, {name: cells.only(at) for name, cells in own.items()}


def _file(cell: Cells, folder: Path) -> Path:
    path = folder / str(cell.array[0]).strip().replace("\\", "/")  # Its accents stay as the disk has them.
    if not exists(path):
        cell.refuse(0, f"is not there. Correct it; paths count from {folder.absolute()}.")
    return path


def _positive(cell: Cells, _: Path) -> float | None:
    if (value := float(cell.numbers()[0])) <= 0:
        cell.refuse(0, "must be above 0. Correct it, or leave the cell empty.")
    return None if isnan(value) else value


def _seconds(cell: Cells, _: Path) -> float | None:
    return None if isnan(value := float(cell.seconds()[0])) else value


READERS: dict[str, Callable[[Cells, Path], object]] = {
    **dict.fromkeys(("tracks", "labels"), _file),
    **dict.fromkeys(("fps", "px_per_cm"), _positive),
    **dict.fromkeys(("from_s", "to_s"), _seconds),
}


def _clashes(entries: list[Entry], label: str | None) -> Iterator[str]:
    if not entries:
        yield "it has no rows. Add one for each recording."
    rows: dict[object, int] = {}
    for entry in entries:
        if (entry.from_s or 0) >= entry.span_s[1]:
            yield f"row {entry.row}: from_s is not before to_s. Swap or correct them."
        same = entry.tracks and realpath(entry.tracks), entry.animal, entry.from_s, entry.to_s
        if same[0] and (first := rows.setdefault(same, entry.row)) != entry.row:
            yield f"row {entry.row} has the tracks and animal of row {first}. Delete one."
    columns = {"animal": [entry.animal for entry in entries]}
    if label and label not in OURS:
        columns[label] = [entry.groups.get(label, "") for entry in entries]
        if len(classes := {*columns[label]} - {""}) == 1:
            yield f"every {label} is {classes.pop()!r}. Give at least two groups."
    for column, names in columns.items():
        for other, name in case_clashes(filter(None, names)):
            yield f"{column} has {other!r} and {name!r}: one or two? Spell them alike, or apart."
