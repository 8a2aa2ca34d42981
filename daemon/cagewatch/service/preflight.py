"""Finds what can be known to be wrong with a camera or an output before it is started."""

import numpy as np

from cagewatch.arena import require_fit
from cagewatch.capture.opening import first_picture
from cagewatch.config import Config
from cagewatch.errors import InputError
from cagewatch.learning.settings import stamp
from cagewatch.service.outputs.devices import opener


def require_cameras(config: Config) -> None:
    if not config.cameras:
        raise InputError("the config has no camera. Add a [cameras.NAME] section with a source.")


def require_outputs(config: Config) -> None:
    """Their extra and their passwords. No device is tried, as it may turn up later."""
    for name, output in config.outputs.items():
        try:
            opener(output)
        except InputError as error:
            raise InputError(f"outputs.{name}.{output.kind}: {error}") from None


def require_models(config: Config) -> None:
    if mistakes := config.model_mistakes():
        raise InputError("\n".join(mistakes))


def preflight(config: Config, camera: str, shape: tuple[int, int] | None = None) -> None:
    """Raises InputError. A real camera is not tried, as it may turn up later; `shape` is its, if known."""
    source = config.source_of(camera)
    if not source.is_camera:
        require_fit(config.arenas_in_view(camera), first_picture(source))
    elif shape:
        require_fit(config.arenas_in_view(camera), np.empty(shape, np.uint8))


def fingerprint(config: Config, camera: str) -> object:
    """Differs when anything does that the camera's processes go by, even the content of a model file."""
    part = config.only(camera)
    models = [stamp(path) for arena in part.arenas.values() for path in arena.model]
    watched = [(each.every_frame, each.judged_at_once) for each in part.behavior_of(camera).values()]
    return part.cameras, list(part.arenas.items()), part.recording_of(camera), models, watched
