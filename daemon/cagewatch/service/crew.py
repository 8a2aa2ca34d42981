"""Keeps a capture process running for each camera, and a worker for each core."""

import itertools
import os
import select
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from cagewatch.capture.source import Kind, kind_of, scrubbed
from cagewatch.config import Config
from cagewatch.service.backoff import STEADY_S, Backoff
from cagewatch.service.child import HUNG_S, LEAVE_S, Child
from cagewatch.service.health import Health
from cagewatch.service.orders import Drop, Take
from cagewatch.service.post import Post, TellHub
from cagewatch.service.reports import (
    Accepted,
    Alive,
    Changed,
    Doing,
    Failed,
    Finished,
    Previewed,
    Report,
    Settled,
    Tracked,
    VideoChanged,
)

LONGEST_WORKER_PAUSE_S = 5.0
LONGEST_PATIENCE_S = 80.0
RELOADED = "its settings were changed"


@dataclass(eq=False)
class Bench:
    """The cameras that share a worker."""

    posts: dict[str, Post] = field(default_factory=dict)
    worker: Child | None = None
    backoff: Backoff = field(default_factory=partial(Backoff, LONGEST_WORKER_PAUSE_S))
    patience_s: float = HUNG_S


class Crew:
    """Call `read` when a pipe in `poller` is readable, and `tend` a few times a second."""

    def __init__(self, cameras: dict[str, Health], tell_hub: TellHub, numbers: Mapping[str, int]) -> None:
        """`numbers` is kept up to date by the hub: by arena, the lowest that no worm has had."""
        self._numbers = numbers
        self.poller = select.epoll()
        self.posts: dict[str, Post] = {}
        self._cameras, self._tell_hub = cameras, tell_hub
        self._benches: list[Bench] = []
        self._children: dict[int, tuple[Child, Post | Bench]] = {}
        self._serials, self._run = itertools.count(), uuid.uuid4().hex
        self._closing = False

    @property
    def ready(self) -> bool:
        return all(bench.worker and bench.worker.ready for bench in self._benches)

    def apply(self, config: Config, changed: set[str]) -> None:
        """Only the cameras that are new, gone or `changed` notice."""
        for camera in self.posts.keys() - config.cameras.keys():
            self._remove(self.posts[camera])
        for camera in config.cameras:
            if camera not in self.posts:
                self._add(camera, config.only(camera))
            elif camera in changed:
                self._change(self.posts[camera], config.only(camera))

    def tend(self, elapsed_s: float = 0.0) -> None:
        """Kill what hangs, and start what is missing."""
        for child, _ in self._children.values():
            child.wait_on(elapsed_s)
        for bench in self._benches:
            if not bench.worker and not bench.backoff.wait_s:
                bench.worker = self._start(Child("worker", ", ".join(bench.posts), bench.patience_s), bench)
            for post in bench.posts.values():
                self._tend_post(post, bench.worker)

    def read(self, pipe: int) -> None:
        child, owner = self._children[pipe]
        for report in child.read():
            if isinstance(owner, Bench):
                self._from_worker(owner, report)
            elif not child.dismissed:
                self._from_capture(owner, child, report)
        if child.status is not None:
            self.poller.unregister(pipe)
            del self._children[pipe]
            child.close()
            if self._closing:
                return
            if isinstance(owner, Bench):
                self._lose_worker(owner, child)
            else:
                self._lose_capture(owner, child)
            self.tend()

    def dismiss(self) -> None:
        """Let the children finish their checkpoints and videos."""
        self._closing, deadline_s = True, time.monotonic() + LEAVE_S
        for child, _ in self._children.values():
            child.dismiss()
        while self._children and (left_s := deadline_s - time.monotonic()) > 0:
            for pipe, _ in self.poller.poll(left_s):
                self.read(pipe)

    def close(self) -> None:
        for child, _ in self._children.values():
            child.close()
        for post in self.posts.values():
            post.ring.close()
        self.poller.close()

    def _add(self, camera: str, config: Config) -> None:
        health = self._cameras.setdefault(camera, Health(config.arena_names(camera)))
        post = self.posts[camera] = Post(camera, config, health, self._tell_hub)
        if len(self._benches) < (config.daemon.workers or len(os.sched_getaffinity(0))):
            self._benches.append(Bench())
        min(self._benches, key=lambda bench: len(bench.posts)).posts[post.camera] = post

    def _remove(self, post: Post) -> None:
        post.change("stopped", "it was removed from the config")
        bench = self._withdraw(post)
        del bench.posts[post.camera], self.posts[post.camera], self._cameras[post.camera]
        post.ring.close()
        if not bench.posts:
            self._benches.remove(bench)
            if bench.worker:
                bench.worker.dismiss()

    def _change(self, post: Post, config: Config) -> None:
        if post.health.state == "ended":  # Nothing but a fresh start takes back that word.
            post.health.state, post.new_source = "starting", True
        post.go_down(RELOADED)
        self._withdraw(post)
        post.new_source |= not config.cameras[post.camera].same_pictures(post.config.cameras[post.camera])
        post.config, post.changing = config, True
        post.health.change_arenas(config.arena_names(post.camera))

    def _withdraw(self, post: Post) -> Bench:
        [bench] = [bench for bench in self._benches if post.camera in bench.posts]
        if bench.worker:
            bench.worker.order(Drop(camera=post.camera))
        if post.capture:
            post.capture.dismiss()
        post.serial, post.accepted, post.ring.ledger.has_reader = None, False, False
        return bench

    def _tend_post(self, post: Post, worker: Child | None) -> None:
        if post.health.state == "ended" or (post.changing and post.capture):
            return
        if post.changing:
            post.ring.empty(post.new_source)
            post.changing = post.new_source = False
        take = partial(Take, camera=post.camera, config=post.config)
        if worker and post.serial is None and not post.pipeline_backoff.wait_s:
            post.serial = next(self._serials)
            order = take(
                serial=post.serial, scene=self._scene(post), afresh=post.afresh, numbers={**self._numbers}
            )
            worker.order(order, post.ring)
            post.afresh = False
        if not (post.capture or post.ring.ledger.ended or post.capture_backoff.wait_s):
            post.capture = self._start(Child("capture", post.camera), post)
            post.capture.order(take(), post.ring)

    def _scene(self, post: Post) -> str:
        """A recording that is played once gives the same result in every run, whatever came before."""
        section = post.config.cameras[post.camera]
        once = kind_of(section.source) is Kind.RECORDING and not section.loop
        return scrubbed(section.source) + (self._run if once else "")

    def _start(self, child: Child, owner: Post | Bench) -> Child:
        self._children[child.pipe] = child, owner
        self.poller.register(child.pipe, select.EPOLLIN)
        return child

    def _from_worker(self, bench: Bench, report: Report) -> None:
        if isinstance(report, Alive):
            return
        if not (post := bench.posts.get(report.camera)):
            if isinstance(report, Settled | Finished):  # The last of a camera that was removed.
                self._tell_hub(report)
            return
        if isinstance(report, Accepted):
            post.accepted = report.serial == post.serial
            self._tell_hub(report)
        elif isinstance(report, Finished):  # Also of an order that has been withdrawn.
            self._tell_hub(report)
        elif isinstance(report, Settled):  # Likewise.
            post.pass_on(report)
        elif not post.accepted:
            return
        elif isinstance(report, Tracked):
            post.tracked(report)
        elif isinstance(report, Doing | Previewed):
            self._tell_hub(report)
        elif isinstance(report, Changed):
            post.change(report.state)
        elif isinstance(report, Failed):
            post.serial, post.accepted = None, False
            post.pipeline_backoff.fail()
            post.afresh = post.pipeline_backoff.failures > 1  # The checkpoint may be what it fails on.
            post.health.restarts["pipeline"] += 1
            post.go_down(report.reason)

    def _from_capture(self, post: Post, capture: Child, report: Report) -> None:
        if isinstance(report, Changed | VideoChanged):
            post.heard(report)
        elif isinstance(report, Failed):
            post.health.restarts["capture"] += 1
            post.go_down(report.reason)
            capture.dismiss()

    def _lose_worker(self, bench: Bench, worker: Child) -> None:
        # One that hangs again and again may only be slow, on huge pictures.
        at_once = time.monotonic() - worker.started_s < worker.patience_s + STEADY_S
        bench.patience_s = (
            min(2 * worker.patience_s, LONGEST_PATIENCE_S) if worker.hung and at_once else HUNG_S
        )
        bench.worker = None
        bench.backoff.fail()
        for post in self._unfinished(bench):
            post.serial, post.accepted = None, False
            post.health.restarts["worker"] += 1
            post.go_down(f"its worker {worker.fate}")

    def _lose_capture(self, post: Post, capture: Child) -> None:
        post.lose_capture()
        if not capture.dismissed and not post.ring.ledger.ended:
            post.capture_backoff.fail()
            post.health.restarts["capture"] += 1
            post.go_down(f"its capture process {capture.fate}")

    @staticmethod
    def _unfinished(bench: Bench) -> Iterator[Post]:
        return (post for post in bench.posts.values() if post.health.state != "ended")
