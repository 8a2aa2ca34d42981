"""Says when a contact may have swapped two animals, and swaps them back if they look different enough."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from cagewatch.tracking.body import Body
from cagewatch.tracking.shapes import Blob, disc
from cagewatch.tracking.track import Track
from cagewatch.values import Array, Event

BURIED = 0.65  # With less of it showing, an animal may have changed places with another.
BLOCK_S, BLOCKS = 0.7, 4  # Looks are averaged in blocks, and an animal is judged on its last few.
DOUBT_BLOCKS = 8  # After so many, a change of looks is put down to light or posture.
KNOWN_BLOCKS, MEMORY_BLOCKS = 4, 200  # Before an animal's looks are known, and the most that they rest on.
LEAST_SPREAD = np.array([0.06, 0.04, 0.04, 0.04])  # Of each feature, from posture and light alone.
DISTINCT = 2.5  # Animals that differ by fewer standard deviations are look-alikes in that feature.
STAY = 3.0  # Log odds, for each animal, that tracking kept it right.
SUSPECT = 1  # Log odds. A block that is so much more like another animal is not learned from.
WORST_SQUARE = 16  # Of a feature's standard score, so that one odd look decides little.


def looks(track: Track, blob: Blob, picture: Array, body: Body) -> Array:
    """Size, coat, mottling, and how much lighter the front is than the rear. `picture` is the blob's box."""
    rows, columns = cv2.erode(blob.weights, disc(3), borderValue=0).nonzero()
    if not len(rows):
        rows, columns = blob.weights.nonzero()
    tones = (picture[rows, columns] - body.coat) / body.contrast
    along = columns * math.cos(track.axis.heading) + rows * math.sin(track.axis.heading)
    tone = tones.mean()
    tones -= tone
    lean = 2 * tones[along > along.mean()].sum() / len(tones)
    return np.array([math.log(blob.area), tone, math.sqrt(tones @ tones / len(tones)), 2 * lean])


class _Recent:
    """How one track has looked since it was last in doubt."""

    def __init__(self, track: Track | None) -> None:
        self.track = track
        self.samples: list[Array] = []
        self.began_s = 0.0
        self.age = 0
        self.blocks: deque[Array] = deque()


class Identities:
    """What each numbered animal usually looks like."""

    def __init__(self, animals: int, events: list[Event]) -> None:
        self._events = events
        self.means = np.zeros((animals, len(LEAST_SPREAD)))
        self.variances = np.zeros_like(self.means)
        self.counts = np.zeros(animals, int)
        self._recent = [_Recent(None) for _ in range(animals)]
        self._tangled: dict[frozenset[Track], float] = {}

    def watch(
        self, places: Sequence[Track | None], held: Sequence[tuple[Blob, list[Track]]], now: float
    ) -> None:
        """Note who lies on whom in this frame, and report each such pair when it parts."""
        together = [tracks for _, tracks in held if len(tracks) > 1]
        for tracks in together:
            for track in tracks:
                if track.exposed < BURIED:
                    other = min(
                        (t for t in tracks if t is not track),
                        key=lambda t: math.dist(t.shape[:2], track.shape[:2]),
                    )
                    self._tangled.setdefault(frozenset((track, other)), now)
        for pair in [pair for pair in self._tangled if not any(pair.issubset(t) for t in together)]:
            numbers = [number for number, track in enumerate(places) if track in pair]
            data = {"animals": numbers, "contact_s": now - self._tangled.pop(pair)}
            self._events.append(Event("doubtful_split", now, data))
            for number in numbers:
                self._recent[number] = _Recent(None)

    def see(self, places: list[Track | None], number: int, features: Array, now: float) -> None:
        """Add one look at a whole, lone animal. `places` is reordered if that mends identity."""
        if self._recent[number].track is not places[number]:
            self._recent[number] = _Recent(places[number])
        recent = self._recent[number]
        if not recent.samples:
            recent.began_s = now
        recent.samples.append(features)
        if now - recent.began_s < BLOCK_S:
            return
        recent.blocks.append(np.mean(recent.samples, axis=0))
        recent.samples, recent.age = [], recent.age + 1
        if self.counts[number] < KNOWN_BLOCKS:
            self._learn(number, recent.blocks.popleft())
            return
        if len(recent.blocks) > BLOCKS:
            block = recent.blocks.popleft()
            if self._odds(number, [block]).max() < SUSPECT:
                self._learn(number, block)
        self._mend(places, now)

    def _learn(self, number: int, block: Array) -> None:
        self.counts[number] = count = min(self.counts[number] + 1, MEMORY_BLOCKS)
        before = block - self.means[number]
        self.means[number] += before / count
        self.variances[number] += (before * (block - self.means[number]) - self.variances[number]) / count

    def _odds(self, number: int, blocks: Sequence[Array]) -> Array:
        """For each animal, the log odds that these looks are its own rather than those of `number`."""
        known = self.counts >= KNOWN_BLOCKS
        # A few blocks understate the spread, since an animal keeps its posture and place for a while.
        spread = np.sqrt(
            self.variances[known].mean(axis=0) + LEAST_SPREAD**2 * (1 + 20 / self.counts[known].min())
        )
        means = self.means / spread
        distinct = abs(means - means[number]) > DISTINCT
        squares = np.minimum((np.array(blocks)[:, None] / spread - means) ** 2, WORST_SQUARE)
        return known * (distinct * (squares[:, [number]] - squares)).sum(axis=(0, 2)) / 2

    def _mend(self, places: list[Track | None], now: float) -> None:
        judged = [
            n
            for n, r in enumerate(self._recent)
            if len(r.blocks) >= 2 and r.age <= DOUBT_BLOCKS and r.track is places[n]
        ]
        if len(judged) < 2:
            return
        odds = np.array([self._odds(n, self._recent[n].blocks)[judged] for n in judged])
        rightful = [
            judged[i] for i in linear_sum_assignment(odds + STAY * np.eye(len(judged)), maximize=True)[1]
        ]
        moves = [(old, new) for old, new in zip(judged, rightful, strict=True) if old != new]
        if moves:
            tracks, recent = list(places), list(self._recent)
            for old, new in moves:
                places[new], self._recent[new] = tracks[old], recent[old]
            data = {"was": [old for old, _ in moves], "now": [new for _, new in moves]}
            self._events.append(Event("identity_mended", now, data))
