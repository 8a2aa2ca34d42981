"""Ways to play a recording: in a loop and at its own pace, like a camera, or as fast as can be."""

import logging
import math
import time
from collections.abc import Generator, Iterable
from itertools import islice

from cagewatch.capture.clocks import USUAL_STEP_S
from cagewatch.capture.recording import Recording
from cagewatch.values import Frame

log = logging.getLogger(__name__)

AHEAD_BYTES = 10_000_000


def looped(recording: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Start again at the end, with time going on. Damage is logged after the first pass."""
    start_s, time_s, step_s = 0.0, 0.0, USUAL_STEP_S
    while True:
        for frame in recording:
            if frame.time_s > 0:
                step_s = start_s + frame.time_s - time_s
            time_s = start_s + frame.time_s
            yield Frame(frame.image, time_s)
        if not start_s and isinstance(recording, Recording) and recording.damage:
            log.warning("%s: %s. What can be read of it plays in a loop.", recording.path, recording.damage)
        start_s = time_s + step_s


def read_ahead(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Decode several, then hand them over. Decoder and tracker each keep the caches for longer."""
    rest = iter(frames)
    for first in rest:
        yield from [first, *islice(rest, AHEAD_BYTES // first.image.size)]


def paced(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Hand each frame over when it is due. One that is late goes at once; none is skipped."""
    start_s, last_s, shortest_s = None, -math.inf, math.inf
    for frame in frames:
        start_s = start_s or time.monotonic() - frame.time_s
        _sleep_until(start_s + frame.time_s)
        yield frame
        # Decode the next frame when a camera would send it, and not while the worker needs the core.
        shortest_s, last_s = min(shortest_s, frame.time_s - last_s), frame.time_s
        if shortest_s < math.inf:
            _sleep_until(start_s + frame.time_s + shortest_s)


def _sleep_until(monotonic_s: float) -> None:
    if (wait_s := monotonic_s - time.monotonic()) > 0:
        time.sleep(wait_s)
