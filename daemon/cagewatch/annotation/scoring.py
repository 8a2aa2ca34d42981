"""Scores tracks against annotations, apart by who placed each position."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cagewatch.annotation.positions import PERSON, TRACKER, PositionRows, corrected_table, read_rows
from cagewatch.annotation.workfile import SUFFIX, WorkFile
from cagewatch.behavior.tracks import ABSENT, HIDDEN, MERGED, NOWHERE, SEEN
from cagewatch.errors import InputError
from cagewatch.values import Array

ON_ANIMAL_BODIES = 0.5
UNSTATED = "unstated"
SOURCES = (PERSON, TRACKER, UNSTATED)
BY_PERSON, BY_TRACKER, BY_ANYONE = map(np.int8, range(len(SOURCES)))
MAX_CELLS = 20_000_000  # Frames times animals.
PAIRS = 50_000  # Of an animal and a track, whose distances are taken at once.
# Costs in pairing. Each outweighs the next, so first the most pairs are within reach, then the most made.
OUT_OF_REACH_PX, UNPAIRED_PX, FARTHEST_PX = 1e6, 1e5, 1e4


class Score(NamedTuple):
    """docs/annotate.md defines each. None where there is nothing to take a share or a median of."""

    source: str
    positions: int
    on_animal: float | None
    identity: float | None
    switches: int
    missed: int
    astray: int
    error_px: float | None
    error_p95_px: float | None
    error_bodies: float | None
    out_of_sight: int
    phantoms: int
    body_px: float


class Placements(NamedTuple):
    """By frame and animal."""

    place: Array
    state: Array
    source: Array
    """An index into SOURCES."""
    body_px: float

    @classmethod
    def of(cls, path: Path, blocks: Iterable[PositionRows]) -> "Placements":
        animals: defaultdict[str, int] = defaultdict(lambda: len(animals))
        parts, frames = [], 0
        for rows in blocks:
            animal = np.array([animals[name] for name in rows.animal])
            if (frames := max(frames, rows.frame.max() + 1)) * len(animals) > MAX_CELLS:
                raise InputError(f"{path}: it has over {MAX_CELLS:,} frames times animals. Score a part.")
            source = np.select(
                [rows.source == PERSON, rows.source == TRACKER], [BY_PERSON, BY_TRACKER], BY_ANYONE
            )
            place = rows.numbers["x_px"] + 1j * rows.numbers["y_px"]
            parts.append((rows.frame, animal, place, rows.state, source, rows.numbers["body_px"]))
        frame, animal, *columns, body_px = map(np.concatenate, zip(*parts, strict=True))
        grids = [np.full((frames, len(animals)), fill) for fill in (NOWHERE, np.int8(ABSENT), BY_ANYONE)]
        for grid, column in zip(grids, columns, strict=True):
            grid[frame, animal] = column
        lengths = body_px[body_px > 0]
        return cls(grids[0], grids[1], grids[2], float(np.median(lengths)) if len(lengths) else 0.0)


def score(tracks: Path, annotations: Path, arena: str | None, body_px: float | None) -> list[Score]:
    truth = Placements.of(annotations, _annotated(annotations, arena))
    found = Placements.of(tracks, read_rows(tracks, arena))
    if not (body_px := body_px or truth.body_px or found.body_px):
        raise InputError(f"{tracks}: neither it nor the annotations give a body's length. Give --body-px.")
    reported, seen = (
        np.full((len(truth.place), found.place.shape[1]), NOWHERE),
        np.zeros(len(truth.place), int),
    )
    frames = min(len(reported), len(found.place))
    reported[:frames] = np.where(found.state == ABSENT, NOWHERE, found.place)[:frames]
    in_sight = np.isfinite(truth.place) & np.isin(truth.state, (SEEN, MERGED))
    partner, error = _paired(np.where(in_sight, truth.place, NOWHERE), reported, ON_ANIMAL_BODIES * body_px)
    hit, hidden = error <= ON_ANIMAL_BODIES * body_px, (truth.state == HIDDEN) & (truth.source != BY_TRACKER)
    # A track that is seen and on nobody is a phantom only if no unannotated animal could explain it.
    seen[:frames] = (found.state[:frames] == SEEN).sum(axis=1)
    phantom = hidden & (hidden.cumsum(axis=1) <= (seen - (~hidden).sum(axis=1))[:, None])
    scores, right = [], _under_one_pairing(partner, hit)
    for index, source in enumerate(SOURCES):
        own = truth.source == index
        count, hits, errors = int((in_sight & own).sum()), hit & own, error[own & np.isfinite(error)]
        if count or (hidden & own).any():
            median, high = np.percentile(errors, (50, 95)).tolist() if len(errors) else (None, None)
            scores.append(
                Score(
                    source,
                    positions=count,
                    on_animal=int(hits.sum()) / count if count else None,
                    identity=int((right & own).sum()) / count if count else None,
                    switches=sum(
                        int(np.count_nonzero(np.diff(tracks[on])))
                        for tracks, on in zip(partner.T, hits.T, strict=True)
                    ),
                    missed=count - len(errors),
                    astray=len(errors) - int(hits.sum()),
                    error_px=median,
                    error_p95_px=high,
                    error_bodies=None if median is None else median / body_px,
                    out_of_sight=int((hidden & own).sum()),
                    phantoms=int((phantom & own).sum()),
                    body_px=body_px,
                )
            )
    if not scores:
        raise InputError(f"{annotations}: it has no positions. Place some with `cagewatch annotate`.")
    return scores


def _annotated(path: Path, arena: str | None) -> Iterable[PositionRows]:
    if path.suffix != SUFFIX:
        return read_rows(path, arena)
    work = WorkFile(path)
    frames = max([1, work.tracked_frames(), *(stop for _, stop in work.overview().corrected())])
    return (PositionRows.of(batch, path) for batch in corrected_table(work, np.zeros(frames)))


def _paired(true: Array, reported: Array, reach_px: float) -> tuple[Array, Array]:
    """For each true position its reported one, or -1, and how far that is. Most pairs within reach first."""
    partner, error = np.full(true.shape, -1), np.full(true.shape, np.nan)
    placed = np.flatnonzero(np.isfinite(true).any(axis=1))
    for frames in np.array_split(placed, len(placed) * true.shape[1] * reported.shape[1] // PAIRS + 1):
        apart = abs(true[frames, :, None] - reported[frames, None])
        beyond = np.where(np.isnan(apart), UNPAIRED_PX, np.minimum(apart, FARTHEST_PX))
        cost = np.where(apart <= reach_px, apart, OUT_OF_REACH_PX + beyond)
        pairs = np.array([*map(linear_sum_assignment, cost)], int).reshape(-1, 2, min(cost.shape[1:]))
        at, animals, tracks = np.arange(len(frames))[:, None], pairs[:, 0], pairs[:, 1]
        partner[frames[at], animals], error[frames[at], animals] = tracks, apart[at, animals, tracks]
    return partner, error


def _under_one_pairing(partner: Array, hit: Array) -> Array:
    """The hits that are left if each animal must keep to the one track that suits it best."""
    together, own = np.zeros((hit.shape[1], partner.max() + 1), int), np.full(hit.shape[1], -1)
    np.add.at(together, (hit.nonzero()[1], partner[hit]), 1)
    animals, tracks = linear_sum_assignment(together, maximize=True)
    own[animals] = tracks
    return np.asarray(hit & (partner == own))
