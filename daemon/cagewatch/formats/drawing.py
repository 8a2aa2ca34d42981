"""Draws arenas and animals on a picture."""

from collections import defaultdict, deque
from collections.abc import Sequence

import cv2
import numpy as np

from cagewatch.arena import Arena
from cagewatch.motion.view import carried
from cagewatch.outlines import Point
from cagewatch.values import Animal, Array, Frame, Midline, Observation, State

Colour = tuple[int, int, int]
Pixel = tuple[int, int]

# Blue, green, red. One for each of up to ten animals.
COLOURS: tuple[Colour, ...] = (
    (0, 159, 255), (255, 190, 70), (115, 220, 0), (66, 240, 240), (220, 110, 255),
    (60, 60, 255), (255, 110, 60), (230, 255, 130), (150, 200, 255), (255, 160, 200),
)  # fmt: skip
BORDER: Colour = (120, 255, 120)
EXCLUDED: Colour = (80, 80, 255)
TINT = (0, 30, 90, 0)
TRAIL_S = 2.0
FINE_BITS = 4  # Of a pixel, so that a small worm's midline is smooth.


def draw_arenas(image: Array, arenas: Sequence[Arena], to_frame: Array | None = None) -> Array:
    """A colour copy of a picture, with each arena's outline, name and exclusions.

    `to_frame`, here and below, leads from the scene to the picture of a camera that moves.
    """
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    for arena in arenas:
        for excluded in arena.exclude:
            _line(canvas, _pixels(excluded.corners, to_frame), EXCLUDED, closed=True)
        if arena.outline:
            _line(canvas, corners := _pixels(arena.outline.corners, to_frame), BORDER, closed=True)
            x, y = min(corners, key=sum)
            _label(canvas, arena.name, (x + 4, y + 16), BORDER)
    return canvas


def draw_mask(index: int, frame: Frame, mask: Array) -> Array:
    canvas = draw_arenas(frame.image, ())
    cv2.add(canvas, TINT, canvas, mask)  # type: ignore[call-overload, unused-ignore]
    cv2.drawContours(
        canvas, cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, COLOURS[0]
    )
    _caption(canvas, index, frame)
    return canvas


class TrackDrawing:
    """Draws frame after frame, and remembers each animal's recent path."""

    def __init__(self, arenas: Sequence[Arena]) -> None:
        self._arenas = arenas
        self._trails: defaultdict[tuple[str, int], deque[tuple[float, Point]]] = defaultdict(deque)

    def draw(
        self, index: int, frame: Frame, observations: Sequence[Observation], to_frame: Array | None = None
    ) -> Array:
        canvas = draw_arenas(frame.image, self._arenas, to_frame)
        for observation in observations:
            midlines = {each.animal: each for each in observation.midlines}
            for animal in observation.animals:
                if midline := midlines.get(animal.animal):
                    _draw_worm(canvas, animal, midline)
                elif not self._arenas[0].worms:
                    self._draw_animal(canvas, observation, animal, to_frame)
        _caption(canvas, index, frame, "  disturbed" if any(each.disturbed for each in observations) else "")
        return canvas

    def _draw_animal(
        self, canvas: Array, observation: Observation, animal: Animal, to_frame: Array | None
    ) -> None:
        trail, colour = self._trails[observation.arena, animal.animal], COLOURS[animal.animal % len(COLOURS)]
        place = _point(animal.x_px, animal.y_px)
        if place is None:
            trail.clear()
            return
        trail.append((observation.time_s, place))
        while trail[0][0] < observation.time_s - TRAIL_S:
            trail.popleft()
        _line(canvas, path := _pixels([place for _, place in trail], to_frame), colour)
        nose, tail = _point(animal.nose_x_px, animal.nose_y_px), _point(animal.tail_x_px, animal.tail_y_px)
        if nose and tail:
            start, tip = _pixels((tail, nose), to_frame)
            cv2.arrowedLine(canvas, start, tip, colour, 2, cv2.LINE_AA, tipLength=0.2)
        centre, seen = path[-1], animal.state == State.SEEN
        cv2.circle(canvas, centre, 4, colour, cv2.FILLED if seen else 1, cv2.LINE_AA)
        text = str(animal.animal) if seen else f"{animal.animal} {animal.state}"
        _label(canvas, text, (centre[0] + 10, centre[1] - 10), colour)


def _draw_worm(canvas: Array, animal: Animal, midline: Midline) -> None:
    """The dot on its head is hollow unless it is seen alone."""
    colour, seen = COLOURS[animal.animal % len(COLOURS)], animal.state == State.SEEN
    fine = np.rint(midline.points_px * (1 << FINE_BITS)).astype(np.int32)
    radius = round(max(midline.widths_px.max() / 3, 2) * (1 << FINE_BITS))
    cv2.polylines(canvas, [fine], False, colour, 1, cv2.LINE_AA, FINE_BITS)
    cv2.circle(canvas, fine[0].tolist(), radius, colour, cv2.FILLED if seen else 1, cv2.LINE_AA, FINE_BITS)
    x, y = _pixels([midline.points_px[0]], None)[0]
    _label(canvas, str(animal.animal), (x + 6, y - 6), colour)


def _point(x: float | None, y: float | None) -> Point | None:
    return None if x is None or y is None else (x, y)


def _pixels(points: Sequence[Point], to_frame: Array | None) -> list[Pixel]:
    placed = points if to_frame is None else carried(points, to_frame).tolist()
    return [(round(x), round(y)) for x, y in placed]


def _caption(canvas: Array, index: int, frame: Frame, remark: str = "") -> None:
    _label(canvas, f"frame {index}  {frame.time_s:.2f} s{remark}", (6, len(canvas) - 8), (255, 255, 255))


def _line(canvas: Array, points: Sequence[tuple[float, float]], colour: Colour, closed: bool = False) -> None:
    cv2.polylines(canvas, [np.rint(points).astype(np.int32)], closed, colour, 1, cv2.LINE_AA)


def _label(canvas: Array, text: str, place: Pixel, colour: Colour) -> None:
    """With a shadow, so that it reads on a light floor and on a dark one."""
    for shift, ink in ((1, (0, 0, 0)), (0, colour)):
        corner = (place[0] + shift, place[1] + shift)
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, 1, cv2.LINE_AA)
