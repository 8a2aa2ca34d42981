"""The fit, the hypotheses and the roster of worms."""

import itertools

import numpy as np
import pytest

import worms
from cagewatch import Arena, open_video
from cagewatch.curves import POINTS, SHARES, along, lengths
from cagewatch.motion.view import View
from cagewatch.simulation.plate import WormPlate
from cagewatch.tracking.worms.hypotheses import MOST, Hypothesis, branched
from cagewatch.tracking.worms.overlap import Bodies, shared_area
from cagewatch.tracking.worms.tracker import WormTracker
from cagewatch.values import Frame, State
from worms_scoring import matched


@pytest.fixture(scope="module")
def shots():
    return list(WormPlate(seed=1, worms=3, width=320, height=240).shots(9))


def kinds(observations):
    return [(event.kind, event.data["animal"]) for each in observations for event in each.events]


def rod(start, end):
    return Bodies((start + (end - start) * SHARES)[None].astype(np.complex64), np.full((1, POINTS), 3, "f"))


def test_the_shared_area_is_that_of_the_bodies():
    body = rod(0, 72)
    assert shared_area(body, rod(36 - 36j, 36 + 36j)).sum() == pytest.approx(36, rel=0.1)
    assert shared_area(body, rod(4j, 72 + 4j)).sum() == pytest.approx(2 * 72, rel=0.1)
    assert shared_area(body, rod(7j, 72 + 7j)).sum() == shared_area(body).sum() == 0


def test_a_coil_that_slides_to_and_fro_keeps_its_size():
    ring = line = (10 * np.exp(8j * SHARES))[None].astype(np.complex64)
    for shift in (1.5, -1.5) * 10:
        line = along(line, lengths(ring)[:, None] * SHARES + shift)
    assert abs(line[0, 5:-5]) == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_branching_finds_the_cheapest_joint_choice(seed):
    random = np.random.default_rng(seed)
    costs, overlaps = random.random(9), random.random((9, 9)) * (random.random((9, 9)) < 0.5)
    overlaps += overlaps.T
    children, links = {"a": [0, 1, 2], "b": [3, 4, 5], "c": [6, 7, 8]}, [[1], [0, 2], [1]]
    totals = {
        (a, b, c): costs[[a, b, c]].sum() + overlaps[a, b] + overlaps[b, c]
        for a, b, c in itertools.product(*children.values())
    }
    found = branched([Hypothesis(0.0, ("a", "b", "c"))], children, costs, links, lambda a, b: overlaps[a, b])
    assert found[0][1] == min(totals, key=totals.get)
    assert [cost for cost, _ in found] == pytest.approx([totals[choice] for _, choice in found])


def test_each_frame_is_settled_once_three_seconds_late_and_the_tree_stays_bounded(shots):
    tracker, times_s = WormTracker(Arena(species="worm", animals=None), 320, 240, lambda stage: None), []
    for shot in shots:
        tracker.update(View(*shot.frame))
        for observation in tracker.settled():
            assert shot.frame.time_s - observation.time_s == pytest.approx(3)
            times_s.append(observation.time_s)
        groups = tracker._roster.groups
        assert max(map(len, groups)) <= MOST
        assert max(len(pose.trail) for group in groups for each in group for pose in each.poses) <= 15
    assert len(tracker.latest()) == 3
    times_s += [observation.time_s for observation in tracker.settled(everything=True)]
    assert times_s == [shot.frame.time_s for shot in shots]


def test_a_place_is_the_mean_of_the_midline_and_the_nose_its_first_point(shots):
    last = worms.track([shot.frame for shot in shots[:10]], count=4)[0][-1]
    assert [animal.state is State.ABSENT for animal in last.animals] == [False, False, False, True]
    for animal, midline in zip(last.animals, last.midlines, strict=False):
        assert (animal.x_px, animal.y_px) == pytest.approx(midline.points_px.mean(axis=0), abs=1e-3)
        assert (animal.nose_x_px, animal.nose_y_px) == pytest.approx(midline.points_px[0])


def test_worms_are_said_to_be_lost_in_the_dark_and_get_their_numbers_back(shots):
    frames = [Frame(s.frame.image * (not 4 <= s.frame.time_s < 6.5), s.frame.time_s) for s in shots]
    observations, _ = worms.track(frames)
    told = [each for each in kinds(observations) if each[0] != "head_corrected"]
    assert sorted(told) == [
        (f"worm_{kind}", n) for kind in ("entered", "lost", "recovered") for n in range(3)
    ]
    assert {animal.state for animal in observations[28].animals} == {State.HIDDEN}
    before, after = (
        {worm: match.track for worm, match in matched(observations[i].midlines, shots[i].midlines).items()}
        for i in (15, -1)
    )
    assert before == after and len(after) == 3


def test_identities_are_kept_through_collisions_and_coils():
    score = worms.score_plate(WormPlate(seed=0, worms=8, width=480, height=360))
    assert len(score.collisions) >= 3 and any(coiled for coiled, _, _ in score.visits)
    assert score.collisions_kept == 1 and not any(for_good for _, _, for_good in score.visits)
    assert score.head_right > 0.95 and score.midline_error < 0.025 and score.false_worms < 0.02


def test_real_coils(data):
    frames, references = (each[100:480] for each in worms.wormpose(data / "worms/wormpose-coils"))
    known, unknown = worms.score_coils(frames, references, worms.track(frames)[0])
    assert np.mean([error <= 0.03 for error, _ in known.values()]) >= 0.95
    assert np.median(list(unknown.values()), axis=0) == pytest.approx((1, 1, 1), abs=0.1)


def test_real_contacts_break_no_track(data):
    video = open_video(data / "worms/csb1-crawl/video.mp4")
    frames = [Frame(image.copy(), time_s) for image, time_s in itertools.islice(video, 90)]
    observations, shape = worms.track(frames)[0], frames[0].image.shape
    assert len(observations[0].midlines) >= 20 and not worms.breaks(observations, shape)
    assert np.median(worms.length_variation(observations, shape)) < 0.025
