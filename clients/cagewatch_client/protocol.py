"""Topics and the codec, for both ends of the wire. `docs/protocol.md` is the authority."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgpack

VERSION = 1
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
EVENTS, STATUSES = "event/", "status/"
SILENCE_S = 3.5  # Three statuses have been missed.
PREVIEW_SIZES = ("small", "large")
MAX_MESSAGE_BYTES = 16 << 20
MAX_REQUEST_BYTES = 16 << 10
MAX_ID = 2**63 - 1
HEADER: dict[str, type | tuple[type, ...]] = {"run": str, "seq": int, "time": (float, int)}


class ProtocolError(ValueError):
    """What arrived is not a cagewatch message of this version."""


class Refused(ValueError):
    """The daemon did not do what it was asked. The text says why, in words for the user."""


class Request(NamedTuple):
    """For the events past an id whose topics start with one of `topics`."""

    after: int
    topics: tuple[str, ...]


class Page(NamedTuple):
    """All the events that were asked for up to the id `through`. There is more if `last_event` is higher."""

    events: list[dict[str, Any]]
    through: int
    last_event: int


def topic(*parts: str) -> str:
    """The final slash keeps a subscription to cage1 from matching cage10."""
    return "/".join(parts) + "/"


def event_topic(event: Mapping[str, Any]) -> str:
    return topic("event", event["arena"], event["kind"])


def encode(topic: str, run: str, seq: int, body: Mapping[str, Any]) -> tuple[bytes, bytes]:
    return topic.encode(), _packed({"run": run, "seq": seq, **body})


def decode(frames: Sequence[bytes]) -> tuple[str, dict[str, Any]]:
    """The topic and the map of one message."""
    try:
        topic, packed = frames
        name, body = topic.decode(), msgpack.unpackb(packed)
    except (ValueError, msgpack.UnpackException) as error:
        raise ProtocolError("the message is not a topic followed by a msgpack map") from error
    return name, _checked(body, HEADER, f"the message on {name}")


def encode_request(request: Request) -> bytes:
    return _packed(request._asdict())


def decode_request(frames: Sequence[bytes]) -> Request | dict[str, Any]:
    """One for replay, or else the map of a question, without its version."""
    if isinstance(body := _unpacked(frames), dict) and "ask" in body:
        return _without_version(_checked(body, {"ask": str}, "the request"))
    body = _checked(body, {"after": int}, "the request")
    after, topics = body["after"], body.get("topics", [""])
    if isinstance(after, bool) or not 0 <= after <= MAX_ID:
        raise ProtocolError("after must be 0 or an event's id")
    if not isinstance(topics, list) or not all(isinstance(each, str) for each in topics):
        raise ProtocolError("topics must be a list of strings")
    return Request(after, tuple(topics))


def encode_question(ask: str, fields: Mapping[str, object]) -> bytes:
    try:
        packed = _packed({"ask": ask, **fields})
    except (OverflowError, UnicodeError) as error:
        raise Refused(f"The request cannot be sent: {error}.") from None
    if len(packed) > MAX_REQUEST_BYTES:
        raise Refused(f"The request is longer than {MAX_REQUEST_BYTES} bytes. Shorten it.")
    return packed


def encode_answer(answer: Mapping[str, Any]) -> bytes:
    return _packed(answer)


def decode_answer(frames: Sequence[bytes]) -> dict[str, Any]:
    body = _checked(_unpacked(frames), {}, "the answer")
    if "error" in body:
        raise Refused(body["error"])
    return _without_version(body)


def encode_page(page: Page) -> bytes:
    return _packed(page._asdict())


def encode_refusal(reason: str) -> bytes:
    return _packed({"error": reason})


def decode_page(frames: Sequence[bytes]) -> Page:
    body = _unpacked(frames)
    if isinstance(body, dict) and "error" in body:
        raise ProtocolError(f"the daemon refused to replay: {body['error']}")
    body = _checked(body, {"events": list, "through": int, "last_event": int}, "the answer")
    fields = {**HEADER, "id": int, "arena": str, "kind": str}
    events = [_checked(event, fields, "a replayed event") for event in body["events"]]
    return Page(events, body["through"], body["last_event"])


def _without_version(body: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in body.items() if key != "v"}


def _packed(body: Mapping[str, Any]) -> bytes:
    packed: bytes = msgpack.packb({"v": VERSION, **body})
    return packed


def _unpacked(frames: Sequence[bytes]) -> object:
    try:
        (packed,) = frames
        return msgpack.unpackb(packed)
    except (ValueError, msgpack.UnpackException) as error:
        raise ProtocolError("it is not one frame with a msgpack map") from error


def _checked(body: object, fields: Mapping[str, type | tuple[type, ...]], what: str) -> dict[str, Any]:
    if not isinstance(body, dict) or not all(isinstance(body.get(key), kind) for key, kind in fields.items()):
        raise ProtocolError(f"{what} is not a map with {', '.join(fields)}")
    if (version := body.get("v")) != VERSION:
        raise ProtocolError(
            f"{what} is of version {version if isinstance(version, int) else '?'}, not {VERSION}"
        )
    return body
