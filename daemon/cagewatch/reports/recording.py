"""The report on one recording or data directory: which tables and figures it has, and their captions."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from cagewatch.behavior.activity import BIN_S, LEAST_WATCHED, Activity, actogram
from cagewatch.behavior.lights import DAY_S, Lights
from cagewatch.behavior.methods import describe
from cagewatch.behavior.readouts import Columns
from cagewatch.behavior.rhythms import FALSE_PERIODS, ONSET_BINS, PERIODS_H, rhythm
from cagewatch.reports import maps, style, tables, timelines
from cagewatch.reports.actograms import actograms
from cagewatch.reports.clock import duration
from cagewatch.reports.floor import MappedFloor
from cagewatch.reports.page import Block, Page, Section
from cagewatch.reports.survey import Survey
from cagewatch.reports.whereabouts import TRAIL_S

# A page shares these among its animals, so that it stays at a few megabytes.
PATH_POINTS, BOUTS, COLUMNS = 50_000, 12_000, 4_000
LEAST_COLUMNS, MOST_COLUMNS = 60, 500
TIME_COURSE_BINS = 64
ETHOGRAM_ROWS = 48  # So many fill a printed page.
ACTOGRAM_FROM_S = 0.99 * DAY_S
BEHAVIORS = {
    "moving": style.BLUE,
    "immobile": style.SKY,
    "freezing": style.VERMILION,
    "sleep": style.INK,
    "contact": style.PINK,
    "following": style.ORANGE,
}
Each = TypeVar("Each")


def recording_page(title: str, surveys: Sequence[Survey]) -> Page:
    """From surveys that have finished. A single arena's parts are the page's sections."""
    animals = sum(len(survey.trails) for survey in surveys)
    arenas = [_Arena(survey, 1 / animals, alone=len(surveys) == 1) for survey in surveys]
    if len(arenas) == 1:
        return Page(title, arenas[0].summary(), list(arenas[0].sections()))
    overviews = [
        tables.overview(
            [each for arena in arenas if arena.unit == unit for each in arena.named_totals()], unit
        )
        for unit in sorted({arena.unit for arena in arenas})
    ]
    sections = [Section(arena.title, [arena.summary(), *arena.sections()]) for arena in arenas]
    summary = f"{animals} animals in {len(arenas)} arenas or recordings."
    return Page(title, summary, [Section("Overview", overviews), *sections])


class _Arena:
    def __init__(self, survey: Survey, share: float, alone: bool) -> None:
        """`share` is each animal's, of the page's detail."""
        self._survey, self._share, self._clock = survey, share, survey.clock
        self._settings, layout = survey.scoring.settings, survey.scoring.layout
        self.title = ": ".join(filter(None, (layout.video, layout.arena)))
        self._prefix = "" if alone else f"{self.title} "
        self._names = [f"Animal {name}" if name.isdecimal() else name for name in layout.animals]
        self._light_bar = (
            "" if self._clock.nights is None else " The top bar is black while the lights are off."
        )
        self._totals = self._by_name(survey.scoring.totals())
        calibrated = any(np.isfinite(each["distance_cm"][0]) for each in self._totals.values())
        self.unit = "cm" if calibrated or layout.unit == "cm" else "px"
        self._step_s = survey.step_s(int(np.clip(COLUMNS * share, LEAST_COLUMNS, MOST_COLUMNS)))
        self._bins = self._by_name(survey.regrouped(self._step_s))

    def named_totals(self) -> list[tuple[str, Columns]]:
        return [(f"{self.title}, {name}", columns) for name, columns in self._totals.items()]

    def summary(self) -> str:
        clock, count = self._clock, len(self._names)
        when = f", from {clock.moment(clock.start_s)} to {clock.moment(clock.stop_s)}" if clock.dated else ""
        sentences = [
            f"{count} animal{'s' * (count > 1)} in {self._survey.scoring.layout.arena}, "
            f"{duration(clock.span_s)} in {self._survey.frames:,} frames{when}."
        ]
        sentences += [
            f"{name} was never observed." for name, own in self._totals.items() if not own["observed_s"][0]
        ]
        if self.unit == "px":
            sentences.append("Lengths are in pixels, as there is no scale.")
        return " ".join(sentences)

    def sections(self) -> Iterator[Section]:
        settings, totals = self._settings, self._totals
        results: list[Block] = [tables.read_outs(settings.preset, totals)] if settings.preset else []
        results.append(tables.measures(totals, self.unit))
        if settings.zones:
            results.append(tables.zones(settings, totals, self.unit))
        yield Section("Results", results)
        yield Section("Places", self._places())
        yield Section("Behavior over time", [*self._ethograms(), self._time_course()])
        methods = [describe(self._survey.scoring)]
        if self._clock.span_s >= ACTOGRAM_FROM_S:
            yield Section("Daily rhythm", self._rhythm())
            methods.append(_rhythm_methods(self._clock.lights))
        yield Section("Coverage", [self._coverage(), tables.coverage(totals)])
        yield Section("Methods", methods)

    def _places(self) -> list[Block]:
        survey = self._survey
        floor = MappedFloor(survey.scoring, survey.trails, survey.stays)
        cut_short = any(trail.cut_short for trail in survey.trails)
        when = f" in the {duration(TRAIL_S)} from the first sighting" if cut_short else ""
        blur = float(f"{maps.BLUR * floor.longer / floor.per_unit:.2g}")
        smoothed = f", smoothed with a Gaussian of SD {blur:g} {floor.unit}" * floor.is_known
        return [
            style.plate(
                f"{self._prefix}path",
                f"Path of the body's centre{when}. The line is broken where the position is unknown.",
                partial(maps.paths, floor, self._by_name(survey.trails), int(PATH_POINTS * self._share)),
            ),
            style.plate(
                f"{self._prefix}heat-map",
                f"Heat map of the centre over all the observed time, on a logarithmic scale{smoothed}.",
                partial(maps.heat_maps, floor, self._by_name(survey.stays)),
            ),
        ]

    def _ethograms(self) -> Iterator[Block]:
        survey, columns = self._survey, self._totals[self._names[0]]
        rows = [timelines.Row(kind.capitalize(), f"{kind}_s", colour) for kind, colour in BEHAVIORS.items()]
        rows = [row for row in rows if row.column in columns] + [
            timelines.Row(f"Zone {zone.name}", f"zone_{zone.name}_s", style.GREEN)
            for zone in self._settings.zones
        ]
        few = survey.bouts is not None and len(survey.bouts) <= BOUTS * self._share * len(self._names)
        if few and not self._clock.is_long:
            bouts = self._by_name([survey.spans(animal) for animal in range(len(self._names))])
            caption = "Ethogram. Each bar is a bout. Hatching shows the share not observed"
        else:
            bouts = None
            caption = (
                "Ethogram. Bars show the share spent in each behavior, and hatching the share not observed"
            )
        count = max(1, ETHOGRAM_ROWS // (len(rows) + 2))
        for first in range(0, len(self._names), count):
            animals = {name: self._bins[name] for name in self._names[first : first + count]}
            yield style.plate(
                f"{self._prefix}ethogram",
                f"{caption}, of each {duration(self._step_s)}.{self._light_bar}",
                partial(timelines.ethogram, self._clock, rows, animals, bouts),
            )

    def _time_course(self) -> Block:
        step_s = self._survey.step_s(TIME_COURSE_BINS * (4 if self._clock.is_long else 1))
        animals = self._by_name(self._survey.regrouped(step_s))
        return style.plate(
            f"{self._prefix}time-course",
            f"Time course: distance over observed time, in bins of {duration(step_s)}.{self._light_bar}",
            partial(timelines.time_course, self._clock, animals, self.unit),
        )

    def _rhythm(self) -> list[Block]:
        clock, activities = self._clock, [*map(Activity.of, self._survey.bins)]
        # Ten minutes, unless there are more animal-days than a page has room for.
        days = clock.span_s / DAY_S / self._share
        bin_s = 600 if days <= 150 else 1800 if days <= 600 else 3600
        drawn = self._by_name([actogram(each, clock.lights, bin_s) for each in activities])
        figure = style.plate(
            f"{self._prefix}actogram",
            f"Double-plotted actogram: each row is a day and the next, in bins of {duration(bin_s)}. "
            "Time out of sight, as in a nest, counts as watched and as covering no distance.",
            partial(actograms, drawn, self.unit, clock.dated),
        )
        statistics = self._by_name([rhythm(each, clock.lights) for each in activities])
        return [figure, tables.rhythms(statistics, self.unit)]

    def _coverage(self) -> Block:
        return style.plate(
            f"{self._prefix}coverage",
            f"What is known of each {duration(self._step_s)}. A hidden animal is in the arena but out of "
            "sight; an absent one was not found there; disturbed is a hand in the cage or a blank picture."
            + self._light_bar,
            partial(timelines.coverage, self._clock, self._bins),
        )

    def _by_name(self, values: Sequence[Each]) -> dict[str, Each]:
        return dict(zip(self._names, values, strict=True))


def _rhythm_methods(lights: Lights) -> str:
    schedule = (
        f"Lights were on from {lights.on:%H:%M} (ZT 0) to {lights.off:%H:%M}. " if lights.scheduled else ""
    )
    return (
        f"{schedule}Rhythms were judged on the distance covered in each hour of which at least "
        f"{LEAST_WATCHED:.0%} was watched. Interdaily stability is the variance of the 24 hourly means over "
        "the total variance, and intradaily variability the mean squared difference of successive hours over "
        "it. Relative amplitude is (M10 - L5) / (M10 + L5), of the average day. The period is the peak of "
        f"the Lomb-Scargle periodogram between {PERIODS_H[0]:g} and {PERIODS_H[-1]:g} h, if p < "
        f"{FALSE_PERIODS:g}. The onset is where the next {duration(ONSET_BINS * BIN_S)} of the average day "
        "most exceed the last."
    )
