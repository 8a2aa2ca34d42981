"""Descriptor matches between two pictures, for the places that the flow so far does not explain."""

from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.values import Array

STEP = 2  # Pixels between descriptors. The variational solve mends an error of half as many.
CELL = 2  # Steps between the 3 x 3 histograms of a descriptor, which so covers about 14 px.
SHADE = 0.5  # What a cell's grey level counts for beside its gradients: a plain animal has little else.
NEARNESS = 0.1  # Grey levels for each pixel of distance. Of two look-alikes, the nearer wins.
LEAST_MISFIT, NOISE_MULTIPLE = 4.0, 3.0  # Unexplained: so many grey levels off, and so many times the median.
MOST_SOURCES, MOST_TARGETS = 600, 6000  # The worst explained are kept, which bounds the time of the search.
RIVAL_STEPS = 3  # A second-best match lies further than this from the best.
MOST_WEIGHT = 4.0

_ANGLES = np.arange(4) * np.pi / 4
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


class Matches(NamedTuple):
    places: Array
    """Whole pixels (x, y) of the first picture."""
    shifts: Array
    weights: Array


def find_matches(before: Array, after: Array, lands: Array, misfit: Array) -> Matches:
    """`lands` is where the flow so far takes each pixel, as (2, H, W), and `misfit` how badly it fits there.

    A match is mutual: no other place in `before` is more like its target. Its weight is Brox and Malik's
    (d2 - d1) / d1, from the squared distances to the best target and to the best one elsewhere.
    """
    misfit, lands = misfit[::STEP, ::STEP], lands[:, ::STEP, ::STEP]
    bad = misfit > max(LEAST_MISFIT, NOISE_MULTIPLE * float(np.median(misfit[::3, ::3])))
    sources, targets = _worst(bad, misfit, MOST_SOURCES), np.empty((0, 2), int)
    if len(sources):
        unreached = _unreached(lands[:, ~bad], misfit.shape)
        change = cv2.blur(cv2.absdiff(before, after), (5, 5))[::STEP, ::STEP]
        targets = _worst(unreached, change, MOST_TARGETS)
    if not len(targets):
        return Matches(targets, np.empty((0, 2), np.float32), np.empty(0, np.float32))
    these, those = _describe(before, sources), _describe(after, targets)
    distances = these @ (-2 * those.T)
    distances += np.einsum("ij,ij->i", those, those)
    distances += np.einsum("ij,ij->i", these, these)[:, None]
    best = distances.argmin(axis=1)
    mutual = np.flatnonzero(distances[:, best].argmin(axis=0) == np.arange(len(best)))
    distances, sources, found = distances[mutual], sources[mutual], targets[best[mutual]]
    first = np.maximum(distances.min(axis=1), 1)
    across, down = (abs(np.subtract.outer(found[:, i], targets[:, i], dtype=np.int16)) for i in (0, 1))
    second = distances.min(axis=1, where=np.maximum(across, down) > RIVAL_STEPS, initial=np.inf)
    weights = np.clip((second - first) / first, 0, MOST_WEIGHT)
    return Matches(STEP * sources, (STEP * (found - sources)).astype(np.float32), weights)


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


def _describe(picture: Array, places: Array) -> Array:
    """For each place, histograms of oriented gradients and grey levels in 3 x 3 cells, and the place itself."""
    slope = cv2.merge([cv2.Sobel(picture, cv2.CV_32F, *order, scale=0.25) for order in ((1, 0), (0, 1))])
    along = cv2.transform(slope, _DIRECTIONS)
    # Signed and unsigned sums along four directions span the histogram of eight.
    cells = np.dstack([cv2.pyrDown(layer) for layer in (along, np.abs(along), SHADE * picture)])
    height, width = cells.shape[:2]
    around = CELL * np.arange(-1, 2)
    x = (places[:, 0, None, None] + around).clip(0, width - 1)
    y = (places[:, 1, None, None] + around[:, None]).clip(0, height - 1)
    looks = cells[y, x].reshape(len(places), -1)
    return np.hstack([looks, NEARNESS * STEP * places], dtype=np.float32)
