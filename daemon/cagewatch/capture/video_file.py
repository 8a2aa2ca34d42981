"""Video files."""

import os
import re
from collections.abc import Generator
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags

from cagewatch.capture import headers
from cagewatch.capture.clocks import USUAL_STEP_S, StampClock
from cagewatch.capture.decoder import Decoder
from cagewatch.capture.luma import Luma, require_size
from cagewatch.capture.packets import PacketTap
from cagewatch.capture.recording import GIVE_RATE, Decoded, Recording
from cagewatch.errors import InputError

END_SLACK_STEPS = 4  # Muxers differ on where a stream ends, by the depth of its frame reordering.
PLAYLISTS = ("concat", "dash", "hls", "imf")
NO_INDEX = "no pictures were found in it, as when an MP4 or MOV file is truncated before its index"


class VideoFile(Recording):
    """Times come from the frames' stamps, unless `fps` overrules them."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        fps: float | None = None,
        tap: PacketTap | None = None,
        colour: bool = False,
    ) -> None:
        super().__init__(path, fps, colour)
        self._tap = tap
        with self._open() as container:
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise InputError(
                    f"{self.path}: FFmpeg does not know its codec. Export it as FFV1 or as images."
                )
            if stream.width:
                require_size(str(self.path), stream.width, stream.height)
            step_s = headers.step_s(container)
            if step_s is None and fps is None:
                raise InputError(f"{self.path}: it is a bare stream that carries no times. {GIVE_RATE}")
            self._step_s = step_s or USUAL_STEP_S
            self._promised_s = headers.promised_s(container, self.path)
            self.expected_frames = stream.frames or round(self._promised_s / self._step_s)
            self._is_playlist = container.format.name in PLAYLISTS
            # Where stamps are missing or may repeat, only the place in the file finds a picture again.
            self._by_bytes = bool(Flags(container.format.flags) & (Flags.no_timestamps | Flags.ts_discont))

    def files(self) -> list[Path]:
        return [] if self._is_playlist else [self.path]

    def decode(self, luma: Luma, bookmark: int | None = None) -> Generator[Decoded, None, None]:
        clock, frames, stamp_s, time_s = StampClock(self._step_s), 0, None, 0.0
        with self._open() as container:
            decoder = Decoder(container, self._tap)
            try:
                if bookmark is not None:
                    next(iter(decoder), None)  # Some settings of the encoder come only with the first frame.
                    stream = container.streams.video[0]
                    container.seek(bookmark, stream=stream, unsupported_byte_offset=self._by_bytes)
                for frame, stamp_s in decoder:
                    time_s = clock.time_of(stamp_s)
                    here = (decoder.key_byte if self._by_bytes else frame.pts) if frame.key_frame else None
                    yield Decoded(luma.levels_of(frame), frames / self.fps if self.fps else time_s, here)
                    frames += 1
            except av.FFmpegError:  # The container broke off; what came before it stands.
                decoder.faults += 1
        if bookmark is not None:
            return
        if not frames:
            raise self._not_a_video("no frame could be decoded")
        missing_s = self._promised_s - max(time_s, stamp_s or 0)
        if missing_s > decoder.last_duration_s + END_SLACK_STEPS * max(clock.step_s, self._step_s):
            self.damage = f"it is truncated: it ends after {time_s:.1f} s of {time_s + missing_s:.1f} s"
        elif decoder.faults:
            self.damage = f"it is damaged: {decoder.faults} of its frames could not be decoded whole"

    def _open(self) -> InputContainer:
        if self.path.exists() and not self.path.is_file():
            raise self._not_a_video("a pipe or device cannot be read twice")
        try:
            # The prefix keeps FFmpeg from reading a colon in the name as a protocol.
            container = av.open(f"file:{self.path}", metadata_errors="replace")
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}. Check the path and its permissions.") from None
        except av.FFmpegError:
            raise self._not_a_video(NO_INDEX) from None
        # FFmpeg will also play a still picture, cover art or a text file.
        still = re.fullmatch(r"tty|image2|.*_pipe", container.format.name)
        still = None if self.path.suffix.lower() in (".mjpeg", ".mjpg") else still
        videos = container.streams.video
        if still or not videos or videos[0].disposition & av.stream.Disposition.attached_pic:
            container.close()
            raise self._not_a_video("it holds no moving pictures" if videos else NO_INDEX)
        return container

    def _not_a_video(self, cause: str) -> InputError:
        return InputError(f"{self.path}: not a video: {cause}. Give a video file or a folder of images.")
