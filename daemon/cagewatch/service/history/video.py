"""Cuts what a camera recorded round a time into a clip that any browser plays."""

import io
import math
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from fractions import Fraction
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import av
from av.container import InputContainer

from cagewatch.behavior.lights import DAY_S
from cagewatch.config import Config
from cagewatch.errors import InputError

LONGEST_SIDE_S = 15.0  # Before the time, and after it.
USUAL_SIDE_S = 10.0  # For a camera that no longer records.
SLACK_S = 1.0  # A camera's fault is noticed a while after its last picture.
LONGEST_SIDE_PX = 640
MOST_FPS = 30
LEAST_STEP_S = 0.75 / MOST_FPS  # Less than a whole step, so that jitter drops no frame at that rate.
TICK_S = Fraction(1, 1000)
# The rate keeps the longest clip under 8 MB.
CODING = {"preset": "ultrafast", "crf": "26", "maxrate": "1500k", "bufsize": "1500k", "threads": "1"}
NAME = "%Y-%m-%dT%H-%M-%S.%f%z.mkv"
NOTHING = "No video was recorded at that time. See `record` in the camera's config."


class Piece(NamedTuple):
    start: float
    path: Path


class CameraVideo:
    """Of the config's one camera, as it is when first looked at. A client names a time, and never a file."""

    def __init__(self, config: Config) -> None:
        [(camera, section)] = config.cameras.items()
        self._folder, record = config.video_folder(camera), section.record
        self._before_s = min(record.before_s if record else USUAL_SIDE_S, LONGEST_SIDE_S)
        self._after_s = min(record.after_s if record else USUAL_SIDE_S, LONGEST_SIDE_S)
        self._of_day, self._stop_of = cache(self._list), cache(_stop_of)

    def has(self, time: float) -> bool:
        """The newest file cannot be read until it has a few pictures, so the one before it counts too."""
        latest = self._begun_by(time + SLACK_S)[-2:]
        return any(time <= self._stop_of(piece) + SLACK_S for piece in reversed(latest))

    def clip(self, time: float) -> bytes:
        if not self.has(time):
            raise InputError(NOTHING)
        with closing(self._frames(time - self._before_s - SLACK_S, time + self._after_s)) as frames:
            return _mp4(frames)

    def _frames(self, start: float, stop: float) -> Generator[tuple[float, av.VideoFrame], None, None]:
        begun = self._begun_by(stop)
        for piece in begun[max(sum(each.start <= start for each in begun) - 1, 0) :]:
            # The file may be damaged, or still being written.
            with suppress(OSError, av.FFmpegError), piece.path.open("rb") as file, _open(file) as video:
                video.seek(round(max(start - piece.start, 0) * av.time_base))
                for frame in video.decode(video=0):
                    if (time := piece.start + (frame.time or 0)) > stop:
                        return
                    if time >= start:
                        yield time, frame

    def _begun_by(self, time: float) -> list[Piece]:
        day = int(time // DAY_S)
        return [piece for each in (day - 1, day) for piece in self._of_day(each) if piece.start <= time]

    def _list(self, day: int) -> list[Piece]:
        pieces = []
        for path in (self._folder / f"{datetime.fromtimestamp(day * DAY_S, UTC):%Y-%m-%d}").glob("*.mkv"):
            with suppress(ValueError):
                if not path.is_symlink():
                    pieces.append(Piece(datetime.strptime(path.name, NAME).timestamp(), path))
        return sorted(pieces)


def _open(file: IO[bytes]) -> InputContainer:
    """The format is named, so that nothing in the folder can pass for a playlist of other files."""
    return av.open(file, "r", "matroska")


def _stop_of(piece: Piece) -> float:
    """A file that is still being written, or was cut off, does not state its length."""
    try:
        with piece.path.open("rb") as file, _open(file) as video:
            return (
                piece.start + video.duration / av.time_base if video.duration else piece.path.stat().st_mtime
            )
    except (OSError, av.FFmpegError):
        return -math.inf


def _mp4(frames: Iterator[tuple[float, av.VideoFrame]]) -> bytes:
    if (first := next(frames, None)) is None:
        raise InputError(NOTHING)
    start, picture = first
    scale = min(LONGEST_SIDE_PX / max(picture.width, picture.height), 1)
    with av.open(file := io.BytesIO(), "w", "mp4") as clip:
        stream = clip.add_stream("libx264", MOST_FPS, CODING)
        stream.width, stream.height = (
            max(round(side * scale / 2), 1) * 2 for side in (picture.width, picture.height)
        )
        stream.pix_fmt, stream.codec_context.time_base = "yuv420p", TICK_S
        stream.set_display_rotation(picture.rotation)
        shown_s = -math.inf
        for time, frame in chain([first], frames):
            if time - shown_s >= LEAST_STEP_S:
                shown_s = time
                scaled = frame.reformat(stream.width, stream.height, stream.pix_fmt)
                scaled.pts, scaled.time_base = round((time - start) / TICK_S), TICK_S
                scaled.pict_type = av.video.frame.PictureType.NONE
                clip.mux(stream.encode(scaled))
        clip.mux(stream.encode())
    return file.getvalue()
