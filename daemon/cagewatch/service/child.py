"""The supervisor's handle on a child process."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import msgpack

from cagewatch.service import reports
from cagewatch.service.orders import Order, send_order
from cagewatch.service.ring import Ring

START_S = 60.0  # For imports, on a small machine that starts all its cameras at once.
HUNG_S = 5.0
PIPE_BYTES = 256 << 10  # A large preview fits, so that no position waits for room behind it.
LEAVE_S = 3.0  # To write checkpoints, or the index of a video.


class Child:
    """A fresh interpreter that runs one module. `label` is for those who read the process list."""

    def __init__(self, module: str, label: str, patience_s: float = HUNG_S) -> None:
        self.started_s, self.patience_s = time.monotonic(), patience_s
        self.ready = self.dismissed = self.hung = False
        self.status: int | None = None
        self._left_s = START_S
        self._unpacker = msgpack.Unpacker()
        self._channel, its_channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.setblocking(False)
        self.pipe, its_pipe = os.pipe()
        with suppress(PermissionError):  # The user's share of the kernel's buffers is spent.
            fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        with its_channel, open(its_pipe, "wb"):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"cagewatch.service.{module}", label, str(its_pipe)],
                stdin=its_channel.fileno(),
                pass_fds=[its_pipe],
                process_group=0,  # Ctrl-C is for the supervisor alone.
            )

    @property
    def fate(self) -> str:
        if self.hung:
            return "hung"
        assert self.status is not None
        if self.status < 0:
            return f"died ({signal.strsignal(-self.status)})"
        return f"ended with status {self.status}"

    def order(self, order: Order, ring: Ring | None = None) -> None:
        try:
            send_order(self._channel, order, ring)
        except ConnectionError:  # It is dead, as its pipe will show.
            pass
        except BlockingIOError:  # Hundreds of orders lie unread.
            self._kill_as_hung()

    def read(self) -> Iterator[reports.Report]:
        """Call when `pipe` is readable. At its end, `status` is set."""
        received = os.read(self.pipe, 1 << 16)
        if not received:
            self.status = self._process.wait()
        elif not self.dismissed:
            self.ready, self._left_s = True, self.patience_s
        self._unpacker.feed(received)
        return map(reports.unpack, self._unpacker)

    def wait_on(self, seconds: float) -> None:
        """Kill it, if it has now been silent for too long."""
        self._left_s -= seconds
        if self._left_s < 0:
            self._kill_as_hung()

    def dismiss(self) -> None:
        """Ask it to put its things away and end."""
        if not self.dismissed:
            self.dismissed, self._left_s = True, LEAVE_S
            self._channel.shutdown(socket.SHUT_WR)
            if not self.ready:
                self._process.kill()

    def close(self) -> None:
        with self._process, self._channel:
            self._process.kill()
        os.close(self.pipe)

    def _kill_as_hung(self) -> None:
        self.hung = True
        self._process.kill()
