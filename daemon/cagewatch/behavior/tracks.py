"""A stretch of one arena's tracks as arrays: what all behavior code reads, live, stored or imported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cagewatch.values import DECIMALS, Animal, Array, Observation, State

STATES = tuple(State)
SEEN, PREDICTED, MERGED, HIDDEN, ABSENT = range(len(STATES))
NOWHERE = complex(np.nan, np.nan)
NOSE, TAIL = "nose", "tail"
LOOKS = ("body_area", "body_width", "body_flow")


@dataclass(frozen=True)
class Layout:
    """What stays the same from one stretch to the next. It tells apart the tracks of one source."""

    arena: str
    animals: tuple[str, ...]
    points: tuple[str, ...] = ()
    """The names of the points on the body. NOSE and TAIL, the tail's base, have those names if known."""
    unit: Literal["px", "cm"] = "px"
    """Of places, zones and body lengths. It is "cm" only where the source has no pixels."""
    video: str = ""
    """Which recording, if the source holds several."""
    y_up: bool = False
    """Unlike in a picture. Headings still run from +x towards +y."""


@dataclass(frozen=True)
class Tracks:
    """Successive frames. Arrays have a row for each frame and, but for the first four, a column per animal.

    A place is x + iy, in the camera's first picture. Unknown is NaN.
    """

    layout: Layout
    frame: Array
    time_s: Array
    """It never falls."""
    utc_s: Array
    disturbed: Array
    state: Array
    """An index into STATES."""
    centre: Array
    centre_cm: Array
    points: Array
    """With a third axis, for `layout.points`."""
    guesses: Array
    """Like `points`, with those too that the tracker doubted. Models learn more from a doubt than a gap."""
    heading_deg: Array
    body: Array
    """The animal's usual length from nose to tail base."""
    body_change: Array
    confidence: Array
    looks: Array
    """With a third axis, for LOOKS."""

    @classmethod
    def of(cls, layout: Layout, time_s: Array, centre: Array, **known: Array) -> "Tracks":
        """From the least that tracks have. What is not given is unknown."""
        shape = centre.shape
        fills = {
            "utc_s": (np.nan, shape[:1]),
            "disturbed": (False, shape[:1]),
            "centre_cm": (NOWHERE, shape),
            "points": (NOWHERE, (*shape, len(layout.points))),
            "looks": (np.nan, (*shape, len(LOOKS))),
            **dict.fromkeys(("heading_deg", "body", "body_change", "confidence"), (np.nan, shape)),
        }
        usual = {"frame": np.arange(len(time_s)), **({"centre_cm": centre} if layout.unit == "cm" else {})}
        if "state" not in known:
            usual["state"] = np.where(np.isnan(centre), np.int8(ABSENT), np.int8(SEEN))
        unknown = {name: np.full(size, fill) for name, (fill, size) in fills.items() if name not in known}
        arrays = unknown | usual | known
        return cls(layout, time_s=time_s, centre=centre, **({"guesses": arrays["points"]} | arrays))

    @classmethod
    def from_columns(
        cls, layout: Layout, time_s: Array, columns: dict[str, Array], **of_frames: Array
    ) -> "Tracks":
        """From all the columns of the tracks table that describe an animal, with `state` as an index."""

        def place(x: str, y: str) -> Array:
            return columns[x] + 1j * columns[y]

        shift = place("shift_x_px", "shift_y_px")
        shift[np.isnan(shift)] = 0
        ends = place("nose_x_px", "nose_y_px") - shift, place("tail_x_px", "tail_y_px") - shift
        return cls.of(
            replace(layout, points=(NOSE, TAIL)),
            time_s,
            place("x_px", "y_px") - shift,
            state=columns["state"],
            centre_cm=place("x_cm", "y_cm"),
            points=np.stack(ends, axis=2),
            heading_deg=columns["heading_deg"],
            body=columns["body_px"],
            body_change=columns["body_change"],
            confidence=columns["confidence"],
            looks=np.stack([columns[name] for name in LOOKS], axis=2),
            **of_frames,
        )

    @classmethod
    def observed(cls, observations: Sequence[Observation]) -> "Tracks":
        """Of one arena's observations, rounded as they are stored so that rescoring changes nothing."""
        shape = len(observations), len(observations[0].animals)
        animals = (animal for each in observations for animal in each.animals)
        cells = dict(zip(Animal._fields, zip(*animals, strict=True), strict=True))
        scales = 10.0 ** np.array([*DECIMALS.values()])[:, None]
        numbers = np.rint(np.array([cells[name] for name in DECIMALS], float) * scales) / scales
        columns = dict(zip(DECIMALS, numbers.reshape(-1, *shape), strict=True))
        columns["state"] = np.array([*map(STATES.index, cells["state"])], np.int8).reshape(shape)
        return cls.from_columns(
            Layout(observations[0].arena, tuple(map(str, range(shape[1])))),
            np.array([round(each.time_s, 6) for each in observations]),
            columns,
            disturbed=np.array([each.disturbed for each in observations]),
        )

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, frames: slice | Array) -> "Tracks":
        arrays = {name: array[frames] for name, array in vars(self).items() if name != "layout"}
        return Tracks(self.layout, **arrays)

    def calibrated(self, to_cm: Callable[[Array], Array]) -> "Tracks":
        return replace(self, centre_cm=to_cm(self.centre))

    def of_animal(self, index: int) -> "Tracks":
        own = {name: each[:, index : index + 1] for name, each in vars(self).items() if np.ndim(each) > 1}
        return replace(self, layout=replace(self.layout, animals=(self.layout.animals[index],)), **own)

    @property
    def known(self) -> Array:
        """Where a position may be measured: seen or merged, not predicted, and with nothing disturbing."""
        in_sight = (self.state == SEEN) | (self.state == MERGED)
        return in_sight & np.isfinite(self.centre) & ~self.disturbed[:, None]

    def point(self, name: str) -> Array:
        if name not in self.layout.points:
            return np.broadcast_to(NOWHERE, self.centre.shape)
        return self.points[:, :, self.layout.points.index(name)]

    def units_per_cm(self) -> float | None:
        """The scale, if these frames have a calibrated place."""
        both = np.isfinite(self.centre) & np.isfinite(self.centre_cm)
        places, places_cm = self.centre[both], self.centre_cm[both]
        if len(places) and (places_cm != places_cm[0]).any():  # Else the two are taken to share an origin.
            places, places_cm = places - places[0], places_cm - places_cm[0]
        cm = abs(places_cm).sum()
        return float(abs(places).sum() / cm) if cm else None
