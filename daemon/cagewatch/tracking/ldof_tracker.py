"""The brain-injury thesis's tracker: large-displacement flow carries a centre, and a Kalman filter smooths it.

The thesis finds outliers with statistics of the true positions; here the filter's innovation does. Discovery
gives a track its start, and a new one when it has lost the animal. It never corrects a track that holds.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from cagewatch.arena import Arena
from cagewatch.motion.view import Grid, View, box_of, box_of_shape
from cagewatch.tracking.assignment import GATE
from cagewatch.tracking.body import Body
from cagewatch.tracking.discovery import Discovery
from cagewatch.tracking.follower import is_due
from cagewatch.tracking.interface import ArenaTracker
from cagewatch.tracking.ldof_carrier import Carrier
from cagewatch.tracking.report import Reporter
from cagewatch.tracking.shapes import Ellipse, mask_on
from cagewatch.tracking.sightings import NEW_GROUND, Sighting, find_sightings
from cagewatch.tracking.track import Track
from cagewatch.tracking.tracker import LOOK_S, UPSET
from cagewatch.values import Animal, Array, Event, State

ERROR = 0.02  # Body lengths: the standard deviation of one measurement.
COAST_S = 0.6  # For so long, the prediction stands in for measurements that are missing or outliers.
TOUCH, APART = (
    0.5,
    0.75,
)  # Body lengths: centres that may be on one animal, and an animal that no track is on.
IDLE_S = 1.0  # A track that has lain for so long while an animal walks without one is on something else.
UNMEASURED = dict.fromkeys(
    ("nose_x_px", "nose_y_px", "tail_x_px", "tail_y_px", "heading_deg", "body_area", "body_width")
)


class LdofTracker(ArenaTracker):
    """Places and sizes are in the pixels of the view's anchor."""

    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        self.events: list[Event] = []
        self._lap, self._reporter = lap, Reporter(arena, width, height)
        self._pixels = Grid(box_of_shape((height, width)), 1)
        self._inside = arena.mask(width, height)
        self._region = box_of(self._inside)
        self._discovery = Discovery(self._region, self._inside)
        self._body: Body | None = None
        self._proven = False  # Such bodies have walked, so one that sleeps is not given up for a flicker.
        self._tracks: list[Track | None] = [None] * arena.animals
        self.rewind()

    @property
    def sure(self) -> bool:
        return self._body is not None and self._discovery.agrees(self._body.is_like)

    def rewind(self) -> None:
        self._tracks = [None] * len(self._tracks)
        self._carriers: dict[int, Carrier] = {}
        self._time_s = self._looked_s = -math.inf
        self._discovery.place(self._region, self._inside)

    def place(self, inside: Array) -> None:
        if box_of(inside).narrowest >= 8:
            self._inside, self._region = inside, box_of(inside)
        self._discovery.place(self._region, self._inside)

    def follow_camera(self, view: View, to_new: Array) -> None:
        for number, track in enumerate(self._tracks):
            if track and self._body:
                track.move(to_new)
                self._carriers[number] = Carrier(view, self._region, _centre(track.shape), self._body)

    def snapshot(self) -> dict[str, Array]:
        return {"sign": np.array(self._body.sign), "body": self._body.snapshot()} if self._body else {}

    def restore(self, saved: Mapping[str, Array]) -> None:
        self._body = Body(int(saved["sign"]), 1)
        self._body.restore(saved["body"], walked=False)
        self._proven = True

    def update(self, view: View) -> None:
        step_s, self._time_s = view.time_s - self._time_s, view.time_s
        if body := self._body:
            held = [track for track in self._tracks if track]
            for number, track in enumerate(self._tracks):
                if track and not self._follow(view, track, self._carriers[number], body, step_s):
                    self._tracks[number] = None
            self._lap("flow")
            # An animal at rest is looked for only where it is known to be: at a start, or beside a loss.
            lost = [track for track in held if track not in self._tracks]
            if lost or math.isinf(step_s):
                for sighting in self._resting(view, body):
                    if not lost or _gap(sighting.ellipse, lost) < body.length:
                        self._start(view, sighting, body, walking=False)
        if is_due(self._looked_s, LOOK_S, view.time_s):
            self._looked_s = view.time_s
            self._discover(view)
            self._lap("floor")

    def report(self, view: View, to_scene: Array) -> tuple[Animal, ...]:
        self._reporter.place(self._pixels, view.sway, to_scene)
        animals = self._reporter.describe(self._tracks, self._body)
        return tuple(animal._replace(**UNMEASURED) for animal in animals)  # type: ignore[arg-type]

    def silhouettes(self) -> list[Array | None]:
        """Discs as wide as the body, since flow knows no outline."""
        return self._reporter.silhouettes()

    def _follow(self, view: View, track: Track, carrier: Carrier, body: Body, step_s: float) -> bool:
        """Whether the track still has a position."""
        motion, error = track.motion, ERROR * body.length
        motion.predict(step_s, body.length)
        place = carrier.measure(view, motion)
        gate = GATE * math.hypot(motion.doubt, error)
        if place is None or abs(place - complex(motion.x, motion.y)) > gate or not self._holds(place):
            track.state, track.shape = State.PREDICTED, track.expected()
            return view.time_s - track.seen_s <= COAST_S and self._holds(_centre(track.shape))
        carrier.accept(view)
        motion.see(place.real, place.imag, error)
        track.see(track.shape._replace(x=place.real, y=place.imag), body, view.time_s)
        others = [other for other in self._tracks if other and other is not track]
        track.state = State.MERGED if _gap(track.shape, others) < TOUCH * body.length else State.SEEN
        return True

    def _holds(self, place: complex) -> bool:
        x, y, (height, width) = round(place.real), round(place.imag), self._inside.shape
        return 0 <= x < width and 0 <= y < height and bool(self._inside[y, x])

    def _discover(self, view: View) -> None:
        if not (sightings := self._discovery.look(view, len(self._tracks))):
            return
        self._discovery.vote(sightings)
        kind, body = self._discovery.favourite(), self._body
        if body is None or self._upsets(kind, body):
            body = self._body = Body(kind.sign, 1)
            body.glimpse(kind)
            self._tracks = [None] * len(self._tracks)
        self._proven = self._proven or self._discovery.roams(kind)
        for sighting in filter(body.is_like, sightings):
            body.glimpse(sighting)
            self._start(view, sighting, body, walking=sighting.moved > NEW_GROUND)

    def _upsets(self, kind: Sighting, body: Body) -> bool:
        discovery = self._discovery
        if body.is_like(kind) or (self._proven and not discovery.roams(kind)):
            return False
        return discovery.support(kind.sign, kind.area) > UPSET * discovery.support(body.sign, body.area)

    def _resting(self, view: View, body: Body) -> list[Sighting]:
        """What looks like the animals, as if all of the arena had just changed towards their shade."""
        grid = self._discovery.grid
        size = mask_on(grid, self._inside) // 255 * min(round(body.contrast), 255)
        found = find_sightings(
            view.whole(grid), np.full(grid.shape, body.sign), size, grid, len(self._tracks) + 2
        )
        return [sighting for sighting in found if body.is_like(sighting)]

    def _start(self, view: View, sighting: Sighting, body: Body, walking: bool) -> None:
        """Put a track on an animal that has none: a spare one or, if it walks, the one that is least sure."""
        shape = sighting.ellipse._replace(length=body.width, width=body.width)
        if _gap(shape, [track for track in self._tracks if track]) < APART * body.length:
            return
        spare = [number for number, track in enumerate(self._tracks) if track is None]
        if walking:
            doubtful = (
                (track.state is State.SEEN, track.strode_s, number)
                for number, track in enumerate(self._tracks)
                if track and (track.state is not State.SEEN or view.time_s - track.strode_s > IDLE_S)
            )
            spare += [number for *_, number in sorted(doubtful)]
        if spare:
            self._tracks[spare[0]] = Track(shape, sighting.coat, body, view.time_s)
            self._carriers[spare[0]] = Carrier(view, self._region, _centre(shape), body)


def _centre(shape: Ellipse) -> complex:
    return complex(shape.x, shape.y)


def _gap(shape: Ellipse, tracks: list[Track]) -> float:
    return min((math.dist(shape[:2], track.shape[:2]) for track in tracks), default=math.inf)
