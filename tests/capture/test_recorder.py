import io
import os
import resource
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import datetime
from itertools import count, islice

import av
import numpy as np
import pytest

from cagewatch import InputError, open_video
from cagewatch.capture import clips, recorder
from cagewatch.capture.decoder import Decoder
from cagewatch.capture.luma import Luma
from cagewatch.capture.opening import open_source
from cagewatch.capture.playback import looped
from cagewatch.capture.recorder import Recorder, RecordSettings
from cagewatch.capture.source import Source

FPS, GROUP = 10, 10
START_UTC_S = 1_800_057_597.1234  # Three seconds before a midnight.
CLOSED_GROUPS = {"g": str(GROUP), "sc_threshold": "0", "x265-params": "open-gop=0:scenecut=0:log-level=none"}


class Take:
    """Plays a file through a recorder at full speed, with uneven times such as a camera's clock gives."""

    def __init__(self, path, folder, mode="continuous", segment_s=2, min_free_gb=0, report=None):
        self.folder, self.reports, self.images, self.times_s = folder, [], [], []
        settings = RecordSettings(folder, mode, segment_s, 1, 2, min_free_gb)
        self.recorder = Recorder(settings, report or self.reports.append)
        self.frames = iter(open_source(Source(str(path)), self.recorder.tap))

    def play(self, count=None):
        for image, _ in islice(self.frames, count):
            index = len(self.images)
            self.images.append(image.copy())
            self.times_s.append(7 + index * 1.013 / FPS + index % 3 * 0.004)
            self.recorder.stamp(self.times_s[-1], self.utc_s(index))
        return self

    def utc_s(self, index):
        return START_UTC_S + self.times_s[index] - self.times_s[0]

    def files(self):
        """Which of the played frames each file holds, by time, once each is shown to be that very picture."""
        self.recorder.close()
        held = []
        for path in sorted(self.folder.glob("*/*")):
            with av.open(path) as container:
                start_s = float(container.metadata["TIME_S"])
            video, indices = open_video(path), []
            for image, time_s in video:
                [index] = np.flatnonzero(np.abs(np.array(self.times_s) - start_s - time_s) <= 0.000501)
                assert np.array_equal(image, self.images[index])
                indices.append(index)
            assert video.damage is None
            named = datetime.strptime(path.name, "%Y-%m-%dT%H-%M-%S.%f%z.mkv")
            assert named.timestamp() == pytest.approx(self.utc_s(indices[0]), abs=0.000501)
            assert path.parent.name == str(named.date())
            held.append(indices)
        return held


def spans(*bounds):
    return [list(range(*pair)) for pair in bounds]


@pytest.fixture(scope="module")
def images():
    """A floor that slides, so that pictures depend on each other and no two are alike."""
    floor = np.random.default_rng(0).integers(0, 255, (16, 80), np.uint8).repeat(4, 0).repeat(4, 1)
    floor[:4], floor[-4:] = 0, 255  # Each has the same range, so 16 bits map to 8 alike in every file.
    return [floor[:, shift : shift + 96].copy() for shift in range(200)]


@pytest.fixture(scope="module")
def source(write_video, images, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("source") / "a.mp4", images, fps=FPS, coding=CLOSED_GROUPS)


@pytest.mark.parametrize(
    ("name", "codec", "more"),
    [
        ("b-frames.mp4", "libx264", {}),
        ("turned.mp4", "libx264", {"rotation": 90, "mirror": True}),
        ("a.ts", "libx264", {}),
        ("no-stamps.h264", "libx264", {}),
        ("a.avi", "libx264", {}),
        ("a.mp4", "libx265", {}),
        ("a.webm", "libvpx", {}),
        ("a.avi", "mjpeg", {"pix_fmt": "yuvj422p"}),
        ("a.avi", "rawvideo", {"pix_fmt": "yuyv422"}),
        ("a.nut", "rawvideo", {"pix_fmt": "gray16le"}),
    ],
)
def test_segments_hold_each_frame_once_unchanged_at_its_tracked_time(
    write_video, images, tmp_path, name, codec, more
):
    coding = CLOSED_GROUPS if codec.startswith("libx") else {"g": str(GROUP)}
    path = write_video(tmp_path / name, images[:50], codec=codec, fps=FPS, coding=coding, **more)
    take = Take(path, tmp_path / "video").play()
    assert take.files() == spans((0, 20), (20, 40), (40, 50))
    assert take.reports == []


def test_a_stream_that_is_joined_between_keyframes_is_recorded_from_the_next(write_video, images, tmp_path):
    """As with a camera that tells nothing of its codec's settings or picture size until a keyframe comes."""
    path = write_video(tmp_path / "a.h264", images[:30], fps=FPS, coding={**CLOSED_GROUPS, "bf": "0"})
    with av.open(path) as container:
        joined = b"".join(bytes(packet) for packet in islice(container.demux(), 1, None))
    take = Take(path, tmp_path / "video")
    with av.open(io.BytesIO(joined), format="h264", options={"probesize": "32"}) as container:
        assert not container.streams.video[0].codec_context.extradata
        luma = Luma("joined")
        take.frames = ((luma.of_frame(frame), 0) for frame, _ in Decoder(container, take.recorder.tap))
        assert take.play().files() == spans((0, 20))


def test_clips_are_whole_groups_round_events_and_join_where_they_overlap(source, tmp_path):
    take = Take(source, tmp_path, "clips", segment_s=60)
    for announced, happened in ((36, 35), (100, 95), (116, 115), (190, 165)):
        take.play(announced - len(take.images)).recorder.mark(take.utc_s(happened))
    assert take.play().files() == spans((20, 60), (80, 140), (150, 190))


def test_an_event_after_the_last_frame_gets_what_led_up_to_it(source, tmp_path):
    take = Take(source, tmp_path, "clips").play()
    take.recorder.mark(take.utc_s(199) + 0.5)
    assert take.files() == spans((190, 200))


@pytest.mark.parametrize(("limit", "value"), [("MOST_BYTES", 4000), ("BACKDATING_S", 3)])
def test_the_past_that_is_kept_for_clips_is_bounded(source, tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(clips, limit, value)
    take = Take(source, tmp_path, "clips").play()
    take.recorder.mark(take.utc_s(20))
    take.recorder.mark(take.utc_s(199))
    assert take.files() == spans((190, 200))


def test_each_connection_begins_a_file(source, tmp_path):
    take = Take(source, tmp_path, segment_s=60)
    take.frames = looped(open_source(Source(str(source)), take.recorder.tap))
    assert take.play(400).play(1).files() == spans((0, 200), (200, 400), (400, 401))


def test_a_new_picture_size_begins_a_file(write_video, images, tmp_path):
    small = write_video(tmp_path / "small.h264", images[:10])
    large = write_video(tmp_path / "large.h264", [image.repeat(2, 1) for image in images[:10]])
    (tmp_path / "both.h264").write_bytes(small.read_bytes() + large.read_bytes())
    Take(tmp_path / "both.h264", tmp_path / "video").play().recorder.close()
    widths = [[frame.image.shape[1] for frame in open_video(path)] for path in sorted(tmp_path.glob("*/*/*"))]
    assert widths == [[96] * 10, [192] * 10]


def test_a_killed_recorder_leaves_all_but_its_last_frame(source, tmp_path, until):
    script = """if True:
        import itertools, pathlib, sys, time
        from cagewatch.capture.opening import Source, open_source
        from cagewatch.capture.recorder import Recorder, RecordSettings
        recorder = Recorder(RecordSettings(pathlib.Path(sys.argv[2]), "continuous", 60, 0, 0, 0), print)
        frames = iter(open_source(Source(sys.argv[1]), recorder.tap))
        for frame in itertools.islice(frames, 21):
            recorder.stamp(frame.time_s, time.time())
        sys.stdin.read()
    """

    def pictures_on_disk():
        with suppress(InputError):
            return [frame.image for path in tmp_path.glob("*/*.mkv") for frame in open_video(path)]

    with subprocess.Popen([sys.executable, "-c", script, source, tmp_path], stdin=subprocess.PIPE) as process:
        until(lambda: len(pictures_on_disk() or ()) == 20)
        process.kill()
    assert np.array_equal(pictures_on_disk(), [frame.image for frame in islice(open_video(source), 20)])


def test_video_stops_at_the_floor_and_goes_on_when_there_is_room(source, tmp_path, monkeypatch, until):
    real, checks = shutil.disk_usage, count()

    def disk_usage(path):
        return real(path)._replace(free=0 if next(checks) in (25, 26) else 2e9)

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    take = Take(source, tmp_path, segment_s=60, min_free_gb=1).play()
    before, after = take.files()
    assert (len(before), after) == (25, list(range(130, 200)))
    assert "min_free_gb" in take.reports[0]
    assert take.reports[1:] == [None]


def test_a_write_that_fails_is_reported_and_what_came_before_it_plays(source, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # The limit would truncate it.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (source.stat().st_size // 3, limits[1]))
    try:
        take = Take(source, tmp_path, segment_s=60).play()
        take.recorder.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(take.images) == 200
    assert "File too large" in take.reports[0]
    assert take.reports[1] is None
    assert [len(list(open_video(path))) > 40 for path in sorted(tmp_path.glob("*/*"))] == [True, True]


def test_a_disk_that_hangs_costs_video_and_no_frame(source, tmp_path, monkeypatch, until):
    stalled, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (stalled.set(), freed.wait()))
    take = Take(source, tmp_path).play(25)
    until(stalled.is_set)
    monkeypatch.setattr(recorder, "MOST_WAITING_BYTES", 0)
    take.play(100)
    monkeypatch.setattr(recorder, "MOST_WAITING_BYTES", 1 << 20)
    freed.set()
    files = take.play().files()
    assert [files[0], *files[2:]] == spans((0, 20), (130, 150), (150, 170), (170, 190), (190, 200))
    assert take.reports == [recorder.TOO_SLOW, None]


def test_no_file_is_ever_replaced(source, tmp_path):
    Take(source, tmp_path).play().recorder.close()
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    again = Take(source, tmp_path).play()
    again.recorder.close()
    assert "File exists" in again.reports[0]
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"), [("a.wmv", "wmv2", "yuv420p"), ("a.avi", "rawvideo", "bgr24")]
)
def test_video_that_matroska_cannot_hold_is_reported(write_video, images, tmp_path, name, codec, pix_fmt):
    take = Take(write_video(tmp_path / name, images, codec=codec, pix_fmt=pix_fmt), tmp_path / "video").play()
    assert take.files() == []
    [reason] = take.reports
    assert "Matroska cannot hold" in reason
