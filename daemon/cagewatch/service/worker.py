"""The worker process: runs the pipelines of some cameras, which come and go while the others run on."""

import gc
import logging
import os
import select
import threading
import time
from collections.abc import Iterator
from itertools import compress, zip_longest
from typing import NamedTuple

from cagewatch.errors import InputError
from cagewatch.runtime import starting_up
from cagewatch.service.checkpoints import Checkpoint
from cagewatch.service.link import PULSE_S, Uplink, run_as_child, start_thread
from cagewatch.service.orders import Drop, Take
from cagewatch.service.picturing import Darkroom, Shutter
from cagewatch.service.reports import Accepted, Alive, Changed, Failed, Report
from cagewatch.service.ring import Ring, RingReader
from cagewatch.service.timed_pipeline import Send, TimedPipeline

log = logging.getLogger("cagewatch.service.worker")

# With so many cameras, frames are taken in rounds of at least so long. Fewer wakings leave the caches warm.
CROWD, GATHER_S = 10, 0.016


class Seat(NamedTuple):
    ring: Ring
    reader: RingReader
    timed: TimedPipeline
    checkpoint: Checkpoint
    shutter: Shutter


class Worker:
    """One thread runs `track`. Another runs `attend`, which does all that may wait for a disk."""

    def __init__(self, link: Uplink, darkroom: Darkroom) -> None:
        self._link, self._darkroom, self._poller = link, darkroom, select.epoll()
        self._seats: dict[str, Seat] = {}
        self._cameras: dict[int, str] = {}
        """By the descriptor that is polled."""
        self._numbers: dict[str, int] = {}
        """Where the worms' numbers had got to, in arenas whose last frames the hub may not have yet."""
        self._between_frames = threading.RLock()

    def track(self) -> None:
        pulse_s = 0.0
        while True:
            if time.monotonic() >= pulse_s:
                self._link.send(Alive())
                pulse_s = time.monotonic() + PULSE_S
                self._flush_what_is_down()
            self._track_round([descriptor for descriptor, _ in self._poller.poll(PULSE_S)])

    def attend(self) -> None:
        for order, ring in self._link.orders():
            if isinstance(order, Take | Drop):
                self._save(order.camera)
                self._finish(order.camera)
            if isinstance(order, Take) and ring:
                self._link.send(Accepted(order.camera, order.serial))
                self._seat(order, ring)
            # One at a time, as cameras that began together fall due together.
            dues = [(seat.checkpoint.due_s, camera) for camera, seat in list(self._seats.items())]
            if dues and min(dues)[0] <= time.monotonic():
                self._save(min(dues)[1])
        for camera in list(self._seats):
            self._save(camera)
            self._finish(camera)

    def _track_round(self, ready: list[int]) -> None:
        """A frame of each camera that has one. All thus lose the same share when there are too many."""
        start_s = time.monotonic()
        with self._between_frames:
            seats = self._seats.values()
            gathering = len(seats) >= CROWD and not any(seat.timed.closes_a_loop for seat in seats)
        if gathering:
            self._track_abreast(ready, self._link.hold)
            time.sleep(max(start_s + GATHER_S - time.monotonic(), 0))
        else:
            for descriptor in ready:
                self._track_abreast([descriptor], self._tell_at_once)

    def _track_abreast(self, ready: list[int], send: Send) -> None:
        """Each step for all cameras before the next, so that its code is fetched into the caches once."""
        with self._between_frames:
            frames = [self._steps(self._cameras[each], send) for each in ready if each in self._cameras]
            for _ in zip_longest(*frames):
                self._link.flush()

    def _tell_at_once(self, report: Report) -> None:
        self._link.send(report)
        os.sched_yield()  # The hub may be waiting for this core.

    def _steps(self, camera: str, send: Send) -> Iterator[None]:
        ring, reader, timed, _, shutter = self._seats[camera]
        try:
            if taken := reader.take():
                maintained = [*compress(timed.arenas, ring.ledger.maintained)]
                observations = yield from timed.steps(*taken, maintained, send)
                if any(periods_s := ring.ledger.previews_s[:]):
                    shutter.look(periods_s, *taken, observations, timed.pipeline)
                reader.release(taken[0])
        except Exception as error:
            self._give_up(camera, error)
            return
        if reader.ended:
            self._finish(camera)
            self._link.send(Changed(camera, "ended"))

    def _flush_what_is_down(self) -> None:
        """Or a camera's last seconds would wait for as long as it stays away."""
        with self._between_frames:
            for camera, seat in list(self._seats.items()):
                if seat.timed.pipeline.late and seat.ring.ledger.down:
                    try:
                        seat.timed.flush(self._link.send)
                    except Exception as error:
                        self._give_up(camera, error)

    def _seat(self, order: Take, ring: Ring) -> None:
        checkpoint = Checkpoint(order.config.daemon.data_dir, order.camera, order.scene)
        gc.collect()  # The pipeline that this one replaces. It is quick, as the libraries are frozen.
        try:
            timed = TimedPipeline(order.config, order.camera)
            shutter = Shutter(order.config, order.camera, self._darkroom)
            if not order.afresh:
                timed.pipeline.restore(checkpoint.load())
            timed.pipeline.number_from(
                {name: max(order.numbers.get(name, 0), self._numbers.get(name, 0)) for name in timed.arenas}
            )
        except Exception as error:
            ring.close()
            self._give_up(order.camera, error)
            return
        with self._between_frames:
            reader = RingReader(ring)
            self._seats[order.camera] = Seat(ring, reader, timed, checkpoint, shutter)
            self._cameras[reader.fileno()] = order.camera
            self._poller.register(reader, select.EPOLLIN)

    def _finish(self, camera: str) -> None:
        with self._between_frames:
            if seat := self._seats.get(camera):
                try:
                    seat.timed.flush(self._link.send)
                    self._link.send(seat.timed.finish())
                except Exception as error:
                    self._give_up(camera, error)
                self._unseat(camera)

    def _unseat(self, camera: str) -> None:
        with self._between_frames:
            if seat := self._seats.pop(camera, None):
                self._numbers |= seat.timed.pipeline.next_numbers()
                del self._cameras[seat.reader.fileno()]
                self._poller.unregister(seat.reader)
                seat.ring.close()

    def _save(self, camera: str) -> None:
        with self._between_frames:
            if not (seat := self._seats.get(camera)):
                return
            try:
                arrays = {name: array.copy() for name, array in seat.timed.pipeline.snapshot().items()}
            except Exception as error:
                self._give_up(camera, error)
                return
        seat.checkpoint.save(arrays)

    def _give_up(self, camera: str, error: Exception) -> None:
        """Whatever one camera's pipeline raises, the other cameras go on."""
        self._unseat(camera)
        if isinstance(error, InputError):
            self._link.send(Failed(camera, str(error)))
        else:
            log.error("%s: its pipeline failed", camera, exc_info=error)
            self._link.send(Failed(camera, f"its pipeline failed: {error!r}"))


def main(link: Uplink) -> None:
    with starting_up():
        darkroom = Darkroom(link.send)
        worker = Worker(link, darkroom)
    start_thread(darkroom.develop)
    start_thread(worker.attend)
    worker.track()


if __name__ == "__main__":
    run_as_child(main)
