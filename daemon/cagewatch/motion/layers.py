"""A scene layer's appearance: a few samples for each pixel, which move with the layer."""

import cv2
import numpy as np

from cagewatch.values import Array

UNSEEN = 255  # The distance to a sample that there is not.


class Layer:
    """Each sample is a picture with one more channel, which says where the layer has been seen."""

    def __init__(self, samples: int, interpolation: int) -> None:
        self._samples: list[Array] = []
        self._most, self._interpolation = samples, interpolation
        self._turn = 0

    def move(self, source: Array) -> None:
        """`source` says where each pixel was. What comes into view has not been seen."""
        self._samples = [cv2.remap(each, source, None, self._interpolation) for each in self._samples]

    def distance(self, picture: Array) -> Array:
        """From each pixel to the nearest of its samples, in grey levels."""
        whole = _with_seen(picture)
        colours = whole.shape[2] - 1
        # Where the last channel is under a half, the sum saturates.
        mix = np.array([[*[1 if colours == 1 else 0.6] * colours, 0, 0], [*[0] * colours, 255, -255 * 127]], "f")
        nearest = np.full(picture.shape[:2], UNSEEN, np.uint8)
        for sample in self._samples:
            apart, unseen = cv2.split(cv2.transform(cv2.absdiff(sample, whole), mix))
            nearest = cv2.min(nearest, cv2.max(apart, unseen))
        return nearest

    def learn(self, picture: Array, visible: Array) -> None:
        """Every other picture renews the first sample, every fourth the second, and so on."""
        self._turn += 1
        index = min((self._turn & -self._turn).bit_length(), self._most) - 1
        whole = _with_seen(picture)
        if index >= len(self._samples):
            self._samples.append(np.dstack([picture, np.zeros_like(visible, np.uint8)]))
        cv2.copyTo(whole, visible.view(np.uint8), self._samples[index])


def _with_seen(picture: Array) -> Array:
    if picture.ndim == 3:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    return cv2.merge([picture, np.full_like(picture, 255)])
