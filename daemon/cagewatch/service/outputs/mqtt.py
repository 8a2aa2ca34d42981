"""An MQTT broker. Version 5 with QoS 1, as only then does it say whether it took a message."""

import math
import select
import socket
import struct
import time
from ssl import SSLSocket
from typing import cast
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from cagewatch.service.outputs.devices import CONNECT_S, Declined, DeviceMessage, Unconfirmed

PORT, TLS_PORT = 1883, 8883
KEEPALIVE_S = 5
LOST = "the connection was lost"
ANSWERED = ReasonCode(PacketTypes.UNSUBACK)


class Broker:
    """A client serves for one connection. Paho would send on a second what the first left unconfirmed."""

    def __init__(self, address: str, patience_s: float) -> None:
        parts, self._patience_s = urlsplit(address), patience_s
        self._answer: ReasonCode | None = None
        self._expiring = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        self._expiring.MessageExpiryInterval = math.ceil(patience_s)
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False
        )
        client.connect_timeout = CONNECT_S
        client.on_connect = client.on_publish = self._hear
        client.on_unsubscribe = self._hear_any
        client.on_socket_open = _never_wait
        if parts.username:
            password = None if parts.password is None else unquote_to_bytes(parts.password)
            client.username_pw_set(unquote(parts.username), cast(str | None, password))  # It takes bytes too.
        if tls := parts.scheme == "mqtts":
            client.tls_set()
        try:
            client.connect(parts.hostname or "", parts.port or (TLS_PORT if tls else PORT), KEEPALIVE_S)
            self._await_answer(CONNECT_S)
        except OSError:
            self.close()
            raise

    def send(self, message: DeviceMessage) -> None:
        properties = None if message.is_end else self._expiring
        self._client.publish(message.to or "", message.data, qos=1, properties=properties)
        self._await_answer(self._patience_s)

    def tend(self, sending: bool = False) -> None:
        """A broker that hangs would pass a message on when it woke, so it must first answer a question."""
        if sending:
            self._client.unsubscribe("cagewatch")  # It changes nothing. Paho offers no ping.
            self._await_answer(self._patience_s)
        elif self._client.loop_read() or self._client.loop_misc() or not self._client.socket():
            raise OSError(LOST)

    def close(self) -> None:
        self._client.disconnect()
        if channel := self._client.socket():
            channel.close()

    def _await_answer(self, patience_s: float) -> None:
        deadline_s = time.monotonic() + patience_s
        while True:
            left_s = max(deadline_s - time.monotonic(), 0)
            lost = not self._read(left_s)
            answer, self._answer = self._answer, None
            if answer is not None and answer.is_failure:
                raise Declined(f"the broker answers: {answer}")
            if answer is not None:
                return
            if lost or not left_s:
                raise Unconfirmed(LOST if lost else f"no answer within {patience_s:g} s")

    def _read(self, timeout_s: float) -> bool:
        """False if the connection is gone. Paho's own loop takes twice the system calls."""
        if not (channel := self._client.socket()):
            return False
        if not (isinstance(channel, SSLSocket) and channel.pending()):
            select.select([channel], [], [], timeout_s)
        return not self._client.loop_read()

    def _hear(self, _client: object, _userdata: object, _about: object, code: ReasonCode, _: object) -> None:
        self._answer = code

    def _hear_any(self, *_: object) -> None:
        self._answer = ANSWERED


def _never_wait(_client: object, _userdata: object, channel: object) -> None:
    """The kernel is neither to gather small messages, nor to go on trying once the socket is closed."""
    assert isinstance(channel, socket.socket)
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
