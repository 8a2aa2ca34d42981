"""The tracker of one arena under a moving camera: the blobs of the camera's mask become its animals."""

import math
from collections.abc import Callable
from copy import copy
from functools import partial

import cv2
import numpy as np

from cagewatch.arena import Arena
from cagewatch.errors import InputError
from cagewatch.motion.view import IDENTITY, Box, Grid, View, box_of_shape, carried
from cagewatch.outlines import Outline
from cagewatch.tracking.assignment import assign
from cagewatch.tracking.axis import Cues
from cagewatch.tracking.body import Body
from cagewatch.tracking.floor import Floor
from cagewatch.tracking.follower import (
    AGES_S,
    BUSY_S,
    COARSE,
    FINE,
    RECOGNISABLE,
    TAIL_NOISE,
    TAIL_REACH,
    WIDTH_CELLS,
    is_due,
    step_for,
)
from cagewatch.tracking.identity import Identities, looks
from cagewatch.tracking.interface import ArenaTracker
from cagewatch.tracking.measuring import measure
from cagewatch.tracking.report import Reporter
from cagewatch.tracking.roster import Roster
from cagewatch.tracking.shapes import disc, ellipse_of
from cagewatch.tracking.silhouettes import find_blobs
from cagewatch.tracking.track import WALKED, Track
from cagewatch.tracking.trimming import LEAST_AREA_PX, trimmed
from cagewatch.values import Animal, Array, Event, State

FULL = 255  # In a mask, an animal is white on a black floor.
NOISE = 2.0  # Grey levels, most of them from resampling a picture that moves.
TONES = 100  # Grey levels from coat to floor, as a rule.
ALL_COAT = 0.7  # Of a body's ellipse: the middle, which holds no floor.
UNBOUNDED = Box(-(10**9), -(10**9), 10**9, 10**9)


class MaskTracker(ArenaTracker):
    """Tracks lie in the frame and are carried along as the camera moves, so their speed is in the scene."""

    def __init__(self, arena: Arena, width: int, height: int, lap: Callable[[str], None]) -> None:
        if arena.calibration and arena.calibration.lens:
            raise InputError(
                f"arena {arena.name}: a lens cannot be corrected if its camera moves. Remove it."
            )
        self.events: list[Event] = []
        self._arena, self._lap, self._reporter = arena, lap, Reporter(arena, width, height)
        self._body: Body | None = None
        self._cues, self._to_scene = Cues(), IDENTITY
        self._lay_grid(Box(0, 0, width, height), 1)
        self.rewind()

    def rewind(self) -> None:
        self._roster = Roster(self._arena.listed, self._body, trusting=False) if self._body else None
        self._identities = Identities(self._arena.listed, self.events)
        self._time_s = self._studied_s = -math.inf
        self._adrift = False

    @property
    def obscured(self) -> bool:
        return self._adrift

    def update(self, view: View) -> None:
        assert view.mask is not None
        now, self._adrift = view.time_s, view.adrift
        step_s, self._time_s = min(now - self._time_s, AGES_S), now
        mask = self._within_arena(trimmed(view.mask, view.image), view.to_scene)
        if not self._size_is_proven():
            self._size_up(mask)
        if (body := self._body) is None or (roster := self._roster) is None:
            return
        self._follow(view, roster, body)
        for track in roster.active():
            track.predict(body, step_s)
        self._lap("kalman")
        blobs = find_blobs(self._grid.sample(mask), self._grid.box, self._floor, body)
        held, missed, spare = assign(roster.animals(), blobs, body, share=True, leaps=True)
        tried, failed, spare = assign(roster.candidates, spare, body, share=False, leaps=False)
        self._lap("silhouette")
        for blob, tracks in held + tried:
            measure(tracks, blob, body, self._floor, now, step_s)
            first = tracks[0]
            first.fidgets += 1  # To be in the mask is a sign of life.
            if len(tracks) == 1 and (first.strode or not body.walked) and roster.vouches_for(first):
                body.learn(blob, walking=first.strode > 0)
        roster.review(missed, failed, spare, now, step_s, settled=not view.adrift)
        for track in missed:
            if track.lost and min(*track.shape[:2], *np.subtract(self._grid.box[2:], track.shape[:2])) < 0:
                track.state = State.HIDDEN  # The camera is looking elsewhere.
        self._identities.watch(roster.places, held, now)
        self._lap("kalman")

    def report(self, view: View, to_scene: Array) -> tuple[Animal, ...]:
        self._reporter.place(self._grid, None, to_scene, in_scene=True)
        places = self._roster.places if self._roster else [None] * self._arena.listed
        return self._reporter.describe(places, self._body)

    def silhouettes(self) -> list[Array | None]:
        return self._reporter.silhouettes()

    def reflect(self, view: View) -> None:
        if self._roster and self._body and is_due(self._studied_s, BUSY_S, view.time_s):
            self._studied_s = view.time_s
            for track in self._roster.active():
                if track.missed:
                    track.stir.forget()
                else:
                    self._study(view, track, self._roster.places, self._body)
            self._lap("axis")

    def _within_arena(self, mask: Array, to_scene: Array) -> Array:
        """An arena without an outline is the whole scene, however far the camera goes."""
        outline, exclude = self._arena.outline, self._arena.exclude
        if not outline and not exclude:
            return mask
        inside, to_frame = np.full_like(mask, 0 if outline else FULL), np.linalg.inv(to_scene)
        for shape, value in ((outline, FULL), *((each, 0) for each in exclude)):
            if shape:
                Outline(tuple(map(tuple, carried(shape.corners, to_frame)))).paint(inside, value)
        return cv2.bitwise_and(mask, inside)

    def _size_is_proven(self) -> bool:
        """By an animal in sight that has walked. A tail may have been found first."""
        held = [track for track in self._roster.animals() if not track.lost] if self._roster else []
        return any(track.travel > WALKED for track in held) or bool(held and self._body and self._body.walked)

    def _size_up(self, mask: Array) -> None:
        """The largest thing in the mask says what one is like."""
        outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        moments = max(map(cv2.moments, outlines), key=lambda each: each["m00"], default=None)
        if moments and moments["m00"] >= LEAST_AREA_PX:
            shape, body = ellipse_of(moments), self._body or Body(1, self._grid.step)
            body.restore(np.array([[shape.length, shape.width, moments["m00"], FULL, FULL]]), body.walked)
            self._body, self._roster = body, self._roster or Roster(self._arena.listed, body, trusting=False)

    def _lay_grid(self, picture: Box, step: int) -> None:
        self._grid = Grid(picture, step)
        self._floor = Floor(np.zeros(self._grid.shape, np.uint8), np.full(self._grid.shape, FULL, np.uint8))
        self._floor.margin[:] = FULL // 2

    def _follow(self, view: View, roster: Roster, body: Body) -> None:
        """Take the tracks from the last frame's grid to this one's."""
        old = self._grid
        if not WIDTH_CELLS * (COARSE if old.step > 1 else 0) <= body.width <= FINE * WIDTH_CELLS:
            self._lay_grid(box_of_shape(view.image.shape), step_for(body.width * old.step))
            body.rescale(self._grid.step)
        matrix = np.linalg.inv(view.to_scene @ self._grid.to_picture) @ self._to_scene @ old.to_picture
        self._to_scene = view.to_scene
        for track in roster.tracks():
            (track.carry if self._grid is old else track.move)(matrix)

    def _study(self, view: View, track: Track, places: list[Track | None], body: Body) -> None:
        """Look at the picture itself: does it stir, which end is its head, and which animal is it?"""
        axis, blob = track.axis, track.blob
        box = Box(*(round(each) + more for more in (0, 1) for each in track.shape[:2]))
        box = (blob.box if blob else box).grown(round(TAIL_REACH * track.shape.length), self._grid.box)
        if box.narrowest < 3:
            return
        picture = view.crop(self._grid, box)
        shaded = _shaded(body, picture, track, box)
        cues: tuple[float, ...] = ()
        if blob is not None:
            level = np.full_like(picture, min(max(shaded.coat - shaded.sign * shaded.contrast, 0), FULL))
            depth = cv2.subtract(picture, level) if shaded.sign > 0 else cv2.subtract(level, picture)
            noise = max(NOISE, TAIL_NOISE * shaded.contrast)
            cues = axis.taper(blob), axis.tail(depth, box, track.shape, body.thinnest, noise)
            if len(places) > 1 and track in places and track.wholeness > RECOGNISABLE:
                scale = copy(body)  # Coats are compared with each other, so all on one scale.
                scale.contrast = TONES
                features = looks(track, blob, blob.box.within(box).of(picture), scale)
                self._identities.see(places, places.index(track), features, view.time_s)
        axis.weigh(self._cues.odds(cues, axis.travel(track.motion.vx, track.motion.vy, body.length)))
        self._feel(view, track, shaded)

    def _feel(self, view: View, track: Track, body: Body) -> None:
        """Stirring is judged in a picture that is held still in the scene."""
        still, grid = View(view.image, view.time_s), self._grid
        still.sway = np.linalg.inv(view.to_scene)
        matrix = np.linalg.inv(grid.to_picture) @ view.to_scene @ grid.to_picture
        track.stir.look(
            view.time_s, partial(still.crop, grid), UNBOUNDED, NOISE, body, track.shape.moved(matrix)
        )


def _shaded(body: Body, picture: Array, track: Track, box: Box) -> Body:
    """The body with the shades that this animal has in the picture, where the mask has only white."""
    within = np.zeros_like(picture)
    cv2.fillConvexPoly(within, track.shape.outline(ALL_COAT) - np.array(box[:2], np.int32), (FULL,))
    around = cv2.bitwise_not(cv2.dilate(within, disc(round(track.shape.width) | 1)))
    coat, floor = cv2.mean(picture, within)[0], cv2.mean(picture, around)[0]
    shaded = copy(body)
    shaded.sign, shaded.coat, shaded.contrast = 1 if coat > floor else -1, coat, max(abs(coat - floor), NOISE)
    return shaded
