"""The control socket: a line of JSON in, a line of JSON out. Only the daemon's user and root can open it."""

import errno
import json
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cagewatch.errors import InputError

MOST_REQUEST_BYTES = 4096
MOST_CLIENTS = 16
REQUEST_S = 2.0
ANSWER_S = 120.0  # A reload reads files and models.
STOP_POLL_S = 0.1

Commands = Mapping[str, Callable[[], Mapping[str, Any]]]


def ask(path: Path, command: str) -> dict[str, Any]:
    """The answer of the daemon at `path`. Raises InputError if there is none, or if it refuses."""
    try:
        with socket.socket(socket.AF_UNIX) as channel, _short(path) as address:
            channel.settimeout(ANSWER_S)
            channel.connect(address)
            channel.sendall(_line({"command": command}))
            with channel.makefile("rb") as stream:
                answer: dict[str, Any] = json.loads(stream.readline())
    except PermissionError:
        raise InputError(f"{path}: Permission denied. Run this as the daemon's user, or as root.") from None
    except (OSError, ValueError):
        raise InputError(
            f"{path}: no daemon answers there. Start it, or name its config or data directory."
        ) from None
    if "error" in answer:
        raise InputError(answer["error"])
    return answer


def worded(outcome: dict[str, Any]) -> str:
    """What a reload did."""
    return "; ".join(f"{how}: {', '.join(names) or 'none'}" for how, names in outcome.items())


@contextmanager
def serving_control(path: Path, commands: Commands) -> Iterator[None]:
    """Each client gets a thread, so none can hold up the daemon. A command may raise InputError."""
    with _Server(commands) as server:
        try:
            with _short(path) as address:
                _remove_if_stale(path, address)
                server.socket.bind(address)
        except OSError as error:
            raise InputError(
                f"cannot make the control socket {path}: {error.strerror or error}. "
                "Choose another path with `control` under [daemon]."
            ) from None
        try:
            path.chmod(0o600)  # Nobody can connect before it listens.
            server.server_activate()
            threading.Thread(target=server.serve_forever, args=[STOP_POLL_S], daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()
        finally:
            path.unlink(missing_ok=True)


class _Server(socketserver.UnixStreamServer):
    request_queue_size = 128

    def __init__(self, commands: Commands) -> None:
        super().__init__("", socketserver.BaseRequestHandler, bind_and_activate=False)
        self._commands, self._places = commands, threading.Semaphore(MOST_CLIENTS)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._places.acquire()  # Those beyond the limit wait in the kernel's queue.
        threading.Thread(target=self._serve, args=[request], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, suppress(OSError):
                try:
                    answer = self._commands[self._command_of(client)]()
                except InputError as error:
                    answer = {"error": str(error)}
                client.settimeout(REQUEST_S)
                client.sendall(_line(answer))
        finally:
            self._places.release()

    def _command_of(self, client: socket.socket) -> str:
        line, deadline_s = b"", time.monotonic() + REQUEST_S
        while b"\n" not in line and len(line) < MOST_REQUEST_BYTES:
            client.settimeout(max(deadline_s - time.monotonic(), 0))
            if not (received := client.recv(MOST_REQUEST_BYTES - len(line))):
                break
            line += received
        with suppress(ValueError, RecursionError):
            match json.loads(line.partition(b"\n")[0]):
                case {"command": str(command)} if command in self._commands:
                    return command
        raise InputError(
            f'send one line of up to {MOST_REQUEST_BYTES} bytes, such as {{"command": "status"}}. '
            f"The commands are: {', '.join(self._commands)}."
        )


def _line(message: Mapping[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """A name for the path that fits the 107 bytes of a socket address, however deep its folder."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _remove_if_stale(path: Path, address: str) -> None:
    """The socket of a daemon that was killed, and nothing else."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe:
        if path.is_socket() and probe.connect_ex(address) == errno.ECONNREFUSED:
            path.unlink()
