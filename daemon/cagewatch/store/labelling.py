"""Lays a recording's bouts over its frames and animals, and finds the task that all the labels set."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cagewatch.errors import InputError
from cagewatch.formats.labels import JOINER, LabelledBout
from cagewatch.formats.manifest import Entry
from cagewatch.formats.mistakes import case_clashes
from cagewatch.learning.frames.dataset import IDLE, Task
from cagewatch.values import Array

MAX_BEHAVIORS = 50
SLIVER_S = (0.04, 0.1)  # Bouts that miss or overlap each other by a frame, within these limits, touch.
ROUNDING_S = 0.002  # Labels are written to the millisecond, at both ends of a gap.
BEYOND_S = 1.0  # A tracker may lose the last few frames of a video.
EARLY_END = 0.6  # Labels that end within this share of the tracks may be unfinished.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelling:
    """The labels of one row of a manifest. `bouts` is None if it has none."""

    entry: Entry
    bouts: Sequence[LabelledBout] | None
    time_s: Array
    animals: tuple[str, ...]
    own: int | None = None
    """Which of the tracks' animals the row is about, if just one of several. It is then all of `animals`."""

    @cached_property
    def frame_s(self) -> float:
        return float(np.median(np.diff(self.time_s))) if len(self.time_s) > 1 else 0.0

    @cached_property
    def within(self) -> list[LabelledBout]:
        first, last = self.entry.span_s
        return [bout for bout in self.bouts or () if bout.stop_s > first and bout.start_s < last]

    @property
    def subjects(self) -> set[str]:
        return {bout.subject for bout in self.within} - {""}

    def labelled(self) -> Array:
        found = np.zeros(len(self.time_s), bool)
        found[slice(*self._frames_at(self.entry.span_s))] = self.bouts is not None
        return found

    def check_times(self) -> None:
        if self.bouts is None:
            return
        entry, (first, last), (begin, end) = self.entry, self.entry.span_s, self.time_s[[0, -1]]
        start = max(min((bout.start_s for bout in self.within), default=begin), first)
        stop = min(max((bout.stop_s for bout in self.within), default=end), last)
        slack = BEYOND_S + self.frame_s
        if start < begin - slack or stop > end + slack:
            rate = f" at {entry.fps:g} fps" if entry.fps else ""
            raise InputError(
                f"{entry.labels}: its bouts run from {start:.1f} to {stop:.1f} s, beyond the tracks, "
                f"which run from {begin:.1f} to {end:.1f} s{rate}. Check the fps and that the labels are in "
                "seconds, or set from_s and to_s to what was tracked."
            )
        if not self.labelled().any():
            raise InputError(
                f"{entry.tracks}: it has no frame between from_s and to_s. Check them and the fps."
            )
        if entry.to_s is None and stop - begin < EARLY_END * (end - begin):
            log.warning(
                "%s: its last bout ends at %.0f s, and the tracks at %.0f s. The rest counts as idle; "
                "if it was not labelled, set to_s, and check the fps.",
                *(entry.labels, stop, end),
            )

    def truth(self, behaviors: Sequence[str], per_animal: bool) -> Array:
        """By frame, subject and behavior. IDLE holds just where no other does."""
        truth = self._marked(behaviors, per_animal)
        if IDLE in behaviors:
            truth[..., behaviors.index(IDLE)] = False
            truth[..., behaviors.index(IDLE)] = ~truth.any(axis=2)
        return truth & self.labelled()[:, None, None]

    def covered(self) -> Array:
        """By frame: whether any bout says something of it, be it only that it is idle."""
        return (
            self._marked([*{bout.behavior for bout in self.within}], False).any(axis=(1, 2)) & self.labelled()
        )

    def check_subjects(self) -> None:
        if len(self.animals) > 1 and (strangers := self.subjects - {*self.animals}):
            raise InputError(
                f"{self.entry.labels}: {', '.join(sorted(strangers))} is none of the tracks' animals "
                f"({', '.join(self.animals)}). Name them alike."
            )

    def _marked(self, behaviors: Sequence[str], per_animal: bool) -> Array:
        subjects = self.animals if per_animal and len(self.animals) > 1 else ("",)
        truth = np.zeros((len(self.time_s), len(subjects), len(behaviors)), bool)
        for at, subject in enumerate(subjects):
            bouts = [bout for bout in self.within if not subject or bout.subject in ("", subject)]
            for bout, (first, last) in zip(
                bouts, self._frames_at(self._touching(bouts)).tolist(), strict=True
            ):
                if bout.behavior in behaviors:
                    truth[first:last, at, behaviors.index(bout.behavior)] = True
        return truth

    def _touching(self, bouts: Sequence[LabelledBout]) -> Array:
        """Starts and stops. A stop moves to where another bout starts or the span ends, if that is close."""
        times_s = np.array([bout[:2] for bout in bouts]).reshape(-1, 2)
        starts, stops = times_s.T
        sliver_s = np.clip(self.frame_s, *SLIVER_S) + ROUNDING_S
        first, last = np.clip(self.entry.span_s, self.time_s[0], self.time_s[-1] + self.frame_s)
        edges = np.sort(np.append(starts, last))
        after = edges.searchsorted(stops).clip(0, len(edges) - 1)
        near = edges[[(after - 1).clip(0), after]]
        apart = np.where(near > starts, abs(near - stops), np.inf)
        nearest = np.take_along_axis(near, apart.argmin(axis=0)[None], 0)[0]
        stops[:] = np.where(apart.min(axis=0) <= sliver_s, nearest, stops)
        if len(starts) and first < starts.min() <= first + sliver_s:
            starts[starts == starts.min()] = first
        return times_s

    def _frames_at(self, times_s: Array | tuple[float, float]) -> Array:
        """The nearest, so that it does not matter how a frame's time was rounded."""
        return np.asarray(self.time_s.searchsorted(np.subtract(times_s, 0.499 * self.frame_s)))


def behaviors_in(labellings: Sequence[Labelling], known: Iterable[str] = ()) -> list[str]:
    """Without IDLE. `known` are a model's, which the labels must spell alike."""
    places: dict[str, object] = {IDLE: "cagewatch's own word"} | dict.fromkeys(known, "the model")
    names = set()
    for each in labellings:
        for bout in each.within:
            names.add(bout.behavior)
            places.setdefault(bout.behavior, each.entry.labels)
    if IDLE not in names and IDLE not in known:
        del places[IDLE]
    if clashes := [
        f"{places[name]}: it has {name!r}, and there is also {other!r} ({places[other]}): "
        "one behavior or two? Spell them alike, or apart."
        for other, name in case_clashes(places)
    ]:
        raise InputError("\n".join(clashes))
    if len(names) > MAX_BEHAVIORS:
        raise InputError(
            f"the labels name {len(names)} behaviors, and the limit is {MAX_BEHAVIORS}. Merge or drop some."
        )
    return sorted(names - {IDLE})


def task_of(labellings: Sequence[Labelling], per_animal: bool) -> Task:
    names = behaviors_in(labellings)
    shown_by: dict[str, set[str]] = {name: set() for name in names}
    counts: set[int] = set()
    for each in labellings:
        truth = each.truth(names, per_animal)[each.labelled()]
        counts.update(np.unique(truth.sum(axis=2)).tolist())
        for at in np.flatnonzero(truth.any(axis=(0, 1))):
            shown_by[names[at]].add(each.entry.animal)
    for name, animals in shown_by.items():
        if not animals:
            log.warning("The bouts of %r cover no labelled frame, so it is left out.", name)
        elif len(animals) == 1 and len({each.entry.animal for each in labellings}) > 1:
            log.warning(
                "Only %s shows %r, so it cannot be both learned and tested by animal. Label it in another.",
                *(*animals, name),
            )
    behaviors, exclusive = [name for name in names if shown_by[name]], max(counts, default=0) <= 1
    if len(behaviors) + (0 in counts) < 2:
        only = f"every labelled frame is {[*behaviors, IDLE][0]!r}"
        raise InputError(f"{only}, so there is nothing to tell apart. Check the labels, from_s and to_s.")
    if not exclusive and (joined := [name for name in behaviors if JOINER in name]):
        raise InputError(
            f"{joined[0]!r} would be mistaken for two behaviors at once. Name it without {JOINER}."
        )
    return Task((*behaviors, *[IDLE] * (exclusive and 0 in counts)), exclusive, per_animal)


def is_per_animal(labellings: Sequence[Labelling]) -> bool:
    """Whether the labels tell apart the animals of an arena, by the names that the tracks give them."""
    groups = [each for each in labellings if len(each.animals) > 1]
    told_apart = {name for each in groups for name in each.subjects & {*each.animals}}
    if len(told_apart) > 1 or any(each.own is not None for each in labellings):
        return True
    if named := next((each for each in groups if len(each.subjects) > 1), None):
        log.warning(
            "%s: its subjects (%s) are not the tracks' animals (%s), so the animals are judged together. For "
            "a behavior of each, name them alike.",
            *(named.entry.labels, ", ".join(sorted(named.subjects)), ", ".join(named.animals)),
        )
    return False
