"""Animals and events as plain values. Files and the wire share them, and so agree to the last digit."""

from typing import Any

from cagewatch.values import DECIMALS, Animal, Event, Observation

STATE = Animal._fields.index("state")
SCALES = [10.0 ** DECIMALS[name] if name in DECIMALS else None for name in Animal._fields]


def animal_cells(animal: Animal) -> list[Any]:
    """In the order of `Animal`'s fields, rounded. Scaling is much faster than round(x, 3)."""
    fields: tuple[Any, ...] = animal
    cells: list[Any] = [
        round(x * scale) / scale if scale and x is not None else None
        for x, scale in zip(fields, SCALES, strict=True)
    ]
    cells[0], cells[STATE] = int(animal.animal), str(animal.state)
    return cells


def event_record(event: Event, arena: str, frame: int) -> dict[str, Any]:
    time_s = float(event.time_s)
    return {"arena": arena, "kind": event.kind, "frame": frame, "time_s": time_s, "data": dict(event.data)}


def probabilities_record(observation: Observation, frame: int) -> dict[str, Any]:
    subjects = [each._asdict() for each in observation.judgements]
    return {"arena": observation.arena, "frame": frame, "time_s": observation.time_s, "subjects": subjects}
