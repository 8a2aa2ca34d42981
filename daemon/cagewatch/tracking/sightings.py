"""Finds the compact shapes, of any size and either shade, that explain what has changed in a picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.view import Box, Grid, box_of, box_of_shape, shrink
from cagewatch.tracking.shapes import Ellipse, above, disc, ellipse_of
from cagewatch.values import Array

# Shrinking, and the thinnest body at that scale. The likeliest come first, so that the rest can stop early.
SCALES = ((2, 5), (4, 5), (1, 5), (8, 5), (16, 5), (1, 3))
LEAST_CONTRAST = 10  # Grey levels. Compression alone makes blocks that differ by less.
LARGEST = 0.25  # Of the arena. Anything larger is a part of the arena.
SHORTEST_PX = 12  # Anything shorter is a speck.
LEAST_FILL = 0.6  # Of its own ellipse. A body is compact.
LEAST_ENCLOSED = 0.5  # Of its outline. With less of a real edge, it is a part of something else.
MOST_CUT_OFF = 0.6  # Of its width: how much of it may lie on the edge of what was searched.
LEAST_PEAK = 2  # Grey levels of change that a shape must explain to be worth growing.
SLIMMEST = 8.0  # Length over width. A fish is 6; a cable or an edge is more.
ALIKE = 2.5  # Areas within this factor may be those of one kind of animal.
FAINTEST = 0.05  # A sighting that scores less than this share of the best one is not kept.
NEW_GROUND = 0.3  # With so much of it moved, a thing is walking rather than fidgeting.
UNMOVED = 0.1  # With less of it moved, a thing has only had something pass over it.
PLAIN_MOVED, PLAIN_ENCLOSED = 0.2, 0.7  # With more of both, a thing is plainly one that moves.
OVER_SHADOW = 8  # An animal has at most so many times the area of its shadow.
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Sighting(NamedTuple):
    """A shape that stands out from its surroundings and has just moved. Sizes are in picture pixels."""

    sign: int
    """+1 when it is lighter than the floor, -1 when darker."""
    ellipse: Ellipse
    area: float
    coat: float
    contrast: float
    score: float
    moved: float
    """The share of it that is on new ground."""
    enclosed: float
    """The share of its outline that is a real edge."""
    outline: Array

    def is_like(self, sign: int, area: float) -> bool:
        return sign == self.sign and 1 / ALIKE < self.area / area < ALIKE

    def on(self, grid: Grid) -> tuple[Ellipse, Array]:
        """Its ellipse and its outline, in the cells of a grid."""
        (x, y, length, width, angle), step = self.ellipse, grid.step
        left, top = grid.to_picture[:2, 2].tolist()
        outline = np.rint((self.outline - (left, top)) / step).astype(np.int32)
        return Ellipse((x - left) / step, (y - top) / step, length / step, width / step, angle), outline


def find_sightings(picture: Array, change: Array, size: Array, grid: Grid, most: int) -> list[Sighting]:
    """The best comes first. `change` has the sign of each cell's change, and `size` its size above noise."""
    found: list[Sighting] = []
    for sign, side in ((-1, change < 0), (1, change > 0)):
        _search(picture, size * side, sign, grid, most, found)
    return _best_of_each([s for s in found if s.area < LARGEST * picture.size * grid.step**2])


def _standing_out(picture: Array, sign: int, thinnest: int) -> Array:
    """By how much each pixel stands out as part of something between one and four `thinnest` wide."""
    operation = cv2.MORPH_OPEN if sign > 0 else cv2.MORPH_CLOSE
    bodies = cv2.morphologyEx(picture, operation, disc(thinnest))
    backdrop = cv2.morphologyEx(bodies, operation, np.ones((4 * thinnest - 1,) * 2, np.uint8))
    return cv2.absdiff(bodies, backdrop)


def _search(picture: Array, covered: Array, sign: int, grid: Grid, most: int, found: list[Sighting]) -> None:
    """Add up to `most` sightings at each scale. `covered` is the change towards `sign`."""
    pyramid = {1: (picture, covered)}
    for scale in (2, 4, 8, 16):
        if min(picture.shape) >= 10 * scale:
            pyramid[scale] = (shrink(pyramid[scale // 2][0], 2), shrink(pyramid[scale // 2][1], 2))
    for scale, thinnest in SCALES:
        if scale not in pyramid:
            continue
        (picture, covered), step = pyramid[scale], grid.step * scale
        box = box_of(covered).grown(6 * thinnest, box_of_shape(picture.shape))
        relief = _standing_out(box.of(picture), sign, thinnest)
        explained = cv2.min(relief, box.of(covered))
        peaks = cv2.blur(explained, (thinnest, thinnest))
        for _ in range(most):
            _, peak, _, seed = cv2.minMaxLoc(peaks)
            if peak < LEAST_PEAK:
                break
            near, mask = _grow(relief, seed, thinnest)
            cv2.circle(peaks, seed, thinnest, 0, -1)
            mass = cv2.mean(near.of(explained), mask)[0] * cv2.countNonZero(mask) * step**2
            if mass <= FAINTEST * max((s.score for s in found), default=0):
                break
            cv2.copyTo(np.zeros_like(mask), cv2.dilate(mask, disc(5)), near.of(peaks))
            corner = (np.add(box[:2], near[:2]) + 0.5) * step - 0.5 + (grid.left, grid.top)
            if sighting := _describe(
                mask, near.of(box.of(picture)), near.of(relief), mass, sign, step, corner
            ):
                found.append(sighting)


def _grow(relief: Array, seed: Sequence[int], thinnest: int) -> tuple[Box, Array]:
    """The region round the seed that stands out at least half as much as the top of it, with a margin."""
    (x, y), whole = seed, box_of_shape(relief.shape)
    near = Box(x, y, x + 1, y + 1).grown(thinnest // 2 + 1, whole)
    _, top, _, (dx, dy) = cv2.minMaxLoc(near.of(relief))
    mask = np.zeros((relief.shape[0] + 2, relief.shape[1] + 2), np.uint8)
    if top >= LEAST_CONTRAST:
        flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 255 << 8
        x, y, width, height = cv2.floodFill(
            relief, mask, (near.left + dx, near.top + dy), 0, top // 2, 255, flags
        )[3]
        near = Box(x, y, x + width, y + height).grown(2, whole)
    return near, near.of(mask[1:-1, 1:-1])


def _describe(
    mask: Array, picture: Array, relief: Array, mass: float, sign: int, step: int, corner: Array
) -> Sighting | None:
    """A sighting, if the region is compact and has floor all round it, as no arm, cable or wall has."""
    moments = cv2.moments(mask, binaryImage=True)
    area, shape = moments["m00"], ellipse_of(moments)
    fill = area / (math.pi / 4 * shape.length * shape.width)
    if shape.length > SLIMMEST * shape.width or fill < LEAST_FILL or shape.length * step < SHORTEST_PX:
        return None
    if area - cv2.countNonZero(mask[1:-1, 1:-1]) > MOST_CUT_OFF * shape.width:
        return None
    contrast, coat = cv2.mean(relief, mask)[0], cv2.mean(picture, mask)[0]
    ring = cv2.subtract(cv2.dilate(mask, disc(5)), cv2.dilate(mask, CROSS))
    lighter = cv2.mean(above(picture, coat - sign * contrast / 2), ring)[0] / 255
    enclosed = lighter if sign < 0 else 1 - lighter
    if enclosed < LEAST_ENCLOSED:
        return None
    moved = mass / (contrast * area * step**2)
    score = mass * (min(fill, 1) * enclosed) ** 4 * moved**0.25
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    x, y = (np.multiply(shape[:2], step) + corner).tolist()
    shape = Ellipse(x, y, shape.length * step, shape.width * step, shape.angle)
    return Sighting(
        sign, shape, area * step**2, coat, contrast, score, moved, enclosed, outline[:, 0] * step + corner
    )


def _best_of_each(sightings: list[Sighting]) -> list[Sighting]:
    """One sighting for each thing, though several scales saw it; the best comes first."""
    kept: list[Sighting] = []
    # Where a dark animal has left, a light arena has gained ground, but that is not the arena moving.
    plain = [s for s in sightings if s.moved > PLAIN_MOVED and s.enclosed > PLAIN_ENCLOSED]
    for new in sorted(sightings, key=lambda s: -s.score):
        if new.moved < UNMOVED and any(s.sign != new.sign and s.score > new.score / 4 for s in plain):
            continue
        if any(_casts(other, new) for other in sightings):
            continue
        apart = (
            not (old.ellipse.holds(*new.ellipse[:2]) or new.ellipse.holds(*old.ellipse[:2])) for old in kept
        )
        if all(apart) and (not kept or new.score > FAINTEST * kept[0].score):
            kept.append(new)
    return kept


def _casts(light: Sighting, dark: Sighting) -> bool:
    """A dark thing beside a light one that is larger and bolder is its shadow."""
    bolder = light.sign > 0 > dark.sign and light.contrast > dark.contrast
    if not (bolder and 1 < light.area / dark.area < OVER_SHADOW):
        return False
    gap = math.dist(light.ellipse[:2], dark.ellipse[:2])
    return light.moved > UNMOVED and gap < (light.ellipse.length + dark.ellipse.length) / 2
