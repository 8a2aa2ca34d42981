"""The pipeline's behavior stage for worms: observations go in, and come out with what they reveal."""

import math
from typing import TYPE_CHECKING

import numpy as np

from cagewatch.behavior.live import event_of
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.worms.measures import Told, WormMeasures
from cagewatch.behavior.worms.rows import WormRows
from cagewatch.behavior.worms.worm import WORM_PER_UNIT
from cagewatch.values import Event, Now, Observation, Present

if TYPE_CHECKING:
    from cagewatch.behavior.change import ChangeDetector

UNOBSERVED = Now(False, None, None, frozenset(), frozenset())


class WormBehavior:
    """Scores each frame at once, for all its worms together."""

    def __init__(self, settings: MeasureSettings) -> None:
        self._measures, self._time_s = WormMeasures(settings), -math.inf
        self.detectors: list[ChangeDetector] = []

    def add(self, observation: Observation) -> Observation:
        """Returns it with its events, and with `now` and `travelled` for each of its animals."""
        measures, count = self._measures, len(observation.animals)
        told = measures.finish() if observation.time_s < self._time_s else []
        self._time_s = observation.time_s
        now, travelled = [UNOBSERVED] * count, list[tuple[float, float | None]]([(0.0, None)] * count)
        rows = WormRows.observed([(0, observation)])
        if len(known := np.flatnonzero(rows.known)):
            rows = rows if len(known) == count else rows[known]
            read, more = measures.update(rows)
            told += more
            numbers = read.speed / read.length, read.speed * read.cm_per_unit, *read[3:6]
            for at, name, calibrated, before, after, values in zip(
                known.tolist(),
                rows.animal,
                np.isfinite(rows.centre_cm).tolist(),
                read.before,
                read.after,
                np.array(numbers).T.tolist(),
                strict=True,
            ):
                worm = measures.worms[name]
                bodies_s, cm_s, length, wavelength, amplitude = (None if x != x else x for x in values)
                now[at] = Now(True, bodies_s, cm_s, worm.zones, worm.behaviors, length, wavelength, amplitude)
                cm = (after.distance_cm - before.distance_cm) / WORM_PER_UNIT if calibrated else None
                travelled[at] = (after.distance - before.distance) / WORM_PER_UNIT, cm
        else:
            told += measures.expire(observation.time_s)
        events = (*observation.events, *map(_event, told))
        return observation._replace(events=events, now=tuple(now), travelled=tuple(travelled))

    def reflect(self) -> None:
        """No work is left for after a frame has been announced."""

    def present(self) -> dict[int, Present]:
        worms = self._measures.worms
        return {int(name): Present(sorted(w.behaviors), sorted(w.zones), []) for name, w in worms.items()}

    def finish(self) -> list[Event]:
        """The events that end each bout."""
        return [*map(_event, self._measures.finish())]


def _event(told: Told) -> Event:
    event = event_of(int(told.animal), told.change, WORM_PER_UNIT)
    return (
        event._replace(data={**event.data, "others": sorted(map(int, told.others))}) if told.others else event
    )
