"""Compares tracked midlines with a simulated plate's true ones. Distances are in body lengths."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

MATCH = 0.15  # A midline that is further from a worm, point for point, is not on it.
GRACE_S = 1.0  # A worm may be without its own midline for so long.


class Match(NamedTuple):
    track: int
    error: float
    head_right: bool


class Failure(NamedTuple):
    seed: int
    worm: int
    frame: int
    what: str


@dataclass
class Score:
    """Scores add up. A visit is one worm's time wholly in view; all else is a list with an entry for each."""

    visits: list = field(default_factory=list)
    """(it coiled at some time, it was lost or swapped, it also ended without its first number)"""
    collisions: list = field(default_factory=list)
    """Both worms had the same numbers after it as before."""
    matches: list = field(default_factory=list)
    """For each worm and frame: (its Match or None, it is coiled, it touches another)"""
    false: list = field(default_factory=list)
    """For each tracked midline: it is on no worm."""
    failures: list = field(default_factory=list)

    def __add__(self, other):
        return Score(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    @property
    def lost_or_swapped(self):
        return np.mean([failed for _, failed, _ in self.visits])

    @property
    def collisions_kept(self):
        return np.mean(self.collisions)

    @property
    def head_right(self):
        return np.mean([match.head_right for match, _, _ in self.matches if match])

    @property
    def midline_error(self):
        return np.mean([match.error for match, _, _ in self.matches if match])

    @property
    def false_worms(self):
        return np.mean(self.false)

    def __str__(self):
        rows = {
            "lost or swapped": share([failed for _, failed, _ in self.visits]),
            "  of worms that coil": share([failed for coiled, failed, _ in self.visits if coiled]),
            "  of the others": share([failed for coiled, failed, _ in self.visits if not coiled]),
            "  and not regained": share([for_good for _, _, for_good in self.visits]),
            "collisions, identity kept": share(self.collisions),
            "midlines on no worm": share(self.false),
        }
        kinds = {
            "alone": [match for match, coiled, touching in self.matches if not coiled and not touching],
            "coiled": [match for match, coiled, _ in self.matches if coiled],
            "in contact": [match for match, _, touching in self.matches if touching],
        }
        for kind, matches in kinds.items():
            if found := [match for match in matches if match]:
                _, errors, heads = zip(*found, strict=True)
                rows[f"frames {kind}"] = (
                    f"found {len(found) / len(matches):.1%}, head right {np.mean(heads):.1%}, "
                    f"error {np.mean(errors):.2%} (95th percentile {np.percentile(errors, 95):.2%})"
                )
        return "\n".join(f"  {name:27}{value}" for name, value in rows.items())


def share(flags):
    return f"{np.mean(flags):.1%} ({sum(flags)} of {len(flags)})" if len(flags) else "none"


def length(points):
    return np.linalg.norm(np.diff(points, axis=-2), axis=-1).sum(axis=-1)


def distances(points, true_points):
    """The mean distance of corresponding points: as given, and with head and tail exchanged."""
    ways = [
        np.linalg.norm(way - true_points, axis=-1).mean(axis=-1) for way in (points, points[..., ::-1, :])
    ]
    return np.array(ways) / length(true_points)


def matched(midlines, true_midlines):
    """The Match of each true worm that has one, by its number. No midline serves two."""
    if not midlines or not true_midlines:
        return {}
    found, true = (np.array([each.points_px for each in some]) for some in (midlines, true_midlines))
    ahead, behind = distances(found[None], true[:, None])
    errors = np.minimum(ahead, behind)
    return {
        true_midlines[i].animal: Match(midlines[j].animal, errors[i, j], ahead[i, j] <= behind[i, j])
        for i, j in zip(*linear_sum_assignment(np.minimum(errors, MATCH)), strict=True)
        if errors[i, j] < MATCH
    }


def runs(frames, gap=1):
    """Rising frame numbers, split where they jump by more than `gap`."""
    return [run.tolist() for run in np.split(frames, np.flatnonzero(np.diff(frames) > gap) + 1) if len(run)]


def score(plate, shots, tracked):
    """`tracked` has the midlines for each of the plate's shots."""
    result, grace = Score(), round(GRACE_S * plate.fps)
    numbers, coils, contacts = defaultdict(dict), defaultdict(set), defaultdict(list)
    size = (plate.width - 1, plate.height - 1)
    for frame, (shot, midlines) in enumerate(zip(shots, tracked, strict=True)):
        matches = matched(midlines, shot.midlines)
        used = {match.track for match in matches.values()}
        cut = [m.points_px for m, truth in zip(shot.midlines, shot.truths, strict=True) if truth.in_view < 1]
        for midline in midlines:
            seen = np.clip(midline.points_px, 0, size)
            # Of a worm that the edge cuts, only the part in view can be asked for.
            on_cut = any(
                np.linalg.norm(seen[:, None] - true, axis=2).min(1).mean() < MATCH * length(true)
                for true in cut
            )
            result.false.append(midline.animal not in used and not on_cut)
        for truth in shot.truths:
            if truth.in_view == 1:
                match = matches.get(truth.animal)
                numbers[truth.animal][frame] = match.track if match else None
                result.matches.append((match, truth.coiled, bool(truth.touching)))
                if truth.coiled:
                    coils[truth.animal].add(frame)
            for other in truth.touching:
                if other > truth.animal:
                    contacts[truth.animal, other].append(frame)
    for worm, own in numbers.items():
        for visit in (run for run in runs(list(own)) if len(run) > 2 * grace):
            first = next((own[frame] for frame in visit if own[frame] is not None), -1)
            off = runs([frame for frame in visit if own[frame] != first])
            lapses = [
                run for run in off if len(run) > grace or (own[visit[-1]] is not None and visit[-1] in run)
            ]
            for_good = bool(lapses) and own[visit[-1]] != first
            result.visits.append((not coils[worm].isdisjoint(visit), bool(lapses), for_good))
            for lapse in lapses[:1]:
                then = [number for number, _ in itertools.groupby(own[frame] for frame in lapse)]
                coiled = ", coiled" * (not coils[worm].isdisjoint(range(lapse[0] - grace, lapse[0] + 2)))
                what = f"track {first} became {then[:5]} for {len(lapse)} frames{coiled}"
                result.failures.append(Failure(plate.seed, worm, lapse[0], what))
    for pair, frames in contacts.items():
        for contact in runs(frames, grace + 1):
            before, after = contact[0] - 1, contact[-1] + 1 + grace
            if all(frame in numbers[worm] for worm in pair for frame in range(before, after + 1)):
                kept = all(numbers[worm][before] == numbers[worm][after] is not None for worm in pair)
                result.collisions.append(kept)
                if not kept:
                    what = f"collision with worm {pair[1]} until frame {contact[-1]}"
                    result.failures.append(Failure(plate.seed, pair[0], contact[0], what))
    result.failures.sort()
    return result
