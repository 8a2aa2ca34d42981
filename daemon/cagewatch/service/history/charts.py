"""The answer to `history`: all that is drawn of an arena's span."""

import math
import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np

from cagewatch.behavior.activity import BIN_S, Activity, actogram
from cagewatch.behavior.lights import Lights
from cagewatch.behavior.rhythms import rhythm
from cagewatch.behavior.settings import STILL, WORM_BEHAVIORS
from cagewatch.config import Config
from cagewatch.service.history.heat import heat_map
from cagewatch.service.history.minutes import COVERAGE, BoutSums, MinuteBins, bouts, holds_worms, summaries
from cagewatch.service.questions import HistoryQuestion
from cagewatch.store.bouts import ZONE
from cagewatch.store.database import transaction
from cagewatch.store.layout import GAPS, MAINTENANCE
from cagewatch.values import Array

BIN_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 240, 480)
MOST_BINS, MOST_GAPS = 360, 500
ACTOGRAM_BIN_S = 2 * BIN_S
LONGEST_GAPS = (
    f"SELECT * FROM (SELECT start, stop, cause, reason FROM {GAPS.name} WHERE arena = :arena UNION ALL "
    f"SELECT start, stop, 'maintenance', 'it was tended' FROM {MAINTENANCE.name} WHERE arena = :arena) "
    "WHERE start < :stop AND (stop IS NULL OR stop > :start) "
    f"ORDER BY coalesce(stop, :stop) - start DESC LIMIT {MOST_GAPS}"
)


def charts(database: sqlite3.Connection, config: Config, question: HistoryQuestion) -> dict[str, Any]:
    arena, lights = question.arena, config.lights.build()
    choices = (MinuteBins.over(question.start, question.stop, 60 * minutes) for minutes in BIN_MINUTES)
    bins = next(each for each in choices if each.stop - each.start <= MOST_BINS * each.bin_s)
    worms = holds_worms(config, arena)  # They come and go, so they are shown together.
    with transaction(database, "DEFERRED"):
        binned = summaries(database, arena, bins, worms)
        fine = summaries(database, arena, MinuteBins.over(bins.start, bins.stop, BIN_S), worms)
        sums = bouts(database, config, arena, bins, WORM_BEHAVIORS if worms else ("moving", *STILL), worms)
        gaps = database.execute(LONGEST_GAPS, {"arena": arena, **bins._asdict()}).fetchall()
    units = {Activity.of(columns).unit for columns in fine.values()}
    unit = "cm" if units == {"cm"} else "px"
    if unit == "px":
        for columns in fine.values():
            columns["distance_cm"][:] = np.nan
    heat = heat_map(database, config.daemon.data_dir, arena, bins.start, bins.stop) if question.heat else None
    return {
        "arena": arena,
        **bins._asdict(),
        "unit": unit,
        "dark": lights.dark_spans(bins.start, bins.stop),
        "gaps": [
            dict(zip(("start", "stop", "cause", "reason"), gap, strict=True))
            for gap in sorted(gaps, key=lambda gap: gap[0])
        ],
        "heat": heat,
        "animals": [
            {
                "animal": animal,
                **_by_bin(columns, sums[animal], unit),
                **_by_day(Activity.of(fine[animal]), lights),
            }
            for animal, columns in binned.items()
        ],
    }


def _by_bin(columns: Mapping[str, Array], sums: Mapping[str, BoutSums], unit: str) -> dict[str, Any]:
    watched = columns["observed_s"] + columns["hidden_s"] > 0
    return {
        "distance": _listed(np.where(watched, np.nan_to_num(columns[f"distance_{unit}"]), np.nan)),
        **{name: _listed(np.nan_to_num(columns[name])) for name in COVERAGE},
        "behaviors": {kind: _listed(own.seconds) for kind, own in sums.items() if not kind.startswith(ZONE)},
        "zones": {
            kind.removeprefix(ZONE): {"seconds": _listed(own.seconds.sum()), "entries": int(own.starts.sum())}
            for kind, own in sums.items()
            if kind.startswith(ZONE)
        },
    }


def _by_day(activity: Activity, lights: Lights) -> dict[str, Any]:
    days, rates, dark = actogram(activity, lights, ACTOGRAM_BIN_S)
    return {
        "rhythm": {
            name: None if math.isnan(value) else value
            for name, value in rhythm(activity, lights)._asdict().items()
        },
        "actogram": {
            "days": [day.isoformat() for day in days],
            "bin_s": ACTOGRAM_BIN_S,
            "rates": _listed(rates),
            "dark": dark.tolist(),
        },
    }


def _listed(values: Array) -> Any:
    return np.where(np.isnan(values), np.array(None), values.round(2)).tolist()
