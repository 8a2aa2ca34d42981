"""Joins motion, tracking and behavior for one camera. It does no I/O and reads no clock."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from cagewatch.arena import Arena, require_one_species
from cagewatch.errors import InputError
from cagewatch.method import USUAL, Method
from cagewatch.motion.camera import FixedCamera, Move
from cagewatch.motion.view import IDENTITY, View, warp
from cagewatch.stages import behavior_stages, tracker_kind
from cagewatch.tracking.interface import ArenaTracker
from cagewatch.tracking.presence import Presence
from cagewatch.values import Animal, Array, Event, Frame, Observation, Present

if TYPE_CHECKING:
    from cagewatch.behavior.change import ChangeDetector
    from cagewatch.learning.settings import BehaviorSettings
    from cagewatch.motion.roving import RovingCamera
    from cagewatch.tracking.settling import Settling

SNAPSHOT_VERSION = 1
SMALLEST_SIDE_PX = 32
NOTABLE_MOVE_PX, NOTABLE_TURN_DEG = 2.0, 0.3
LEARN_STEP_S = 0.09  # Looking ahead needs no more than ten frames a second.


class Pipeline:
    """A picture and its time go in; an observation for each arena comes out.

    `behavior` gives settings by arena name. Unless `scored`, that stage is left out, with its events.
    `lap` is called with a name from `stages` at the end of each piece of work, to time them.

    For worms it is `late`: a frame's observations come from a later `update`, or from `flush`. Frames come
    whole and in order, each exactly once, and `Pending` pairs them with what the caller knew of each.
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
        require_one_species(arenas, method == USUAL)
        self.late = any(arena.worms for arena in arenas)
        self._kind = tracker_kind(method, self.late)
        self._plates: list[Settling] = []
        self._settled: list[Observation] = []
        self._numbers: dict[str, int] = {}
        self._behaviors = behavior_stages(arenas, behavior or {}) if scored else {}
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

        It does nothing for a moving camera, whose masks are made from the past alone, nor for worms, which
        are found in the first frame.
        """
        if self.method.moving or self.late:
            return
        for image, time_s in frames:
            if time_s - self._time_s >= LEARN_STEP_S:
                view = self._look(image, time_s)
                self._track(view)
                self._reflect(view)
                if all(tracker.sure for tracker in self._trackers):
                    break
        if self._shape:
            self._rewind()

    def update(
        self,
        image: Array,
        time_s: float,
        frozen: bool = False,
        maintained: Collection[str] = (),
    ) -> list[Observation]:
        """Track one 8-bit picture: grey, or from a moving camera also BGR. No reference to it is kept.

        A picture that a `frozen` camera repeats is marked as disturbed, so that it never counts as
        stillness. So are the arenas that are `maintained`, in which nothing is tracked or learned meanwhile.
        """
        [observations] = (each for each in self.steps(image, time_s, frozen, maintained) if each is not None)
        return observations

    def steps(
        self, image: Array, time_s: float, frozen: bool = False, maintained: Collection[str] = ()
    ) -> Iterator[list[Observation] | None]:
        """`update` in steps, for several pipelines to take in turn.

        One step gives the observations as soon as they are known, before the work that only later frames
        need. That keeps the work out of a live camera's latency.
        """
        view = self._look(image, time_s, maintained)
        yield None
        self._track(view)
        yield None
        if self.late:
            yield self._observe_late(frozen)
        else:
            yield [self._observe(index, view, frozen) for index in range(len(self.arenas))]
        self._reflect(view)
        yield None
        for behavior in self._behaviors.values():
            behavior.reflect()
        self._lap("behavior")

    def flush(self) -> list[Observation]:
        """Decide now on the frames whose observations are still to come. Tracking may go on afterwards."""
        for plate in self._plates:
            plate.settle(everything=True)
        return self._take_settled()

    def guess(self) -> list[Observation]:
        """For worms, what seems to be in the last frame. Later frames may yet change heads and numbers."""
        return [
            self._unwatched(index)
            if index in self._paused
            else Observation(
                self.arenas[index].name, self._time_s, plate.guess(), midlines=plate.worms.latest()
            )
            for index, plate in enumerate(self._plates)
        ]

    def next_numbers(self) -> dict[str, int]:
        """By arena, the lowest number that no worm has had."""
        own = zip(self.arenas, self._plates, strict=False)
        return self._numbers | {arena.name: plate.worms.next_number for arena, plate in own}

    def number_from(self, numbers: Mapping[str, int]) -> None:
        """By arena, the lowest number that a new worm may have. Worms with a count keep theirs."""
        self._numbers = dict(numbers)
        for arena, plate in zip(self.arenas, self._plates, strict=False):
            if arena.animals is None:
                plate.worms.next_number = max(plate.worms.next_number, numbers.get(arena.name, 0))

    def silhouettes(self) -> list[list[Array | None]]:
        """For each arena and animal, its outline in the last frame, if it has a place there.

        Worms are those of `guess`.
        """
        return [
            [None] * arena.listed if index in self._paused else tracker.silhouettes()
            for index, (arena, tracker) in enumerate(zip(self.arenas, self._trackers, strict=True))
        ]

    def present(self) -> dict[str, dict[int, Present]]:
        """By arena and animal."""
        found = {self.arenas[index].name: behavior.present() for index, behavior in self._behaviors.items()}
        return {name: own if isinstance(own, dict) else dict(enumerate(own)) for name, own in found.items()}

    def finish(self) -> list[Observation]:
        """Call after the last frame. After those of `flush`, the observations have only the ends of bouts."""
        return self.flush() + [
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
        parts["camera"] = {} if self.late else self._camera.snapshot()
        arrays = {f"{part}/{name}": array for part, named in parts.items() for name, array in named.items()}
        return {"fits": np.array(self._fits()), **arrays}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Call before the first frame. What is for another picture size or arena is left out."""
        self._saved = dict(arrays)

    def _observe(self, index: int, view: View, frozen: bool) -> Observation:
        tracker, time_s = self._trackers[index], view.time_s
        paused = index in self._paused
        if paused:
            animals = tuple(map(Animal, range(self.arenas[index].listed)))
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

    def _observe_late(self, frozen: bool) -> list[Observation]:
        for index, plate in enumerate(self._plates):
            if index in self._paused:
                plate.ready.append(self._unwatched(index))
            elif frozen:  # The same picture again will decide nothing.
                plate.settle(everything=True)
                plate.ready[-1] = plate.ready[-1]._replace(disturbed=True)
        return self._take_settled()

    def _unwatched(self, index: int) -> Observation:
        arena = self.arenas[index]
        return Observation(arena.name, self._time_s, tuple(map(Animal, range(arena.listed))), disturbed=True)

    def _take_settled(self) -> list[Observation]:
        """The frames that every arena has decided on."""
        observations, self._settled = self._settled, []
        for _ in range(min((len(plate.ready) for plate in self._plates), default=0)):
            for index, plate in enumerate(self._plates):
                observation, behavior = plate.ready.popleft(), self._behaviors.get(index)
                observations.append(behavior.add(observation) if behavior else observation)
        self._lap("behavior")
        return observations

    def _track(self, view: View) -> None:
        for tracker in self._watching:
            tracker.update(view)

    def _reflect(self, view: View) -> None:
        for tracker in self._watching:
            tracker.reflect(view)

    @property
    def _watching(self) -> list[ArenaTracker]:
        if not self._paused:
            return self._trackers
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

    def _look(self, image: Array, time_s: float, maintained: Collection[str] = ()) -> View:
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
        if not self._watching:  # A cage that is pulled out is no movement of the camera.
            return View(image, float(time_s))
        # Worms may be all the texture that there is, and then their crawling would look like a knock.
        look = _as_it_is if self.late else self._camera.look
        view, move = look(image, float(time_s))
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
        return view

    def _start(self, shape: tuple[int, ...]) -> None:
        height, width = shape
        self._settled, numbers = self.flush(), self.next_numbers()
        self._camera: FixedCamera | RovingCamera
        if self.method.moving:
            from cagewatch.motion import roving

            self._camera = roving.RovingCamera(shape, self.method, self._scene_events, self._lap)
        else:
            self._camera = FixedCamera(shape)
        self._trackers = [self._kind(arena, width, height, self._lap) for arena in self.arenas]
        self._plates = cast("list[Settling]", self._trackers) if self.late else []
        self._presences = [Presence() for _ in self.arenas]
        self._shape = shape
        saved, self._saved = self._saved, {}
        if np.array_equal(saved.get("fits", ()), self._fits()):
            if not self.late:
                self._camera.restore(_part(saved, "camera"))
            for arena, tracker in zip(self.arenas, self._trackers, strict=True):
                if not self.method.moving:
                    tracker.place(self._inside(arena))
                if learned := _part(saved, self._part_of(arena)):
                    tracker.restore(learned)
            for part, detector in self._detectors().items():
                detector.restore(_part(saved, part))
        self.number_from(numbers)

    def _fits(self) -> tuple[int, ...]:
        """What a snapshot must have been made with. It is of no use to another kind of camera or animal."""
        return (SNAPSHOT_VERSION, *self._shape, *[1] * self.method.moving, *[2] * self.late)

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


def _as_it_is(image: Array, time_s: float) -> tuple[View, None]:
    return View(image, time_s), None


def _part(arrays: Mapping[str, Array], part: str) -> dict[str, Array]:
    return {key.rpartition("/")[2]: array for key, array in arrays.items() if key.rpartition("/")[0] == part}
