"""Joins motion, tracking and behavior for one camera. It does no I/O and reads no clock."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cagewatch.arena import Arena
from cagewatch.errors import InputError
from cagewatch.method import USUAL, Method
from cagewatch.motion.camera import Camera, Move
from cagewatch.motion.view import IDENTITY, View, warp
from cagewatch.tracking.interface import ArenaTracker
from cagewatch.tracking.report import Presence
from cagewatch.values import Animal, Array, Event, Frame, Observation, Present

if TYPE_CHECKING:
    from cagewatch.behavior.change import ChangeDetector
    from cagewatch.learning.rolling import RollingBehavior
    from cagewatch.learning.settings import BehaviorSettings
    from cagewatch.motion.roving import RovingCamera

STAGES = ("camera", "floor", "flow", "segmentation", "silhouette", "kalman", "axis", "behavior")
SNAPSHOT_VERSION = 1
SMALLEST_SIDE_PX = 32
NOTABLE_MOVE_PX, NOTABLE_TURN_DEG = 2.0, 0.3
LEARN_STEP_S = 0.09  # Looking ahead needs no more than ten frames a second.


class Pipeline:
    """A picture and its time go in; an observation for each arena comes out.

    `behavior` gives settings by arena name. Unless `scored`, that stage is left out, with its events.
    `lap` is called with a name from STAGES at the end of each piece of work, for a caller that times them.
    """

    def __init__(
        self,
        arenas: Sequence[Arena] = (Arena(),),
        *,
        method: Method = USUAL,
        behavior: "Mapping[str, BehaviorSettings] | None" = None,
        scored: bool = True,
        lap: Callable[[str], None] | None = None,
    ) -> None:
        self.arenas, self.method = tuple(arenas), method
        self._kind = _kind_of(method)
        self._behaviors = _behaviors(arenas, behavior or {}) if scored else {}
        self._lap = lap or (lambda stage: None)
        self._shape: tuple[int, ...] = ()
        self._time_s = -math.inf
        self._saved: dict[str, Array] = {}
        self._paused: set[int] = set()
        self._sway: Array | None = None
        self._scene_events: list[Event] = []

    @property
    def to_first(self) -> Array:
        """The matrix from the pixels of the last frame to those of the camera's first picture."""
        to_scene = self._camera.to_scene
        return to_scene if self._sway is None else to_scene @ np.linalg.inv(self._sway)

    @property
    def scene_to_frame(self) -> Array | None:
        """For a moving camera, the matrix from the places that are reported to the last frame's pixels."""
        return np.linalg.inv(self.to_first) if self.method.moving else None

    def learn(self, frames: Iterable[Frame]) -> None:
        """Look ahead in a recording until the animals are known, so that its first frame is tracked too.

        It does nothing for a moving camera, whose masks are made from the past alone.
        """
        if self.method.moving:
            return
        for image, time_s in frames:
            if time_s - self._time_s >= LEARN_STEP_S:
                self._reflect(self._track(image, time_s))
                if all(tracker.sure for tracker in self._trackers):
                    break
        if self._shape:
            self._rewind()

    def update(
        self,
        image: Array,
        time_s: float,
        announce: Callable[[list[Observation]], None] | None = None,
        frozen: bool = False,
        maintained: Collection[str] = (),
    ) -> list[Observation]:
        """Track one 8-bit picture: grey, or from a moving camera also BGR. No reference to it is kept.

        `announce` gets the observations as soon as they are known, before the work that only later frames
        need. That keeps the work out of a live camera's latency. A picture that a `frozen` camera repeats
        is marked as disturbed, so that it never counts as stillness. So are the arenas that are
        `maintained`, in which nothing is tracked or learned meanwhile.
        """
        view = self._track(image, time_s, maintained)
        observations = [self._observe(index, view, frozen) for index in range(len(self.arenas))]
        if announce is not None:
            announce(observations)
        self._reflect(view)
        for behavior in self._behaviors.values():
            behavior.reflect()
        self._lap("behavior")
        return observations

    def silhouettes(self) -> list[list[Array | None]]:
        """For each arena and animal, its outline in the last frame, if it has a place there."""
        return [
            [None] * arena.listed if index in self._paused else tracker.silhouettes()
            for index, (arena, tracker) in enumerate(zip(self.arenas, self._trackers, strict=True))
        ]

    def present(self) -> dict[str, list[Present]]:
        return {self.arenas[index].name: behavior.present() for index, behavior in self._behaviors.items()}

    def finish(self) -> list[Observation]:
        """Call after the last frame. The observations have only the events that end each bout."""
        return [
            Observation(self.arenas[index].name, self._time_s, (), tuple(behavior.finish()))
            for index, behavior in self._behaviors.items()
        ]

    def snapshot(self) -> dict[str, Array]:
        """What has been learned, as plain arrays for `restore`. Empty until something has."""
        if not self._shape:
            return self._saved
        parts = {
            self._part_of(arena): learned
            for arena, tracker in zip(self.arenas, self._trackers, strict=True)
            if (learned := tracker.snapshot())
        }
        # Even an empty cage has to know of a knock.
        if not parts and self._camera.to_scene is IDENTITY:
            return {}
        parts |= {part: detector.snapshot() for part, detector in self._detectors().items()}
        parts["camera"] = self._camera.snapshot()
        arrays = {f"{part}/{name}": array for part, named in parts.items() for name, array in named.items()}
        return {"fits": np.array(self._fits()), **arrays}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Call before the first frame. What is for another picture size or arena is left out."""
        self._saved = dict(arrays)

    def _observe(self, index: int, view: View, frozen: bool) -> Observation:
        tracker, time_s = self._trackers[index], view.time_s
        paused = index in self._paused
        if paused:
            animals = tuple(map(Animal, range(self.arenas[index].animals)))
        else:
            animals = tracker.report(view, self._camera.to_scene)
        events = tracker.events
        self._presences[index].note(animals, time_s, events)
        self._lap("axis")
        disturbed = frozen or paused or tracker.obscured
        observation = Observation(self.arenas[index].name, time_s, animals, tuple(events), disturbed)
        events.clear()
        if behavior := self._behaviors.get(index):
            observation = behavior.add(observation)
        self._lap("behavior")
        return observation

    def _reflect(self, view: View) -> None:
        for tracker in self._watching():
            tracker.reflect(view)

    def _watching(self) -> list[ArenaTracker]:
        return [tracker for index, tracker in enumerate(self._trackers) if index not in self._paused]

    def _pause(self, maintained: Collection[str]) -> None:
        """Afterwards an arena goes on as after a restart: with what it has learned, but no tracks."""
        paused = {index for index, arena in enumerate(self.arenas) if arena.name in maintained}
        for index in paused - self._paused:
            self._trackers[index].pause(self._time_s)
        for index in self._paused - paused:
            self._trackers[index].rewind()
        if len(paused) < len(self._paused) == len(self.arenas):
            self._camera.rewind()
        self._paused = paused

    def _track(self, image: Array, time_s: float, maintained: Collection[str] = ()) -> View:
        shape = image.shape[:2] if self.method.moving and image.shape[2:] == (3,) else image.shape
        if image.dtype != np.uint8 or len(shape) != 2 or min(shape) < SMALLEST_SIDE_PX:
            raise InputError(
                f"A picture of shape {image.shape} and type {image.dtype} cannot be tracked. Give 8-bit grey"
                f" pictures of at least {SMALLEST_SIDE_PX} x {SMALLEST_SIDE_PX} pixels."
            )
        if not math.isfinite(time_s):
            raise InputError(f"A frame's time is {time_s}. Give its time in seconds.")
        if shape != self._shape:
            self._start(shape)
        elif time_s < self._time_s:
            self._rewind()
        self._time_s = time_s
        if maintained or self._paused:
            self._pause(maintained)
        if not (watching := self._watching()):  # A cage that is pulled out is no movement of the camera.
            return View(image, float(time_s))
        view, move = self._camera.look(image, float(time_s))
        self._sway = view.sway
        if move is not None:
            self._follow_camera(view, move)
        while self._scene_events:
            event = self._scene_events.pop(0)
            for tracker in self._trackers:
                if event.kind != "scene_started":
                    tracker.rewind()
                tracker.events.append(event)
        self._lap("camera")
        for tracker in watching:
            tracker.update(view)
        return view

    def _start(self, shape: tuple[int, ...]) -> None:
        height, width = shape
        self._camera: Camera | RovingCamera
        if self.method.moving:
            from cagewatch.motion import roving

            self._camera = roving.RovingCamera(shape, self.method, self._scene_events, self._lap)
        else:
            self._camera = Camera(shape)
        self._trackers = [self._kind(arena, width, height, self._lap) for arena in self.arenas]
        self._presences = [Presence() for _ in self.arenas]
        self._shape = shape
        saved, self._saved = self._saved, {}
        if np.array_equal(saved.get("fits", ()), self._fits()):
            self._camera.restore(_part(saved, "camera"))
            for arena, tracker in zip(self.arenas, self._trackers, strict=True):
                if not self.method.moving:
                    tracker.place(self._inside(arena))
                if learned := _part(saved, self._part_of(arena)):
                    tracker.restore(learned)
            for part, detector in self._detectors().items():
                detector.restore(_part(saved, part))

    def _fits(self) -> tuple[int, ...]:
        """What a snapshot must have been made with. A fixed camera's is of no use to a moving one."""
        return (SNAPSHOT_VERSION, *self._shape, *[1] * self.method.moving)

    def _part_of(self, arena: Arena) -> str:
        """Its name in a snapshot. What one kind of tracker has learned is of no use to another."""
        return f"{'arena' if self.method.tracker == USUAL.tracker else self.method.tracker}/{arena.name}"

    def _detectors(self) -> "dict[str, ChangeDetector]":
        return {
            f"change/{self.arenas[index].name}/{animal}": detector
            for index, behavior in self._behaviors.items()
            for animal, detector in enumerate(behavior.detectors)
        }

    def _inside(self, arena: Arena) -> Array:
        """The arena's mask, where the camera now rests."""
        height, width = self._shape
        return warp(arena.mask(width, height), self._camera.to_scene, (height, width))

    def _rewind(self) -> None:
        self._time_s = -math.inf
        self._camera.rewind()
        for tracker in self._trackers:
            tracker.rewind()

    def _follow_camera(self, view: View, move: Move) -> None:
        for arena, tracker in zip(self.arenas, self._trackers, strict=True):
            tracker.place(self._inside(arena))
            tracker.follow_camera(view, move.to_new)
            if move.shift_px > NOTABLE_MOVE_PX or abs(move.turn_deg) > NOTABLE_TURN_DEG:
                data = {"shift_px": move.shift_px, "turn_deg": move.turn_deg}
                tracker.events.append(Event("camera_moved", view.time_s, data))


def _kind_of(method: Method) -> Callable[[Arena, int, int, Callable[[str], None]], ArenaTracker]:
    """Only the one that is chosen is imported."""
    if method.moving:
        from cagewatch.tracking.mask_tracker import MaskTracker

        return MaskTracker
    if method.tracker == "ldof":
        from cagewatch.tracking.ldof_tracker import LdofTracker

        return LdofTracker
    from cagewatch.tracking.tracker import Tracker

    return Tracker


def _part(arrays: Mapping[str, Array], part: str) -> dict[str, Array]:
    return {key.rpartition("/")[2]: array for key, array in arrays.items() if key.rpartition("/")[0] == part}


def _behaviors(
    arenas: Sequence[Arena], settings: "Mapping[str, BehaviorSettings]"
) -> "dict[int, RollingBehavior]":
    from cagewatch.learning.rolling import RollingBehavior  # It takes as long as a hundred frames.
    from cagewatch.learning.settings import BehaviorSettings

    return {
        index: RollingBehavior(
            settings.get(arena.name, BehaviorSettings()), arena.listed, index / len(arenas)
        )
        for index, arena in enumerate(arenas)
    }
