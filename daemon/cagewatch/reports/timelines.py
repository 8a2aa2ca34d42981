"""Figures along time, with a panel for each animal: the ethogram, the time course and the coverage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cagewatch.behavior.activity import LEAST_WATCHED
from cagewatch.behavior.readouts import Columns, ratio
from cagewatch.reports import marks, style
from cagewatch.reports.clock import Clock
from cagewatch.values import Array

LEFT_MM, RIGHT_MM, TITLE_MM, ROW_MM = 20.0, 4.0, 5.0, 3.4
ROW_FILL = 0.8
COVERAGE: dict[str, tuple[str, dict[str, Any]]] = {
    "observed_s": ("Observed", {"facecolor": style.BLUE}),
    "hidden_s": ("Hidden", {"facecolor": style.SKY}),
    "absent_s": ("Absent", {"facecolor": style.YELLOW}),
    "disturbed_s": ("Disturbed", {"facecolor": style.VERMILION}),
    "gap_s": ("No frames, or position in doubt", style.UNKNOWN),
}
"""These columns add up to all the time."""


class Row(NamedTuple):
    """Of an ethogram."""

    name: str
    column: str
    colour: str


@dataclass(frozen=True)
class SummedBins:
    """One animal's sums between successive edges."""

    edges_s: Array
    sums: Columns

    def share(self, column: str) -> Array:
        return ratio(self.sums[column], np.sum([self.sums[each] for each in COVERAGE], axis=0))


def ethogram(
    clock: Clock, rows: Sequence[Row], animals: Mapping[str, SummedBins], bouts: Mapping[str, Columns] | None
) -> Figure:
    """`bouts` has the spans of each animal and column. Without them, bars are as high as a bin's share."""
    names = [style.label(row.name) for row in rows]
    unseen = any((bins.share("observed_s") < 1).any() for bins in animals.values())
    key = {"Not observed": style.UNKNOWN} if unseen else {}
    left_mm = max(LEFT_MM, 2 + max(map(style.text_mm, names)))
    figure, panels = _panels(clock, list(animals), ROW_MM * len(rows), key, left_mm=left_mm)
    for axes, (name, bins) in zip(panels, animals.items(), strict=True):
        for top, row in enumerate(rows):
            share = bins.share(row.column)
            marks.bars(axes, [(clock.start_s, clock.stop_s)], top, top + ROW_FILL, facecolor="#f7f7f7")
            if bouts is None:
                marks.steps(axes, bins.edges_s, top + ROW_FILL, -ROW_FILL * share, facecolor=row.colour)
            elif row.column in bouts[name]:
                marks.bars(axes, bouts[name][row.column], top, top + ROW_FILL, facecolor=row.colour)
            # On top, as a visit goes on through an outage. Only a shelter claims unobserved time.
            unknown = 1 - np.maximum(bins.share("observed_s"), share)
            marks.steps(axes, bins.edges_s, top, ROW_FILL * unknown, **style.UNKNOWN)
        axes.set_yticks(np.arange(len(rows)) + ROW_FILL / 2, names)
        axes.set_ylim(len(rows), 0)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    return figure


def time_course(clock: Clock, animals: Mapping[str, SummedBins], unit: str) -> Figure:
    """The mean speed in each bin of which enough was observed."""
    speeds = [
        np.where(
            bins.share("observed_s") >= LEAST_WATCHED,
            ratio(bins.sums[f"distance_{unit}"], bins.sums["observed_s"]),
            np.nan,
        )
        for bins in animals.values()
    ]
    top, nights = 1.05 * np.nan_to_num(speeds).max() or 1.0, clock.nights
    key = {"Lights off": {"facecolor": style.DARK_PHASE}} if nights is not None and len(nights) else {}
    if np.isnan(speeds).any():
        key["Less than half observed"] = style.UNKNOWN
    panel_mm = max(11, 30 / len(animals) ** 0.6)
    figure, panels = _panels(clock, list(animals), panel_mm, key, f"Mean speed ({unit}/s)")
    for axes, bins, speed in zip(panels, animals.values(), speeds, strict=True):
        marks.bars(axes, () if nights is None else nights, 0, top, facecolor=style.DARK_PHASE)
        marks.bars(axes, marks.spans(bins.edges_s, np.isnan(speed)), 0, top, **style.UNKNOWN)
        marks.steps(axes, bins.edges_s, 0, speed, facecolor=style.BLUE)
        axes.set_ylim(0, top)
    return figure


def coverage(clock: Clock, animals: Mapping[str, SummedBins]) -> Figure:
    occurring = (column for column in COVERAGE if any(bins.sums[column].any() for bins in animals.values()))
    key = dict(COVERAGE[column] for column in occurring)
    figure, panels = _panels(clock, list(animals), max(7, 14 / len(animals) ** 0.6), key, "Time (%)")
    for axes, bins in zip(panels, animals.values(), strict=True):
        base = np.zeros(len(bins.edges_s) - 1)
        for column, (_, looks) in COVERAGE.items():
            percent = 100 * bins.share(column)
            marks.steps(axes, bins.edges_s, base, percent, **looks)
            base = base + percent
        axes.set(ylim=(0, 100), yticks=(0, 100))
    return figure


def _panels(
    clock: Clock,
    names: Sequence[str],
    panel_mm: float,
    key: Mapping[str, dict[str, Any]],
    quantity: str = "",
    left_mm: float = LEFT_MM,
) -> tuple[Figure, list[Axes]]:
    nights, pitch_mm = clock.nights, panel_mm + TITLE_MM
    top_mm = TITLE_MM + (0 if nights is None else marks.LIGHT_BAR_MM)
    stack_mm = len(names) * pitch_mm - TITLE_MM
    height_mm = top_mm + stack_mm + (12 if clock.by_date else 9) + (3.5 if key else 0)
    figure, width_mm = style.blank(style.DOUBLE_MM, height_mm), style.DOUBLE_MM - left_mm - RIGHT_MM
    panels = [
        style.panel(figure, left_mm, top_mm + i * pitch_mm, width_mm, panel_mm) for i in range(len(names))
    ]
    clock.lay_along(panels[-1])
    for axes, name in zip(panels, names, strict=True):
        axes.set_title(style.label(name, width_mm))
    for axes in panels[:-1]:
        axes.set(xticks=[], xlim=panels[-1].get_xlim())
    if nights is not None:
        marks.light_bar(panels[0], nights)
    middle = 1 - (top_mm + stack_mm / 2) / height_mm
    figure.text((left_mm - 10) / style.DOUBLE_MM, middle, quantity, rotation=90, ha="center", va="center")
    if key:
        figure.legend([Patch(**looks) for looks in key.values()], key, loc="lower right", ncols=len(key))
    return figure, panels
