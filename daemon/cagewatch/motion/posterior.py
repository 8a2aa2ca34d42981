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
NEUTRAL = 0.3  # The salience, or the change, that speaks neither for nor against a figure.
FINE, BROAD = (2, 3), (4, 9)  # Two guided filters: pixels to a cell, and cells to a window.

# The rough figure's log odds: with no cue, and for each whole one.
ROUGH_AGAINST, ROUGH_RECENT, ROUGH_NOW, ROUGH_HELD, ROUGH_STRANGE = 3.4, 6, 3, 2, 2
TAUGHT_BY_MASK = 0.3  # The last mask's share in what teaches the colours.
SUSPECT = 0.6  # How much the rough figure counts in keeping the ground from learning.
# Round the rough figure: coarse cells that it is smoothed over, and the gain that fills them.
BESIDE_CELLS, BESIDE_GAIN = 5, 4
AROUND_CELLS, AROUND_GAIN = 9, 12
CLOSE_CELLS, LEAST_CLOSE = 21, 0.002  # The latter keeps a picture without a figure from being lifted.

# The log odds for each whole cue. They were fitted on the sequences that docs/moving.md names, and rounded.
MOVING, ENCLOSED, LABELLED, BROAD_CHANGE = 1.5, 1.2, 2.3, 2.5
CHANGE, STRANGE, TRUSTED_STRANGE, FOREIGN, OUTSTANDING, FAMILIAR = 3.2, 3, 1.2, 2, 3.2, 2.4
COLOUR, LOCAL_COLOUR, GREY_STRANGE, SHADE = 0.5, 1.4, 3, -1.5
HELD, VACATED = 0.8, 3.2
OUTLINED, CLOSE, INWARD = 3, 2, 2.5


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
        edges = Edges(picture, *FINE)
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
        """Log odds of a figure, and where one may be that they miss."""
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
        change = np.maximum(looks.change, RESTING * motion.resting) - NEUTRAL

        # A rough figure teaches the colours and says where to look. The mask would confirm its own mistakes.
        rough = chance(
            ROUGH_RECENT * motion.recent
            + ROUGH_NOW * motion.now
            + ROUGH_HELD * held
            + ROUGH_STRANGE * looks.trust * strange
            - ROUGH_AGAINST
        )
        colour, local_colour = self._palette.odds(
            picture, rough + TAUGHT_BY_MASK * self._started * (prior - rough), step_s
        )
        cells, broad = coarse(rough), Edges(picture, *BROAD)
        beside = enlarged(np.minimum(BESIDE_GAIN * smoothed(cells, BESIDE_CELLS), 1), shape)
        foreign = looks.foreign * enlarged(np.minimum(AROUND_GAIN * smoothed(cells, AROUND_CELLS), 1), shape)
        close = smoothed(cells, CLOSE_CELLS)
        outlined = _surrounded(coarse(rough * looks.texture**3))  # A soft shadow lies outside sharp edges.

        of_motion = (
            MOVING * (motion.now - NEUTRAL) * motion.clear
            + ENCLOSED * motion.enclosed
            + LABELLED * np.maximum(enlarged(motions.labelled, shape), RESTING * motion.resting)
            + BROAD_CHANGE * broad.smooth(change)
        )
        of_layers = (
            edges.smooth(CHANGE * change + STRANGE * looks.strange)
            + TRUSTED_STRANGE * looks.trust * looks.strange
            + FOREIGN * looks.trust**4 * cv2.blur(widened(foreign, 3), (3, 3))
            + OUTSTANDING * looks.outstanding
            + FAMILIAR * looks.familiar
        )
        # Without chroma, the ground's samples have to say more.
        of_colour = COLOUR * colour + LOCAL_COLOUR * beside * broad.smooth(local_colour)
        of_colour += GREY_STRANGE * strange if picture.ndim == 2 else SHADE * looks.shade
        of_labels = HELD * held * motion.clear - VACATED * cv2.blur(vacated, (3, 3))
        of_place = (
            enlarged(OUTLINED * outlined + CLOSE * close / (close.max() + LEAST_CLOSE), shape)
            + INWARD * self._inward
        )
        odds = ODDS + of_motion + of_layers + of_colour + of_labels + of_place
        return odds, np.maximum(foreign, SUSPECT * rough)


def _surrounded(values: Array) -> Array:
    """The highest value on the way to each side of the picture; of those four, the least."""
    return np.minimum.reduce([np.maximum.accumulate(ray, axis)[back] for ray, axis, back in rays(values)])
