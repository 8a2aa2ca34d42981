"""The supervisor's handle on the process that reads the past. It runs only while there are questions."""

import json
import logging
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, Queue
from typing import NamedTuple

from cagewatch.config import Config
from cagewatch.service.questions import Query
from cagewatch_client import protocol

log = logging.getLogger(__name__)

Reply = Callable[[bytes], None]

MOST_WAITING = 32
ANSWER_S = 60.0  # From when a question came. The process is killed if it is still at it then.
IDLE_S = 300.0
FAILED = "The daemon failed to read that, or took too long. Ask for less, or see its log."


class Enquiry(NamedTuple):
    question: Query
    config: Config
    reply: Reply
    deadline_s: float


class Historian:
    """One question at a time, from a thread of its own."""

    def __init__(self) -> None:
        self._waiting: Queue[Enquiry | None] = Queue()
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._starting, self._closing = threading.Lock(), False
        self._thread = threading.Thread(target=self._work, name="historian", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def offer(self, question: Query, config: Config, reply: Reply) -> bool:
        """False if too many wait. Otherwise `reply` is called, unless the daemon stops."""
        if taken := self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(Enquiry(question, config, reply, time.monotonic() + ANSWER_S))
        return taken

    def close(self) -> None:
        with self._starting:
            self._closing = True
            if running := self._running:
                running[0].kill()
        self._waiting.put(None)
        self._thread.join()

    def _work(self) -> None:
        while not self._closing:
            try:
                enquiry = self._waiting.get(timeout=IDLE_S if self._running else None)
            except Empty:
                self._end_process()
            else:
                if enquiry:
                    enquiry.reply(self._answer(enquiry) or protocol.encode_refusal(FAILED))
        self._end_process()

    def _answer(self, enquiry: Enquiry) -> bytes | None:
        if time.monotonic() >= enquiry.deadline_s:
            return None
        with suppress(OSError, EOFError):
            line = self._line()
            line.send_bytes(
                json.dumps([enquiry.question.model_dump(), enquiry.config.model_dump()], default=str).encode()
            )
            if line.poll(enquiry.deadline_s - time.monotonic()):
                return line.recv_bytes()
        self._end_process()
        if not self._closing:
            log.warning(
                "%s: a request for its %s failed or took too long",
                enquiry.question.arena,
                enquiry.question.ask,
            )
        return None

    def _line(self) -> Connection:
        if self._running and self._running[0].poll() is not None:
            self._end_process()
        with self._starting:
            if self._closing:
                raise EOFError
            if self._running is None:
                ours, its = socket.socketpair()
                with ours, its:
                    command = [sys.executable, "-P", "-m", "cagewatch.service.history"]
                    process = subprocess.Popen(command, stdin=its.fileno(), start_new_session=True)
                    self._running = process, Connection(ours.detach())
            return self._running[1]

    def _end_process(self) -> None:
        running, self._running = self._running, None
        if running:
            with running[0] as process, running[1]:
                process.kill()
