"""How triggers and outputs hang together with each other, and with the arenas."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from cagewatch.arena import UNNAMED, Arena
from cagewatch.behavior.settings import BEHAVIORS
from cagewatch.config.outputs import OutputKind, StreamConfig, TriggerConfig
from cagewatch.learning.settings import LEARNED, BehaviorSettings

if TYPE_CHECKING:
    from cagewatch.config.root import Config

KEYS: dict[OutputKind, set[str]] = {
    "serial": {"send", "pulse_s", "end", "pin"},
    "osc": {"address"},
    "mqtt": {"topic", "send", "pulse_s", "end"},
}

Mistake = tuple[str, str]
"""A key, and what is wrong with it."""


def is_watched(config: "Config", arena: str) -> bool:
    """Whether a trigger or a stream of positions needs each of this arena's frames judged at once."""
    streamed = (stream.arena for output in config.outputs.values() for stream in output.positions)
    return not {arena, None}.isdisjoint([*streamed, *(each.arena for each in config.triggers.values())])


def awaited_in(config: "Config", arena: str) -> frozenset[str]:
    """The learned behaviors that this arena's triggers name."""
    names = (each.behavior or "" for each in config.triggers.values() if each.arena in (arena, None))
    return frozenset(name.removeprefix(LEARNED) for name in names if name.startswith(LEARNED))


def wiring_of(config: "Config", camera: str) -> dict[str, Any]:
    """`outputs` and `triggers`, without what belongs to the arenas of other cameras."""
    own = {None, *config.arena_names(camera)}
    outputs = {
        name: output.model_copy(update={"positions": tuple(s for s in output.positions if s.arena in own)})
        for name, output in config.outputs.items()
    }
    return {"outputs": outputs, "triggers": {n: t for n, t in config.triggers.items() if t.arena in own}}


def check_wiring(config: "Config") -> None:
    """For a validator of the whole config. Each mistake comes under its own key."""
    if mistakes := list(_mistakes(config)) if config.outputs or config.triggers else []:
        raise ValidationError.from_exception_data(
            "Config",
            [
                {"type": "value_error", "loc": (key,), "input": None, "ctx": {"error": ValueError(text)}}
                for key, text in mistakes
            ],
        )


def _mistakes(config: "Config") -> Iterator[Mistake]:
    cameras = config.cameras or [UNNAMED]
    arenas = {arena.name: arena for camera in cameras for arena in config.arenas_of(camera)}
    settings = {arena: each for camera in cameras for arena, each in config.behavior_of(camera).items()}
    devices: dict[str, str] = {}
    for name, output in config.outputs.items():
        if output.serial and (first := devices.setdefault(output.serial, name)) != name:
            yield f"outputs.{name}.serial", f"[outputs.{first}] has this device too. Let triggers share one"
        for index, stream in enumerate(output.positions):
            yield from _under(f"outputs.{name}.positions[{index}]", _of_subject(stream, arenas))
    for name, trigger in config.triggers.items():
        yield from _under(f"triggers.{name}", _of_subject(trigger, arenas))
        if (arena := _arena(trigger, arenas)) and not arena.worms:
            yield from _under(f"triggers.{name}", _of_condition(trigger, arena, settings[arena.name]))
        if trigger.output in config.outputs:
            yield from _under(f"triggers.{name}", _of_message(trigger, config.outputs[trigger.output].kind))
        else:
            yield f"triggers.{name}.output", _unknown("output", trigger.output, list(config.outputs))


def _arena(subject: TriggerConfig | StreamConfig, arenas: Mapping[str, Arena]) -> Arena | None:
    if subject.arena is None:
        return next(iter(arenas.values())) if len(arenas) == 1 else None
    return arenas.get(subject.arena)


def _of_subject(subject: TriggerConfig | StreamConfig, arenas: Mapping[str, Arena]) -> Iterator[Mistake]:
    if arena := _arena(subject, arenas):
        if arena.worms:
            reason = "whose tracks are decided seconds after the frame: too late for an output"
            yield "arena", f"{arena.name} holds worms, {reason}. Remove this, and subscribe to their events"
        elif (subject.animal or 0) >= arena.listed:
            yield "animal", f"animals count from 0, and the last of {arena.name} is {arena.listed - 1}"
    elif subject.arena:
        yield "arena", _unknown("arena", subject.arena, list(arenas))
    else:
        yield "arena", f"name one of {', '.join(arenas)}"


def _of_condition(trigger: TriggerConfig, arena: Arena, settings: BehaviorSettings) -> Iterator[Mistake]:
    zones = [zone.name for zone in settings.measures.zones]
    for key, zone in (("zone", trigger.zone), ("outside", trigger.outside)):
        if zone is not None and zone not in zones:
            yield key, _unknown("zone", f"{zone} in {arena.name}", zones)
    if (behavior := trigger.behavior) is not None and behavior not in BEHAVIORS:
        if not behavior.startswith(LEARNED):
            hint = f'. For one of the model\'s, write "{LEARNED}{behavior}"' if settings.models else ""
            yield "behavior", _unknown("behavior", behavior, list(BEHAVIORS)) + hint
        elif not settings.models:
            yield "behavior", f"arena {arena.name} has no model. Give it one from `cagewatch train`"
    for key in ("min_speed_cm_s", "max_speed_cm_s"):
        if getattr(trigger, key) is not None and arena.calibration is None:
            remedy = f"Give it px_per_cm, known_length or floor, or use {key.replace('cm', 'bodies')}"
            yield key, f"arena {arena.name} is not calibrated. {remedy}"


def _of_message(trigger: TriggerConfig, kind: OutputKind) -> Iterator[Mistake]:
    for key in sorted(set().union(*KEYS.values()) - KEYS[kind]):
        if getattr(trigger, key) is not None:
            yield key, f"{trigger.output} is an output of the kind {kind}, which has no {key}; remove it"
    if kind == "serial" and trigger.send is None and trigger.pin is None:
        yield "send", 'this is missing; give a line such as "ON", or a pin to pulse'
    if kind == "mqtt" and trigger.topic is None:
        yield "topic", "this is missing; add it"


def _unknown(thing: str, name: str, known: Sequence[str]) -> str:
    return f"there is no {thing} {name}. The {thing}s are: {', '.join(known) or 'none'}"


def _under(section: str, mistakes: Iterator[Mistake]) -> Iterator[Mistake]:
    return ((f"{section}.{key}", text) for key, text in mistakes)
