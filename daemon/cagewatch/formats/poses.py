"""From the keypoints that another tracker gives to an animal's centre, heading and length."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from cagewatch.behavior import keypoints
from cagewatch.behavior.tracks import ABSENT, NOSE, NOWHERE, SEEN, TAIL, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.values import Array

STRETCH_ROWS = 50_000
MAX_ANIMALS = 100
ENOUGH_FRAMES = 100  # With the animal in them, to learn its build from.
SAMPLED_FRAMES = 500  # Enough to tell which two points are furthest apart.
MAX_WAITING = 10  # Stretches that may pass before the animal comes.
REACH_BODIES = 1.5  # No point of the trunk is further than this from the middle of the others.
FIXED_SHARE = 0.15  # A landmark wanders less than this share of what the animal does.
STIFFNESS_BODIES = 0.1  # Points closer together than this say little about which way the body lies.
SETTLING_BODIES = 0.5  # The way over which the centre gives up an offset that a lost point left.


def require_fps(source: object, fps: float | None) -> float:
    if fps is None:
        raise InputError(f"{source}: it counts frames and has no times. Give the video's rate with --fps.")
    return fps


def stretch_frames(source: object, animals: int) -> int:
    """How many frames make a stretch."""
    if not 0 < animals <= MAX_ANIMALS:
        raise InputError(
            f"{source}: it has {animals} animals, and may have 1 to {MAX_ANIMALS}. "
            "Track it again with the number of animals given, or join the pieces of each one's track."
        )
    return STRETCH_ROWS // animals


def unplaced(layout: Layout, frame: Array, fps: float, points: Array, guesses: Array | None = None) -> Tracks:
    """Keypoints in pixels as `posed` takes them. A tracker writes (0, 0) or (-1, -1) for one it lost."""
    points, guesses = (
        np.where(np.isfinite(each) & (each != 0) & (each != -1 - 1j), each, NOWHERE)
        for each in (points, points if guesses is None else guesses)
    )
    centre = np.broadcast_to(NOWHERE, points.shape[:2])
    return Tracks.of(layout, frame / fps, centre, frame=frame, points=points, guesses=guesses)


def posed(stretches: Iterable[Tracks], *, centred: bool = False) -> Iterator[Tracks]:
    """Completes tracks that have only points or, if `centred`, a centre too."""
    builds: dict[Layout, Build] = {}
    waiting: dict[Layout, list[Tracks]] = {}

    def released(layout: Layout) -> Iterator[Tracks]:
        if layout not in builds:
            builds[layout] = Build(layout, np.concatenate([each.points for each in waiting[layout]]), centred)
        return map(builds[layout].complete, waiting.pop(layout))

    for tracks in stretches:
        if not tracks.layout.points:
            yield tracks
            continue
        (held := waiting.setdefault(tracks.layout, [])).append(tracks)
        if tracks.layout in builds or len(held) >= MAX_WAITING or _shows_animal(tracks):
            yield from released(tracks.layout)
    for layout in [*waiting]:
        yield from released(layout)


class Build:
    """Which points are on the animals and how they usually lie, learned from the first frames."""

    def __init__(self, layout: Layout, points: Array, centred: bool) -> None:
        named = np.array([*map(keypoints.is_anatomy, layout.points)])
        self._kept, sure = (named, named) if centred else _on_body(layout.points, named, points)
        names = keypoints.standard([*np.array(layout.points, object)[self._kept]])
        self._layout, points = replace(layout, points=names), points[:, :, self._kept]
        self._trunk = sure[self._kept] & ~np.array([*map(keypoints.is_far_tail, names)], bool)
        if not self._trunk.any():
            self._trunk[:] = True
        front = keypoints.find(names, (NOSE, *keypoints.HEADS))
        rear = keypoints.find(names, (TAIL, *keypoints.REARS))
        self._ends = None if front is None or rear is None else (front, rear)
        trunk = points[:, :, self._trunk]
        lengths = np.full(points.shape[1], np.nan)
        if self._ends:
            lengths = usual_length(points[:, :, front], points[:, :, rear])
        if np.isnan(lengths).all() and trunk.shape[2] > 1 and not centred:
            lengths = usual_length(*(trunk[:, :, end] for end in _farthest_pair(trunk)))
        self._body = np.where(np.isnan(lengths), _median(lengths), lengths)
        middle = keypoints.find([*np.array(names, object)[self._trunk]], keypoints.CENTRES)
        self._centre = None if centred else Centre(trunk, middle, self._body)

    def complete(self, tracks: Tracks) -> Tracks:
        points, centre = tracks.points[:, :, self._kept], tracks.centre
        if self._centre:
            trunk = points[:, :, self._trunk]
            astray = abs(trunk - _middle(trunk)[..., None]) > REACH_BODIES * self._body[:, None]
            points[:, :, self._trunk] = trunk = np.where(astray, NOWHERE, trunk)
            centre = self._centre.of(trunk)
        heading_deg = tracks.heading_deg
        if self._ends:
            axis = points[:, :, self._ends[0]] - points[:, :, self._ends[1]]
            heading_deg = np.where(np.isnan(heading_deg), np.angle(axis, deg=True) % 360, heading_deg)
        return replace(
            tracks,
            layout=self._layout,
            state=np.where(np.isnan(centre), np.int8(ABSENT), np.int8(SEEN)),
            centre=centre,
            centre_cm=centre if self._layout.unit == "cm" else tracks.centre_cm,
            points=points,
            guesses=tracks.guesses[:, :, self._kept],
            heading_deg=heading_deg,
            body=np.where(np.isnan(tracks.body), self._body, tracks.body),
        )


class Centre:
    """The point named as the centre, or else the mean of the trunk's points, whichever of them are seen.

    Where some are lost, the usual shape is fitted to the rest. When the points in sight change, the centre
    moves only as those seen in both frames do. The offset that this leaves fades as the animal walks, and
    not with time, so that a point that flickers never moves an animal that lies still.
    """

    def __init__(self, trunk: Array, middle: int | None, body: Array) -> None:
        self._middle, self._body = middle, np.where(body > 0, body, 1.0)
        first, last = (trunk[:, :, end, None] for end in _farthest_pair(trunk))
        aligned = (trunk - first) * np.exp(-1j * np.angle(last - first)) / self._body[:, None]
        shape = np.nan_to_num(_middle(aligned.reshape(-1, trunk.shape[2]).T))
        self._shape = shape - (shape.mean() if middle is None else shape[middle])
        self._last = np.full((1, *trunk.shape[1:]), NOWHERE)
        self._offset = np.zeros(trunk.shape[1], complex)

    def of(self, trunk: Array) -> Array:
        trunk = np.concatenate([self._last, trunk])
        seen, fitted = np.isfinite(trunk), self._fitted(trunk)
        step = _mean(np.diff(trunk, axis=0))
        changed = (seen[1:] != seen[:-1]).any(axis=2)
        if self._middle is not None:
            changed &= ~(seen[1:, :, self._middle] & seen[:-1, :, self._middle])
        jump = np.where(changed, np.diff(fitted, axis=0) - step, 0)
        jump[abs(jump) > SETTLING_BODIES * self._body] = NOWHERE  # One of the two frames was wrong.
        walked = np.nan_to_num(abs(step)) / (SETTLING_BODIES * self._body)
        kept = np.where(np.isnan(jump + step), 0, np.exp(-walked))
        offsets = np.empty_like(jump)
        for animal, offset in enumerate(self._offset.tolist()):
            frames = zip(kept[:, animal].tolist(), np.nan_to_num(jump[:, animal]).tolist(), strict=True)
            offsets[:, animal] = [*accumulate(frames, lambda old, f: old * f[0] - f[1], initial=offset)][1:]
        self._last, self._offset = trunk[-1:].copy(), offsets[-1]
        centre: Array = fitted[1:] + offsets
        return centre

    def _fitted(self, trunk: Array) -> Array:
        seen = np.isfinite(trunk)
        shape = np.where(seen, self._shape, NOWHERE)
        place, shape_place = _mean(trunk), _mean(shape)
        shape -= shape_place[..., None]
        turn = np.nansum(shape.conj() * (trunk - place[..., None]), axis=2)
        turn /= np.nansum(abs(shape) ** 2, axis=2) + STIFFNESS_BODIES**2
        fitted, count = place - turn * shape_place, seen.sum(axis=2)
        enough = count >= min(2, trunk.shape[2])  # One point does not say on which side the body lies.
        if self._middle is not None:
            fitted = np.where(seen[:, :, self._middle], trunk[:, :, self._middle], fitted)
            enough |= seen[:, :, self._middle] & (trunk.shape[2] <= 3)  # Of many, it is more often false.
        return np.where(enough, fitted, NOWHERE)


def usual_length(front: Array, rear: Array) -> Array:
    """For each animal."""
    return _median(abs(front - rear).T)


def _shows_animal(tracks: Tracks) -> bool:
    named = [*map(keypoints.is_anatomy, tracks.layout.points)]
    seen = np.isfinite(tracks.points[:, :, named] if any(named) else tracks.points)
    return bool((seen.mean(axis=2) >= 0.5).sum() >= ENOUGH_FRAMES)


def _on_body(names: tuple[str, ...], named: Array, points: Array) -> tuple[Array, Array]:
    """The points that may be on the animal, and those that surely are, by name or by moving with it."""
    by_point = points.transpose(2, 1, 0)
    wander = _median(_quantile(abs(by_point - _middle(by_point)[..., None]), 0.9))
    if not named.any():
        moving = ~(wander < FIXED_SHARE * np.fmax.reduce(wander))
        return moving, moving
    trunk = points[:, :, named & ~np.array([*map(keypoints.is_far_tail, keypoints.standard(names))])]
    trunk = trunk if trunk.size else points[:, :, named]
    length = _median(usual_length(*(trunk[:, :, end] for end in _farthest_pair(trunk))))
    away = _median(abs(points - _middle(trunk)[..., None]).reshape(-1, len(names)).T)
    travel = _median(wander[named])
    near = ~(away > REACH_BODIES * length) if trunk.shape[2] > 2 else np.ones_like(named)
    near &= wander >= FIXED_SHARE * travel
    central = np.array([keypoints.find([name], keypoints.CENTRES) is not None for name in names])
    return named | near, named | (near & (central | (travel > length)))


def _farthest_pair(points: Array) -> tuple[int, int]:
    flat = points.reshape(-1, points.shape[2])
    flat = flat[np.isfinite(flat).sum(axis=1) > 1]
    some = flat[:: len(flat) // SAMPLED_FRAMES + 1].T
    apart = np.nan_to_num(_median(abs(some[:, None] - some)))
    return divmod(int(apart.argmax()), len(apart))


def _quantile(values: Array, share: float) -> Array:
    """Along the last axis, of what is known; many times faster than NumPy's on short rows."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    at = (np.isfinite(values).sum(axis=-1, keepdims=True) - 1).clip(0) * share
    round_it = np.concatenate([np.floor(at), np.ceil(at)], axis=-1).astype(int)
    return np.asarray(np.take_along_axis(np.sort(values), round_it, axis=-1).mean(axis=-1))


def _median(values: Array) -> Array:
    return _quantile(values, 0.5)


def _middle(places: Array) -> Array:
    return _median(places.real) + 1j * _median(places.imag)


def _mean(places: Array) -> Array:
    count = np.isfinite(places).sum(axis=-1)
    return np.where(count, np.nansum(places, axis=-1) / count.clip(1), NOWHERE)
