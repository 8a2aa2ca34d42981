"""Keeps what a pipeline has learned, so that a mouse that sleeps through a restart is still found."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.values import Array

log = logging.getLogger(__name__)

FOLDER = "checkpoints"
# Between writes. Much is learned at first; later, writing often would only wear out a flash card.
FIRST_S, LONGEST_S = 1.0, 60.0


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """For any file of this folder. Raises OSError or InputError, and then the old one stands."""
    path.parent.mkdir(exist_ok=True)
    with Draft(path) as draft:
        with draft.path.open("wb") as file:
            yield file
        draft.publish()


class Checkpoint:
    """One camera's file. It holds nothing that cannot be learned again, so no fault of it stops tracking."""

    def __init__(self, data_dir: Path, camera: str, scene: str) -> None:
        self._path, self._scene = data_dir / FOLDER / f"{camera}.npz", scene
        self._period_s, self.due_s = FIRST_S, time.monotonic() + FIRST_S
        self._failing = False

    def load(self) -> dict[str, Array]:
        try:
            with self._path.open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            return arrays if str(arrays.pop("scene")) == self._scene else {}
        except FileNotFoundError:
            return {}
        except Exception as error:  # NumPy, zipfile and zlib each have their own, for a damaged file.
            log.warning("%s cannot be read, so the cage is learned afresh: %r", self._path, error)
            return {}

    def save(self, arrays: Mapping[str, Array]) -> None:
        self.due_s = time.monotonic() + self._period_s
        if not arrays:
            return
        self._period_s = min(2 * self._period_s, LONGEST_S)
        try:
            with replacing(self._path) as file:
                np.savez(file, allow_pickle=False, scene=np.array(self._scene), **arrays)
            self._failing = False
        except (OSError, InputError) as error:
            if not self._failing:
                log.warning("%s cannot be written: %s", self._path, error)
            self._failing = True
