"""Picks the reader for a source."""

import os
from collections.abc import Iterable

from cagewatch.capture.camera import Camera
from cagewatch.capture.image_folder import ImageFolder
from cagewatch.capture.packets import PacketTap
from cagewatch.capture.recording import Recording
from cagewatch.capture.source import OPEN_PLATE, PLATES, Kind, Source, kind_of, scrubbed, simulated_cage
from cagewatch.capture.video_file import VideoFile
from cagewatch.errors import InputError
from cagewatch.values import Array, Frame

SIMULATED_FPS, PLATE_FPS = 30, 5


def open_video(
    path: str | os.PathLike[str], fps: float | None = None, *, colour: bool = False, centred: bool = False
) -> Recording:
    """A video file or a folder of images. A folder needs `fps`; for a file it overrules the time stamps.

    With `colour`, its pictures are BGR, unless they are stored as grey. With `centred`, which is for
    worms, a folder's pictures are put on a common canvas, and not scaled to the size of the first.
    """
    if kind_of(os.fspath(path)) is not Kind.RECORDING:
        raise InputError(f"{scrubbed(os.fspath(path))}: not a recording. Use `cagewatch run` for a camera.")
    return _open_recording(path, fps, colour, centred)


def open_source(source: Source, tap: PacketTap | None = None) -> Iterable[Frame]:
    """The frames of any source, as fast as it gives them. `tap` gets the packets of a camera or file."""
    if source.is_camera:
        return Camera(source, tap)
    if source.kind is Kind.RECORDING:
        return _open_recording(source.address, source.fps, source.colour, source.centred, tap)
    scene, seed, animals = simulated_cage(source.address)
    if scene in PLATES:
        from cagewatch.simulation.plate import WormPlate

        return WormPlate(seed, animals, source.fps or PLATE_FPS, open_edges=scene == OPEN_PLATE).frames(None)
    from cagewatch.simulation import Cage

    return Cage(seed=seed, animals=animals, gait=scene, fps=source.fps or SIMULATED_FPS).frames(None)


def first_picture(source: Source) -> Array:
    return next(iter(open_source(source))).image


def _open_recording(
    path: str | os.PathLike[str], fps: float | None, colour: bool, centred: bool, tap: PacketTap | None = None
) -> Recording:
    return (
        ImageFolder(path, fps, colour, centred) if os.path.isdir(path) else VideoFile(path, fps, tap, colour)
    )
