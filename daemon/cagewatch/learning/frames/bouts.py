"""From decisions by frame to bouts, for `classify` and the daemon alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cagewatch.learning.frames.dataset import IDLE
from cagewatch.learning.frames.ticks import GAP_TICKS, TICK_S
from cagewatch.values import Array


class BoutEdge(NamedTuple):
    """A bout's start, or with `stop_s` its end."""

    subject: int
    behavior: str
    start_s: float
    stop_s: float | None = None


class BoutEdges:
    """Takes the stretches of one arena in order. How they are cut makes no difference.

    A bout lasts from the first frame that has it to the first that does not, or to when that frame was due if
    the frames stop. Idle is no bout.
    """

    def __init__(self, behaviors: Sequence[str]) -> None:
        self._behaviors = behaviors
        self._open: dict[tuple[int, int], BoutEdge] = {}
        self._latest_s = np.full(2, -np.inf)

    def update(self, time_s: Array, active: Array) -> list[BoutEdge]:
        """`active` is by frame, subject and behavior."""
        times_s = np.concatenate([self._latest_s, time_s])
        self._latest_s, after_gap = times_s[-2:], time_s - times_s[1:-1] > GAP_TICKS * TICK_S
        changed = np.append(True, (active[1:] != active[:-1]).any(axis=(1, 2)))
        edges = []
        for row in np.flatnonzero(changed | after_gap).tolist():
            if after_gap[row]:
                edges += self._cut_off(*times_s[row : row + 2].tolist())
            now_s = round(float(time_s[row]), 6)
            going = [(s, b) for s, b in np.argwhere(active[row]).tolist() if self._behaviors[b] != IDLE]
            edges += [self._open.pop(key)._replace(stop_s=now_s) for key in [*self._open] if key not in going]
            begun = {
                (s, b): BoutEdge(s, self._behaviors[b], now_s) for s, b in going if (s, b) not in self._open
            }
            self._open |= begun
            edges += begun.values()
        return edges

    def going_on(self, subject: int) -> tuple[str, ...]:
        return tuple(bout.behavior for bout in self._open.values() if bout.subject == subject)

    def finish(self) -> list[BoutEdge]:
        """End every bout. Later frames start afresh."""
        latest_s, self._latest_s = self._latest_s, np.full(2, -np.inf)
        return self._cut_off(*latest_s.tolist())

    def _cut_off(self, before_s: float, last_s: float) -> list[BoutEdge]:
        step_s = last_s - before_s if last_s - before_s <= GAP_TICKS * TICK_S else TICK_S
        bouts, self._open = self._open.values(), {}
        return [bout._replace(stop_s=round(last_s + step_s, 6)) for bout in bouts]
