"""The measures of one arena as events."""

from typing import Any

import numpy as np

from cagewatch.behavior.measures import Measures
from cagewatch.behavior.odometers import DISTANCE, DISTANCE_CM, PER_S, PER_UNIT, Change
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tracks import Tracks
from cagewatch.values import Array, Event, Now


class LiveMeasures:
    def __init__(self, settings: MeasureSettings) -> None:
        self._settings = settings
        self._measures: Measures | None = None
        self._travelled: Array | None = None
        self._calibrated = False

    def update(self, tracks: Tracks) -> list[Event]:
        self._measures = self._measures or Measures(self._settings, tracks.layout)
        progress = self._measures.update(tracks)
        self._calibrated = self._calibrated or bool(np.isfinite(tracks.centre_cm).any())
        added = np.array(progress.steps)[:, :, [DISTANCE, DISTANCE_CM]].sum(axis=1)
        self._travelled = added if self._travelled is None else self._travelled + added
        return _events(progress.changes)

    def finish(self) -> list[Event]:
        """End every bout and visit. Later tracks start afresh."""
        measures, self._measures = self._measures, None
        return _events(measures.finish()) if measures else []

    def now(self) -> tuple[Now, ...]:
        return self._measures.now() if self._measures else ()

    def take_travelled(self) -> tuple[tuple[float, float | None], ...]:
        travelled, self._travelled = self._travelled, None
        rows = () if travelled is None else (travelled / PER_UNIT).tolist()
        return tuple((px, cm if self._calibrated else None) for px, cm in rows)


def _events(changes: list[list[Change]]) -> list[Event]:
    return [event_of(animal, change) for animal, own in enumerate(changes) for change in own]


def event_of(animal: int, change: Change, per_unit: int = PER_UNIT) -> Event:
    kind, start, stop, zone = change
    data: dict[str, Any] = {"animal": animal}
    if kind.startswith("rotation_"):
        return Event("rotation", start.time / PER_S, data | {"direction": kind.removeprefix("rotation_")})
    if zone is None:
        data["active"] = stop is None
    else:
        kind, data["zone"] = "zone_enter" if stop is None else "zone_exit", zone
    if stop is None:
        return Event(kind, start.time / PER_S, data)
    data["duration_s"] = (stop.time - start.time) / PER_S
    data["observed_s"] = (stop.observed - start.observed) / PER_S
    data["distance_px"] = (stop.distance - start.distance) / per_unit
    return Event(kind, stop.time / PER_S, data)
