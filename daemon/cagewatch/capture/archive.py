"""A camera's folder of recorded video: when a file begins and ends, and when the disk is too full."""

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from cagewatch.capture.packets import Packet
from cagewatch.capture.segment import Segment
from cagewatch.errors import InputError

RETRY_S = 5.0
RESUME_MARGIN_GB = 0.1  # Or a disk that hovers at the floor would fill with tiny files.
FAULTS = (OSError, ValueError, av.FFmpegError, InputError)


class Archive:
    """A fault of the disk is never raised: `report` gets the reason, and None when video flows again."""

    def __init__(
        self, folder: Path, segment_s: float, min_free_gb: float, report: Callable[[str | None], None]
    ) -> None:
        self._folder, self._segment_s, self._min_free_gb = folder, segment_s, min_free_gb
        self._report = report
        self._segment: Segment | None = None
        self._fault: str | None = None
        self._time_s = self._retry_at_s = -math.inf

    def write(self, packet: Packet) -> None:
        self._time_s = packet.stamp.time_s
        if segment := self._segment:
            is_due = packet.is_key and self._time_s - segment.first.stamp.time_s >= self._segment_s
            if is_due or not segment.is_continued_by(packet):
                self.close()
        with self._surviving_faults():
            if self._segment:
                self._require_room()
                self._segment.write(packet)
            elif packet.is_key and not (self._fault and 0 < self._retry_at_s - self._time_s <= RETRY_S):
                self._folder.mkdir(parents=True, exist_ok=True)
                self._require_room()
                self._segment = Segment(self._folder, packet)
                self.set_fault(None)

    def close(self) -> None:
        """End the present file. The next keyframe begins another."""
        segment, self._segment = self._segment, None
        if segment:
            with self._surviving_faults():
                segment.close()

    def set_fault(self, reason: str | None) -> None:
        if reason != self._fault:
            self._fault = reason
            self._report(reason)

    def _require_room(self) -> None:
        floor_gb = self._min_free_gb + (RESUME_MARGIN_GB if self._fault else 0)
        if shutil.disk_usage(self._folder).free < floor_gb * 1e9:
            raise InputError(
                f"the disk is down to min_free_gb, {self._min_free_gb:g} GB. Move old video away"
            )

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            segment, self._segment = self._segment, None
            if segment:
                with suppress(*FAULTS):  # The first fault is the one to tell.
                    segment.close()
            self._retry_at_s = self._time_s + RETRY_S
            self.set_fault(f"no video goes to {self._folder}: {getattr(error, 'strerror', None) or error}.")
