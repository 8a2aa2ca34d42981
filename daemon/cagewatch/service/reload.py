"""Takes up a changed config. It is read and tried on the caller's thread, while tracking goes on."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from cagewatch.config import Config
from cagewatch.errors import InputError
from cagewatch.service.control import worded
from cagewatch.service.preflight import (
    fingerprint,
    preflight,
    require_cameras,
    require_models,
    require_outputs,
)
from cagewatch.service.systemd import notify, notify_reloading

log = logging.getLogger(__name__)

CHANGEABLE = {"min_free_gb"}  # The rest of [daemon] is held open: sockets and the data directory.


class Reloader:
    """`apply` gets a sound config and the cameras that differ. `shape_of` gives a camera's picture size."""

    def __init__(
        self,
        config: Config,
        reread: Callable[[], Config],
        apply: Callable[[Config, set[str]], None],
        shape_of: Callable[[str], tuple[int, int] | None],
    ) -> None:
        self.config = config
        self.refusal: str | None = None
        """Why the last reload was refused."""
        self._reread, self._apply, self._shape_of = reread, apply, shape_of
        self._fingerprints = {camera: fingerprint(config, camera) for camera in config.cameras}
        self._one_at_a_time = threading.Lock()

    def reload(self) -> dict[str, Any]:
        """Raises InputError for a bad config, and then nothing has changed."""
        with self._one_at_a_time:
            notify_reloading()
            try:
                outcome = self._take_up(self._reread())
            except (InputError, OSError) as error:
                self.refusal = str(error)
                log.error("the new config is refused, and the old one goes on: %s", error)
                raise InputError(f"{error}\nThe daemon goes on with the old config.") from None
            else:
                self.refusal = None
                log.info("reloaded; %s", worded(outcome))
                return outcome
            finally:
                notify("READY=1")

    def _take_up(self, config: Config) -> dict[str, Any]:
        old, before = self.config, self._fingerprints
        require_cameras(config)
        require_outputs(config)
        require_models(config)
        for key, value in config.daemon:
            if key not in CHANGEABLE and value != getattr(old.daemon, key):
                raise InputError(f"daemon.{key}: it cannot change while the daemon runs. Restart the daemon.")
        after = {camera: fingerprint(config, camera) for camera in config.cameras}
        added = [camera for camera in after if camera not in before]
        changed = [camera for camera in after if camera in before and after[camera] != before[camera]]
        for camera in added:
            preflight(config, camera)
        for camera in changed:
            same = config.cameras[camera].same_pictures(old.cameras[camera])
            preflight(config, camera, self._shape_of(camera) if same else None)
        self._apply(config, set(changed))
        self.config, self._fingerprints = config, after
        outcome = {
            "added": added,
            "changed": changed,
            "removed": [each for each in before if each not in after],
        }
        for key, was, now in (
            ("outputs", old.outputs, config.outputs),
            ("triggers", old.triggers, config.triggers),
        ):
            if differing := [name for name in {**was, **now} if was.get(name) != now.get(name)]:
                outcome[key] = differing
        return outcome
