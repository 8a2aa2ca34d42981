"""Cuts a motion mask down to the animals, where the floor is plain enough to tell them by their shade.

Motion cannot say which side of an edge a plain floor belongs to, and a shadow moves as its animal does.
"""

import math

import cv2
import numpy as np

from cagewatch.motion.view import box_of, box_of_shape
from cagewatch.tracking.shapes import above, away_from
from cagewatch.tracking.sightings import LEAST_CONTRAST
from cagewatch.values import Array

LEAST_AREA_PX = 30  # A smaller piece is a speck.
MOST_PIECES = 20  # The largest are kept, which bounds the work on a mask that is all noise.
SAMPLES = 2000  # Pixels of a piece's surroundings from which shades are judged.
BOLDEST = 0.9  # The quantile of a piece's shades that must stand out, as most of it may be floor.
PLAIN = 4.0  # The coat must differ from the floor by so many times the floor's own spread.
REACH = 0.25  # Of a piece's size: the floor that is looked at round it, and how far a coat is followed.


def trimmed(mask: Array, picture: Array) -> Array:
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    kept = np.zeros_like(mask)
    for outline in sorted(outlines, key=cv2.contourArea)[-MOST_PIECES:]:
        if (area := cv2.contourArea(outline)) >= LEAST_AREA_PX:
            reach = round(REACH * math.sqrt(area)) + 2
            box = box_of(outline).grown(2 * reach, box_of_shape(mask.shape))
            piece = np.zeros_like(box.of(mask))
            cv2.drawContours(piece, [outline], 0, 255, -1, offset=(-box.left, -box.top))
            box.of(kept)[:] |= _coat(piece, box.of(picture), box.of(mask), reach)
    return kept


def _coat(piece: Array, picture: Array, mask: Array, reach: int) -> Array:
    few = (slice(None, None, math.isqrt(piece.size // SAMPLES) + 1),) * 2
    around, within = picture[few][mask[few] == 0], piece[few] > 0
    if not around.size or not within.any():
        return piece
    depth = away_from(picture, float(np.median(around)))
    bar = PLAIN * np.median(depth[few][mask[few] == 0])
    levels = depth[few][within]
    if np.quantile(levels, BOLDEST) < max(bar, LEAST_CONTRAST):
        return piece if bar > LEAST_CONTRAST else np.zeros_like(piece)  # On a plain floor, it is floor.
    coat = above(depth, float(np.median(levels[levels >= max(bar, LEAST_CONTRAST / 2)])) / 2)
    near = cv2.dilate(piece, np.ones((2 * reach + 1,) * 2, np.uint8))
    # What reaches out of the neighbourhood may be a wall, and counts only as far as it moves.
    count, labels = cv2.connectedComponents(coat)
    inside, beyond = (np.bincount(labels[part], minlength=count) for part in (piece > 0, near == 0))
    whole = (inside > 0) & (beyond == 0)
    return np.asarray(coat & np.where(whole[labels], near, piece))
