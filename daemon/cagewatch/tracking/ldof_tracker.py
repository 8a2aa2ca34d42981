"""The brain-injury thesis's tracker: large-displacement flow carries a centre through a Kalman filter.

The thesis finds outliers with statistics of the true positions; here the filter's innovation does. Flow
cannot say where to begin, so the usual tracker gives each track its start, and a new one after a loss. It
never corrects a position.
"""

import math
from collections.abc import Callable

from cagewatch.arena import Arena
from cagewatch.motion.view import Grid, View
from cagewatch.tracking.assignment import GATE
from cagewatch.tracking.follower import Follower
from cagewatch.tracking.ldof_carrier import Carrier
from cagewatch.tracking.roster import COAST_S
from cagewatch.tracking.track import Track
from cagewatch.tracking.tracker import Tracker
from cagewatch.values import Animal, Array, State

ERROR = 0.02  # Body lengths: the standard deviation of one measurement.
ASTRAY = 1.0  # Body lengths. So far from where its animal is seen, a track is lost.
SLIP = 0.2  # Body lengths. The filter knows nothing of drift, so confidence falls with this distance too.
REGROWN = 1.3  # When the body proves so much longer or shorter, a track was begun on something else.
UNMEASURED = dict.fromkeys(
    ("nose_x_px", "nose_y_px", "tail_x_px", "tail_y_px", "heading_deg", "body_area", "body_width")
)


class FlowTrack:
    """One animal, from one start. Places and sizes are in cells of the follower's grid."""

    def __init__(self, view: View, origin: Track, follower: Follower) -> None:
        self._origin, self._body, self._grid = origin, follower.body, follower.grid
        self._length, self._time_s = self._body.length, view.time_s
        disc = origin.shape._replace(length=self._body.width, width=self._body.width)
        self.track = Track(disc, origin.coat, self._body, view.time_s)
        self.track.stir, self.track.state = origin.stir, origin.state
        self._carrier = Carrier(view, self._grid, complex(disc.x, disc.y), self._body)

    def began_with(self, origin: Track, grid: Grid) -> bool:
        """The animal, its size and the camera's place are still what they were taken for at the start."""
        same_size = 1 / REGROWN < self._body.length / self._length < REGROWN
        return origin is self._origin and grid is self._grid and same_size

    def follow(self, view: View) -> bool:
        """Take a frame, and say whether the animal is still held."""
        track, motion, length = self.track, self.track.motion, self._body.length
        motion.predict(view.time_s - self._time_s, length)
        self._time_s, error = view.time_s, ERROR * length
        place = self._carrier.measure(view, motion)
        if place is None or abs(place - complex(motion.x, motion.y)) > GATE * math.hypot(motion.doubt, error):
            track.state, track.shape = State.PREDICTED, track.expected()
        else:
            self._carrier.accept(view)
            motion.see(place.real, place.imag, error)
            track.see(track.shape._replace(x=place.real, y=place.imag), self._body, view.time_s)
            track.state = State.MERGED if self._origin.state is State.MERGED else State.SEEN
        gap = math.dist(track.shape[:2], self._origin.shape[:2]) / length
        track.misfit = (gap / SLIP) ** 2
        astray = self._origin.state is State.SEEN and gap > ASTRAY
        return view.time_s - track.seen_s <= COAST_S and not astray


class LdofTracker(Tracker):
    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        super().__init__(arena, width, height, lap)
        self._flowing: list[FlowTrack | None] = [None] * arena.listed

    def rewind(self) -> None:
        super().rewind()
        self._flowing = [None] * len(self._flowing)

    def update(self, view: View) -> None:
        super().update(view)
        if follower := self.follower:
            pairs = zip(self._flowing, follower.roster.places, strict=True)
            self._flowing = [_advanced(flowing, view, origin, follower) for flowing, origin in pairs]
            self._lap("flow")

    def report(self, view: View, to_scene: Array) -> tuple[Animal, ...]:
        if self.follower is None:
            return super().report(view, to_scene)
        tracks = (
            flowing.track if flowing else origin if origin and origin.lost else None
            for flowing, origin in zip(self._flowing, self.follower.roster.places, strict=True)
        )
        self._reporter.place(self.follower.grid, view.sway, to_scene)
        animals = self._reporter.describe(list(tracks), self.follower.body)
        return tuple(animal._replace(**UNMEASURED) for animal in animals)  # type: ignore[arg-type]


def _advanced(
    flowing: FlowTrack | None, view: View, origin: Track | None, follower: Follower
) -> FlowTrack | None:
    """A loss leaves one frame without a position, so that the leap to the new start is seen as one."""
    if origin is None or origin.lost:
        return None
    if flowing and flowing.began_with(origin, follower.grid):
        return flowing if flowing.follow(view) else None
    return None if origin.missed else FlowTrack(view, origin, follower)
