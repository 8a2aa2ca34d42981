"""Receives the stream of one daemon, or those of several racks as one."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Self

import zmq

from cagewatch_client.bookmark import Bookmark
from cagewatch_client.connection import BACKLOG
from cagewatch_client.feed import Feed, event_topics
from cagewatch_client.keys import File
from cagewatch_client.messages import Event, Item, Position, Preview, Probabilities
from cagewatch_client.protocol import DEFAULT_ENDPOINT, MAX_ID, ProtocolError
from cagewatch_client.racks import Daemons, racks_of

SKIPPABLE = Position | Probabilities | Preview


class Subscriber:
    """Iterate for typed messages, with a `Gap` or `Restart` before the message that reveals it.

    It may be made before the daemon starts, and reconnects by itself. `topics` are prefixes, such as
    "position/cage1/" or "event/". With `newest_only`, a position is passed over when a later one of its arena
    is waiting, and so are probabilities and previews, which suits closed loops; events never are.

    Events come once and in order, whatever stalls or restarts. They begin past the id in the `bookmark` file
    if it has one, else past the id `after`, else now. `replay` and `previews` are for a tunnel.
    `server_key` and `secret_key` are files made by `cagewatch keys`.

    In place of an endpoint it takes the racks of `read_racks`. All this then holds for each by itself, every
    item names its `rack`, and a `Link` tells when one is heard or falls silent.
    """

    def __init__(
        self,
        endpoint: Daemons = DEFAULT_ENDPOINT,
        topics: str | Iterable[str] = "",
        *,
        newest_only: bool = False,
        after: int | None = None,
        bookmark: File | None = None,
        replay: str | None = None,
        previews: str | None = None,
        server_key: File | None = None,
        secret_key: File | None = None,
    ) -> None:
        if after is not None and not 0 <= after <= MAX_ID:
            raise ValueError(f"{after}: not an event id. Give 0 for all events.")
        racks = racks_of(endpoint, replay, previews, server_key, secret_key)
        topics = (topics,) if isinstance(topics, str) else tuple(topics)
        self._newest_only = newest_only
        self._waiting: deque[Item | ProtocolError] = deque()
        self._newest: dict[tuple[str | None, str], Item] = {}
        self._last_event: Event | None = None
        self._feeds: dict[str | None, Feed] = {}
        after = time.time_ns() // 1000 if after is None else after  # Ids are microseconds.
        with ExitStack() as stack:
            self._bookmark = None
            if bookmark:
                self._bookmark = stack.enter_context(closing(Bookmark(bookmark, racks[0].name is not None)))
            starts = {rack.name: after for rack in racks} | (self._bookmark.ids if self._bookmark else {})
            for rack in racks:
                feed = Feed(rack, topics, starts[rack.name], BACKLOG // len(racks), self._queue)
                self._feeds[rack.name] = stack.enter_context(closing(feed))
            if self._bookmark and event_topics(topics):
                for name, start in starts.items():
                    self._bookmark.save(name, start)
            self._resources = stack.pop_all()

    @property
    def attached(self) -> bool:
        """Whether `receive` has ever heard a daemon. It has not if the address or a key is wrong."""
        return any(feed.run is not None for feed in self._feeds.values())

    def watch(self, cameras: Mapping[str, str], rack: str | None = None) -> None:
        """From now on, receive a "small" or a "large" `Preview` of these cameras and no other of the rack."""
        if rack not in self._feeds:
            raise ValueError(f"{rack}: there is no such rack. Give one of {list(self._feeds)}.")
        self._feeds[rack].watcher.watch(cameras)

    def receive(self, timeout_s: float | None = None) -> Item:
        """The next message or notice. Raises TimeoutError when none comes in time."""
        self._save_bookmark()
        deadline_s = math.inf if timeout_s is None else time.monotonic() + timeout_s
        while not self._waiting:
            heard = self._take_in(max(deadline_s - time.monotonic(), 0))
            if not heard and not self._waiting and time.monotonic() >= deadline_s:
                raise TimeoutError(f"no message within {timeout_s} s")
        if self._newest_only:
            self._skip_to_newest()
        item = self._waiting.popleft()
        if isinstance(item, ProtocolError):
            raise item
        if isinstance(item, Event):
            self._last_event = item
        return item

    def close(self) -> None:
        """The last event received counts as dealt with."""
        with self._resources:
            self._save_bookmark()
        self._bookmark = None

    def __iter__(self) -> Iterator[Item]:
        while True:
            yield self.receive()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is not None:
            self._bookmark = None  # The last event may not have been dealt with.
        self.close()

    def _save_bookmark(self) -> None:
        if self._bookmark and self._last_event:
            self._bookmark.save(self._last_event.rack, self._last_event.id)

    def _queue(self, item: Item) -> None:
        self._waiting.append(item)
        if self._newest_only and isinstance(item, SKIPPABLE):
            self._newest[item.rack, item.topic] = item

    def _take_in(self, wait_s: float) -> bool:
        """Whether anything came in time. Each daemon has one turn, so none can crowd out another."""
        polled: list[tuple[zmq.SyncSocket, int]] = []
        for feed in self._feeds.values():
            sockets, due_s = feed.sockets()
            polled += [(socket, zmq.POLLIN) for socket in sockets]
            wait_s = min(wait_s, due_s)
        ready = dict(zmq.zmq_poll(polled, -1 if wait_s == math.inf else math.ceil(wait_s * 1000)))
        for rack, feed in self._feeds.items():
            try:
                feed.take(ready)
            except ProtocolError as error:
                self._waiting.append(ProtocolError(f"{rack}: {error}") if rack else error)
        return bool(ready)

    def _skip_to_newest(self) -> None:
        while len(self._waiting) < BACKLOG and self._take_in(0):
            pass
        while isinstance(first := self._waiting[0], SKIPPABLE):
            if self._newest[first.rack, first.topic] is first:
                break
            self._waiting.popleft()
