"""Puts scene, mice and mishaps together into frames and their truth."""

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.simulation.body import Body, Coat, Mouse
from cagewatch.simulation.gait import GAITS, Gait, Group, Rest, Walker
from cagewatch.simulation.mishaps import Happenings, Mishap, Sleep
from cagewatch.simulation.paint import affine
from cagewatch.simulation.scene import Scene
from cagewatch.values import Array, Frame

MIN_FLOOR_BODIES = 1.15  # Any narrower and the animal cannot turn round.
ASLEEP_CURL = 0.5


class Truth(NamedTuple):
    """Where an animal really is, in the frame's pixels. The heading follows `values.Animal`."""

    centre: tuple[float, float]
    nose: tuple[float, float]
    tail_base: tuple[float, float]
    heading_deg: float
    visible: bool  # False when it is out of the cage, its centre is covered, or the picture is blank.
    asleep: bool


class Shot(NamedTuple):
    """A frame and the truth about each animal in it."""

    frame: Frame
    animals: tuple[Truth, ...]


@dataclass(frozen=True)
class Cage:
    """An infrared cage seen from above. Every run starts at 0 s and is the same for the same settings.

    `mice` gives each animal's looks; without it they are dark and alike. `bedding` is a grey level and
    `noise_levels` the sensor's standard deviation.
    """

    seed: int = 0
    animals: int = 1
    gait: str | Gait = "healthy"
    fps: float = 30
    _: KW_ONLY
    width: int = 640
    height: int = 480
    body_px: float = 80.0
    mice: Sequence[Mouse] = ()
    bedding: int = 155
    noise_levels: float = 3.0
    mishaps: Sequence[Mishap] = ()

    def __post_init__(self) -> None:
        if isinstance(self.gait, str) and self.gait not in GAITS:
            raise ValueError(f"there is no gait {self.gait!r}; choose from {', '.join(GAITS)}")
        if self.mice and len(self.mice) != self.animals:
            raise ValueError(f"{len(self.mice)} mice are described, but animals is {self.animals}")
        if self.fps <= 0:
            raise ValueError(f"fps must be positive, not {self.fps}")
        floor = self._scene().floor
        longest_px = self.body_px * max((mouse.size for mouse in self.mice), default=1.0)
        if min(floor.real, floor.imag) < MIN_FLOOR_BODIES * longest_px:
            raise ValueError(f"a mouse of {longest_px:g} px cannot turn in {self.width}x{self.height} px")

    def frames(self, seconds: float | None = None) -> Iterator[Frame]:
        """The camera's frames, for so long or for ever."""
        return (shot.frame for shot in self.shots(seconds))

    def shots(self, seconds: float | None = None) -> Iterator[Shot]:
        """The frames together with their truth."""
        random = np.random.default_rng(self.seed)
        coats = [Coat(mouse, mouse.size * self.body_px, random) for mouse in self._mice()]
        for moment, bodies in self._moments(seconds):
            truths = tuple(_truth(animal, body, moment) for animal, body in enumerate(bodies))
            yield Shot(Frame(self._render(moment, coats, random), moment.time_s), truths)

    def poses(self, seconds: float | None = None) -> Iterator[tuple[float, list[tuple[float, float, float]]]]:
        """Each frame's time and each animal's (x_px, y_px, heading_deg) to the unmoved camera, undrawn."""
        for moment, bodies in self._moments(seconds):
            yield (
                moment.time_s,
                [(*_pair(b.centre), math.degrees(b.posture.heading_rad) % 360) for b in bodies],
            )

    def _scene(self) -> Scene:
        return Scene(self.seed, self.width, self.height, self.body_px, self.bedding, self.noise_levels)

    def _mice(self) -> Sequence[Mouse]:
        return self.mice or [Mouse()] * self.animals

    def _group(self, scene: Scene) -> Group:
        gait = GAITS[self.gait] if isinstance(self.gait, str) else self.gait
        sleeps = [mishap for mishap in self.mishaps if isinstance(mishap, Sleep)]

        def orders(animal: int, time_s: float) -> Rest | None:
            rests = (sleep.order(animal, self.animals, time_s, scene) for sleep in sleeps)
            return next((rest for rest in rests if rest is not None), None)

        walkers = [
            Walker(gait, scene.floor / self.body_px, mouse.size, Random(f"{self.seed}/{animal}"))
            for animal, mouse in enumerate(self._mice())
        ]
        return Group(walkers, orders)

    def _moments(self, seconds: float | None) -> Iterator[tuple[Happenings, list[Body]]]:
        """Each frame that arrives, with every animal's body, in the cage or not."""
        scene, mice = self._scene(), self._mice()
        group = self._group(scene)
        for index in itertools.count():
            time_s = index / self.fps
            if seconds is not None and time_s >= seconds:
                return
            bodies = [
                Body(
                    mouse,
                    posture,
                    scene.corner + posture.centre * self.body_px,
                    mouse.size * self.body_px,
                    time_s,
                )
                for mouse, posture in zip(mice, group.at(time_s), strict=True)
            ]
            moment = Happenings(scene, time_s, dict(enumerate(bodies)))
            for mishap in self._showing(time_s):
                mishap.amend(moment)
            if not moment.dropped:
                yield moment, bodies

    def _showing(self, time_s: float) -> list[Mishap]:
        return [mishap for mishap in self.mishaps if mishap.shows(time_s)]

    def _render(self, moment: Happenings, coats: Sequence[Coat], random: np.random.Generator) -> Array:
        if moment.blank_level is not None:
            return np.full((self.height, self.width), moment.blank_level, np.uint8)
        look = moment.scene.daylight if moment.daylight else moment.scene.infrared
        mishaps = self._showing(moment.time_s)
        image = look.surfaces.copy()
        for mishap in mishaps:
            mishap.paint_under(image, moment)
        for animal, body in moment.bodies.items():
            coats[animal].paint(image, body)
        for mishap in mishaps:
            mishap.paint_over(image, moment)
        if moment.shift_px or moment.roll_deg:
            size = self.width, self.height
            image = cv2.warpAffine(image, affine(*_camera(moment)), size, borderMode=cv2.BORDER_REPLICATE)
        # The lamp and the vignette belong to the camera, so they stay put in the picture when it moves.
        return moment.scene.expose(image, look, moment.gain, random)


def _camera(moment: Happenings) -> tuple[complex, complex]:
    """The turn and the shift that take the unmoved camera's pixels to this frame's."""
    middle = complex(moment.scene.width, moment.scene.height) / 2
    turn = cmath.rect(1, math.radians(moment.roll_deg))
    return turn, middle - turn * middle + moment.shift_px


def _truth(animal: int, body: Body, moment: Happenings) -> Truth:
    turn, shift = _camera(moment)
    centre, nose, tail_base = (
        _pair(turn * complex(p) + shift) for p in (body.centre, body.spine[-1], body.spine[0])
    )
    heading_deg = (math.degrees(body.posture.heading_rad) + moment.roll_deg) % 360
    visible = animal in moment.bodies and animal not in moment.hidden
    return Truth(centre, nose, tail_base, heading_deg, visible, body.posture.curl > ASLEEP_CURL)


def _pair(point: complex) -> tuple[float, float]:
    return point.real, point.imag
