"""Tells nose from tail, by taper, the tail itself, travel and continuity."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cagewatch.motion.view import Box, box_of_shape
from cagewatch.tracking.shapes import Blob, Ellipse, disc
from cagewatch.values import Array

HEADING_MEMORY_S = 1.0  # In so long unseen, an animal may have turned about.
SPIN_GAIN, SPIN_MEMORY_S = 0.5, 0.25  # A turn goes on for a moment, also under another animal.
SUREST = 6.0  # Log odds. A few frames of plain evidence overturn it.
NOSE_ALONG, TAIL_ALONG = 0.5, 2.0  # What lying along the axis counts, beside distance. The head bends more.
TRAVEL_ODDS = 1.5  # The log odds that a brisk walk is head first.
PLAIN_SKEW = 0.15  # Of the body's mass: a taper that is plain to see.
PLAIN_SHADING = 0.025  # Body lengths between the centres of shade and of area, for shading that is plain.
TAIL_AT, TAIL_SPAN = 0.75, 0.22  # Body lengths: from the centre to where a tail is sought, and round there.
TAIL_NOISES = 3  # Standard deviations of noise by which a tail stands out.


class Cues:
    """What taper, a thin appendage and shading mean for the animals of one arena.

    A mouse tapers to its nose and a fish to its tail; a cable leaves the head; a fly's wings are dim. Each
    meaning starts as a rodent's, and becomes the cue's correlation with the direction of travel.
    """

    WEIGHTS = (1.2, 2.0, 1.5)  # The log odds of a plain taper, tail and shading.
    MOST = 300.0  # Evidence kept, so that a cable plugged in later is still learned.

    def __init__(self) -> None:
        self.meanings, self.evidence = [0.6, 0.6, 0.0], [3.0, 3.0, 3.0]

    def odds(self, cues: Sequence[float], travel: float) -> float:
        """Learn from one look, and give its log odds that the heading is right."""
        odds = TRAVEL_ODDS * travel
        for index, cue in enumerate(cues):
            meaning, weight = self.meanings[index], abs(cue * travel)
            self.evidence[index] = evidence = min(self.evidence[index] + weight, self.MOST)
            self.meanings[index] += (cue * travel - weight * meaning) / evidence
            odds += self.WEIGHTS[index] * meaning * cue
        return odds


class Axis:
    """The heading of one animal, and the log odds that it is not back to front."""

    def __init__(self, angle: float) -> None:
        self.heading = angle
        self.odds = self._spin = 0.0

    def predict(self, step_s: float) -> None:
        self._spin *= math.exp(-step_s / SPIN_MEMORY_S)
        self.heading += self._spin * step_s

    def turn(self, shape: Ellipse, step_s: float) -> None:
        """Keep the end that is nearest to the last heading, and trust it as far as that is plain."""
        agreement = math.cos(shape.angle - self.heading)
        if step_s:
            self._spin += SPIN_GAIN * math.sin(2 * (shape.angle - self.heading)) / 2 / step_s
        self.heading = shape.angle if agreement >= 0 else shape.angle + math.pi
        self.odds *= (
            math.exp(-((step_s / HEADING_MEMORY_S) ** 2) * 4 - step_s / HEADING_MEMORY_S) * agreement**2
        )

    def weigh(self, odds: float) -> None:
        """Add evidence for the present heading, and turn about if it is outweighed."""
        self.odds += odds
        if self.odds < 0:
            self.heading, self.odds = self.heading + math.pi, -self.odds
        self.odds = min(self.odds, SUREST)

    def taper(self, blob: Blob) -> float:
        """The skew of the body's mass along the heading: it trails off towards the thin end."""
        m, cos, sin = blob.moments, math.cos(self.heading), math.sin(self.heading)
        third = cos**3 * m["mu30"] + 3 * cos * sin * (cos * m["mu21"] + sin * m["mu12"]) + sin**3 * m["mu03"]
        return math.tanh(third / m["m00"] / (blob.ellipse.length / 4) ** 3 / PLAIN_SKEW)

    def shading(self, blob: Blob) -> float:
        """Whether the front stands out from the floor more than the rear does."""
        plain, shape = cv2.moments(blob.weights, binaryImage=True), blob.ellipse
        dx = shape.x - blob.box.left - plain["m10"] / plain["m00"]
        dy = shape.y - blob.box.top - plain["m01"] / plain["m00"]
        ahead = dx * math.cos(self.heading) + dy * math.sin(self.heading)
        return math.tanh(ahead / (PLAIN_SHADING * shape.length))

    def tail(self, depth: Array, box: Box, shape: Ellipse, thinnest: int, noise: float) -> float:
        """Whether more of what is thin lies beyond the rear than beyond the front."""
        thin = cv2.morphologyEx(depth, cv2.MORPH_TOPHAT, disc(thinnest))
        thin = cv2.threshold(thin, TAIL_NOISES * noise, 0, cv2.THRESH_TOZERO)[1]
        limit, ends = box_of_shape(thin.shape), []
        for reach in (-TAIL_AT * shape.length, TAIL_AT * shape.length):
            x = round(shape.x + reach * math.cos(self.heading)) - box.left
            y = round(shape.y + reach * math.sin(self.heading)) - box.top
            near = Box(x, y, x + 1, y + 1).grown(round(TAIL_SPAN * shape.length), limit)
            ends.append(cv2.sumElems(near.of(thin))[0] if min(near.right, near.bottom) > 0 else 0.0)
        rear, front = ends
        return (rear - front) / (rear + front + TAIL_NOISES * noise * shape.length)

    def travel(self, vx: float, vy: float, length: float) -> float:
        """Animals mostly walk forwards."""
        return math.tanh(((vx * math.cos(self.heading) + vy * math.sin(self.heading)) / length) ** 3 * 2)

    def ends(self, shape: Ellipse, blob: Blob | None) -> tuple[float, float, float, float]:
        """Nose and tail base: the outline's far points, which follow a bent body, or else the ellipse's."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        if blob is None:
            dx, dy = cos * shape.length / 2, sin * shape.length / 2
            return shape.x + dx, shape.y + dy, shape.x - dx, shape.y - dy
        centre, back = complex(shape.x, shape.y), complex(cos, -sin)
        nose, tail, ahead, behind = centre, centre, -math.inf, -math.inf
        for point in blob.outline.astype(np.float64).view(np.complex128).ravel().tolist():
            offset = (point - centre) * back
            far, along = abs(offset), offset.real
            if far + NOSE_ALONG * along > ahead:
                nose, ahead = point, far + NOSE_ALONG * along
            if far - TAIL_ALONG * along > behind:
                tail, behind = point, far - TAIL_ALONG * along
        # An outline runs through the middle of its cells, and the snout was too thin to keep.
        return nose.real + cos, nose.imag + sin, tail.real - cos / 2, tail.imag - sin / 2
