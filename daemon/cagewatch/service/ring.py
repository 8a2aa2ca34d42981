"""Passes frames from a capture process to a worker through shared memory.

The writer fills a slot and sends its token through a pipe, whose small writes are atomic and which wakes the
reader. The reader takes frames in order, so one number says which slots it is done with, and no frame is ever
torn. All state lies in the ledger at the start of the memory: either end can be killed at any moment, and its
successor goes on from there. The memory has no name, so the kernel frees it with its last holder.
"""

import ctypes
import mmap
import os
import struct
import time
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.capture.luma import MAX_PIXELS
from cagewatch.config.arenas import MAX_ARENAS
from cagewatch.service.memory import memory_file
from cagewatch.values import Array, Frame
from cagewatch_client.protocol import PREVIEW_SIZES

SLOTS = 8  # Only the pages that are written take up memory.
SLOT_BYTES = 3 * MAX_PIXELS
# A worker catches up on a hiccup this short. Further behind, the newest frame wins.
PATIENCE_NS = 200_000_000
READER_POLL_S = 0.01
TOKEN = struct.Struct("=iiiqdqd???ii")
END = -1

Judge = Callable[[Frame], tuple[bool, bool]]
"""Gets a frame with the ring's time, and says whether it is stale and whether frozen."""


class Token(NamedTuple):
    slot: int
    height: int = 0
    width: int = 0
    frame: int = 0
    time_s: float = 0.0
    captured_ns: int = 0
    utc_s: float = 0.0
    stale: bool = False
    """The picture may be older than its time, so nothing is to be fired by it."""
    frozen: bool = False
    """Nor is it any sign of stillness."""
    colour: bool = False
    left: int = 0
    """With `top`, where a picture of its own size lies on a canvas."""
    top: int = 0


class Ledger(ctypes.Structure):
    _fields_ = (
        ("frames", ctypes.c_int64),  # How many were put.
        ("done", ctypes.c_int64),  # How many of them the reader is past.
        ("busy_until", ctypes.c_int64 * SLOTS),  # The value of `done` that frees each slot.
        ("has_reader", ctypes.c_int64),
        ("ended", ctypes.c_int64),
        ("first_frame", ctypes.c_int64),  # Of the present source.
        ("height", ctypes.c_int64),  # To which pictures are scaled; 0 takes that of the next one.
        ("width", ctypes.c_int64),
        ("offset_s", ctypes.c_double),  # From the source's time to the ring's.
        ("time_s", ctypes.c_double),  # Of the newest frame.
        ("captured_ns", ctypes.c_int64),
        # The supervisor's word to the worker, which thus holds from the very next frame:
        ("previews_s", ctypes.c_double * len(PREVIEW_SIZES)),  # The period of each size; 0 for none.
        ("maintained", ctypes.c_bool * MAX_ARENAS),
        ("down", ctypes.c_bool),  # No frame is to be expected for now.
    )


class Ring:
    """One process's hold on the memory and the pipe."""

    def __init__(self, memory: int, tokens_out: int, tokens_in: int) -> None:
        self.descriptors = memory, tokens_out, tokens_in
        self.tokens_out, self._tokens_in = tokens_out, tokens_in
        self._memory = mmap.mmap(memory, 0)
        self.ledger = Ledger.from_buffer(self._memory)

    @classmethod
    def create(cls) -> "Ring":
        memory = memory_file("cagewatch-ring")
        os.ftruncate(memory, mmap.PAGESIZE + SLOTS * SLOT_BYTES)
        return cls(memory, *os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC))

    def close(self) -> None:
        del self.ledger, self._memory  # The mapping goes with the last picture that refers to it.
        for descriptor in self.descriptors:
            os.close(descriptor)

    def empty(self, new_source: bool) -> None:
        """Call while there is no writer. Frames and time go on counting, even from a new source."""
        ledger = self.ledger
        while self.receive():
            pass
        ledger.height = ledger.width = 0
        if new_source:
            ledger.first_frame, ledger.ended = ledger.frames, False

    def picture(self, token: Token) -> Array:
        offset = mmap.PAGESIZE + token.slot * SLOT_BYTES
        shape = (token.height, token.width, 3) if token.colour else (token.height, token.width)
        return np.ndarray(shape, np.uint8, self._memory, offset)

    def send(self, token: Token) -> None:
        os.write(self._tokens_in, TOKEN.pack(*token))

    def receive(self) -> Token | None:
        try:
            return Token._make(TOKEN.unpack(os.read(self.tokens_out, TOKEN.size)))
        except BlockingIOError:
            return None


class RingWriter:
    """The capture's end. It never waits for a slow worker."""

    def __init__(self, ring: Ring) -> None:
        self._ring, self._ledger = ring, ring.ledger
        self._joining = False

    @property
    def played(self) -> int:
        """Frames of this source that were put, by any writer."""
        return int(self._ledger.frames - self._ledger.first_frame)

    def wait_for_reader(self) -> None:
        while not self._ledger.has_reader:
            time.sleep(READER_POLL_S)

    def join_clock(self) -> None:
        """The next frame is from a clock that started afresh. Its time goes on from the last frame's."""
        self._joining = self._ledger.frames > 0

    def set_size(self, height: int, width: int) -> None:
        self._ledger.width, self._ledger.height = width, height

    def sized(self, image: Array) -> Array:
        """At the size of the source's first picture, in which its arenas are drawn."""
        height, width = self._ledger.height, self._ledger.width
        if not height or image.shape[:2] == (height, width):
            return image
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)

    def put(self, frame: Frame, judge: Judge | None = None, corner: tuple[int, int] = (0, 0)) -> Token:
        captured_ns, utc_s, ledger = time.monotonic_ns(), time.time(), self._ledger
        if self._joining:
            ledger.offset_s = ledger.time_s + (captured_ns - ledger.captured_ns) / 1e9 - frame.time_s
            self._joining = False
        image, time_s = self.sized(frame.image), frame.time_s + ledger.offset_s
        height, width = image.shape[:2]
        stale, frozen = judge(Frame(frame.image, time_s)) if judge else (False, False)
        flags = stale, frozen, image.ndim == 3
        token = Token(
            self._claim(), height, width, ledger.frames, time_s, captured_ns, utc_s, *flags, *corner
        )
        ledger.width, ledger.height, ledger.time_s, ledger.captured_ns = width, height, time_s, captured_ns
        ledger.frames = ledger.busy_until[token.slot] = token.frame + 1
        self._ring.picture(token)[...] = image
        self._ring.send(token)
        return token

    def end(self) -> None:
        self._ledger.ended = True
        self._ring.send(Token(END))

    def _claim(self) -> int:
        """The first free slot, which is still in the cache, or else that of the oldest frame."""
        done, busy_until = self._ledger.done, self._ledger.busy_until
        for slot in range(SLOTS):
            if busy_until[slot] <= done:
                return slot
        if token := self._ring.receive():
            return token.slot
        # Every token was taken, and a reader holds only its newest. The others went with killed readers.
        return min(range(SLOTS), key=busy_until.__getitem__)


class RingReader:
    """The worker's end. Making it tells the writer to begin."""

    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        self.ended = False
        if ring.ledger.ended:  # An earlier reader may have taken the token that says so.
            ring.send(Token(END))
        ring.ledger.has_reader = True

    def fileno(self) -> int:
        """Readable when there is something to take."""
        return self._ring.tokens_out

    def take(self) -> tuple[Token, Array] | None:
        """The next frame, if one waits. A jump in `frame` shows drops. The picture lasts until released."""
        token = self._next()
        if token is None:
            return None
        if time.monotonic_ns() - token.captured_ns > PATIENCE_NS:
            while newer := self._next():
                token = newer
        return token, self._ring.picture(token)

    def release(self, token: Token) -> None:
        self._ring.ledger.done = token.frame + 1

    def _next(self) -> Token | None:
        token = self._ring.receive()
        if token and token.slot == END:
            self.ended = True
            return None
        return token
