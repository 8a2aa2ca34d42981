"""The usual tracker of one arena: finds out what the animals look like, then has them followed."""

import math
from collections.abc import Callable, Mapping

from cagewatch.arena import Arena
from cagewatch.motion.view import IDENTITY, View, box_of
from cagewatch.tracking.checkpoint import restore_follower, snapshot_follower
from cagewatch.tracking.discovery import Discovery
from cagewatch.tracking.follower import Follower, is_due, layers_for
from cagewatch.tracking.interface import ArenaTracker
from cagewatch.tracking.report import Reporter
from cagewatch.tracking.sightings import NEW_GROUND, Sighting
from cagewatch.values import Animal, Array, Event, State

LOOK_S, IDLE_LOOK_S = 0.2, 1.0  # Between looks for animals: while there is something to learn, and later.
UPSET = 1.5  # A kind with so many times the support of the followed one replaces it.
STRANGERS = 2.5  # Recent looks with an animal of the other shade, before both shades are followed.
STRANGER_FADE = 0.9  # What such a look counts for beside the next.
SHORT_WALK, LONG_WALK = 2, 100.0  # Body lengths that prove an animal: with the looks' vote, and without.
SET_OFF = 0.5  # Body lengths. After so many, what stirs beside an animal is put down to it.
PART_AREA = 1.2  # Bodies: the most new ground that one animal covers between looks.
NARROWEST_PX = 8  # With less of it in the picture, an arena is out of it.


class Tracker(ArenaTracker):
    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        inside, self._reporter = arena.mask(width, height), Reporter(arena, width, height)
        self.events: list[Event] = []
        self.follower: Follower | None = None
        self._inside, self._region = inside, box_of(inside)
        self._discovery = Discovery(self._region, inside)
        self._animals, self._lap = arena.listed, lap
        self._looked_s = -math.inf
        self._strangers = 0.0
        self._restored = False
        self._lively = False  # Something is on the move that is not being followed.

    @property
    def sure(self) -> bool:
        """Every animal is held, and has walked far enough to show that it is one."""
        follower = self.follower
        if follower is None or not follower.roster.full or not follower.body.walked:
            return False
        least = min(track.travel for track in follower.roster.animals())
        return least > LONG_WALK or (least > SHORT_WALK and self._discovery.agrees(follower.body.is_like))

    @property
    def obscured(self) -> bool:
        return self.follower is not None and self.follower.scene.obscured

    def report(self, view: View, to_scene: Array) -> tuple[Animal, ...]:
        return self._reporter.report(self.follower, view.sway, to_scene)

    def silhouettes(self) -> list[Array | None]:
        return self._reporter.silhouettes()

    def pause(self, time_s: float) -> None:
        if self.follower is not None:
            self.follower.scene.end_visit(time_s)

    def rewind(self) -> None:
        self._looked_s = -math.inf
        self._discovery.place(self._region, self._inside)
        if self.follower is not None:
            self.follower.rewind(trusting=bool(self.follower.roster.animals()))
        self.events.clear()

    def snapshot(self) -> dict[str, Array]:
        return {} if self.follower is None else snapshot_follower(self.follower)

    def restore(self, saved: Mapping[str, Array]) -> None:
        self.follower = restore_follower(saved, self._animals, self.events, self._lap)
        self._restored = True

    def place(self, inside: Array) -> None:
        """Take the arena's mask anew. One that has been knocked out of the picture stays where it was."""
        if box_of(inside).narrowest >= NARROWEST_PX:
            self._inside, self._region = inside, box_of(inside)
        self._discovery.place(self._region, self._inside)

    def follow_camera(self, view: View, to_new: Array) -> None:
        if self.follower is not None:
            self.follower.move(view, to_new, self._region, self._inside)

    def update(self, view: View) -> None:
        if self.follower is not None:
            if self.follower.out_of_scale or self._restored:  # The arena may have been redrawn since.
                self._restored = False
                self.follow_camera(view, IDENTITY)
            self.follower.update(view)

    def reflect(self, view: View) -> None:
        if self.follower is not None:
            self.follower.reflect(view)
        period_s = LOOK_S if self._lively or not self._discovery.settled else IDLE_LOOK_S
        if is_due(self._looked_s, period_s, view.time_s):
            self._looked_s = view.time_s
            if not self.sure:
                self._discover(view)
                self._lap("floor")

    def _discover(self, view: View) -> None:
        discovery, follower = self._discovery, self.follower
        sightings = discovery.look(view, self._animals)
        if follower is not None:
            if follower.scene.visited(view.time_s) and follower.body.walked:
                # It may be a hand. Only the body of a paw that was taken for the animal has a say.
                sightings = [sighting for sighting in sightings if _surrounds(sighting, follower)]
            sightings = [sighting for sighting in sightings if not _is_part(sighting, follower)]
        self._lively = any(
            s.moved > NEW_GROUND and not (follower and _is_near(s, follower)) for s in sightings
        )
        if not sightings:
            return
        discovery.vote(sightings)
        kind = discovery.favourite()
        if follower is None or self._upsets(kind, follower):
            follower = Follower(
                *layers_for(kind, view, self._region, self._inside), self._animals, self.events, self._lap
            )
            self.follower = follower
        self._strangers = STRANGER_FADE * self._strangers + any(_is_stranger(s, follower) for s in sightings)
        follower.body.mixed |= self._strangers > STRANGERS
        follower.reveal(view, [sighting for sighting in sightings if follower.body.is_like(sighting)])

    def _upsets(self, kind: Sighting, follower: Follower) -> bool:
        body, discovery = follower.body, self._discovery
        alive = body.walked or any(track.travel and not track.lost for track in follower.roster.animals())
        if body.is_like(kind) or _is_stranger(kind, follower) or (alive and not discovery.roams(kind)):
            return False
        return discovery.support(kind.sign, kind.area) > UPSET * discovery.support(body.sign, body.area_px)


def _is_near(sighting: Sighting, follower: Follower, travel: float = 0.0) -> bool:
    """Whether an animal that has walked at least so far is beside it."""
    shape, _ = sighting.on(follower.grid)
    reach = follower.body.length + shape.length / 2
    return any(
        t.travel >= travel and math.dist(shape[:2], t.shape[:2]) < reach for t in follower.roster.animals()
    )


def _surrounds(sighting: Sighting, follower: Follower) -> bool:
    """Whether an animal is plain to see within it, as none is under a hand."""
    shape, _ = sighting.on(follower.grid)
    seen = (track for track in follower.roster.animals() if track.state is State.SEEN)
    return sighting.sign == follower.body.sign and any(shape.holds(*track.shape[:2]) for track in seen)


def _is_part(sighting: Sighting, follower: Follower) -> bool:
    """Beside a walking animal, what is no more than it could move is its paw, or it and a toy as one."""
    body = follower.body
    small = sighting.moved * sighting.area < PART_AREA * body.area_px
    casts_it = sighting.sign != body.sign and sighting.area > body.area_px  # A shadow is being followed.
    return small and not casts_it and not body.is_like(sighting) and _is_near(sighting, follower, SET_OFF)


def _is_stranger(sighting: Sighting, follower: Follower) -> bool:
    """A missing animal of the other shade: of the right size, on the move, and nobody's shadow."""
    body, roster = follower.body, follower.roster
    if roster.full or not roster.walkers():
        return False
    apart = sighting.moved > NEW_GROUND and not _is_near(sighting, follower)
    return apart and sighting.is_like(-body.sign, body.area_px)
