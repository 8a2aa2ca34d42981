"""Finds the time among a table's columns, under the names and units that people use."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.behavior.lights import DAY_S, HOUR_S
from cagewatch.errors import InputError
from cagewatch.formats.cells import DATED_S, Cells
from cagewatch.formats.framing import Columns, require_times
from cagewatch.formats.tables import Block, key
from cagewatch.values import Array

SECONDS_PER = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "microseconds"), 1e-6),
    "ns": 1e-9,
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
}
TIMES = (
    "time|t",
    "(trial|recording|elapsed|test|session|video|frame|rel|relative)_?time|time_?elapsed|elapsed",
    "zeit|temps|tiempo|time_?stamps?|date_?time|(utc|unix|epoch)(_time)?|time_utc|ts|clock",
    "time_.*|.*_time",
    "",  # Only a unit.
    "date",
)
"""The best first."""
FRAMES = r"(time_)?frames?(_?(idx|index|id|number|num|no|nr|n|count))?"
LEAST_STEP = 2e-4  # Rows closer than this in no stated unit are not in seconds.
DOUBTFUL_STEP = 8  # Rows this far apart in no stated unit are more often milliseconds than seconds.
PLAUSIBLE_UTC_S = (1e9, 5e9)  # The years 2001 to 2128.


class TimeColumns:
    """Reads a table's times as seconds, which count from the first row if they are dates."""

    def __init__(self, source: str, names: Sequence[str], fps: float | None) -> None:
        stems, units = zip(*map(_parsed, names), strict=True)
        found = [at for each in TIMES for at, stem in enumerate(stems) if re.fullmatch(each, stem)]
        found = [at for at in found if not re.fullmatch(FRAMES, stems[at])]
        alike = [at for at in found if stems[at] == stems[found[0]]]  # Such as `time` and `time_s`.
        self._time = min(alike, key=lambda at: not units[at], default=None)
        self._frame = next((at for at, stem in enumerate(stems) if re.fullmatch(FRAMES, stem)), None)
        self._date = next((at for at, stem in enumerate(stems) if stem == "date" and at != self._time), None)
        if self._time is None:
            if fps is None:
                raise InputError(f"{source}: it has no times. Give --fps, or name their column time_s.")
            self._unit_s: float | None = 1 / fps
        elif [*map(key, names)].count(key(names[self._time])) > 1:
            raise InputError(f"{source}: it has the column {names[self._time]} twice. Rename one.")
        else:
            self._unit_s = units[self._time]
        self._origin_s: float | None = None
        self._last_s, self._rows = np.nan, 0
        self.columns = [at for at in (self._time, self._frame, self._date) if at is not None]

    def read(self, block: Block, placed: Array) -> Columns:
        columns = {}
        if self._frame is not None:
            frame = block[self._frame].frames()
            columns["frame"] = np.nan_to_num(frame).astype(np.int64)
        if self._time is not None:
            cells, time_s = block[self._time], self._seconds(block[self._time], block)
        elif self._frame is not None:
            cells, time_s = block[self._frame], frame * self._unit_s
        else:
            self._rows += len(placed)
            return {"time_s": np.arange(self._rows - len(placed), self._rows) * (self._unit_s or 1)}
        require_times(cells, time_s, placed)
        if self._origin_s is None and np.isfinite(time_s).any():
            self._origin_s = first_s if (first_s := np.nanmin(time_s)) > DATED_S else 0.0
        if self._origin_s:
            return columns | {"time_s": (time_s - self._origin_s).round(6), "utc_s": time_s}
        return columns | {"time_s": time_s}

    def _seconds(self, cells: Cells, block: Block) -> Array:
        if not cells.is_clock:
            values = cells.numbers()
            self._unit_s = self._unit_s or _unit_of(cells, values)
            return values * (self._unit_s or 1)
        if self._date is not None:
            parts = (
                pc.utf8_trim_whitespace(each.array.cast(pa.string())) for each in (block[self._date], cells)
            )
            return replace(cells, array=pc.binary_join_element_wise(*parts, " ")).seconds()
        time_s = cells.seconds().copy()
        if (timed := np.isfinite(time_s)).any() and np.nanmax(time_s) < DAY_S:
            # A time of day starts again at midnight.
            steps_s = np.nan_to_num(np.diff(time_s[timed], prepend=self._last_s % DAY_S))
            days = np.nan_to_num(self._last_s // DAY_S) + np.cumsum(steps_s < HOUR_S - DAY_S)
            time_s[timed] += days * DAY_S
            self._last_s = time_s[timed][-1]
        return time_s


def _unit_of(cells: Cells, values: Array) -> float | None:
    """Of times that state none. Since 1970, their size tells."""
    if len(moments := np.unique(values[np.isfinite(values)])) < 2:
        return None
    for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
        if PLAUSIBLE_UTC_S[0] < moments[0] * unit_s < PLAUSIBLE_UTC_S[1]:
            return unit_s
    if (step := np.median(np.diff(moments))) >= DOUBTFUL_STEP:
        cells.refuse(
            int(np.argmax(values == moments[1])),
            f"has no unit, and rows are {step:g} apart. Name the column time_s or time_ms.",
        )
    if step < LEAST_STEP:
        cells.refuse(0, "may count days, as spreadsheets do. Format it as a time, or name the column time_s.")
    return 1.0


def _parsed(name: str) -> tuple[str, float | None]:
    """A column's name without its unit, and the seconds in that unit."""
    words = [word for word in key(name).split("_") if not re.fullmatch("in|hh|mm|ss|f+|", word)]
    if words and words != ["h"] and words[-1] in SECONDS_PER:
        return "_".join(words[:-1]), SECONDS_PER[words[-1]]
    return "_".join(words) or "?", None
