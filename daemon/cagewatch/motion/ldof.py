"""Large-displacement optical flow (Brox and Malik 2011): descriptor matches in a coarse-to-fine solve.

The paper matches once and needs some eighty levels for the matches to win over their surroundings. Here
each of a few levels matches what is still unexplained, and starts its solve from the matches' shifts
wherever they fit the pictures better.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cagewatch.motion.ldof_matches import Matches, find_matches
from cagewatch.motion.ldof_solver import relax
from cagewatch.values import Array

COARSEST_SIDE_PX = 12
BLUR_PX = 0.7
MOST_STEPS = 3  # Fixed-point steps on a coarse level. The finest, most of the work, gets one.
PATCH = (5, 5)
WORST_MISFIT = 60.0  # Grey levels. A few pixels of something else must not outvote the rest of a patch.
MOST_SHIFTS, LEAST_SUPPORT = 12, 0.3  # Shifts tried on a level, and the weight of matches that each needs.
SAME_SHIFT_PX, SPREAD_PX = 2.0, 12
BETTER = 0.7  # A shift takes over the pixels where it leaves less than this share of the misfit.


def large_displacement_flow(before: Array, after: Array) -> Array:
    """Float32 (H, W, 2) for two grey pictures of one size."""
    height, width = before.shape
    pyramid = [[cv2.GaussianBlur(picture.astype(np.float32), (3, 3), BLUR_PX) for picture in (before, after)]]
    while min(pyramid[-1][0].shape) >= 2 * COARSEST_SIDE_PX:
        pyramid.append([cv2.pyrDown(picture) for picture in pyramid[-1]])
    flow = _pan(*pyramid[-1]) / 2
    for depth, pictures in reversed(list(enumerate(pyramid))):
        level = _Level(*pictures)
        flow = level.solve(level.enlarged(flow), depth)
    return cv2.merge(list(flow[:, :height, :width]))


def _pan(before: Array, after: Array) -> Array:
    """The shift of the whole picture, as flow of one pixel. It is zero unless another is clearly better."""
    height, width = before.shape
    down, across = min(height // 3, COARSEST_SIDE_PX), min(width // 3, COARSEST_SIDE_PX)
    padded = np.pad(after, ((down, down), (across, across)), constant_values=np.nan)
    gaps = np.minimum(abs(sliding_window_view(padded, before.shape) - before), WORST_MISFIT)
    misfits = np.nanmean(gaps, axis=(2, 3))
    y, x = np.unravel_index(misfits.argmin(), misfits.shape)
    shift = (x - across, y - down) if misfits[y, x] < BETTER * misfits[down, across] else (0, 0)
    return np.array(shift, np.float32).reshape(2, 1, 1)


class _Level:
    """Two pictures at one scale. Flow is (2, H, W) here."""

    def __init__(self, before: Array, after: Array) -> None:
        self._before, self._after = (  # The solver needs an odd width.
            cv2.copyMakeBorder(picture, 0, 0, 0, 1 - before.shape[1] % 2, cv2.BORDER_REPLICATE)
            for picture in (before, after)
        )
        self._pixels = np.indices(self._before.shape, np.float32)[::-1]

    def enlarged(self, flow: Array) -> Array:
        return np.stack([2 * _sample(part, self._pixels / 2) for part in flow])

    def solve(self, flow: Array, depth: int) -> Array:
        lands = self._pixels + flow
        misfit = _misfit(self._before, _sample(self._after, lands))
        matches = find_matches(self._before, self._after, lands, misfit * self._in_view(lands), 2**depth)
        self._try_shifts(flow, misfit, matches)
        for _ in range(min(depth + 1, MOST_STEPS)):
            lands = self._pixels + flow
            flow = relax(self._before, _sample(self._after, lands), self._in_view(lands), flow, matches)
            flow = np.stack([cv2.medianBlur(part, 5) for part in flow])
        return flow

    def _in_view(self, lands: Array) -> Array:
        (x, y), (height, width) = lands, self._before.shape
        return np.asarray((x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5), np.float32)

    def _try_shifts(self, flow: Array, misfit: Array, matches: Matches) -> None:
        """Give the shifts that most matches agree on to the pixels round them that they explain better."""
        places, shifts, weights = matches
        agree = np.logical_and(*(abs(np.subtract.outer(part, part)) <= SAME_SHIFT_PX for part in shifts.T))
        weights = weights.copy()
        for _ in range(MOST_SHIFTS):
            support = (agree @ weights) * (weights > 0)
            if support.max(initial=0) < LEAST_SUPPORT:
                break
            group = agree[support.argmax()] & (weights > 0)
            shift = np.average(shifts[group], axis=0, weights=weights[group])[:, None, None]
            weights[group] = 0
            left, top = np.maximum(places[group].min(axis=0) - SPREAD_PX, 0)
            right, bottom = places[group].max(axis=0) + SPREAD_PX + 1
            near = np.s_[..., top:bottom, left:right]
            lands = self._pixels[near] + shift
            tried = _misfit(self._before[near], _sample(self._after, lands))
            better = (tried * self._in_view(lands) == tried) & (tried < BETTER * misfit[near])
            np.copyto(flow[near], shift, where=better)
            np.copyto(misfit[near], tried, where=better)


def _sample(picture: Array, places: Array) -> Array:
    return cv2.remap(picture, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _misfit(before: Array, warped: Array) -> Array:
    return cv2.blur(np.minimum(cv2.absdiff(before, warped), WORST_MISFIT), PATCH)
