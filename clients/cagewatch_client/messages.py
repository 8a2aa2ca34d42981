"""What a subscriber yields. `docs/protocol.md` explains each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from cagewatch_client.protocol import ProtocolError


class Animal(NamedTuple):
    """Unknown is None."""

    animal: int
    x_px: float | None
    y_px: float | None
    nose_x_px: float | None
    nose_y_px: float | None
    tail_x_px: float | None
    tail_y_px: float | None
    heading_deg: float | None
    state: str
    confidence: float
    x_cm: float | None
    y_cm: float | None
    body_px: float | None
    body_change: float | None
    shift_x_px: float | None
    shift_y_px: float | None
    body_area: float | None
    body_width: float | None
    body_flow: float | None
    midline_px: Sequence[Sequence[float]] | None = None
    """This and the rest are for worms. The points run from head to tail."""
    widths_px: Sequence[float] | None = None
    midline_cm: Sequence[Sequence[float]] | None = None
    speed_bodies_s: float | None = None
    speed_cm_s: float | None = None
    length_px: float | None = None
    wavelength_px: float | None = None
    amplitude_px: float | None = None


class Subject(NamedTuple):
    """One animal, or the arena's group if `animal` is None. With nothing to judge it has no probabilities."""

    animal: int | None
    probabilities: Mapping[str, float] | None
    active: Sequence[str]


@dataclass(frozen=True)
class Message:
    """What every message has. One of a kind that this client does not know is passed over."""

    topic: str
    run: str
    seq: int
    time: float
    body: Mapping[str, Any] = field(repr=False)
    """The map as it arrived, with any fields that this client does not know."""
    rack: str | None = field(default=None, kw_only=True)
    """The name that the subscriber has for its daemon, if it has several."""


@dataclass(frozen=True)
class Position(Message):
    arena: str
    frame: int
    time_s: float
    captured_ns: int
    disturbed: bool
    animals: tuple[Animal, ...]


@dataclass(frozen=True)
class Probabilities(Message):
    arena: str
    frame: int
    time_s: float
    captured_ns: int
    subjects: tuple[Subject, ...]


@dataclass(frozen=True)
class Event(Message):
    id: int
    previous: int
    arena: str
    kind: str
    frame: int
    time_s: float
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Status(Message):
    camera: str
    state: str
    reason: str | None
    frames: int
    dropped: int
    fps: float
    recording: bool
    faults: Sequence[Mapping[str, str]]
    arenas: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Preview(Message):
    camera: str
    size: str
    frame: int
    width: int
    height: int
    to_first: Sequence[float]
    jpeg: bytes = field(repr=False)
    arenas: Sequence[Mapping[str, Any]] = field(repr=False)


@dataclass(frozen=True)
class Gap:
    """Messages on a topic were lost just before the next one."""

    topic: str
    missed: int
    rack: str | None = None


@dataclass(frozen=True)
class Restart:
    """The stream now comes from a new run of the daemon."""

    previous_run: str
    run: str
    rack: str | None = None


@dataclass(frozen=True)
class Link:
    """A rack is heard, or it has fallen silent: it is down or cut off, or a key is wrong."""

    rack: str
    up: bool


Item = Message | Gap | Restart | Link
KINDS: dict[str, type[Message]] = {
    "position": Position,
    "probabilities": Probabilities,
    "event": Event,
    "status": Status,
    "preview": Preview,
}
FIELDS = {kind: [each.name for each in fields(kind) if not each.kw_only] for kind in KINDS.values()}


def typed(topic: str, body: Mapping[str, Any], rack: str | None = None) -> Message | None:
    """None for a kind of topic that this client does not know."""
    kind = KINDS.get(topic.partition("/")[0])
    if kind is None:
        return None
    values = {**body, "topic": topic, "body": body}
    try:
        if kind is Position:
            values["animals"] = tuple(Animal._make(map(each.get, Animal._fields)) for each in body["animals"])
        elif kind is Probabilities:
            values["subjects"] = tuple(Subject._make(map(s.get, Subject._fields)) for s in body["subjects"])
        return kind(*[values[name] for name in FIELDS[kind]], rack=rack)
    except (KeyError, TypeError, AttributeError) as error:
        raise ProtocolError(f"the message on {topic} has a missing or malformed field: {error}") from error
