"""The cagewatch wire protocol, a subscriber and requests. Needs only pyzmq and msgpack."""

from cagewatch_client.messages import (
    Animal,
    Event,
    Gap,
    Link,
    Message,
    Position,
    Preview,
    Probabilities,
    Restart,
    Status,
    Subject,
)
from cagewatch_client.protocol import DEFAULT_ENDPOINT, ProtocolError, Refused
from cagewatch_client.racks import Rack, read_racks
from cagewatch_client.requests import Requests
from cagewatch_client.subscriber import Subscriber

__all__ = [
    "DEFAULT_ENDPOINT",
    "Animal",
    "Event",
    "Gap",
    "Link",
    "Message",
    "Position",
    "Preview",
    "Probabilities",
    "ProtocolError",
    "Rack",
    "Refused",
    "Requests",
    "Restart",
    "Status",
    "Subject",
    "Subscriber",
    "read_racks",
]
