"""Follows the animals of one arena from frame to frame, once their kind is known."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cagewatch.motion.trajectories import LONGEST_STEP_S
from cagewatch.motion.view import Box, Grid, View
from cagewatch.tracking.assignment import assign
from cagewatch.tracking.axis import Cues
from cagewatch.tracking.body import Body
from cagewatch.tracking.floor import Floor
from cagewatch.tracking.flow import Flow
from cagewatch.tracking.identity import Identities, looks
from cagewatch.tracking.measuring import measure
from cagewatch.tracking.roster import Roster
from cagewatch.tracking.scene import Scene
from cagewatch.tracking.shapes import Blob, mask_on
from cagewatch.tracking.sightings import NEW_GROUND, Sighting
from cagewatch.tracking.silhouettes import find_blobs, is_ghost
from cagewatch.tracking.track import Track
from cagewatch.tracking.windows import Windows
from cagewatch.values import Array, Event

WIDTH_CELLS = 8  # A body is at least this many cells wide, and less than twice as many.
SURVEY_S, SEARCH_S = 0.5, 0.1  # Between looks at the whole arena: with all animals held, and without.
CALM_SURVEY_S = 1.0  # And while all are plain to see. A jolt or a miss has it surveyed at once in any case.
SURVEY_CELLS, LONGEST_SURVEY_S = 100_000, 2.0  # A larger grid waits longer in proportion, up to so long.
CALM_S, BUSY_S = 0.2, 0.1  # Between close looks at the animals: while all are plain to see, and otherwise.
CALM_FLOW_S = 0.3  # Flow is the dearest stage, and adds least while every animal is plain to see.
AGES_S = 60.0  # A longer step between frames is no different.
JITTER_S = 0.004  # Of time stamps. A task that is all but due is due.
COARSE, FINE = 0.75, 2.5  # Of WIDTH_CELLS: a body this narrow or this wide needs another grid.
ENCLOSED = 0.8  # The share of floor round something that stirs on the spot, for it to count as alive.
TAIL_REACH = 0.5  # Body lengths round a silhouette in which its tail is looked for.
TAIL_NOISE = 0.02  # Of the contrast: the least noise assumed there, as compression may leave none.
RECOGNISABLE = 0.5  # The least wholeness at which an animal's looks are noted.


def is_due(last_s: float, period_s: float, now: float) -> bool:
    return now - last_s >= period_s - JITTER_S


def step_for(width_px: float) -> int:
    return 1 << max(int(math.log2(width_px / WIDTH_CELLS)), 0)


def layers_for(kind: Sighting, view: View, region: Box, inside: Array) -> tuple[Grid, Body, Floor]:
    """A grid fine enough for this kind of animal, and first guesses at its body and at the floor."""
    grid = Grid(region, step_for(kind.ellipse.width))
    body = Body(kind.sign, grid.step)
    body.glimpse(kind)
    return grid, body, Floor(view.whole(grid), mask_on(grid, inside))


class Follower:
    """Works in a window round each animal, and on the whole arena now and then or when in doubt."""

    def __init__(
        self,
        grid: Grid,
        body: Body,
        floor: Floor,
        animals: int,
        events: list[Event],
        lap: Callable[[str], None],
    ) -> None:
        self.grid, self.body, self.floor, self.cues = grid, body, floor, Cues()
        self._animals, self._events, self._lap = animals, events, lap
        self.rewind(trusting=False)

    @property
    def out_of_scale(self) -> bool:
        too_coarse = self.body.width < COARSE * WIDTH_CELLS and self.grid.step > 1
        return too_coarse or self.body.width > FINE * WIDTH_CELLS

    def rewind(self, trusting: bool) -> None:
        """Forget the tracks and the time, but not the floor or the body."""
        self.roster = Roster(self._animals, self.body, trusting)
        self.scene = Scene(self.floor, self.body, self._events)
        self.identities = Identities(self._animals, self._events)
        self._flow = Flow(self._animals + 1, self.body, self._lap)
        self._time_s = self._surveyed_s = self._learned_s = self._weighed_s = self._sampled_s = -math.inf
        self._step_s = 0.0
        self._windows = Windows(self.grid, self.floor, self.body)
        self.scene.expect([])

    def move(self, view: View, to_new: Array, region: Box, inside: Array) -> None:
        """Lay the grid anew: the camera rests in another place, or the body is not the size it seemed."""
        grid = Grid(region, step_for(self.body.width * self.grid.step))
        matrix = np.linalg.inv(grid.to_picture) @ to_new @ self.grid.to_picture
        self.grid = grid
        self.body.rescale(grid.step)
        self.floor.move(np.linalg.inv(matrix), view.whole(grid), mask_on(grid, inside))
        self._flow = Flow(self._animals + 1, self.body, self._lap)
        for track in self.roster.tracks():
            track.move(matrix)
        self.scene.regrid(self.roster.animals())
        self._surveyed_s = -math.inf

    def reveal(self, view: View, sightings: Sequence[Sighting]) -> None:
        """Take these animals out of the floor, where they lie if they were still when it was learned."""
        picture, body = view.whole(self.grid, self.floor.image), self.body
        for sighting in sightings:
            shape, outline = sighting.on(self.grid)
            if self.roster.has_room(shape.x, shape.y):
                self.floor.reveal(picture, outline, sighting.sign)
                self._surveyed_s = -math.inf
            if not body.walked and sighting.sign == body.sign:
                body.glimpse(sighting)
            if (
                sighting.moved < NEW_GROUND
                and sighting.enclosed > ENCLOSED
                and not self.scene.unsettled(view.time_s)
            ):
                for track in self.roster.candidates:
                    track.fidgets += track.shape.holds(shape.x, shape.y)
        self.scene.expect(self.roster.animals())

    def update(self, view: View) -> None:
        """Find the animals in this frame."""
        now, roster, body = view.time_s, self.roster, self.body
        step_s, self._time_s = min(now - self._time_s, AGES_S), now
        self._step_s, active = step_s, roster.active()
        for track in active:
            track.predict(body, step_s)
        self._lap("kalman")
        due = is_due(self._surveyed_s, SEARCH_S, now) and is_due(self._surveyed_s, self._survey_s(), now)
        blobs = None if due or view.jolted or self.scene.unsettled(now) else self._windows.look(view, active)
        if blobs is None or not self._take(blobs, now, step_s, everywhere=False):
            self._take(self._survey(view), now, step_s, everywhere=True)
        if step_s > BUSY_S:  # Continuity is then of little help, so this frame needs its own cues.
            self._study(view)

    def reflect(self, view: View) -> None:
        """Learn from this frame whatever only later frames need."""
        now, roster = view.time_s, self.roster
        calm = roster.calm
        # At some frame rates, waiting for one more frame would be too long for the points.
        flow_s = min(CALM_FLOW_S if calm else BUSY_S, LONGEST_STEP_S - self._step_s)
        if is_due(self._flow.time_s, flow_s, now) and (active := roster.active()):
            self._flow.follow(view.whole(self.grid, self.floor.image), now, active, self.body)
        if is_due(self._weighed_s, CALM_S if calm else BUSY_S, now):
            self._study(view)
        if self._surveyed_s == now and is_due(self._learned_s, SEARCH_S, now):
            picture = view.whole(self.grid, self.floor.image)
            for furniture in roster.dismiss():
                self.floor.absorb(picture, furniture)
            self.scene.learn(picture, now, now - self._learned_s, roster.protected(now))
            self._learned_s = now
            self._lap("floor")

    def _survey_s(self) -> float:
        if not self.roster.full:
            return SEARCH_S
        by_size_s = min(SURVEY_S * self.floor.image.size / SURVEY_CELLS, LONGEST_SURVEY_S)
        return max(by_size_s, CALM_SURVEY_S if self.roster.calm else SURVEY_S)

    def _survey(self, view: View) -> list[Blob]:
        floor, scene = self.floor, self.scene
        picture, self._surveyed_s = view.whole(self.grid, floor.image), view.time_s
        self._windows = Windows(self.grid, floor, self.body)
        scene.inspect(picture, view.time_s, self.roster.tracks())
        self._lap("floor")
        blobs = [] if scene.blank else find_blobs(picture, floor.box, floor, self.body, scene.intruder)
        # Beside an intruder, only an animal that was in sight a frame ago can be told from it.
        held = [track.expected() for track in self.roster.animals() if not track.missed]
        blobs = [b for b in blobs if scene.is_clear(b) or any(shape.holds(*b.ellipse[:2]) for shape in held)]
        return [blob for blob in blobs if not is_ghost(blob, picture, floor, self.body)]

    def _take(self, blobs: list[Blob], now: float, step_s: float, everywhere: bool) -> bool:
        """Update the tracks from the blobs; or decline, if an animal may be beyond the windows."""
        roster, body, settled = self.roster, self.body, not self.scene.unsettled(now)
        held, missed, spare = assign(roster.animals(), blobs, body, share=True, leaps=everywhere and settled)
        if not everywhere and not all(track.lost for track in missed):
            return False
        tried, failed, spare = assign(roster.candidates, spare, body, share=False, leaps=False)
        self._lap("silhouette")
        for blob, tracks in held + tried:
            measure(tracks, blob, body, self.floor, now, step_s)
            if len(tracks) == 1 and settled:
                self._sample(tracks[0], blob, now)
        roster.review(missed, failed, spare, now, step_s, settled)
        if self._animals > 1:
            self.identities.watch(roster.places, held, now)
        self._lap("kalman")
        return True

    def _sample(self, track: Track, blob: Blob, now: float) -> None:
        """The body is learned stride by stride, so that hours curled up asleep do not shrink it."""
        early = not self.body.walked and is_due(self._sampled_s, CALM_S, now)
        if (track.strode or early) and self.roster.vouches_for(track):
            self._sampled_s = now
            self.body.learn(blob, walking=track.strode > 0)

    def _study(self, view: View) -> None:
        """Look closely at each animal: does it stir, which end is its head, and which animal is it?"""
        now, floor, body, places = view.time_s, self.floor, self.body, self.roster.places
        self._weighed_s = now
        for track in self.roster.active():
            if self.scene.unsettled(now) or track.missed:
                track.stir.forget()
            elif track in places:
                crop = partial(view.crop, self.grid, fill=floor.image)
                track.stir.look(now, crop, floor.box, floor.noise, body, track.shape)
            axis, blob = track.axis, track.blob
            cues: tuple[float, ...] = ()
            if blob is not None:
                box = blob.box.grown(round(TAIL_REACH * track.shape.length), floor.box)
                picture = view.crop(self.grid, box, floor.image)
                noise = max(floor.noise, TAIL_NOISE * body.contrast)
                tail = axis.tail(floor.depth(picture, box, body), box, track.shape, body.thinnest, noise)
                cues = (axis.taper(blob), tail, axis.shading(blob))
                if (
                    len(places) > 1
                    and track in places
                    and track.wholeness > RECOGNISABLE
                    and not self.scene.unsettled(now)
                ):
                    features = looks(track, blob, blob.box.within(box).of(picture), body)
                    self.identities.see(places, places.index(track), features, now)
            travel = self._flow.continuous * axis.travel(track.motion.vx, track.motion.vy, body.length)
            axis.weigh(self.cues.odds(cues, travel))
        self._lap("axis")
