"""What a subscriber gets from one daemon: its messages in order, with notices of what went missing."""

import math
import time
from collections.abc import Callable, Container
from contextlib import ExitStack

import zmq

from cagewatch_client.connection import Connector
from cagewatch_client.messages import Event, Gap, Item, Link, Message, Preview, Restart, Status, typed
from cagewatch_client.protocol import EVENTS, SILENCE_S, STATUSES, decode, event_topic
from cagewatch_client.racks import Rack
from cagewatch_client.resuming import Resumer
from cagewatch_client.watching import Watcher


class Feed:
    """It never waits: the subscriber polls its `sockets`. Events begin past the id `after`."""

    def __init__(
        self, rack: Rack, topics: tuple[str, ...], after: int, backlog: int, hand_on: Callable[[Item], None]
    ) -> None:
        self.run: str | None = None
        self._rack, self._topics, self._hand_on = rack.name, topics, hand_on
        self._next_seq: dict[str, tuple[str, int]] = {}
        self._resumer: Resumer | None = None
        self._up: bool | None = None
        self._silent_s = time.monotonic() + SILENCE_S if rack.name else math.inf
        connector = Connector(rack.server_key, rack.secret_key, rack.name, backlog)
        with ExitStack() as stack:
            self._socket = stack.enter_context(connector.connect(zmq.SUB, rack.endpoint))
            self.watcher = Watcher(self._socket, rack.endpoint, rack.previews)
            if wanted := event_topics(topics):
                self._resumer = Resumer(connector, rack.endpoint, rack.replay, wanted, after)
                stack.callback(self._resumer.close)
                topics += (EVENTS, STATUSES)
            elif rack.name:
                topics += (STATUSES,)  # By these it is known to be there.
            for prefix in topics:
                self._socket.subscribe(prefix)
            self.close = stack.pop_all().close

    def sockets(self) -> tuple[list[zmq.SyncSocket], float]:
        """Those to poll, and the seconds after which `take` is due even if they have nothing."""
        due_s = max(self._silent_s - time.monotonic(), 0)
        if self._resumer and (retry_s := self._resumer.ask()) is not None and self._resumer.socket:
            return [self._socket, self._resumer.socket], min(due_s, retry_s)
        return [self._socket], due_s

    def take(self, ready: Container[object]) -> None:
        """One message from each of its sockets that is ready."""
        if self._resumer and self._resumer.socket in ready:
            for body in self._resumer.answer():
                self._deliver(typed(event_topic(body), body, self._rack))
        if self._socket in ready:
            self._link(up=True)
            self._read()
        elif time.monotonic() >= self._silent_s and not self._socket.poll(0):
            self._link(up=False)

    def _link(self, up: bool) -> None:
        if self._rack:
            if up != self._up:
                self._hand_on(Link(self._rack, up))
            self._up, self._silent_s = up, time.monotonic() + SILENCE_S if up else math.inf

    def _read(self) -> None:
        message = typed(*decode(self._socket.recv_multipart()), self._rack)
        if message is None:
            return
        if isinstance(message, Preview):  # It came another way than the rest, so it shows no restart.
            if message.topic in self.watcher.topics:
                self._hand_on(message)
            return
        if self.run not in (None, message.run):
            self._hand_on(Restart(str(self.run), message.run, self._rack))
            if self._resumer:
                self._resumer.close()  # The old run may have died with a request unanswered.
        self.run = message.run
        if isinstance(message, Status):
            self.watcher.status(message.body)
            if self._resumer:
                self._resumer.status(message.body)
        if self._resumer and isinstance(message, Event) and not self._resumer.event(message):
            return
        self._deliver(message)

    def _deliver(self, message: Message | None) -> None:
        if message is None or not message.topic.startswith(self._topics):
            return
        run, expected = self._next_seq.get(message.topic, (message.run, message.seq))
        if missed := message.seq - (expected if run == message.run else 0):
            self._hand_on(Gap(message.topic, missed, self._rack))
        self._next_seq[message.topic] = message.run, message.seq + 1
        self._hand_on(message)


def event_topics(topics: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the prefixes that an event may match."""
    return tuple(each for each in topics if each.startswith(EVENTS) or EVENTS.startswith(each))
