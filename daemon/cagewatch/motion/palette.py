"""Which colours belong to the figures, and which to the ground."""

import cv2
import numpy as np

from cagewatch.motion.maps import coarse, enlarged, renewal, smoothed
from cagewatch.values import Array

COLOUR_MEMORY_S = 0.4  # A figure's colours change as it turns.
RARE = 2e-4  # A share of the pixels that says nothing.
SUREST = 4.0  # The most log odds that a colour gives.
STRETCH = np.array([[1, 0, 0, 0], [0, 2, 0, -128], [0, 0, 2, -128]], "f")


def opponent(picture: Array) -> Array:
    """Brightness and twice the chroma, as shade changes the first and hardly the second. Grey stays grey."""
    return (
        picture if picture.ndim == 2 else cv2.transform(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb), STRETCH)
    )


class Palette:
    def __init__(self) -> None:
        self._counts = np.zeros((3, 1), np.float32)

    def odds(self, picture: Array, figure: Array, step_s: float) -> tuple[Array, Array]:
        """Log odds of each pixel's colour: against all of the ground, and against that near a figure."""
        if picture.ndim == 2:
            size, bins = 32, (picture >> 3).astype(np.intp)
        else:
            light, red, blue = (each.astype(np.uint16) for each in cv2.split(picture))
            size = 16 * 32 * 32
            bins = (light >> 4 << 10 | red >> 3 << 5 | blue >> 3).astype(np.intp)
        near = enlarged(np.minimum(6 * smoothed(coarse(figure), 15), 1), figure.shape)[::2, ::2].ravel()
        some, own = bins[::2, ::2].ravel(), figure[::2, ::2].ravel()
        counts = np.array([np.bincount(some, each, size) for each in (own, 1 - own, (1 - own) * near)], "f")
        self._counts = self._counts + renewal(step_s, COLOUR_MEMORY_S) * (counts - self._counts)
        counts = self._counts + counts / 2
        logs = cv2.log(counts / (counts.sum(axis=1, keepdims=True) + 1) + RARE)
        everywhere, nearby = (logs[0] - logs[1:]).clip(-SUREST, SUREST)
        return everywhere.take(bins), nearby.take(bins)
