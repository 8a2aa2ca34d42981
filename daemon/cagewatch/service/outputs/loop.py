"""Holds each tracked frame against the triggers, and hands what is due to the senders."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from queue import SimpleQueue
from typing import Any

from cagewatch.config import Config
from cagewatch.config.outputs import StreamConfig
from cagewatch.service.outputs.messages import end_message, position_message, start_message
from cagewatch.service.outputs.sender import Delivery, Firing, Sender
from cagewatch.service.outputs.triggers import Trigger
from cagewatch.service.reports import Tracked, unpack_now
from cagewatch.values import Now


class ClosedLoop:
    """Call from one thread, but for `healthy` and `status`. Only `close` waits.

    `wake` is called, from any thread, when `outcomes` has something new.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._senders: dict[str, Sender] = {}
        self._retired: list[Sender] = []
        self._triggers: defaultdict[str, dict[str, Trigger]] = defaultdict(dict)
        self._streams: defaultdict[str, list[tuple[Sender, StreamConfig]]] = defaultdict(list)
        """Both by arena."""
        self._outcomes: SimpleQueue[Firing] = SimpleQueue()

    @property
    def healthy(self) -> bool:
        return all(sender.alive for sender in self._senders.values())

    def status(self) -> dict[str, dict[str, Any]]:
        return {name: sender.status() for name, sender in self._senders.items()}

    def reconfigure(self, config: Config) -> None:
        """What has not changed goes on undisturbed. A trigger that has keeps its refractory time."""
        self._replace_senders(config)
        only = next(iter(config.sections_of()))
        before = {name: each for triggers in self._triggers.values() for name, each in triggers.items()}
        self._triggers.clear()
        self._streams.clear()
        for name, section in config.triggers.items():
            trigger = before.get(name) or Trigger(section)
            if trigger.config != section:
                trigger = Trigger(section, trigger.fired_s)
            self._triggers[section.arena or only][name] = trigger
        for sender in self._senders.values():
            for stream in sender.output.positions:
                self._streams[stream.arena or only].append((sender, stream))

    def look(self, report: Tracked) -> None:
        for position in report.positions:
            if packed := report.now.get(position["arena"]):
                self._look_at(report, position, [unpack_now(each) for each in packed])

    def interrupt(self, arena: str) -> None:
        for trigger in self._triggers[arena].values():
            trigger.interrupt()

    def outcomes(self) -> Iterator[Firing]:
        while not self._outcomes.empty():
            yield self._outcomes.get()

    def close(self) -> None:
        """Pulses end, and nothing fires any more."""
        senders, self._senders = self._senders, {}
        self._triggers.clear()
        self._streams.clear()
        for sender in senders.values():
            sender.stop()
        for sender in (*self._retired, *senders.values()):
            sender.join()
        self._retired = []

    def _replace_senders(self, config: Config) -> None:
        plans = {}
        for name, output in config.outputs.items():
            ends = (end_message(each, output) for each in config.triggers.values() if each.output == name)
            plans[name] = output, list(dict.fromkeys(filter(None, ends)))
        kept = {
            name: each for name, each in self._senders.items() if (each.output, each.ends) == plans.get(name)
        }
        leaving = [sender for name, sender in self._senders.items() if name not in kept]
        self._retired = [sender for sender in (*self._retired, *leaving) if sender.alive]
        self._senders = kept
        for sender in leaving:
            sender.stop()
        self._senders = {
            name: kept.get(name) or Sender(name, *plan, self._tell, self._retired)
            for name, plan in plans.items()
        }

    def _look_at(self, report: Tracked, position: Mapping[str, Any], states: list[Now]) -> None:
        arena, animals, now_s = position["arena"], position["animals"], time.monotonic()
        seen = [(now, animal["heading_deg"]) for now, animal in zip(states, animals, strict=True)]
        for name, trigger in self._triggers[arena].items():
            sender = self._senders[trigger.config.output]
            number = trigger.due(now_s, seen)
            if number is not None and _fresh(report, sender, now_s):
                trigger.fire(number, now_s)
                sender.offer(_delivery(name, trigger, sender, report, position, number))
        for sender, stream in self._streams[arena]:
            if states[stream.animal].observed and _fresh(report, sender, now_s):
                message = position_message(stream.address, animals[stream.animal], report.size)
                sender.offer(Delivery(message, report.captured_ns / 1e9))

    def _tell(self, firing: Firing) -> None:
        self._outcomes.put(firing)
        self._wake()


def _fresh(report: Tracked, sender: Sender, now_s: float) -> bool:
    if stale := report.stale or now_s - report.captured_ns / 1e9 > sender.output.max_age_s:
        sender.count("stale")
    return not stale


def _delivery(
    name: str, trigger: Trigger, sender: Sender, report: Tracked, position: Mapping[str, Any], number: int
) -> Delivery:
    section, output, animal = trigger.config, sender.output, position["animals"][number]
    event = {
        **{key: position[key] for key in ("arena", "time", "frame", "time_s")},
        "kind": "trigger",
        "data": {"trigger": name, "output": sender.name, "animal": number},
    }
    if output.osc:
        message = position_message(section.address, animal, report.size)
    else:
        message = start_message(section, output, event)
    firing, end = Firing(report.camera, event), end_message(section, output)
    return Delivery(message, report.captured_ns / 1e9, firing, end, section.pulse_s or 0.0)
