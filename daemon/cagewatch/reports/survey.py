"""All that a report shows of one arena, gathered in one pass over tracks of unknown length."""

from collections import defaultdict

import numpy as np

from cagewatch.behavior.activity import BIN_S
from cagewatch.behavior.gate import BRIDGE
from cagewatch.behavior.lights import DAY_S, HOUR_S, Lights
from cagewatch.behavior.odometers import OBSERVED, PER_S, TIME, runs
from cagewatch.behavior.readouts import Columns
from cagewatch.behavior.scoring import Bout, Scoring
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tracks import Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.reports.clock import Clock
from cagewatch.reports.timelines import SummedBins
from cagewatch.reports.whereabouts import Occupancy, Trail

MAX_DAYS = 400
FINER_BINS = {0.1: 300, 2: 2 * HOUR_S, 30: 12 * HOUR_S}
"""Bins finer than BIN_S, each scored only until the tracks turn out to be longer than so many seconds."""
ROUND_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800)
ROUND_STEPS_H = (1, 2, 3, 6, 12, 24, 48, 96, 168)
MAX_BOUTS = 20_000  # More could not be told apart on a page.


class Survey:
    """Call `add` with each stretch, and then `finish`."""

    def __init__(self, settings: MeasureSettings, layout: Layout, lights: Lights) -> None:
        self.scoring = Scoring(settings, layout, BIN_S, on_bout=self._keep)
        self.trails = [Trail() for _ in layout.animals]
        self.stays = [Occupancy() for _ in layout.animals]
        self.bouts: list[Bout] | None = []
        """None once there are too many."""
        self.frames = 0
        self.clock = Clock(np.nan, np.nan, np.nan, lights)
        self.bins: list[Columns] = []
        """For each animal, its scores in bins of BIN_S."""
        self._finer = {bin_s: Scoring(settings, layout, bin_s) for bin_s in FINER_BINS}
        self._finest: list[Columns] = []
        self._covered_s = 0.0
        self._last_seen_s = np.full(len(layout.animals), -np.inf)

    def add(self, tracks: Tracks) -> None:
        self._extend_clock(tracks)
        self._finer = {s: each for s, each in self._finer.items() if self.clock.span_s <= FINER_BINS[s]}
        # A scoring holds on to the arrays of its last stretch, and a page may have a hundred arenas.
        for part in filter(len, (tracks[:-1], tracks[-1:])):
            self._score(part)

    def finish(self) -> None:
        self.bins = self.scoring.finish()
        self._finest = self._finer[min(self._finer)].finish() if self._finer else self.bins

    def step_s(self, most: int) -> float:
        """The shortest round bin that gives at most so many, and holds a few frames."""
        finest_s = min(self._finer, default=BIN_S)
        least_s = max(self.clock.span_s / most, 2 * self._covered_s / self.frames)
        steps_s = [*ROUND_STEPS_S, *(hours * HOUR_S for hours in ROUND_STEPS_H)]
        fit = (s for s in steps_s if s >= least_s and round(10 * s) % round(10 * finest_s) == 0)
        return next(fit, steps_s[-1])

    def regrouped(self, step_s: float) -> list[SummedBins]:
        """Only the columns that add up mean anything in these."""
        start_s, clock = self._finest[0]["start_s"], self.clock
        since_s = (
            clock.lights.clock_s(start_s + clock.utc_offset_s) if clock.by_date else start_s - start_s[0]
        )
        first = runs((since_s + 1e-3) // step_s)
        edges_s = np.append(start_s[first], clock.stop_s).clip(clock.start_s, clock.stop_s)
        return [
            SummedBins(edges_s, {name: np.add.reduceat(column, first) for name, column in columns.items()})
            for columns in self._finest
        ]

    def spans(self, animal: int) -> Columns:
        """The starts and stops of the animal's bouts, by the column that sums them."""
        spans = defaultdict(list)
        for bout in self.bouts or ():
            if bout.animal == animal:
                column = f"zone_{bout.name}_s" if bout.name else f"{bout.kind}_s"
                spans[column].append((bout.start_s, bout.stop_s))
        return {column: np.array(each) for column, each in spans.items()}

    def _score(self, tracks: Tracks) -> None:
        for scoring in self._finer.values():
            scoring.add(tracks)
        steps = self.scoring.add(tracks).steps
        self.frames += len(tracks)
        self._covered_s += steps[0][:, TIME].sum() / PER_S
        for animal, each in enumerate(steps):
            rows = np.flatnonzero(each[:, OBSERVED])
            if len(rows):
                time_s, seconds = tracks.time_s[rows], each[rows, OBSERVED] / PER_S
                joined = np.diff(time_s, prepend=self._last_seen_s[animal]) - seconds <= BRIDGE / PER_S
                self._last_seen_s[animal] = time_s[-1]
                places = tracks.centre[rows, animal]
                self.trails[animal].add(time_s, places, tracks.centre_cm[rows, animal], joined)
                self.stays[animal].add(places, seconds)

    def _extend_clock(self, tracks: Tracks) -> None:
        clock = self.clock
        if not self.frames:
            start_s = float(tracks.time_s[0])
            clock = Clock(start_s, start_s, float(tracks.utc_s[0]) - start_s, clock.lights)
        times_s = tracks.utc_s - clock.utc_offset_s if clock.dated else tracks.time_s
        stop_s = float(np.fmax.reduce(times_s, initial=clock.stop_s))
        self.clock = Clock(clock.start_s, stop_s, clock.utc_offset_s, clock.lights)
        if self.clock.span_s > MAX_DAYS * DAY_S:
            raise InputError(
                f"arena {tracks.layout.arena}: its tracks run from {clock.moment(clock.start_s)} to "
                f"{clock.moment(stop_s)}, and a report holds at most {MAX_DAYS} days. "
                "Choose a span with --from and --to."
            )

    def _keep(self, bout: Bout) -> None:
        if self.bouts is not None and len(self.bouts) < MAX_BOUTS:
            self.bouts.append(bout)
        else:
            self.bouts = None
