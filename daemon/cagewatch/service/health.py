"""What is known about each camera. Status messages, metrics and `cagewatch status` are all read from it."""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from typing import Any

from cagewatch.arena import Species
from cagewatch.service.reports import CameraState, Tracked
from cagewatch.store.maintenance import Period
from cagewatch.values import State

LATENCY_BOUNDS_S = (0.0005, 0.001, 0.0015, 0.002, 0.003, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0)
PARTS = ("capture", "worker", "pipeline")
IN_SIGHT = frozenset({State.SEEN, State.MERGED})
RATE_S = 5.0
OVERLOAD_FRAMES, OVERLOAD_SHARE = 10, 0.05  # Dropped within the last 5 to 10 s. Less is a hiccup.


class Health:
    """The supervisor's main thread writes it. Other threads copy each dict before they loop over it."""

    def __init__(self, arenas: list[str]) -> None:
        self.arenas = arenas
        self.state: CameraState = "starting"
        self.reason: str | None = None
        self.video_fault: str | None = None
        self.recording = False
        self.species: Species = "rodent"
        self.maintenance: dict[str, Period] = {}
        self.doing: dict[str, list[dict[str, Any]]] = {}
        self.classes: dict[tuple[str, int], str | None] = {}
        """By arena and animal, from the newest `tbof` event."""
        self.frames = self.dropped = 0
        self.captured_ns = time.monotonic_ns()
        self.positions: list[dict[str, Any]] = []
        self.events: Counter[tuple[str, str]] = Counter()
        self.restarts = dict.fromkeys(PARTS, 0)
        self.stage_s: defaultdict[str, float] = defaultdict(float)
        self.latency_counts, self.latency_sum_s = [0] * (len(LATENCY_BOUNDS_S) + 1), 0.0
        self._unseen_since_ns: dict[tuple[str, int], int] = {}
        self._marks = [(self.captured_ns, 0, 0)] * 2
        """Two recent times, each with the counts of tracked and dropped frames then."""

    @property
    def tracking(self) -> bool:
        return self.state in ("up", "frozen")

    @property
    def frame_age_s(self) -> float:
        """Before the first frame, the time since the start."""
        return (time.monotonic_ns() - self.captured_ns) / 1e9

    @property
    def fps(self) -> float:
        since_ns, frames, _ = self._marks[0]
        return (self.frames - frames) * 1e9 / (time.monotonic_ns() - since_ns) if self.tracking else 0.0

    @property
    def overload(self) -> str | None:
        """In words, if a notable share of the last seconds' frames was dropped."""
        _, frames, dropped = self._marks[0]
        frames, dropped = self.frames - frames, self.dropped - dropped
        if not self.tracking or dropped < max(OVERLOAD_FRAMES, OVERLOAD_SHARE * (frames + dropped)):
            return None
        return (
            f"{dropped / (frames + dropped):.0%} of its frames are being dropped, as the host is too busy. "
            "Lower the cameras' rate or size, or move some to another host"
        )

    def unseen_s(self) -> dict[tuple[str, int], float]:
        """By arena and animal. Empty while the camera is down, which says nothing about an animal.

        Worms are left out: they come and go, and each would leave a series in the metrics behind.
        """
        since_ns, now_ns = dict(self._unseen_since_ns), self.captured_ns
        cages = self.positions if self.species == "rodent" else []
        keys = [(each["arena"], animal["animal"]) for each in cages for animal in each["animals"]]
        return {key: (now_ns - since_ns.get(key, now_ns)) / 1e9 for key in keys if self.tracking}

    def change_arenas(self, arenas: list[str]) -> None:
        """An arena that has moved to another camera must not show under both."""
        self.arenas, self.positions, self._unseen_since_ns = arenas, [], {}
        self.doing, self.classes = {}, {}
        self.events = Counter({key: count for key, count in self.events.items() if key[0] in arenas})

    def count(self, report: Tracked) -> None:
        """Call as soon as a frame has been published."""
        if not self.frames:
            self._marks = [(report.captured_ns, 1, report.frame)] * 2
        self.captured_ns, self.positions = report.captured_ns, report.positions or self.positions
        latency_s = self.frame_age_s
        self.latency_counts[bisect_left(LATENCY_BOUNDS_S, latency_s)] += 1
        self.latency_sum_s += latency_s
        self.frames += 1
        self.dropped = report.frame + 1 - self.frames
        if report.captured_ns - self._marks[1][0] > RATE_S * 1e9:
            self._marks = [self._marks[1], (report.captured_ns, self.frames, self.dropped)]
        for event in report.events:
            self.events[event["arena"], event["kind"]] += 1
            if event["kind"] == "tbof":
                self.classes[event["arena"], event["data"]["animal"]] = event["data"].get("class")
        for stage, seconds in report.stage_s.items():
            self.stage_s[stage] += seconds
        for position in report.positions:
            for animal in position["animals"]:
                key = position["arena"], animal["animal"]
                if animal["state"] in IN_SIGHT or position["arena"] in self.maintenance:
                    self._unseen_since_ns.pop(key, None)
                else:
                    self._unseen_since_ns.setdefault(key, report.captured_ns)
