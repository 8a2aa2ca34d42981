"""An arena's stored minutes, added up in bins."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cagewatch.config import Config
from cagewatch.store.bouts import GROUP, ZONE
from cagewatch.store.layout import BOUTS, SUMMARIES
from cagewatch.values import Array

COVERAGE = ("observed_s", "hidden_s", "absent_s", "disturbed_s")
SUMS = (*COVERAGE, "distance_px", "distance_cm")
BIN = "(t.minute - :start) / :bin_s"
WITHIN = "t.arena = :arena AND t.minute >= :start AND t.minute < :stop"
OF_SUMMARIES = (
    f"SELECT iif(:pooled, {GROUP}, animal), {BIN}, {', '.join(f'sum({name})' for name in SUMS)} "
    f"FROM {SUMMARIES.name} t WHERE {WITHIN} GROUP BY 1, 2"
)
# In a shelter, time out of sight counts too, but not time that was disturbed or had no frames. The plus makes
# SQLite look each minute up, where it would otherwise go through the whole span for each.
OF_BOUTS = (
    f"SELECT iif(:pooled, {GROUP}, s.animal), kind, {BIN}, sum(starts), sum(max(0, "
    "iif(instr(:shelters, char(10) || kind || char(10)), "
    "min(clock_s, observed_s + hidden_s + absent_s), min(seconds, observed_s)))) "
    f"FROM {BOUTS.name} t CROSS JOIN {SUMMARIES.name} s ON s.arena = t.arena AND s.minute = +t.minute "
    f"WHERE {WITHIN} AND {{whose}} GROUP BY 1, 2, 3"
)
OF_RODENTS = OF_BOUTS.format(whose=f"t.animal IN (s.animal, {GROUP})")
OF_WORMS = OF_BOUTS.format(whose="s.animal = +t.animal")  # Else each is held against hundreds of others.


class MinuteBins(NamedTuple):
    """All are whole minutes, in UTC seconds."""

    start: int
    stop: int
    bin_s: int

    @classmethod
    def over(cls, start: float, stop: float, bin_s: int) -> "MinuteBins":
        return cls(int(start // bin_s) * bin_s, -int(-stop // bin_s) * bin_s, bin_s)

    @property
    def starts(self) -> Array:
        return np.arange(*self)


class BoutSums(NamedTuple):
    starts: Array
    seconds: Array


def holds_worms(config: Config, arena: str) -> bool:
    return config.sections_of()[arena][0].worms


def summaries(
    database: sqlite3.Connection, arena: str, bins: MinuteBins, pooled: bool = False
) -> dict[int, dict[str, Array]]:
    """By animal, the columns of `cagewatch measure` that are in SUMS. NaN is a bin without frames.

    If `pooled`, here and below, all animals are added up as GROUP.
    """
    values = {"arena": arena, "pooled": pooled, **bins._asdict()}
    rows = np.array(database.execute(OF_SUMMARIES, values).fetchall(), float)
    rows, found = rows.reshape(-1, 2 + len(SUMS)), {}
    for animal in np.unique(rows[:, 0]):
        own, sums = rows[rows[:, 0] == animal], np.full((len(bins.starts), len(SUMS)), np.nan)
        sums[own[:, 1].astype(int)] = own[:, 2:]
        found[int(animal)] = {"start_utc_s": bins.starts, **dict(zip(SUMS, sums.T, strict=True))}
    return found


def zones_of(config: Config, arena: str) -> dict[str, bool]:
    """Whether each is a shelter, by its kind in the table of bouts."""
    built, section = config.sections_of()[arena]
    return {ZONE + zone.name: zone.shelter for zone in section.measures_in(built).zones}


def bouts(
    database: sqlite3.Connection,
    config: Config,
    arena: str,
    bins: MinuteBins,
    kinds: Collection[str] = (),
    pooled: bool = False,
) -> defaultdict[int, dict[str, BoutSums]]:
    """By animal and kind. The arena's zones and these `kinds` are there even if they never occurred."""
    zones, count = zones_of(config, arena), len(bins.starts)
    shelters = "".join(f"\n{kind}\n" for kind, shelter in zones.items() if shelter)
    found: defaultdict[int, dict[str, BoutSums]] = defaultdict(
        lambda: {kind: BoutSums(*np.zeros((2, count))) for kind in (*kinds, *zones)}
    )
    for animal, kind, index, starts, seconds in database.execute(
        OF_WORMS if holds_worms(config, arena) else OF_RODENTS,
        {"arena": arena, "shelters": shelters, "pooled": pooled, **bins._asdict()},
    ):
        if (sums := found[animal].get(kind)) is None:
            sums = found[animal][kind] = BoutSums(*np.zeros((2, count)))
        sums.starts[index], sums.seconds[index] = starts, seconds
    return found
