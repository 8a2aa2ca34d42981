"""Segments what moves by itself from the scene, frame by frame, while the camera moves too."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.method import FlowName, SegmenterName
from cagewatch.motion.dense import dense_flow
from cagewatch.motion.fields import gaussian_field, planar_field, similarity
from cagewatch.motion.figure_ground import figure_points
from cagewatch.motion.maps import COARSE, enlarged, length, moved, places, widened
from cagewatch.motion.posterior import Motions, Posterior
from cagewatch.motion.segmenters import segmenter as make_segmenter
from cagewatch.motion.trajectories import Trajectories
from cagewatch.motion.view import IDENTITY, shrink
from cagewatch.values import Array

WORK_PX = 77_000  # Larger pictures are shrunk to about this area, so time per frame has a bound.
SLOTS = 450  # Trajectories.
CUT_LEVELS = 25  # The mean change of the sorted grey levels that makes a picture another scene.
REACH = 1 / 8  # Of the diagonal: how far apart trajectories still count as neighbours.
GROUND_CELLS, FIGURE_CELLS = 15, 7  # Over which a layer's motion is smooth.
GRID_PX, PLAIN = 12, 0.7  # The spacing and the weight of the flow that helps the ground's trajectories.


class Segmented(NamedTuple):
    mask: Array
    """255 on the figures and 0 on the ground."""
    to_before: Array
    """The camera's step: the 3 x 3 matrix from this frame's pixels to those of the last."""


class SceneSegmenter:
    """It never looks ahead, so the first mask is empty. Pictures are 8-bit grey or BGR."""

    def __init__(self, flow: FlowName = "dis", segmenter: SegmenterName = "propagation") -> None:
        self._flow, self._segmenter = dense_flow(flow), segmenter
        self.reset()

    def reset(self) -> None:
        """After a gap or a cut: forget the figures and the layers."""
        self._shape: tuple[int, ...] = ()
        self._time_s = -math.inf
        self._grey: Array = np.zeros((0, 0), np.uint8)

    def update(self, image: Array, time_s: float) -> Segmented:
        small, from_small = _shrunk(image)
        grey = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        to_before = IDENTITY
        if image.shape != self._shape or time_s < self._time_s or _is_cut(self._grey, grey):
            self._start(small, time_s)
        elif time_s > self._time_s:
            motions, to_before = self._motions(grey, time_s)
            self._posterior.update(small, motions, time_s - self._time_s)
        self._shape, self._time_s, self._grey = image.shape, time_s, grey
        self._points.cover(grey)
        figure = self._posterior.figure
        levels = enlarged(cv2.convertScaleAbs(figure, alpha=255), image.shape)
        mask = cv2.threshold(levels, 127, 255, cv2.THRESH_BINARY)[1]
        return Segmented(mask, from_small @ to_before @ np.linalg.inv(from_small))

    def _start(self, small: Array, time_s: float) -> None:
        self._points = Trajectories(SLOTS)
        self._points.move(self._points.places, time_s)
        self._groups = make_segmenter(self._segmenter, SLOTS, REACH * math.hypot(*small.shape[:2]))
        self._posterior = Posterior(small)

    def _motions(self, grey: Array, time_s: float) -> tuple[Motions, Array]:
        """Also the matrix from this picture to the last."""
        forward, backward = self._flow(self._grey, grey), self._flow(grey, self._grey)
        points, shape = self._points, grey.shape
        points.carry(forward, backward, time_s)
        self._groups.update(points)
        where = points.places[points.alive]
        steps = points.velocities[points.alive] * -points.step_s
        x, y = np.clip(where + steps, 0, np.subtract(shape[::-1], 1)).round().astype(int).T
        prior = self._posterior.figure[y, x]
        on_figure = figure_points(where, steps, self._groups.labels[points.alive], prior, shape[1])
        misses = length(moved(forward, places(shape) + backward) + backward)
        clear = 1.02 - widened(self._posterior.figure, 7)
        of_ground, of_figure = clear[y, x] * np.where(on_figure, 0.1, 1), (prior + on_figure) / 2
        # A plain floor has no trajectories, and its faint flow is still better than the animal's.
        grid = np.s_[GRID_PX // 2 :: GRID_PX, GRID_PX // 2 :: GRID_PX]
        where_all = np.vstack([where, places(shape)[grid].reshape(-1, 2)])
        steps_all = np.vstack([steps, backward[grid].reshape(-1, 2)])
        weights = np.append(of_ground, PLAIN * clear[grid] / (1 + misses[grid] ** 2))
        plane, trust = planar_field(where_all, steps_all, weights, shape)
        ground = gaussian_field(where_all, steps_all, np.sqrt(trust * weights), plane, GROUND_CELLS)
        figure = gaussian_field(where, steps, of_figure**2, ground, FIGURE_CELLS)
        votes = np.column_stack([on_figure, on_figure])
        labelled = gaussian_field(where, votes, np.ones(len(where)), np.zeros_like(plane), 3)[..., 0]
        return Motions(backward, misses, ground, figure, labelled), similarity(plane)


def _is_cut(before: Array, after: Array) -> bool:
    """A camera's movement rearranges the grey levels. A cut, or a lamp that is switched, replaces them."""
    levels = [np.sort(each[::COARSE, ::COARSE], axis=None, kind="stable") for each in (before, after)]
    return cv2.mean(cv2.absdiff(*levels))[0] > CUT_LEVELS


def _shrunk(image: Array) -> tuple[Array, Array]:
    """A copy to work on, in whole cells, and the matrix from its pixels to the picture's."""
    height, width = image.shape[:2]
    scale = min(math.sqrt(WORK_PX / (height * width)), 1)
    size = [max(round(side * scale / COARSE), 8) * COARSE for side in (width, height)]
    x, y = width / size[0], height / size[1]
    to_picture = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    while image.shape[1] >= 1.98 * size[0]:  # Only halving is quick among area resizes.
        image = shrink(image, 2)
    return cv2.resize(image, size), to_picture
