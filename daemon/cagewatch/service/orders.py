"""What the supervisor tells its children, and how it travels.

An order is written to a nameless file, whose descriptor goes over the socket that is the child's standard
input. So sending never waits, however long the config, and nothing shows in the process list.
"""

import json
import socket
from typing import get_args

from pydantic import BaseModel

from cagewatch.config import Config
from cagewatch.service.memory import memory_file
from cagewatch.service.ring import Ring

MOST_DESCRIPTORS = 4


class Take(BaseModel):
    """Capture or track a camera. Its ring comes along."""

    camera: str
    config: Config
    serial: int = 0
    scene: str = ""
    """What a checkpoint must have been made of, to be restored."""
    afresh: bool = False
    """Restore none."""
    numbers: dict[str, int] = {}
    """By arena, the lowest number that a new worm may have."""


class Drop(BaseModel):
    camera: str


class RecordClip(BaseModel):
    """Record a clip round this time."""

    utc_s: float


Order = Take | Drop | RecordClip
KINDS = get_args(Order)


def send_order(channel: socket.socket, order: Order, ring: Ring | None) -> None:
    with open(memory_file("cagewatch-order"), "w") as file:
        json.dump(order.model_dump(), file, default=str)  # Unlike pydantic's JSON, it keeps any file name.
        file.seek(0)
        descriptors = [file.fileno(), *(ring.descriptors if ring else ())]
        socket.send_fds(channel, [bytes([KINDS.index(type(order))])], descriptors)


def receive_order(channel: socket.socket) -> tuple[Order, Ring | None]:
    """Raises EOFError when the supervisor has closed its end, even by being killed."""
    kind, descriptors, _, _ = socket.recv_fds(channel, 1, MOST_DESCRIPTORS)
    if not kind:
        raise EOFError
    text, *ring = descriptors
    with open(text) as file:
        return KINDS[kind[0]].model_validate(json.load(file)), Ring(*ring) if ring else None
