"""A simulated cage, seen through a window that moves."""

import io
import math

import numpy as np
import pytest

from cagewatch import Arena, InputError, Method, Outline, Pipeline
from cagewatch.calibration import Calibration, Scale
from cagewatch.motion.atlas import Atlas, Sight
from cagewatch.motion.view import carried, warp
from cagewatch.simulation import Cage
from cagewatch.tracking.trimming import trimmed
from moving_camera import distance_px

MOVING, FPS, BODY_PX = Method(moving=True), 15, 36
SHAPE = (144, 192)


@pytest.fixture(scope="module")
def shots():
    return list(Cage(seed=1, width=320, height=240, body_px=BODY_PX, fps=FPS).shots(4))


def seen_from(image, corner):
    return warp(image, np.array([[1, 0, corner[0]], [0, 1, corner[1]]], float), SHAPE)


def beside(shot):
    """The corner of a window that has the animal near its middle."""
    return np.clip(np.subtract(shot.animals[0].centre, (96, 72)), 0, (128, 96))


def kinds(observations):
    return [event.kind for each in observations for event in each.events if event.kind.startswith("scene")]


def test_a_stage_shows_the_true_path_and_a_pan_adds_none_to_an_animal_at_rest(shots):
    pipeline = Pipeline([Arena(calibration=Calibration(Scale(4)))], method=MOVING, scored=False)
    origin, last = beside(shots[0]), shots[-1]
    followed = [pipeline.update(seen_from(s.frame.image, beside(s)), s.frame.time_s)[0] for s in shots]
    assert math.dist(origin, beside(last)) > BODY_PX
    for shot, observation in list(zip(shots, followed, strict=True))[2 * FPS :]:
        [animal], [truth] = observation.animals, shot.animals
        assert math.dist(origin + (animal.x_px, animal.y_px), truth.centre) < 0.2 * BODY_PX
        assert (animal.x_cm, animal.shift_x_px) == pytest.approx((animal.x_px / 4, 0))
    assert math.dist(origin + (animal.nose_x_px, animal.nose_y_px), truth.nose) < 0.3 * BODY_PX

    inwards, resting = np.sign((64, 48) - beside(last)) * (20, 12), []
    for step in range(1, 3 * FPS):
        corner = beside(last) + inwards * math.sin(step / 6) ** 2
        resting += pipeline.update(seen_from(last.frame.image, corner), last.frame.time_s + step / FPS)
        [[outline]] = pipeline.silhouettes()
        assert math.dist(outline.mean(axis=(0, 1)) + corner, truth.centre) < 0.3 * BODY_PX
    assert distance_px(resting[FPS:]) == 0
    assert resting[-1].animals[0].body_change < 0.02
    assert kinds(followed + resting) == ["scene_started"]


def look(pipeline, image, corners, start_s=0.0):
    return [pipeline.update(seen_from(image, at), start_s + n / 5)[0] for n, at in enumerate(corners)]


def saved_and_loaded(pipeline):
    file = io.BytesIO()
    np.savez(file, **pipeline.snapshot())
    file.seek(0)
    return dict(np.load(file))


@pytest.mark.parametrize("after", ["gap", "restart"])
def test_the_scene_is_recognised_wherever_the_camera_has_gone_meanwhile(shots, after):
    pipeline, image = Pipeline(method=MOVING, scored=False), shots[0].frame.image
    look(pipeline, image, [(60, 40), (66, 42), (72, 44)])
    if after == "restart":
        saved, pipeline = saved_and_loaded(pipeline), Pipeline(method=MOVING, scored=False)
        pipeline.restore(saved)
    [observation] = look(pipeline, image, [(12, 19)], start_s=60)
    assert carried((0, 0), pipeline.to_first) == pytest.approx((-48, -21), abs=0.5)
    [event] = [event for event in observation.events if event.kind == "scene_found"]
    assert event.data == {"after": after, "shift_px": pytest.approx(65, abs=0.5)}


def test_a_strange_scene_is_announced_and_the_old_one_is_taken_up_again_even_after_a_restart(shots):
    pipeline, image = Pipeline(method=MOVING, scored=False), shots[0].frame.image
    look(pipeline, image, [(60, 40)] * 2)
    other = next(Cage(seed=2, width=320, height=240, body_px=BODY_PX).frames()).image
    strange = look(pipeline, other, [(60, 40)] * 14, start_s=0.4)
    assert kinds(strange) == ["scene_lost"]
    assert [each.disturbed for each in strange[:10] + strange[-1:]] == [True] * 10 + [False]
    restarted = Pipeline(method=MOVING, scored=False)
    restarted.restore(saved_and_loaded(pipeline))
    assert kinds(look(restarted, image, [(90, 50)])) == ["scene_found"]
    assert carried((0, 0), restarted.to_first) == pytest.approx((30, 10), abs=0.5)


def test_a_camera_that_sweeps_to_and_fro_gathers_neither_error_nor_key_pictures(shots):
    atlas, guess, counts = Atlas(), np.eye(3), []
    for x in [*range(0, 128, 8), *range(128, 0, -8)] * 3:
        sight = Sight.of(seen_from(shots[0].frame.image, (x, 40)), np.zeros(SHAPE, np.uint8))
        if not atlas:
            atlas.add(sight, guess)
        guess = atlas.follow(sight, guess)
        assert carried((96, 72), guess) == pytest.approx((96 + x, 72), abs=0.3)
        counts.append(len(atlas))
    assert counts[16] == counts[-1] > 1


def test_a_blank_picture_is_disturbed_and_shifts_nothing(shots):
    pipeline, image = Pipeline(method=MOVING, scored=False), shots[0].frame.image
    look(pipeline, image, [(60, 40)] * 2)
    dark = look(pipeline, np.zeros_like(image), [(0, 0)] * 13, start_s=0.4)
    assert all(each.disturbed for each in dark)
    assert not look(pipeline, image, [(70, 40)], start_s=3)[0].disturbed
    assert carried((0, 0), pipeline.to_first) == pytest.approx((10, 0), abs=0.5)


def test_arenas_lie_in_the_scene_and_may_lie_outside_the_first_picture(shots):
    origin = beside(shots[0])
    cage, beyond = Outline.rectangle(*-origin, *((320, 240) - origin)), Outline.rectangle(-900, 0, -500, 200)
    pipeline = Pipeline([Arena("cage", 1, cage), Arena("beyond", 1, beyond)], method=MOVING, scored=False)
    for shot in shots[: 2 * FPS]:
        observations = pipeline.update(seen_from(shot.frame.image, beside(shot)), shot.frame.time_s)
    assert [each.animals[0].state for each in observations] == ["seen", "absent"]


def test_a_fixed_cameras_snapshot_is_left_out_and_only_a_moving_one_takes_colour(shots):
    fixed, moving = Pipeline(scored=False), Pipeline(method=MOVING, scored=False)
    fixed.learn(shot.frame for shot in shots)
    moving.restore(saved := fixed.snapshot())
    colour = np.dstack([shots[0].frame.image] * 3)
    assert saved
    assert kinds(moving.update(colour, 0)) == ["scene_started"]
    with pytest.raises(InputError, match="8-bit grey"):
        fixed.update(colour, 0)


def test_a_mask_is_trimmed_to_the_coat_only_on_a_plain_floor():
    coat, mask = np.zeros((2, 100, 100), np.uint8)
    coat[40:60, 30:60] = mask[36:64, 33:85] = mask[5:15, 5:15] = 255
    plain = np.where(coat, 20, 150).astype(np.uint8)
    assert np.array_equal(trimmed(mask, plain), coat)
    gravel = np.random.default_rng(0).integers(0, 256, coat.shape, np.uint8)
    assert np.array_equal(trimmed(mask, gravel), mask)
