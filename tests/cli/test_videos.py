"""Videos that a manifest lists in place of tracks."""

import os

import cv2
import numpy as np

from cagewatch.cli.videos import with_videos_tracked
from cagewatch.formats.manifest import read_manifest


def test_kept_tracks_serve_until_an_image_is_written_over(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for name in ("0.png", "1.png"):
        cv2.imwrite(str(frames / name), np.full((120, 160), 90, np.uint8))
    (manifest := tmp_path / "manifest.csv").write_text("tracks,animal,fps\nframes,a,5\n")

    def tracks():
        (entry,) = with_videos_tracked(manifest, read_manifest(manifest), tmp_path / "kept")
        return entry.tracks, entry.tracks.stat().st_ino

    first = tracks()
    assert tracks() == first
    cv2.imwrite(str(frames / "1.png"), np.full((120, 160), 30, np.uint8))
    os.utime(frames / "1.png", (1, 1))
    assert tracks() != first
