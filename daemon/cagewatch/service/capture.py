"""The capture process: decodes one camera into its ring, records it, and redials it for ever."""

import logging
import os
import time
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice

from cagewatch.arena import require_fit
from cagewatch.capture.opening import first_picture, open_source
from cagewatch.capture.playback import looped, paced
from cagewatch.capture.recorder import Recorder
from cagewatch.capture.recording import Recording
from cagewatch.errors import InputError
from cagewatch.runtime import starting_up
from cagewatch.service.backoff import Backoff
from cagewatch.service.first_size import FirstSize
from cagewatch.service.link import Uplink, run_as_child, start_thread
from cagewatch.service.orders import RecordClip, Take
from cagewatch.service.repeats import Repeats
from cagewatch.service.reports import Alive, Changed, Failed, VideoChanged
from cagewatch.service.ring import Judge, Ring, RingWriter
from cagewatch.service.stalls import Stalls
from cagewatch.values import Array, Frame

log = logging.getLogger("cagewatch.service.capture")

JOIN_S = 0.3  # ZeroMQ redials every 0.1 to 0.2 s, so by now a waiting subscriber is there for frame 0.
LONGEST_RETRY_S = 1.0
KEYFRAME_S = 20.0  # A stream gives no picture before its first keyframe.
FILE_S = 30.0  # A file that gives no picture for so long lies on a disk that is gone.
SILENT_SHARE = 0.4  # Of timeout_s. By default that leaves 3 of 5 s for a new process and a keyframe.
USUAL_STEPS = 3  # A slow camera may be silent for so many of its usual steps.
LONGEST_RECHECK_S = 300.0
LONGEST_PULSE_S = 1.0
CLOSE_S = 2.0
SILENT = "{}: no picture that can be decoded for {:.3g} s. Check the source and its cable."
REPEATING = (
    "it has repeated one picture for over {:.0f} s. Positions are still published and stored, in case the "
    "scene is only still. If it is not, restart the camera."
)


class Capture:
    """One thread runs `feed`, which FFmpeg or a driver may block for ever, and another runs `attend`."""

    def __init__(self, order: Take, ring: Ring, link: Uplink) -> None:
        self._camera, self._link, self._writer = order.camera, link, RingWriter(ring)
        self._source = order.config.source_of(order.camera)
        self._arenas = order.config.arenas_in_view(order.camera)
        self._first_size = FirstSize(order.config, order.camera)
        settings = order.config.recording_of(order.camera)
        self._recorder = Recorder(settings, self._report_video) if settings else None
        self._repeats, self._frozen = Repeats(2 * self._source.timeout_s), False
        self._prober, self._probe_at_s = ThreadPoolExecutor(1), 0.0
        self._probe: Future[bool] | None = None
        self._awaited: tuple[float, float] | None = None
        """Since when a picture is being waited for, and how long it may take."""

    def attend(self) -> None:
        self._link.send(Alive())
        for order, _ in self._link.orders(self._until_overdue_s):
            if isinstance(order, RecordClip) and self._recorder:
                self._recorder.mark(order.utc_s)
            if (awaited := self._awaited) and time.monotonic() - awaited[0] > awaited[1]:
                self._link.send(Failed(self._camera, SILENT.format(self._source, awaited[1])))
            self._link.send(Alive())
        self._finish_video()

    def _until_overdue_s(self) -> float:
        """How long `attend` may sleep. Waking costs as much as a tenth of a frame."""
        soonest_s = min(LONGEST_PULSE_S, SILENT_SHARE * self._source.timeout_s)
        since_s, limit_s = self._awaited or (0.0, 0.0)
        left_s = since_s + limit_s - time.monotonic()
        return left_s if 0 < left_s < soonest_s else soonest_s

    def feed(self) -> None:
        source = self._source
        if not source.is_camera and not self._writer.played:
            time.sleep(JOIN_S)
        self._writer.wait_for_reader()
        backoff = Backoff(LONGEST_RETRY_S)
        while True:
            try:
                frames = open_source(source, self._recorder.tap if self._recorder else None)
                (self._dial if source.is_camera else self._play)(frames)
            except InputError as error:
                self._frozen = False
                self._link.send(Changed(self._camera, "down", str(error)))
            if not (source.is_camera or source.loop):
                break
            backoff.fail()
            time.sleep(backoff.wait_s)
        self._finish_video()
        self._writer.end()

    def _play(self, frames: Iterable[Frame]) -> None:
        once = isinstance(frames, Recording) and not self._source.loop
        played = self._writer.played if once else 0  # By a process that was killed.
        if not played:
            self._writer.join_clock()
        canvas = frames.canvas if isinstance(frames, Recording) else None
        watched = self._watched(looped(frames) if self._source.loop else frames, FILE_S, FILE_S)
        for index, frame in enumerate(paced(islice(watched, played, None))):
            self._put(index, frame, corner=canvas.corner_at(frame.time_s) if canvas else (0, 0))
        if isinstance(frames, Recording) and frames.damage:
            raise InputError(f"{self._source}: {frames.damage}.")

    def _dial(self, frames: Iterable[Frame]) -> None:
        """One connection. Pictures are passed on even while they repeat: nothing is lost to a wrong guess."""
        self._writer.join_clock()
        timeout_s, judge = self._source.timeout_s, partial(self._judge, Stalls())
        with closing(self._watched(frames, 2 * timeout_s + KEYFRAME_S, SILENT_SHARE * timeout_s)) as watched:
            for index, frame in enumerate(watched):
                self._put(index, frame, judge)
                if self._repeats.frozen != self._frozen:
                    self._report_repeats()
                if self._frozen and self._worth_redialling():
                    return

    def _judge(self, stalls: Stalls, frame: Frame) -> tuple[bool, bool]:
        held_back = stalls.held_back(time.monotonic())
        self._repeats.look(frame)
        return held_back or self._repeats.repeated, self._repeats.suspect

    def _put(
        self, index: int, frame: Frame, judge: Judge | None = None, corner: tuple[int, int] = (0, 0)
    ) -> None:
        if index == 0:
            self._fit(frame.image)
        token = self._writer.put(frame, judge, corner)
        if self._recorder:
            self._recorder.stamp(token.time_s, token.utc_s)

    def _fit(self, first: Array) -> None:
        """Check the first picture of a connection against the arenas."""
        known = self._first_size.load() if self._source.is_camera else None
        if known:
            self._writer.set_size(*known)
        image = self._writer.sized(first)
        require_fit(self._arenas, image)
        if self._source.is_camera and not known:
            self._first_size.save(*image.shape[:2])
        if image is not first:
            log.warning(
                "%s: the picture is now %dx%d, and is scaled to its first size, %dx%d. To take the new size, "
                "draw the arenas anew, or delete %s and restart.",
                *(self._camera, *first.shape[1::-1], *image.shape[1::-1], self._first_size.path),
            )

    def _watched(
        self, frames: Iterable[Frame], first_s: float, later_s: float
    ) -> Generator[Frame, None, None]:
        """The same frames, with `attend` knowing when one is overdue. Two of them show the source's pace."""
        try:
            self._awaited = time.monotonic(), first_s
            for index, frame in enumerate(frames):  # Its time counts from 0.
                self._awaited = None
                yield frame
                limit_s = max(later_s, min(USUAL_STEPS * frame.time_s / index, first_s)) if index else first_s
                self._awaited = time.monotonic(), limit_s
        finally:
            self._awaited = None

    def _report_repeats(self) -> None:
        self._frozen, self._probe_at_s, self._probe = self._repeats.frozen, 0.0, None
        if self._frozen:
            self._link.send(Changed(self._camera, "frozen", REPEATING.format(self._repeats.for_s)))
        else:
            self._link.send(Changed(self._camera, "up"))

    def _worth_redialling(self) -> bool:
        """Redialling loses frames, so a second connection first looks whether the picture is the camera's."""
        if self._probe is None and time.monotonic() >= self._probe_at_s:
            self._probe = self._prober.submit(self._confirm_picture)
            self._probe_at_s = time.monotonic() + min(self._repeats.for_s, LONGEST_RECHECK_S)
        if self._probe is None or not self._probe.done():
            return False
        probe, self._probe = self._probe, None
        return not probe.result()

    def _confirm_picture(self) -> bool:
        try:
            return self._repeats.shows(first_picture(self._source))
        except InputError:  # As V4L2 does: it takes only one connection.
            return False

    def _report_video(self, fault: str | None) -> None:
        self._link.send(VideoChanged(self._camera, fault))

    def _finish_video(self) -> None:
        if self._recorder:
            self._recorder.close(CLOSE_S)


def main(link: Uplink) -> None:
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # So that waking does not interrupt a worker.
    for order, ring in link.orders():
        if isinstance(order, Take) and ring:
            with starting_up():
                capture = Capture(order, ring, link)
            start_thread(capture.feed)
            capture.attend()
            return


if __name__ == "__main__":
    run_as_child(main)
