"""Asks a daemon for an arena's past, and tells it of notes and maintenance."""

from collections.abc import Iterator, Sequence
from typing import Any

import zmq

from cagewatch_client import protocol
from cagewatch_client.connection import Connector, offered
from cagewatch_client.keys import File
from cagewatch_client.protocol import DEFAULT_ENDPOINT, Refused
from cagewatch_client.racks import Rack, racks_of

REACH_S = 3.0  # A daemon that runs sends a status each second, and takes a connection at once.
SILENT = "{}: no daemon answers there. Check that it runs, and the keys if it has any."


class Requests:
    """Each call blocks and has a connection of its own, so many threads may share one of these.

    `endpoint` is that of the stream, or a `Rack`; the other arguments are as for `Subscriber`. A call raises
    `Refused` with the daemon's reason, or TimeoutError. Nothing is ever sent twice, or later to another run.
    `docs/protocol.md` explains the answers.
    """

    def __init__(
        self,
        endpoint: str | Rack = DEFAULT_ENDPOINT,
        *,
        replay: str | None = None,
        server_key: File | None = None,
        secret_key: File | None = None,
        timeout_s: float = 30.0,
    ) -> None:
        daemon = [endpoint] if isinstance(endpoint, Rack) else endpoint
        (rack,) = racks_of(daemon, replay, None, server_key, secret_key)
        self._connector, self._stream = Connector(rack.server_key, rack.secret_key, rack.name), rack.endpoint
        self._chosen = self._replay = rack.replay
        self._timeout_s = timeout_s

    def history(self, arena: str, start: float, stop: float, heat: bool = True) -> dict[str, Any]:
        """Without `heat` no position is read, which is most of the cost."""
        return self._ask("history", arena=arena, start=start, stop=stop, heat=heat)

    def events(
        self,
        arena: str,
        before: int | None = None,
        kinds: Sequence[str] = (),
        without: Sequence[str] = (),
        limit: int = 50,
    ) -> dict[str, Any]:
        """A page, newest first. Its `before` leads to the next, and is None after the last."""
        return self._ask("events", arena=arena, before=before, kinds=kinds, without=without, limit=limit)

    def clip(self, arena: str, time: float) -> bytes:
        """An MP4 file of what was recorded round this time."""
        return bytes(self._ask("clip", arena=arena, time=time)["mp4"])

    def csv(self, arena: str, table: str, start: float, stop: float) -> Iterator[bytes]:
        """The pieces of a file of "minutes", "events" or "positions"."""
        after = None
        while True:
            page = self._ask("csv", arena=arena, table=table, start=start, stop=stop, after=after)
            yield page["csv"]
            if (after := page["after"]) is None:
                return

    def note(self, arena: str, text: str) -> dict[str, Any]:
        """Returns the event, once it has been stored and published."""
        return dict(self._ask("note", arena=arena, text=text)["event"])

    def maintenance(self, arena: str, on: bool, minutes: float = 60) -> None:
        """It ends by itself after `minutes`. Switching it on again sets that time anew."""
        self._ask("maintenance", arena=arena, on=on, minutes=minutes)

    def _ask(self, what: str, **fields: object) -> dict[str, Any]:
        request, endpoint = protocol.encode_question(what, fields), self._replay or self._find()
        with (
            self._connector.connect(zmq.REQ, endpoint, immediate=True) as socket,
            socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hung_up,
        ):
            try:
                if not socket.poll(round(REACH_S * 1000), zmq.POLLOUT):
                    self._replay = self._chosen
                    raise TimeoutError(SILENT.format(endpoint))
                socket.send(request, zmq.NOBLOCK)
                zmq.select([socket, hung_up], [], [], self._timeout_s)
                return protocol.decode_answer(socket.recv_multipart(zmq.NOBLOCK))
            except zmq.Again:
                raise TimeoutError(f"{endpoint}: the daemon stopped, or did not answer in time.") from None
            finally:
                socket.disable_monitor()

    def _find(self) -> str:
        with self._connector.connect(zmq.SUB, self._stream) as socket:
            socket.subscribe(protocol.STATUSES)
            if not socket.poll(round(REACH_S * 1000)):
                raise TimeoutError(SILENT.format(self._stream))
            _, status = protocol.decode(socket.recv_multipart())
        if (endpoint := offered(self._stream, status, "replay")) is None:
            raise Refused('The daemon takes no requests. Remove replay = "off" from its config.')
        self._replay = endpoint
        return endpoint
