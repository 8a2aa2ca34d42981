"""The trajectories of a whole scene: carried by dense flow, and grouped by both segmenters."""

import csv
import pickle
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from cagewatch.motion.affinity import MAXIMA_MEMORY_S, Affinity, AllPairs
from cagewatch.motion.neighbours import Neighbours
from cagewatch.motion.segmenters import segmenter
from cagewatch.motion.trajectories import Trajectories

both = pytest.mark.parametrize("name", ["propagation", "eigenmaps"])
GRID = np.mgrid[5:240:10, 5:180:10].reshape(2, -1).T.astype(np.float32)
NOISE = np.random.default_rng(0).integers(256, size=(120, 160), dtype=np.uint8)


def near(x, y, radius=26):
    return np.hypot(*(GRID - (x, y)).T) < radius


def film(name, bodies, steps, seed=0):
    """The labels at each step, as a camera pans, rolls and zooms. A body is its points and its own steps."""
    rng, points, groups = np.random.default_rng(seed), Trajectories(len(GRID)), segmenter(name, len(GRID), 37)
    points.seed(GRID, (0, 0))
    scene = GRID.astype(float)
    for step in range(1, steps + 1):
        for body, move in bodies:
            scene[body] += move(step)
        camera = cv2.getRotationMatrix2D((120, 90), 0.3 * step, 1.003**step)
        places = scene @ camera[:, :2].T + camera[:, 2] + (3 * step, np.sin(step))
        points.move(places + rng.normal(0, 0.05, places.shape), step / 25)
        groups.update(points)
        yield groups.labels.copy()


@both
@pytest.mark.parametrize("seed", range(3))
def test_each_body_gets_a_label_of_its_own_and_keeps_it(name, seed):
    one, other = near(60, 60), near(170, 120)
    history = list(film(name, [(one, lambda _: (1.5, 0)), (other, lambda _: (0, -1))], 10, seed))
    assert sorted(tuple(set(history[2][part])) for part in (one, other, ~one & ~other)) == [(0,), (1,), (2,)]
    assert all((labels == history[2]).all() for labels in history[2:])


@both
def test_a_body_parts_from_the_scene_only_while_it_moves(name):
    body = near(120, 90)
    history = list(film(name, [(body, lambda step: (1.5 * (5 < step <= 10), 0))], 50))
    assert not history[4].any()
    assert (history[9] == body).all()
    assert not history[-1].any()


@both
def test_the_state_does_not_grow(name):
    points, groups, sizes = Trajectories(100), segmenter(name, 100, 25), []
    rng = np.random.default_rng(0)
    for step in range(1, 61):
        points.cover(NOISE)
        points.move(points.places + rng.normal(0, 1, (100, 2)), step / 25)
        groups.update(points)
        points.alive &= rng.random(100) > 0.1
        sizes.append(len(pickle.dumps((points, groups))))
    assert max(sizes[30:]) < 1.05 * max(sizes[:10])


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [0, 1, 10, 11, 12, 60])
@pytest.mark.parametrize("spread", [(0, 0), (1, 0), (1, 1)], ids=["on one spot", "in a line", "scattered"])
def test_few_or_degenerate_points_that_move_alike_are_one_group(name, count, spread):
    points, groups = Trajectories(60), segmenter(name, 60, 25)
    points.seed(np.random.default_rng(count).uniform(0, 100, (count, 2)) * spread, (0, 0))
    for step, shift in enumerate([0, 0, 2, 40], 1):
        points.move(points.places + shift, step / 25)
        groups.update(points)
        assert not groups.labels.any()


@pytest.mark.parametrize("sparse", [False, True])
def test_a_link_remembers_a_parting_until_it_fades_or_its_slot_is_used_again(sparse):
    def weight(still_s, reseeded=False):
        points, live = Trajectories(len(GRID)), np.arange(len(GRID))
        links = Neighbours(len(GRID), 37) if sparse else AllPairs(37)
        affinity = Affinity(links)
        points.seed(GRID, (0, 0))
        for step in range(1, 31):
            if reseeded and step == 30:
                points.alive[0] = False
                points.seed(points.places[:1], (0, 0))
            points.move(points.places + (live == 0)[:, None] * (step == 1) * 3, step * still_s / 30)
            weights = affinity.update(points, live)
        return (links.graph(weights) if sparse else weights)[0, 1]

    assert weight(MAXIMA_MEMORY_S) < 0.01
    assert weight(20 * MAXIMA_MEMORY_S) > 0.7
    assert weight(MAXIMA_MEMORY_S, reseeded=True) > 0.7


def test_dense_flow_carries_points_and_ends_the_doubtful_ones():
    forward = np.zeros((120, 160, 2), np.float32)
    forward[:, 80:, 0] = 4
    backward = -forward
    backward[100:] = 3
    points = Trajectories(5)
    still, moved, on_boundary, covered, leaving = (20, 20), (100, 20), (80, 20), (20, 110), (158, 20)
    points.seed(np.array([still, moved, on_boundary, covered, leaving]), (0, 0))
    points.carry(forward, backward, 0.1)
    assert points.alive.tolist() == [True, True, False, False, False]
    assert points.places[:2].tolist() == [[20, 20], [104, 20]]
    assert points.velocities[1] == pytest.approx((40, 0))


def test_cover_seeds_texture_only_and_frees_slots_from_a_crowd():
    points, half_blank = Trajectories(48), NOISE * (np.arange(160) < 78)
    points.cover(half_blank)
    points.cover(half_blank)
    assert points.alive.sum() == 24 and points.places[:, 0].max() < 80
    points.move(np.full((48, 2), 5.0), 0.1)
    points.cover(NOISE)
    assert len(np.unique(points.places[points.alive] // 20, axis=0)) == 48


@both
def test_the_short_traffic_sequences_are_told_apart(data, name, monkeypatch):
    monkeypatch.setattr("cagewatch.runtime.use_one_thread", lambda: None)
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/hopkins.py"))
    folder, wrong = data / "motion/hopkins155", []
    with (folder / "index.csv").open() as file:
        for entry in filter(
            lambda e: e["kind"] == "traffic" and int(e["frames"]) <= 20, csv.DictReader(file)
        ):
            truth = np.load(folder / f"{entry['name']}.npz")
            found = benchmark["segment"](name, truth["xy"], truth["size_wh"])
            wrong.append(benchmark["errors"](found, truth["labels"])[0])
    assert np.mean(wrong) < 5
