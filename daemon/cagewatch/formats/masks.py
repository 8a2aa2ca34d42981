"""A folder of numbered masks and their overlay video, which replace an earlier run's together."""

import os
import re
import signal
import struct
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from cagewatch.errors import InputError
from cagewatch.formats.atomic import DRAFT, Draft
from cagewatch.formats.drawing import draw_mask
from cagewatch.formats.overlay import OverlayVideo, is_overlay
from cagewatch.values import Array, Frame

OVERLAY, PARTIAL = "overlay.mp4", "partial"
MASK_NAME = re.compile(r"\d{5,}\.png")
HEADER_BYTES = 33  # A PNG's signature and its first chunk.
_TEXT = b"tEXtSoftware\0cagewatch segment"
MARK = struct.pack(">I", len(_TEXT) - 4) + _TEXT + struct.pack(">I", zlib.crc32(_TEXT))
"""The second chunk of each mask. Frames and ground truth are numbered in the same way, and must be kept."""
QUICK_PNG = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),  # Choosing one takes four fifths of the time.
)


class MaskFolder:
    """`stack` deletes whatever has not been published when it closes."""

    def __init__(self, folder: Path, with_overlay: bool, stack: ExitStack) -> None:
        self._folder, self._count = folder, 0
        try:
            if not folder.is_dir():
                folder.mkdir(parents=True)
                stack.callback(_remove_if_empty, folder)
            prefix, suffix = DRAFT.split("{}")
            self._drafts = Path(stack.enter_context(TemporaryDirectory(suffix, prefix, folder)))
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}. Choose a folder that you can write to.") from None
        self._with_overlay = with_overlay
        self._earlier()
        self._writers = stack.enter_context(ExitStack())
        if with_overlay:
            self._draft = Draft(self._drafts / OVERLAY)
            self._overlay = self._writers.enter_context(closing(OverlayVideo(self._draft, quick=True)))

    def add(self, frame: Frame, mask: Array) -> None:
        png = cv2.imencode(".png", mask, QUICK_PNG)[1].tobytes()
        (self._drafts / f"{self._count:05}.png").write_bytes(png[:HEADER_BYTES] + MARK + png[HEADER_BYTES:])
        if self._with_overlay:
            self._overlay.add(draw_mask(self._count, frame, mask), frame.time_s)
        self._count += 1

    def publish(self, *, partial: bool) -> Path:
        """Returns where the files went. A partial result goes into a subfolder, never over an earlier one."""
        self._writers.close()
        if self._with_overlay:
            self._draft.publish()
        target, stale = self._folder, self._earlier()
        held = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
        try:  # Stopped halfway, it would leave a part of one run or the other.
            if partial and stale:
                target, stale = target / PARTIAL, []
                while os.path.lexists(target):
                    target = target.with_name(f"{PARTIAL}-{target.name}")
                target.mkdir()
            for path in stale:
                path.unlink()
            for path in sorted(self._drafts.iterdir()):
                path.replace(target / path.name)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, held)
        return target

    def _earlier(self) -> list[Path]:
        """An earlier run's files. Raises InputError for one of the user's that is in the way."""
        own = []
        for path in sorted(self._folder.iterdir()):
            mask, overlay = MASK_NAME.fullmatch(path.name), path.name == OVERLAY
            if path.is_file() and ((mask and _is_mask(path)) or (overlay and is_overlay(path))):
                own.append(path)
            elif mask or (overlay and self._with_overlay):
                raise InputError(f"{path}: `segment` did not write it, and keeps it. Choose another folder.")
        return own


def _is_mask(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(HEADER_BYTES + len(MARK))[HEADER_BYTES:] == MARK


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
