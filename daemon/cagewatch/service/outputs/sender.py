"""Keeps one output connected, on a thread of its own. It sends in time or not at all, and ends pulses."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from cagewatch.config.outputs import OutputConfig
from cagewatch.service.backoff import Backoff
from cagewatch.service.outputs.devices import (
    Declined,
    Device,
    DeviceMessage,
    Unconfirmed,
    fault_of,
    opener,
)

log = logging.getLogger(__name__)

TEND_S, LONGEST_RETRY_S = 0.1, 1.0
CLOSE_S = 5.0
MOST_WAITING = 1024
STARTING, STOPPED = "the output was not connected yet", "the output was stopped"
LATE, JAMMED = "it would have come later than max_age_s", "too many messages were waiting"


class Firing(NamedTuple):
    """An event that lacks only its outcome."""

    camera: str
    event: Mapping[str, Any]

    def saying(self, data: Mapping[str, Any], **fields: Any) -> "Firing":
        return Firing(self.camera, {**self.event, **fields, "data": {**self.event["data"], **data}})


class Delivery(NamedTuple):
    message: DeviceMessage
    captured_s: float
    firing: Firing | None = None
    """None for a position, which leaves no event."""
    end: DeviceMessage | None = None
    pulse_s: float = 0.0


class Pulse(NamedTuple):
    delivery: Delivery
    start_s: float
    due_s: float


class Sender:
    """`ends` are those of all its pulses. It waits for its `elders`, which may still hold the device.

    `tell` gets each firing once, with its outcome, and then the end of its pulse; from any thread.
    """

    def __init__(
        self,
        name: str,
        output: OutputConfig,
        ends: Sequence[DeviceMessage],
        tell: Callable[[Firing], None],
        elders: Sequence["Sender"] = (),
    ) -> None:
        self.name, self.output, self.ends, self._tell = name, output, ends, tell
        self._reason: str | None = STARTING
        """Why nothing can be sent."""
        self._counts: Counter[str] = Counter(sent=0, unsent=0, unconfirmed=0, stale=0)
        self._counting = threading.Lock()
        self._open, self._backoff = opener(output), Backoff(LONGEST_RETRY_S)
        self._device: Device | None = None
        self._deliveries: SimpleQueue[Delivery | None] = SimpleQueue()
        self._pulses: dict[DeviceMessage, Pulse] = {}
        """By the message that ends each."""
        self._stopping = threading.Event()
        self._refusal: str | None = None
        """Why the last message was turned down."""
        self._thread = threading.Thread(target=self._run, args=[[*elders]], name=name, daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def _fault(self) -> str | None:
        return None if (reason := self._reason) == STARTING else reason

    def status(self) -> dict[str, Any]:
        reason = self._reason
        state = "up" if reason is None else "starting" if reason == STARTING else "down"
        return {
            "kind": self.output.kind,
            "state": state,
            "reason": reason or self._refusal,
            "messages": dict(self._counts),
        }

    def offer(self, delivery: Delivery) -> None:
        """It never waits. Call this and `stop` from one thread.

        What comes during the first try to connect is kept for it, or a reload could swallow a firing.
        """
        if reason := self._fault or (JAMMED if self._deliveries.qsize() >= MOST_WAITING else None):
            self._settle(delivery, False, reason)
        else:
            self._deliveries.put(delivery)

    def count(self, outcome: str) -> None:
        with self._counting:
            self._counts[outcome] += 1

    def stop(self) -> None:
        self._stopping.set()
        self._deliveries.put(None)

    def join(self) -> None:
        self._thread.join(CLOSE_S + self.output.max_age_s)
        if self.alive:
            log.error("output %s: it hangs, and is left behind", self.name)

    def _run(self, elders: list["Sender"]) -> None:
        while elders:
            elders.pop().join()
        try:
            while not self._stopping.is_set():
                self._attempt(self._step)
            if self._pulses:  # If the first try finds the connection broken, the second makes a new one.
                self._attempt(self._end_all)
            if self._pulses:
                self._attempt(self._end_all)
        finally:
            self._give_up()

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # Whatever a library raises, pulses must still end.
            self._become(fault_of(self.output, error))
            self._disconnect()
            self._backoff.fail()

    def _step(self) -> None:
        if self._device is None:
            if fault := self._fault:
                self._drop_deliveries(fault)
            if not self._stopping.wait(self._backoff.wait_s):
                self._connect()
            return
        due_s = min((pulse.due_s for pulse in self._pulses.values()), default=math.inf)
        delivery = None
        with suppress(Empty):
            delivery = self._deliveries.get(timeout=min(max(due_s - time.monotonic(), 0), TEND_S))
        if delivery:
            self._send(self._device, delivery)
        for end in [end for end, pulse in self._pulses.items() if pulse.due_s <= time.monotonic()]:
            self._end(self._device, end)
        if self._deliveries.empty():
            self._device.tend()

    def _connect(self) -> None:
        """Every pulse is ended first, as a daemon that was killed may have left one on."""
        self._device = self._open()
        self._device.tend()
        for end in self.ends:
            self._end(self._device, end)
        self._become(None)

    def _send(self, device: Device, delivery: Delivery) -> None:
        try:
            device.tend(sending=True)
        except Exception as error:
            self._settle(delivery, False, fault_of(self.output, error))
            raise
        start_s = time.monotonic()
        if self._stopping.is_set() or start_s - delivery.captured_s > self.output.max_age_s:
            self._settle(delivery, False, STOPPED if self._stopping.is_set() else LATE)
        else:
            self._put_out(device, delivery, start_s)

    def _put_out(self, device: Device, delivery: Delivery, start_s: float) -> None:
        try:
            device.send(delivery.message)
        except Declined as error:
            self._settle(delivery, False, fault := fault_of(self.output, error))
            if fault != self._refusal:
                log.warning("output %s: %s", self.name, fault)
            self._refusal = fault
        except Unconfirmed as error:
            self._begin_pulse(delivery, start_s)
            self._settle(delivery, None, fault_of(self.output, error))
            raise
        except Exception as error:
            self._settle(delivery, False, fault_of(self.output, error))
            raise
        else:
            self._refusal = None
            self._begin_pulse(delivery, start_s)
            self._settle(delivery, True, None, start_s - delivery.captured_s)

    def _begin_pulse(self, delivery: Delivery, now_s: float) -> None:
        """A firing during a pulse can only prolong it."""
        if delivery.end:
            pulse = self._pulses.get(delivery.end, Pulse(delivery, now_s, now_s))
            self._pulses[delivery.end] = pulse._replace(due_s=max(pulse.due_s, now_s + delivery.pulse_s))

    def _end(self, device: Device, end: DeviceMessage) -> None:
        now_s = time.monotonic()
        device.send(end)
        if pulse := self._pulses.pop(end, None):
            self._tell_end(pulse, now_s, None)

    def _end_all(self) -> None:
        if self._device is None:
            self._connect()
        while self._device and self._pulses:
            self._end(self._device, next(iter(self._pulses)))

    def _give_up(self) -> None:
        self._disconnect()
        reason, self._reason = self._reason, STOPPED
        self._drop_deliveries(STOPPED)
        for pulse in self._pulses.values():
            log.error("output %s: a pulse could not be ended. Switch the device off. %s", self.name, reason)
            self._tell_end(pulse, time.monotonic(), reason or STOPPED)

    def _disconnect(self) -> None:
        device, self._device = self._device, None
        if device:
            device.close()

    def _become(self, reason: str | None) -> None:
        if reason != self._reason:
            log.log(logging.WARNING if reason else logging.INFO, "output %s: %s", self.name, reason or "up")
        self._reason = reason

    def _drop_deliveries(self, reason: str) -> None:
        while not self._deliveries.empty():
            if delivery := self._deliveries.get():
                self._settle(delivery, False, reason)

    def _settle(
        self, delivery: Delivery, sent: bool | None, reason: str | None, delay_s: float | None = None
    ) -> None:
        self.count("sent" if sent else "unconfirmed" if sent is None else "unsent")
        if delivery.firing:
            self._tell(delivery.firing.saying({"sent": sent, "reason": reason, "delay_s": delay_s}))

    def _tell_end(self, pulse: Pulse, now_s: float, reason: str | None) -> None:
        if firing := pulse.delivery.firing:
            later = {key: firing.event[key] + now_s - pulse.delivery.captured_s for key in ("time", "time_s")}
            data = {"sent": reason is None, "reason": reason, "lasted_s": now_s - pulse.start_s}
            self._tell(firing.saying(data, kind="pulse_end", **later))
