"""Feeds one source's tracks to the measures, for `measure` and `rhythms`."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cagewatch.behavior.lights import DAY_S, HOUR_S, Lights
from cagewatch.behavior.scoring import Scoring
from cagewatch.cli.reading import Reading
from cagewatch.errors import InputError

if TYPE_CHECKING:
    from cagewatch.behavior.tracks import Layout, Tracks
    from cagewatch.behavior.worms.rows import WormRows
    from cagewatch.behavior.worms.scoring import WormScoring
    from cagewatch.formats.scores import BoutsTable


def score_source(
    path: Path,
    stretches: "Iterator[Tracks | WormRows]",
    reading: Reading,
    bin_s: float | None,
    lights: Lights,
    bouts: "BoutsTable | None" = None,
    *,
    by_clock: bool = False,
) -> "Iterator[Scoring | WormScoring]":
    scorings: dict[Layout, Any] = {}
    for tracks in stretches:
        layout, settings = tracks.layout, None
        if layout not in scorings:
            settings = reading.settings(path, layout)
        try:
            if settings:
                origin_utc_s = _origin(
                    tracks, lights, by_clock=by_clock or path.is_dir() or (bin_s or 0) >= HOUR_S
                )
                on_bout = bouts.writer(path, layout) if bouts else None
                kind = Scoring if layout.animals else _worm_scoring()
                scorings[layout] = kind(settings, layout, bin_s, origin_utc_s, on_bout)
            scorings[layout].add(tracks)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    for scoring in scorings.values():
        if not isinstance(scoring, Scoring):
            if scoring.head_assumed:
                print(f'{path}: it has no "head", so each spine is taken to start there.', file=sys.stderr)
        elif scoring.body_assumed and scoring.body > 0:
            assumed = f"{scoring.body:.3g} {scoring.layout.unit}"
            print(
                f"{path}: it does not give the body's length, so {assumed} is assumed. "
                "A scale, or body_cm or body_px among the config's rules, changes that.",
                file=sys.stderr,
            )
        yield scoring


def _worm_scoring() -> "type[WormScoring]":
    from cagewatch.behavior.worms.scoring import WormScoring

    return WormScoring


def _origin(tracks: "Tracks | WormRows", lights: Lights, by_clock: bool) -> float:
    """Where dated bins count from: the first frame, or its day's start by the lights or the clock."""
    first = tracks.utc_s[:1]
    if math.isnan(first[0]):
        return 0.0
    if not by_clock:
        return float(first[0])
    since_s = lights.zeitgeber_h(first) * HOUR_S if lights.scheduled else lights.clock_s(first) % DAY_S
    return float(round(first[0] - since_s[0]))
