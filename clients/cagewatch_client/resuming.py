"""Hands on each event once and in order, and fetches from the replay socket what the stream missed."""

import logging
import time
from collections.abc import Mapping
from typing import Any

import zmq

from cagewatch_client import protocol
from cagewatch_client.connection import Connector, offered
from cagewatch_client.messages import Event

log = logging.getLogger(__name__)

Body = Mapping[str, Any]

ANSWER_S = 5.0  # After so long a request is made again, on a new connection.


class Resumer:
    """It must see every event and status of the stream, wanted or not: they are how a loss shows."""

    def __init__(
        self, connector: Connector, stream: str, replay: str | None, topics: tuple[str, ...], after: int
    ) -> None:
        self.through = after
        """Every wanted event up to this id has been handed on."""
        self.socket = connector.connect(zmq.REQ, replay) if replay else None
        self._connector, self._stream, self._topics = connector, stream, topics
        self._chosen = self._endpoint = replay
        self._newest: int | None = None
        self._off = self._warned = False
        self._asked_s: float | None = None
        self._sought = 0

    def status(self, body: Body) -> None:
        if isinstance(last_event := body.get("last_event"), int):
            self._heard(last_event)
        endpoint = offered(self._stream, body, "replay")
        self._off = endpoint is None
        if endpoint and not self._chosen and endpoint != self._endpoint:
            self._endpoint = endpoint
            self.close()

    def event(self, event: Event) -> bool:
        """Whether a live event is next in order. One that is not will come by replay."""
        self._heard(event.previous)
        self._heard(event.id)
        if event.id <= self.through or (event.previous > self.through and not self._off):
            return False
        self.through = event.id
        return True

    def ask(self) -> float | None:
        """Send a request if one is due. Returns the seconds until one may be due again."""
        if self._off or self._endpoint is None or self._newest is None or self.through >= self._newest:
            return None
        if self.socket and self._asked_s is not None:
            left_s = self._asked_s + ANSWER_S - time.monotonic()
            if left_s > 0 or self.socket.poll(0):
                return max(left_s, 0)
            if not self._warned:
                log.warning("%s does not answer; events are held back until it does", self._endpoint)
            self._warned = True
            self.close()
        self.socket = self.socket or self._connector.connect(zmq.REQ, self._endpoint)
        self.socket.send(protocol.encode_request(protocol.Request(self.through, self._topics)))
        self._asked_s, self._sought = time.monotonic(), self._newest
        return ANSWER_S

    def answer(self) -> list[dict[str, Any]]:
        """Call when `socket` is readable."""
        assert self.socket is not None
        page = protocol.decode_page(self.socket.recv_multipart())  # After a refusal, `ask` waits its time.
        self._asked_s, self._warned = None, False
        events = [event for event in page.events if event["id"] > self.through]
        self.through = max(self.through, page.through)
        if page.through >= page.last_event:  # What a dead daemon published but never stored is not to be had.
            self.through = max(self.through, self._sought)
        return events

    def close(self) -> None:
        if self.socket:
            self.socket.close()
        self.socket = self._asked_s = None

    def _heard(self, event_id: int) -> None:
        if self._newest is None:  # A start beyond the daemon's last event is this host's clock running ahead.
            self.through = min(self.through, event_id)
        self._newest = max(self._newest or 0, event_id)
