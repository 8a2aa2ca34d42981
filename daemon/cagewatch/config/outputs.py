"""The [outputs.NAME] and [triggers.NAME] sections. `docs/outputs.md` is their manual."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from cagewatch.config.fields import Count, Name, Positive, Section

MAX_OUTPUTS, MAX_TRIGGERS, MAX_BYTES = 32, 256, 1024
OPEN_EPHYS_ADDRESS = "/red"
HOST = r"(?:[\w-]{1,63}(?:\.[\w-]{1,63})*|\[[0-9a-fA-F:]+\])"
CONDITIONS = (
    *("zone", "outside", "behavior", "heading_deg"),
    *("min_speed_cm_s", "max_speed_cm_s", "min_speed_bodies_s", "max_speed_bodies_s"),
)

OutputKind = Literal["serial", "osc", "mqtt"]


def _osc_address(address: str) -> str:
    if not re.fullmatch(r"(/[\w.-]+)+", address, re.ASCII) or len(address) > MAX_BYTES:
        raise ValueError("write it like /red, with letters, digits, dots, hyphens and underscores")
    return address


def _topic(topic: str) -> str:
    if not (re.fullmatch(r"[^$+#][^+#]*", topic) and topic.isprintable()) or len(topic) > MAX_BYTES:
        raise ValueError("write it like lab/feeder, with no + or #, and no $ in front")
    return topic


def _content(content: object) -> object:
    if not isinstance(content, str) and not (
        isinstance(content, list | tuple) and all(type(each) is int and 0 <= each < 256 for each in content)
    ):
        raise ValueError('write a text in quotes, such as "ON", or bytes from 0 to 255, such as [1]')
    if not 0 < len(content) <= MAX_BYTES:
        raise ValueError(f"give 1 to {MAX_BYTES} characters or bytes")
    return content


OscAddress = Annotated[str, AfterValidator(_osc_address)]
Content = Annotated[str | tuple[int, ...], BeforeValidator(_content)]
AnimalNumber = Annotated[int, Field(strict=True, ge=0)]
Speed = Annotated[float, Field(strict=True, ge=0)]
Degrees = Annotated[float, Field(strict=True, ge=-360, le=360)]
Seconds = Annotated[float, Field(strict=True, ge=0, le=86_400)]


class StreamConfig(Section):
    arena: Name | None = None
    animal: AnimalNumber = 0
    address: OscAddress = OPEN_EPHYS_ADDRESS


class OutputConfig(Section):
    serial: str | None = None
    baud: Annotated[Count, Field(ge=300, le=12_000_000)] | None = None
    newline: Literal["\n", "\r\n", "\r", ""] | None = None
    osc: str | None = None
    positions: tuple[StreamConfig, ...] = ()
    mqtt: Annotated[str | None, Field(repr=False)] = None
    max_age_s: Annotated[Positive, Field(ge=0.005, le=10)] = 0.1

    @field_validator("serial")
    @classmethod
    def _device(cls, path: str | None) -> str | None:
        if path is not None and not (path.startswith("/") and path.isprintable()):
            raise ValueError("give the device's whole path, best its name in /dev/serial/by-id")
        return path

    @field_validator("osc")
    @classmethod
    def _host_and_port(cls, address: str | None) -> str | None:
        if address is not None and not _is_address(f"//{address}", rf"//{HOST}:\d+"):
            raise ValueError("give a host and a port, such as 127.0.0.1:27020")
        return address

    @field_validator("mqtt")
    @classmethod
    def _broker(cls, address: str | None) -> str | None:
        form = rf"mqtts?://(?:[^/?#@\[\]\s]+@)?{HOST}(?::\d+)?/?"
        if address is not None and not (address.isascii() and _is_address(address, form)):
            raise ValueError(
                "write it like mqtt://127.0.0.1:1883, or mqtts://user:${NAME}@host with a password and TLS"
            )
        return address

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.one_of("serial", "osc", "mqtt", required=True)
        if not self.serial and (self.baud or self.newline is not None):
            raise ValueError("baud and newline are for a serial output; remove them")
        if not self.osc and self.positions:
            raise ValueError("positions are for an OSC output; remove them")
        if len({stream.address for stream in self.positions}) < len(self.positions):
            raise ValueError("give each of the positions an address of its own")
        return self

    @property
    def kind(self) -> OutputKind:
        return "serial" if self.serial else "osc" if self.osc else "mqtt"

    @property
    def place(self) -> str:
        """Where it leads, fit for logs."""
        return self.serial or self.osc or re.sub("//.*@", "//", self.mqtt or "")

    def without_passwords(self) -> Self:
        return self.model_copy(update={"mqtt": self.place}) if self.mqtt else self


class TriggerConfig(Section):
    arena: Name | None = None
    animal: AnimalNumber | None = None

    zone: str | None = None
    outside: str | None = None
    behavior: str | None = None
    min_speed_cm_s: Speed | None = None
    max_speed_cm_s: Speed | None = None
    min_speed_bodies_s: Speed | None = None
    max_speed_bodies_s: Speed | None = None
    heading_deg: tuple[Degrees, Degrees] | None = None

    for_s: Seconds = 0.0
    refractory_s: Annotated[Seconds, Field(ge=0.01)] = 1.0
    repeat: bool = False

    output: str
    topic: Annotated[str, AfterValidator(_topic)] | None = None
    address: OscAddress | None = None
    send: Content | None = None
    pulse_s: Annotated[Seconds, Field(ge=0.001)] | None = None
    end: Content | None = None
    pin: Literal["dtr", "rts"] | None = None

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if all(getattr(self, key) is None for key in CONDITIONS):
            raise ValueError(f"give at least one condition: {', '.join(CONDITIONS)}")
        for unit in ("cm_s", "bodies_s"):
            least, most = getattr(self, f"min_speed_{unit}"), getattr(self, f"max_speed_{unit}")
            if least is not None and most is not None and least >= most:
                raise ValueError(f"make min_speed_{unit} less than max_speed_{unit}")
        if self.heading_deg and (self.heading_deg[1] - self.heading_deg[0]) % 360 == 0:
            raise ValueError("heading_deg is [from, to], clockwise on the screen; give two different ones")
        if self.zone is not None and self.zone == self.outside:
            raise ValueError("zone and outside name the same zone, so it would never fire; remove one")
        return self

    @model_validator(mode="after")
    def _pulse_ends(self) -> Self:
        self.one_of("send", "pin")
        self.one_of("end", "pin")
        if (self.pulse_s is None) != (self.end is None and self.pin is None):
            raise ValueError("a pulse needs pulse_s, and either a pin or an end to send")
        return self


def _is_address(address: str, form: str) -> bool:
    try:
        return bool(re.fullmatch(form, address)) and urlsplit(address).port != 0
    except ValueError:  # For a port that is too high, or brackets round what is no IPv6 address.
        return False
