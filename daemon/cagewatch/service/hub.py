"""Turns the children's reports into firings, messages and stored rows, and keeps each camera's health."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Self

import zmq

from cagewatch.config import Config
from cagewatch.service import desk, previews, publisher
from cagewatch.service.curve import check_security
from cagewatch.service.health import Health
from cagewatch.service.historian import Reply
from cagewatch.service.maintenance import Maintenance
from cagewatch.service.outputs.loop import ClosedLoop
from cagewatch.service.questions import Change, Note
from cagewatch.service.replay import Replay
from cagewatch.service.reports import (
    Accepted,
    Changed,
    Doing,
    Finding,
    Finished,
    ForHub,
    Previewed,
    Settled,
    Tracked,
)
from cagewatch.service.sockets import Sockets
from cagewatch.service.status import arena_states, daemon_faults
from cagewatch.service.welfare import WelfareWatch
from cagewatch.store.database import reading
from cagewatch.store.writing import Store
from cagewatch_client.protocol import encode_answer, topic

log = logging.getLogger(__name__)

Sent = tuple[str, Mapping[str, Any]]
"""A camera and an event."""

LAST_EVENTS_S = 2.0  # How long a camera's last status may wait for its last events to be stored and sent.
USUAL_REASONS = {
    "down": "the camera was down",
    "frozen": "the camera repeated one picture",
    "ended": "the recording ended",
    "stopped": "the daemon was stopped",
}


class Hub:
    """Call from one thread, but for `healthy` and `status`.

    Events also arise on other threads, which then call `wake`. `send_waiting` sends them.
    """

    @classmethod
    @contextmanager
    def open(
        cls, config: Config, cameras: Mapping[str, Health], wake: Callable[[], None] = lambda: None
    ) -> Iterator[Self]:
        daemon, run = config.daemon, uuid.uuid4().hex
        curve, replay_at = check_security(daemon), daemon.replay_endpoint
        with ExitStack() as stack:
            network = stack.enter_context(ExitStack())  # It outlives the store, which sends the last events.
            store = stack.enter_context(Store.open(daemon.data_dir, run))
            sockets = network.enter_context(Sockets.open(curve))
            stream = network.enter_context(
                sockets.bound(zmq.PUB, "publish", daemon.publish, publisher.BACKLOG)
            )
            welfare = stack.enter_context(closing(WelfareWatch(daemon.data_dir)))
            sender = publisher.Publisher(stream, run, store)
            hub = cls(run, store, sender, replay_at, cameras, ClosedLoop(wake), welfare)
            stack.callback(hub.close_outputs)  # Pulses end, whatever is raised.
            if replay_at:
                requests = stack.enter_context(sockets.bound(zmq.ROUTER, "replay", replay_at, desk.BACKLOG))
                replay = Replay(stack.enter_context(reading(store.folder)), store, sender)
                hub._desk = stack.enter_context(desk.Desk.open(requests, replay, wake))
            if previews_at := daemon.previews_endpoint:
                bound = sockets.bound(zmq.XPUB, "previews", previews_at, previews.BACKLOG)
                hub._previews = previews.Previews(stack.enter_context(bound), run)
            hub.reconfigure(config)
            yield hub

    def __init__(
        self,
        run: str,
        store: Store,
        sender: publisher.Publisher,
        replay_at: str | None,
        cameras: Mapping[str, Health],
        loop: ClosedLoop,
        welfare: WelfareWatch,
    ) -> None:
        self.run, self._store, self._publisher, self._cameras = run, store, sender, cameras
        self._replay_at, self._loop, self._welfare = replay_at, loop, welfare
        self._desk: desk.Desk | None = None
        self._previews: previews.Previews | None = None
        self._maintenance, self._min_free_gb = Maintenance(store), 0.0
        self.next_numbers = dict(store.next_numbers)
        """By arena, the lowest number that no worm has had, in this run or an earlier one."""
        self._faults: list[dict[str, str]] = []
        self._overloaded = False
        self._down_since_ns: dict[str, int] = {}
        self._last_positions: dict[str, Mapping[str, Any]] = {}

    @property
    def healthy(self) -> bool:
        answering = self._desk is None or self._desk.alive
        return self._store.healthy and answering and self._loop.healthy and self._welfare.alive

    def status(self) -> dict[str, Any]:
        return {
            "store": self._store.status()._asdict(),
            "outputs": self._loop.status(),
            "welfare": [
                {"arena": arena, "animal": animal, "low": low}
                for (arena, animal), low in self._welfare.low.items()
            ],
        }

    def handle(self, report: ForHub) -> None:
        match report:
            case Tracked():
                self._loop.look(report)  # First, as it can wait least.
                self._publish(report)
            case Settled():
                self._publish_settled(report)
            case Finished():
                for event in report.events:
                    self._send_event(report.camera, event)
            case Changed():
                self._change(report)
            case Accepted():
                for arena in self._cameras[report.camera].arenas:
                    self._store.begin_afresh(arena)
            case Doing():
                self._cameras[report.camera].doing = report.arenas
            case Previewed() if self._previews:
                self._previews.send(report)

    def previews_s(self) -> dict[tuple[str, str], float]:
        """How often each camera and size that somebody watches is to be pictured."""
        return self._previews.periods_s([*self._cameras]) if self._previews else {}

    def send_waiting(self) -> list[Sent]:
        """Returns the events that it sent, each with its camera."""
        events: list[Sent] = [*self._loop.outcomes()]
        for camera, event in events:
            self._send_event(camera, event)
        events += map(self._tell, self._welfare.take())
        for change, reply in self._desk.changes() if self._desk else ():
            events += self._carry_out(change, reply)
        return events + self._end_maintenance()

    def close_outputs(self) -> None:
        self._loop.close()
        self.send_waiting()

    def beat(self, refusal: str | None = None) -> None:
        """`refusal` is why the last reload was refused."""
        self._faults = daemon_faults(self.status(), self._min_free_gb, refusal)
        for camera in self._cameras:
            self._publish_status(camera)
        self._log_overload()

    def reconfigure(self, config: Config) -> None:
        """Call once `cameras` is as the new config has it."""
        self._store.add_settings(config.without_passwords().model_dump(mode="json"))
        self._loop.reconfigure(config)
        self._welfare.reconfigure(config)
        self._min_free_gb = config.daemon.min_free_gb
        parts: dict[str, Config] = {}
        for camera in config.cameras:
            health = self._cameras[camera]
            health.recording = config.cameras[camera].record is not None
            health.species = config.arenas_of(camera)[0].species
            parts |= dict.fromkeys(health.arenas, config.only(camera))
        if self._desk:
            self._desk.reconfigure(parts)
        self._end_maintenance()
        self._show_maintenance()
        for arena in self._last_positions.keys() - self._arenas():
            del self._last_positions[arena]
            self._store.interrupt(arena, "stopped", "it was taken out of the config")

    def stop(self) -> None:
        for camera in self._cameras:
            self._change(Changed(camera, "stopped"))

    def _log_overload(self) -> None:
        """Once for all cameras."""
        overloads = [
            (camera, reason) for camera, health in self._cameras.items() if (reason := health.overload)
        ]
        if overloads and not self._overloaded:
            log.warning("%s: %s", *overloads[0])
        elif self._overloaded and not overloads:
            log.info("frames are no longer being dropped")
        self._overloaded = bool(overloads)

    def _arenas(self) -> dict[str, str]:
        """Each with its camera."""
        return {arena: camera for camera, health in self._cameras.items() for arena in health.arenas}

    def _carry_out(self, change: Change, reply: Reply) -> list[Sent]:
        """The client hears once the event is stored and out."""
        finding: Finding | None
        if isinstance(change, Note):
            finding = change.arena, "note", {"text": change.text.strip()}
        elif change.on:
            finding = self._maintenance.switch_on(change.arena, time.time(), change.minutes)
        else:
            finding = self._maintenance.switch_off(change.arena, time.time())
        if finding is None:
            reply(encode_answer({"event": None}))
            return []
        self._show_maintenance()
        return [self._tell(finding, lambda event: reply(encode_answer({"event": event})))]

    def _end_maintenance(self) -> list[Sent]:
        if not self._maintenance.periods:
            return []
        if ended := [*map(self._tell, self._maintenance.expire(time.time(), self._arenas()))]:
            self._show_maintenance()
        return ended

    def _show_maintenance(self) -> None:
        periods = self._maintenance.periods
        self._welfare.spared = frozenset(periods)
        for camera, health in self._cameras.items():
            own = {arena: periods[arena] for arena in health.arenas if arena in periods}
            if own != health.maintenance:
                health.maintenance = own
                self._publish_status(camera)

    def _tell(self, finding: Finding, then: publisher.Then | None = None) -> Sent:
        camera, event = self._arenas().get(finding[0], ""), self._event_now(*finding)
        self._send_event(camera, event, then)
        return camera, event

    def _publish(self, report: Tracked) -> None:
        for position in report.positions:
            self._publisher.send(topic("position", position["arena"]), position)
            self._last_positions[position["arena"]] = position
        for body in report.probabilities:
            self._publisher.send(topic("probabilities", body["arena"]), body)
        health = self._cameras[report.camera]
        health.count(report)
        frozen = health.state == "frozen"
        if report.positions:
            self._store.add_positions(report.positions, frozen=frozen)
        if not frozen and report.captured_ns > self._down_since_ns.get(report.camera, report.captured_ns):
            down_s = (report.captured_ns - self._down_since_ns.pop(report.camera)) / 1e9
            self._announce(report.camera, "camera_up", {"down_s": down_s})
        for event in report.events:
            self._publisher.send_event(event)

    def _publish_settled(self, report: Settled) -> None:
        """Its camera or arenas may have left the config meanwhile."""
        health = self._cameras.get(report.camera)
        arenas = health.arenas if health and health.species == "worm" else ()
        current = [each for each in report.positions if each["arena"] in arenas]
        for position in report.positions:
            self._publisher.send(topic("position", arena := position["arena"]), position)
            numbers = [worm["animal"] + 1 for worm in position["animals"]]
            self.next_numbers[arena] = max([self.next_numbers.get(arena, 0), *numbers])
        self._last_positions |= {each["arena"]: each for each in current}
        if health:
            health.positions = current
        self._store.add_positions(report.positions, frozen=report.frozen)
        for event in report.events:
            self._send_event(report.camera, event)

    def _change(self, change: Changed) -> None:
        camera, health = change.camera, self._cameras[change.camera]
        before = health.state, health.reason
        if change.state in ("up", "frozen", "down"):
            health.reason = change.reason
        if health.state != "ended":  # That word comes from the worker, and may overtake the capture's last.
            health.state = change.state
            if change.state in USUAL_REASONS:
                self._interrupt(change)
        if (health.state, health.reason) == before:
            return
        if change.state in ("ended", "stopped"):
            self._store.flush(LAST_EVENTS_S)
        self._publish_status(camera)
        if change.reason:
            log.warning("%s: %s", camera, change.reason)
        else:
            log.info(
                "%s: %s; %d frames tracked, %d dropped", camera, change.state, health.frames, health.dropped
            )

    def _interrupt(self, change: Changed) -> None:
        reason = change.reason or USUAL_REASONS[change.state]
        for arena in self._cameras[change.camera].arenas:
            self._store.interrupt(arena, change.state, reason)
            self._loop.interrupt(arena)
        if change.state in ("frozen", "down") and change.camera not in self._down_since_ns:
            self._down_since_ns[change.camera] = time.monotonic_ns()
            self._announce(change.camera, "camera_down", {"reason": reason})

    def _announce(self, camera: str, kind: str, data: Mapping[str, Any]) -> None:
        """An event in each of a camera's arenas."""
        for arena in self._cameras[camera].arenas:
            self._publisher.send_event(self._event_now(arena, kind, {"camera": camera, **data}))

    def _event_now(self, arena: str, kind: str, data: Mapping[str, Any]) -> dict[str, Any]:
        """Placed at the arena's last frame."""
        last = self._last_positions.get(arena, {"frame": 0, "time_s": 0.0})
        when = {"time": time.time(), "frame": last["frame"], "time_s": last["time_s"]}
        return {"arena": arena, "kind": kind, **when, "data": data}

    def _send_event(self, camera: str, event: Mapping[str, Any], then: publisher.Then | None = None) -> None:
        """Its arena may have left the config meanwhile."""
        if (health := self._cameras.get(camera)) and event["arena"] in health.arenas:
            health.events[event["arena"], event["kind"]] += 1
        self._publisher.send_event(event, then)

    def _publish_status(self, camera: str) -> None:
        health = self._cameras[camera]
        own = {"video": health.video_fault, "overload": health.overload}
        body = {
            "time": time.time(),
            "camera": camera,
            "state": health.state,
            "reason": health.reason,
            "frames": health.frames,
            "dropped": health.dropped,
            "fps": health.fps,
            "recording": health.recording,
            "faults": self._faults + [{"kind": kind, "reason": own[kind]} for kind in own if own[kind]],
            "arenas": arena_states(health, self._welfare.low),
            "previews": self._previews and self._previews.endpoint,
            "last_event": self._publisher.last_event,
            "replay": self._replay_at,
        }
        self._publisher.send(topic("status", camera), body)
