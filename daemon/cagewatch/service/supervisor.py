"""The daemon's main loop: relays reports to the hub, tends the children, and heeds signals."""

import gc
import logging
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from cagewatch.config import Config
from cagewatch.config.daemon import OFF
from cagewatch.errors import InputError
from cagewatch.formats.atomic import remove_drafts
from cagewatch.runtime import switch_threads_quickly, use_one_thread
from cagewatch.service import checkpoints
from cagewatch.service.control import serving_control
from cagewatch.service.crew import Crew
from cagewatch.service.health import Health
from cagewatch.service.hub import Hub
from cagewatch.service.metrics import serving_metrics
from cagewatch.service.preflight import preflight, require_cameras, require_models, require_outputs
from cagewatch.service.reload import Reloader
from cagewatch.service.status import camera_status
from cagewatch.service.systemd import notify

log = logging.getLogger(__name__)

TICK_S, BEAT_S = 0.25, 1.0
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WAKE = b"\0"  # No signal has this number.


def serve(config: Config, reread: Callable[[], Config] | None = None) -> bool:
    """Run until every source has ended, or until SIGINT or SIGTERM. Call it from the main thread.

    SIGHUP takes up the config that `reread` gives; without one, it stops the daemon too. Returns False if a
    recording was damaged. Raises InputError for what the user must mend.
    """
    if sys.platform != "linux":
        raise InputError("the daemon needs Linux. On this system, use `cagewatch track` on recordings.")
    require_cameras(config)
    require_outputs(config)
    require_models(config)
    for camera in config.cameras:
        preflight(config, camera)
    use_one_thread()
    daemon = config.daemon
    cameras = {name: Health(config.arena_names(name)) for name in config.cameras}
    with ExitStack() as stack:
        signals = stack.enter_context(_signal_pipe())
        hub = stack.enter_context(Hub.open(config, cameras, partial(_wake, signals[1])))
        remove_drafts(daemon.data_dir / checkpoints.FOLDER)
        crew = stack.enter_context(closing(Crew(cameras, hub.handle, hub.next_numbers)))
        supervisor = Supervisor(config, reread, cameras, hub, crew, signals)
        commands = {"status": supervisor.status, "reload": supervisor.reloader.reload}
        stack.enter_context(serving_control(daemon.control_path, commands))
        if daemon.metrics != OFF:
            stack.enter_context(serving_metrics(daemon.metrics, cameras, supervisor.status_of_daemon))
        log.info("publishing on %s; metrics: %s; data in %s", daemon.publish, daemon.metrics, daemon.data_dir)
        switch_threads_quickly()
        gc.freeze()
        crew.apply(config, set())
        supervisor.run()
        notify("STOPPING=1")
        hub.close_outputs()
        crew.dismiss()
        hub.stop()
    return not any(health.state == "ended" and health.reason for health in cameras.values())


class Supervisor:
    def __init__(
        self,
        config: Config,
        reread: Callable[[], Config] | None,
        cameras: dict[str, Health],
        hub: Hub,
        crew: Crew,
        signals: tuple[int, int],
    ) -> None:
        self.reloader = Reloader(config, reread or (lambda: config), self._hand_over, self._shape_of)
        self._cameras, self._hub, self._crew = cameras, hub, crew
        self._signals, self._wake = signals
        self._stops = set(SIGNALS) - ({signal.SIGHUP} if reread else set())
        self._reloads: SimpleQueue[tuple[Config, set[str], threading.Event]] = SimpleQueue()
        self._started_s, self._ready = time.monotonic(), False
        self._captured = self._tracked = 0

    def run(self) -> None:
        crew, ticked_s, beat_s = self._crew, time.monotonic(), 0.0
        crew.poller.register(self._signals, select.EPOLLIN)
        self._direct()
        crew.tend()
        while any(health.state != "ended" for health in self._cameras.values()):
            pipes = dict(crew.poller.poll(max(ticked_s + TICK_S - time.monotonic(), 0)))
            if pipes.pop(self._signals, None) and not self._heed():  # First, as a stop may kill children too.
                break
            for pipe in pipes:
                crew.read(pipe)
            if (now_s := time.monotonic()) >= ticked_s + TICK_S:
                crew.tend(TICK_S)  # Not the time that passed: no child is to blame if this process stalled.
                ticked_s = now_s
                self._direct()
                if not self._ready and crew.ready:
                    self._ready = True
                    notify("READY=1")
                if now_s >= beat_s:
                    self._beat()
                    beat_s = now_s + BEAT_S - TICK_S / 2
        crew.poller.unregister(self._signals)

    def status(self) -> dict[str, Any]:
        return {**self.status_of_daemon(), "cameras": camera_status(self._cameras)}

    def status_of_daemon(self) -> dict[str, Any]:
        daemon = self.reloader.config.daemon
        return {
            "pid": os.getpid(),
            "uptime_s": time.monotonic() - self._started_s,
            "publish": daemon.publish,
            "data_dir": str(daemon.data_dir.absolute()),
            "min_free_bytes": round(daemon.min_free_gb * 1e9),
            "config_refused": self.reloader.refusal,
            **self._hub.status(),
        }

    def _beat(self) -> None:
        """The watchdog hears nothing while frames come and none is tracked. Dead cameras are no such case."""
        self._send_waiting()
        self._hub.beat(self.reloader.refusal)
        posts = self._crew.posts.values()
        captured = sum(post.ring.ledger.frames for post in posts)
        tracked = sum(post.health.frames for post in posts)
        stuck = captured != self._captured and tracked == self._tracked
        self._captured, self._tracked = captured, tracked
        if self._hub.healthy and not stuck:
            up = sum(post.health.state == "up" for post in posts)
            notify("WATCHDOG=1", f"STATUS={up} of {len(posts)} cameras up")

    def _heed(self) -> bool:
        """False if the daemon is to stop."""
        numbers = set(os.read(self._signals, 256))
        if numbers & self._stops:
            return False
        if signal.SIGHUP in numbers:
            threading.Thread(target=self._reload_unasked, daemon=True).start()
        while not self._reloads.empty():
            config, changed, applied = self._reloads.get()
            self._crew.apply(config, changed)
            self._hub.reconfigure(config)
            self._direct()
            self._crew.tend()
            applied.set()
        self._send_waiting()
        return True

    def _direct(self) -> None:
        previews_s = self._hub.previews_s()
        for post in self._crew.posts.values():
            post.direct(previews_s)

    def _send_waiting(self) -> None:
        if sent := self._hub.send_waiting():
            self._direct()  # One of them may be of maintenance.
        for camera, event in sent:
            if post := self._crew.posts.get(camera):
                post.mark(event["kind"], event["time"])

    def _reload_unasked(self) -> None:
        with suppress(InputError):  # It is in the log and in the status.
            self.reloader.reload()

    def _hand_over(self, config: Config, changed: set[str]) -> None:
        """From another thread to the main one, which alone touches the crew and the hub."""
        applied = threading.Event()
        self._reloads.put((config, changed, applied))
        _wake(self._wake)
        applied.wait()

    def _shape_of(self, camera: str) -> tuple[int, int] | None:
        ledger = self._crew.posts[camera].ring.ledger
        return (ledger.height, ledger.width) if ledger.height else None


def _wake(pipe: int) -> None:
    with suppress(BlockingIOError):  # Then it is full, and so readable.
        os.write(pipe, WAKE)


@contextmanager
def _signal_pipe() -> Iterator[tuple[int, int]]:
    """A pipe that gets each signal's number. Signals raise nothing, so clean-up is never cut short."""
    with ExitStack() as stack:
        pipe_out, pipe_in = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        stack.callback(os.close, pipe_out)
        stack.callback(os.close, pipe_in)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(pipe_in))
        for number in SIGNALS:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield pipe_out, pipe_in
