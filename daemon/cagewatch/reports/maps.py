"""Figures of the floor: each animal's path, and a heat map of where it stayed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import offset_copy
from scipy.ndimage import gaussian_filter
from shapely.plotting import patch_from_polygon

from cagewatch.reports import style
from cagewatch.reports.floor import MappedFloor
from cagewatch.reports.whereabouts import Occupancy, Trail
from cagewatch.values import Array

MAX_COLUMNS = 5
HIGHEST_MM, TITLE_MM, SCALE_MM, KEY_MM, ZONE_NAME_MM = 70, 5, 4.5, 10.5, 22
BLUR = 1 / 80  # Of the floor's longer side.
FADED_SHARE = 0.01  # Of the time: so much may lie below the colour scale.
ZONE_TINTS = ("#fbe6bd", "#e6f2fb", "#bde4d5", "#efd3e3", "#fdfbdc")
"""If there are more zones than tints, each is named where it lies."""
START: dict[str, Any] = {"marker": "o", "mfc": "white", "color": style.INK, "ms": 4, "ls": "", "zorder": 5}
END: dict[str, Any] = START | {"marker": "s", "mfc": style.INK, "ms": 3.5, "zorder": 4}
WHITE_BOX = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
ON_WHITE: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 6, "bbox": WHITE_BOX}


def paths(floor: MappedFloor, trails: Mapping[str, Trail], max_points: int) -> Figure:
    """A panel for each animal. A path of more than `max_points` is simplified until it has no more."""
    figure, panels = _panels(floor, list(trails))
    tints = dict(zip(floor.zones, ZONE_TINTS, strict=False)) if len(floor.zones) <= len(ZONE_TINTS) else {}
    for axes, trail in zip(panels, trails.values(), strict=True):
        places = trail.places
        if not len(known := places[np.isfinite(places)]):
            _never_observed(axes)
            continue
        line = _simplified(places, floor.longer / 2000, max_points)
        crossings = np.nansum(np.hypot(*np.diff(line, axis=0).T)) / floor.longer
        width = np.interp(crossings, (10, 200), (0.7, 0.2)) * (1 if len(panels) < 3 else 0.7)
        axes.plot(*line.T, color=style.BLUE, linewidth=width, solid_capstyle="round")
        axes.plot(known[0].real, known[0].imag, **START)
        axes.plot(known[-1].real, known[-1].imag, **END)
        for name, tint in tints.items():
            shape = shapely.orient_polygons(floor.zones[name])  # So that holes stay empty.
            axes.add_artist(patch_from_polygon(shape, facecolor=tint, linewidth=0, zorder=-shape.area))
    for name, shape in () if tints else floor.zones.items():
        place = shape.point_on_surface()
        panels[0].text(place.x, place.y, style.label(name, ZONE_NAME_MM), size=6, **ON_WHITE)
    key = [
        Line2D([], [], **START),
        Line2D([], [], **END),
        *(Patch(fc=t, ec=style.GREY) for t in tints.values()),
    ]
    names = ["Start", "End", *(style.label(name, ZONE_NAME_MM) for name in tints)]
    widths_mm = [7 + style.text_mm(name) for name in names]
    room_mm = figure.get_figwidth() * style.MM_PER_INCH
    columns = len(names) if sum(widths_mm) < room_mm else int(room_mm // max(widths_mm))
    figure.legend(key, names, loc="lower center", ncols=columns, labelspacing=0.2)
    return figure


def heat_maps(floor: MappedFloor, stays: Mapping[str, Occupancy]) -> Figure:
    """Seconds for each unit of area, on one logarithmic scale for all animals."""
    figure, panels = _panels(floor, list(stays))
    found = {}
    for axes, stay in zip(panels, stays.values(), strict=True):
        if stay.seconds.any():
            found[axes] = density(floor, stay)
        else:
            _never_observed(axes)
    if not found:
        return figure
    low, top = _range(np.concatenate([values for values, _ in found.values()], axis=None))
    colours = ScalarMappable(LogNorm(low, top), style.HEAT)
    for axes, (values, extent) in found.items():
        picture = colours.to_rgba(np.maximum(values, low))
        picture[..., 3] = np.clip(values / low, 0, 1)  # Below the scale it fades out.
        axes.imshow(picture, extent=extent, interpolation="none")
    width_mm, height_mm = figure.get_size_inches() * style.MM_PER_INCH
    strip = style.panel(figure, width_mm / 2 - 25, height_mm - KEY_MM, 50, 2)
    figure.colorbar(colours, strip, orientation="horizontal", label=f"Time spent (s/{floor.unit}²)")
    strip.xaxis.set_major_locator(LogLocator(subs=(1, 3) if top / low < 200 else (1,)))
    strip.xaxis.set_major_formatter(lambda value, _: np.format_float_positional(value, 8, trim="-"))
    strip.xaxis.set_minor_locator(NullLocator())
    return figure


def density(floor: MappedFloor, stay: Occupancy) -> tuple[Array, tuple[float, float, float, float]]:
    """Seconds for each square of the floor's unit, and the picture's left, right, bottom and top."""
    # A pixel is a whole number of the squares that were counted, or the two grids would make a moiré.
    side = stay.side * max(1, round(BLUR * floor.longer / 1.5 / stay.side))
    x, y = (
        side * np.arange(low // side, high // side + 2)
        for low, high in ((floor.low.real, floor.high.real), (floor.low.imag, floor.high.imag))
    )
    seconds = np.histogram2d(stay.places.imag, stay.places.real, (y, x), weights=stay.seconds)[0]
    smooth = gaussian_filter(seconds, BLUR * floor.longer / side)
    return smooth / (side / floor.per_unit) ** 2, (x[0], x[-1], y[-1], y[0])


def _range(densities: Array) -> tuple[float, float]:
    """As wide as the data need: a nest holds an animal a thousand times longer than the rest of its cage."""
    top = densities.max()
    low = np.quantile(densities, FADED_SHARE, weights=densities, method="inverted_cdf")
    return float(np.clip(low / 2, top / 1e4, top / 10)), top


def _panels(floor: MappedFloor, names: Sequence[str]) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(len(names) / MAX_COLUMNS)
    columns = math.ceil(len(names) / rows)
    width_mm = style.SINGLE_MM if len(names) == 1 else style.DOUBLE_MM
    pitch_mm, aspect = width_mm / columns, floor.size.real / floor.size.imag
    high_mm = min((pitch_mm - 3) / aspect, HIGHEST_MM)
    wide_mm, row_mm = high_mm * aspect, TITLE_MM + high_mm
    figure, panels = style.blank(width_mm, rows * row_mm + SCALE_MM + KEY_MM), []
    for index, name in enumerate(names):
        row, column = divmod(index, columns)
        left_mm = (column + 0.5) * pitch_mm - wide_mm / 2
        panels.append(axes := style.panel(figure, left_mm, TITLE_MM + row * row_mm, wide_mm, high_mm))
        axes.set(xlim=(floor.low.real, floor.high.real), ylim=(floor.low.imag, floor.high.imag))
        axes.yaxis.set_inverted(not floor.y_up)
        axes.set_axis_off()
        axes.set_title(style.label(name, wide_mm))
        for shape in floor.zones.values():
            axes.plot(*_outline(shape.boundary).T, color=style.GREY, linewidth=0.4, zorder=3)
        if floor.arena is None:  # Without it, places could not be compared between panels.
            _frame(axes, fill=False, edgecolor="#cccccc", clip_on=False)
        else:
            axes.plot(*_outline(floor.arena.buffer(0).boundary).T, color=style.INK, zorder=3.5)
    if floor.is_known:
        _scale_bar(figure, panels[(rows - 1) * columns], floor)
    return figure, panels


def _scale_bar(figure: Figure, axes: Axes, floor: MappedFloor) -> None:
    across = floor.size.real / floor.per_unit
    power = 10.0 ** math.floor(math.log10(across / 3))
    length = max(step * power for step in (1, 2, 5) if step * power <= across / 3)
    below = offset_copy(axes.transAxes, figure, y=-5, units="points")
    looks: dict[str, Any] = {"color": style.INK, "linewidth": 1.5, "solid_capstyle": "butt", "clip_on": False}
    axes.plot([0, length / across], [0, 0], transform=below, **looks)
    beside = offset_copy(below, figure, x=3, units="points")
    axes.text(length / across, 0, f"{length:g} {floor.unit}", transform=beside, va="center")


def _frame(axes: Axes, **looks: Any) -> None:
    axes.add_artist(Rectangle((0, 0), 1, 1, transform=axes.transAxes, **looks))


def _never_observed(axes: Axes) -> None:
    _frame(axes, **style.UNKNOWN)
    axes.text(0.5, 0.5, "Never observed", transform=axes.transAxes, **ON_WHITE)


def _runs(places: Array) -> Iterator[Array]:
    for run in np.split(places, np.flatnonzero(np.isnan(places))):
        if len(run := run[np.isfinite(run)]) > 1:
            yield np.column_stack([run.real, run.imag])


def _simplified(places: Array, tolerance: float, max_points: int) -> Array:
    lines = shapely.MultiLineString(list(_runs(places)))
    ends = 2 * len(lines.geoms)
    while True:
        simple = shapely.simplify(lines, tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(simple) <= max_points + ends:
            return _outline(simple)
        tolerance *= 1.5


def _outline(lines: shapely.Geometry) -> Array:
    """Rows of x and y, with NaN between the lines."""
    points, which = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    return np.insert(points, np.flatnonzero(np.diff(which)) + 1, np.nan, axis=0)
