"""What is particular to BORIS: its projects, the title of its exports, and events that start and stop."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cagewatch.errors import InputError
from cagewatch.formats.cells import Cells, Spelling
from cagewatch.formats.tables import Table, explained, key

PROJECT = ".boris"
NOBODY = "No focal subject"
START, STOP, POINT, EITHER = "START", "STOP", "POINT", "STATE"
COLUMNS = {
    "time": ("time", "time_s"),
    "status": ("status", "behavior_type"),
    "offset": ("time_offset_s",),
    "media": ("media_file_name", "media_file_path", "media_file"),
}


class Title(NamedTuple):
    observation: str
    offset_s: float
    """BORIS adds it to the video's time."""


class BorisEvent(NamedTuple):
    time_s: float
    status: str
    behavior: str
    subject: str
    where: tuple[str, str, str]
    """Its recording, arena and video."""
    place: str
    """In the file, for a message."""


def title_of(table: Table, header: int) -> Title:
    """From the rows above the header, which older exports have."""
    rows = {key(row[0]): (at, row[1]) for at, row in enumerate(table.head[:header], 1) if len(row) > 1}
    at, offset = rows.get("time_offset_s", (0, "0"))
    mark = "," if "," in offset else "."
    offset_s = Cells(pa.array([offset]), table.name, "2", at, Spelling(mark)).seconds()
    return Title(rows.get("observation_id", (0, ""))[1], float(np.nan_to_num(offset_s[0])))


def project_events(path: Path) -> list[BorisEvent]:
    with explained(path, ValueError, LookupError, TypeError, AttributeError):
        project = json.loads(path.read_bytes())
        points = {each["code"] for each in project["behaviors_conf"].values() if "Point" in each["type"]}
        return [
            BorisEvent(
                float(time_s) - float(observation.get("time offset", 0)),
                POINT if behavior in points else EITHER,
                str(behavior),
                str(subject),
                (name, "", ""),
                f"{path}: observation {name}",
            )
            for name, observation in project["observations"].items()
            for time_s, subject, behavior, *_ in observation["events"]
        ]


def paired(events: Iterable[BorisEvent]) -> Iterator[tuple[BorisEvent, float]]:
    """Each bout's first event, and when it stops. With modifiers, a behavior may be begun twice over."""
    begun: dict[tuple[str, ...], list[BorisEvent]] = {}
    for event in sorted(events, key=lambda each: each.time_s):
        status = event.status.upper()
        waiting = begun.setdefault((*event.where[:2], event.subject, event.behavior), [])
        if status == POINT:
            yield event, event.time_s
        elif status == START or (status == EITHER and not waiting):
            waiting.append(event)
        elif status not in (STOP, EITHER):
            raise InputError(f"{event.place}: {event.status!r} is not START, STOP or POINT. Correct it.")
        elif not waiting:
            raise _unpaired(event, "stops at {:g} s and never started")
        else:
            yield waiting.pop(), event.time_s
    for waiting in filter(None, begun.values()):
        raise _unpaired(waiting[0], "starts at {:g} s and never stops")


def _unpaired(event: BorisEvent, fault: str) -> InputError:
    return InputError(
        f"{event.place}: {event.behavior!r} {fault.format(event.time_s)}. Add the missing event in BORIS."
    )
