"""The part of an arena's floor that its maps show, and its scale."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from cagewatch.behavior.scoring import Scoring
from cagewatch.reports.whereabouts import Occupancy, Trail
from cagewatch.values import Array

MARGIN = 0.03
LEAST_BODIES = 2  # Closer in, the jitter of a sleeping animal would look like a journey.
STRAY_SHARE = 0.005  # Of the visited places, at each edge: so many may lie far out and not shrink the map.


class MappedFloor:
    """Places are in the tracks' unit. Lengths are shown in `unit`, which is `per_unit` of those."""

    def __init__(self, scoring: Scoring, trails: Sequence[Trail], stays: Sequence[Occupancy]) -> None:
        self.y_up, self.arena = scoring.layout.y_up, scoring.settings.arena
        self.zones = {zone.name: self._within_arena(zone.shape) for zone in scoring.settings.zones}
        per_cm = 1.0 if scoring.layout.unit == "cm" else _px_per_cm(trails)
        self.unit, self.per_unit = ("px", 1.0) if math.isnan(per_cm) else ("cm", per_cm)
        outlines = shapely.get_coordinates([self.arena, *self.zones.values()]) @ [1, 1j]
        places = np.concatenate([outlines, *(_without_strays(stay.places) for stay in stays)])
        self.is_known = bool(len(places))
        xy = np.column_stack([places.real, places.imag]) if self.is_known else np.zeros((1, 2))
        size = np.ptp(xy, axis=0)
        longer = np.nanmax([*size, LEAST_BODIES * scoring.body]) or 1.0
        # Neither side is under a third of the other, which leaves room for a title and a scale bar.
        least = longer if size.max() < longer else longer / 3
        self.size = complex(*np.maximum(size, least) + 2 * MARGIN * longer)
        self.low = complex(*xy.min(axis=0) + size / 2) - self.size / 2
        self.high = self.low + self.size
        self.longer = max(self.size.real, self.size.imag)

    def _within_arena(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A wall zone reaches far beyond the wall."""
        inside = shapely.intersection(shape, self.arena)
        return inside.buffer(0) if inside and inside.area else shape


def _without_strays(places: Array) -> Array:
    if not len(places):
        return places
    xy = np.column_stack([places.real, places.imag])
    low, high = np.quantile(xy, (STRAY_SHARE, 1 - STRAY_SHARE), axis=0, method="nearest")
    return places[abs(xy - (low + high) / 2).max(axis=1) <= (high - low).max()]


def _px_per_cm(trails: Sequence[Trail]) -> float:
    """From how widely the same places spread in both units. For a slanted camera that is an average."""
    places = np.hstack([(trail.places, trail.places_cm) for trail in trails])
    places = places[:, np.isfinite(places).all(axis=0)]
    if not places.size or places[1].std() < 0.01:  # Less is the rounding of stored centimetres.
        return math.nan
    return float(places[0].std() / places[1].std())
