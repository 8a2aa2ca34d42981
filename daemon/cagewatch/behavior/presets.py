"""The zones of the usual tests, from their geometry in the picture."""

import cmath
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import shapely
from shapely import Geometry

from cagewatch.behavior.readouts import ARMS
from cagewatch.behavior.zones import Zone
from cagewatch.calibration import on_floor
from cagewatch.outlines import Point
from cagewatch.values import Array

WALL_CM = 8.0  # As in the IMPC's open field.
WALL_SHARE = 0.18  # Of the floor's width, where there is no scale: 8 cm of the IMPC's 44.
REACH_CM = 2.0  # From an object, within which a nose explores it.
REACH_SHARE = 0.5  # Of an object's width, where there is no scale.
BEYOND = 0.5  # A floor's width. A rearing animal's centre is seen beyond the foot of the wall.
SAME_WAY = 0.5  # Between two arms' directions of length 1: about 29 degrees.


def grown(shape: Geometry, cm: float, share: float, to_cm: Array | None) -> Geometry:
    """By centimetres on the floor; or, with no matrix that leads there, by a share of its own width."""
    if to_cm is None:
        return shape.buffer(share * _width(shape))
    return _mapped(_mapped(shape, to_cm).buffer(cm), np.linalg.inv(to_cm))


def open_field(floor: Geometry, wall_cm: float, to_cm: Array | None) -> list[Zone]:
    centre = grown(floor, -wall_cm, -WALL_SHARE, to_cm)
    if centre.is_empty:
        raise ValueError(f"a wall band of {wall_cm:g} cm leaves no centre. Lower wall_cm, or check the scale")
    return [Zone("centre", centre), Zone("wall", floor.buffer(BEYOND * _width(floor)).difference(centre))]


def plus_maze(open_ends: Sequence[Point], closed_ends: Sequence[Point], width: float) -> list[Zone]:
    crossing = shapely.LineString(open_ends).intersection(shapely.LineString(closed_ends))
    if not isinstance(crossing, shapely.Point):
        raise ValueError("the line between the open arms' ends must cross that between the closed arms' ends")
    centre, arms = _maze((crossing.x, crossing.y), [*open_ends, *closed_ends], width, width / 2)
    return [
        Zone("centre", centre),
        Zone("open", shapely.union_all(arms[:2])),
        Zone("closed", shapely.union_all(arms[2:])),
    ]


def y_maze(middle: Point, ends: Sequence[Point], width: float) -> list[Zone]:
    # An entry is one of all four paws, so the centre of the body must be half a width past the arm's mouth.
    centre, arms = _maze(middle, ends, width, width / (2 * math.sqrt(3)) + width / 2)
    return [Zone("centre", centre), *map(Zone, ARMS, arms)]


def near(name: str, thing: Geometry, cm: float, to_cm: Array | None, by: Literal["centre", "nose"]) -> Zone:
    return Zone(name, grown(thing, cm, REACH_SHARE, to_cm), by, unless_on=thing)


def _maze(
    middle: Point, ends: Sequence[Point], width: float, mouth: float
) -> tuple[Geometry, list[Geometry]]:
    """Arms are twice as wide as the maze's and a width longer, as an animal leans over their edges."""
    origin = complex(*middle)
    reaches = [complex(*end) - origin for end in ends]
    if min(map(abs, reaches)) <= mouth + width / 2:
        raise ValueError(
            "an arm is hardly longer than it is wide. Give the far end of each, and the width in pixels"
        )

    def strip(direction: complex, start: float, stop: float, half: float) -> Geometry:
        corners = np.array([start - half * 1j, stop - half * 1j, stop + half * 1j, start + half * 1j])
        placed = origin + corners * cmath.exp(1j * cmath.phase(direction))
        return shapely.Polygon(np.column_stack([placed.real, placed.imag]))

    far = 2 * max(map(abs, reaches))
    ways = [reach / abs(reach) for reach in reaches]
    if any(abs(a - b) < SAME_WAY for index, a in enumerate(ways) for b in ways[:index]):
        raise ValueError("two arms point the same way. Give the far end of each arm once")
    centre = shapely.intersection_all([strip(way, -far, mouth, far) for way in ways])
    arms = []
    for reach, way in zip(reaches, ways, strict=True):
        own_side = [strip(way - other, 0, far, far) for other in ways if other != way]
        arms.append(shapely.intersection_all([strip(way, mouth, abs(reach) + width, width), *own_side]))
    return centre, arms


def _width(shape: Geometry) -> float:
    """That of a square or a circle with as much area for its rim."""
    return float(4 * shape.area / shape.length)


def _mapped(shape: Geometry, matrix: Array) -> Geometry:
    def move(points: Array) -> Array:
        moved = on_floor(points @ [1, 1j], matrix)
        return np.column_stack([moved.real, moved.imag])

    return shapely.transform(shape, move)
