"""The measures as a table: for each animal, a column for each read-out and a row for each bin."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cagewatch.behavior.measures import Measures, Progress
from cagewatch.behavior.odometers import (
    DISTANCE,
    DISTANCE_CM,
    OBSERVED,
    PER_S,
    PER_UNIT,
    TIME,
    Change,
    Mark,
    runs,
    ticks,
)
from cagewatch.behavior.readouts import Alternation, Columns, ratio, readouts
from cagewatch.behavior.settings import SOCIAL, STILL, MeasureSettings
from cagewatch.behavior.tally import Tally
from cagewatch.behavior.tracks import ABSENT, HIDDEN, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.values import Array

MAX_BINS = 1_000_000  # For each animal: eleven days by the second.
NEARLY_ZERO = ticks(1)  # Tracks that begin so soon are binned from 0.


class Bout(NamedTuple):
    """`name` is that of the zone, if the kind is "zone". A rotation has no length."""

    animal: int | str
    """Its index in the layout, or a worm's name."""
    kind: str
    name: str | None
    start_s: float
    stop_s: float


class Scoring:
    """Dated tracks are binned from `origin_utc_s`, and others from their start."""

    def __init__(
        self,
        settings: MeasureSettings,
        layout: Layout,
        bin_s: float | None = None,
        origin_utc_s: float = 0.0,
        on_bout: Callable[[Bout], None] | None = None,
    ) -> None:
        self.settings, self.layout, self._on_bout = settings, layout, on_bout
        self._measures = Measures(settings, layout)
        self._tallies = [Tally() for _ in layout.animals]
        self._alternations = [Alternation() for _ in layout.animals]
        self._bin, self._origin_utc = None if bin_s is None else ticks(bin_s), ticks(origin_utc_s)
        self._bins = self._start = self._stop = self._origin = 0
        self._utc_offset: int | None = None
        self._calibrated = False
        self._bodies: list[float] = []
        self.body_assumed, self.has_body_change = True, False

    @property
    def body(self) -> float:
        """The length that the rules were scaled by, in the tracks' unit."""
        return float(np.median(self._bodies)) if self._bodies else np.nan

    def add(self, tracks: Tracks) -> Progress:
        """Take at least one frame."""
        time = np.rint(tracks.time_s * PER_S).astype(np.int64)
        earlier = np.append(self._stop if self._bins else time[0], time[:-1])
        bins, progress = self._bins_of(tracks, time), self._measures.update(tracks)
        for row in np.flatnonzero(time - earlier > progress.steps[0][:, TIME]).tolist():
            self._add_gap(
                int(time[row] - earlier[row]), int(self._clock(tracks[row : row + 1], time[row])[0])
            )
        first, known = runs(bins), tracks.known
        if known.any():
            self._bodies.append(float(np.median(progress.body[known])))
            self.body_assumed &= not (tracks.body > 0).any()
            self.has_body_change |= bool(np.isfinite(tracks.body_change).any())
            self._calibrated |= bool(np.isfinite(tracks.centre_cm).any())
        for animal, tally in enumerate(self._tallies):
            others = _other_sums(tracks, progress, animal)
            tally.add_frames(bins[first].tolist(), first, progress.steps[animal], others)
        self._take(progress.changes)
        return progress

    def finish(self) -> list[Columns]:
        self._take(self._measures.finish())
        return [self._columns(tally, self._bin is not None) for tally in self._tallies]

    def totals(self) -> list[Columns]:
        """After `finish`: the whole as one bin."""
        return [self._columns(tally, binned=False) for tally in self._tallies]

    def _bins_of(self, tracks: Tracks, time: Array) -> Array:
        if not self._bins:
            self._start = self._origin = int(time[0])
            if np.isfinite(tracks.utc_s[0]):
                self._utc_offset = ticks(tracks.utc_s[0]) - self._start
                self._origin -= (self._start + self._utc_offset - self._origin_utc) % (self._bin or 1)
            elif 0 <= self._start < NEARLY_ZERO:
                self._origin = 0
        self._stop = int(time[-1])
        if self._bin is None:
            self._bins = 1
            return np.zeros(len(time), np.int64)
        # Where the host's clock was set back, frames stay in the bin that had been reached.
        bins = np.maximum.accumulate(
            np.maximum((self._clock(tracks, time) - 1) // self._bin, max(self._bins - 1, 0))
        )
        self._bins = int(bins[-1]) + 1
        if self._bins > MAX_BINS:
            raise InputError(f"that makes over {MAX_BINS:,} bins. Choose longer bins or a shorter span.")
        return bins

    def _clock(self, tracks: Tracks, time: Array) -> Array:
        """The time since the start of the first bin."""
        if self._utc_offset is not None and np.isfinite(tracks.utc_s).all():
            time = np.rint(tracks.utc_s * PER_S).astype(np.int64) - self._utc_offset
        return np.atleast_1d(time) - self._origin

    def _add_gap(self, length: int, end: int) -> None:
        """Share a time without frames among the bins that it spans."""
        while length:
            number = 0 if self._bin is None else min(max((end - 1) // self._bin, 0), self._bins - 1)
            share = min(length, end - number * self._bin) if self._bin and number else length
            for tally in self._tallies:
                tally.add(("gap",), number, share)
            length, end = length - share, end - share

    def _take(self, changes: list[list[Change]]) -> None:
        for animal, tally in enumerate(self._tallies):
            for change in changes[animal]:
                tally.add_change(change)
                kind, start, stop, zone = change
                if stop is None and zone and self.settings.preset == "y_maze":
                    for counted in self._alternations[animal].enter(zone):
                        tally.count((counted,), start)
                if stop is not None and self._on_bout:
                    self._on_bout(Bout(animal, kind, zone, start.time / PER_S, stop.time / PER_S))

    def _columns(self, tally: Tally, binned: bool) -> Columns:
        def gathered(series: Array) -> Array:
            return series if binned else series.sum(keepdims=True)

        def total(*key: str) -> Array:
            return gathered(tally.series(key, self._bins))

        def lengths(name: str, plain: Array, cm: Array) -> Columns:
            has = {"px": self.layout.unit == "px", "cm": self._calibrated}
            both = {"px": plain / PER_UNIT, "cm": cm / PER_UNIT}
            return {f"{name}_{unit}": both[unit] * (1 if has[unit] else np.nan) for unit in has}

        def bouts(kind: str) -> Columns:
            return {f"{kind}_s": total(kind, "observed") / PER_S, f"{kind}_bouts": total(kind, "count")}

        covered, observed, distance, distance_cm = (
            gathered(tally.odometer(field, self._bins)) for field in (TIME, OBSERVED, DISTANCE, DISTANCE_CM)
        )
        edges = np.array([self._start, self._stop])
        if binned and self._bin:
            edges = self._origin + self._bin * np.arange(self._bins + 1)
        offset = np.nan if self._utc_offset is None else self._utc_offset
        columns = {"start_s": edges[:-1] / PER_S, "stop_s": edges[1:] / PER_S}
        columns |= {"start_utc_s": (edges[:-1] + offset) / PER_S, "observed_s": observed / PER_S}
        columns |= {f"{name}_s": total(name) / PER_S for name in ("hidden", "absent", "disturbed")}
        doubted = covered - observed - total("hidden") - total("absent") - total("disturbed")
        columns["gap_s"] = (doubted + total("gap")) / PER_S
        columns |= lengths("distance", distance, distance_cm)
        for unit in ("px", "cm"):
            columns[f"speed_{unit}_s"] = ratio(columns[f"distance_{unit}"], columns["observed_s"])
        columns |= bouts("moving") | {"resting_s": (observed - total("moving", "observed")) / PER_S}
        for kind in STILL:
            columns |= bouts(kind)
        columns |= {f"rotations_{way}": total(f"rotation_{way}", "count") for way in ("cw", "ccw")}
        if len(self._tallies) > 1:
            together = total("together") / PER_UNIT
            columns |= lengths(
                "nearest", ratio(total("nearest"), together), ratio(total("nearest_cm"), together)
            )
            for kind in SOCIAL:
                columns |= bouts(kind)
        for zone in self.settings.zones:
            key, name = ("zone", zone.name), f"zone_{zone.name}"
            columns[f"{name}_s"] = (total(*key, "observed") + zone.shelter * total(*key, "unseen")) / PER_S
            columns[f"{name}_entries"] = total(*key, "count")
            columns[f"{name}_latency_s"] = self._latency(tally, tally.first.get(zone.name), binned)
            columns |= lengths(f"{name}_distance", total(*key, "distance"), total(*key, "distance_cm"))
        return columns | readouts(self.settings.preset, columns, total)

    def _latency(self, tally: Tally, entered: Mark | None, binned: bool) -> Array:
        """From the first frame, in the bin in which it ended."""
        latency_s = np.full(self._bins if binned else 1, np.nan)
        if entered is not None:
            latency_s[tally.bin_of(entered) if binned else 0] = (entered.time - self._start) / PER_S
        return latency_s


def _other_sums(tracks: Tracks, progress: Progress, animal: int) -> dict[str, Array]:
    cover, state = progress.steps[animal][:, TIME], tracks.state[:, animal]
    calm = cover * ~tracks.disturbed
    sums = {"hidden": calm * (state == HIDDEN), "absent": calm * (state == ABSENT), "disturbed": cover - calm}
    if company := progress.company:
        sums["together"] = together = cover * np.isfinite(company.nearest[:, animal])
        for name, nearest in (("nearest", company.nearest), ("nearest_cm", company.nearest_cm)):
            sums[name] = np.rint(np.nan_to_num(nearest[:, animal]) * together).astype(np.int64)
    return sums
