"""The sections [lights] and [welfare]."""

import re
from datetime import datetime, time, tzinfo
from functools import cache
from typing import Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cagewatch.behavior.lights import Lights
from cagewatch.behavior.welfare import Limits
from cagewatch.config.fields import Section


def _time_of_day(value: object) -> time:
    """Pydantic would take the number 7 for seven seconds past midnight."""
    found = re.fullmatch(r"([01]?\d|2[0-4]):([0-5]\d)(:00)?", str(value).strip())
    if not found:
        raise ValueError('write hours and minutes on the 24-hour clock, such as "19:00"')
    return time(int(found[1]) % 24, int(found[2]))


@cache
def _zone(name: str) -> tzinfo | None:
    if offset := re.fullmatch(r"(?:UTC)?([+-](?:0\d|1[0-4]):(?:00|15|30|45))", name, re.IGNORECASE):
        return datetime.strptime(offset[1], "%z").tzinfo
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise ValueError('write a zone such as "Europe/Berlin", or "+01:00" for lights that ignore summer time')


def _zone_name(name: str) -> str:
    _zone(name)
    return name


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]


class LightsConfig(Section):
    on: TimeOfDay | None = None
    off: TimeOfDay | None = None
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.on is None and self.off is None:
            return self
        if self.on is None or self.off is None or self.on == self.off:
            raise ValueError("give both on and off, as different times")
        if self.timezone is None:  # The data would mean something else on a host in another zone.
            raise ValueError('add the room\'s timezone, such as "Europe/Berlin"')
        return self

    def build(self) -> Lights:
        return Lights(self.on, self.off, _zone(self.timezone) if self.timezone else None)


class WelfareConfig(Section):
    enabled: Annotated[bool, Field(strict=True)] = True
    below: Annotated[float, Field(strict=True, ge=0.1, le=0.8)] = Limits().below
    deviations: Annotated[float, Field(strict=True, ge=1, le=10)] = Limits().deviations

    def limits(self) -> Limits:
        return Limits(self.below, self.deviations)
