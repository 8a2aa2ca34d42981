"""The thesis's tables 7.1 to 7.8 and 8.3, for a cohort. They describe it, and estimate nothing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from cagewatch.study.recordings import CUE_LETTERS, Cohort, StudyRecording
from cagewatch.study.thesis import bags
from cagewatch.study.thesis.classifiers import LINEAR, MLP, RBF, accuracies, folds_by_animal
from cagewatch.study.thesis.shapes import Match, match
from cagewatch.study.thesis.trajectories import PARAMETERS, relative_distances, windows
from cagewatch.values import Array

MOST_WINDOWS = 500  # In table 7.1. Past it, each recording gives fewer, as the cost grows with their cube.
MOST_MATCHES = 40  # In each of tables 7.4 and 7.5.

Accuracies = dict[str, dict[str, float]]
"""By features, such as "D + PR", and then by classifier."""


class Pair(NamedTuple):
    """Two recordings, by their place in the cohort, and their relative trajectory distance."""

    first: int
    second: int
    distance: float


class Spread(NamedTuple):
    """The relative trajectory distances from the recordings of one class to those of another, or its own."""

    first: str
    second: str
    mean: float
    deviation: float
    pairs: int


class PathMatches(NamedTuple):
    """One recording's path laid on others'. A path with no shape has None."""

    source: int
    targets: dict[int, Match | None]


class EpisodeDistances(NamedTuple):
    """From the histograms of D in one recording's episodes (rows) to those in another's (columns)."""

    rows: int
    columns: int
    distances: Array


@dataclass(frozen=True)
class ThesisTables:
    """Recordings are given by their index in `names`. Unknown is NaN."""

    names: Sequence[str]
    episodes: int
    episode_s: int
    folds: int
    windows: int
    vectors: Accuracies
    """Table 7.1."""
    own_pairs: bool
    """Whether each of `pairs` is of one animal."""
    pairs: Sequence[Pair]
    """Table 7.2."""
    spreads: Sequence[Spread]
    """Table 7.3."""
    matches: Sequence[PathMatches]
    """Tables 7.4 and 7.5."""
    episode_distances: Sequence[EpisodeDistances]
    """Tables 7.6 to 7.8."""
    tbof: Accuracies
    """Table 8.3."""
    bof: Accuracies

    def as_json(self) -> dict[str, Any]:
        """Unknown is null."""
        names, costs = self.names, ("affine_cost", "context_cost", "error")
        tables = {
            "episodes": self.episodes,
            "episode_s": self.episode_s,
            "folds": self.folds,
            "table_7_1": {"windows": self.windows, "accuracy": self.vectors},
            "table_7_2": [
                {"first": names[first], "second": names[second], "distance": distance}
                for first, second, distance in self.pairs
            ],
            "table_7_3": [each._asdict() for each in self.spreads],
            **{
                f"table_7_{number}": [
                    {"source": names[source], "target": names[target]}
                    | {cost: getattr(found, cost, None) for cost in costs}
                    for target, found in targets.items()
                ]
                for number, (source, targets) in enumerate(self.matches, 4)
            },
            **{
                f"table_7_{number}": {"rows": names[a], "columns": names[b], "distances": apart.tolist()}
                for number, (a, b, apart) in enumerate(self.episode_distances, 6)
            },
            "table_8_3": {"tbof": self.tbof, "bof": self.bof},
        }
        return {key: _finite(value) for key, value in tables.items()}


def thesis_tables(cohort: Cohort) -> ThesisTables:
    """For two classes or more. The first pair of table 7.2 stands where the thesis has its rat A3."""
    recordings, labels = cohort.recordings, cohort.labels
    count, episode_s = bags.episodes_in(cohort.chunks)
    folds = folds_by_animal(cohort.animals, labels)
    vectors, whose = _windowed(recordings, episode_s, count)
    distances = relative_distances(recordings)
    own = _own_pairs(cohort)
    pairs = own or _pairs_in_order(labels)
    first, second = pairs[0]
    episodes = [bags.episodes(each) for each in recordings]
    tbof, bof = (
        _table_8_3(
            {cue: np.array([form(each[cue]) for each in episodes]) for cue in CUE_LETTERS}, labels, folds
        )
        for form in (bags.tbof, bags.bof)
    )
    rest = [index for index in range(len(recordings)) if index not in pairs[0]]
    return ThesisTables(
        names=[each.name for each in recordings],
        episodes=count,
        episode_s=episode_s,
        folds=len(np.unique(folds)),
        windows=len(whose),
        vectors=_table_7_1(vectors, labels[whose], folds[whose]),
        own_pairs=bool(own),
        pairs=[Pair(a, b, float(distances[a, b])) for a, b in pairs],
        spreads=_spreads(distances, labels, cohort.classes),
        matches=[
            _matches(recordings, source, targets[:MOST_MATCHES], episode_s)
            for source, targets in ((first, [second, *rest]), (second, rest))
        ],
        episode_distances=[
            EpisodeDistances(a, b, cdist(episodes[a]["D"], episodes[b]["D"]))
            for a, b in ((first, first), (second, second), (first, second))
        ],
        tbof=tbof,
        bof=bof,
    )


def _windowed(
    recordings: Sequence[StudyRecording], window_s: int, count: int
) -> tuple[dict[str, Array], Array]:
    """Each parameter's rows, and the recording of each row."""
    most = max(1, MOST_WINDOWS // len(recordings))
    each = [windows(recording, window_s, min(count, most)) for recording in recordings]
    whose = np.repeat(np.arange(len(each)), [len(own[PARAMETERS[0]]) for own in each])
    return {name: np.concatenate([own[name] for own in each]) for name in PARAMETERS}, whose


def _table_7_1(vectors: Mapping[str, Array], labels: Array, folds: Array) -> Accuracies:
    squares = {name: cdist(rows, rows, "sqeuclidean") for name, rows in vectors.items()}
    return {
        " + ".join(names): accuracies([squares[name] for name in names], labels, folds, (LINEAR, RBF, MLP))
        for size in (1, 2, len(squares))
        for names in combinations(squares, size)
    }


def _table_8_3(histograms: Mapping[str, Array], labels: Array, folds: Array) -> Accuracies:
    """All cues are counts of steps, so they are joined as they are."""
    squares = {cue: cdist(rows, rows, "sqeuclidean") for cue, rows in histograms.items()}
    return {
        " + ".join(cues): accuracies([np.sum([squares[cue] for cue in cues], axis=0)], labels, folds)
        for size in range(1, len(squares) + 1)
        for cues in combinations(squares, size)
    }


def _own_pairs(cohort: Cohort) -> list[tuple[int, int]]:
    """Each animal's first recording in its first class, with each of its recordings in another."""
    labels, animals, pairs = cohort.labels, cohort.animals, []
    for animal in dict.fromkeys(animals.tolist()):
        own = np.flatnonzero(animals == animal).tolist()
        first = min(own, key=lambda index: labels[index])
        pairs += [(first, other) for other in own if labels[other] != labels[first]]
    return pairs


def _pairs_in_order(labels: Array) -> list[tuple[int, int]]:
    """The nth recording of the first class, with the nth of each other class."""
    first, *others = (np.flatnonzero(labels == label).tolist() for label in np.unique(labels))
    return [pair for other in others for pair in zip(first, other, strict=False)]


def _spreads(distances: Array, labels: Array, classes: Sequence[str]) -> list[Spread]:
    indices, spreads = range(len(classes)), []
    for a, b in [*zip(indices, indices, strict=True), *combinations(indices, 2)]:
        block = distances[np.ix_(labels == a, labels == b)]
        values = block[np.triu_indices(len(block), 1)] if a == b else block.ravel()
        values = values[np.isfinite(values)]
        mean = float(values.mean()) if len(values) else math.nan
        deviation = float(values.std(ddof=1)) if len(values) > 1 else math.nan
        spreads.append(Spread(classes[a], classes[b], mean, deviation, len(values)))
    return spreads


def _matches(
    recordings: Sequence[StudyRecording], source: int, targets: Sequence[int], seconds: int
) -> PathMatches:
    def path(index: int) -> Array:
        places = recordings[index].places
        return np.asarray(places[np.isfinite(places)][:seconds])

    return PathMatches(source, {target: match(path(source), path(target)) for target in targets})


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_finite, value)]
    return None if isinstance(value, float) and not math.isfinite(value) else value
