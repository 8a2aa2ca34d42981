"""Reads WCON, the worm trackers' common format: one file, a chain of them, or a zip archive."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cagewatch.errors import InputError
from cagewatch.formats.tables import explained
from cagewatch.formats.wcon_units import Unit, parse_unit
from cagewatch.values import Array

OURS = "@cagewatch"
MAX_MB = 1000  # Of JSON, in all the parts together. It is read whole, into 2.5 to 10 times as much memory.
LARGEST = 1e12  # Of a time or a place. Microseconds of more would not fit a whole number.
MAX_DEPTH = 20  # Of metadata and custom blocks. What lies deeper keeps its units.
HEADS = ("L", "R", "?", None)


class Record(NamedTuple):
    """One worm at some times, in seconds and the file's `unit`. A place is x + iy, and null is NaN."""

    id: str
    time_s: Array
    points: Array
    """Those of all its spines one after another, with origins added and any known head first."""
    counts: Array
    """How many points each time has."""
    centroid: Array
    head: Array
    """For each time, an index into HEADS: where the file had the head."""
    custom: dict[str, Any]

    @property
    def spines(self) -> list[Array]:
        return np.split(self.points, self.counts.cumsum()[:-1]) if len(self.counts) else []


class Wcon(NamedTuple):
    """What `units` names in the metadata and the custom blocks is converted as `Unit` says."""

    records: list[Record]
    unit: str
    """Of places: "mm" or "px"."""
    metadata: dict[str, Any]
    custom: dict[str, Any]

    def worm(self, name: str) -> dict[float, Array]:
        """Its spine at each time, in order. Of two at the same time, the later in the file holds."""
        own = (zip(r.time_s.tolist(), r.spines, strict=True) for r in self.records if r.id == name)
        return dict(sorted({t: spine for t, spine in chain(*own) if t == t}.items()))

    @property
    def start_utc_s(self) -> float:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            return datetime.fromisoformat(self.metadata["timestamp"]).timestamp()
        return np.nan


def read_wcon(path: str | os.PathLike[str]) -> Wcon:
    """With every part that `files` links to. Those must lie in the same folder."""
    paths, parts, left = [Path(path)], dict[str, Wcon](), int(MAX_MB * 1e6)
    met = {*paths}
    for each in paths:
        for name, size, document in _documents(each, left):
            left -= size
            parts[name] = _part(name, document)
            paths += [linked for linked in _links(each, name, document) if linked not in met]
            met.update(paths[len(met) :])
    ordered = [parts[name] for name in sorted(parts, key=lambda name: (len(name), name))]
    if len({part.unit for part in ordered}) > 1:
        raise InputError(f"{path}: some of its parts are in pixels and some are not. Give all one unit.")
    return Wcon(
        [record for part in ordered for record in part.records],
        ordered[0].unit,
        {key: value for part in reversed(ordered) for key, value in part.metadata.items()},
        {key: value for part in reversed(ordered) for key, value in part.custom.items()},
    )


def _documents(path: Path, left: int) -> Iterator[tuple[str, int, Any]]:
    def parsed(name: str, size: int, read: Any) -> tuple[str, int, Any]:
        nonlocal left
        if (left := left - size) < 0:
            raise InputError(
                f"{name}: WCON may have {MAX_MB} MB in all. Split the recording, or use its tracks table."
            )
        text = read()
        text = text.decode(json.detect_encoding(text), "surrogatepass")  # As `loads` does, but the bytes go.
        return name, size, json.loads(text, object_hook=_compact)

    with explained(path, ValueError, RuntimeError, zipfile.BadZipFile):
        if path.suffix.lower() != ".zip":
            yield parsed(str(path), path.stat().st_size, path.read_bytes)
            return
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if _is_part(Path(each.filename).name)]
            if not members:
                raise InputError(f"{path}: the archive holds no .wcon file. Give one that does.")
            for member in members:
                with archive.open(member) as file:
                    size = member.file_size
                    yield parsed(f"{path}: {member.filename!r}", size, lambda n=size, f=file: f.read(n))


def _is_part(name: str) -> bool:
    return name.lower().endswith((".wcon", ".json")) and not name.startswith("._")


def _compact(block: dict[str, Any]) -> dict[str, Any]:
    """Regular spines become arrays while the file is parsed, as lists take four times the memory."""
    for key in ("x", "y", "widths"):
        if isinstance(value := block.get(key), list) and len(value) > 1 and ("t" in block or key == "widths"):
            with suppress(TypeError, ValueError, OverflowError):
                block[key] = np.array(value, float)
    return block


def _links(path: Path, name: str, document: dict[str, Any]) -> list[Path]:
    """`current` is the file's name, or that part of it which `prev` and `next` replace."""
    files = document.get("files")
    if not isinstance(files, dict):
        return []
    current, found = files.get("current"), []
    partial = isinstance(current, str) and current and current in path.name
    before, _, after = path.name.rpartition(str(current)) if partial else ("", "", "")
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            if sum(_is_part(Path(member).name) for member in archive.namelist()) > 1:
                return []
    for links in (files.get("prev"), files.get("next")):
        for link in filter(None, links if isinstance(links, list) else [links]):
            linked = f"{before}{link}{after}"
            if not linked.isprintable() or {*linked} & {*"/\\:"} or not _is_part(linked.removesuffix(".zip")):
                raise InputError(
                    f"{name}: it links to {linked[:100]!r}, which is not the name of a WCON file beside it. "
                    'Correct or delete its "files".'
                )
            if not os.path.isfile(path.with_name(linked)):
                raise InputError(
                    f'{name}: its part {linked[:100]!r} is missing. Put it there, or delete its "files".'
                )
            found.append(path.with_name(linked))
    return list(dict.fromkeys(found))


def _part(name: str, document: Any) -> Wcon:
    if (
        not isinstance(document, dict)
        or not isinstance(document.get("units"), dict)
        or "data" not in document
    ):
        raise InputError(f'{name}: it is not WCON, which has "units" and "data". Export it again.')
    written, data = document["units"], document["data"]
    units = {key: unit for key, text in written.items() if (unit := parse_unit(text))}
    base = "mm" if "x" in units and units["x"].powers == {"mm": 1} else "px"
    for key in ("t", "x", "y", "ox", "oy", "cx", "cy"):
        if key not in written and len(key) > 1:
            units[key] = units[key[1]]
        fitting = [{"s": 1}] if key == "t" else [{base: 1}] + [{}] * (base == "px")
        if key not in units or units[key].powers not in fitting:
            raise InputError(
                f"{name}: the unit of {key}, {str(written.get(key))[:40]!r}, is not "
                + (
                    "a time. Write one such as s."
                    if key == "t"
                    else "a length, or not like x's. Write mm or px."
                )
            )
    records = data if isinstance(data, list) else [data]
    for number, record in enumerate(records, 1):
        try:
            records[number - 1] = _record(record, units)  # In place, so that the file is not held twice.
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{name}: record {number}: {str(error)[:150]}. Correct or delete it.") from None
    metadata = _converted(document.get("metadata"), units)
    return Wcon(records, base, metadata if isinstance(metadata, dict) else {}, _custom(document, units))


def _record(record: Any, units: dict[str, Unit]) -> Record:
    if not isinstance(record, dict) or not {"id", "t", "x", "y"} <= record.keys():
        raise ValueError("it lacks one of id, t, x and y")

    def scaled(key: str, values: Any) -> Array:
        try:
            numbers: Array = np.array(values, float, ndmin=1) * units[key].factor
        except (TypeError, ValueError):
            raise ValueError(f"{key} holds something other than numbers") from None
        if numbers.ndim > 1 or (abs(numbers) > LARGEST).any():
            raise ValueError(f"{key} is nested too deeply or holds a number beyond {LARGEST:g}")
        return numbers

    def each_time(key: str, values: Array) -> Array:
        if len(values) not in (1, len(time_s)):
            raise ValueError(f"it has {len(time_s)} times and {len(values)} of {key}")
        return np.broadcast_to(values, len(time_s))

    def pair(prefix: str, usual: float) -> Array:
        x, y = (each_time(key, scaled(key, record.get(key, usual))) for key in (f"{prefix}x", f"{prefix}y"))
        return x + 1j * y

    time_s = scaled("t", record["t"])
    (x, counts), (y, y_counts) = (_flat(record[key], len(time_s)) for key in "xy")
    if len(counts) != len(time_s) or not np.array_equal(counts, y_counts):
        raise ValueError("t, x and y differ in length")
    origin, heads = pair("o", 0.0), record.get("head")
    points = scaled("x", x) + 1j * scaled("y", y) + origin.repeat(counts)
    heads = [str(h)[:1].upper() if h else None for h in (heads if isinstance(heads, list) else [heads])]
    if not {*heads} <= {*HEADS}:
        raise ValueError("head is none of L, R and ?")
    head = each_time("head", np.array([*map(HEADS.index, heads)], int))
    at, ends = np.arange(len(points)), counts.cumsum()
    mirrored = (2 * ends - counts - 1).repeat(counts) - at
    points = points[np.where((head == HEADS.index("R")).repeat(counts), mirrored, at)]
    centroid = pair("c", np.nan) + origin
    return Record(str(record["id"]), time_s, points, counts, centroid, head, _custom(record, units))


def _flat(spines: Any, times: int) -> tuple[Any, Array]:
    """All the numbers, and how many each time has."""
    if not isinstance(spines, list | np.ndarray):
        spines = [spines]
    if times == 1 and len(spines) > 1 and np.ndim(spines[0]) == 0:  # A lone spine, as early writers had it.
        spines = [spines]
    if isinstance(spines, np.ndarray) and spines.ndim <= 2:
        return spines.ravel(), np.full(len(spines), spines[0].size)
    lists = [spine if isinstance(spine, list | np.ndarray) else [spine] for spine in spines]
    return [*chain.from_iterable(lists)], np.array([*map(len, lists)], int)


def _custom(block: dict[str, Any], units: dict[str, Unit]) -> dict[str, Any]:
    return {key: _converted(value, units) for key, value in block.items() if key.startswith("@")}


def _converted(value: Any, units: dict[str, Unit], unit: Unit | None = None, depth: int = 0) -> Any:
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return {
            key: each if key == "settings" else _converted(each, units, units.get(key), depth + 1)
            for key, each in value.items()
        }
    if isinstance(value, list) and depth < MAX_DEPTH and (unit or (value and isinstance(value[0], dict))):
        return [_converted(each, units, unit, depth + 1) for each in value]
    if unit and isinstance(value, int | float | np.ndarray):
        with suppress(OverflowError):
            return value * unit.factor + unit.offset
    return value
