"""Live cameras: RTSP on the network, V4L2 on the host."""

import errno
import time
from collections.abc import Generator

import av
from av.container import InputContainer

from cagewatch.capture.clocks import CameraClock
from cagewatch.capture.decoder import Decoder
from cagewatch.capture.luma import Luma
from cagewatch.capture.packets import PacketTap
from cagewatch.capture.source import Kind, Source
from cagewatch.errors import InputError
from cagewatch.values import Frame

REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "The USB bus is out of bandwidth: lower size or fps, or set pixel_format to mjpeg.",
    errno.EBUSY: "Close the other program that uses the camera.",
    errno.EACCES: "Add this user to the group video.",
    errno.ENOENT: "Plug it in, and look for its name in /dev/v4l/by-path.",
}
GENERAL_REMEDY = "Check that the camera is on, and its address, user, password and format."


class Camera:
    """Each iteration is one connection, and ends in InputError. Time and picture size carry over."""

    def __init__(self, source: Source, tap: PacketTap | None = None) -> None:
        self._source, self._tap = source, tap
        self._luma, self._clock = Luma(str(source), source.colour), CameraClock()

    def __iter__(self) -> Generator[Frame, None, None]:
        cause, remedy = "the stream ended", GENERAL_REMEDY
        try:
            with self._open() as container:
                for frame, stamp_s in Decoder(container, self._tap) if container.streams.video else ():
                    if frame.is_corrupt:  # Patched with the last picture, it would pass for a still animal.
                        continue
                    yield Frame(self._luma.of_frame(frame), self._clock.time_of(stamp_s, time.monotonic()))
        except av.ExitError:
            cause = f"no picture within {self._source.timeout_s:g} s"
        except av.FFmpegError as error:
            # Not str(error), which holds the address and so the password.
            cause, remedy = str(error.strerror), REMEDIES.get(error.errno, GENERAL_REMEDY)
        raise InputError(f"{self._source}: {cause}. {remedy}")

    def _open(self) -> InputContainer:
        source = self._source
        demuxer, options = ("v4l2", v4l2_options) if source.kind is Kind.V4L2 else ("rtsp", rtsp_options)
        return av.open(
            source.address,
            format=demuxer,
            container_options=options(source),
            timeout=source.timeout_s,
            metadata_errors="replace",
        )


def rtsp_options(source: Source) -> dict[str, str]:
    return {
        "rtsp_transport": "tcp",  # UDP loses packets, and with them the picture until the next keyframe.
        "allowed_media_types": "video",
        "timeout": str(round(source.timeout_s * 1e6)),
        "analyzeduration": "100000",  # Frames read while probing arrive late; the decoder needs none of it.
        "fpsprobesize": "0",
    }


def v4l2_options(source: Source) -> dict[str, str]:
    options = {
        "video_size": source.size and "{}x{}".format(*source.size),
        "framerate": source.fps and f"{source.fps:g}",
        "input_format": source.pixel_format,
    }
    return {name: value for name, value in options.items() if value}
