"""The thesis's tracker, on a blob whose every step is known."""

import math

import cv2
import numpy as np
import pytest

from cagewatch import Arena, Method, Pipeline
from cagewatch.tracking.ldof_carrier import Carrier

FPS, WALK = 10, 25
FLOOR = cv2.GaussianBlur(np.random.default_rng(0).integers(150, 210, (150, 260), np.uint8), (0, 0), 1.5)


def walk(frame):
    return 40 + 5 * frame, 75 + 20 * math.sin(frame / 6)


class Scene:
    def __init__(self):
        self.pipeline, self.frame = Pipeline([Arena()], method=Method(tracker="ldof"), scored=False), 0
        self._random = np.random.default_rng(1)
        self.walked = [self.show(walk(frame)) for frame in range(WALK)]

    def show(self, place, light=1.0):
        picture = FLOOR.copy()
        if place:
            cv2.ellipse(picture, (place, (36, 18), 0), 40, -1, cv2.LINE_AA)
        picture = (light * picture + self._random.normal(0, 1.5, picture.shape)).astype(np.uint8)
        self.frame += 1
        return self.pipeline.update(picture, self.frame / FPS)[0].animals[0]


@pytest.fixture(name="scene")
def scene_fixture():
    return Scene()


def test_it_follows_a_walk_and_holds_through_a_pause_and_a_change_of_light(scene):
    for frame in range(10, WALK):
        assert math.dist(scene.walked[frame][1:3], walk(frame)) < 4
    place = walk(WALK - 1)
    resting = [scene.show(place, light) for light in [1.0] * 15 + [0.8] * 15]
    assert {animal.state for animal in resting} == {"seen"}
    assert max(math.dist(animal[1:3], place) for animal in resting) < 4
    assert math.dist(resting[10][1:3], resting[-1][1:3]) < 0.5
    assert resting[-1].heading_deg is None


def test_an_outlier_gives_way_to_the_prediction(scene, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Carrier, "measure", lambda *_: 0j)
        fooled = scene.show(walk(WALK))
    assert fooled.state == "predicted"
    assert math.dist(fooled[1:3], walk(WALK)) < 5
    mended = scene.show(walk(WALK + 1))
    assert mended.state == "seen"
    assert math.dist(mended[1:3], walk(WALK + 1)) < 4


def test_a_track_that_flow_leaves_behind_loses_confidence_then_starts_again(scene, monkeypatch):
    monkeypatch.setattr(Carrier, "measure", lambda carrier, *_: carrier._place)
    animals = [scene.show(walk(frame)) for frame in range(WALK, WALK + 12)]
    loss = [animal.x_px for animal in animals].index(None)
    assert math.dist(animals[loss - 1][1:3], walk(WALK + loss - 1)) > 20
    assert animals[loss - 1].confidence < 0.2
    assert math.dist(animals[loss + 1][1:3], walk(WALK + loss + 1)) < 2


def test_an_animal_that_is_taken_away_has_no_position(scene):
    animals = [scene.show(None) for _ in range(10)]
    assert "seen" not in {animal.state for animal in animals}
    assert animals[-1].x_px is None
