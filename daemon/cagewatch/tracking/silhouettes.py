"""Cuts animals, and things too big to be animals, out of a picture."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cagewatch.motion.view import Box, box_of
from cagewatch.tracking.body import Body
from cagewatch.tracking.floor import LEAST_LEVELS, Floor
from cagewatch.tracking.shapes import Blob, Ellipse, above, away_from, disc, ellipse_of
from cagewatch.values import Array

SMALLEST = 0.12  # Of a body's area.
MOST_BLOBS = 40  # Bounds the work on a picture that is all change.
FULLEST = 1.25  # Of the contrast: the most that a cell weighs, lest bright paws outweigh a dim body.
COAT_SPREADS = 0.6  # A coat is taken so many of its deviations towards the floor, so that all of it shows.
GHOST_EDGE = 0.2  # Of a blob's contrast. With less against what is round it, it is not in the picture.

# Where the rest of a camouflaged body may lie.
HIDING_REACH, HIDING_RADIUS = 0.6, 0.7  # Body lengths: from the part's box, and from its centre.
HIDING_WIDTH, HIDING_AREA = 0.7, 0.3  # Of a body's: the least of the floor that could hide it.
COMPLETED = 0.9  # Of a body's area: what the part is made up to.

# What an intruder is.
INTRUDER_CONTRAST, INTRUDER_NOISES = 0.25, 4  # It differs from the floor by so much of both.
INTRUDER_WIDTH = 1.25  # Of a body's.
INTRUDER_AREA, AREA_PER_ANIMAL = 2.5, 1.5  # In bodies; and more for each animal that is within it.
CHANGED_AREA = 3  # In bodies, beyond the animals'. With less change in all, none is looked for.
DEPARTED_EDGE = 0.5  # Of its edge in the floor. With less in the picture, it has left.


def find_blobs(
    picture: Array, box: Box, floor: Floor, body: Body, blocked: Array | None = None
) -> list[Blob]:
    """The blobs in `picture`, which is the part `box` of the grid."""
    depth = floor.depth(picture, box, body)
    if body.mixed:
        picture = (cv2.add if body.sign > 0 else cv2.subtract)(box.of(floor.image), depth)
    mask = cv2.compare(depth, box.of(floor.margin), cv2.CMP_GT)
    if blocked is not None:
        mask = cv2.subtract(mask, blocked)
    # The majority of a cell's neighbours mends the holes that bars and coat-coloured chips leave.
    kernel = disc(body.thinnest)
    core = cv2.erode(cv2.medianBlur(mask, 3), kernel)
    outlines, _ = cv2.findContours(
        cv2.dilate(core, kernel), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=box[:2]
    )
    if len(outlines) > MOST_BLOBS:
        outlines = sorted(outlines, key=cv2.contourArea)[-MOST_BLOBS:]
    blobs, fullest = [], min(math.ceil(FULLEST * body.contrast), 255)
    for outline in outlines:
        place = box_of(outline)
        local = place.within(box)
        own = np.zeros((place.bottom - place.top, place.right - place.left), np.uint8)
        cv2.drawContours(own, [outline], 0, fullest, -1, offset=(-place.left, -place.top))
        area = cv2.countNonZero(own)
        if area < SMALLEST * body.area:
            continue
        weights = cv2.min(local.of(depth), own)
        moments = cv2.moments(weights)
        if moments["m00"]:
            mean, spread = cv2.meanStdDev(local.of(picture), mask=cv2.min(local.of(core), own))
            coat = mean.item() - body.sign * COAT_SPREADS * spread.item()
            shape = ellipse_of(moments, place.left, place.top)
            blobs.append(Blob(place, weights, outline, shape, moments, area, coat, moments["m00"] / area))
    return blobs


def join(a: Blob, b: Blob) -> Blob:
    """One animal that something thin has cut in two."""
    box = a.box.joined(b.box)
    weights = np.zeros((box.bottom - box.top, box.right - box.left), np.uint8)
    for part in (a, b):
        part.box.within(box).of(weights)[:] |= part.weights
    moments, area = cv2.moments(weights), a.area + b.area
    outline = cv2.convexHull(np.concatenate([a.outline, b.outline]))
    coat = (a.coat * a.area + b.coat * b.area) / area
    return Blob(
        box, weights, outline, ellipse_of(moments, *box[:2]), moments, area, coat, moments["m00"] / area
    )


def complete(part: Blob, expected: Ellipse, floor: Floor, body: Body) -> Ellipse | None:
    """The whole body, if the rest of it may lie unseen on floor of its own shade right beside this part."""
    near = part.box.grown(round(HIDING_REACH * body.length), floor.box)
    unseen = cv2.subtract(near.of(floor.inside), near.of(floor.visible))
    kernel = disc(round(HIDING_WIDTH * body.width) | 1)
    rows, columns = cv2.morphologyEx(unseen, cv2.MORPH_OPEN, kernel).nonzero()
    cells, centre = columns + near.left + 1j * (rows + near.top), complex(*part.ellipse[:2])
    cells = cells[abs(cells - centre) < HIDING_RADIUS * body.length]
    if len(cells) < HIDING_AREA * body.area:
        return None
    likeliest = np.argsort(abs(cells - centre) + abs(cells - complex(*expected[:2])))
    rest = cells[likeliest[: round(COMPLETED * body.area - part.area)]]
    centre = (centre * part.area + rest.sum()) / (part.area + len(rest))
    return expected._replace(x=float(centre.real), y=float(centre.imag))


def is_ghost(blob: Blob, picture: Array, floor: Floor, body: Body) -> bool:
    """A blob with no edge in the picture itself shows only that the floor is wrong there."""
    box = blob.box.grown(3, floor.box)
    around = np.full((box.bottom - box.top, box.right - box.left), 255, np.uint8)
    blob.box.within(box).of(around)[blob.weights > 0] = 0
    level = cv2.mean(box.of(picture), around)[0]
    if body.mixed:
        edge = cv2.mean(away_from(blob.box.of(picture), level), blob.weights)[0] / 2
    else:
        edge = body.sign * (blob.coat - level)
    return edge < GHOST_EDGE * blob.contrast


def find_intruder(
    picture: Array, floor: Floor, body: Body, places: Sequence[tuple[float, float]]
) -> Array | None:
    """The mask of what is thicker than an animal and larger than the animals at `places` could be."""
    least = max(INTRUDER_CONTRAST * body.contrast, INTRUDER_NOISES * floor.noise, 2 * LEAST_LEVELS)
    changed = cv2.bitwise_and(above(cv2.absdiff(picture, floor.image), least), floor.inside)
    if cv2.countNonZero(changed) < (CHANGED_AREA + len(places)) * body.area:
        return None
    changed = cv2.medianBlur(changed, 5)
    kernel = np.ones((round(INTRUDER_WIDTH * body.width) | 1,) * 2, np.uint8)
    thick = cv2.morphologyEx(changed, cv2.MORPH_OPEN, kernel)
    intruder = None
    for outline in cv2.findContours(thick, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        within = sum(cv2.pointPolygonTest(outline, place, True) > -body.width for place in places)
        if cv2.contourArea(outline) > (INTRUDER_AREA + AREA_PER_ANIMAL * within) * body.area:
            if _edge(picture, outline) < DEPARTED_EDGE * _edge(floor.image, outline):
                floor.absorb(picture, outline)
                continue
            intruder = np.zeros_like(thick) if intruder is None else intruder
            cv2.drawContours(intruder, [outline], 0, 255, -1)
    return None if intruder is None else cv2.dilate(cv2.bitwise_and(intruder, thick), disc(5))


def _edge(image: Array, outline: Array) -> float:
    """The mean contrast across an outline."""
    rim = np.zeros_like(image)
    cv2.drawContours(rim, [outline], 0, 255)
    return cv2.mean(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)), rim)[0]
