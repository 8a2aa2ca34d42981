"""Descriptor matches between two pictures, for the places that the flow so far does not explain."""

from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.values import Array

STEP = 2  # Pixels between descriptors. The variational solve mends an error of half as many.
CELL = 2  # Steps between the 3 x 3 histograms of a descriptor, which so covers about 14 px.
NEARNESS = 0.4  # Grey levels for each pixel of distance. Of two look-alikes, the nearer wins.
NOISE_MULTIPLE = 3.0  # A place is unexplained when its misfit is so many times the median.
NOISE_RANGE = (1.3, 4.0)  # Grey levels. A higher median is no noise: the whole picture is unexplained.
MOST_SOURCES, MOST_TARGETS = 600, 4000  # The worst explained are kept, which bounds the time of the search.
RIVAL_STEPS = 3  # A second-best match lies further than this from the best.
MOST_WEIGHT = 4.0


class Matches(NamedTuple):
    places: Array
    """Whole pixels (x, y) of the first picture."""
    shifts: Array
    weights: Array


def find_matches(before: Array, after: Array, lands: Array, misfit: Array, scale: int) -> Matches:
    """`lands` is where the flow so far takes each pixel, as (2, H, W), and `misfit` how badly it fits there.

    A pixel here is `scale` pixels of the full picture.

    A match is mutual: no other place in `before` is more like its target. Its weight is Brox and Malik's
    (d2 - d1) / d1, from the squared distances to the best target and to the best one elsewhere.
    """
    misfit, lands = misfit[::STEP, ::STEP], lands[:, ::STEP, ::STEP]
    bad = misfit > NOISE_MULTIPLE * np.clip(np.median(misfit[::3, ::3]), *NOISE_RANGE)
    none = Matches(np.empty((0, 2), int), np.empty((0, 2), np.float32), np.empty(0, np.float32))
    if not bad.any():
        return none
    change = cv2.blur(cv2.absdiff(before, after), (5, 5))[::STEP, ::STEP]
    sources = _worst(bad, misfit, MOST_SOURCES)
    targets = _worst(_unreached(lands[:, ~bad], misfit.shape), change, MOST_TARGETS)
    if not len(targets):
        return none
    distances = _distances(_describe(before, sources, scale), _describe(after, targets, scale))
    best = distances.argmin(axis=1)
    mutual = np.flatnonzero(distances[:, best].argmin(axis=0) == np.arange(len(best)))
    distances, sources, best = distances[mutual], sources[mutual], best[mutual]
    rows = np.arange(len(best))
    first = np.maximum(distances[rows, best], 1)
    distances[rows[:, None, None], _beside(targets, best, misfit.shape)] = np.inf
    weights = np.clip((distances.min(axis=1) - first) / first, 0, MOST_WEIGHT)
    return Matches(STEP * sources, (STEP * (targets[best] - sources)).astype(np.float32), weights)


def _distances(these: Array, those: Array) -> Array:
    """Squared, for every pair, in one matrix product."""
    left = np.column_stack([these, np.square(these).sum(axis=1), np.ones_like(these[:, 0])])
    right = np.column_stack([-2 * those, np.ones_like(those[:, 0]), np.square(those).sum(axis=1)])
    return np.asarray(left @ right.T)


def _beside(targets: Array, best: Array, shape: tuple[int, ...]) -> Array:
    """For each best target, the numbers of the targets that are too near to be its rivals."""
    numbers = np.full(shape, -1)
    numbers[targets[:, 1], targets[:, 0]] = np.arange(len(targets))
    near = _around(numbers, targets[best], np.arange(-RIVAL_STEPS, RIVAL_STEPS + 1))
    return np.where(near < 0, best[:, None, None], near)


def _around(values: Array, places: Array, offsets: Array) -> Array:
    """The values on a square of offsets round each place."""
    height, width = values.shape[:2]
    x = (places[:, 0, None, None] + offsets).clip(0, width - 1)
    y = (places[:, 1, None, None] + offsets[:, None]).clip(0, height - 1)
    return values.reshape(-1, *values.shape[2:]).take(y * width + x, axis=0)


def _worst(chosen: Array, misfit: Array, most: int) -> Array:
    """The (x, y) of at most so many chosen places."""
    index = np.flatnonzero(chosen)
    if len(index) > most:
        index = index[np.argpartition(misfit.ravel()[index], -most)[-most:]]
    return np.stack(np.divmod(index, chosen.shape[1])[::-1], axis=1)


def _unreached(lands: Array, shape: tuple[int, ...]) -> Array:
    """Where in the second picture nothing that is explained has come to lie."""
    x, y = np.rint(lands / STEP).astype(int)
    unreached = np.ones(shape, np.uint8)
    unreached[y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)] = 0
    square = np.ones((3, 3), np.uint8)
    return cv2.dilate(cv2.erode(unreached, square[1:, 1:]), square, iterations=2) > 0


def _describe(picture: Array, places: Array, scale: int) -> Array:
    """Histograms of oriented gradients and grey levels in 3 x 3 cells, and the place itself."""
    x, y = (cv2.Sobel(picture, cv2.CV_32F, *order, scale=0.25) for order in ((1, 0), (0, 1)))
    along = [x, y, (x + y) * 0.5**0.5, (x - y) * 0.5**0.5]
    # Signed and unsigned sums along four directions span the histogram of eight. Grey levels stand
    # beside them, as a plain animal has little else.
    cells = cv2.merge([cv2.pyrDown(layer) for layer in (*along, *map(np.abs, along), picture)])
    looks = _around(cells, places, CELL * np.arange(-1, 2)).reshape(len(places), -1)
    return np.hstack([looks, NEARNESS * scale * STEP * places], dtype=np.float32)
