"""Weighs what speaks for a figure at each pixel: its motion, both layers' appearance, and the last mask."""

from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.appearance import Appearance
from cagewatch.motion.edges import Edges
from cagewatch.motion.maps import chance, coarse, enlarged, moved, places, rays, smoothed, widened
from cagewatch.motion.palette import Palette, opponent
from cagewatch.motion.salience import Salience
from cagewatch.values import Array

ODDS = -10.3  # With nothing to speak for a figure.
PLAIN_ODDS, MOST_LIFT = 5.0, 1.0  # A faint or a bold figure is moved half way to the odds of a usual one.
ROUNDS, COHESION = 2, 6.0  # Of mean-field smoothing, and the log odds between wholly unlike neighbourhoods.
VISIBLE = 0.3  # The ground learns only where nothing nearby is likelier than this to be a figure.
STIRRED = 0.2  # The salience over which a pixel of the first picture is not kept as ground.
BORDER = 1 / 6  # Of the picture. Flow is poor there, and things sweep past close to the lens.
RESTING = 0.7  # What a figure at rest is given for the cues that only motion can give.


class Motions(NamedTuple):
    """Steps from this frame back to the last, in pixels."""

    flow: Array
    misses: Array
    """How far the flow forward fails to undo it."""
    ground: Array
    figure: Array
    """The motion fields of the two layers, coarse."""
    labelled: Array
    """Coarse: the share of the trajectories that are labelled as a figure's."""


class Posterior:
    def __init__(self, image: Array) -> None:
        shape = image.shape[:2]
        self.figure = np.zeros(shape, np.float32)
        """The chance of a figure at each pixel."""
        self._salience, self._palette, self._layers = Salience(shape), Palette(), Appearance(opponent(image))
        self._started = False
        x, y = cv2.split(places(shape) / np.array(shape[::-1], "f"))
        self._inward = np.minimum(np.minimum.reduce([x, y, 1 - x, 1 - y]) / BORDER, 1)

    def update(self, image: Array, motions: Motions, step_s: float) -> None:
        picture = opponent(image)
        edges = Edges(picture, 2, 3)
        odds, suspect = self._odds(picture, edges, motions, step_s)
        if (figures := odds > 0).any():
            odds += min((PLAIN_ODDS - cv2.mean(odds, figures.view(np.uint8))[0]) / 2, MOST_LIFT)
        figure = chance(odds)
        for _ in range(ROUNDS):
            figure = chance(odds + COHESION * (edges.smooth(figure) - 0.5))
        self._layers.ground.learn(picture, widened(np.maximum(figure, suspect), 3) < VISIBLE)
        self._layers.figures.learn(picture, figure > 0.5)
        self.figure, self._started = figure, True

    def _odds(self, picture: Array, edges: Edges, motions: Motions, step_s: float) -> tuple[Array, Array]:
        """Log odds of a figure, and where one may be that they miss.

        The weights were fitted on the sequences that `docs/moving.md` names, and rounded.
        """
        shape, layers = self.figure.shape, self._layers
        here, ground = places(shape), enlarged(motions.ground, shape)
        by_flow, by_ground = here + motions.flow, here + ground
        prior = moved(self.figure, by_flow)
        held = (prior - 0.5) * self._started
        by_figure = here + enlarged(motions.figure, shape)
        vacated = np.maximum(moved(self.figure, by_ground) - moved(self.figure, by_figure), 0)
        motion = self._salience.update(motions.flow - ground, motions.misses, prior, by_flow, step_s)
        layers.ground.move(motions.ground)
        layers.figures.move(motions.figure)
        if not self._started:
            layers.ground.forget(motion.now > STIRRED)
        looks = layers.compare(picture, by_ground, prior)
        strange = cv2.blur(looks.strange, (5, 5))
        change = np.maximum(looks.change, RESTING * motion.resting) - 0.3

        # A rough figure teaches the colours and says where to look. The mask would confirm its own mistakes.
        rough = chance(6 * motion.recent + 3 * motion.now + 2 * held + 2 * looks.trust * strange - 3.4)
        colour, local_colour = self._palette.odds(
            picture, rough + 0.3 * self._started * (prior - rough), step_s
        )
        cells, broad = coarse(rough), Edges(picture, 4, 9)
        beside = enlarged(np.minimum(4 * smoothed(cells, 5), 1), shape)
        foreign = looks.foreign * enlarged(np.minimum(12 * smoothed(cells, 9), 1), shape)
        close = smoothed(cells, 21)
        outlined = _surrounded(coarse(rough * looks.texture**3))  # A soft shadow lies outside sharp edges.

        of_motion = (
            1.5 * (motion.now - 0.3) * motion.clear
            + 1.2 * motion.enclosed
            + 2.3 * np.maximum(enlarged(motions.labelled, shape), RESTING * motion.resting)
            + 2.5 * broad.smooth(change)
        )
        of_layers = (
            edges.smooth(3.2 * change + 3 * looks.strange)
            + 1.2 * looks.trust * looks.strange
            + 2 * looks.trust**4 * cv2.blur(widened(foreign, 3), (3, 3))
            + 3.2 * looks.outstanding
            + 2.4 * looks.familiar
        )
        # Without chroma, the ground's samples have to say more.
        of_colour = 0.5 * colour + 1.4 * beside * broad.smooth(local_colour)
        of_colour += 3 * strange if picture.ndim == 2 else -1.5 * looks.shade
        of_labels = 0.8 * held * motion.clear - 3.2 * cv2.blur(vacated, (3, 3))
        of_place = enlarged(3 * outlined + 2 * close / (close.max() + 0.002), shape) + 2.5 * self._inward
        odds = ODDS + of_motion + of_layers + of_colour + of_labels + of_place
        return odds, np.maximum(foreign, 0.6 * rough)


def _surrounded(values: Array) -> Array:
    """The highest value on the way to each side of the picture; of those four, the least."""
    return np.minimum.reduce([np.maximum.accumulate(ray, axis)[back] for ray, axis, back in rays(values)])
