"""The values that cross package borders: frames going in, observations and events coming out."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]


class Frame(NamedTuple):
    """An upright 8-bit grey picture and its time in seconds. Rows may be padded (strided).

    Where colour was asked for, it may be BGR, with a third axis.
    """

    image: Array
    time_s: float


class State(StrEnum):
    """How a position is known."""

    SEEN = "seen"
    PREDICTED = "predicted"
    MERGED = "merged"
    HIDDEN = "hidden"
    ABSENT = "absent"


class Animal(NamedTuple):
    """One animal in one frame. The fields are the columns of the tracks table; unknown is None.

    Pixels are those of the full picture. The heading is in [0, 360), from +x towards +y, which is
    clockwise on the screen. The shift is how far the camera's own movement has carried the animal since
    the first picture. `body_area` and `body_width` are the silhouette's over those of the usual body, and
    `body_flow` is the optical flow within it that is not its travel, in body lengths a second.
    """

    animal: int
    x_px: float | None = None
    y_px: float | None = None
    nose_x_px: float | None = None
    nose_y_px: float | None = None
    tail_x_px: float | None = None
    tail_y_px: float | None = None
    heading_deg: float | None = None
    state: State = State.ABSENT
    confidence: float = 0.0
    x_cm: float | None = None
    y_cm: float | None = None
    body_px: float | None = None
    body_change: float | None = None
    shift_x_px: float | None = None
    shift_y_px: float | None = None
    body_area: float | None = None
    body_width: float | None = None
    body_flow: float | None = None


DECIMALS = {
    **dict.fromkeys(("x_px", "y_px"), 2),
    **dict.fromkeys(("nose_x_px", "nose_y_px", "tail_x_px", "tail_y_px", "heading_deg"), 1),
    "confidence": 2,
    **dict.fromkeys(("x_cm", "y_cm"), 3),
    "body_px": 0,
    "body_change": 2,
    **dict.fromkeys(("shift_x_px", "shift_y_px"), 1),
    **dict.fromkeys(("body_area", "body_width", "body_flow"), 2),
}
"""What files, the store and the wire keep of an animal's numbers. Noise beyond it would fill the disk."""


MIDLINE_POINTS = 25


class Midline(NamedTuple):
    """A worm's body in one frame."""

    animal: int
    points_px: Array
    """MIDLINE_POINTS rows of x and y, evenly spaced from the tip of the head to that of the tail."""
    widths_px: Array
    points_cm: Array | None = None
    """The points on the plate, if the arena is calibrated."""


class Event(NamedTuple):
    """Something that happened in an arena. `data` holds only numbers, text, lists, maps and None."""

    kind: str
    time_s: float
    data: Mapping[str, Any]


class Now(NamedTuple):
    """What one animal is doing, as far as is certain at this frame. Unless it is observed, little is."""

    observed: bool
    speed_bodies_s: float | None
    speed_cm_s: float | None
    zones: frozenset[str]
    behaviors: frozenset[str]
    """A model's are there, as "learned:NAME", if the arena's frames are judged at once."""
    length_px: float | None = None
    """This and the rest are for worms, whose speeds are negative when they crawl backwards."""
    wavelength_px: float | None = None
    amplitude_px: float | None = None


class Present(NamedTuple):
    """What holds for one animal, as of the last second or so. Each list is sorted."""

    behaviors: list[str]
    zones: list[str]
    changes: list[str]
    """The traits that are in a lasting change."""


class Judgement(NamedTuple):
    """What a model of behaviors makes of one frame, for one animal or, if that is None, for the group."""

    animal: int | None
    probabilities: Mapping[str, float] | None
    """None if there is nothing to judge."""
    active: tuple[str, ...]


class Observation(NamedTuple):
    """All that one frame says about one arena."""

    arena: str
    time_s: float
    animals: tuple[Animal, ...]
    events: tuple[Event, ...] = ()
    disturbed: bool = False
    now: tuple[Now, ...] = ()
    """For each animal, if the arena is scored at every frame."""
    travelled: tuple[tuple[float, float | None], ...] = ()
    """For each animal, the px and cm that have been added to its distance. Most frames add none."""
    judgements: tuple[Judgement, ...] = ()
    """If the arena's settings ask for probabilities."""
    midlines: tuple[Midline, ...] = ()
    """For each worm that has a place."""
