"""Attaches a subscriber's socket to the daemon's previews, once any are wanted."""

from collections.abc import Mapping
from typing import Any

import zmq

from cagewatch_client.connection import offered
from cagewatch_client.protocol import PREVIEW_SIZES, STATUSES, topic


class Watcher:
    """It must see every status, as the port may change with each run."""

    def __init__(self, socket: zmq.SyncSocket, stream: str, previews: str | None) -> None:
        self.topics: set[str] = set()
        self._socket, self._stream = socket, stream
        self._chosen = self._offered = previews
        self._connected: str | None = None

    def watch(self, cameras: Mapping[str, str]) -> None:
        if not set(cameras.values()) <= set(PREVIEW_SIZES):
            raise ValueError(f"a preview's size is {' or '.join(PREVIEW_SIZES)}.")
        topics = {topic("preview", *each) for each in cameras.items()}
        if topics:
            topics.add(STATUSES)
        for each in topics - self.topics:
            self._socket.subscribe(each)
        for each in self.topics - topics:
            self._socket.unsubscribe(each)
        self.topics = topics
        self._connect()

    def status(self, body: Mapping[str, Any]) -> None:
        if not self._chosen:
            self._offered = offered(self._stream, body, "previews")
            self._connect()

    def _connect(self) -> None:
        wanted = self._offered if self.topics or self._connected else None
        if wanted == self._connected:
            return
        if self._connected:
            self._socket.disconnect(self._connected)
        if wanted:
            self._socket.connect(wanted)
        self._connected = wanted
