"""The measures of worms as a table: for each worm, a row for each bin from its first sighting to its last."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cagewatch.behavior.odometers import (
    DISTANCE,
    DISTANCE_CM,
    OBSERVED,
    PER_S,
    TIME,
    runs,
    ticks,
)
from cagewatch.behavior.readouts import Columns, ratio
from cagewatch.behavior.scoring import MAX_BINS, Bout
from cagewatch.behavior.settings import WORM_BEHAVIORS, MeasureSettings
from cagewatch.behavior.tally import Tally
from cagewatch.behavior.tracks import Layout
from cagewatch.behavior.worms.measures import Readings, Told, WormMeasures
from cagewatch.behavior.worms.rows import HEAD_UNSTATED, WormRows
from cagewatch.behavior.worms.worm import FINE, RULES
from cagewatch.errors import InputError
from cagewatch.values import Array

MEANS = ("signed_speed", "forward_speed", "reverse_speed", "length", "wavelength", "amplitude")
UNITS = ("px", "cm", "bodies")
GAITS = WORM_BEHAVIORS[:3]


@dataclass
class Account:
    """Its bins count from `first_bin`."""

    first_bin: int
    start: int
    stop: int
    utc_offset: float
    tally: Tally = field(default_factory=Tally)
    sums: dict[int, Array] = field(default_factory=dict)
    """By bin: for each of MEANS and UNITS, its sum over time, and then the time for which it was known."""
    last_bin: int = 0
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
        self._bins = 0
        self.head_assumed = False

    def add(self, rows: WormRows) -> None:
        if not len(rows := rows[rows.known]):
            return
        read, told = self._measures.update(rows)
        self.head_assumed |= bool(((rows.head == HEAD_UNSTATED) & np.isfinite(read.speed)).any())
        after = np.array(read.after)
        time, steps = after[:, TIME], after - read.before
        dated = np.isfinite(rows.utc_s)
        clock = np.rint(np.where(dated, rows.utc_s - self._origin_utc_s, rows.time_s) * PER_S).astype(
            np.int64
        )
        # A frame stands for the time before it, unless it is the first after a gap.
        bins = (clock - (steps[:, OBSERVED] > 0)) // self._bin if self._bin else np.zeros(len(rows), int)
        sums = self._sums(read, steps[:, OBSERVED])
        for name, own in rows.by_animal():
            if name not in self._accounts:
                at = own[0]
                offset = float(rows.utc_s[at] - rows.time_s[at])
                self._accounts[name] = Account(int(bins[at]), int(time[at]), 0, offset)
            account = self._accounts[name]
            # Where the host's clock was set back, frames stay in the bin that had been reached.
            numbers = np.maximum.accumulate(np.maximum(bins[own] - account.first_bin, account.last_bin))
            self._bins += int(numbers[-1]) - account.last_bin
            if self._bins > MAX_BINS:
                raise InputError(f"that makes over {MAX_BINS:,} rows. Choose longer bins or a shorter span.")
            account.last_bin, account.stop = int(numbers[-1]), int(time[own[-1]])
            account.calibrated |= bool(np.isfinite(rows.centre_cm[own]).any())
            first = runs(numbers)
            account.tally.add_frames(numbers[first].tolist(), first, steps[own], {})
            for number, total in zip(numbers[first].tolist(), np.add.reduceat(sums[own], first), strict=True):
                account.sums[number] = account.sums.get(number, 0) + total
        self._take(told)

    def finish(self) -> Iterator[tuple[str, Columns]]:
        self._take(self._measures.finish())
        for name in sorted(
            self._accounts, key=lambda name: (len(name), name) if name.isdecimal() else (999, "")
        ):
            yield name, self._columns(self._accounts[name])

    def parameters(self) -> dict[str, Any]:
        shared = {name: getattr(self.settings.rules, name) for name in ("max_gap_s", "zone_margin_bodies")}
        return {"species": "worm", "head_assumed": self.head_assumed, **RULES._asdict(), **shared}

    def _sums(self, read: Readings, cover: Array) -> Array:
        ahead, back = (np.where(sign * read.speed > 0, sign * read.speed, np.nan) for sign in (1, -1))
        brisk = np.where(abs(read.speed) >= RULES.start_bodies_s * read.length, 1, np.nan)
        means = read.speed, ahead * brisk, back * brisk, read.length, read.wavelength, read.amplitude
        px = np.full(len(cover), 1.0 if self.layout.unit == "px" else np.nan)
        values = np.array(means).T[:, :, None] * np.array([px, read.cm_per_unit, 1 / read.length]).T[:, None]
        # A lone sighting covers no time, and still has a length.
        weights = np.isfinite(values) * np.maximum(cover, 1e-3)[:, None, None]
        return np.stack([np.nan_to_num(values) * weights, weights], axis=1)

    def _take(self, told: list[Told]) -> None:
        for name, change, _ in told:
            self._accounts[name].tally.add_change(change)
            kind, start, stop, zone = change
            if stop is not None and self._on_bout:
                self._on_bout(Bout(name, kind, zone, start.time / PER_S, stop.time / PER_S))

    def _columns(self, account: Account) -> Columns:
        tally, bins = account.tally, account.last_bin + 1

        def lengths(name: str, plain: Array, cm: Array) -> Columns:
            px = plain / FINE * (1 if self.layout.unit == "px" else np.nan)
            return {f"{name}_px": px, f"{name}_cm": cm / FINE * (1 if account.calibrated else np.nan)}

        edges_s = np.array([account.start, account.stop]) / PER_S
        if self._bin:
            origin_s = np.nan_to_num(self._origin_utc_s - account.utc_offset)
            edges_s = origin_s + self._bin * (account.first_bin + np.arange(bins + 1)) / PER_S
        columns = {
            "start_s": edges_s[:-1],
            "stop_s": edges_s[1:],
            "start_utc_s": edges_s[:-1] + account.utc_offset,
        }
        columns["observed_s"] = tally.odometer(OBSERVED, bins) / PER_S
        columns |= lengths("distance", tally.odometer(DISTANCE, bins), tally.odometer(DISTANCE_CM, bins))
        for unit in UNITS[:2]:
            columns[f"speed_{unit}_s"] = ratio(columns[f"distance_{unit}"], columns["observed_s"])
        sums = np.zeros((2, len(MEANS), len(UNITS), bins))
        for number, total in account.sums.items():
            sums[..., number] = total
        for name, of_units in zip(MEANS, ratio(*sums), strict=True):
            for unit, mean in zip(UNITS, of_units, strict=True):
                columns[f"{name}_{unit}" + "_s" * name.endswith("speed")] = mean
        del columns["length_bodies"]
        shaped, signed = (sums[1, MEANS.index(name), -1].any() for name in ("length", "signed_speed"))
        for kind in WORM_BEHAVIORS:
            known = 1 if (signed if kind in GAITS else shaped) else np.nan
            columns[f"{kind}_s"] = tally.series((kind, "observed"), bins) / PER_S * known
            columns[f"{kind}_bouts"] = tally.series((kind, "count"), bins) * known
        for zone in self.settings.zones:
            key, name = ("zone", zone.name), f"zone_{zone.name}"
            columns[f"{name}_s"] = tally.series((*key, "observed"), bins) / PER_S
            columns[f"{name}_entries"] = tally.series((*key, "count"), bins)
            columns[f"{name}_latency_s"] = latency_s = np.full(bins, np.nan)
            if entered := tally.first.get(zone.name):
                latency_s[tally.bin_of(entered)] = (entered.time - account.start) / PER_S
            ways = (tally.series((*key, way), bins) for way in ("distance", "distance_cm"))
            columns |= lengths(f"{name}_distance", *ways)
        return columns
