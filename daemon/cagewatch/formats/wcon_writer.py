"""Writes WCON with one record for each animal. Rows wait in a scratch file, so that memory stays small."""

import json
import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from cagewatch.behavior.tracks import STATES, Tracks
from cagewatch.behavior.worms.rows import STRETCH_ROWS, WormRows
from cagewatch.errors import InputError
from cagewatch.formats.midlines import as_text, numbers_as_text
from cagewatch.values import Array, Observation

STANDARD = ("t", "x", "y", "cx", "cy", "head")
OWN = ("frame", "state", "confidence", "widths", "utc_s", "shift_x", "shift_y")
HEADS, STATE_NAMES = np.array(["L", None, "?"], object), np.array([*map(str, STATES)], object)
DECIMALS = 6
OWN_KEY, END = b',"@cagewatch":', b"\n]}\n"


class Identity(NamedTuple):
    video: str
    arena: str
    animal: str
    species: str


class WconTable:
    """Only what was measured is written, as other programs would take a predicted place for one."""

    def __init__(self, scratch: IO[bytes], with_cm: bool | None) -> None:
        self._scratch, self._with_cm = scratch, with_cm
        self._pieces: dict[Identity, list[Array]] = {}
        """For each stretch of an animal, where each field starts in the scratch file, and the last ends."""
        self._said: dict[Identity, set[str]] = {}
        self._heads: dict[Identity, set[str | None]] = {}
        self._waiting: dict[tuple[str, str], list[tuple[int, Observation]]] = {}
        self._held = self.rows = 0
        self._start_utc_s = math.nan

    def add(self, video: str, frame: int, observation: Observation) -> None:
        if observation.animals:
            self._waiting.setdefault((video, observation.arena), []).append((frame, observation))
            self._held += len(observation.animals)
        if self._held >= STRETCH_ROWS:
            self._flush()

    def add_rows(self, rows: WormRows, species: str) -> None:
        if not len(rows := rows if rows.known.all() else rows[rows.known]):
            return
        calibrated = bool(
            np.isfinite(rows.centre_cm).all() and (np.isnan(rows.midline) == np.isnan(rows.midline_cm)).all()
        )
        if self._with_cm is None:
            self._with_cm = calibrated
        if not calibrated if self._with_cm else rows.layout.unit == "cm":
            raise InputError(
                "only some of the positions are calibrated, and a WCON file has one unit. Give --px-per-cm, "
                "or choose some with --arena, --from or --to."
            )
        if not self.rows:
            self._start_utc_s = float(rows.utc_s[0] - rows.time_s[0])
        self.rows += len(rows)
        fields = self._fields(rows)
        for name, own in rows.by_animal():
            who, edges = Identity(rows.layout.video, rows.layout.arena, name, species), [self._scratch.tell()]
            for key in (*STANDARD, *OWN):
                values = fields[key][own]
                text = _spines(values, fields[f"c{key}"][own]) if key in ("x", "y") else _items(values)
                if key == "head":
                    self._heads.setdefault(who, set()).update(values)
                elif key == "frame" or values.dtype == object or (abs(values) > 0).any():
                    self._said.setdefault(who, set()).add(key)
                edges.append(edges[-1] + self._scratch.write(text.encode()))
            self._pieces.setdefault(who, []).append(np.array(edges))

    def write(self, file: IO[bytes]) -> None:
        self._flush()
        lengths = dict.fromkeys(("x", "y", "cx", "cy", "widths"), "mm" if self._with_cm else "px")
        tracker = {"name": "cagewatch", "version": version("cagewatch")}
        metadata: dict[str, Any] = {"software": {"tracker": tracker, "featureID": "@cagewatch"}}
        if 0 < self._start_utc_s < datetime(9999, 1, 1, tzinfo=UTC).timestamp():
            metadata["timestamp"] = datetime.fromtimestamp(self._start_utc_s, UTC).isoformat()
        top = {"units": {"t": "s", **lengths}, "metadata": metadata}
        file.write(json.dumps(top)[:-1].encode() + b', "data": [')
        for who, opening in zip(self._pieces, openings(self._pieces), strict=True):
            file.write(opening)
            self._write_record(file, who)
        file.write(END)

    def _flush(self) -> None:
        for (video, _), frames in self._waiting.items():
            species = "worm" if any(each.midlines for _, each in frames) else "rodent"
            self.add_rows(WormRows.observed(frames, video), species)
        self._waiting, self._held = {}, 0

    def _fields(self, rows: WormRows) -> dict[str, Array]:
        if self._with_cm:
            centre, line, shift = 10 * rows.centre_cm, 10 * rows.midline_cm, np.zeros(len(rows), complex)
            widths = rows.widths * 10 * rows.cm_per_unit()[:, None]
        else:
            shift = rows.shift
            centre, line, widths = rows.centre + shift, rows.midline + shift[:, None], rows.widths
        numbers = {"t": rows.time_s, "x": line.real, "y": line.imag, "cx": centre.real, "cy": centre.imag}
        numbers |= {"confidence": rows.confidence, "widths": widths, "utc_s": rows.utc_s}
        numbers |= {"shift_x": shift.real, "shift_y": shift.imag}
        texts = {"frame": rows.frame, "head": HEADS[rows.head], "state": STATE_NAMES[rows.state]}
        return {key: values.round(DECIMALS) for key, values in numbers.items()} | texts

    def _write_record(self, file: IO[bytes], who: Identity) -> None:
        for at, key in enumerate((*STANDARD, *OWN)):
            if key == OWN[0]:
                file.write(OWN_KEY + as_text(who._asdict())[:-1].encode())
            if key == "head" and len(heads := self._heads[who]) == 1:
                file.write(b"" if None in heads else b',"head":' + as_text(*heads).encode())
            elif key in STANDARD or key in self._said[who]:
                file.write(f',"{key}":'.encode())
                for number, edges in enumerate(self._pieces[who]):
                    self._scratch.seek(edges[at])
                    file.write((b"," if number else b"[") + self._scratch.read(edges[at + 1] - edges[at]))
                file.write(b"]")
        file.write(b"}}")


def openings(whos: Collection[Identity]) -> Iterator[bytes]:
    """How each record starts, on a line of its own. An id has only the parts that differ within the file."""
    parts = [at for at in (0, 1) if len({who[at] for who in whos}) > 1]
    taken: set[str] = set()
    for who in whos:
        name = "/".join([*(who[at] for at in parts), who.animal])
        while name in taken:
            name += "+"
        yield (b",\n" if taken else b"\n") + b'{"id":' + as_text(name).encode()
        taken.add(name)


def _items(values: Array) -> str:
    """A JSON list without its brackets."""
    if values.dtype == object:
        return as_text(values.tolist())[1:-1]
    if len(values) > 1 and np.isnan(values).all():  # Such as a rodent's widths.
        return ",".join([_items(values[:1])] * len(values))
    return numbers_as_text(values.tolist())[1:-1].replace("NaN", "null")


def _spines(points: Array, centres: Array) -> str:
    """The centre stands in for one that is not whole."""
    whole = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(whole):
        return f"[{_items(centres).replace(',', '],[')}]"
    cells = centres[:, None].tolist()
    for row, spine in zip(whole.tolist(), points[whole].tolist(), strict=True):
        cells[row] = spine
    return numbers_as_text(cells)[1:-1].replace("NaN", "null")


@contextmanager
def writing_wcon(path: Path, *, with_cm: bool | None = None) -> Iterator[WconTable]:
    """In millimetres if `with_cm`, else in pixels. None leaves that to the first rows."""
    with TemporaryFile(dir=path.parent) as scratch:
        table = WconTable(scratch, with_cm)
        yield table
        with path.open("wb") as file:
            table.write(file)


def write_wcon(stretches: Iterable[Tracks | WormRows], path: Path, source: str) -> int:
    """Returns the number of positions."""
    with writing_wcon(path) as table:
        for each in stretches:
            try:
                if isinstance(each, Tracks):
                    table.add_rows(WormRows.from_tracks(each), "rodent")
                else:
                    table.add_rows(each, "worm")
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
        if not table.rows:
            raise InputError(f"{source}: no animal is ever seen in it, so nothing was written.")
    return table.rows
