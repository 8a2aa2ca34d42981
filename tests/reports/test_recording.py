from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex

from cagewatch.behavior.activity import Activity, actogram
from cagewatch.behavior.lights import DAY_S, HOUR_S, Lights
from cagewatch.behavior.readouts import readouts
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tracks import HIDDEN, NOWHERE, SEEN, Layout, Tracks
from cagewatch.behavior.zones import Zone
from cagewatch.config.measures import PRESETS
from cagewatch.errors import InputError
from cagewatch.reports import maps, style, tables, timelines
from cagewatch.reports.actograms import actograms
from cagewatch.reports.clock import Clock
from cagewatch.reports.floor import MappedFloor
from cagewatch.reports.page import html
from cagewatch.reports.recording import recording_page
from cagewatch.reports.survey import Survey

LAYOUT = Layout("cage", ("0",))
LIGHTS = Lights(time(7), time(19), UTC)
MIDNIGHT_S = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
HATCHED = "hatched"


def circling(time_s, travelled=None, layout=LAYOUT, **known):
    """Round a circle of 100 px, at 40 px/s unless told, and at 10 px/cm."""
    centre = (200 + 200j + 100 * np.exp(1j * (40 * time_s if travelled is None else travelled) / 100))[
        :, None
    ]
    return Tracks.of(layout, time_s, centre, centre_cm=centre / 10, **known)


def surveyed(tracks, zones=(), lights=LIGHTS):
    survey = Survey(MeasureSettings(zones=zones), tracks.layout, lights)
    for rows in np.array_split(np.arange(len(tracks)), min(3, len(tracks))):
        survey.add(tracks[rows])
    survey.finish()
    return survey


def looks(figure, *places):
    """What is drawn at these places of the first panel: a colour, or HATCHED."""
    figure.set_dpi(300)
    FigureCanvasAgg(figure).draw()
    picture, found = np.asarray(figure.canvas.buffer_rgba())[::-1], []
    for x, y in figure.axes[0].transData.transform(places).astype(int):
        colours = {to_hex(each / 255) for each in picture[y - 1 : y + 1, x - 8 : x + 8].reshape(-1, 4)}
        found.append(HATCHED if style.UNKNOWN["facecolor"] in colours else " ".join(colours))
    return found


@pytest.fixture(scope="module")
def interrupted():
    """A walk, an outage from 20 to 40 s, a walk, and out of sight in the nest from 60 to 80 s."""
    time_s = np.r_[0:200, 400:1000] / 10
    hidden = ((time_s >= 60) & (time_s < 80))[:, None]
    everywhere = shapely.box(0, 0, 400, 400)
    tracks = circling(time_s, state=np.where(hidden, HIDDEN, SEEN))
    tracks.centre[hidden] = NOWHERE
    return surveyed(tracks, (Zone("floor", everywhere), Zone("nest", everywhere, shelter=True)))


@pytest.mark.parametrize("by_bout", [True, False])
def test_an_ethogram_hatches_what_is_unknown_but_not_time_in_a_shelter(interrupted, by_bout):
    rows = [timelines.Row("", column, style.GREEN) for column in ("moving_s", "zone_floor_s", "zone_nest_s")]
    bouts = {"": interrupted.spans(0)} if by_bout else None
    figure = timelines.ethogram(interrupted.clock, rows, {"": interrupted.regrouped(1)[0]}, bouts)
    assert looks(figure, *((s, row + 0.4) for row in range(3) for s in (10, 30, 70))) == [
        *(style.GREEN, HATCHED, HATCHED) * 2,
        *(style.GREEN, HATCHED, style.GREEN),
    ]


def test_the_time_course_and_the_coverage_tell_unknown_from_rest(interrupted):
    animals = {"": interrupted.regrouped(5)[0]}
    figure = timelines.time_course(interrupted.clock, animals, "cm")
    assert looks(figure, (12, 3.8), (12, 4.1), (32, 2), (72, 2)) == [style.BLUE, "#ffffff", HATCHED, HATCHED]
    figure = timelines.coverage(interrupted.clock, animals)
    assert looks(figure, (12, 50), (32, 50), (72, 50)) == [style.BLUE, HATCHED, style.SKY]


def test_the_maps_are_to_scale_and_hold_only_observed_time(interrupted):
    floor = MappedFloor(interrupted.scoring, interrupted.trails, interrupted.stays)
    assert (floor.unit, floor.per_unit) == ("cm", pytest.approx(10))
    density, (left, right, bottom, top) = maps.density(floor, interrupted.stays[0])
    observed_s = interrupted.scoring.totals()[0]["observed_s"][0]
    assert density.mean() * (right - left) * (bottom - top) / 100 == pytest.approx(observed_s)
    axes = maps.paths(floor, {"": interrupted.trails[0]}, 1000).axes[0]
    (path,) = (line for line in axes.lines if line.get_color() == style.BLUE)
    assert np.isnan(path.get_xdata()).sum() == 2
    (bar,) = (line for line in axes.lines if not line.get_clip_on())
    ends = (bar.get_transform() - axes.transData).transform(bar.get_xydata())
    assert (axes.texts[0].get_text(), np.ptp(ends[:, 0])) == ("10 cm", pytest.approx(100))


@pytest.mark.parametrize("y_up", [False, True])
def test_the_maps_are_not_mirrored(y_up):
    survey = surveyed(circling(np.arange(50) / 10, layout=Layout("cage", ("0",), y_up=y_up)))
    floor = MappedFloor(survey.scoring, survey.trails, survey.stays)
    figure = maps.heat_maps(floor, {"": survey.stays[0]})
    assert figure.axes[0].yaxis_inverted() != y_up
    visited, mirrored = looks(figure, (200 + 100 * np.cos(0.3), 200 + 100 * np.sin(0.3)), (200, 230))
    assert mirrored == "#ffffff" != visited


def test_a_stray_point_does_not_shrink_the_maps():
    tracks = circling(np.r_[0:300, 400:402, 500:800] / 10)
    tracks.centre[300:302] = 50_000
    survey = surveyed(tracks)
    assert survey.stays[0].places.real.max() > 49_000
    assert 200 < MappedFloor(survey.scoring, survey.trails, survey.stays).longer < 220


@pytest.mark.parametrize(("seconds", "fps"), [(5, 30), (250, 1), (301, 10), (7300, 1), (45_000, 0.5)])
def test_the_bins_of_the_figures_add_up_to_the_totals_and_none_lacks_frames(seconds, fps):
    time_s = 1000.03 + np.arange(seconds * fps) / fps
    survey = surveyed(circling(time_s, utc_s=MIDNIGHT_S + 1234.56 + time_s))
    (bins,), (totals,) = survey.regrouped(survey.step_s(500)), survey.scoring.totals()
    assert 40 < len(bins.edges_s) < 503
    assert (bins.edges_s[0], bins.edges_s[-1]) == pytest.approx((time_s[0], time_s[-1]))
    assert (bins.share("observed_s")[1:] == 1).all()
    for column in ("observed_s", "distance_cm", "moving_s"):
        assert bins.sums[column].sum() == pytest.approx(totals[column][0])


def test_days_give_an_actogram_with_its_nights_and_the_rhythm():
    time_s = np.arange(0, 3.5 * DAY_S, 2.4)
    active = LIGHTS.dark_at(time_s / HOUR_S) & (time_s % DAY_S > 2 * HOUR_S)
    tracks = circling(time_s, 20 * active.cumsum(), utc_s=MIDNIGHT_S + time_s)
    survey = surveyed(tracks[(time_s < 34 * HOUR_S) | (time_s > 36 * HOUR_S)])
    figure = actograms({"": actogram(Activity.of(survey.bins[0]), LIGHTS)}, "cm", dated=True)
    night, day, outage = [style.INK, style.DARK_PHASE], ["#ffffff"], [HATCHED] * 2
    assert looks(figure, (21, 0.6), (25, 0.6), (14, 0.6), (35, 0.6), (11, 1.6)) == night + day + outage
    page = html(recording_page("days", [survey]))
    assert "Activity in the dark (%)</th><td>100.0<" in page
    assert "Period (h)</th><td>\N{EN DASH}<" in page
    assert "Lights were on from 07:00 (ZT 0) to 19:00" in page
    assert len(page) < 1e6


def test_the_axis_follows_the_clock_through_a_day_of_25_hours():
    berlin = Lights(zone=ZoneInfo("Europe/Berlin"))
    axes = style.blank(100, 50).add_subplot()
    Clock(0, 7 * DAY_S, datetime(2026, 10, 24, tzinfo=berlin.zone).timestamp(), berlin).lay_along(axes)
    assert [label.get_text() for label in axes.get_xticklabels()[:3]] == ["24 Oct", "25 Oct", "26 Oct"]
    assert list(axes.get_xticks()[:3] / HOUR_S) == [0, 24, 49]


def test_a_clock_that_jumped_by_decades_is_refused_at_once():
    with pytest.raises(InputError, match=r"1970-01-01.* at most 400 days"):
        surveyed(circling(np.arange(2.0), utc_s=np.array([0, MIDNIGHT_S])))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_read_out_has_a_label(preset):
    class Ones(dict):
        def __missing__(self, _):
            return np.ones(1)

    columns = readouts(preset, Ones(zone_nest_s=np.ones(1)), lambda _: np.ones(1))
    assert len(tables.read_outs(preset, {"": Ones(columns)}).rows) == len(columns) > 0
