"""Connects a client's sockets, all with the same limits and keys."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Literal

import zmq

from cagewatch_client.keys import File, read_pair, read_public
from cagewatch_client.protocol import DEFAULT_ENDPOINT, MAX_MESSAGE_BYTES

BACKLOG = 100_000  # Messages that wait for a busy reader: an hour of one arena. Beyond it there is a Gap.
# A daemon whose host has vanished is redialled. TCP probes it, because ZeroMQ's own heartbeat times out on a
# reader whose backlog is full, and libzmq 4.3.5 then aborts the process.
PROBE_S, PROBES = 2, 4
# Left to itself, TCP tries ever more seldom, and would find a host up to a minute after its return.
DIAL_S = 3


class Connector:
    def __init__(
        self,
        server_key: File | None,
        secret_key: File | None,
        rack: str | None = None,
        backlog: int = BACKLOG,
    ) -> None:
        if (server_key is None) != (secret_key is None):
            which = f"{rack}: " if rack else ""
            raise ValueError(
                f"{which}give both the daemon's public key and the client's secret key, or neither."
            )
        self._keys = (read_public(server_key), *read_pair(secret_key)) if server_key and secret_key else None
        self._rack, self._backlog = rack, backlog

    def connect(self, kind: int, endpoint: str, immediate: bool = False) -> zmq.SyncSocket:
        """An `immediate` socket takes nothing to send while it is not connected."""
        context = _context_of(self._rack, os.getpid()) if self._rack else zmq.Context.instance()
        socket: zmq.SyncSocket = context.socket(kind)
        socket.linger, socket.rcvhwm, socket.maxmsgsize = 0, self._backlog, MAX_MESSAGE_BYTES
        socket.connect_timeout = 1000 * DIAL_S
        socket.tcp_maxrt = 1000 * PROBE_S * (PROBES + 1)  # TCP does not probe while it has something to send.
        socket.immediate, socket.tcp_keepalive, socket.tcp_keepalive_cnt = immediate, 1, PROBES
        socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = PROBE_S
        if self._keys:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = self._keys
        try:
            socket.connect(endpoint)
        except zmq.ZMQError:
            socket.close()
            raise ValueError(f"{endpoint}: not an endpoint. Write it like {DEFAULT_ENDPOINT}.") from None
        return socket


@cache
def _context_of(rack: str, process: int) -> zmq.SyncContext:
    """ZeroMQ looks a host's name up in its context's one thread, and all its sockets wait meanwhile."""
    return zmq.Context()


def offered(stream: str, status: Mapping[str, object], socket: Literal["replay", "previews"]) -> str | None:
    """Where a status from `stream` says that another socket is. None if that is off.

    The daemon names what it bound, such as 0.0.0.0. Only the port is taken from that.
    """
    if not isinstance(bound := status.get(socket), str):
        return None
    if bound.startswith("tcp://") and stream.startswith("tcp://"):
        return f"{stream.rpartition(':')[0]}:{bound.rpartition(':')[2]}"
    return bound
