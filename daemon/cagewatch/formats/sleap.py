"""Reads SLEAP's analysis HDF5, its project files (.slp) and its CSV export."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cagewatch.arena import UNNAMED
from cagewatch.behavior.tracks import NOWHERE, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.formats.framing import require_times
from cagewatch.formats.hdf5 import texts
from cagewatch.formats.poses import posed, require_fps, stretch_frames, unplaced
from cagewatch.formats.tables import Table, key, only_column
from cagewatch.values import Array

LEAST_SCORE = 0.2  # SLEAP's own peak threshold. Its scores are no probabilities: 0.4 is often right.
PREDICTED, UNTRACKED = 1, -1
MAX_POINTS = 50_000_000  # A project or CSV export is read whole, as its rows may be in any order.
MAX_FRAME = 100_000_000
CROWDED_SHARE = 0.1  # Of untracked frames. Two animals in fewer than this are one, and a false detection.
AXES = ("frame", "track", "node", "xy")


def is_analysis(file: Any) -> bool:
    return "tracks" in file and "node_names" in file


def is_project(file: Any) -> bool:
    return "instances" in file and "metadata" in file


def header_of(table: Table) -> int | None:
    return table.find(lambda keys: {"track", "frame_idx", "instance_score"} <= {*keys})


def read_analysis(source: str, file: Any, fps: float | None) -> Iterator[Tracks]:
    rate, names = require_fps(source, fps), texts(file["track_names"]) if "track_names" in file else []
    layout = Layout(UNNAMED, tuple(names) or ("0",), tuple(texts(file["node_names"])))
    size = stretch_frames(source, len(layout.animals))

    def part(name: str, usual: Sequence[str], start: int) -> Array:
        axes = json.loads(file[name].attrs.get("dims", "null")) or usual
        values = file[name][tuple(slice(start, start + size) if a == "frame" else slice(None) for a in axes)]
        return np.asarray(values, float).transpose([axes.index(axis) for axis in AXES if axis in axes])

    def stretches() -> Iterator[Tracks]:
        start = 0
        while len(xy := part("tracks", ("track", "xy", "node", "frame"), start)):
            if xy.shape[1:] != (len(layout.animals), len(layout.points), 2):
                raise ValueError("its tracks do not fit its names")
            scores = part("point_scores", ("track", "node", "frame"), start) if "point_scores" in file else 1
            yield unplaced(layout, start + np.arange(len(xy)), rate, _sure(xy[..., 0], xy[..., 1], scores))
            start += size

    return posed(stretches())


def read_project(source: str, file: Any, fps: float | None) -> Iterator[Tracks]:
    rate, metadata = require_fps(source, fps), json.loads(file["metadata"].attrs["json"])
    _require_size(source, len(file["points"]) + len(file["pred_points"]))
    instances, frames = file["instances"][()], file["frames"][()]
    if not len(instances):
        return
    if len(skeletons := np.unique(instances["skeleton"])) > 1:
        raise InputError(f"{source}: its animals have several skeletons. Export an analysis HDF5 of each.")
    skeleton = metadata["skeletons"][skeletons[0]]
    nodes = [metadata["nodes"][node["id"]]["name"] for node in skeleton.get("nx_graph", skeleton)["nodes"]]
    predicted, points = (
        instances["instance_type"] == PREDICTED,
        np.empty((len(instances), len(nodes)), complex),
    )
    for name, these in (("pred_points", predicted), ("points", ~predicted)):
        at = instances["point_id_start"][these].astype(int)[:, None] + np.arange(len(nodes))
        found = file[name][()][at]
        places = _sure(found["x"], found["y"], found["score"] if name == "pred_points" else 1)
        points[these] = np.where(found["visible"], places, NOWHERE)
    by_id = np.argsort(frames["frame_id"])
    frames = frames[by_id[np.searchsorted(frames["frame_id"], instances["frame_id"], sorter=by_id)]]
    # A prediction that a person has corrected gives way to the correction.
    current = ~(predicted & np.isin(instances["instance_id"], instances["from_predicted"][~predicted]))
    order = np.flatnonzero(current)[np.argsort(~predicted[current], kind="stable")]
    names = [json.loads(track)[1] for track in texts(file["tracks_json"])]
    videos = np.unique(frames["video"])
    for video in videos:
        own = order[frames["video"][order] == video]
        name = json.loads(file["videos_json"][video])["backend"].get("filename") if len(videos) > 1 else ""
        layout = Layout(
            UNNAMED, tuple(names), tuple(nodes), video=name if isinstance(name, str) else str(video)
        )
        frame = frames["frame_idx"][own].astype(int)
        yield from posed(_frames(source, layout, frame, instances["track"][own], points[own], rate))


def read_table(table: Table, header: int, fps: float | None) -> Iterator[Tracks]:
    rate, names = require_fps(table.name, fps), table.head[header]
    keys = [*map(key, names)]
    track_at, frame_at = keys.index("track"), keys.index("frame_idx")
    nodes = {
        name[:-2]: [only_column(table, header, [key(f"{name[:-2]}.{end}")]) for end in ("x", "y", "score")]
        for name in names
        if name.lower().endswith(".x") and key(f"{name[:-2]}.y") in keys
    }
    if not nodes:
        raise InputError(f"{table.name}: it has no columns such as nose.x and nose.y. Export it again.")
    tracks, parts, count = {"": UNTRACKED}, [], 0
    wanted = [track_at, frame_at, *(at for node in nodes.values() for at in node if at is not None)]
    for block in table.blocks(names, header + 1, wanted):
        cells = ([1 if at is None else block[at].numbers() for at in node] for node in nodes.values())
        points, frame = np.stack([_sure(*each) for each in cells], axis=1), block[frame_at].frames()
        require_times(block[frame_at], frame, np.fmax.reduce(points.real, axis=1))
        found, codes = block[track_at].names()
        track = np.array([tracks.setdefault(name, len(tracks) - 1) for name in found])[codes]
        parts.append([each[np.isfinite(frame)] for each in (frame, track, points)])
        _require_size(table.name, count := count + points.size)
    if parts:
        frame, track, points = (np.concatenate(each) for each in zip(*parts, strict=True))
        layout = Layout(UNNAMED, tuple(tracks)[1:], tuple(nodes))
        yield from posed(_frames(table.name, layout, frame.astype(int), track, points, rate))


def _frames(
    source: str, layout: Layout, frame: Array, track: Array, points: Array, fps: float
) -> Iterator[Tracks]:
    """From a row for each animal found. Of two for one frame and track, the later counts."""
    some = np.isfinite(points).any(axis=1)
    if not some.any():
        return
    if not 0 <= frame.min() <= frame.max() <= MAX_FRAME:
        raise InputError(f"{source}: its frames must be from 0 to {MAX_FRAME:,}. Export it again.")
    first, last = frame.min(), frame.max()
    if (tracked := some & (track != UNTRACKED)).any():
        present = np.unique(track[tracked])
        animals, some = tuple(layout.animals[each] for each in present), tracked
        track = np.searchsorted(present, track)
    else:
        crowded = np.unique(frame[some], return_counts=True)[1] > 1
        if crowded.mean() > CROWDED_SHARE:
            raise InputError(f"{source}: it has several animals and no tracks. Run SLEAP's tracker on it.")
        animals, track = ("0",), np.zeros_like(track)
        some &= ~np.isin(frame, np.unique(frame[some])[crowded])
    layout = Layout(layout.arena, animals, layout.points, video=layout.video)
    order = np.flatnonzero(some)[np.argsort(frame[some], kind="stable")]
    size, frame = stretch_frames(source, len(animals)), frame[order]
    for start in range(first, last + 1, size):
        frames = np.arange(start, min(start + size, last + 1))
        these = slice(*np.searchsorted(frame, [start, start + size]))
        dense = np.full((len(frames), len(animals), len(layout.points)), NOWHERE)
        dense[frame[these] - start, track[order[these]]] = points[order[these]]
        yield unplaced(layout, frames, fps, dense)


def _sure(x: Any, y: Any, score: Any) -> Array:
    """A point that a person placed has no score, or 0."""
    return np.where((score > 0) & (score < LEAST_SCORE), NOWHERE, x + 1j * y)


def _require_size(source: str, points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"{source}: it has over {MAX_POINTS:,} points. Export it as an analysis HDF5.")
