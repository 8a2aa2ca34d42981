"""The simulated plate draws what it says, at any frame rate, and holds the hard cases."""

import cv2
import numpy as np
import pytest

from cagewatch.capture.opening import first_picture
from cagewatch.capture.source import Source, simulated_cage
from cagewatch.errors import InputError
from cagewatch.simulation.plate import PlateShot, WormPlate
from cagewatch.values import Midline
from worms_scoring import length, score

SMALL = {"width": 320, "height": 240}
CROWDED = WormPlate(2, 6, **SMALL)


@pytest.fixture(scope="module")
def life():
    """The points, by frame and worm, and the truths of 40 s on a crowded plate."""
    _, midlines, truths = zip(*CROWDED.poses(40), strict=True)
    return np.array([[each.points_px for each in frame] for frame in midlines]), truths


def test_the_scene_is_the_same_at_any_frame_rate():
    slow, fast = (list(WormPlate(2, 3, fps, noise_levels=0, **SMALL).shots(1.5)) for fps in (3, 12))
    for one, other in zip(slow, fast[::4], strict=True):
        assert np.array_equal(one.frame.image, other.frame.image)
        assert one.truths == other.truths
    assert not np.array_equal(slow[0].frame.image, slow[1].frame.image)


@pytest.mark.parametrize(("body_px", "bright"), [(30, False), (80, True), (400, False)])
def test_a_worm_is_drawn_where_and_as_large_as_its_midline_says(body_px, bright):
    looks = {"width": 3 * body_px, "height": 3 * body_px, "body_px": body_px, "bright": bright}
    shot, empty = (next(WormPlate(3, n, clutter=0, noise_levels=0, **looks).shots()) for n in (1, 0))
    change = (shot.frame.image.astype(np.float32) - empty.frame.image) * (1 if bright else -1)
    body = cv2.moments(np.uint8(change > 0.45 * change.max()))
    _, points, widths = shot.midlines[0][:3]
    assert body["m00"] == pytest.approx(length(points) * widths.mean(), rel=0.15)
    centre = np.array([body["m10"], body["m01"]]) / body["m00"]
    assert centre == pytest.approx(np.average(points, axis=0, weights=widths), abs=0.015 * body_px)


def test_bodies_keep_their_length_and_move_as_their_speed_says(life):
    points, truths = life
    lengths = length(points)
    assert (lengths.std(axis=0) < 0.02 * lengths.mean(axis=0)).all()
    steps = np.diff(points, axis=0)
    assert np.linalg.norm(steps, axis=-1).max() < 0.2 * CROWDED.body_px
    headward = (points[1:, :, :-2] - points[1:, :, 2:]) / (lengths[1:, :, None, None] / 12)
    speeds = (steps[:, :, 1:-1] * headward).sum(axis=-1).mean(axis=-1) * CROWDED.fps / lengths[1:]
    told = np.array([[truth.speed_bodies_s for truth in frame] for frame in truths[1:]])
    assert np.abs(speeds - told).mean() < 0.03


def test_worms_pause_reverse_turn_coil_and_touch_and_stay_in_view(life):
    _, frames = life
    truths = [truth for frame in frames for truth in frame]
    assert {truth.turn for truth in truths} == {None, "omega", "coil"}
    assert {np.sign(round(truth.speed_bodies_s, 3)) for truth in truths} == {-1, 0, 1}
    assert any(truth.coiled for truth in truths)
    assert np.mean([truth.in_view == 1 for truth in truths]) > 0.99
    pairs = {(i, t.animal, other) for i, frame in enumerate(frames) for t in frame for other in t.touching}
    assert pairs
    assert pairs == {(i, other, animal) for i, animal, other in pairs}


def test_worms_enter_and_leave_an_open_plate():
    plate = WormPlate(1, 8, 0.5, open_edges=True, speed_bodies_s=0.3, **SMALL)
    first, *_, last = ({truth.animal for truth in truths} for _, _, truths in plate.poses(20))
    assert first - last
    assert last - first


def test_a_plate_is_a_source():
    picture = first_picture(Source("simulated:worms-open?seed=4&animals=30"))
    assert np.array_equal(picture, next(WormPlate(4, 30, open_edges=True).frames()).image)
    with pytest.raises(InputError, match="up to 250 animals"):
        simulated_cage("simulated:worms?animals=251")


def test_the_score_tells_a_true_result_from_swaps_losses_and_false_worms():
    shots = [PlateShot(None, midlines, truths) for _, midlines, truths in CROWDED.poses(20)]

    def scored(change):
        return score(CROWDED, shots, [change(i, list(shot.midlines)) for i, shot in enumerate(shots)])

    true = scored(lambda _, found: found)
    assert (true.failures, true.collisions_kept, true.head_right, true.false_worms) == ([], 1, 1, 0)
    backwards = scored(lambda _, found: [m._replace(points_px=m.points_px[::-1]) for m in found])
    assert (backwards.failures, backwards.head_right, backwards.midline_error) == ([], 0, 0)
    swapped = scored(
        lambda i, found: [m._replace(animal=m.animal ^ (i >= 50 and m.animal < 2)) for m in found]
    )
    assert swapped.lost_or_swapped == 2 / 6
    assert {(0, 50), (1, 50)} <= {(failure.worm, failure.frame) for failure in swapped.failures}
    assert scored(lambda i, found: found[1:] if 50 <= i < 60 else found).lost_or_swapped == 1 / 6
    assert scored(lambda i, found: [m._replace(animal=m.animal + 6 * i) for m in found]).collisions_kept == 0
    assert scored(lambda _, found: [*found, Midline(9, *found[0][1:])]).false_worms == 1 / 7
