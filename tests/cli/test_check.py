from pathlib import Path

import cv2
import pytest

from cagewatch.cli.check import check
from cagewatch.errors import InputError


def test_the_example_passes_and_its_arenas_are_drawn(cagewatch, tmp_path):
    result = cagewatch("check", Path(__file__).parents[2] / "configs/example.toml", "--pictures", "shots")
    assert result.returncode == 0
    assert "rack1: 640x480, arenas: pair" in result.stdout
    blue, green, _ = map(int, cv2.imread(str(tmp_path / "shots/rack1.png"))[240, 10])
    assert green > blue + 60


def test_every_camera_arena_and_model_is_tried(cagewatch, clip, tmp_path):
    (tmp_path / "lab.toml").write_text(f"""
        cameras.gone.source = "gone.mp4"
        cameras.top.source = "{clip}"
        arenas.far = {{ camera = "top", circle = [900, 900, 50], model = "gone.cagewatch" }}
    """)
    result = cagewatch("check", "lab.toml")
    assert result.returncode == 1
    source, outline, model = result.stderr.splitlines()
    assert "cameras.gone.source: " in source
    assert "arena far: most of it lies outside" in outline
    assert "arenas.far.model: " in model


def test_pictures_do_not_go_among_a_recording_s_images(tmp_path):
    (tmp_path / "lab.toml").write_text('cameras.top = { source = "frames", fps = 5 }')
    with pytest.raises(InputError, match="also an input"):
        check(tmp_path / "lab.toml", tmp_path / "frames")
