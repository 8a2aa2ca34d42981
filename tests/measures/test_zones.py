import numpy as np
import pytest
import shapely

from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tracks import ABSENT, HIDDEN, NOWHERE
from cagewatch.behavior.zones import Zone
from cagewatch.config import parse_config
from cagewatch.errors import InputError

LEFT, RIGHT = shapely.box(-500, -500, 200, 5000), shapely.box(200, -500, 900, 5000)
HALVES = MeasureSettings(
    zones=(Zone("left", LEFT), Zone("right", RIGHT), Zone("far", shapely.box(2000, 0, 2100, 9)))
)
HUT = MeasureSettings(zones=(Zone("hut", shapely.box(300, -40, 380, 40), shelter=True),))
TIME_S = np.arange(1801) / 30


def settings(**arena):
    return parse_config({"arenas": {"cage": arena}}).behavior_of("cage")["cage"].measures


def test_time_entries_latency_and_distance(tracks_of, score, tour):
    got = score(tracks_of(*tour([0, 300, 100, 400]), jitter=0.3), HALVES)
    assert (got["zone_left_s"], got["zone_right_s"]) == pytest.approx((4, 4), abs=0.11)
    assert (got["zone_left_entries"], got["zone_right_entries"], got["zone_far_entries"]) == (2, 2, 0)
    assert (got["zone_left_latency_s"], got["zone_right_latency_s"]) == pytest.approx((0, 2), abs=0.04)
    assert np.isnan(got["zone_far_latency_s"])
    assert got["zone_right_distance_cm"] == pytest.approx(400 / 6, rel=0.03)


@pytest.mark.parametrize("jitter", [0.0, 0.5, 2.0])
@pytest.mark.parametrize("px_s", [0, 80])
def test_an_animal_on_a_border_scores_one_entry(tracks_of, score, jitter, px_s):
    got = score(tracks_of(TIME_S, 200 + 1j * px_s * TIME_S, jitter), HALVES)
    assert got["zone_left_entries"] + got["zone_right_entries"] == 1
    assert got["zone_left_s"] + got["zone_right_s"] == pytest.approx(60)


def test_a_dropout_is_no_entry(tracks_of, score):
    got = score(tracks_of(TIME_S, np.where(TIME_S % 10 > 6, NOWHERE, 100)), HALVES)
    assert (got["zone_left_entries"], got["zone_left_s"]) == (1, got["observed_s"])


def test_a_zone_may_go_by_the_nose(tracks_of, score):
    by_nose = MeasureSettings(zones=(Zone("nose", RIGHT, "nose"), Zone("body", RIGHT)))
    got = score(tracks_of(TIME_S, 190 + 0 * TIME_S, points=np.where(TIME_S > 40, 24, -24)), by_nose)
    assert (got["zone_nose_s"], got["zone_body_s"]) == pytest.approx((20, 0))
    with pytest.raises(InputError, match="nose"):
        score(tracks_of(TIME_S, TIME_S), by_nose)


@pytest.mark.parametrize("state", [HIDDEN, ABSENT])
@pytest.mark.parametrize("out_s", [(10, 40), (-1, 30), (30, 60)])
@pytest.mark.parametrize(("x_px", "inside_s"), [(285, 30), (100, 0)])
def test_time_out_of_sight_counts_for_the_shelter_beside_it(tracks_of, score, state, out_s, x_px, inside_s):
    out = (out_s[0] < TIME_S) & (out_s[1] >= TIME_S)
    got = score(tracks_of(TIME_S, np.where(out, NOWHERE, x_px), state=out[:, None] * state), HUT)
    assert (got["zone_hut_s"], got["zone_hut_entries"]) == pytest.approx((inside_s, inside_s / 30), abs=0.04)
    assert got["observed_s"] == pytest.approx(30, abs=0.04)


def test_neither_a_blink_nor_being_taken_out_is_time_in_the_shelter(tracks_of, score):
    places = np.where((TIME_S % 2 > 1.7) | (TIME_S > 30), NOWHERE, 285)
    got = score(tracks_of(TIME_S, places, disturbed=(TIME_S > 29) & (TIME_S < 33)), HUT)
    assert got["zone_hut_s"] == got["zone_hut_entries"] == 0


@pytest.mark.parametrize(
    "floor",
    [
        {"rectangle": [0, 0, 300, 300], "px_per_cm": 6},
        {"floor": {"corners": [[0, 0], [300, 0], [300, 300], [0, 300]], "size_cm": [50, 50]}},
    ],
)
def test_open_field(tracks_of, score, tour, floor):
    got = score(tracks_of(*tour([150j, 300 + 150j], px_s=20)), settings(open_field={}, **floor))
    assert (got["thigmotaxis"], got["centre_distance_share"]) == pytest.approx((16 / 50, 34 / 50), abs=0.01)


def test_plus_maze(tracks_of, score, tour):
    maze = {"open": [[0, -200], [0, 200]], "closed": [[-200, 0], [200, 0]], "width": 40}
    got = score(tracks_of(*tour([0, 120j, 0, 170, -170, 0])), settings(plus_maze=maze))
    assert (got["arm_entries"], got["open_entry_share"]) == pytest.approx((3, 1 / 3))
    assert (got["open_time_share"], got["zone_centre_s"]) == pytest.approx((0.25, 1.2), abs=0.04)


def test_y_maze(tracks_of, score, tour):
    ends = dict(zip("ABC", 200 * np.exp(2j * np.pi * np.arange(3) / 3), strict=True))
    maze = {"centre": [0, 0], "arms": [[end.real, end.imag] for end in ends.values()], "width": 40}
    corners = [corner for arm in "ABCACCB" for corner in (0, ends[arm] * 0.9)] + [0, ends["A"] * 0.1, 0]
    got = score(tracks_of(*tour(corners), jitter=0.3), settings(y_maze=maze))
    assert (got["arm_entries"], got["alternations"], got["same_arm_returns"]) == (7, 2, 1)
    assert got["alternation_share"] == pytest.approx(0.4)


def test_novel_object_counts_sniffing_but_not_climbing(tracks_of, score):
    things = {"novel": {"circle": [100, 0, 30]}, "familiar": {"circle": [300, 0, 30]}}
    stays = np.interp(
        TIME_S, [0, 15, 16, 30, 31, 45, 46, 51, 52], [40, 40, 100, 100, 180, 180, 240, 240, 180]
    )
    got = score(
        tracks_of(TIME_S, stays, points=np.full(1801, 24)), settings(novel_object=things, px_per_cm=6)
    )
    assert (got["zone_novel_s"], got["zone_familiar_s"]) == pytest.approx((15.5, 5.2), abs=0.15)
    assert got["discrimination_index"] == pytest.approx(0.5, abs=0.02)


def test_home_cage(tracks_of, score):
    cage = settings(
        home_cage={"nest": {"circle": [100, 0, 40]}, "food": {"circle": [300, 0, 9]}, "by": "centre"}
    )
    got = score(tracks_of(TIME_S, np.where(TIME_S > 45, NOWHERE, 100)), cage)
    assert (got["nest_share"], got["sleep_share"], got["zone_food_s"]) == pytest.approx((1, 1, 0))


@pytest.mark.parametrize(
    ("arena", "words"),
    [
        ({"open_field": {}}, "needs the floor"),
        ({"open_field": {"wall_cm": 5}, "circle": [0, 0, 99]}, "needs a scale"),
        ({"open_field": {}, "circle": [0, 0, 30], "px_per_cm": 6}, "no centre"),
        ({"open_field": {}, "home_cage": {}}, "at most one"),
        ({"open_field": {}, "circle": [0, 0, 99], "zones": {"wall": {"circle": [0, 0, 9]}}}, "Rename"),
        ({"zones": {"bow": {"polygon": [[0, 0], [9, 9], [9, 0], [0, 9]]}}}, "zones.bow.*crosses itself"),
        ({"plus_maze": {"open": [[0, 0], [0, 99]], "closed": [[9, 0], [9, 99]], "width": 9}}, "must cross"),
        ({"y_maze": {"centre": [0, 0], "arms": [[99, 0], [99, 1], [0, 99]], "width": 9}}, "same way"),
        ({"rules": {"sleep": 30}}, "Did you mean sleep_s"),
        ({"rules": {"lag_s": 0}}, "lag_s must be positive"),
        ({"rules": {"max_gap_s": 1e30}}, "max_gap_s must be at most"),
    ],
)
def test_mistakes_are_explained(arena, words):
    with pytest.raises(InputError, match=words):
        settings(**arena)
