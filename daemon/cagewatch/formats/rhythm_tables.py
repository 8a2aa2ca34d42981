"""What `cagewatch rhythms` writes: the statistics, and the activity that they are made of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cagewatch.behavior.activity import Activity
from cagewatch.behavior.lights import Lights
from cagewatch.behavior.rhythms import Rhythm, rhythm
from cagewatch.formats.scores import DECIMALS
from cagewatch.values import Array


class RhythmSubject(NamedTuple):
    tracks: str
    arena: str
    animal: str
    activity: Activity
    lights: Lights

    @property
    def names(self) -> dict[str, str]:
        return {"tracks": self.tracks, "arena": self.arena, "animal": self.animal, "unit": self.activity.unit}


def rhythm_table(subjects: Sequence[RhythmSubject]) -> pa.Table:
    table = pa.Table.from_pylist([subject.names for subject in subjects])
    found = np.array([rhythm(subject.activity, subject.lights) for subject in subjects])
    for name, column in zip(Rhythm._fields, found.T, strict=True):
        table = table.append_column(name, _numbers(column))
    for name in ("on", "off", "zone"):
        settings = [getattr(subject.lights, name) for subject in subjects]
        table = table.append_column(
            f"lights_{name}", pa.array([each and str(each) for each in settings], pa.string())
        )
    return table


def activity_table(subject: RhythmSubject) -> pa.Table:
    activity, start_s = subject.activity, subject.activity.start_s
    unknown = np.full(len(start_s), np.nan)
    times = {
        "start_s": _numbers(unknown if activity.dated else start_s),
        "start_utc": pa.array(
            start_s.astype(int), pa.timestamp("s", "UTC"), mask=np.full(len(start_s), not activity.dated)
        ),
        "zeitgeber_h": _numbers(subject.lights.zeitgeber_h(start_s) if activity.dated else unknown),
    }
    names = {name: pa.repeat(text, len(start_s)) for name, text in subject.names.items()}
    sums = {name: _numbers(getattr(activity, name)) for name in ("watched_s", "hidden_s", "distance")}
    return pa.table(names | times | sums)


def _numbers(values: Array) -> pa.Array:
    return pa.array(values.round(DECIMALS), pa.float64(), from_pandas=True)
