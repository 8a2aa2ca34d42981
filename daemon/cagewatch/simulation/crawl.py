"""How simulated worms move. Lengths are in the usual worm's length, and points are complex numbers.

A worm's leading end lays a trail and the body follows it. Slip, bends, head swings and shoves from
neighbours take the body off that trail, so that following it is never the whole story.
"""

import cmath
import math
from collections.abc import Iterator
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from cagewatch.values import Array

TICK_S = 0.1  # Frames fall between ticks, so the scene is the same at any frame rate.
LINKS = 48
ALONG = np.linspace(0, 1, LINKS + 1)
"""From head to tail."""
GIRTH = np.interp(ALONG, [0, 0.03, 0.12, 0.3, 0.55, 0.75, 0.9, 1], [0.25, 0.5, 0.75, 0.97, 1, 0.85, 0.5, 0.1])
MAX_BEND_RAD = 14 / LINKS  # From link to link: a radius of about one body width.
SLIP = 0.1  # The trail itself slides back by this share of the way crawled.
DART_SHARE = 0.2  # Of runs are short and about twice as fast.
RESPONSE_S = 0.3  # Of the speed, to a change of mind.
PARALLEL_COSINE = 0.8  # Bodies that meet at a shallower angle push each other aside; others can cross.
WALL_REACH = 0.7  # Room to turn round in.

Turn = Literal["omega", "coil"]
TURNS: dict[Turn, Array] = {  # Radians for each body length, link by link.
    "omega": np.repeat([-4.0, 8.0, -5.0], [5, 31, 8]),
    "coil": np.linspace(6.0, 11.0, 44),
}
# Whole-body bends, a swing of the head and a lesser one of the tail: radians at each link.
_MIDDLES = (ALONG[1:] + ALONG[:-1]) / 2
SWAYS = np.array(
    [
        0.10 * np.cos(np.pi * _MIDDLES),
        0.08 * np.cos(2 * np.pi * _MIDDLES),
        0.06 * np.cos(3 * np.pi * _MIDDLES),
        0.55 * np.clip(1 - _MIDDLES / 0.2, 0, 1),
        0.15 * np.clip(1 - (1 - _MIDDLES) / 0.2, 0, 1),
    ]
)
SWAY_RAD_S = np.array([0.7, 1.0, 1.3, 4.0, 1.5, 0.8])  # The last is for the length.
STRETCH = 0.015


class Pose(NamedTuple):
    """A worm at one tick."""

    points: Array
    widths: Array
    speed: float
    """Along its trail, each second; negative when the tail leads."""
    turn: Turn | None


class Crawler:
    """One worm's build, habits and present state, on a floor from 0 to `floor`."""

    def __init__(self, random: Random, floor: complex, pace: float) -> None:
        self._random, self._floor = random, floor
        self._length = random.uniform(0.85, 1.15)
        self._widths = GIRTH * self._length * random.uniform(0.078, 0.095)
        self._cruise = pace * random.uniform(0.6, 1.4)
        self._wave_rad = 2 * math.pi / (LINKS * random.uniform(0.62, 0.95))  # For each link.
        self._swing_rad = random.uniform(0.55, 0.95)
        self._sway_rates = SWAY_RAD_S * [[random.uniform(0.5, 1.5) for _ in SWAY_RAD_S] for _ in range(2)]
        self._sway_phases = np.array([[random.uniform(0, math.tau) for _ in SWAY_RAD_S] for _ in range(2)])
        self._backwards, self._between = False, 0.0
        self._speed = self._wish = self._cruise
        self._plan_s = random.expovariate(1 / 12)
        self._turn: Turn | None = None
        self._bends: list[float] = []
        self._turn_links = 0  # Until the tail is through the turn.
        self._beside_links, self._met = 0, False
        self.put()

    def put(self) -> None:
        """Lay it down at random."""
        random = self._random
        self._course, self._phase = random.uniform(0, math.tau), random.uniform(0, math.tau)
        angles = self._course + self._swing_rad * np.sin(self._phase - self._wave_rad * np.arange(LINKS + 1))
        middle = complex(*(random.uniform(0.6, side - 0.6) for side in (self._floor.real, self._floor.imag)))
        # The leading end first; a link to spare.
        self._trail = _chain(angles + math.pi, self._length, middle)
        self.pose = self._pose()

    def tick(self, neighbours: list[Pose]) -> None:
        """Move on by TICK_S."""
        self._plan_s -= TICK_S
        if self._plan_s <= 0:
            self._decide()
        beside = self._meet(neighbours)
        self._speed += (self._wish - self._speed) * TICK_S / RESPONSE_S
        if (self._speed < 0) != self._backwards:
            self._change_ends()
        way = abs(self._speed) * TICK_S
        self._between += way / self._length * LINKS
        while self._between >= 1:
            self._between -= 1
            self._lay_link(beside)
        self._trail -= SLIP * way * (self._trail[0] - self._trail[-1]) / self._length
        self._sway_phases += self._sway_rates * TICK_S
        self.pose = self._pose()

    def _decide(self) -> None:
        """Runs end in a pause, a reversal or a turn, and reversals often in a turn."""
        random, draw = self._random, self._random.random()
        running = self._wish > 0 and not self._turn
        if (running and draw < 0.25) or (self._turn == "coil" and self._wish > 0 and draw < 0.5):
            self._wish, self._plan_s = 0.0, random.uniform(1, 6)
        elif running and draw < 0.7:
            self._reverse()
        else:
            turning = draw < 0.85 if running else self._wish < 0 and draw < 0.45
            self._wish, self._plan_s = self._cruise * random.uniform(0.6, 1.3), 2 + random.expovariate(1 / 10)
            if random.random() < DART_SHARE:
                self._wish, self._plan_s = self._cruise * random.uniform(1.7, 2.4), random.uniform(2, 4)
            if turning and not self._turn:
                self._turn = "coil" if random.random() < 0.4 else "omega"
                depth = random.choice([-1, 1]) * random.uniform(0.92, 1.1)
                self._bends = list(TURNS[self._turn][::-1] * depth / LINKS)
                self._turn_links = len(self._bends) + LINKS // 2
                self._plan_s = self._length / self._wish

    def _reverse(self) -> None:
        self._wish = -self._cruise * self._random.uniform(0.8, 1.8)
        self._plan_s = self._random.uniform(1.5, 4.5)

    def _meet(self, neighbours: list[Pose]) -> float | None:
        """Be shoved by bodies alongside. Gives the heading that keeps to one, if it chooses to."""
        if not neighbours:
            self._met = False
            return None
        points = np.concatenate([pose.points for pose in neighbours])
        own = self.pose.points[::-1] if self._backwards else self.pose.points
        nearest = np.abs(own[:, None] - points).argmin(axis=1)
        away = own - points[nearest]
        widths = np.concatenate([pose.widths for pose in neighbours])[nearest]
        room = (widths + (self._widths[::-1] if self._backwards else self._widths)) / 2
        theirs = np.concatenate([tangents(pose.points) for pose in neighbours])[nearest]
        cosines = (-tangents(own) * theirs.conj()).real
        depth = np.maximum(0.9 * room - np.abs(away), 0) * (np.abs(cosines) > PARALLEL_COSINE)
        if depth.any():
            shove = np.convolve(0.2 * depth * np.exp(1j * np.angle(away)), np.hanning(15) / 7, "same")
            trail = self._trail + np.append(shove[0], shove)
            self._trail = _chain(np.angle(np.diff(trail)), self._length, trail.mean())
        met = abs(away[0]) < 2 * self._widths.max()
        if met and not self._met and not self._turn:
            draw = self._random.random()
            if draw < 0.15 and self._wish > 0:
                self._reverse()
            elif draw < 0.55 or abs(cosines[0]) > PARALLEL_COSINE:
                self._beside_links = self._random.randrange(LINKS // 3, 2 * LINKS)
        self._met = met
        if not met or self._beside_links <= 0 or nearest[0] % (LINKS + 1) in (0, LINKS):
            return None
        flank = 0.5 * (widths[0] + self._widths.max()) * cmath.rect(1, cmath.phase(away[0]))
        return cmath.phase(math.copysign(0.08, cosines[0]) * theirs[0] + flank - away[0])

    def _change_ends(self) -> None:
        self._backwards, self._between = not self._backwards, 1 - self._between
        self._trail = self._trail[::-1].copy()
        self._resume(cmath.phase(self._trail[0] - self._trail[LINKS * 2 // 3]))

    def _resume(self, course: float) -> None:
        """Take up the wave from the way in which the leading end now points and bends."""
        first, second = self._trail[:2] - self._trail[1:3]
        self._course = course
        self._phase = math.atan2(
            _wrapped(cmath.phase(first) - course), cmath.phase(first / second) / self._wave_rad
        )

    def _lay_link(self, beside: float | None) -> None:
        tip = complex(self._trail[0])
        heading = cmath.phase(tip - self._trail[1])
        self._phase += self._wave_rad * self._random.uniform(0.7, 1.3)
        self._course += self._random.gauss(0, 0.05)
        self._beside_links -= 1
        inward = complex(_inward(tip.real, self._floor.real), _inward(tip.imag, self._floor.imag))
        if inward:
            self._course += 0.2 * abs(inward) * _wrapped(cmath.phase(inward) - self._course)
        free, aim = True, self._course + self._swing_rad * math.sin(self._phase)
        if beside is not None and abs(inward) < 0.5:
            free, aim = False, beside
        bend = min(max(0.6 * _wrapped(aim - heading), -MAX_BEND_RAD), MAX_BEND_RAD)
        if self._turn and not self._backwards:
            self._turn_links -= 1
            if self._bends:
                bend, free = self._bends.pop(), False
            if self._turn_links == 0:
                self._turn = None
        self._trail = np.append(tip + cmath.rect(self._length / LINKS, heading + bend), self._trail[:-1])
        if not free:
            self._resume(heading)

    def _pose(self) -> Pose:
        points = self._trail[1:] + self._between * (self._trail[:-1] - self._trail[1:])
        points = points[::-1] if self._backwards else points
        sways = np.sin(self._sway_phases).sum(axis=0) * 0.7
        angles = np.angle(np.diff(points)) + sways[:-1] @ SWAYS
        body = _chain(angles, self._length * (1 + STRETCH * sways[-1]), points.mean())
        return Pose(body, self._widths, self._speed, self._turn)


def crawl(seed: int, count: int, floor: complex, pace: float) -> Iterator[list[Pose]]:
    """Every worm's pose at each tick from 0 s on. They start apart, where there is room."""
    worms = [Crawler(Random(f"{seed}/{animal}"), floor, pace) for animal in range(count)]
    for animal, worm in enumerate(worms[1:], 1):
        taken = np.concatenate([other.pose.points[::4] for other in worms[:animal]])
        for _ in range(20):
            if np.abs(worm.pose.points[::4, None] - taken).min() > 0.2:
                break
            worm.put()
    while True:
        poses = [worm.pose for worm in worms]
        yield poses
        for worm, near in zip(worms, nearby(poses), strict=True):
            worm.tick([poses[other] for other in near])


def nearby(poses: list[Pose]) -> list[list[int]]:
    """For each worm, the others that it could be touching."""
    points = np.array([pose.points for pose in poses]).reshape(-1, LINKS + 1)
    near = ~np.eye(len(poses), dtype=bool)
    for axis in (points.real, points.imag):
        reaches = axis.min(axis=1)[:, None] < axis.max(axis=1) + 0.2
        near &= reaches & reaches.T
    return [np.flatnonzero(row).tolist() for row in near]


def tangents(points: Array) -> Array:
    """Of length 1, towards the later points."""
    return np.asarray(np.exp(1j * np.angle(np.gradient(points))))


def _chain(angles: Array, length: float, middle: complex) -> Array:
    points = np.append(0, np.cumsum(np.exp(1j * angles))) * length / LINKS
    return np.asarray(points + (middle - points.mean()))


def _inward(place: float, side: float) -> float:
    return (max(WALL_REACH - place, 0) - max(place - side + WALL_REACH, 0)) / WALL_REACH


def _wrapped(angle_rad: float) -> float:
    return math.remainder(angle_rad, math.tau)
