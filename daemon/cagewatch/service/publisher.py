"""Numbers what goes out on the publishing socket, and lets no event out before the store has it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import zmq

from cagewatch.store.writing import Store
from cagewatch_client import protocol

BACKLOG = 10_000  # Messages held for each slow subscriber; it sees a gap after that, and nobody waits.

Then = Callable[[Mapping[str, Any]], None]


class Publisher:
    """Call from one thread. Events go out later, from the store's."""

    def __init__(self, socket: zmq.SyncSocket, run: str, store: Store) -> None:
        self._socket, self._run, self._store = socket, run, store
        self._turn = threading.Lock()
        self._sent: Counter[str] = Counter()
        self._last_id = self.last_event = store.last_event_id

    def send(self, topic: str, body: Mapping[str, Any]) -> None:
        self._emit(topic, self._next_seq(topic), body)

    def send_event(self, event: Mapping[str, Any], then: Then | None = None) -> None:
        """An id is the clock's microseconds, so ids rise even past those that a full disk never took.

        `then` gets the event once it is out.
        """
        previous, self._last_id = self._last_id, max(self._last_id + 1, time.time_ns() // 1000)
        seq = self._next_seq(protocol.event_topic(event))
        body = {**event, "run": self._run, "seq": seq, "id": self._last_id, "previous": previous}
        self._store.add_event(body, partial(self._emit_event, then))

    def _emit_event(self, then: Then | None, body: Mapping[str, Any]) -> None:
        # First, or a client that has heard of this event could be told by replay that there is no such one.
        self.last_event = body["id"]
        self._emit(protocol.event_topic(body), body["seq"], body)
        if then:
            then(body)

    def _next_seq(self, topic: str) -> int:
        self._sent[topic] += 1
        return self._sent[topic] - 1

    def _emit(self, topic: str, seq: int, body: Mapping[str, Any]) -> None:
        name, packed = protocol.encode(topic, self._run, seq, body)
        with self._turn:
            self._socket.send(name, zmq.SNDMORE)
            self._socket.send(packed)
