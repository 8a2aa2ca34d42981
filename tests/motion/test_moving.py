"""Masks from a camera that moves."""

import cv2
import numpy as np
import pytest

from cagewatch import open_video
from cagewatch.motion.edges import Edges
from cagewatch.motion.fields import gaussian_field, planar_field, similarity
from cagewatch.motion.figure_ground import figure_points
from cagewatch.motion.layers import UNSEEN, Layer
from cagewatch.motion.maps import COARSE
from cagewatch.motion.moving import SceneSegmenter
from masks import f1, mean_iou, sequence

SHAPE, FPS = (120, 160), 20


def texture(seed, shape, mean, spread):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 1.5)
    return mean + spread * noise / noise.std()


def filmed(paths, seed=0):
    """Textured discs on a textured floor, under a camera that pans to and fro. Also their masks."""
    floor, coat, noise = (
        texture(seed, (200, 260), 150, 20),
        texture(9, SHAPE, 80, 15),
        np.random.default_rng(1),
    )
    for index, places in enumerate(paths):
        corner = np.array([50 + 12 * np.sin(index / 9), 40 + 8 * np.cos(index / 7)])
        picture, masks = shifted(floor, -corner), []
        for place in places:
            centre = np.add(place, (50, 40)) - corner
            masks.append(cv2.circle(np.zeros(SHAPE, "u1"), centre.round().astype(int), 13, 1, -1) > 0)
            picture = np.where(masks[-1], shifted(coat, centre - (80, 60)), picture)
        yield (picture + noise.normal(0, 1, SHAPE)).clip(0, 255).astype("u1"), index / FPS, masks


def shifted(picture, by):
    return cv2.warpAffine(picture, np.array([[1, 0, by[0]], [0, 1, by[1]]]), SHAPE[::-1])


def test_an_animal_that_stops_stays_in_the_mask_while_another_walks_on():
    paths = [[(40 + 2 * min(i, 25), 35), (80 + 35 * np.sin(i / 12), 85)] for i in range(85)]
    scene = SceneSegmenter()
    shots = [(scene.update(picture, time_s).mask > 0, truths) for picture, time_s, truths in filmed(paths)]
    mask, truths = shots[-1]
    assert not shots[0][0].any()
    assert [mask[truth].mean() > 0.8 for truth in truths] == [True, True]
    assert f1(mask, np.any(truths, axis=0)) > 0.85


def test_an_empty_scene_has_no_figure_and_the_camera_s_steps_add_up():
    scene, to_first = SceneSegmenter(), np.eye(3)
    for picture, time_s, _ in filmed([[]] * 20):
        mask, to_before = scene.update(picture, time_s)
        to_first = to_first @ to_before
        assert not mask.any()
    assert to_first @ (80, 60, 1) == pytest.approx(
        (80 + 12 * np.sin(19 / 9), 52 + 8 * np.cos(19 / 7), 1), abs=1
    )


def test_a_lamp_that_is_switched_makes_no_figure():
    scene = SceneSegmenter()
    for picture, time_s, _ in filmed([[]] * 8):
        assert not scene.update(picture // (1 if time_s < 0.2 else 2), time_s).mask.any()


@pytest.mark.parametrize("shape", [(32, 32), (33, 700, 3), (901, 35)])
def test_blank_and_noisy_pictures_of_any_shape_and_repeated_times_give_a_mask(shape):
    scene, noise = SceneSegmenter(), np.random.default_rng(0)
    pictures = [
        np.zeros(shape, "u1"),
        np.full(shape, 255, "u1"),
        *noise.integers(256, size=(4, *shape), dtype="u1"),
    ]
    for picture, time_s in zip(pictures, (0, 0.1, 0.1, 0.2, 900, 0), strict=True):
        mask, to_before = scene.update(picture, time_s)
        assert mask.shape == shape[:2] and np.isfinite(to_before).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_compact_enclosed_cluster_is_figure_and_a_wide_one_that_moves_like_the_ground_is_not(seed):
    points = np.random.default_rng(seed).uniform(0, (320, 240), (600, 2))
    animal = np.hypot(*(points - (150, 110)).T) < 40
    steps = np.where(animal[:, None], 0, (3, 1) + points / 200)  # The camera follows it.
    labels = np.where(animal, 4, points[:, 0] > 220)
    assert (figure_points(points, steps, labels, np.full(600, 0.5), 320) == animal).all()


def test_the_ground_s_field_ignores_outliers_and_a_figure_s_holds_only_near_its_points():
    points = np.random.default_rng(0).uniform(0, (160, 120), (300, 2))
    truth = np.array([[1.01, -0.02, 3], [0.02, 1.01, -1]])
    steps, animal = points @ truth[:, :2].T + truth[:, 2] - points, np.hypot(*(points - 40).T) < 25
    steps[animal] = -9
    plane, _ = planar_field(points, steps, np.ones(300), SHAPE)
    assert similarity(plane)[:2] == pytest.approx(truth, abs=0.01)
    field = gaussian_field(points, steps, animal * 1.0, plane, 5)
    assert field[40 // COARSE, 40 // COARSE] == pytest.approx((-9, -9), abs=1.5)
    assert field[-1, -1] == pytest.approx(plane[-1, -1], abs=1e-3)


def test_samples_move_with_their_layer_and_are_not_learned_where_it_is_covered():
    floor, layer = texture(0, (120, 200), 128, 30).clip(0, 255).astype("u1"), Layer(2)
    visible = np.ones(SHAPE, bool)
    visible[40:60, 100:120] = False
    layer.learn(floor[:, :160].copy(), visible)
    for _ in range(20):
        layer.move(np.full((30, 40, 2), (0.5, 0), "f"))
    distance = layer.distance(floor[:, 10:170].copy())
    assert (distance[40:60, 90:110] == UNSEEN).all() and (distance[:, 150:] == UNSEEN).all()
    assert distance[:, :88].max() == 0


@pytest.mark.parametrize("channels", [(), (3,)])
def test_smoothing_moves_a_border_to_the_picture_s_edge(channels):
    picture, rough = np.zeros((48, 48, *channels), "u1"), np.zeros((48, 48), "f")
    picture[:, 24:], rough[:, 22:] = 200, 1
    assert ((Edges(picture, 2, 9).smooth(rough) > 0.5) == (np.arange(48) >= 24)).all()


@pytest.mark.parametrize(
    ("name", "score", "least"), [("davis-scooter-black", mean_iou, 0.67), ("bms-people2", f1, 0.88)]
)
def test_real_sequences(data, name, score, least):
    video, fps, truth = sequence(data / "motion" / name)
    scene = SceneSegmenter()
    masks = [scene.update(*frame).mask > 0 for frame in open_video(video, fps, colour=True)]
    assert score(np.array(masks), truth) >= least
