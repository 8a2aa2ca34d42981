"""One animal's tally as the columns that the tables of rodents and of worms have in common."""

from dataclasses import dataclass

import numpy as np

from cagewatch.behavior.bins import Bins
from cagewatch.behavior.odometers import DISTANCE, DISTANCE_CM, OBSERVED, PER_S
from cagewatch.behavior.readouts import Columns, ratio
from cagewatch.behavior.tally import Tally
from cagewatch.behavior.zones import Zone
from cagewatch.values import Array


@dataclass(frozen=True)
class Sheet:
    """A column has a row for each bin, or unless `binned` one for the whole."""

    tally: Tally
    bins: Bins
    per_unit: int
    """What the odometers count to a pixel or a centimetre."""
    has_px: bool
    has_cm: bool
    binned: bool = True

    def total(self, *key: str) -> Array:
        return self._gathered(self.tally.series(key, self.bins.count))

    def odometer(self, field: int) -> Array:
        return self._gathered(self.tally.odometer(field, self.bins.count))

    def times(self) -> Columns:
        edges, offset = self.bins.edges(self.binned), self.bins.utc_offset
        return {
            "start_s": edges[:-1] / PER_S,
            "stop_s": edges[1:] / PER_S,
            "start_utc_s": (edges[:-1] + (np.nan if offset is None else offset)) / PER_S,
            "observed_s": self.odometer(OBSERVED) / PER_S,
        }

    def lengths(self, name: str, plain: Array, cm: Array) -> Columns:
        return {
            f"{name}_px": plain / self.per_unit * (1 if self.has_px else np.nan),
            f"{name}_cm": cm / self.per_unit * (1 if self.has_cm else np.nan),
        }

    def travel(self) -> Columns:
        distances = self.lengths("distance", self.odometer(DISTANCE), self.odometer(DISTANCE_CM))
        observed_s = self.odometer(OBSERVED) / PER_S
        speeds = {
            f"speed_{unit}_s": ratio(distances[f"distance_{unit}"], observed_s) for unit in ("px", "cm")
        }
        return distances | speeds

    def bouts(self, kind: str) -> Columns:
        return {f"{kind}_s": self.total(kind, "observed") / PER_S, f"{kind}_bouts": self.total(kind, "count")}

    def zone(self, zone: Zone) -> Columns:
        """The latency runs from the first frame, and stands in the bin in which it ended."""
        name = f"zone_{zone.name}"
        observed, unseen, entries, distance, distance_cm = (
            self.total("zone", zone.name, what)
            for what in ("observed", "unseen", "count", "distance", "distance_cm")
        )
        latency_s = np.full(len(entries), np.nan)
        if entered := self.tally.first.get(zone.name):
            row = self.tally.bin_of(entered) if self.binned else 0
            latency_s[row] = (entered.time - self.bins.start) / PER_S
        return {
            f"{name}_s": (observed + zone.shelter * unseen) / PER_S,
            f"{name}_entries": entries,
            f"{name}_latency_s": latency_s,
            **self.lengths(f"{name}_distance", distance, distance_cm),
        }

    def _gathered(self, series: Array) -> Array:
        return series if self.binned else series.sum(keepdims=True)
