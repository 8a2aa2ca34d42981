"""Pictures of differing sizes, each cropped round a worm, centred on a common canvas."""

from collections.abc import Sequence

import numpy as np

from cagewatch.values import Array, Event, Observation

XS, YS = ("x_px", "nose_x_px", "tail_x_px"), ("y_px", "nose_y_px", "tail_y_px")


class Canvas:
    """Large enough for all of `shapes`: the height and width of each picture, `1 / fps` apart."""

    def __init__(self, shapes: Sequence[tuple[int, int]], fps: float) -> None:
        self.height, self.width = map(max, zip(*shapes, strict=True))
        self._shapes, self._fps = shapes, fps

    def holding(self, image: Array) -> Array:
        """Round the picture lies the usual level of its border, so that no edge looks like a body."""
        height, width = image.shape[:2]
        left, top = self._corner(height, width)
        border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
        canvas = np.full((self.height, self.width, *image.shape[2:]), np.median(border, axis=0), image.dtype)
        canvas[top : top + height, left : left + width] = image
        return canvas

    def corner_at(self, time_s: float) -> tuple[int, int]:
        """Where the picture of this time has its left and top. The folder may play in a loop."""
        return self._corner(*self._shapes[round(time_s * self._fps) % len(self._shapes)])

    def in_own_pixels(self, observation: Observation) -> Observation:
        return off_canvas(observation, *self.corner_at(observation.time_s))

    def _corner(self, height: int, width: int) -> tuple[int, int]:
        return (self.width - width) // 2, (self.height - height) // 2


def off_canvas(observation: Observation, left: int, top: int) -> Observation:
    """In the picture's own pixels. The shift leads back, so that a change of crop is not taken for travel."""
    if not (left or top):
        return observation
    corner = dict.fromkeys(XS, left) | dict.fromkeys(YS, top)

    def moved(places: dict[str, float | None]) -> dict[str, float]:
        return {name: at - by for name, by in corner.items() if (at := places.get(name)) is not None}

    shift = {"shift_x_px": float(-left), "shift_y_px": float(-top)}
    return observation._replace(
        animals=tuple(
            each if each.x_px is None else each._replace(**moved(each._asdict()), **shift)  # type: ignore[arg-type]
            for each in observation.animals
        ),
        midlines=tuple(m._replace(points_px=m.points_px - (left, top)) for m in observation.midlines),
        events=tuple(Event(*e[:2], {**e.data, **moved({**e.data})}) for e in observation.events),
    )
