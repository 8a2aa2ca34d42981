"""A child's start-up, and its two lines to the supervisor."""

import os
import select
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress

from cagewatch.runtime import log_to_stderr, switch_threads_quickly
from cagewatch.service import reports
from cagewatch.service.orders import Order, receive_order
from cagewatch.service.ring import Ring

PULSE_S = 0.25


class Uplink:
    def __init__(self) -> None:
        self._channel, self._pipe = socket.socket(fileno=sys.stdin.fileno()), int(sys.argv[-1])
        self._sending, self._held = threading.Lock(), bytearray()

    def send(self, report: reports.Report) -> None:
        """From any thread. That the supervisor is gone shows in `orders`."""
        self.hold(report)
        self.flush()

    def hold(self, report: reports.Report) -> None:
        """It goes with the next `send` or `flush`, so that the supervisor is woken once for many."""
        packed = reports.pack(report)
        with self._sending:
            self._held += packed

    def flush(self) -> None:
        with self._sending, suppress(BrokenPipeError):
            held, self._held = self._held, bytearray()
            if held:
                os.write(self._pipe, held)

    def orders(
        self, wait_s: Callable[[], float] = lambda: PULSE_S
    ) -> Iterator[tuple[Order | None, Ring | None]]:
        """Until the child is dismissed, or the supervisor dies. None comes after each wait without one."""
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        with suppress(EOFError):
            while True:
                yield receive_order(self._channel) if poller.poll(wait_s() * 1000) else (None, None)


def start_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=_exit_after, args=[work]).start()


def run_as_child(work: Callable[[Uplink], None]) -> None:
    """The process ends with the first of its threads that ends, whatever the others are stuck in."""
    log_to_stderr()
    switch_threads_quickly()
    _exit_after(lambda: work(Uplink()))


def _exit_after(work: Callable[[], None]) -> None:
    try:
        work()
        os._exit(0)
    finally:
        try:
            traceback.print_exc()
        finally:
            os._exit(1)
