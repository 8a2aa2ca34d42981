"""Finding worms on a plate, and tracing their midlines, without a tracker."""

from itertools import islice

import cv2
import numpy as np
import pytest

from cagewatch.simulation.plate import WormPlate
from cagewatch.tracking.worms.plate import Plate
from cagewatch.tracking.worms.ribbon import spaced
from cagewatch.tracking.worms.tracing import trace

ALONG = np.linspace(0, 1, 25)


def plate_for(image):
    return Plate(np.full(image.shape, 255, np.uint8))


def traced(evidence):
    """Each midline as x + iy in pixels, and whether it is clean."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((evidence.body > 127).view(np.uint8))
    found, step = [], evidence.step
    for label in range(1, count):
        x, y, w, h, _ = boxes[label]
        left, top = max(x - 2, 0), max(y - 2, 0)
        window = np.s_[top : y + h + 2, left : x + w + 2]
        crop = evidence.body[window] * cv2.dilate((labels[window] == label).view(np.uint8), None)
        for one in trace(crop, evidence.length_px / step, evidence.width_px / step):
            found.append((((one.points + (left, top) + 0.5) * step - 0.5) @ (1, 1j), one.clean))
    return found


def error(found, truth):
    """Of the nearest midline, whichever way round, in body lengths."""
    apart = min(np.abs(line - way).mean() for line, _ in found for way in (truth, truth[::-1]))
    return apart / np.abs(np.diff(truth)).sum()


def wave(centre, length, heading=0.0):
    line = np.cumsum(np.exp(1j * (heading + 0.6 * np.sin(3 * np.pi * ALONG)))) * length / 24
    return line - line.mean() + centre


def picture(*lines, side=160):
    """Dark worms a twelfth as wide as long."""
    fine = np.full((4 * side, 4 * side), 170, np.uint8)
    for line in lines:
        radii = np.abs(np.diff(line)).sum() / 24 * (1 - np.linspace(-0.98, 0.98, 200) ** 2) ** 0.4
        for point, radius in zip((spaced(line, 200) + 0.5 + 0.5j) * 4 - 0.5 - 0.5j, radii, strict=True):
            cv2.circle(
                fine, (round(point.real * 8), round(point.imag * 8)), round(radius * 32), 80, -1, shift=3
            )
    image = cv2.GaussianBlur(cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA), (3, 3), 0.5)
    return (image + np.random.default_rng(0).normal(0, 1.5, image.shape)).astype(np.uint8)


@pytest.mark.parametrize("bright", [False, True])
@pytest.mark.parametrize(("body_px", "worms", "side"), [(25, 12, 240), (80, 1, 320), (260, 2, 720)])
def test_worms_of_any_shade_and_size_are_found_in_the_first_picture(bright, body_px, worms, side):
    shot = next(WormPlate(1, worms, width=side, height=side, body_px=body_px, bright=bright).shots())
    found = traced(plate_for(shot.frame.image).look(*shot.frame))
    assert len(found) == worms
    assert max(error(found, midline.points_px @ (1, 1j)) for midline in shot.midlines) < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_eggs_and_tracks_are_not_worms(seed):
    frames = list(WormPlate(seed, 0, 1, width=400, height=300, bright=bool(seed % 2)).frames(2))
    plate = plate_for(frames[0].image)
    assert [plate.look(*frame) for frame in frames] == [None, None]


def test_a_resting_worm_outlasts_time_changes_of_light_and_darkness():
    worm = wave(80 + 80j, 70)
    image = picture(worm) * np.linspace(0.6, 1, 160)
    plate = plate_for(image)
    for second, light in enumerate([1] * 40 + [0.4, 0.4, 0, 1.4, 1]):
        found = traced(plate.look((image * light).astype(np.uint8), 5.0 * second))
        assert len(found) == (light > 0)
        assert not found or error(found, worm) < 0.02


def test_neither_the_rim_nor_what_is_outside_the_arena_is_a_worm():
    worm = wave(100 + 100j, 36)
    image = cv2.circle(picture(worm, wave(100 + 150j, 36), side=200), (100, 100), 90, 70, 3, cv2.LINE_AA)
    inside = np.full_like(image, 255)
    inside[135:165, 70:130] = 0
    found = traced(Plate(inside).look(image, 0))
    assert len(found) == 1
    assert error(found, worm) < 0.03


def test_an_egg_that_a_worm_comes_to_touch_is_no_part_of_it():
    plate = plate_for(picture())
    for second, y in enumerate((40, 80)):
        worm = wave(80 + y * 1j, 90)
        egg = wave(80 + 80j, 90)[-1] + 3
        image = picture(worm)
        image = np.minimum(
            image, cv2.circle(np.full_like(image, 255), (round(egg.real), round(egg.imag)), 3, 120, -1)
        )
        evidence = plate.look(image, second)
    assert evidence.body[round(egg.imag), round(egg.real) + 1] < 64
    assert error(traced(evidence), worm) < 0.02


def test_larvae_are_found_among_adults():
    worms = [wave(80 + 30j, 110), wave(80 + 75j, 110), wave(40 + 130j, 32), wave(110 + 130j, 45)]
    image = picture(*worms)
    found = traced(plate_for(image).look(image, 0))
    assert [clean for _, clean in found] == [True] * 4
    assert max(error(found, worm) for worm in worms) < 0.05


def test_restored_looks_serve_where_a_picture_alone_would_not():
    first, heap = picture(wave(80 + 80j, 60)), picture(*(wave(80 + 4j * (20 + k), 60) for k in range(3)))
    assert plate_for(heap).look(heap, 0) is None
    before, after = plate_for(first), plate_for(first)
    length_px = before.look(first, 0).length_px
    after.restore(before.snapshot())
    evidence = after.look(heap, 0)
    assert evidence.length_px == length_px
    assert evidence.body[84, 80] > 127


@pytest.mark.parametrize("length", [30, 70])
@pytest.mark.parametrize("shape", ["abreast", "crossed", "in file", "coiled"])
def test_tangles_are_taken_apart(shape, length):
    centre = 80 + 80j
    loop = np.cumsum(np.exp(1j * np.interp(ALONG, (0.15, 0.85), (0, 1.55 * np.pi)))) * length / 24
    one = wave(centre, length)
    worms = {
        "abreast": [one, one + 0.095j * length],
        "crossed": [one, wave(centre, length, 1.4)],
        "in file": [one - 0.49 * (one[-1] - one[0]), one + 0.47 * (one[-1] - one[0])],
        "coiled": [loop - loop.mean() + centre],
    }[shape]
    plate = plate_for(picture())
    plate.look(picture(one), 0)
    found = traced(plate.look(picture(*worms), 0.2))
    assert [clean for _, clean in found] == [False] * len(worms)
    assert max(error(found, worm) for worm in worms) < 0.08


@pytest.mark.parametrize("axes", [(0, 0), (3, 2), (8, 6)])
def test_a_speck_or_an_egg_has_no_midline(axes):
    assert trace(cv2.ellipse(np.zeros((30, 30), np.uint8), (15, 15), axes, 20, 0, 360, 255, -1), 80, 7) == []


def test_real_midlines_match_the_reference(data):
    folder = data / "worms" / "wormpose-coils"
    errors = []
    for number, skeleton in islice(enumerate(np.load(folder / "features.npz")["skeletons"]), 0, None, 25):
        if np.isfinite(skeleton).all():
            image = cv2.imread(str(folder / "frames" / f"{number:05}.png"), cv2.IMREAD_GRAYSCALE)
            errors.append(error(traced(plate_for(image).look(image, 0)), spaced(skeleton @ (1, 1j))))
    assert np.median(errors) < 0.015
    assert np.percentile(errors, 90) < 0.03


@pytest.mark.parametrize(("scale", "inverted"), [(1, False), (0.35, True)])
def test_a_real_plate_shows_its_worms_and_none_of_its_eggs(data, scale, inverted):
    video = cv2.VideoCapture(str(data / "worms" / "csb1-crawl" / "video.mp4"))
    image = cv2.resize(video.read()[1][..., 0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    video.release()
    evidence = plate_for(image).look(255 - image if inverted else image, 0)
    assert evidence.length_px == pytest.approx(82 * scale, rel=0.1)
    assert 22 <= len(traced(evidence)) <= 24  # 22 whole worms, and two cut by the edge.
