"""How each pixel compares with the ground and with the figures, as they have been seen before."""

from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.layers import UNSEEN, Layer
from cagewatch.motion.maps import coarse, enlarged, moved, saturated, smoothed
from cagewatch.values import Array

GROUND_SAMPLES, FIGURE_SAMPLES = 2, 2  # More gave no better masks.
NOISE, SLIP = 3.3, 0.2  # A kernel's width: in levels, and in pixels of misalignment at an edge.
NEUTRAL = 0.4  # The strangeness that speaks for neither layer.
OPEN_GROUND = 0.1  # With a lower chance of a figure, a pixel shows how well the samples fit the ground.
FAR = 2.5  # Kernel widths.
AROUND_CELLS, PLAIN = 13, 15.0  # The ground near a pixel is plain if it varies by fewer levels than this.
SHADE = (0.25, 0.97)  # The share of the light that a shadow leaves.
SOFT, SAME_HUE = 0.14, 20  # Within a shadow: the change of that share over 3 px, and of chroma in levels.


class Likeness(NamedTuple):
    """Maps. Those with a sign are 0 where nothing is known."""

    strange: Array
    """Unlike the ground's samples, from -0.4 to 0.6."""
    foreign: Array
    """Far from them, from 0 to 1."""
    outstanding: Array
    """Unlike a plain ground nearby, from -0.5 to 0.5. It holds where the ground itself was never seen."""
    shade: Array
    familiar: Array
    """Like the figures' samples, from -0.5 to 0.5."""
    change: Array
    """Since the last frame, with the ground's motion taken out, from 0 to 1."""
    texture: Array
    trust: float
    """How well the samples explain the open ground. Water and leaves lower it."""


class Appearance:
    """The two scene layers. Pictures are grey, or brightness and chroma."""

    def __init__(self, picture: Array) -> None:
        self.ground, self.figures = Layer(GROUND_SAMPLES), Layer(FIGURE_SAMPLES)
        self.ground.learn(picture, np.ones(picture.shape[:2], bool))
        self._light = cv2.extractChannel(picture, 0)

    def compare(self, picture: Array, ground_source: Array, prior: Array) -> Likeness:
        """Call once a frame, after the layers have been moved."""
        before, self._light = self._light, cv2.extractChannel(picture, 0)
        change = cv2.absdiff(self._light, moved(before, ground_source)).astype("f")
        edge = _range(self._light).astype("f")
        width = NOISE + SLIP * edge
        to_ground, to_figure = self.ground.distance(picture), self.figures.distance(picture)
        seen, apart = to_ground < UNSEEN, to_ground / width
        strange = saturated(apart)
        usual = cv2.mean(strange, (seen & (prior < OPEN_GROUND)).view(np.uint8))[0]
        return Likeness(
            (strange - NEUTRAL) * seen,
            cv2.medianBlur(saturated(apart / FAR) * seen, 3),
            *self._against_surroundings(picture),
            cv2.blur((0.5 - saturated(to_figure / width)) * (to_figure < UNSEEN), (5, 5)),
            cv2.blur(saturated(change / (NOISE + 1)), (5, 5)),
            cv2.blur(saturated(edge / (5 * NOISE)), (5, 5)),
            max(0.0, 1 - usual / NEUTRAL),
        )

    def _against_surroundings(self, picture: Array) -> tuple[Array, Array]:
        oldest, seen = self.ground.oldest()
        shape, light = seen.shape, self._light.astype("f")
        ground = cv2.extractChannel(oldest, 0).astype("f") * seen
        known, sums, squares = (
            smoothed(coarse(each), AROUND_CELLS) for each in (seen.astype("f"), ground, ground * ground)
        )
        mean = sums / (known + 1e-4)
        spread = np.sqrt(np.maximum(squares / (known + 1e-4) - mean * mean, 0))
        plain = enlarged((1 - saturated(spread / PLAIN)) * np.minimum(30 * known, 1), shape)
        mean = enlarged(mean, shape)
        outstanding = (saturated(abs(light - mean) / enlarged(1.5 * spread + 2 * NOISE, shape)) - 0.5) * plain
        if picture.ndim == 2:  # Without chroma, a shadow and a dark animal are the same.
            return outstanding, np.zeros(shape, np.float32)
        share = cv2.blur(light, (3, 3)) / (cv2.blur(np.where(seen, ground, mean), (3, 3)) + 1)
        _, red, blue = cv2.split(cv2.absdiff(cv2.cvtColor(oldest, cv2.COLOR_BGRA2BGR), picture))
        same_hue = (cv2.max(red, blue) < SAME_HUE) | ~seen
        shade = (share > SHADE[0]) & (share < SHADE[1]) & (_range(share) < SOFT) & same_hue
        return outstanding, cv2.blur(shade.astype("f"), (7, 7))


def _range(values: Array) -> Array:
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
