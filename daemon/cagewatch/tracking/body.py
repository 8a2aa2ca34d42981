"""The animal layer: the size and coat that the animals of an arena share."""

import math
from collections import deque
from statistics import median

import numpy as np

from cagewatch.tracking.shapes import Blob
from cagewatch.tracking.sightings import Sighting
from cagewatch.values import Array

VERY_LIKE = 0.3  # The misfit of a blob with the size and the coat of a whole animal.
AREA_LEEWAY = 0.4  # Twice the variance of the log of a silhouette's area, as posture changes.
COAT_SPREAD = 0.2  # Of the contrast: the standard deviation of a coat's shade.
WORST_CUE = 4.0  # The most misfit that size or coat can add alone.
FURTHER_AREA = 0.8  # Bodies that each further animal adds to a blob, since they overlap.
THIN = 0.4  # Of the body's width. Anything thinner is an appendage.
GLIMPSES, STRIDES = 15, 61  # Samples kept, of an animal at rest and of one that walks.
ENOUGH_STRIDES = 12  # With so many, the glimpses no longer count.
Sample = tuple[float, float, float, float, float]
"""Length, width and area in picture pixels; coat and contrast in the first light."""


class Body:
    """Running medians of whole, lone silhouettes. Sizes are in cells of the tracker's grid.

    It has no size until it has had a glimpse or been restored.
    """

    def __init__(self, sign: int, step: int) -> None:
        self.sign, self._step = sign, step
        self.mixed = False
        """Some animals are darker than the floor and some lighter. The others are mirrored in it."""
        self._light = 1.0
        self._glimpses: deque[Sample] = deque(maxlen=GLIMPSES)
        self._strides: deque[Sample] = deque(maxlen=STRIDES)

    @property
    def walked(self) -> bool:
        """It is known from animals that walk, which a flickering light or a twitching leaf does not."""
        return len(self._strides) >= ENOUGH_STRIDES

    @property
    def thinnest(self) -> int:
        """Tails, legs and cables are thinner than this, and bodies are not."""
        return max(2 * round(THIN * self.width / 2 - 0.5) + 1, 3)

    def is_like(self, sighting: Sighting) -> bool:
        return sighting.is_like(sighting.sign if self.mixed else self.sign, self.area_px)

    def glimpse(self, sighting: Sighting) -> None:
        self._add(self._glimpses, sighting, 1)

    def learn(self, blob: Blob, walking: bool) -> None:
        self._add(self._strides if walking else self._glimpses, blob, self._step)

    def snapshot(self) -> Array:
        """Its samples, in the present light."""
        samples = np.array(self._strides if self.walked else self._glimpses)
        return samples * (1, 1, 1, self._light, self._light)

    def restore(self, samples: Array, walked: bool) -> None:
        (self._strides if walked else self._glimpses).extend(map(tuple, samples.tolist()))
        self._conclude()

    def rescale(self, step: int) -> None:
        self._step = step
        self._conclude()

    def _add(self, samples: deque[Sample], seen: Blob | Sighting, px: int) -> None:
        shape, light = seen.ellipse, self._light
        samples.append(
            (shape.length * px, shape.width * px, seen.area * px**2, seen.coat / light, seen.contrast / light)
        )
        self._conclude()

    def _conclude(self) -> None:
        known = self._strides if self.walked else [*self._glimpses, *self._strides, *self._strides]
        self.length_px, width, self.area_px, coat, contrast = map(median, zip(*known, strict=True))
        self.length, self.width, self.area = (
            self.length_px / self._step,
            width / self._step,
            self.area_px / self._step**2,
        )
        self.coat, self.contrast = coat * self._light, contrast * self._light

    def relight(self, gain: float) -> None:
        self._light *= gain
        self.coat *= gain
        self.contrast *= gain

    def misfit(self, blob: Blob, coat: float, animals: int = 1) -> float:
        """How unlike so many whole animals a blob is, as a negative log likelihood."""
        size = math.log(blob.area / (self.area * (1 + FURTHER_AREA * (animals - 1))))
        paler = max(self.sign * (coat - blob.coat), 0) / (COAT_SPREAD * self.contrast)
        return min(size * size / AREA_LEEWAY, WORST_CUE) + min(paler * paler / 2, WORST_CUE)
