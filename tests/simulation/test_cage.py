"""The simulated cage is repeatable, and its truth matches its pictures."""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cagewatch.simulation import Cage, Gait, Knock, Mouse, Sway, TakenOut


def test_a_seed_fixes_every_pixel():
    first, again, other = (np.array([f.image for f in Cage(seed).frames(0.2)]) for seed in (1, 1, 2))
    assert first.shape == (6, 480, 640)
    assert first.dtype == np.uint8
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_frames_go_on_for_ever_without_a_duration():
    frames = itertools.islice(Cage(fps=0.01).frames(None), 3)
    assert [frame.time_s for frame in frames] == [0, 100, 200]


@pytest.mark.parametrize("fps", [1, 7, 120])
def test_paths_do_not_depend_on_the_frame_rate(fps):
    def each_second(fps):
        return np.array([poses for _, poses in Cage(3, animals=3, fps=fps).poses(20)][::fps])

    assert each_second(fps) == pytest.approx(each_second(30))


@pytest.mark.parametrize("mishaps", [[], [Knock(2, shift_px=(30, -20), roll_deg=4), Sway(1)]])
@pytest.mark.parametrize(("body_px", "coat"), [(20, 40), (80, 40), (80, 250), (300, 40)])
def test_the_true_centre_is_that_of_the_drawn_body(body_px, coat, mishaps):
    cage = Cage(4, fps=1, body_px=body_px, mice=[Mouse(coat)], mishaps=mishaps)
    empty = replace(cage, mishaps=[*mishaps, TakenOut()])
    wider_than_a_tail = np.ones((body_px // 40 * 2 + 3,) * 2, np.uint8)
    for (frame, (truth,)), floor in zip(cage.shots(8), empty.frames(8), strict=True):
        changed = (cv2.absdiff(frame.image, floor.image) > 20).astype(np.uint8)
        rows, columns = np.nonzero(cv2.morphologyEx(changed, cv2.MORPH_OPEN, wider_than_a_tail))
        assert math.dist((columns.mean(), rows.mean()), truth.centre) < 0.03 * body_px + 0.5
        dx, dy = np.subtract(truth.nose, truth.tail_base)
        assert math.hypot(dx, dy) == pytest.approx(body_px, rel=0.12)
        assert abs(math.remainder(math.degrees(math.atan2(dy, dx)) - truth.heading_deg, 360)) < 0.01


@pytest.mark.parametrize("gait", ["healthy", "impaired"])
@pytest.mark.parametrize("seed", range(4))
def test_mice_set_off_at_once_and_move_smoothly_inside_the_walls(seed, gait):
    track = np.array([poses for _, poses in Cage(seed, 3, gait).poses(60)])
    steps_px = np.linalg.norm(np.diff(track[..., :2], axis=0), axis=2)
    assert (steps_px[:60].sum(axis=0) > 40).all()
    assert steps_px.max() < 15
    assert (track[..., :2] > 48).all()
    assert (track[..., :2] < (592, 432)).all()


def test_animals_meet():
    apart_px = [math.dist(a[:2], b[:2]) for _, (a, b) in Cage(0, animals=2).poses(120)]
    assert min(apart_px) < 35
    assert np.median(apart_px) > 100


def test_mice_fall_asleep_and_wake_by_themselves():
    cage = Cage(gait=Gait(awake_s=10, sleep_s=20), fps=1, width=160, height=120, body_px=20)
    states = [asleep for asleep, _ in itertools.groupby(shot.animals[0].asleep for shot in cage.shots(90))]
    assert states[:4] == [False, True, False, True]


def test_size_and_mark_show():
    def dark_pixels(mouse):
        return (next(Cage(mice=[mouse]).frames()).image < 55).sum()

    plain = dark_pixels(Mouse())
    assert dark_pixels(Mouse(size=1.4)) / plain == pytest.approx(2, rel=0.15)
    assert 50 < plain - dark_pixels(Mouse(mark=True)) < 250


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gait": "limp"}, "healthy, impaired"),
        ({"mice": [Mouse()] * 2}, "animals is 1"),
        ({"fps": 0}, "positive"),
        ({"body_px": 400}, "cannot turn"),
    ],
)
def test_impossible_cages_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        replace(Cage(), **change)
