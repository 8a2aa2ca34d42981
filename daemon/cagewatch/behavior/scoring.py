"""The measures as a table: for each animal, a column for each read-out and a row for each bin."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cagewatch.behavior.bins import MAX_BINS, Bins
from cagewatch.behavior.measures import Measures, Progress
from cagewatch.behavior.odometers import OBSERVED, PER_S, PER_UNIT, TIME, Change, all_ticks, runs, ticks
from cagewatch.behavior.readouts import Alternation, Columns, ratio, readouts
from cagewatch.behavior.series import steps_of
from cagewatch.behavior.settings import SOCIAL, STILL, MeasureSettings
from cagewatch.behavior.sheet import Sheet
from cagewatch.behavior.tally import Tally
from cagewatch.behavior.tracks import ABSENT, HIDDEN, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.values import Array

NEARLY_ZERO = ticks(1)  # Tracks that begin so soon are binned from 0.


class Bout(NamedTuple):
    """`name` is that of the zone, if the kind is "zone". A rotation has no length."""

    animal: int | str
    """Its index in the layout, or a worm's name."""
    kind: str
    name: str | None
    start_s: float
    stop_s: float

    @classmethod
    def ended(cls, animal: int | str, change: Change) -> "Bout | None":
        """The bout that a change ends, if it ends one."""
        kind, start, stop, zone = change
        return None if stop is None else cls(animal, kind, zone, start.time / PER_S, stop.time / PER_S)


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
        self._bin, self._origin_utc_s = None if bin_s is None else ticks(bin_s), origin_utc_s
        self._bins: Bins | None = None
        self._calibrated = False
        self._bodies: list[float] = []
        self.body_assumed, self.has_body_change = True, False

    @property
    def body(self) -> float:
        """The length that the rules were scaled by, in the tracks' unit."""
        return float(np.median(self._bodies)) if self._bodies else np.nan

    def add(self, tracks: Tracks) -> Progress:
        """Take at least one frame."""
        time = all_ticks(tracks.time_s)
        bins = self._bins = self._bins or self._first_bins(int(time[0]), float(tracks.utc_s[0]))
        passed, clock = steps_of(time, bins.stop), bins.clock(time, tracks.utc_s)
        numbers = bins.extend(clock - 1, int(time[-1]))  # A frame stands for the time before it.
        if bins.count > MAX_BINS:
            raise InputError(f"that makes over {MAX_BINS:,} bins. Choose longer bins or a shorter span.")
        progress = self._measures.update(tracks)
        for row in np.flatnonzero(passed > progress.steps[0][:, TIME]).tolist():
            for number, share in bins.shares(int(passed[row]), int(clock[row])):
                for tally in self._tallies:
                    tally.add(("gap",), number, share)
        first, known = runs(numbers), tracks.known
        if known.any():
            self._bodies.append(float(np.median(progress.body[known])))
            self.body_assumed &= not (tracks.body > 0).any()
            self.has_body_change |= bool(np.isfinite(tracks.body_change).any())
            self._calibrated |= bool(np.isfinite(tracks.centre_cm).any())
        for animal, tally in enumerate(self._tallies):
            others = _other_sums(tracks, progress, animal)
            tally.add_frames(numbers[first].tolist(), first, progress.steps[animal], others)
        self._take(progress.changes)
        return progress

    def finish(self) -> list[Columns]:
        self._take(self._measures.finish())
        return [self._columns(tally, binned=True) for tally in self._tallies]

    def totals(self) -> list[Columns]:
        """After `finish`: the whole as one bin."""
        return [self._columns(tally, binned=False) for tally in self._tallies]

    def _first_bins(self, start: int, utc_s: float) -> Bins:
        return Bins(self._bin, start, utc_s, self._origin_utc_s, 0 if 0 <= start < NEARLY_ZERO else start)

    def _take(self, changes: list[list[Change]]) -> None:
        for animal, tally in enumerate(self._tallies):
            for change in changes[animal]:
                tally.add_change(change)
                if change.stop is None and change.zone and self.settings.preset == "y_maze":
                    for counted in self._alternations[animal].enter(change.zone):
                        tally.count((counted,), change.start)
                if self._on_bout and (bout := Bout.ended(animal, change)):
                    self._on_bout(bout)

    def _columns(self, tally: Tally, binned: bool) -> Columns:
        bins = self._bins or self._first_bins(0, np.nan)
        sheet = Sheet(tally, bins, PER_UNIT, self.layout.unit == "px", self._calibrated, binned)
        total, observed = sheet.total, sheet.odometer(OBSERVED)
        unseen = {name: total(name) for name in ("hidden", "absent", "disturbed")}
        columns = sheet.times() | {f"{name}_s": time / PER_S for name, time in unseen.items()}
        doubted = sheet.odometer(TIME) - observed - sum(unseen.values())
        columns["gap_s"] = (doubted + total("gap")) / PER_S
        columns |= sheet.travel() | sheet.bouts("moving")
        columns["resting_s"] = (observed - total("moving", "observed")) / PER_S
        for kind in STILL:
            columns |= sheet.bouts(kind)
        columns |= {f"rotations_{way}": total(f"rotation_{way}", "count") for way in ("cw", "ccw")}
        if len(self._tallies) > 1:
            together = total("together") / PER_UNIT
            columns |= sheet.lengths(
                "nearest", ratio(total("nearest"), together), ratio(total("nearest_cm"), together)
            )
            for kind in SOCIAL:
                columns |= sheet.bouts(kind)
        for zone in self.settings.zones:
            columns |= sheet.zone(zone)
        return columns | readouts(self.settings.preset, columns, total)


def _other_sums(tracks: Tracks, progress: Progress, animal: int) -> dict[str, Array]:
    cover, state = progress.steps[animal][:, TIME], tracks.state[:, animal]
    calm = cover * ~tracks.disturbed
    sums = {"hidden": calm * (state == HIDDEN), "absent": calm * (state == ABSENT), "disturbed": cover - calm}
    if company := progress.company:
        sums["together"] = together = cover * np.isfinite(company.nearest[:, animal])
        for name, nearest in (("nearest", company.nearest), ("nearest_cm", company.nearest_cm)):
            sums[name] = np.rint(np.nan_to_num(nearest[:, animal]) * together).astype(np.int64)
    return sums
