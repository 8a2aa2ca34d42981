"""The arenas as the page has them, and the least change to a config's text that gives it those."""

import tomllib
from collections.abc import Sequence
from typing import Any

from pydantic import Field, JsonValue, field_validator

from cagewatch.config import Config
from cagewatch.config.fields import Section
from cagewatch.config.measures import PRESETS
from cagewatch.errors import InputError
from cagewatch.setup.toml_text import Place, TomlText

# The page sees and changes these keys of an arena, and its zones. None of them holds a path or a secret.
DRAWN = {
    *("camera", "species", "animals", "rectangle", "circle", "polygon", "grid", "exclude"),
    *("px_per_cm", "known_length", "floor", *PRESETS),
}
MOST_ZONES = 100  # Of one arena.
Table = dict[str, Any]


class Named(Section):
    name: str
    was: str | None = None
    """Its name in the file, unless it is new."""
    keys: dict[str, JsonValue] = Field(default_factory=dict)


class DrawnArena(Named):
    zones: list[Named] = Field(default_factory=list, max_length=MOST_ZONES)

    @field_validator("keys")
    @classmethod
    def _drawn(cls, keys: Table) -> Table:
        if others := keys.keys() - DRAWN:
            raise ValueError(f"{', '.join(sorted(others))} can be changed only in the file itself")
        return keys


def drawn_in(config: Config) -> list[DrawnArena]:
    """With the keys that the file gives, in our letter case."""
    arenas = []
    for name, arena in config.arenas.items():
        keys = arena.model_dump(mode="json", exclude_unset=True, include={*DRAWN, "zones"})
        zones = [Named(name=zone, was=zone, keys=keys) for zone, keys in keys.pop("zones", {}).items()]
        arenas.append(DrawnArena(name=name, was=name, keys=keys, zones=zones))
    return arenas


def edited(text: str, old: Sequence[DrawnArena], new: Sequence[DrawnArena]) -> str:
    """`old` is what the text has."""
    document = TomlText(text)
    key, sections = _spelled(tomllib.loads(text), "arenas")
    before = {arena.name: arena for arena in old}
    _rearrange(document, (key,), old, new)
    for arena in new:
        place, was, section = (key, arena.name), before.get(arena.was or ""), sections.get(arena.was, {})
        if was:
            _change(document, place, section, was.keys, arena.keys)
        else:
            document.add_section(place, arena.keys)
        zones_key, zones = _spelled(section, "zones")
        zones_before = {zone.name: zone.keys for zone in was.zones} if was else {}
        _rearrange(document, (*place, zones_key), was.zones if was else (), arena.zones)
        for zone in arena.zones:
            at = (*place, zones_key, zone.name)
            _change(document, at, zones.get(zone.was), zones_before.get(zone.was or ""), zone.keys)
        if was and not document.has(place):
            document.add_section(place, {})
    return str(document)


def _rearrange(document: TomlText, place: Place, old: Sequence[Named], new: Sequence[Named]) -> None:
    """Deletes and renames."""
    names, kept = set(), set()
    known = {each.name for each in old}
    for each in new:
        if each.name in names:
            raise InputError(f"{'.'.join(map(str, place))}: two are called {each.name}; rename one.")
        if each.was is not None and (each.was not in known or each.was in kept):
            raise InputError(f"{each.was}: the file has no such arena or zone. Load the page again.")
        names.add(each.name)
        kept.add(each.was)
    for name in known - kept:
        document.delete((*place, name))
    renamed = [(each.was, each.name) for each in new if each.was is not None and each.was != each.name]
    for was, _ in renamed:  # By way of a name that none can have, as two may swap theirs.
        document.rename((*place, was), f"/{was}")
    for was, name in renamed:
        document.rename((*place, f"/{was}"), name)


def _change(document: TomlText, place: Place, written: Any, old: Any, new: Any) -> None:
    """`written` is `old` as the file spells it."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            spelled, inner = _spelled(written, key)
            if key in new:
                _change(document, (*place, spelled), inner, old.get(key), new[key])
            else:
                document.delete((*place, spelled))
        if len(place) > 2 and not document.has(place):  # Its dotted keys are all gone.
            document.put(place, {})
    elif isinstance(old, list) and isinstance(new, list) and new:
        _change_list(document, place, written, old, new)
    else:
        document.put(place, new)


def _change_list(
    document: TomlText, place: Place, written: list[Any], old: list[Any], new: list[Any]
) -> None:
    """Item by item, as each may have a comment."""
    pairs = list(zip(written, old, strict=True))
    for at in reversed(range(len(old))):
        if len(pairs) > len(new) and old[at] not in new:
            document.delete((*place, at))
            del pairs[at]
    for at in reversed(range(len(new), len(pairs))):
        document.delete((*place, at))
    for at, item in enumerate(new):
        spelled, was = pairs[at] if at < len(pairs) else (None, None)
        _change(document, (*place, at), spelled, was, item)


def _spelled(table: Table, key: str) -> tuple[str, Any]:
    """One of our keys as the table has it, and its value."""
    return next(((each, value) for each, value in table.items() if each.lower() == key), (key, {}))
