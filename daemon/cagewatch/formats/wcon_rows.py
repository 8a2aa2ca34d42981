"""From what a WCON file holds to the rows that are measured."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cagewatch.arena import UNNAMED
from cagewatch.behavior.tracks import ABSENT, NOSE, NOWHERE, SEEN, STATES, TAIL, Layout, Tracks
from cagewatch.behavior.worms.rows import HEAD_FIRST, HEAD_UNKNOWN, HEAD_UNSTATED, WormRows, stretch_edges
from cagewatch.errors import InputError
from cagewatch.formats.poses import stretch_frames
from cagewatch.formats.wcon import OURS, Record, Wcon, read_wcon
from cagewatch.values import MIDLINE_POINTS, Array

HEAD_BY_SIDE = np.array([HEAD_FIRST, HEAD_FIRST, HEAD_UNKNOWN, HEAD_UNSTATED])
MAX_AT_ONCE = 1000


def read_stretches(path: Path, *, as_tracks: bool = False) -> Iterator[Tracks | WormRows]:
    """The rodents that we wrote are always `Tracks`, and worms are if `as_tracks`."""
    wcon = read_wcon(path)
    groups: defaultdict[tuple[Layout, bool], list[WormRows]] = defaultdict(list)
    while wcon.records:
        record = wcon.records.pop()
        try:
            rows = _rows(record, wcon)
            groups[rows.layout, record.custom.get(OURS, {}).get("species") == "rodent"].append(rows)
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise InputError(f"{path}: the {OURS} of {record.id[:40]!r} is damaged. Delete it.") from None
    if not any(np.isfinite(rows.centre).any() for parts in groups.values() for rows in parts):
        raise InputError(f"{path}: it is valid WCON, but has no positions. Give a file with some.")
    for layout, rodent in reversed([*groups]):
        rows = _merged(groups.pop((layout, rodent)))
        if np.unique(rows.time_s, return_counts=True)[1].max(initial=0) > MAX_AT_ONCE:
            raise InputError(f"{path}: it has over {MAX_AT_ONCE:,} worms at one time. Split it by plate.")
        if rodent or as_tracks:
            yield from _tracks(path, rows, () if rodent else (NOSE, TAIL))
        else:
            yield from (rows[part] for part in stretch_edges(rows.time_s))


def _rows(record: Record, wcon: Wcon) -> WormRows:
    ours, count = record.custom.get(OURS, {}), len(record.time_s)
    scale = 0.1 if wcon.unit == "mm" else 1.0

    def given(key: str, usual: float | Array, *rest: int) -> Array:
        return np.broadcast_to(np.asarray(ours.get(key, usual), float), (count, *rest))

    midline, mean = _midlines(record)
    shift = given("shift_x", 0.0) + 1j * given("shift_y", 0.0)
    centre = np.where(np.isnan(record.centroid), mean, record.centroid)
    states = [*map(STATES.index, ours["state"])] if "state" in ours else SEEN
    rows = WormRows.of(
        Layout(
            str(ours.get("arena", UNNAMED)),
            (),
            unit="cm" if wcon.unit == "mm" else "px",
            video=str(ours.get("video", "")),
        ),
        np.full(count, _printable(str(ours.get("animal", record.id))), object),
        record.time_s.round(6),
        centre * scale - shift,
        frame=given("frame", -1).astype(int),
        utc_s=given("utc_s", wcon.start_utc_s + record.time_s),
        state=np.where(np.isnan(centre), ABSENT, states),
        confidence=given("confidence", np.nan),
        midline=midline * scale - shift[:, None],
        widths=given("widths", np.nan, MIDLINE_POINTS) * scale,
        head=HEAD_BY_SIDE[record.head],
        shift=shift,
    )
    return rows[np.isfinite(rows.time_s)] if np.isnan(rows.time_s).any() else rows


def _printable(name: str) -> str:
    """JSON can spell half of a character, which no table can hold."""
    return name.encode(errors="replace").decode()


def _midlines(record: Record) -> tuple[Array, Array]:
    """Each whole spine as MIDLINE_POINTS even points, and the mean of the points that are known."""
    lines = np.full((len(record.counts), MIDLINE_POINTS), NOWHERE)
    mean, starts = np.full(len(lines), NOWHERE), record.counts.cumsum() - record.counts
    for count in filter(None, np.unique(record.counts).tolist()):
        rows = np.flatnonzero(record.counts == count)
        spines = record.points[starts[rows, None] + np.arange(count)]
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


def _merged(latest_first: list[WormRows]) -> WormRows:
    """By time and then by the worms' first mention, with the later of two rows that have the same of both."""
    rows = WormRows.joined(latest_first[::-1])
    latest_first.clear()
    numbers = {name: number for number, name in enumerate(dict.fromkeys(rows.animal.tolist()))}
    worm = np.array([numbers[name] for name in rows.animal.tolist()], int)
    order = np.lexsort((worm, rows.time_s))
    last = (np.diff(rows.time_s[order], append=np.inf) != 0) | (np.diff(worm[order], append=-1) != 0)
    rows = rows[order[last]]
    counted = np.unique(rows.time_s, return_inverse=True)[1]
    return replace(rows, frame=counted) if (rows.frame < 0).any() else rows


def _tracks(path: Path, rows: WormRows, points: tuple[str, ...]) -> Iterator[Tracks]:
    names = tuple(dict.fromkeys(rows.animal.tolist()))
    size, column = stretch_frames(path, len(names)), np.array([*map(names.index, rows.animal)])
    firsts, at = np.unique(rows.time_s, return_index=True, return_inverse=True)[1:]
    layout = replace(rows.layout, animals=names, points=points)
    ends = np.where((rows.head == HEAD_UNKNOWN)[:, None], NOWHERE, rows.midline[:, [0, -1]])
    for start in range(0, len(firsts), size):
        first, own = firsts[start : start + size], slice(*at.searchsorted([start, start + size]))
        places = np.full((len(first), len(names), 3), NOWHERE)
        places[at[own] - start, column[own]] = np.column_stack([rows.centre[own], ends[own]])
        yield Tracks.of(
            layout,
            rows.time_s[first],
            places[:, :, 0],
            frame=rows.frame[first],
            utc_s=rows.utc_s[first],
            points=places[:, :, 1 : 1 + len(points)],
        )
