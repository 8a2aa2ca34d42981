"""Folders of numbered images."""

import os
import re
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from warnings import catch_warnings

import cv2
import numpy as np

from cagewatch.capture.luma import MAX_PIXELS, Luma, require_size
from cagewatch.capture.recording import GIVE_RATE, Decoded, Recording
from cagewatch.errors import InputError
from cagewatch.values import Array

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
NO_SHAPE = (0, 0)
ORIENTATION = 0x0112  # The EXIF tag.


class ImageFolder(Recording):
    """Images in natural order: 9 comes before 10. If `centred`, those of another size are not scaled."""

    def __init__(
        self, path: str | os.PathLike[str], fps: float | None, colour: bool = False, centred: bool = False
    ) -> None:
        super().__init__(path, fps, colour)
        try:
            names = os.listdir(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check its permissions.") from None
        self._images = sorted(sorted(filter(is_image, names)), key=_natural)
        if not self._images:
            raise InputError(f"{path}: the folder holds no images. Their names end in {', '.join(SUFFIXES)}.")
        if fps is None:
            raise InputError(f"{path}: images carry no times. {GIVE_RATE}")
        self.expected_frames, self._fps = len(self._images), fps
        if centred and len({*(shapes := [*map(_shape_of, self.files())])} - {NO_SHAPE}) > 1:
            from cagewatch.capture.canvas import Canvas

            self.canvas = Canvas(shapes, fps)
            require_size(str(path), self.canvas.width, self.canvas.height)

    def files(self) -> list[Path]:
        return [self.path / name for name in self._images]

    def decode(self, luma: Luma, bookmark: int | None = None) -> Generator[Decoded, None, None]:
        unreadable = []
        for index, name in enumerate(self._images[bookmark:], bookmark or 0):
            if (image := _read(self.path / name, luma.colour)) is None:
                unreadable.append(name)
            else:
                image = self.canvas.holding(image) if self.canvas else image
                yield Decoded(image, index / self._fps, index)
        if len(unreadable) == len(self._images):
            raise InputError(f"{self.path}: none of its images can be read. Export them again.")
        if unreadable and bookmark is None:
            self.damage = f"{len(unreadable)} of its images cannot be read, starting with {unreadable[0]}"


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and name[0] != "."


def _read(path: Path, colour: bool) -> Array | None:
    _checked_shape(path)
    channels = cv2.IMREAD_ANYCOLOR if colour else cv2.IMREAD_GRAYSCALE
    try:
        return cv2.imdecode(np.fromfile(path, np.uint8), channels | cv2.IMREAD_ANYDEPTH)
    except (OSError, cv2.error):
        return None


def _shape_of(path: Path) -> tuple[int, int]:
    """NO_SHAPE if it cannot be read."""
    if shape := _checked_shape(path):
        return shape
    image = _read(path, colour=False)
    return NO_SHAPE if image is None else (image.shape[0], image.shape[1])


def _checked_shape(path: Path) -> tuple[int, int] | None:
    """By the header, since a small file may unpack to gigabytes. What Pillow cannot open, OpenCV may.

    None where only decoding tells: also if the picture says how it is to be turned.
    """
    from PIL import Image  # Here, to spare videos the import.

    try:
        with suppress(OSError, ValueError), catch_warnings(action="ignore"), Image.open(path) as image:
            require_size(str(path), *image.size)
            if image.format == "TIFF" and getattr(image, "is_animated", False):
                raise InputError(f"{path}: it is a stack of pictures. Save it as a sequence, one to a file.")
            tags = image.getexif() if image.format == "TIFF" or "exif" in image.info else {}
            return (image.height, image.width) if tags.get(ORIENTATION, 1) == 1 else None
    except Image.DecompressionBombError:
        raise InputError(
            f"{path}: it is far over {MAX_PIXELS / 1e6:.1f} megapixels. Scale it down."
        ) from None
    return None


def _natural(name: str) -> list[str | int]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]
