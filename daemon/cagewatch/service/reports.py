"""What child processes tell the supervisor."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

import msgpack

from cagewatch.values import Now

CameraState = Literal["starting", "up", "frozen", "down", "ended", "stopped"]
Finding = tuple[str, str, dict[str, Any]]
"""The arena, kind and data of an event that arises in the supervisor."""


class Tracked(NamedTuple):
    """One frame. The positions and events are message bodies that lack only what the hub adds."""

    camera: str
    frame: int
    captured_ns: int
    positions: list[dict[str, Any]]
    events: list[dict[str, Any]]
    stage_s: dict[str, float]
    """Since it was last given. Most frames leave it empty."""
    now: Mapping[str, Sequence[Sequence[Any]]] = {}
    """By arena, for those that an output watches: each animal's `pack_now`."""
    size: tuple[int, int] = (0, 0)
    stale: bool = False
    probabilities: Sequence[dict[str, Any]] = ()
    """Message bodies, for the arenas that ask for them."""


class Settled(NamedTuple):
    """One frame of worms, which comes late. Its `Tracked` came at once, without positions and events."""

    camera: str
    positions: list[dict[str, Any]]
    events: list[dict[str, Any]]
    frozen: bool


class Finished(NamedTuple):
    """The events that end the bouts of a pipeline that is put away."""

    camera: str
    events: list[dict[str, Any]]


class Doing(NamedTuple):
    """By arena, each animal's number and the fields of its `Present`. It comes when that has changed."""

    camera: str
    arenas: dict[str, list[dict[str, Any]]]


class Previewed(NamedTuple):
    camera: str
    body: dict[str, Any]


class Changed(NamedTuple):
    camera: str
    state: CameraState
    reason: str | None = None


class Alive(NamedTuple):
    """A child that stops saying so is taken for hung."""


class Accepted(NamedTuple):
    """What the worker says of this camera from here on follows the order with this serial number."""

    camera: str
    serial: int


class Failed(NamedTuple):
    """The child has given this camera up, and a fresh start may help."""

    camera: str
    reason: str


class VideoChanged(NamedTuple):
    """Why no video is being recorded, or None when it is again."""

    camera: str
    fault: str | None


ForHub = Tracked | Settled | Finished | Changed | Accepted | Doing | Previewed
Report = ForHub | Alive | Failed | VideoChanged
KINDS = get_args(Report)


def pack_now(now: Now) -> Sequence[Any]:
    return now.observed, now.speed_bodies_s, now.speed_cm_s, [*now.zones], [*now.behaviors]


def unpack_now(packed: Sequence[Any]) -> Now:
    observed, speed_bodies_s, speed_cm_s, zones, behaviors = packed
    return Now(observed, speed_bodies_s, speed_cm_s, frozenset(zones), frozenset(behaviors))


def pack(report: Report) -> bytes:
    # A reason may name a file whose name is not UTF-8.
    packed: bytes = msgpack.packb((KINDS.index(type(report)), report), unicode_errors="backslashreplace")
    return packed


def unpack(item: list[Any]) -> Report:
    kind, fields = item
    report: Report = KINDS[kind](*fields)
    return report
