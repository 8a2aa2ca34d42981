"""Dense flow by both methods, and what only the large-displacement one can do."""

from itertools import islice

import cv2
import numpy as np
import pytest

from cagewatch import open_video
from cagewatch.errors import InputError
from cagewatch.motion.dense import dense_flow
from cagewatch.motion.ldof_matches import Matches
from cagewatch.motion.ldof_solver import relax

both = pytest.mark.parametrize("name", ["dis", "ldof"])


def texture(random, shape, grain_px=2.0, spread=30):
    noise = cv2.GaussianBlur(random.normal(size=shape), (0, 0), grain_px)
    return 128 + spread * noise / noise.std()


def grey(picture):
    return picture.clip(0, 255).astype(np.uint8)


def median_error(flow, shift):
    return np.median(np.linalg.norm(flow - shift, axis=-1))


@both
def test_a_zoom_is_measured_to_a_fraction_of_a_pixel(name):
    before = grey(texture(np.random.default_rng(0), (120, 161)))
    zoom = np.array([[1.04, 0, 2.3], [0, 1.04, -4.6]])
    pixels = np.dstack(np.indices(before.shape, np.float32)[::-1])
    flow = dense_flow(name)(before, cv2.warpAffine(before, zoom, (161, 120), borderMode=cv2.BORDER_REFLECT))
    assert flow.dtype == np.float32
    assert median_error(flow, cv2.transform(pixels, zoom) - pixels) < 0.25


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(("spread", "noise", "pan_px"), [(30, 2, 0), (30, 2, 12), (0, 8, 0)])
def test_a_small_object_that_jumps_is_found_by_ldof_and_not_by_dis(plain, spread, noise, pan_px):
    for seed in range(4):
        random = np.random.default_rng([seed, plain, spread, pan_px])
        angle = random.uniform(0, 2 * np.pi)
        jump = np.rint(60 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        ground, coat = texture(random, (160, 240), spread=spread), texture(random, (20, 20), spread=45)
        body = np.hypot(*(np.indices((20, 20)) - 9.5) / [[[6]], [[10]]]) < 1 if plain else coat > -np.inf
        pictures = []
        for pan, (x, y) in ((0, (90, 70)), (pan_px, jump + np.array([90, 70]))):
            picture = ground[:, pan : pan + 200].copy()
            picture[y : y + 20, x : x + 20][body] = 40 if plain else coat[body]
            pictures.append(grey(picture + random.normal(0, noise, picture.shape)))
        ldof, dis = (dense_flow(name)(*pictures) for name in ("ldof", "dis"))
        assert median_error(ldof[70:90, 90:110][body], jump) < 3  # A plain coat slides along itself.
        assert median_error(dis[70:90, 90:110][body], jump) > 30
        assert not spread or median_error(ldof, (-pan_px, 0)) < 0.2


def test_two_look_alikes_each_take_the_nearer_place():
    pictures = [grey(texture(np.random.default_rng(1), (120, 320), spread=10)) for _ in range(2)]
    for picture, places in zip(pictures, (((30, 30), (290, 90)), ((78, 66), (242, 54))), strict=True):
        for place in places:
            cv2.circle(picture, place, 9, 30, -1)
    flow = dense_flow("ldof")(*pictures)
    assert median_error(flow[25:36, 25:36], (48, 36)) < 1
    assert median_error(flow[85:96, 285:296], (-48, -36)) < 1


def test_matches_pull_the_solve_where_the_pictures_say_nothing():
    blank, flow = np.zeros((9, 9), np.float32), np.zeros((2, 9, 9), np.float32)
    places = np.argwhere(blank == 0)[::2]
    matches = Matches(places, np.tile(np.float32([5, -3]), (len(places), 1)), np.full(len(places), 4))
    for _ in range(30):
        flow = relax(blank, blank, blank + 1, flow, matches)
    assert np.allclose(flow.reshape(2, -1).T, (5, -3), atol=0.1)


def test_a_real_mouse_is_followed_at_a_low_frame_rate(data):
    folder = data / "tracking" / "tracktor-mouse"
    truth = np.genfromtxt(folder / "truth.csv", delimiter=",", names=True)
    centres = dict(zip(truth["frame"], np.c_[truth["x"], truth["y"]], strict=True))
    frames = islice(enumerate(open_video(folder / "mouse_video.mp4")), 200, 600, 20)
    pictures = {index: frame.image.copy() for index, frame in frames}
    moves = {index: centres[index + 20] - centres[index] for index in list(pictures)[:-1]}
    longest = sorted(moves, key=lambda index: np.hypot(*moves[index]))[-3:]
    for index in longest:
        x, y = centres[index].astype(int)
        flow = dense_flow("ldof")(pictures[index], pictures[index + 20])
        assert (
            median_error(flow[y - 3 : y + 4, x - 3 : x + 4], moves[index]) < 12 < np.hypot(*moves[index]) / 2
        )


@both
@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (47, 33)])
def test_any_size_and_padded_rows_and_blank_pictures_give_a_flow(name, shape):
    noise = np.random.default_rng(2).integers(0, 256, (shape[0], shape[1] + 7), np.uint8)[:, :-7]
    blank, flow = np.zeros(shape, np.uint8), dense_flow(name)
    assert flow(noise, blank).shape == (*shape, 2)
    assert np.isfinite(flow(blank, noise)).all()
    assert abs(flow(noise, noise)).max() < 0.05


@pytest.mark.parametrize("after", [np.zeros((40, 41), np.uint8), np.zeros((40, 40), np.float32)])
def test_unlike_pictures_are_refused(after):
    with pytest.raises(InputError, match="8-bit grey pictures of one size"):
        dense_flow()(np.zeros((40, 40), np.uint8), after)
