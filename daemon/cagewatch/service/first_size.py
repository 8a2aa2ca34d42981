"""Remembers the picture size in which a camera's arenas were drawn.

A camera that changes its resolution while the daemon is off would otherwise shift every arena and centimetre.
"""

import json
import logging
from contextlib import suppress

from cagewatch.config import Config
from cagewatch.errors import InputError
from cagewatch.service.checkpoints import FOLDER, replacing

log = logging.getLogger(__name__)

NOT_DRAWN = {"camera", "animals", "tbof", "model", "probabilities"}


class FirstSize:
    """It holds until the source or anything that is drawn on its picture is changed."""

    def __init__(self, config: Config, camera: str) -> None:
        self.path = config.daemon.data_dir / FOLDER / f"{camera}.size.json"
        part = config.only(camera).without_passwords()
        drawn = [
            part.cameras[camera].model_dump(exclude_defaults=True, include={"source", "size", "lens"}),
            *(arena.model_dump(exclude_defaults=True, exclude=NOT_DRAWN) for arena in part.arenas.values()),
        ]
        self._drawn = sorted(json.dumps(each, sort_keys=True) for each in drawn)

    def load(self) -> tuple[int, int] | None:
        """Height and width."""
        with suppress(OSError, ValueError):
            match json.loads(self.path.read_bytes()):
                case {"drawn": self._drawn, "height": int(height), "width": int(width)}:
                    return height, width
        return None

    def save(self, height: int, width: int) -> None:
        try:
            with replacing(self.path) as file:
                file.write(json.dumps({"height": height, "width": width, "drawn": self._drawn}).encode())
        except (OSError, InputError) as error:
            log.warning("%s cannot be written: %s", self.path, error)
