"""Makes previews in a worker. Tracking only copies the frame; another thread shrinks and encodes it."""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from queue import Full, Queue
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely

from cagewatch.config import Config
from cagewatch.formats.records import animal_cells
from cagewatch.motion.view import carried, grey, shrink
from cagewatch.outlines import Outline
from cagewatch.pipeline import Pipeline
from cagewatch.service.reports import Previewed
from cagewatch.service.ring import Token
from cagewatch.tracking.report import Placing
from cagewatch.values import Animal, Array, Midline, Observation
from cagewatch_client.protocol import PREVIEW_SIZES

LONGEST_SIDE_PX = {"small": 320, "large": 960}
JPEG_QUALITY = 75
TOLERANCE_PX = 0.5  # By which an outline is simplified.
MOST_WAITING = 8  # Frames. Further ones get no preview.
OF_ANIMAL = ("animal", "state", "x_px", "y_px", "nose_x_px", "nose_y_px", "heading_deg")


class Plan:
    """The shapes that are drawn on one camera's first picture."""

    def __init__(self, config: Config, camera: str) -> None:
        self._arenas, self._behavior = config.arenas_of(camera), config.behavior_of(camera)
        self.moving = config.method_of(camera).moving
        self._placed: tuple[list[float], list[dict[str, Any]]] = [], []

    def in_frame(self, to_first: Array, width: int, height: int) -> list[dict[str, Any]]:
        """For each arena, its shapes where the camera's movement has taken them."""
        if (key := [*to_first.flat, width, height]) != self._placed[0]:
            matrix, whole = np.linalg.inv(to_first), Outline.rectangle(0, 0, width, height)
            if self.moving:  # An arena without an outline is then all that is in view.
                whole = Outline(tuple(map(tuple, carried(whole.corners, to_first))))

            def line(shape: shapely.Geometry) -> list[list[float]]:
                return _listed(carried(_one_line(shapely.simplify(shape, TOLERANCE_PX)), matrix))

            shapes = []
            for arena in self._arenas:
                floor, zones = _area(arena.outline or whole), self._behavior[arena.name].measures.zones
                shapes.append(
                    {
                        "outline": line(floor),
                        "exclude": [line(_area(each)) for each in arena.exclude],
                        "zones": {zone.name: line(zone.shape.intersection(floor)) for zone in zones},
                    }
                )
            self._placed = key, shapes
        return self._placed[1]


class Exposure(NamedTuple):
    """All that is needed of a frame, once the pipeline has gone on."""

    camera: str
    sizes: list[str]
    plan: Plan
    token: Token
    image: Array
    observations: list[Observation]
    silhouettes: list[list[Array | None]]
    to_first: Array


class Darkroom:
    """A thread runs `develop`."""

    def __init__(self, send: Callable[[Previewed], None]) -> None:
        self._send = send
        self._shots: Queue[Exposure] = Queue(MOST_WAITING)

    def offer(self, shot: Exposure) -> None:
        with suppress(Full):
            self._shots.put_nowait(shot)

    def develop(self) -> None:
        while True:
            shot = self._shots.get()
            body = _body(shot)
            for size in shot.sizes:
                jpeg = _jpeg(grey(shot.image), LONGEST_SIDE_PX[size])
                self._send(Previewed(shot.camera, {**body, "size": size, "jpeg": jpeg}))


class Shutter:
    """Takes one camera's shots when they are due."""

    def __init__(self, config: Config, camera: str, darkroom: Darkroom) -> None:
        self._camera, self._plan, self._darkroom = camera, Plan(config, camera), darkroom
        self._phase = random.random()  # So that many cameras take turns.
        self._turns: dict[str, int] = {}

    def look(
        self,
        periods_s: Sequence[float],
        token: Token,
        image: Array,
        observations: list[Observation],
        pipeline: Pipeline,
    ) -> None:
        """`periods_s` has one for each size, which is 0 if nobody watches."""
        now_s, before = time.monotonic(), self._turns
        self._turns = {
            size: math.floor(now_s / period_s + self._phase)
            for size, period_s in zip(PREVIEW_SIZES, periods_s, strict=True)
            if period_s
        }
        if sizes := [size for size, turn in self._turns.items() if turn != before.get(size)]:
            seen = (
                pipeline.guess() if pipeline.late else observations,
                pipeline.silhouettes(),
                pipeline.to_first,
            )
            self._darkroom.offer(Exposure(self._camera, sizes, self._plan, token, image.copy(), *seen))


def _body(shot: Exposure) -> dict[str, Any]:
    token = shot.token
    shapes = shot.plan.in_frame(shot.to_first, token.width, token.height)
    in_frame = partial(_moved, np.linalg.inv(shot.to_first) if shot.plan.moving else None)
    return {
        "time": token.utc_s,
        "camera": shot.camera,
        "frame": token.frame,
        "width": token.width,
        "height": token.height,
        "to_first": shot.to_first[:2].astype(float).ravel().tolist(),
        "arenas": [
            {
                "arena": seen.arena,
                **drawn,
                "disturbed": bool(seen.disturbed),
                "animals": [*map(_animal, map(in_frame, seen.animals), silhouettes, _midlines(seen))],
            }
            for seen, drawn, silhouettes in zip(shot.observations, shapes, shot.silhouettes, strict=True)
        ],
    }


def _moved(matrix: Array | None, animal: Animal) -> Animal:
    """What a preview shows of an animal, from the scene to the frame."""
    if matrix is None or animal.x_px is None or animal.heading_deg is None:
        return animal
    places = (animal.x_px, animal.y_px), (animal.nose_x_px, animal.nose_y_px)
    (x, y), (nose_x, nose_y) = carried(np.array(places), matrix).tolist()
    heading_deg = Placing(matrix).heading_deg(math.radians(animal.heading_deg))
    return animal._replace(x_px=x, y_px=y, nose_x_px=nose_x, nose_y_px=nose_y, heading_deg=heading_deg)


def _midlines(seen: Observation) -> Iterable[Midline | None]:
    return map({each.animal: each for each in seen.midlines}.get, (each.animal for each in seen.animals))


def _animal(animal: Animal, silhouette: Array | None, midline: Midline | None) -> dict[str, Any]:
    cells = dict(zip(Animal._fields, animal_cells(animal), strict=True))
    outline = [] if silhouette is None else _listed(cv2.approxPolyDP(silhouette, TOLERANCE_PX, closed=True))
    worm = {"midline_px": _listed(midline.points_px)} if midline else {}
    return {**{name: cells[name] for name in OF_ANIMAL}, "outline": outline, **worm}


def _jpeg(image: Array, longest_px: int) -> bytes:
    """Halving is quick and does not alias, and what then remains is mild enough for interpolation."""
    image = shrink(image, 1 << max(int(math.log2(max(image.shape) / longest_px)), 0))
    if (scale := longest_px / max(image.shape)) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()


def _listed(corners: Array) -> list[list[float]]:
    listed: list[list[float]] = corners.reshape(-1, 2).astype(float).round(1).tolist()
    return listed


def _area(outline: Outline) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(outline.corners))


def _one_line(shape: shapely.Geometry) -> Array:
    """Its holes and other parts are joined on by a line that goes there and back, so it fills rightly."""
    rings = [*map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shape)))]
    joined = [*rings[:1], *(np.concatenate([ring, rings[0][:1]]) for ring in rings[1:])]
    return np.concatenate([np.empty((0, 2)), *joined])
