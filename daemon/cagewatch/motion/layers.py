"""A scene layer's appearance: a few samples for each pixel, which move with the layer."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from cagewatch.motion.maps import COARSE, enlarged, moved, places
from cagewatch.values import Array

UNSEEN = 255  # The distance to a sample that there is not.
DOUBT = 64  # Of 255: so much of a resampled pixel may come from where nothing was seen.


@dataclass
class _Samples:
    """One for each pixel. They are resampled from the original each time, or they would blur."""

    original: Array
    """Its fourth channel says where the layer has been seen."""
    way_back: Array
    """Coarse: the steps from the present frame to the original."""
    present: Array


class Layer:
    def __init__(self, samples: int) -> None:
        self._samples: list[_Samples] = []
        self._most, self._turn = samples, 0

    def move(self, field: Array) -> None:
        """By coarse steps from this frame back to the last. What comes into view has not been seen."""
        source = places(field.shape[:2]) + field / COARSE
        for each in self._samples:
            each.way_back, shape = field + moved(each.way_back, source), each.original.shape[:2]
            there = places(shape) + enlarged(each.way_back, shape)
            each.present = cv2.remap(each.original, there, None, cv2.INTER_LINEAR)

    def distance(self, picture: Array) -> Array:
        """From each pixel to the nearest of its samples, in levels of the channel that differs most."""
        whole = _as_seen(picture)
        nearest: Array = np.full(picture.shape[:2], UNSEEN, np.uint8)
        for each in self._samples:
            *apart, doubt = cv2.split(cv2.absdiff(each.present, whole))
            unseen = cv2.threshold(doubt, DOUBT, UNSEEN, cv2.THRESH_BINARY)[1]
            nearest = cv2.min(nearest, reduce(cv2.max, apart, unseen))
        return nearest

    def oldest(self) -> tuple[Array, Array]:
        """The samples that are renewed least often, in four channels, and where there is one."""
        present = self._samples[-1].present
        return present, cv2.extractChannel(present, 3) >= UNSEEN - DOUBT

    def forget(self, where: Array) -> None:
        """What was taken for this layer there was another."""
        for each in self._samples:
            each.present[..., 3][where] = 0
            each.original, each.way_back = each.present, np.zeros_like(each.way_back)

    def learn(self, picture: Array, visible: Array) -> None:
        """Every other picture renews the first samples, every fourth the second, and so on."""
        self._turn += 1
        index = min((self._turn & -self._turn).bit_length(), self._most) - 1
        kept = self._samples[min(index, len(self._samples) - 1)].present.copy() if self._samples else None
        original = cv2.copyTo(_as_seen(picture), visible.view(np.uint8), kept)
        still = np.zeros((picture.shape[0] // COARSE, picture.shape[1] // COARSE, 2), np.float32)
        self._samples[index : index + 1] = [_Samples(original, still, original)]


def _as_seen(picture: Array) -> Array:
    """OpenCV resamples four channels quicker than two or three."""
    return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA if picture.ndim == 3 else cv2.COLOR_GRAY2BGRA)
