"""What the three kinds of output have in common."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

from cagewatch.config.outputs import OutputConfig
from cagewatch.config.passwords import with_passwords
from cagewatch.errors import InputError, needing

CONNECT_S = 2.0


class DeviceMessage(NamedTuple):
    to: str | None
    """A topic, an OSC address or a pin. None is a serial port's data line."""
    data: bytes = b""
    numbers: tuple[float, ...] = ()
    """The arguments of an OSC message, or a pin's level."""
    is_end: bool = False
    """Of a pulse, and so better late than never."""


class Unconfirmed(OSError):
    """A message left, wholly or in part, and nobody can tell whether it arrived."""


class Declined(OSError):
    """The other end turned this one message down, and takes others."""


class Device(Protocol):
    """One connection, used by one thread. It raises OSError, is then closed, and never keeps a message."""

    def send(self, message: DeviceMessage) -> None: ...

    def tend(self, sending: bool = False) -> None:
        """Take what the other end has said, and find out whether it is there: for sure, before `sending`."""

    def close(self) -> None: ...


def opener(output: OutputConfig) -> Callable[[], Device]:
    """Opens nothing yet. Raises InputError if the extra or a password is missing."""
    with needing("outputs"):
        if output.serial:
            from cagewatch.service.outputs.serial_port import SerialPort

            return partial(SerialPort, output.serial, output.baud, output.max_age_s)
        if output.osc:
            from cagewatch.service.outputs.osc import OscListener

            return partial(OscListener, output.osc)
        from cagewatch.service.outputs.mqtt import Broker

    return partial(Broker, with_passwords(output.mqtt or ""), output.max_age_s)


def probe(output: OutputConfig) -> None:
    """Raises InputError if it is dead. No stimulus is given, and a running daemon is not upset."""
    connect = opener(output)
    try:
        if output.serial:  # Opening it would raise its pins, and restart an Arduino.
            from cagewatch.service.outputs.serial_port import require_port

            require_port(output.serial)
        else:
            connect().close()
    except OSError as error:
        raise InputError(fault_of(output, error)) from None


def fault_of(output: OutputConfig, error: Exception) -> str:
    remedy = {
        "serial": "Check the cable, the device and that this user may open it",
        "osc": "Start the program that is to listen there",
        "mqtt": "Check the broker, the user and the password",
    }[output.kind]
    cause = str(error.strerror or error) if isinstance(error, OSError) else repr(error)
    return f"{output.place}: {cause.rstrip('.')}. {remedy}."


def os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
