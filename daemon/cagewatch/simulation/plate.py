"""Puts worms and agar together into frames and their truth."""

import itertools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.simulation.agar import Agar
from cagewatch.simulation.crawl import ALONG, LINKS, TICK_S, Pose, Turn, crawl, nearby
from cagewatch.values import MIDLINE_POINTS, Array, Frame, Midline

MIN_SIDE_BODIES = 2.5  # Any narrower and a worm cannot turn round in view.
OUTSIDE_BODIES = 1.5  # How far an open plate goes on beyond each edge of the picture.
DARK_LEVELS, BRIGHT_LEVELS = (175, 62), (35, 170)  # Of agar and of a worm, in full light.
FAR_ALONG = np.abs(ALONG[:, None] - ALONG) > 0.3  # Parts of one body that meet only in a coil.


class WormTruth(NamedTuple):
    """What a worm is really doing."""

    animal: int
    speed_bodies_s: float
    """Along its own path, in its own lengths; negative in a reversal."""
    turn: Turn | None
    """From when the head starts the turn until half of the body has left it."""
    coiled: bool
    """It touches itself."""
    touching: tuple[int, ...]
    in_view: float
    """The share of its midline that is in the picture."""


class PlateShot(NamedTuple):
    """A frame and, in the same order, the midline and the doings of each worm of which any part shows."""

    frame: Frame
    midlines: tuple[Midline, ...]
    truths: tuple[WormTruth, ...]


@dataclass(frozen=True)
class WormPlate:
    """Worms crawling on agar. Every run starts at 0 s and is the same for the same settings.

    With `open_edges`, the worms roam a larger plate than the picture shows, and so enter and leave.
    They start apart and uncoiled, `head_start_s` before the first frame.
    """

    seed: int = 0
    worms: int = 8
    fps: float = 5
    _: KW_ONLY
    width: int = 640
    height: int = 480
    body_px: float = 80.0
    bright: bool = False
    open_edges: bool = False
    speed_bodies_s: float = 0.16
    head_start_s: float = 0.0
    clutter: float = 1.0
    noise_levels: float = 2.0

    def __post_init__(self) -> None:
        if self.fps <= 0:
            raise ValueError(f"fps must be positive, not {self.fps}")
        if min(self.width, self.height) < MIN_SIDE_BODIES * self.body_px:
            raise ValueError(f"a worm of {self.body_px:g} px cannot turn in {self.width}x{self.height} px")

    def frames(self, seconds: float | None = None) -> Iterator[Frame]:
        """The camera's frames, for so long or for ever."""
        return (shot.frame for shot in self.shots(seconds))

    def shots(self, seconds: float | None = None) -> Iterator[PlateShot]:
        """The frames together with their truth."""
        agar = Agar(self.seed, self.width, self.height, self.body_px, self.clutter)
        random, pixels = np.random.default_rng(self.seed), self.width * self.height
        # Fresh noise is slow, so each frame's is cut at random from a store.
        store = random.standard_normal(2 * pixels, np.float32) * np.float32(self.noise_levels)
        clean, worm = BRIGHT_LEVELS if self.bright else DARK_LEVELS
        for time_s, poses in self._poses(seconds):
            midlines, truths = self._truth(poses)
            shade = agar.shade({truth.animal: poses[truth.animal] for truth in truths})
            noise = store[random.integers(pixels) :][:pixels].reshape(shade.shape)
            image = cv2.add((clean + (worm - clean) * shade) * agar.light, noise, dtype=cv2.CV_8U)
            yield PlateShot(Frame(image, time_s), midlines, truths)

    def poses(
        self, seconds: float | None = None
    ) -> Iterator[tuple[float, tuple[Midline, ...], tuple[WormTruth, ...]]]:
        """Each frame's time, midlines and truths, undrawn."""
        return ((time_s, *self._truth(poses)) for time_s, poses in self._poses(seconds))

    def _poses(self, seconds: float | None) -> Iterator[tuple[float, list[Pose]]]:
        """In body lengths from the picture's corner."""
        outside = self.open_edges * OUTSIDE_BODIES * (1 + 1j)
        floor = complex(self.width, self.height) / self.body_px + 2 * outside
        ticks = enumerate(itertools.pairwise(crawl(self.seed, self.worms, floor, self.speed_bodies_s)))
        tick, (before, after) = next(ticks)
        for index in itertools.count():
            time_s = index / self.fps
            if seconds is not None and time_s >= seconds:
                return
            while (share := round((self.head_start_s + time_s) / TICK_S - tick, 6)) >= 1:
                tick, (before, after) = next(ticks)
            poses = [
                a._replace(points=a.points + share * (b.points - a.points) - outside)
                for a, b in zip(before, after, strict=True)
            ]
            yield time_s, poses

    def _truth(self, poses: list[Pose]) -> tuple[tuple[Midline, ...], tuple[WormTruth, ...]]:
        midlines, truths = [], []
        every = slice(None, None, LINKS // (MIDLINE_POINTS - 1))
        for animal, (pose, near) in enumerate(zip(poses, nearby(poses), strict=True)):
            points_px = np.column_stack([pose.points.real, pose.points.imag])[every] * self.body_px
            in_view = ((points_px >= 0) & (points_px <= (self.width - 1, self.height - 1))).all(axis=1).mean()
            if in_view:
                speed = float(pose.speed / np.abs(np.diff(pose.points)).sum())
                coiled = bool((_touches(pose, pose) & FAR_ALONG).any())
                touching = tuple(other for other in near if _touches(pose, poses[other]).any())
                midlines.append(Midline(animal, points_px, pose.widths[every] * self.body_px))
                truths.append(WormTruth(animal, speed, pose.turn, coiled, touching, float(in_view)))
        return tuple(midlines), tuple(truths)


def _touches(one: Pose, other: Pose) -> Array:
    """For each pair of points."""
    return np.asarray(np.abs(one.points[:, None] - other.points) < (one.widths[:, None] + other.widths) / 2)
