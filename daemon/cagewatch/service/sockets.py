"""Binds the daemon's ZeroMQ sockets, all with the same limits and keys."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import zmq

from cagewatch.errors import InputError
from cagewatch.service.curve import DOMAIN, Curve, authenticating
from cagewatch_client.protocol import MAX_REQUEST_BYTES

LINGER_MS = 1_000
KEEPALIVE_S = 60  # So that a client whose host has vanished does not hold a descriptor for ever.


class Sockets:
    def __init__(self, context: zmq.SyncContext, curve: Curve | None) -> None:
        self._context, self._curve = context, curve

    @classmethod
    @contextmanager
    def open(cls, curve: Curve | None) -> Iterator[Self]:
        with zmq.Context() as context, ExitStack() as stack:
            if curve:
                stack.enter_context(authenticating(context, curve.allowed))
            yield cls(context, curve)

    @contextmanager
    def bound(self, kind: int, setting: str, endpoint: str, backlog: int) -> Iterator[zmq.SyncSocket]:
        """`setting` is the config's key for the endpoint. `backlog` counts messages held for each peer."""
        file = Path(endpoint.removeprefix("ipc://")) if endpoint.startswith("ipc://") else None
        with self._context.socket(kind) as bound:
            bound.hwm, bound.maxmsgsize, bound.linger = backlog, MAX_REQUEST_BYTES, LINGER_MS
            bound.tcp_keepalive, bound.tcp_keepalive_idle = 1, KEEPALIVE_S
            # With a domain, ZeroMQ refuses its first protocol, as which a web page's POST would pass.
            bound.zap_domain = DOMAIN.encode()
            if self._curve:
                bound.curve_publickey, bound.curve_secretkey = self._curve.own
                bound.curve_server = True
            try:
                if file and _is_taken(file):  # ZeroMQ would delete whatever is there.
                    raise zmq.ZMQError(errno.EADDRINUSE)
                bound.bind(endpoint)
            except zmq.ZMQError as error:
                verb = "publish previews" if setting == "previews" else setting
                raise InputError(
                    f"cannot {verb} on {endpoint}: {os.strerror(error.errno or errno.EINVAL)}. "
                    f"Stop what uses it, or choose another with --publish or `{setting}` under [daemon]."
                ) from None
            try:
                yield bound
            finally:
                if file:
                    file.unlink(missing_ok=True)


def _is_taken(path: Path) -> bool:
    """By anything but the socket of a daemon that was killed."""
    if not path.is_socket():
        return path.exists()
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) != errno.ECONNREFUSED
