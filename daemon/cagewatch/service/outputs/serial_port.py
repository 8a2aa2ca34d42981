"""A serial port: bytes on its data line, and levels on its DTR and RTS pins."""

import errno
import os
import select
import stat
import termios
import time
from contextlib import suppress

import serial

from cagewatch.service.outputs.devices import DeviceMessage, Unconfirmed, os_error

USUAL_BAUD = 115_200
BITS_PER_BYTE = 10
DRAIN_POLL_S = 0.0005
STUCK = "the device takes no data"


def require_port(path: str) -> None:
    """All that can be known without opening it."""
    if not stat.S_ISCHR(os.stat(path).st_mode):
        raise OSError("it is not a serial device")
    if not os.access(path, os.R_OK | os.W_OK):
        raise os_error(errno.EACCES)


class SerialPort:
    def __init__(self, path: str, baud: int | None, patience_s: float) -> None:
        require_port(path)
        try:
            self._port = serial.Serial(path, baud or USUAL_BAUD, exclusive=True)
        except (ValueError, termios.error, serial.SerialException) as error:
            busy = getattr(error, "errno", None) == errno.EAGAIN
            raise OSError("another program has it open" if busy else error.args[-1]) from None
        self._patience_s = patience_s
        self._poller = select.poll()
        self._poller.register(self._port, select.POLLIN | select.POLLOUT)

    def send(self, message: DeviceMessage) -> None:
        if message.to is None:
            self._write(message.data)
            return
        try:
            setattr(self._port, message.to, bool(message.numbers[0]))
        except OSError as error:
            raise OSError(f"its {message.to} pin cannot be set ({error.strerror})") from None

    def tend(self, sending: bool = False) -> None:
        ready = sum(events for _, events in self._poller.poll(0))
        if ready & (select.POLLHUP | select.POLLERR):
            raise OSError("it was unplugged")
        if ready & select.POLLIN:  # A device whose answers nobody reads may come to a halt.
            with suppress(BlockingIOError):
                os.read(self._port.fileno(), 1 << 16)
        if not ready & select.POLLOUT:
            self._discard()
            raise OSError(STUCK)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def _write(self, data: bytes) -> None:
        """Not through pyserial, which waits for room, and so sends late."""
        try:
            written = os.write(self._port.fileno(), data)
        except BlockingIOError:
            self._discard()
            raise OSError(STUCK) from None
        if written < len(data) or not self._drained(len(data)):
            self._discard()
            raise Unconfirmed(STUCK)

    def _drained(self, size: int) -> bool:
        deadline_s = time.monotonic() + self._patience_s + size * BITS_PER_BYTE / self._port.baudrate
        with suppress(OSError):
            while self._port.out_waiting:
                if time.monotonic() > deadline_s:
                    return False
                time.sleep(DRAIN_POLL_S)
            return True
        return False

    def _discard(self) -> None:
        """What the driver still holds would go out whenever the device woke up."""
        with suppress(termios.error):
            self._port.reset_output_buffer()
