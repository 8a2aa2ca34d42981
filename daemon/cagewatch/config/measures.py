"""The keys of an arena that say what to measure: rules, zones, and one preset."""

from typing import Literal, Self

import shapely
from pydantic import Field, model_validator
from shapely import Geometry

from cagewatch.behavior import presets
from cagewatch.behavior.rules import Rules
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.zones import MAX_ZONES, Zone
from cagewatch.config.fields import Name, Place, Positive, Section
from cagewatch.config.shapes import ShapeConfig
from cagewatch.outlines import Outline
from cagewatch.values import Array

PRESETS = ("open_field", "plus_maze", "y_maze", "novel_object", "home_cage")
MOST_PRESET_ZONES = 4
By = Literal["centre", "center", "nose"]
LaidOut = tuple[list[Zone], str]
"""A preset's zones, and a sentence on them."""


class AreaConfig(ShapeConfig):
    @model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        if not self.shape.is_valid:
            raise ValueError(
                "its outline crosses itself or has no inside. List the corners in order, going round"
            )
        return self

    @property
    def shape(self) -> Geometry:
        return _shape(self.outline())


class ZoneConfig(AreaConfig):
    by: By = "centre"
    shelter: bool = False


class OpenFieldConfig(Section):
    wall_cm: Positive | None = None

    def lay_out(self, floor: Geometry | None, to_cm: Array | None) -> LaidOut:
        if floor is None:
            raise ValueError(
                "it needs the floor. Give the arena a rectangle, circle or polygon, or floor corners"
            )
        wall_cm = _cm("wall_cm", self.wall_cm, presets.WALL_CM, to_cm)
        band = f"{presets.WALL_SHARE:.0%} of the floor's width" if to_cm is None else f"{wall_cm:g} cm wide"
        return presets.open_field(floor, wall_cm, to_cm), f"The wall band was {band}."


class PlusMazeConfig(Section):
    open: tuple[Place, Place]
    closed: tuple[Place, Place]
    width: Positive

    def lay_out(self, floor: Geometry | None, to_cm: Array | None) -> LaidOut:
        return presets.plus_maze(self.open, self.closed, self.width), "An arm began at the central square."


class YMazeConfig(Section):
    centre: Place
    arms: tuple[Place, Place, Place]
    width: Positive

    def lay_out(self, floor: Geometry | None, to_cm: Array | None) -> LaidOut:
        return presets.y_maze(
            self.centre, self.arms, self.width
        ), "An arm began half its width past its mouth."


class NovelObjectConfig(Section):
    novel: AreaConfig
    familiar: AreaConfig
    reach_cm: Positive | None = None
    by: By = "nose"

    def lay_out(self, floor: Geometry | None, to_cm: Array | None) -> LaidOut:
        return _near({"novel": self.novel, "familiar": self.familiar}, self.reach_cm, self.by, to_cm)


class HomeCageConfig(Section):
    nest: AreaConfig | None = None
    wheel: AreaConfig | None = None
    food: AreaConfig | None = None
    water: AreaConfig | None = None
    reach_cm: Positive | None = None
    by: By = "nose"

    def lay_out(self, floor: Geometry | None, to_cm: Array | None) -> LaidOut:
        zones, words = _near({"food": self.food, "water": self.water}, self.reach_cm, self.by, to_cm)
        hides = {"nest": self.nest, "wheel": self.wheel}
        return [Zone(name, area.shape, shelter=True) for name, area in hides.items() if area] + zones, words


class MeasuresConfig(Section):
    rules: Rules = Field(default_factory=Rules)
    zones: dict[Name, ZoneConfig] = Field(default_factory=dict, max_length=MAX_ZONES - MOST_PRESET_ZONES)
    open_field: OpenFieldConfig | None = None
    plus_maze: PlusMazeConfig | None = None
    y_maze: YMazeConfig | None = None
    novel_object: NovelObjectConfig | None = None
    home_cage: HomeCageConfig | None = None

    def settings(self, floor: Outline | None, to_cm: Array | None) -> MeasureSettings:
        """Raises ValueError if the preset cannot be laid out."""
        self.one_of(*PRESETS)
        arena = None if floor is None else shapely.make_valid(_shape(floor))
        preset = next((name for name in PRESETS if getattr(self, name)), None)
        try:
            zones, words = getattr(self, preset).lay_out(arena, to_cm) if preset else ([], "")
        except ValueError as error:
            raise ValueError(f"{preset}: {error}") from None
        zones += [Zone(name, zone.shape, _by(zone.by), zone.shelter) for name, zone in self.zones.items()]
        names = [zone.name for zone in zones]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"zones.{name}: {preset} makes a zone of that name. Rename yours")
            if f"{name}_latency" in names:
                raise ValueError(f"zones.{name}_latency: its column would be that of {name}. Rename it")
        return MeasureSettings(self.rules, tuple(zones), arena, preset, words)


def _shape(outline: Outline | None) -> Geometry:
    return shapely.Polygon(outline and outline.corners)


def _by(by: By) -> Literal["centre", "nose"]:
    return "nose" if by == "nose" else "centre"


def _cm(key: str, given: float | None, usual: float, to_cm: Array | None) -> float:
    if given and to_cm is None:
        raise ValueError(f"{key} needs a scale. Give the arena px_per_cm, known_length or floor")
    return given or usual


def _near(
    things: dict[str, AreaConfig | None], reach_cm: float | None, by: By, to_cm: Array | None
) -> LaidOut:
    cm = _cm("reach_cm", reach_cm, presets.REACH_CM, to_cm)
    zones = [presets.near(name, area.shape, cm, to_cm, _by(by)) for name, area in things.items() if area]
    reach = f"{presets.REACH_SHARE:.0%} of its width" if to_cm is None else f"{cm:g} cm"
    return zones, f"The zone of an object reached {reach} beyond it." if zones else ""
