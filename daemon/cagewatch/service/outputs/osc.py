"""Open Sound Control over UDP."""

import select
import socket
from urllib.parse import urlsplit

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import OscMessageBuilder

from cagewatch.service.outputs.devices import DeviceMessage, os_error

REFUSAL_S = 0.02  # For a host on the lab's network to say that nothing listens.


class OscListener:
    """The socket is connected, and so hears when the other host turns a datagram away."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(f"//{address}")
        found = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_DGRAM)
        family, kind, _, _, place = min(found, key=lambda each: each[0])  # Open Ephys listens on IPv4 alone.
        self._socket = socket.socket(family, kind | socket.SOCK_NONBLOCK)
        try:
            self._socket.connect(place)
            self._socket.send(OscBundleBuilder(IMMEDIATELY).build().dgram)  # Empty, so it does nothing.
            select.select([self._socket], [], [], REFUSAL_S)
            self.tend()
        except OSError:
            self.close()
            raise

    def send(self, message: DeviceMessage) -> None:
        builder = OscMessageBuilder(message.to)
        for number in message.numbers:
            builder.add_arg(float(number), OscMessageBuilder.ARG_TYPE_FLOAT)
        self._socket.send(builder.build().dgram)
        self.tend()

    def tend(self, sending: bool = False) -> None:
        if number := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise os_error(number)

    def close(self) -> None:
        self._socket.close()
