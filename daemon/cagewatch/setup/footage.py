"""Any frame of a recording, and what the pipeline finds in it with the arenas that are being drawn."""

import threading
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from cagewatch.arena import Arena
from cagewatch.capture.opening import open_video
from cagewatch.capture.seeking import Index, Seeker
from cagewatch.errors import InputError
from cagewatch.formats.jpeg import base64_jpeg
from cagewatch.pipeline import Pipeline
from cagewatch.values import Animal, Array, Frame, Observation

LOOK_FRAMES = 900  # The most that are read ahead to find the animals: half a minute of most videos.
LEAST_LOOK_FRAMES = 300  # Near the end, tracking starts so far before it.
FOLLOW_FRAMES = 300  # Up to so far ahead, tracking on is quicker than starting anew.
RUN_UP_S = 1.5  # For the tracker to settle, and for a knocked camera to be at rest.
POLL_S = 0.01  # For a frame that has yet to be read.


class Footage:
    """It can be used at once; the frames that can be reached grow while the recording is read through."""

    def __init__(self, path: str, fps: float | None, camera: str) -> None:
        self._recording, self._index = open_video(path, fps), Index()
        self.path, self.camera = self._recording.path, camera
        self._seeker = Seeker(self._recording, self._index)
        self._reader = threading.Thread(target=self._read_through, daemon=True)
        self._reader.start()
        self._tracking = threading.Lock()
        self._pipeline: Pipeline | None = None
        self._last: tuple[int, Frame, list[Observation]] | None = None

    @property
    def frames(self) -> int:
        return max(len(self._index), self._recording.expected_frames if self._reader.is_alive() else 0)

    def picture(self, number: int) -> dict[str, Any]:
        number = self._within_reach(number)
        return self._answer(number, self._frame(number)) | {"arenas": []}

    def tracked(self, number: int, arenas: Sequence[Arena]) -> dict[str, Any]:
        number = self._within_reach(number)
        with self._tracking:
            pipeline, last, self._last = self._pipeline, self._last, None
            if (
                pipeline
                and last
                and pipeline.arenas == tuple(arenas)
                and 0 <= number - last[0] <= FOLLOW_FRAMES
            ):
                start = last[0] + 1
            else:
                pipeline, start = self._learned(number, arenas)
            for each in range(start, number + 1):
                frame = self._frame(each)
                last = each, frame, pipeline.update(*frame)
            assert last
            self._pipeline, self._last = pipeline, last
            seen = pipeline.guess() if pipeline.late else last[2]
            found = [
                {"animals": list(map(_body, observation.animals, outlines))}
                for observation, outlines in zip(seen, pipeline.silhouettes(), strict=True)
            ]
            to_first = pipeline.to_first[:2].ravel().tolist()
        return self._answer(number, last[1]) | {"arenas": found, "to_first": to_first}

    def _learned(self, number: int, arenas: Sequence[Arena]) -> tuple[Pipeline, int]:
        """A pipeline that has looked ahead as `track` does, and the frame at which it is to start."""
        times_s = self._index.times_s
        start = bisect_left(times_s, times_s[number] - RUN_UP_S, hi=number)
        if not any(arena.worms for arena in arenas):  # They are found at once.
            start = max(0, min(start, self.frames - LEAST_LOOK_FRAMES))

        def ahead() -> Iterator[Frame]:
            if start:  # Arenas lie in the first picture, and the camera may have moved since.
                yield Frame(self._frame(0).image, times_s[start] - RUN_UP_S)
            for each in range(start, start + LOOK_FRAMES):
                if not self._wait_for(each):
                    return
                yield self._frame(each)

        pipeline = Pipeline(arenas, scored=False)
        pipeline.learn(ahead())
        return pipeline, start

    def _answer(self, number: int, frame: Frame) -> dict[str, Any]:
        height, width = frame.image.shape
        read = len(self._index) - 1
        span_s = self._index.times_s[read] - self._index.times_s[0]
        return {
            "frame": number,
            "frames": self.frames,
            "time_s": frame.time_s,
            "fps": read / span_s if span_s > 0 else 1,
            "width": width,
            "height": height,
            "jpeg": base64_jpeg(frame.image),
        }

    def _frame(self, number: int) -> Frame:
        return Frame(self._seeker.picture(number), self._index.times_s[number])

    def _within_reach(self, number: int) -> int:
        if not self._wait_for(0):
            raise InputError(f"{self.path}: it has changed since it was opened. Open it again.")
        return min(number, len(self._index) - 1)

    def _wait_for(self, number: int) -> bool:
        """Whether the recording has this frame."""
        while self._reader.is_alive() and len(self._index) <= number:
            time.sleep(POLL_S)
        return number < len(self._index)

    def _read_through(self) -> None:
        with suppress(InputError):  # What came before the fault can still be shown.
            self._index.build(self._recording)


def _body(animal: Animal, outline: Array | None) -> dict[str, Any]:
    """As in a live preview."""
    return animal._asdict() | {"outline": [] if outline is None else outline.reshape(-1, 2).tolist()}
