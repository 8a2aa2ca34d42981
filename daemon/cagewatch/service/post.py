"""One camera, as the supervisor sees it: its ring, its capture process, and what the hub is told of it."""

import logging
import time
from collections.abc import Callable, Mapping

from cagewatch.config import Config
from cagewatch.service.backoff import Backoff
from cagewatch.service.child import Child
from cagewatch.service.health import Health
from cagewatch.service.orders import RecordClip
from cagewatch.service.reports import CameraState, Changed, ForHub, Settled, Tracked, VideoChanged
from cagewatch.service.ring import Ring
from cagewatch_client.protocol import PREVIEW_SIZES

log = logging.getLogger(__name__)

LONGEST_CAPTURE_PAUSE_S, LONGEST_PIPELINE_PAUSE_S = 1.0, 10.0

TellHub = Callable[[ForHub], None]


class Post:
    """A camera is up from the first frame that was captured after its last fault, and is tracked."""

    def __init__(self, camera: str, config: Config, health: Health, tell_hub: TellHub) -> None:
        self.camera, self.config, self.health = camera, config, health
        self.ring = Ring.create()
        self.capture: Child | None = None
        self.capture_backoff = Backoff(LONGEST_CAPTURE_PAUSE_S)
        self.pipeline_backoff = Backoff(LONGEST_PIPELINE_PAUSE_S)
        self.serial: int | None = None
        """Of the order under which its worker tracks it."""
        self.accepted = False
        self.afresh = False
        """Its next pipeline is to start with no checkpoint."""
        self.changing = self.new_source = False
        """It has new settings, which wait until the old capture process has gone."""
        self._tell_hub = tell_hub
        self._down_ns = 0
        self._frozen: str | None = None

    def tracked(self, report: Tracked) -> None:
        if not self.health.tracking and report.captured_ns > self._down_ns:
            self._come_up()
        self.pass_on(report)

    def pass_on(self, report: Tracked | Settled) -> None:
        self._tell_hub(report)
        for event in report.events:
            self.mark(event["kind"], event["time"])

    def heard(self, report: Changed | VideoChanged) -> None:
        """From its capture process."""
        if isinstance(report, VideoChanged):
            log.warning("%s: video: %s", self.camera, report.fault or "being recorded again")
            self.health.video_fault = report.fault
        elif report.state == "down":
            self._frozen = None
            self.go_down(report.reason)
        else:
            self._frozen = report.reason
            if self.health.tracking:
                self._come_up()

    def direct(self, previews_s: Mapping[tuple[str, str], float]) -> None:
        """Tell whichever worker has it which previews are wanted, and what is down or in maintenance."""
        ledger, health = self.ring.ledger, self.health
        ledger.down = health.state == "down"
        ledger.previews_s[:] = [previews_s.get((self.camera, size), 0.0) for size in PREVIEW_SIZES]
        ledger.maintained[: len(health.arenas)] = [arena in health.maintenance for arena in health.arenas]

    def go_down(self, reason: str | None) -> None:
        self._down_ns = time.monotonic_ns()
        self.change("down", reason)

    def lose_capture(self) -> None:
        self.capture = self._frozen = self.health.video_fault = None

    def change(self, state: CameraState, reason: str | None = None) -> None:
        before = self.health.state
        self._tell_hub(Changed(self.camera, state, reason))
        if before != "starting" and (before == "up") != (state == "up"):
            self.mark("camera_up" if state == "up" else "camera_down", time.time())

    def mark(self, kind: str, utc_s: float) -> None:
        """Record a clip, if events of this kind are to have one."""
        record = self.config.cameras[self.camera].record
        if record and kind in record.events and self.capture:
            self.capture.order(RecordClip(utc_s=utc_s))

    def _come_up(self) -> None:
        self.change("frozen" if self._frozen else "up", self._frozen)
