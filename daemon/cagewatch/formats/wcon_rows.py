"""From what a WCON file holds to the rows that are measured."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cagewatch.arena import UNNAMED
from cagewatch.behavior.tracks import ABSENT, NOSE, NOWHERE, SEEN, STATES, TAIL, Layout, Tracks
from cagewatch.behavior.worms.rows import HEAD_FIRST, HEAD_UNKNOWN, HEAD_UNSTATED, WormRows, stretch_edges
from cagewatch.errors import InputError
from cagewatch.formats.poses import stretch_frames
from cagewatch.formats.wcon import LARGEST, OURS, Record, read_wcon
from cagewatch.values import MIDLINE_POINTS, Array

HEAD_BY_SIDE = np.array([HEAD_FIRST, HEAD_FIRST, HEAD_UNKNOWN, HEAD_UNSTATED])
MAX_AT_ONCE = 1000
USUAL = {"frame": 0, "state": SEEN} | dict.fromkeys(
    ("confidence", "widths", "utc_s", "shift_x", "shift_y"), np.nan
)
"""What our own block may give for each time."""


class ArenaRecords:
    """The records of one arena, by time. Of two for the same worm and time, the later holds.

    Midlines are made a stretch at a time, as they may take fifty times the memory that the file does.
    """

    def __init__(self, layout: Layout, records: list[Record], start_utc_s: float) -> None:
        """It empties `records`, so that they are not held twice."""
        self.layout = layout
        names = [_printable(_ours(record).get("animal", record.id)) for record in records]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        self.names = np.array([*numbers], object)
        self._worm = np.repeat([numbers[name] for name in names], [len(each.time_s) for each in records])
        fields = ("time_s", "points", "counts", "centroid", "head")
        keys = {key for record in records for key in _ours(record)} & USUAL.keys()
        pieces = {field: [getattr(record, field) for record in records] for field in fields}
        pieces |= {key: [_given(record, key) for record in records] for key in keys}
        records.clear()
        self._given = {key: np.concatenate(pieces.pop(key)) for key in keys}
        time_s, self._points, self._counts, self._centroid, self._head = (
            np.concatenate(pieces.pop(field)) for field in fields
        )
        self._starts, self._start_utc_s = self._counts.cumsum() - self._counts, start_utc_s
        time_s = time_s.round(6)
        order = np.lexsort((self._worm, time_s))[: np.isfinite(time_s).sum()]
        last = (np.diff(time_s[order], append=np.inf) != 0) | (np.diff(self._worm[order], append=-1) != 0)
        self._order = order[last]
        self.time_s = time_s[self._order]
        _, self._frame, counts = np.unique(self.time_s, return_inverse=True, return_counts=True)
        self.most_at_once = counts.max(initial=0)

    def rows(self, part: slice) -> WormRows:
        at, time_s = self._order[part], self.time_s[part]
        given = {key: values[at] for key, values in self._given.items()}
        scale = 0.1 if self.layout.unit == "cm" else 1.0
        shift = np.nan_to_num(given.pop("shift_x", 0 * at) + 1j * given.pop("shift_y", 0 * at))
        midline, mean = _midlines(self._points, self._starts[at], self._counts[at])
        centre = np.where(np.isnan(self._centroid[at]), mean, self._centroid[at])
        known = {"frame": self._frame[part], "utc_s": self._start_utc_s + time_s} | given
        known["frame"] = known["frame"].astype(int)
        known["state"] = np.where(np.isnan(centre), ABSENT, given.get("state", SEEN)).astype(int)
        if "widths" in given:
            known["widths"] = given["widths"] * scale
        known |= {"midline": midline * scale - shift[:, None], "head": HEAD_BY_SIDE[self._head[at]]}
        names = self.names[self._worm[at]]
        return WormRows.of(self.layout, names, time_s, centre * scale - shift, shift=shift, **known)

    def tracks(self, points: tuple[str, ...], part: slice) -> Tracks:
        rows = self.rows(part)
        first, frame = np.unique(rows.time_s, return_index=True, return_inverse=True)[1:]
        ends = np.where((rows.head == HEAD_UNKNOWN)[:, None], NOWHERE, rows.midline[:, [0, -1]])
        places = np.full((len(first), len(self.names), 3), NOWHERE)
        places[frame, self._worm[self._order[part]]] = np.column_stack([rows.centre, ends])
        return Tracks.of(
            replace(self.layout, animals=tuple(self.names), points=points),
            rows.time_s[first],
            places[:, :, 0],
            frame=rows.frame[first],
            utc_s=rows.utc_s[first],
            points=places[:, :, 1 : 1 + len(points)],
        )


def read_stretches(path: Path, *, as_tracks: bool = False) -> Iterator[Tracks | WormRows]:
    """The rodents that we wrote come first and as `Tracks`, as worms do if `as_tracks`."""
    for arena, worms in _arenas(path):
        if arena.most_at_once > MAX_AT_ONCE:
            raise InputError(f"{path}: it has over {MAX_AT_ONCE:,} worms at one time. Split it by plate.")
        if worms and not as_tracks:
            yield from map(arena.rows, stretch_edges(arena.time_s))
        else:
            stretch_frames(path, len(arena.names))  # Refuses too many.
            yield from (arena.tracks((NOSE, TAIL) * worms, part) for part in stretch_edges(arena.time_s))


def _arenas(path: Path) -> list[tuple[ArenaRecords, bool]]:
    wcon, groups = read_wcon(path), defaultdict[tuple[Layout, bool], list[Record]](list)
    if not any(np.isfinite(r.points).any() or np.isfinite(r.centroid).any() for r in wcon.records):
        raise InputError(f"{path}: it is valid WCON, but has no positions. Give a file with some.")
    try:
        for record in wcon.records:
            ours = _ours(record)
            arena, video = _printable(ours.get("arena", UNNAMED)), _printable(ours.get("video", ""))
            layout = Layout(arena, (), unit="cm" if wcon.unit == "mm" else "px", video=video)
            groups[layout, ours.get("species") != "rodent"].append(record)
        wcon.records.clear()
        arenas = [
            (ArenaRecords(layout, own, wcon.start_utc_s), worms) for (layout, worms), own in groups.items()
        ]
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise InputError(f'{path}: what it has under "{OURS}" is damaged. Delete that.') from None
    return sorted(arenas, key=lambda each: each[1])


def _ours(record: Record) -> dict[str, Any]:
    block: dict[str, Any] = record.custom.get(OURS, {})
    return block


def _given(record: Record, key: str) -> Array:
    values = _ours(record).get(key, USUAL[key])
    if key == "state" and isinstance(values, list):
        values = [*map(STATES.index, values)]
    elif key == "state":
        values = SEEN
    numbers = np.asarray(values, float)
    shape = len(record.time_s), *[MIDLINE_POINTS] * (key == "widths")
    return np.broadcast_to(np.where(abs(numbers) < LARGEST, numbers, USUAL[key]), shape)


def _printable(name: object) -> str:
    """JSON can spell half of a character, which no table can hold."""
    return str(name).encode(errors="replace").decode()


def _midlines(points: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    """Each whole spine as MIDLINE_POINTS even points, and the mean of the points that are known."""
    lines = np.full((len(counts), MIDLINE_POINTS), NOWHERE)
    mean = np.full(len(lines), NOWHERE)
    for count in filter(None, np.unique(counts).tolist()):
        rows = np.flatnonzero(counts == count)
        spines = points[starts[rows, None] + np.arange(count)]
        known = np.isfinite(spines).sum(axis=1)
        mean[rows] = np.where(known, np.nansum(spines, axis=1) / known.clip(1), NOWHERE)
        rows, spines = rows[known == count], spines[known == count]
        if count == MIDLINE_POINTS:
            lines[rows] = spines
        elif count > 1 and len(rows):
            along = abs(np.diff(spines, axis=1, prepend=spines[:, :1])).cumsum(axis=1)
            apart = 2 * np.arange(len(rows))[:, None]  # One interpolation serves all the spines.
            along = along / np.maximum(along[:, -1:], 1e-300) + apart
            even = np.interp(np.linspace(0, 1, MIDLINE_POINTS) + apart, along.ravel(), spines.ravel())
            lines[rows] = np.where((spines == spines[:, :1]).all(axis=1, keepdims=True), NOWHERE, even)
    return lines, mean
