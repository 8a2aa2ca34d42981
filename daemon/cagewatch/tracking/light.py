"""Robust measures of a picture's light and noise, which animals and hands do not sway."""

import cv2
import numpy as np

from cagewatch.values import Array

CELLS = 20  # Along the longer side.
SWITCHED = 1.1  # A sudden change by this factor is a light being switched, not drift.
RELIT_GAIN, RELIT_SHARE = 0.04, 0.6  # The light has changed if the gain is so far from 1 in so many cells.
BAR = 18  # Video black is 0 or 16.
BLACK = 4  # Added to both sides of a ratio, so that black against black is no change.
LEAST_LIT = 0.1  # With a smaller share of cells lit, the picture is dark rather than framed by bars.
NOISE_SAMPLES = 1000  # Enough to know the noise to a few percent.


def is_relit(gain: Array) -> bool:
    """Light changes most of the picture; a hand or a shadow changes a part."""
    return bool(np.count_nonzero(np.abs(gain - 1) > RELIT_GAIN) > RELIT_SHARE * gain.size)


def coarse_gain(before: Array, after: Array) -> Array:
    """The median ratio over about a third of the picture, for each of a few hundred cells."""
    height, width = after.shape
    size = tuple(max(round(CELLS * side / max(after.shape)), 3) for side in (width, height))
    dense = (4 * size[0], 4 * size[1])
    old, new = (
        cv2.resize(
            cv2.resize(image, dense, interpolation=cv2.INTER_NEAREST), size, interpolation=cv2.INTER_AREA
        )
        for image in (before, after)
    )
    ratio = (new.astype(np.float32) + BLACK) / (old.astype(np.float32) + BLACK)
    # Black bars beside the picture say nothing about the light.
    lit = (old != new) | (new > BAR)
    if not lit.all() and lit.mean() > LEAST_LIT:
        ratio[~lit] = np.median(ratio[lit])
    # Twice, since OpenCV's median of floats stops at 5 x 5. Mirrored, so a corner cell has no extra say.
    padded = cv2.copyMakeBorder(ratio, 4, 4, 4, 4, cv2.BORDER_REFLECT_101)
    return cv2.medianBlur(cv2.medianBlur(padded, 5), 5)[4:-4, 4:-4]


def noise_of(difference: Array) -> float:
    """The standard deviation of the bulk of a difference picture."""
    stride = max(int((difference.size / NOISE_SAMPLES) ** 0.5), 1)
    sample = np.abs(difference[::stride, ::stride]).ravel()
    rank = len(sample) * 2 // 3
    return float(np.partition(sample, rank)[rank])
