"""Finds the animal's places among a table's columns, under the names and units that people use."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from cagewatch.behavior import keypoints
from cagewatch.behavior.tracks import NOWHERE
from cagewatch.errors import InputError
from cagewatch.formats.tables import Block, key
from cagewatch.values import Array

PIXELS = ("px", "pix", "pixel", "pixels")
CM_PER = {"cm": 1.0, "mm": 0.1, "m": 100.0, "um": 1e-4, "µm": 1e-4, "μm": 1e-4, "inch": 2.54, "inches": 2.54}
CM_PER |= {"in": 2.54, "meters": 100.0, "metres": 100.0}
FILLERS = {"position", "pos", "posn", "coordinate", "coord", "coords", "location", "loc", "point", "of", "in"}
GLUED = "pos|position|coord|cent(?:er|re|roid)|nose|head|tail|body|cm|mm|px|c|\\d+"
AN_ANIMAL = r"(animal|individual|subject|mouse|rat|fly|fish|worm|track|id)?\d+|(animal|mouse|rat)[a-z]"
CENTRES = ("|c", *keypoints.CENTRES, "mouse|rat|animal")


class ColumnPair(NamedTuple):
    x: int
    y: int
    cm_per: float | None
    """None for pixels."""

    def read(self, block: Block) -> Array:
        place: Array = (block[self.x].numbers() + 1j * block[self.y].numbers()) * (self.cm_per or 1)
        return np.where(np.isnan(place), NOWHERE, place)


class PlaceColumns(NamedTuple):
    unit: Literal["px", "cm"]
    centres: dict[str, ColumnPair]
    """By animal, if each has its own columns; else one, under ""; or none, if there are only points."""
    centre_cm: ColumnPair | None
    points: dict[str, ColumnPair]

    @property
    def columns(self) -> list[int]:
        places = *self.centres.values(), *self.points.values(), self.centre_cm
        return [at for place in places if place for at in (place.x, place.y)]


def has_places(names: Sequence[str]) -> bool:
    return {"x", "y"} <= {_parsed(name)[0] for name in names}


def find_places(source: str, names: Sequence[str]) -> PlaceColumns:
    """Pixels are taken where there are both. Pairs such as a velocity's or a zone's are passed over."""
    pairs = _pairs(source, names)
    found = [*dict.fromkeys(name for name, _ in pairs)]
    centre = keypoints.find(found, CENTRES)
    centres = found if len(found) == 1 else [] if centre is None else [found[centre]]
    centres = centres or [name for name in found if re.fullmatch(AN_ANIMAL, keypoints.bare(name))]
    points = [name for name in found if name not in centres and keypoints.is_anatomy(name)]
    owners = {match[0] for name in points if (match := re.match(f"({AN_ANIMAL})_", name))}
    if not (centres or points) or len(owners) > 1 or (len(centres) > 1 and points):
        raise InputError(
            f"{source}: it is not clear which of {', '.join(found)} is the animal. Name its columns "
            "x and y, and give several animals a row each, with a column animal."
        )
    pixels = ((centres or points)[0], True) in pairs
    own = {name: place for (name, in_pixels), place in pairs.items() if in_pixels == pixels}
    return PlaceColumns(
        "px" if pixels else "cm",
        {name if len(centres) > 1 else "": own[name] for name in centres if name in own},
        pairs.get((centres[0], False)) if pixels and len(centres) == 1 else None,
        {name: own[name] for name in points if name in own},
    )


def _parsed(name: str) -> tuple[str | None, str, str | None]:
    """The axis, the point and the unit in a column's name."""
    text = re.sub(rf"(?<![^_])([xy])({GLUED})(?![^_])", r"\1_\2", key(name))
    words = re.sub(rf"(?<![^_])({GLUED})([xy])(?![^_])", r"\1_\2", text).split("_")
    unit = words.pop() if len(words) > 1 and words[-1] in (*PIXELS, *CM_PER) else None
    if len(axes := [word for word in words if word in ("x", "y")]) != 1:
        return None, "", None
    return axes[0], "_".join(word for word in words if word not in (*axes, *FILLERS)), unit


def _pairs(source: str, names: Sequence[str]) -> dict[tuple[str, bool], ColumnPair]:
    """By the point's name and whether it is in pixels."""
    parsed = [*map(_parsed, names)]
    places = {}
    for x, (axis, point, unit) in enumerate(parsed):
        if axis and parsed.count(parsed[x]) > 1:
            raise InputError(f"{source}: it has the column {names[x]} twice. Rename one.")
        if axis == "x" and ("y", point, unit) in parsed:
            places[point, unit not in CM_PER] = ColumnPair(
                x, parsed.index(("y", point, unit)), CM_PER.get(unit or "")
            )
    if not places:
        raise InputError(
            f"{source}: its x and y differ in name or unit. Name them alike, such as x_cm and y_cm."
        )
    return places
