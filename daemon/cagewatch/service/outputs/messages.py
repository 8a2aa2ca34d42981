"""What a firing puts on the wire."""

import json
from collections.abc import Mapping
from typing import Any

from cagewatch.config.outputs import OPEN_EPHYS_ADDRESS, OutputConfig, TriggerConfig
from cagewatch.service.outputs.devices import DeviceMessage


def position_message(address: str | None, animal: Mapping[str, Any], size: tuple[int, int]) -> DeviceMessage:
    """For the Open Ephys tracking plugin: x and y as shares of the picture, then its width and height."""
    width, height = size
    numbers = animal["x_px"] / width, animal["y_px"] / height, width, height
    return DeviceMessage(address or OPEN_EPHYS_ADDRESS, numbers=numbers)


def start_message(trigger: TriggerConfig, output: OutputConfig, event: Mapping[str, Any]) -> DeviceMessage:
    if trigger.pin:
        return DeviceMessage(trigger.pin, numbers=(1,))
    if trigger.send:
        return DeviceMessage(trigger.topic, _encoded(trigger.send, output))
    about = {**event["data"], **{key: event[key] for key in ("arena", "time", "frame")}}
    return DeviceMessage(trigger.topic, json.dumps(about).encode())


def end_message(trigger: TriggerConfig, output: OutputConfig) -> DeviceMessage | None:
    if trigger.pin:
        return DeviceMessage(trigger.pin, numbers=(0,), is_end=True)
    return DeviceMessage(trigger.topic, _encoded(trigger.end, output), is_end=True) if trigger.end else None


def _encoded(content: str | tuple[int, ...], output: OutputConfig) -> bytes:
    if not isinstance(content, str):
        return bytes(content)
    if output.serial:
        content += "\n" if output.newline is None else output.newline
    return content.encode()
