"""How much each pixel's flow stands out from the ground's, now and along its path."""

from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.maps import coarse, enlarged, length, moved, rays, renewal, saturated
from cagewatch.values import Array

NOISE_PX = 0.15  # Of flow on a plain surface.
OWN = 0.6  # The share of the scale that comes from the known figures, and not from the fastest pixels.
HALF = 0.4  # Of the scale: the speed that is half salient.
RECENT_S, LASTING_S = 0.15, 0.8  # The memories of salience: to smooth it, and to prove a figure by.
AT_REST = 0.8  # The salience that a proven figure keeps while it is still.
PROVEN = 0.45  # A figure whose lasting salience is higher has shown that it moves by itself.


class Salient(NamedTuple):
    """Maps from 0 to 1."""

    now: Array
    recent: Array
    resting: Array
    """On a figure that has moved and now keeps still."""
    enclosed: Array
    """Other motion lies on all four sides."""
    clear: Array
    """The flow can be believed."""


class Salience:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._recent = self._lasting = np.zeros(shape, np.float32)
        self._steps = 0

    def update(self, own: Array, misses: Array, prior: Array, source: Array, step_s: float) -> Salient:
        """`own` is the flow less the ground's, and `misses` how far the flow back fails to undo it."""
        shape, figure, speed = prior.shape, coarse(prior), length(own)
        speeds, (least, second) = coarse(speed), _barriers(coarse(own))
        floor = 3 * float(np.median(speeds)) + NOISE_PX
        lasting = moved(self._lasting, source)
        scale, walled = _scale(speeds, figure, floor), (least + second) / 2
        resting = enlarged(_resting(speeds / scale, figure, coarse(lasting)), shape) * prior
        now = 2 / 3 * saturated(speed / (HALF * scale))
        now += enlarged(saturated(walled / (HALF * _scale(walled, figure, floor))), shape) / 3
        enclosed = enlarged(saturated(least / (HALF * _scale(least, figure, floor))), shape)
        now, enclosed = np.maximum(now, AT_REST * resting), np.maximum(enclosed, AT_REST * resting)
        clear = 1 - saturated(misses / (0.5 + scale / 4))
        self._steps += 1
        self._recent = self._blend(moved(self._recent, source), now, clear, renewal(step_s, RECENT_S), 0.5)
        self._lasting = self._blend(lasting, now, clear, renewal(step_s, LASTING_S), 0.3)
        return Salient(now, self._recent, resting, enclosed, clear)

    def _blend(self, past: Array, now: Array, clear: Array, share: float, doubt: float) -> Array:
        """Where the flow is unclear, the past may be another pixel's."""
        kept = min(1 - share, 1 - 1 / self._steps) * (1 - doubt + doubt * clear)
        return now + kept * (past - now)


def _scale(speeds: Array, figure: Array, floor: float) -> float:
    """The usual speed of what moves."""
    area = float(figure.sum())
    own, known = float((speeds * figure).sum()) / (area + 1e-3), OWN * area / (area + 20)
    return max(known * own + (1 - known) * 0.7 * float(np.quantile(speeds, 0.99)), floor)


def _resting(speeds: Array, figure: Array, lasting: Array) -> Array:
    """Near 1 on a proven figure that hardly moves, where stillness is no evidence against it."""
    count, parts = cv2.connectedComponents((figure > 0.5).view(np.uint8))
    areas = np.bincount(parts.ravel(), minlength=count) + 1e-3
    speed, salience = (np.bincount(parts.ravel(), each.ravel(), count) / areas for each in (speeds, lasting))
    rest = (salience > PROVEN) * (1 - saturated(speed / HALF) ** 2)
    rest[0] = 0
    return cv2.dilate(rest.astype("f")[parts], np.ones((3, 3), np.uint8))


def _barriers(flow: Array) -> Array:
    """The greatest change of flow on the way to each side of the picture; of those four, the two least."""
    barriers = []
    for ray, axis, back in rays(flow):
        high, low = np.maximum.accumulate(ray, axis), np.minimum.accumulate(ray, axis)
        barriers.append(length(np.maximum(high - ray, ray - low))[back])
    return np.sort(barriers, axis=0)[:2]
