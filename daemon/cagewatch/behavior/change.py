"""How far an animal has moved from its own earlier T-BoF, and whether that lasts.

Only chunks in which it is active count, and time is time active. Sleep, night, hiding and outages change how
much it is seen to move, and so nothing here: this is about how it moves when it does.
"""

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np

from cagewatch.behavior.tbof import TBoFSettings, Window, steps_in
from cagewatch.values import Array, Event

ACTIVE_SHARE = 0.2  # Of a chunk's steps are beyond the first bin of distance, if the animal is active.
BLOCK_S = 300.0  # Of activity give one value of each trait.
RECENT = 9  # Blocks. The middle half of their values is judged, so a burst of ten minutes moves nothing.
LEAST, BASELINE = 7, 576  # Blocks of baseline. The most is 48 hours of activity, which take several days.
LATELY = 18  # Blocks. The baseline leans towards its newest, since a healthy animal has slow and brisk days.
# The least fall and rise worth an event, beyond what a healthy animal's days differ by; dusk makes it brisk.
# The first two are log ratios.
FLOORS = {"pace": (0.21, 0.27), "turning": (0.18, 0.18), "turn_bias": (0.15, 0.15)}
USUAL = 0.1, 0.5, 0.9  # A change also lies beyond these quantiles of the baseline's blocks.
RETURNED = 0.5  # Of the limit: nearer than this to the baseline, a change is over.
ADMITTED = 0.2  # Of the baseline may come from one change, so that a daily one is learned and no other is.


def is_active(window: Window) -> bool:
    """In its newest chunk."""
    still, *moving = window.chunks[-1, : window.settings.distance_bins].tolist()
    return any(moving) and sum(moving) >= ACTIVE_SHARE * (still + sum(moving))


def traits(counts: Array, settings: TBoFSettings) -> Array:
    """In the order of FLOORS. None of them depends on how often the animal pauses."""
    distance, _, bigrams, _ = settings.split(counts)
    # The median step when each weighs its length squared, so that pauses and shuffling weigh next to nothing.
    edges = np.arange(1, len(distance) + 1)
    weights = np.append(0, (distance[1:] * (edges[:-1] + 0.5) ** 2).cumsum())
    pace = np.interp(weights[-1] / 2, weights, edges)
    pairs = bigrams.reshape(settings.bigram_bins, -1)
    turns = pairs.sum(axis=0) + pairs.sum(axis=1) + 1  # A few turns, or none, say little.
    angles = np.arange(len(turns)) - (len(turns) - 1) / 2
    size = max(np.average(abs(angles), weights=turns), 0.5)
    return np.array([np.log(pace), np.log(size), np.average(np.sign(angles), weights=turns)])


def _midmean(values: Array) -> Array:
    cut = len(values) // 4
    return np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0)


class _Standing(NamedTuple):
    """Of one trait."""

    now: float
    usual: float
    limit: float
    """How far from the usual value a change begins, on the side where the trait now is."""


class ChangeDetector:
    """One animal's. Its state is arrays of a fixed or bounded size."""

    def __init__(self, settings: TBoFSettings) -> None:
        self._settings, bins = settings, sum(settings.bins)
        self._block = np.zeros(bins)
        self._recent = np.zeros((0, bins))
        self._earlier = np.zeros(bins)
        """Counts, fading."""
        self._baseline = np.zeros((0, len(FLOORS)))
        """The traits of earlier blocks. NaN where one was changed."""
        self._held = np.zeros((3, len(FLOORS)))
        """For each trait in a change: its usual value, the signed limit it passed, and the blocks since."""
        self.shift: dict[str, float] | None = None
        """For the `tbof` event."""

    def update(self, window: Window) -> list[Event]:
        """Takes the window's newest chunk."""
        if not is_active(window):
            return []
        s = self._settings
        self._block += window.chunks[-1]
        if steps_in(self._block, s) * s.step_s < BLOCK_S:
            return []
        self._recent, self._block = np.vstack([self._recent, self._block]), np.zeros_like(self._block)
        if len(self._recent) > min(RECENT, len(self._baseline) + 1):  # At first the two grow side by side.
            self._retire()
        if not len(self._baseline):
            return []
        standings = self._standings()
        shift = self.shift = self._shift(standings)
        if len(self._baseline) < LEAST:
            return []
        told = filter(None, (self._judge(trait, each, shift) for trait, each in enumerate(standings)))
        return [Event(kind, window.to_s, {"animal": window.animal, **data}) for kind, data in told]

    @property
    def changed(self) -> list[str]:
        """The traits whose `change` has not ended."""
        return [name for name, blocks in zip(FLOORS, self._held[2], strict=True) if blocks]

    def snapshot(self) -> dict[str, Array]:
        return {
            "settings": self._signature(),
            "block": self._block,
            "recent": self._recent,
            "earlier": self._earlier,
            "baseline": self._baseline,
            "held": self._held,
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Counts that were made with other settings are left out."""
        if np.array_equal(arrays.get("settings", ()), self._signature()):
            self._block, self._recent, self._earlier, self._baseline, self._held = (
                arrays[name].copy() for name in ("block", "recent", "earlier", "baseline", "held")
            )
            if len(self._baseline):
                self.shift = self._shift(self._standings())

    def _signature(self) -> Array:
        return np.array(str(astuple(replace(self._settings, window_chunks=1))))

    def _retire(self) -> None:
        """The oldest recent block joins the baseline."""
        counts, self._recent = self._recent[0], self._recent[1:]
        usual, limit, blocks = self._held
        values = traits(counts, self._settings)
        values = np.where(blocks > 0, np.clip(values, usual - abs(limit), usual + abs(limit)), values)
        values[blocks > ADMITTED * np.isfinite(self._baseline).sum(axis=0)] = np.nan
        self._baseline = np.vstack([self._baseline[1 - BASELINE :], values])
        if not blocks.any():
            self._earlier = self._earlier * (1 - 1 / BASELINE) + counts

    def _standings(self) -> list[_Standing]:
        values = _midmean(np.array([traits(counts, self._settings) for counts in self._recent]))
        return [self._standing(trait, now) for trait, now in enumerate(values.tolist())]

    def _shift(self, standings: list[_Standing]) -> dict[str, float]:
        s, moved = self._settings, [each.now - each.usual for each in standings]
        cues = zip(s.split(self._recent.sum(axis=0)), s.split(self._earlier), strict=True)
        overlap = np.mean(
            [np.sqrt(a * b / (a.sum() * b.sum())).sum() for a, b in cues if a.any() and b.any()]
        )
        return {
            "distance": round(float(np.sqrt(max(1 - overlap, 0))), 4),
            "pace": round(float(np.expm1(moved[0])), 4),
            "turning": round(float(np.expm1(moved[1])), 4),
            "turn_bias": round(float(moved[2]), 4),
            "baseline_s": len(self._baseline) * BLOCK_S,
        }

    def _standing(self, trait: int, now: float) -> _Standing:
        usual, limit, blocks = self._held[:, trait].tolist()
        if blocks:
            return _Standing(now, usual, limit)
        values, (fall, rise) = self._baseline[:, trait], [*FLOORS.values()][trait]
        values = values[np.isfinite(values)]
        low, middle, high = np.quantile(values, USUAL).tolist()
        usual = middle + np.clip(np.median(values[-LATELY:]) - middle, -fall, rise) / 2
        return _Standing(now, usual, max(rise, high - middle) if now > usual else -max(fall, middle - low))

    def _judge(
        self, trait: int, standing: _Standing, shift: dict[str, float]
    ) -> tuple[str, dict[str, Any]] | None:
        name, held = [*FLOORS][trait], self._held[:, trait]
        data: dict[str, Any] = {"trait": name, "by": shift[name], "distance": shift["distance"]}
        (now, usual, limit), blocks = standing, int(held[2])
        if not blocks:
            if (now - usual) / limit <= 1:
                return None
            held[:] = usual, limit, 1
            return "change", data
        held[2] += 1
        if (now - usual) / limit < RETURNED:
            data["reason"] = "returned"
        elif blocks >= BASELINE // 2:
            data["reason"] = "new_baseline"
            self._baseline[:, trait], self._earlier = np.nan, self._recent.sum(axis=0)
            self._baseline[-RECENT:, trait] = [traits(each, self._settings)[trait] for each in self._recent]
        else:
            return None
        held[:] = 0
        return "change_ended", data | {"active_s": blocks * BLOCK_S}
