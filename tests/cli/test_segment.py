import csv
import shutil

import cv2
import numpy as np
import pytest
import typer

from cagewatch import InputError, open_video
from cagewatch.cli.segment import segment
from cagewatch.cli.track import track
from cagewatch.motion.moving import SceneSegmenter

FRAMES = 10


@pytest.fixture
def frames(tmp_path):
    """A red patch goes right by 3 px a frame over gravel, while the camera pans down by 2."""
    random, folder = np.random.default_rng(0), tmp_path / "frames"
    gravel = cv2.resize(random.integers(80, 200, (40, 40, 3), np.uint8), (160, 160))
    patch = cv2.resize(random.integers(0, (60, 60, 255), (6, 8, 3), np.uint8), (32, 24))
    folder.mkdir()
    for index in range(FRAMES):
        scene = gravel.copy()
        scene[60:84, 40 + 3 * index :][:, :32] = patch
        cv2.imwrite(str(folder / f"{index:05}.png"), scene[2 * index :][:120])
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def numbered(count):
    return [f"{index:05}.png" for index in range(count)]


def test_each_frame_gets_a_mask_and_a_place_in_the_overlay(frames, tmp_path):
    segment(str(frames), out := tmp_path / "new/masks", fps=10)
    assert names(out) == [*numbered(FRAMES), "overlay.mp4"]
    mask = cv2.imread(str(out / "00009.png"), cv2.IMREAD_UNCHANGED)
    truth = np.zeros((120, 160), bool)
    truth[42:66, 67:99] = True
    assert ((mask == 255) & truth).sum() / ((mask > 0) | truth).sum() > 0.6
    assert [frame.time_s for frame in open_video(out / "overlay.mp4")] == pytest.approx(np.arange(10) / 10)


def test_a_new_run_replaces_all_of_the_old_and_nothing_else(frames, tmp_path):
    segment(str(frames), out := tmp_path / "masks", fps=10)
    (out / "notes.png").write_text("mine")
    for name in numbered(FRAMES)[2:]:
        (frames / name).unlink()
    segment(str(frames), out, fps=10, overlay=False, segmenter="eigenmaps")
    assert names(out) == [*numbered(2), "notes.png"]


@pytest.mark.parametrize("name", ["00003.png", "overlay.mp4"])
def test_a_users_file_of_the_same_name_is_kept(frames, tmp_path, name):
    (out := tmp_path / "truth").mkdir()
    shutil.copy(frames / "00003.png", out / name)
    with pytest.raises(InputError, match=f"{name}: `segment` did not write it"):
        segment(str(frames), out, fps=10)
    assert names(out) == [name]
    with pytest.raises(InputError, match="also an input"):
        segment(str(frames), frames, fps=10)


def test_an_interrupted_run_leaves_nothing(frames, tmp_path, monkeypatch):
    update = SceneSegmenter.update

    def interrupted(self, image, time_s):
        if time_s > 0.1:
            raise KeyboardInterrupt
        return update(self, image, time_s)

    monkeypatch.setattr(SceneSegmenter, "update", interrupted)
    with pytest.raises(KeyboardInterrupt):
        segment(str(frames), tmp_path / "masks", fps=10)
    assert names(tmp_path) == ["frames"]


def test_what_is_left_of_a_damaged_recording_goes_beside_a_whole_result(frames, tmp_path, capsys):
    segment(str(frames), out := tmp_path / "masks", fps=10, overlay=False)
    for name in numbered(FRAMES)[2:]:
        (frames / name).write_bytes(b"")
    with pytest.raises(typer.Exit) as stop:
        segment(str(frames), out, fps=10, overlay=False)
    assert stop.value.exit_code == 3
    assert "8 of its images cannot be read" in capsys.readouterr().err
    assert (names(out), names(out / "partial")) == ([*numbered(FRAMES), "partial"], numbered(2))


def test_track_gives_places_in_the_scene_and_draws_them_in_the_frame(frames, tmp_path):
    track([str(frames)], tmp_path / "a.csv", fps=10, moving=True, overlay=tmp_path / "a.mp4")
    *_, last = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    x, y = float(last["x_px"]), float(last["y_px"])
    assert (x, y) == pytest.approx((82.5, 71.5), abs=5)
    *_, frame = open_video(tmp_path / "a.mp4", colour=True)
    assert frame.image[round(y) - 18, round(x)].tolist() == pytest.approx((0, 159, 255), abs=50)


def test_settings_that_do_not_go_together_are_refused(frames):
    with pytest.raises(InputError, match="for a camera that moves"):
        track([str(frames)], fps=10, flow="ldof")
    with pytest.raises(InputError, match="needs a fixed camera"):
        track([str(frames)], fps=10, moving=True, tracker="ldof")
