import csv
import gzip
import os
import pty
import shutil
import signal

import av
import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

COLUMNS = (
    "frame,time_s,arena,animal,x_px,y_px,nose_x_px,nose_y_px,tail_x_px,tail_y_px,heading_deg,state,"
    "confidence,body_px,body_change,shift_x_px,shift_y_px,body_area,body_width,body_flow,disturbed"
)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_it_learns_first_so_that_frame_0_is_tracked_and_all_formats_agree(cagewatch, clip, tmp_path):
    for name in ("a.csv", "a.csv.gz", "a.parquet"):
        result = cagewatch("track", clip, "-o", name)
        assert (result.returncode, result.stdout) == (0, "")
        assert "90 frames over 3.0 s" in result.stderr
    table = rows(tmp_path / "a.csv")
    assert list(table[0]) == COLUMNS.split(",")
    assert [row["frame"] for row in table] == list(map(str, range(90)))
    assert table[0]["state"] == "seen"
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == (tmp_path / "a.csv").read_bytes()
    parquet = pyarrow.parquet.read_table(tmp_path / "a.parquet")
    assert parquet.to_pylist() == pyarrow.csv.read_csv(tmp_path / "a.csv").to_pylist()


def test_a_config_gives_arenas_and_centimetres(cagewatch, clip, tmp_path):
    (tmp_path / "lab.toml").write_text("[arenas.field]\npx_per_cm = 4")
    cagewatch("track", clip, "--config", "lab.toml", "-o", "a.csv")
    last = rows(tmp_path / "a.csv")[-1]
    assert last["arena"] == "field"
    assert float(last["x_cm"]) == pytest.approx(float(last["x_px"]) / 4, abs=0.001)


def test_several_videos_share_a_table_that_is_safe_in_a_spreadsheet(cagewatch, clip, tmp_path):
    shutil.copy(clip, tmp_path / "=1+1, again.mp4")
    cagewatch("track", clip, "=1+1, again.mp4", "--animals", 2, "--fps", 10, "-o", "a.csv")
    table = rows(tmp_path / "a.csv")
    assert [row.pop("video") for row in table] == [str(clip)] * 180 + ["./=1+1, again.mp4"] * 180
    assert table[:180] == table[180:]
    assert table[-1]["time_s"] == "8.9"


def test_videos_whose_names_are_not_utf_8_stay_apart_and_can_be_measured(cagewatch, clip, tmp_path):
    names = [os.fsdecode(name) for name in (b"K\xe4fig.mp4", b"K\xf6fig.mp4")]
    for name in names:
        shutil.copy(clip, tmp_path / name)
    cagewatch("track", *names, "-o", "a.csv")
    cagewatch("measure", "a.csv", "-o", "b.csv")
    assert [row["tracks"] for row in rows(tmp_path / "b.csv")] == [
        r"a.csv: K\xe4fig.mp4",
        r"a.csv: K\xf6fig.mp4",
    ]


def test_the_overlay_marks_the_animal_on_every_frame(cagewatch, clip, tmp_path):
    cagewatch("track", clip, "-o", "a.csv", "--overlay", "a.mp4")
    with av.open(tmp_path / "a.mp4") as container:
        for row, frame in zip(rows(tmp_path / "a.csv"), container.decode(), strict=True):
            assert frame.time == pytest.approx(float(row["time_s"]), abs=1e-4)
            pixel = frame.to_ndarray(format="rgb24")[round(float(row["y_px"])), round(float(row["x_px"]))]
            assert np.ptp(pixel) > 60


def test_an_overlay_replaces_an_overlay_but_never_a_recording(cagewatch, clip, tmp_path):
    shutil.copy(clip, tmp_path / "monday.mp4")
    assert "is not an overlay" in cagewatch("track", "--overlay", "monday.mp4", clip).stderr
    assert (tmp_path / "monday.mp4").read_bytes() == clip.read_bytes()
    assert [cagewatch("track", clip, "--overlay", "a.mkv").returncode for _ in range(2)] == [0, 0]


def test_a_terminal_gets_a_progress_bar(start, clip):
    screen, terminal = pty.openpty()
    assert start("track", clip, "-o", "a.csv", stderr=terminal).wait() == 0
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"100%" in shown


def test_a_truncated_video_is_reported_and_replaces_no_result(cagewatch, truncated_clip, tmp_path):
    (tmp_path / "a.csv").write_text("a whole result")
    result = cagewatch("track", truncated_clip, "-o", "a.csv")
    assert result.returncode == 3
    assert "truncated" in result.stderr
    assert "partial-a.csv" in result.stderr
    assert (tmp_path / "a.csv").read_text() == "a whole result"
    assert 0 < len(rows(tmp_path / "partial-a.csv")) < 90


@pytest.fixture(scope="module")
def endless(clip, tmp_path_factory):
    """A playlist that repeats the clip."""
    folder = tmp_path_factory.mktemp("endless")
    shutil.copy(clip, folder / "clip.mp4")
    (folder / "list.ffconcat").write_text("ffconcat version 1.0\n" + "file clip.mp4\n" * 200)
    return folder / "list.ffconcat"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_old_result(start, until, endless, tmp_path, number):
    (tmp_path / "a.csv").write_text("a whole result")
    process = start("track", endless, "--fps", 30, "-o", "a.csv")
    until(lambda: any(path.stat().st_size for path in tmp_path.glob(".*.part")))
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a whole result"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("track gone.mp4 -o a.csv", "gone.mp4: No such file"),
        ("run gone.mp4", "gone.mp4: No such file"),
        ("track typo.toml -o a.csv", "typo.toml: not a video"),
        ("run typo.toml", "arenas.a.animls: unknown key. Did you mean animals?"),
        ("track in.mp4 -o a.xlsx", "End the name in .csv"),
        ("track in.mp4 gone.mp4 -o a.xlsx", "End the name in .csv"),
        ("track in.mp4 -o nowhere/a.csv", "nowhere/a.csv: No such file"),
        ("track in.mp4 --overlay ./in.mp4", "also an input"),
        ("track in.mp4 -o a.csv --events a.csv", "another output"),
        ("track in.mp4 --events far.toml", "End the name in .jsonl"),
        ("track in.mp4 --animals 11", "1 to 10 animals"),
        ("run in.mp4 --animals 0", "1 to 10 animals"),
        ("track in.mp4 -o a.csv --overlay a.mp4 --config far.toml", "outside the 328x240 picture"),
        ("track rtsp://a:hunter2@127.0.0.1/", "rtsp://***@127.0.0.1/: not a recording"),
        ("listen 5556", "not an endpoint"),
    ],
)
def test_bad_input_is_one_message_and_no_file(cagewatch, clip, tmp_path, arguments, message):
    shutil.copy(clip, tmp_path / "in.mp4")
    (tmp_path / "typo.toml").write_text("arenas.a.animls = 2")
    (tmp_path / "far.toml").write_text("arenas.a.circle = [900, 900, 50]")
    result = cagewatch(*arguments.split())
    [line] = result.stderr.splitlines()
    assert message in line
    assert result.returncode == 1
    assert sorted(os.listdir(tmp_path)) == ["far.toml", "in.mp4", "typo.toml"]
    assert (tmp_path / "in.mp4").read_bytes() == clip.read_bytes()
