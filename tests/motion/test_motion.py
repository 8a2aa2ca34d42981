import cv2
import numpy as np
import pytest

from cagewatch.motion.camera import FixedCamera
from cagewatch.motion.segmentation import Segmentation
from cagewatch.motion.trajectories import Trajectories


def texture(seed, shape=(240, 320), grain=2.0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), grain)
    return np.clip(128 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("seed", range(5))
def test_a_patch_that_moves_off_splits_from_the_floor_and_merges_when_it_stops(seed):
    floor, patch = texture(seed), texture(seed + 100, (40, 40))
    on_patch = np.mgrid[108:135:8, 108:135:8].reshape(2, -1).T
    on_floor = np.mgrid[100:150:8, 80:92:6].reshape(2, -1).T
    places = np.concatenate([on_floor, np.mgrid[100:150:8, 150:162:6].reshape(2, -1).T, on_patch])
    points, groups, apart = Trajectories(len(places)), Segmentation(len(places), reach_px=80), []
    for step, x in enumerate([100, 100, 102, 104, 106] + [106] * 14):
        picture = floor.copy()
        picture[100:140, x : x + 40] = patch
        points.advance(picture, step / 10)
        groups.update(points)
        if not step:
            points.seed(places, (0, 0))
        assert points.alive.all()
        if step == 4:
            assert points.velocities[-len(on_patch) :] == pytest.approx(np.tile((20, 0), (16, 1)), abs=1)
        apart.append((set(groups.labels[: -len(on_patch)]), set(groups.labels[-len(on_patch) :])))
    assert apart[1] == ({0}, {0})
    assert apart[4] == ({0}, {1})
    assert apart[-1] == ({0}, {0})


def test_a_point_ends_when_it_is_covered():
    points = Trajectories(100)
    points.advance(texture(0), 0.0)
    points.seed(np.mgrid[50:250:20, 20:220:20].reshape(2, -1).T, (0, 0))
    half_covered = np.hstack([texture(0)[:, :160], texture(1)[:, 160:]])
    points.advance(half_covered, 0.1)
    assert points.alive[:50].all()
    assert points.alive[60:].mean() < 0.5


@pytest.mark.parametrize("seed", range(8))
def test_a_knock_is_measured_also_when_the_light_changes(seed):
    rng, scene = np.random.default_rng(seed), texture(seed, (480, 640), grain=6)
    knock = cv2.getRotationMatrix2D((320, 240), rng.uniform(-8, 8), 1)
    knock[:, 2] += rng.uniform(-45, 45, 2)
    after = cv2.convertScaleAbs(
        cv2.warpAffine(scene, knock, (640, 480), borderMode=cv2.BORDER_REFLECT), alpha=0.6
    )
    camera = FixedCamera(scene.shape)
    moves = [camera.look(scene if step < 5 else after, step / 10)[1] for step in range(25)]
    [move] = filter(None, moves)
    corners = np.array([[0, 640, 0], [0, 0, 480], [1, 1, 1]])
    assert move.to_new[:2] @ corners == pytest.approx(knock @ corners, abs=1)


def test_a_large_animal_on_a_blank_floor_does_not_move_the_camera():
    rng, camera = np.random.default_rng(0), FixedCamera((480, 640))
    for step in range(60):
        picture = rng.normal(200, 2, (480, 640)).astype(np.uint8)
        cv2.ellipse(picture, ((200 + 4 * step, 240), (260, 120), 10), 30, -1)
        view, move = camera.look(picture, step / 10)
        assert view.sway is None and move is None
