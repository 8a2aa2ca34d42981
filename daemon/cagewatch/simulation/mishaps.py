"""The things that go wrong in front of a cage camera. Any number of them can be given to one cage."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from cagewatch.simulation.body import HEAD, Body
from cagewatch.simulation.gait import Rest
from cagewatch.simulation.paint import contains, fill, grain, grey, oval, pinned, ribbon
from cagewatch.simulation.scene import Place, Scene
from cagewatch.values import Array

HUDDLE_BODIES = 0.16  # From a huddle's middle, times the root of its head count: bodies touch and overlap.


@dataclass
class Happenings:
    """What is to happen in one frame. It starts as an ordinary one and each mishap amends it."""

    scene: Scene
    time_s: float
    bodies: dict[int, Body]  # By animal; those in the cage.
    hidden: set[int] = field(default_factory=set)
    daylight: bool = False
    gain: float = 1.0
    shift_px: complex = 0j
    roll_deg: float = 0.0
    blank_level: int | None = None
    dropped: bool = False

    def cover(self, outlines: Sequence[Array]) -> None:
        """Count as hidden every animal whose centre is behind one of these."""
        for animal, body in self.bodies.items():
            if any(contains(outline, body.centre) for outline in outlines):
                self.hidden.add(animal)


@dataclass(frozen=True)
class Mishap:
    """Something that lasts from `from_s` up to `to_s`. Each kind overrides the steps it takes part in."""

    from_s: float = 0.0
    to_s: float = math.inf

    def shows(self, time_s: float) -> bool:
        """Whether it affects the frame at this time."""
        return self.from_s <= time_s < self.to_s

    def amend(self, moment: Happenings) -> None:
        """Change the light, the camera or who is in view."""

    def paint_under(self, image: Array, moment: Happenings) -> None:
        """Draw on the floor, before the animals."""

    def paint_over(self, image: Array, moment: Happenings) -> None:
        """Draw in front of the animals."""


@dataclass(frozen=True)
class Lasting(Mishap):
    """A change that builds up between its two times and then stays."""

    def shows(self, time_s: float) -> bool:
        return self.from_s <= time_s

    def progress(self, time_s: float) -> float:
        """From 0 to 1. With no end time the change is sudden."""
        return (time_s - self.from_s) / (self.to_s - self.from_s) if time_s < self.to_s < math.inf else 1.0


@dataclass(frozen=True)
class Sleep(Mishap):
    """An animal (None: all) sleeps on the spot, or walks to `at` first. From 0 s it starts there, asleep."""

    animal: int | None = None
    at: Place | None = None

    def order(self, animal: int, animals: int, time_s: float, scene: Scene) -> Rest | None:
        """What this animal has to do at this time, if anything. Several sent to one place huddle round it."""
        if self.animal not in (None, animal) or not self.from_s <= time_s < self.to_s:
            return None
        if self.at is None:
            return Rest()
        huddled = self.animal is None and animals > 1
        aside = cmath.rect(HUDDLE_BODIES * math.sqrt(animals), math.tau * animal / animals) if huddled else 0
        return Rest((scene.pixel(self.at) - scene.corner) / scene.body_px + aside)


@dataclass(frozen=True)
class Shelter(Sleep):
    """A roof that is always there and hides whoever is under it. Between the two times they sleep in it."""

    at: Place = (0.25, 0.3)
    across_bodies: float = 1.5
    level: int = 95

    def shows(self, time_s: float) -> bool:
        return True

    def amend(self, moment: Happenings) -> None:
        across_px = self.across_bodies * moment.scene.body_px
        moment.cover([oval(moment.scene.pixel(self.at), across_px, across_px)])

    def paint_over(self, image: Array, moment: Happenings) -> None:
        _paint_disc(image, moment.scene.pixel(self.at), self.across_bodies * moment.scene.body_px, self.level)


@dataclass(frozen=True)
class TakenOut(Mishap):
    """An animal (None: all) is out of the cage, and comes back somewhere else."""

    animal: int | None = None

    def amend(self, moment: Happenings) -> None:
        moment.bodies = {a: body for a, body in moment.bodies.items() if self.animal not in (None, a)}


@dataclass(frozen=True)
class LightDrift(Lasting):
    """The brightness goes to `gain` times what it was."""

    gain: float = 0.6

    def amend(self, moment: Happenings) -> None:
        moment.gain *= 1 + (self.gain - 1) * self.progress(moment.time_s)


@dataclass(frozen=True)
class Daylight(Mishap):
    """The room lights are on. Before and after, the cage is under infrared."""

    def amend(self, moment: Happenings) -> None:
        moment.daylight = True


@dataclass(frozen=True)
class Blank(Mishap):
    """The picture is one flat level: 0 black, 255 white."""

    level: int = 0

    def amend(self, moment: Happenings) -> None:
        moment.blank_level = self.level
        moment.hidden |= moment.bodies.keys()


@dataclass(frozen=True)
class DroppedFrames(Mishap):
    """This share of the frames, chosen at random, never arrives."""

    share: float = 1.0

    def amend(self, moment: Happenings) -> None:
        dice = np.random.default_rng([moment.scene.seed, round(moment.time_s * 1e6)])
        moment.dropped |= dice.random() < self.share


@dataclass(frozen=True)
class Knock(Lasting):
    """The picture shifts, and turns clockwise about its middle."""

    shift_px: tuple[float, float] = (18.0, -11.0)
    roll_deg: float = 0.0

    def amend(self, moment: Happenings) -> None:
        moment.shift_px += complex(*self.shift_px) * self.progress(moment.time_s)
        moment.roll_deg += self.roll_deg * self.progress(moment.time_s)


@dataclass(frozen=True)
class Sway(Mishap):
    """The camera swings on its mount."""

    reach_px: float = 6.0
    period_s: float = 2.0

    def amend(self, moment: Happenings) -> None:
        phase = math.tau * (moment.time_s - self.from_s) / self.period_s
        moment.shift_px += self.reach_px * complex(math.sin(phase), 0.6 * math.sin(0.73 * phase))


@dataclass(frozen=True)
class Toy(Mishap):
    """A still object, by default as dark and nearly as large as a mouse."""

    at: Place = (0.75, 0.7)
    length_bodies: float = 0.8
    width_bodies: float = 0.4
    level: int = 40

    def paint_under(self, image: Array, moment: Happenings) -> None:
        centre, body_px = moment.scene.pixel(self.at), moment.scene.body_px
        outline = oval(centre, self.length_bodies * body_px, self.width_bodies * body_px, 0.6)
        fill(image, outline, pinned(_mottled(self.level, body_px), centre, 0.0))


@dataclass(frozen=True)
class Digging(Lasting):
    """Ragged patches of dark cage floor are laid bare, one after another, scattered or around `at`."""

    patches: int = 4
    across_bodies: float = 0.6
    level: int = 60
    at: Place | None = None

    def paint_under(self, image: Array, moment: Happenings) -> None:
        scene = moment.scene
        random = np.random.default_rng([scene.seed, round(self.from_s * 1e3)])
        dug = self.patches * self.progress(moment.time_s)
        for patch in range(math.ceil(dug)):
            x, y = random.uniform(0.1, 0.9, 2) if self.at is None else random.normal(self.at, 0.04)
            across_px = self.across_bodies * scene.body_px * min(1.0, dug - patch)
            rim = oval(0j, 1.2 * across_px, 0.8 * across_px, random.uniform(0, math.pi))
            outline = scene.pixel((x, y)) + rim * random.uniform(0.75, 1.2, len(rim))
            fill(image, outline, self.level, opacity=0.85, blur_px=2)


@dataclass(frozen=True)
class Shadow(Mishap):
    """Each animal casts a soft shadow to one side."""

    offset_bodies: tuple[float, float] = (0.2, 0.15)
    darkness: float = 0.4

    def paint_under(self, image: Array, moment: Happenings) -> None:
        for body in moment.bodies.values():
            outline = body.outline() + complex(*self.offset_bodies) * body.length_px
            fill(image, outline, 0, opacity=self.darkness, blur_px=round(0.05 * body.length_px))


@dataclass(frozen=True)
class Reflection(Mishap):
    """The walls mirror an animal that comes near them."""

    strength: float = 0.6

    def paint_under(self, image: Array, moment: Happenings) -> None:
        near, far = moment.scene.corner, moment.scene.corner + moment.scene.floor
        for body in moment.bodies.values():
            mirrored = body.outline().conj()
            twins: list[Array] = [2 * wall.real - mirrored for wall in (near, far)]
            twins += [2j * wall.imag + mirrored for wall in (near, far)]
            for twin in twins:
                fill(image, twin, body.mouse.coat, opacity=self.strength, blur_px=2)


@dataclass(frozen=True)
class Tether(Mishap):
    """A slack, swinging cable runs from an animal's head to a commutator above the cage."""

    animal: int = 0
    at: Place = (0.5, 0.45)
    width_bodies: float = 0.06
    level: int = 40

    def paint_over(self, image: Array, moment: Happenings) -> None:
        commutator, body_px = moment.scene.pixel(self.at), moment.scene.body_px
        if (body := moment.bodies.get(self.animal)) is not None:
            along = np.linspace(0, 1, 20)
            slack = cmath.rect(0.5, 0.4 * moment.time_s) * np.sin(np.pi * along)
            swing = 0.15j * math.sin(math.tau * 0.9 * moment.time_s) * np.sin(math.tau * along)
            cable = body.spine[HEAD] * (1 - along) + commutator * along + (slack + swing) * body_px
            fill(image, ribbon(cable, self.width_bodies * body_px / 2), self.level)
        _paint_disc(image, commutator, 0.35 * body_px, self.level)


@dataclass(frozen=True)
class Hand(Mishap):
    """A gloved hand on a sleeved arm reaches in from the bottom edge, rummages about `at` and withdraws."""

    at: Place = (0.55, 0.45)
    glove: int = 215
    sleeve: int = 60
    reach_s: float = 0.7

    def amend(self, moment: Happenings) -> None:
        moment.cover(self._parts(moment))

    def paint_over(self, image: Array, moment: Happenings) -> None:
        palm, pointing = self._palm(moment)
        *gloved, arm = self._parts(moment)
        for outline, level in [*((part, self.glove) for part in gloved), (arm, self.sleeve)]:
            fill(image, outline, pinned(_mottled(level, moment.scene.body_px), palm, cmath.phase(pointing)))

    def _palm(self, moment: Happenings) -> tuple[complex, complex]:
        """Its centre, and a body length in the direction of the fingers."""
        scene, time_s = moment.scene, moment.time_s
        outside = complex(0.7 * scene.width, scene.height + 1.6 * scene.body_px)
        target = scene.pixel(self.at) + 0.4 * scene.body_px * complex(
            math.sin(3.1 * time_s), math.sin(2.3 * time_s)
        )
        reached = min(1.0, (time_s - self.from_s) / self.reach_s, (self.to_s - time_s) / self.reach_s)
        pointing = cmath.rect(scene.body_px, cmath.phase(target - outside))
        return outside + (target - outside) * math.sin(reached * math.pi / 2), pointing

    def _parts(self, moment: Happenings) -> Sequence[Array]:
        """The outlines of the five fingers, the palm and the arm."""
        palm, pointing = self._palm(moment)
        spread = 0.24 + 0.06 * math.sin(5 * moment.time_s)
        fingers = [
            oval(cmath.rect(0.85, a), 1.1, 0.22, a) for a in spread * np.array([-4, -1.5, -0.5, 0.5, 1.5])
        ]
        arm_bodies = 2 + moment.scene.height / moment.scene.body_px
        arm = ribbon(np.array([-0.5, -2.5, -arm_bodies - 1], complex), np.array([0.4, 0.55, 0.6]))
        return [palm + part * pointing for part in (*fingers, oval(0j, 1.3, 1.1), arm)]


@cache
def _mottled(level: int, body_px: float) -> Array:
    side = int(2 * body_px)
    return grey(level + 6 * grain(np.random.default_rng(level), side, side, max(2.0, body_px / 6)))


def _paint_disc(image: Array, centre: complex, across_px: float, level: int) -> None:
    fill(image, oval(centre, across_px, across_px), pinned(_mottled(level, across_px), centre, 0.0))
