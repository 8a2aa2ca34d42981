from contextlib import closing
from pathlib import Path

import numpy as np

from cagewatch.formats.atomic import Draft
from cagewatch.formats.overlay import OverlayVideo, is_overlay


def test_an_overlay_is_known_in_a_folder_that_is_named_after_a_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("2026-03-01T18:00/overlay.mp4")).parent.mkdir()
    with Draft(path) as draft:
        with closing(OverlayVideo(draft)) as video:
            video.add(np.zeros((32, 32, 3), np.uint8), 0)
        draft.publish()
    assert is_overlay(path)
