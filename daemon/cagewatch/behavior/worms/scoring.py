"""The measures of worms as a table: for each worm, a row for each bin from its first sighting to its last."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cagewatch.behavior.bins import MAX_BINS, Bins
from cagewatch.behavior.odometers import OBSERVED, TIME, runs, ticks
from cagewatch.behavior.readouts import Columns, ratio
from cagewatch.behavior.scoring import Bout
from cagewatch.behavior.settings import WORM_BEHAVIORS, MeasureSettings
from cagewatch.behavior.sheet import Sheet
from cagewatch.behavior.tally import Tally
from cagewatch.behavior.tracks import Layout
from cagewatch.behavior.worms.measures import Readings, Told, WormMeasures
from cagewatch.behavior.worms.rows import HEAD_UNSTATED, WormRows
from cagewatch.behavior.worms.worm import RULES, WORM_PER_UNIT
from cagewatch.errors import InputError
from cagewatch.values import Array

MEANS = ("signed_speed", "forward_speed", "reverse_speed", "length", "wavelength", "amplitude")
UNITS = ("px", "cm", "bodies")
GAITS = WORM_BEHAVIORS[:3]
LONE_TICKS = 1e-3  # The weight of a lone sighting, which covers no time and still has a length.


@dataclass
class Account:
    """What has been summed of one worm."""

    bins: Bins
    tally: Tally = field(default_factory=Tally)
    sums: dict[int, Array] = field(default_factory=dict)
    """By bin: for each of MEANS and UNITS, its sum over time, and then the time for which it was known."""
    calibrated: bool = False


class WormScoring:
    """Dated rows are binned from `origin_utc_s`, and others from time 0, so that worms share bins."""

    def __init__(
        self,
        settings: MeasureSettings,
        layout: Layout,
        bin_s: float | None = None,
        origin_utc_s: float = 0.0,
        on_bout: Callable[[Bout], None] | None = None,
    ) -> None:
        self.settings, self.layout, self._on_bout = settings, layout, on_bout
        self._measures = WormMeasures(settings, lasting=True)
        self._bin, self._origin_utc_s = None if bin_s is None else ticks(bin_s), origin_utc_s
        self._accounts: dict[str, Account] = {}
        self._rows = 0
        """Of the table, beyond each worm's first."""
        self.head_assumed = False

    def add(self, rows: WormRows) -> None:
        if not len(rows := rows[rows.known]):
            return
        read, told = self._measures.update(rows)
        self.head_assumed |= bool(((rows.head == HEAD_UNSTATED) & np.isfinite(read.speed)).any())
        after = np.array(read.after)
        time, steps = after[:, TIME], after - read.before
        sums = self._sums(read, steps[:, OBSERVED])
        for name, own in rows.by_animal():
            if name not in self._accounts:
                self._accounts[name] = Account(self._first_bins(int(time[own[0]]), float(rows.utc_s[own[0]])))
            account = self._accounts[name]
            bins, before = account.bins, account.bins.count
            # A frame stands for the time before it, unless it is the first after a gap.
            clock = bins.clock(time[own], rows.utc_s[own]) - (steps[own, OBSERVED] > 0)
            numbers = bins.extend(clock, int(time[own[-1]]))
            self._rows += bins.count - before
            if self._rows > MAX_BINS:
                raise InputError(f"that makes over {MAX_BINS:,} rows. Choose longer bins or a shorter span.")
            account.calibrated |= bool(np.isfinite(rows.centre_cm[own]).any())
            first = runs(numbers)
            account.tally.add_frames(numbers[first].tolist(), first, steps[own], {})
            for number, total in zip(numbers[first].tolist(), np.add.reduceat(sums[own], first), strict=True):
                account.sums[number] = account.sums.get(number, 0) + total
        self._take(told)

    def finish(self) -> Iterator[tuple[str, Columns]]:
        self._take(self._measures.finish())
        for name in sorted(self._accounts, key=_numbers_first):
            yield name, self._columns(self._accounts[name])

    def parameters(self) -> dict[str, Any]:
        shared = {name: getattr(self.settings.rules, name) for name in ("max_gap_s", "zone_margin_bodies")}
        return {"species": "worm", "head_assumed": self.head_assumed, **RULES._asdict(), **shared}

    def _first_bins(self, start: int, utc_s: float) -> Bins:
        return Bins(self._bin, start, utc_s, self._origin_utc_s, start - start % (self._bin or 1))

    def _sums(self, read: Readings, cover: Array) -> Array:
        ahead, back = (np.where(sign * read.speed > 0, sign * read.speed, np.nan) for sign in (1, -1))
        brisk = np.where(abs(read.speed) >= RULES.start_bodies_s * read.length, 1, np.nan)
        means = read.speed, ahead * brisk, back * brisk, read.length, read.wavelength, read.amplitude
        px = np.full(len(cover), 1.0 if self.layout.unit == "px" else np.nan)
        values = np.array(means).T[:, :, None] * np.array([px, read.cm_per_unit, 1 / read.length]).T[:, None]
        weights = np.isfinite(values) * np.maximum(cover, LONE_TICKS)[:, None, None]
        return np.stack([np.nan_to_num(values) * weights, weights], axis=1)

    def _take(self, told: list[Told]) -> None:
        for name, change, _ in told:
            self._accounts[name].tally.add_change(change)
            if self._on_bout and (bout := Bout.ended(name, change)):
                self._on_bout(bout)

    def _columns(self, account: Account) -> Columns:
        sheet = Sheet(
            account.tally, account.bins, WORM_PER_UNIT, self.layout.unit == "px", account.calibrated
        )
        columns = sheet.times() | sheet.travel()
        sums = np.zeros((2, len(MEANS), len(UNITS), account.bins.count))
        for number, total in account.sums.items():
            sums[..., number] = total
        for name, of_units in zip(MEANS, ratio(*sums), strict=True):
            for unit, mean in zip(UNITS, of_units, strict=True):
                columns[f"{name}_{unit}" + "_s" * name.endswith("speed")] = mean
        del columns["length_bodies"]
        shaped, signed = (sums[1, MEANS.index(name), -1].any() for name in ("length", "signed_speed"))
        for kind in WORM_BEHAVIORS:
            known = 1 if (signed if kind in GAITS else shaped) else np.nan
            columns |= {name: column * known for name, column in sheet.bouts(kind).items()}
        for zone in self.settings.zones:
            columns |= sheet.zone(zone)
        return columns


def _numbers_first(name: str) -> tuple[float, str]:
    """Numbers in rising order, and then other names as they came."""
    return (len(name), name) if name.isdecimal() else (math.inf, "")
