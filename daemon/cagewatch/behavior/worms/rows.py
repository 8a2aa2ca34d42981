"""A stretch of one plate's worms, a row for each frame and worm: what the measures of worms read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cagewatch.behavior.tracks import MERGED, NOWHERE, SEEN, STATES, Layout, Tracks
from cagewatch.behavior.worms import CM_DECIMALS, PX_DECIMALS, WIDTH_DECIMALS
from cagewatch.curves import lengths
from cagewatch.values import DECIMALS, MIDLINE_POINTS, Array, Observation

HEAD_FIRST, HEAD_UNSTATED, HEAD_UNKNOWN = range(3)
STRETCH_ROWS = 4096  # The arrays that measure so many still fit the processor's cache.
NO_LINE, NO_WIDTHS = np.full((MIDLINE_POINTS, 2), np.nan), np.full(MIDLINE_POINTS, np.nan)


@dataclass(frozen=True)
class WormRows:
    """Time never falls, and a frame's rows are all in one stretch. A place is x + iy; unknown is NaN.

    Worms come and go, so `layout.animals` is empty, and `animal` has each row's name.
    """

    layout: Layout
    animal: Array
    frame: Array
    time_s: Array
    utc_s: Array
    disturbed: Array
    state: Array
    confidence: Array
    centre: Array
    centre_cm: Array
    midline: Array
    """With a second axis of MIDLINE_POINTS, as the next two have."""
    midline_cm: Array
    widths: Array
    head: Array
    """Whether the first point is known to be the head, is only taken for it, or may be either end."""
    shift: Array
    """What has been taken off each place in pixels, as the picture has moved by so much."""

    @classmethod
    def of(cls, layout: Layout, animal: Array, time_s: Array, centre: Array, **known: Array) -> "WormRows":
        count = len(time_s)
        fills = {"utc_s": np.nan, "disturbed": False, "state": SEEN, "confidence": np.nan, "head": HEAD_FIRST}
        arrays = {
            name: np.full(count, fill) for name, fill in (fills | {"centre_cm": NOWHERE, "shift": 0j}).items()
        }
        for name, fill in {"midline": NOWHERE, "midline_cm": NOWHERE, "widths": np.nan}.items():
            arrays[name] = known[name] if name in known else np.full((count, MIDLINE_POINTS), fill)
        arrays |= known
        if layout.unit == "cm":
            arrays |= {"centre_cm": centre, "midline_cm": arrays["midline"]}
        elif "midline_cm" in known:  # The table's own centimetres are too coarse for so small an animal.
            mean = arrays["midline_cm"].mean(axis=1).round(CM_DECIMALS)
            arrays["centre_cm"] = np.where(np.isnan(mean), arrays["centre_cm"], mean)
        return cls(layout, animal=animal, time_s=time_s, centre=centre, **arrays)

    @classmethod
    def observed(cls, frames: Sequence[tuple[int, Observation]], video: str = "") -> "WormRows":
        """Of one arena's numbered observations, rounded as they are stored so that rescoring agrees."""
        cells, lines, lines_cm, widths = [], [], [], []
        for frame, each in frames:
            midlines, time_s = {line.animal: line for line in each.midlines}, round(each.time_s, 6)
            for a in each.animals:
                places = a.x_px, a.y_px, a.shift_x_px or 0, a.shift_y_px or 0, a.x_cm, a.y_cm
                cells.append((*places, a.confidence, frame, time_s, each.disturbed, STATES.index(a.state)))
                line = midlines.get(a.animal)
                lines.append(line.points_px if line else NO_LINE)
                widths.append(line.widths_px if line else NO_WIDTHS)
                lines_cm.append(NO_LINE if line is None or line.points_cm is None else line.points_cm)
        table = np.array(cells, float).reshape(-1, 11)
        shift = as_places(table[:, 2:4], DECIMALS["shift_x_px"])
        shape = -1, MIDLINE_POINTS, 2
        return cls.of(
            Layout(frames[0][1].arena, (), video=video),
            np.array([str(a.animal) for _, each in frames for a in each.animals], object),
            table[:, 8],
            as_places(table[:, :2], DECIMALS["x_px"]) - shift,
            centre_cm=as_places(table[:, 4:6], DECIMALS["x_cm"]),
            confidence=table[:, 6].round(DECIMALS["confidence"]),
            frame=table[:, 7].astype(int),
            disturbed=table[:, 9] > 0,
            state=table[:, 10].astype(int),
            midline=as_places(np.array(lines, float).reshape(shape), PX_DECIMALS) - shift[:, None],
            midline_cm=as_places(np.array(lines_cm, float).reshape(shape), CM_DECIMALS),
            shift=shift,
            widths=np.array(widths, float).reshape(shape[:2]).round(WIDTH_DECIMALS),
        )

    @classmethod
    def from_tracks(cls, tracks: Tracks) -> "WormRows":
        """Any animals, as their centres alone."""
        frame, animal = np.indices(tracks.centre.shape).reshape(2, -1)
        return cls.of(
            replace(tracks.layout, animals=(), points=()),
            np.array(tracks.layout.animals, object)[animal],
            tracks.time_s[frame],
            tracks.centre.ravel(),
            **{name: getattr(tracks, name)[frame] for name in ("frame", "utc_s", "disturbed")},
            **{name: getattr(tracks, name).ravel() for name in ("state", "confidence", "centre_cm")},
        )

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Array) -> "WormRows":
        return WormRows(self.layout, **{k: array[rows] for k, array in vars(self).items() if k != "layout"})

    @classmethod
    def joined(cls, parts: Sequence["WormRows"]) -> "WormRows":
        names = (name for name in vars(parts[0]) if name != "layout")
        return cls(parts[0].layout, **{k: np.concatenate([vars(each)[k] for each in parts]) for k in names})

    def cm_per_unit(self) -> Array:
        """The scale at each worm."""
        length = lengths(self.midline)
        return lengths(self.midline_cm) / np.where(length > 0, length, np.nan)

    def calibrated(self, to_cm: Callable[[Array], Array]) -> "WormRows":
        return replace(self, centre_cm=to_cm(self.centre), midline_cm=to_cm(self.midline))

    @property
    def known(self) -> Array:
        """Where a position may be measured, as in `Tracks`."""
        return ((self.state == SEEN) | (self.state == MERGED)) & np.isfinite(self.centre) & ~self.disturbed

    def by_animal(self) -> Iterator[tuple[str, Array]]:
        """Each worm's name and rows."""
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.animal.tolist()):
            rows.setdefault(name, []).append(row)
        return ((name, np.array(own)) for name, own in rows.items())


def stretch_edges(time_s: Array) -> list[slice]:
    """Cuts rows that are in the order of time into stretches of whole frames."""
    starts = np.unique(time_s.searchsorted(time_s[::STRETCH_ROWS])).tolist()
    return [*map(slice, starts, [*starts[1:], len(time_s)])]


def as_places(xy: Array, decimals: int) -> Array:
    """From a last axis of x and y."""
    return np.ascontiguousarray(xy.round(decimals)).view(complex)[..., 0]
