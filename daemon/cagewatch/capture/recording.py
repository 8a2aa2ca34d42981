"""What video files and image folders have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cagewatch.capture.luma import Luma
from cagewatch.errors import InputError
from cagewatch.values import Array, Frame

if TYPE_CHECKING:
    from cagewatch.capture.canvas import Canvas

MIN_FPS, MAX_FPS = 0.001, 10_000
GIVE_RATE = "Give the rate: --fps, or fps in the config."


class Decoded(NamedTuple):
    levels: Array
    """As they were stored, so that they do not depend on the pictures before."""
    time_s: float
    bookmark: int | None
    """Only where reading can start."""


class Recording(ABC):
    """Iterate for its frames; each iteration starts from the beginning."""

    def __init__(self, path: str | os.PathLike[str], fps: float | None, colour: bool) -> None:
        if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
            raise InputError(f"{path}: give a frame rate from {MIN_FPS} to {MAX_FPS}, not {fps}.")
        self.path, self.fps, self._colour = Path(path), fps, colour
        self.expected_frames = 0
        """Good enough for a progress bar; 0 when unknown."""
        self.damage: str | None = None
        """What was lost, once an iteration has reached the end."""
        self.canvas: Canvas | None = None
        """If its pictures differ in size, and are centred on one."""

    def __iter__(self) -> Generator[Frame, None, None]:
        luma = Luma(str(self.path), self._colour)
        with closing(self.decode(luma)) as pictures:
            for levels, time_s, _ in pictures:
                yield Frame(luma.of_image(levels), time_s)

    @abstractmethod
    def decode(self, luma: Luma, bookmark: int | None = None) -> Generator[Decoded, None, None]:
        """From a bookmark, it starts only near that picture, if at all, and times mean nothing."""

    @abstractmethod
    def files(self) -> list[Path]:
        """Those that hold its pictures. Empty if it is a playlist, which may name any."""
