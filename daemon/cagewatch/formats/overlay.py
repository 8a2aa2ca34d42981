"""An H.264 video of drawn pictures, with the time stamps of the tracks."""

from fractions import Fraction
from pathlib import Path

import av
import cv2

from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.values import Array

CONTAINERS = {".mp4": "mp4", ".mkv": "matroska"}
TITLE = "cagewatch overlay"
TICK_S = Fraction(1, 90_000)
USUAL = {"preset": "veryfast"}
QUICK = {"preset": "ultrafast", "crf": "27", "threads": "1"}


class OverlayVideo:
    def __init__(self, draft: Draft, quick: bool = False) -> None:
        container = CONTAINERS.get(draft.target.suffix.lower())
        if container is None:
            raise InputError(f"{draft.target}: unknown format. End the name in {' or '.join(CONTAINERS)}.")
        # `--overlay a.mp4 b.mp4` is an easy slip, and must not cost a recording.
        if draft.target.exists() and not is_overlay(draft.target):
            raise InputError(f"{draft.target}: it exists, and is not an overlay. Choose another name.")
        self._container = av.open(str(draft.path), "w", format=container)
        self._container.metadata["title"] = TITLE
        # Without B-frames, MP4 gets the length of a video of any rate right.
        self._stream = self._container.add_stream(
            "libx264", options={"bf": "0", **(QUICK if quick else USUAL)}
        )
        self._stream.codec_context.time_base = TICK_S
        self._ticks = -1

    def add(self, picture: Array, time_s: float) -> None:
        height, width = picture.shape[0] & ~1, picture.shape[1] & ~1  # Players want even sizes.
        if self._ticks < 0:
            self._stream.width, self._stream.height = width, height
        planes: Array = cv2.cvtColor(picture[:height, :width], cv2.COLOR_BGR2YUV_I420)  # FFmpeg's is slower.
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        self._ticks = max(round(time_s / TICK_S), self._ticks + 1)
        frame.pts, frame.time_base = self._ticks, TICK_S
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._ticks >= 0:
                self._container.mux(self._stream.encode())


def is_overlay(path: Path) -> bool:
    try:
        with av.open(f"file:{path}", metadata_errors="replace") as container:
            return container.metadata.get("title") == TITLE
    except av.FFmpegError:
        return path.stat().st_size == 0
