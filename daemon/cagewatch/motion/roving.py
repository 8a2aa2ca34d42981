"""A camera that moves: each frame's mask and place in the scene, and says when that is in doubt."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from cagewatch.method import Method
from cagewatch.motion.atlas import Atlas, Sight
from cagewatch.motion.camera import coarse_grid
from cagewatch.motion.moving import SceneSegmenter
from cagewatch.motion.view import IDENTITY, View, carried, grey
from cagewatch.values import Array, Event

ATLAS_PX = 320  # The longer side of the atlas's pictures, at most.
GAP_S, GAP_STEPS = 1.0, 5  # A step that is longer than both is a gap.
PATIENCE_S = 2.0  # So long is a strange picture taken for a hand or a blur, and not for a new scene.
TRIES = 4  # Keys that are searched in one frame.
LOOK_BACK_S = 0.5  # Between searches for a scene that was lost.


class RovingCamera:
    """Stands in for `Camera`. Its anchor is each frame itself, so `to_scene` changes with every one."""

    def __init__(
        self, shape: tuple[int, ...], method: Method, events: list[Event], lap: Callable[[str], None]
    ) -> None:
        self._events, self.to_scene = events, IDENTITY
        self._segmenter, self._lap = SceneSegmenter(flow=method.flow, segmenter=method.segmenter), lap
        self._grid = coarse_grid(shape, ATLAS_PX)
        self._to_coarse = np.linalg.inv(self._grid.to_picture)
        self._centre = np.array(shape[::-1]) / 2
        self._atlas, self._former = Atlas(), Atlas()
        """The scene; and one that was lost, which is looked for in case the camera comes back to it."""
        self._channels = 0
        self._time_s, self._step_s = -math.inf, math.inf
        self._doubt: tuple[str, float] | None = None
        """Why the place is not known, and since when there have been pictures to find it in."""
        self._looked_back_s = -math.inf

    def rewind(self) -> None:
        """Forget the time, but not the scene."""
        self._time_s = self._looked_back_s = -math.inf
        self._segmenter.reset()
        if self._atlas:
            self._doubt = self._doubt[0] if self._doubt else "gap", math.inf

    def snapshot(self) -> dict[str, Array]:
        return {"to_scene": self.to_scene, **self._atlas.snapshot("keys"), **self._former.snapshot("former")}

    def restore(self, saved: Mapping[str, Array]) -> None:
        self._atlas.restore(saved, "keys")
        self._former.restore(saved, "former")
        if self._atlas:
            self.to_scene, self._doubt = saved["to_scene"], ("restart", math.inf)

    def look(self, image: Array, time_s: float) -> tuple[View, None]:
        view, step_s = View(grey(image), time_s), time_s - self._time_s
        if max(GAP_S, GAP_STEPS * self._step_s) < step_s < math.inf or image.ndim != self._channels:
            self.rewind()
        self._time_s, self._step_s, self._channels = time_s, step_s, image.ndim
        view.mask, to_before = self._segmenter.update(image, time_s)
        self._lap("segmentation")
        guess = self.to_scene @ _similarity(to_before, self._centre)
        sight = Sight.of(self._grid.sample(view.image), self._grid.sample(view.mask))
        pose = None if sight.blank else self._locate(sight, self._coarse(guess), time_s)
        if pose is not None:
            self.to_scene = self._grid.to_picture @ pose @ self._to_coarse
        elif self._atlas:
            self._doubt = self._doubt or ("view", math.inf)
        view.to_scene, view.adrift = self.to_scene, pose is None
        return view, None

    def _locate(self, sight: Sight, guess: Array, time_s: float) -> Array | None:
        last = self._coarse(self.to_scene)
        if not self._atlas:
            self._atlas.add(sight, last)
            self._events.append(Event("scene_started", time_s, {}))
            return last
        if self._former and time_s - self._looked_back_s >= LOOK_BACK_S:
            self._looked_back_s = time_s
            if (pose := self._former.recognise(sight, last, 1)) is not None:
                self._atlas, self._former = self._former, Atlas()
                return self._found(pose, "lost", time_s)
        if self._doubt is None:
            return self._atlas.follow(sight, guess)
        cause, since_s = self._doubt
        self._doubt = cause, min(since_s, time_s)
        pose = self._atlas.recognise(sight, last, TRIES)
        if pose is None and cause == "view":
            pose = self._atlas.follow(sight, last)
        if pose is not None:
            return self._found(pose, cause, time_s)
        if time_s - since_s < PATIENCE_S:
            return None
        self._former, self._atlas, self._doubt = self._former or self._atlas, Atlas(), None
        self._atlas.add(sight, last)
        self._segmenter.reset()
        self._events.append(Event("scene_lost", time_s, {"after": cause}))
        return last

    def _found(self, pose: Array, cause: str, time_s: float) -> Array:
        self._doubt = None
        if cause != "view":  # A few blurred frames shift nothing, and are marked as disturbed.
            to_scene = self._grid.to_picture @ pose @ self._to_coarse
            shift_px = math.dist(carried(self._centre, to_scene), carried(self._centre, self.to_scene))
            self._events.append(Event("scene_found", time_s, {"after": cause, "shift_px": shift_px}))
        return pose

    def _coarse(self, to_scene: Array) -> Array:
        return np.asarray(self._to_coarse @ to_scene @ self._grid.to_picture)


def _similarity(affine: Array, centre: Array) -> Array:
    """The nearest turn, zoom and shift, which agrees with it at the centre."""
    a, b = (affine[0, 0] + affine[1, 1]) / 2, (affine[1, 0] - affine[0, 1]) / 2
    matrix = np.array([[a, -b, 0], [b, a, 0], [0, 0, 1]])
    matrix[:2, 2] = carried(centre, affine) - carried(centre, matrix)
    return matrix
