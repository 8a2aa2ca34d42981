"""A part of the picture with its own animals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from cagewatch.calibration import Calibration
from cagewatch.errors import InputError
from cagewatch.outlines import Outline
from cagewatch.values import Array

Species = Literal["rodent", "worm"]

UNNAMED = "cage"  # The camera, and so the arena, of a source that is given without a config.
MAX_ANIMALS = 10
MAX_WORMS = 250
MIN_AREA_PX = 256  # Less leaves no floor around the smallest animal that can be tracked.
MIN_SHARE_IN_VIEW = 0.5  # The picture may crop an arena, but less than this was drawn on another picture.


@dataclass(frozen=True)
class Arena:
    """Where to look and how many animals live there. Pixels are those of the camera's first picture."""

    name: str = "arena"
    animals: int | None = None
    """If not given, one rodent, or any number of worms, which may come and go."""
    outline: Outline | None = None
    """None is the whole picture."""
    exclude: tuple[Outline, ...] = ()
    calibration: Calibration | None = None
    species: Species = "rodent"

    def __post_init__(self) -> None:
        if self.species not in get_args(Species):
            raise InputError(f"the species is {' or '.join(get_args(Species))}, not {self.species}.")
        if self.animals is None and not self.worms:
            object.__setattr__(self, "animals", 1)
        most, kind = (MAX_WORMS, "worms") if self.worms else (MAX_ANIMALS, "animals")
        if self.animals is not None and not 1 <= self.animals <= most:
            raise InputError(f"an arena holds 1 to {most} {kind}, not {self.animals}.")

    @property
    def worms(self) -> bool:
        return self.species == "worm"

    @property
    def listed(self) -> int:
        """How many animals every observation lists, seen or not. Worms without a count are not among them."""
        return self.animals or 0

    def mask(self, width: int, height: int) -> Array:
        """255 where an animal may be and 0 elsewhere, for a picture of this size."""
        mask = np.zeros((height, width), np.uint8)
        outline = self.outline or Outline.rectangle(0, 0, width, height)
        outline.paint(mask, 255)
        if np.count_nonzero(mask) < MIN_SHARE_IN_VIEW * outline.area_px:
            raise InputError(
                f"arena {self.name}: most of it lies outside the {width}x{height} picture. "
                "Give its outline in pixels of that picture, x first, from the top left corner."
            )
        for excluded in self.exclude:
            excluded.paint(mask, 0)
        if np.count_nonzero(mask) < MIN_AREA_PX:
            raise InputError(
                f"arena {self.name}: it covers fewer than {MIN_AREA_PX} pixels. Enlarge it, or exclude less."
            )
        return mask

    def to_cm(self, x_px: float, y_px: float, width: int, height: int) -> tuple[float, float] | None:
        """The place on the floor, or None when the arena is not calibrated."""
        return None if self.calibration is None else self.calibration.to_cm(x_px, y_px, width, height)


def require_one_species(arenas: Sequence[Arena], usual_method: bool) -> None:
    """Raise InputError unless one camera can track these arenas, by the usual method or another."""
    if len({arena.species for arena in arenas}) > 1:
        raise InputError("a camera's arenas hold either rodents or worms. Give them all the same species.")
    if not usual_method and any(arena.worms for arena in arenas):
        raise InputError(
            "tracker, moving, flow and segmenter are for rodents. Remove them: worms have a tracker of "
            "their own, which also needs no setting for a stage that follows one."
        )


def require_fit(arenas: Iterable[Arena], image: Array) -> None:
    """Raise InputError for the first arena that cannot be used with pictures of this size."""
    for arena in arenas:
        arena.mask(image.shape[1], image.shape[0])
