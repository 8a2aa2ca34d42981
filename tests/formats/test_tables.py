"""Tables as people save them give the clean file's tracks, or a message that names the cause."""

import gzip
import sys
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cagewatch.errors import InputError
from cagewatch.formats import framing, tables
from cagewatch.store.sources import open_tracks

CLEAN = "time_s,x_px,y_px\n0.0,10.5,20\n0.5,11.25,21\n1.0,,\n1.5,1012.5,23\n"
TIMES, PLACES = [0, 0.5, 1, 1.5], [10.5 + 20j, 11.25 + 21j, complex(np.nan, np.nan), 1012.5 + 23j]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(open_tracks(tmp_path / name, **options))

    return read


def joined(stretches, name):
    return np.concatenate([getattr(tracks, name) for tracks in stretches])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("1012,5", "1.012,5"),
        GERMAN.replace("1012,5", "1 012,5"),
        "sep=;\nMouse 3, day 1\nRoom 2, left\n\n" + GERMAN,
        CLEAN.replace("1012.5", '"1,012.5"'),
        CLEAN.replace("10.5", '"10,5"').replace("11.25", '"11,25"').replace("1012.5", '"1012,5"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",,", ",NA,-").replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",20", ', "20"'),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        ("Größe in cm²\n" + CLEAN).encode("cp1252"),
        CLEAN.upper(),
        CLEAN.replace("\n", "\n\n") + ",,\n  \n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1.0,,", "1.0").rstrip(),
        CLEAN.replace("0.5,11.25,21\n", "0.5,11.25,21\n" * 2),
        CLEAN.replace("1.0,,", "1.0,#N/A,inf"),
        'time_s,note,x_px,y_px\n0,"a, b\nc",10.5,20\n.5,5" wide,11.25,21\n1,,,\n1.5,,1012.5,23\n',
        *(
            CLEAN.replace("time_s,x_px,y_px", header)
            for header in (
                "t,x,y",
                "Time (s),X (px),Y (px)",
                "timestamp,posX,posY",
                "Seconds,Centroid X,Centroid Y",
                "time,xpos,ypos",
                "Time,Mouse.X,Mouse.Y",
                "Time,X,Y\ns,px,px",
                "time_s,x_px,y_px\ns,px,px",
                "Time since start,x,y",
            )
        ),
        "Time [ms],X,Y\n0,10.5,20\n500,11.25,21\n1000,,\n1500,1012.5,23\n",
        "Time,x,y\n0:00:00.000,10.5,20\n0:00:00.500,11.25,21\n0:00:01,,\n0:00:01.5,1012.5,23\n",
        "Time,x,y\n00:00.0,10.5,20\n00:00.5,11.25,21\n00:01.0,,\n00:01.5,1012.5,23\n",
        "id,Frame,x,y\n1,0,10.5,20\n2,1,11.25,21\n3,2,,\n4,3,1012.5,23\n",
        "x,y\n10.5,20\n11.25,21\n,\n1012.5,23\n",
    ],
)
def test_each_way_of_saving_gives_the_same_tracks(read, content):
    (tracks,) = read(content, fps=2)
    assert tracks.time_s.tolist() == TIMES
    np.testing.assert_array_equal(tracks.centre[:, 0], PLACES)
    assert tracks.known[:, 0].tolist() == [True, True, False, True]


def test_workbooks_parquet_and_gzip_are_tables_too(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes only"])
    for name in ("day 1", "day 2"):
        sheet = workbook.create_sheet(name)
        for row in (["Mouse 3"], [], [None, "Time", "X", "Y"]):
            sheet.append(row)
        for time_s, place in zip(TIMES, PLACES, strict=True):
            sheet.append(
                [None, timedelta(seconds=time_s), *((place.real, place.imag) if place == place else ())]
            )
    workbook.save(tmp_path / "a.xlsx")
    sheets = list(open_tracks(tmp_path / "a.xlsx"))
    assert [tracks.layout.video for tracks in sheets] == ["day 1", "day 2"]
    table = pd.DataFrame({"t": pd.to_timedelta(TIMES, "s"), "x": np.real(PLACES), "y": np.imag(PLACES)})
    for tracks in (
        *sheets,
        *read(table.to_parquet(), "a.parquet"),
        *read(gzip.compress(CLEAN.encode()), "a.txt.gz"),
    ):
        assert tracks.time_s.tolist() == TIMES
        np.testing.assert_array_equal(tracks.centre[:, 0], PLACES)


@pytest.mark.parametrize(
    ("header", "unit", "centre", "centre_cm"),
    [
        ("x_cm,y_cm,a,b", "cm", 30 + 40j, 30 + 40j),
        ("X (mm),Y (mm),a,b", "cm", 3 + 4j, 3 + 4j),
        ("x_px,y_px,x_cm,y_cm", "px", 30 + 40j, 6 + 8j),
        ("velocity_x,velocity_y,x_m,y_m", "cm", 600 + 800j, 600 + 800j),
    ],
)
def test_units_come_from_the_header(read, header, unit, centre, centre_cm):
    (tracks,) = read(content := f"time_s,{header}\n0,30,40,6,8\n")
    assert (tracks.layout.unit, tracks.centre.item(), tracks.centre_cm.item()) == (unit, centre, centre_cm)
    assert read(content, px_per_cm=10)[0].centre_cm.item() == (3 + 4j if unit == "px" else centre_cm)


@pytest.mark.parametrize(
    ("header", "first", "second", "start"),
    [
        ("time", "2026-03-01T23:59:59.5Z", "2026-03-02T00:00:00Z", "2026-03-01T23:59:59.5Z"),
        ("time", "2026-03-01 10:00:00+05:30", "2026-03-01 10:00:00.5+05:30", "2026-03-01T04:30Z"),
        ("time", "01.03.2026 10:00", "01.03.2026 10:00:00.5", "2026-03-01T10:00"),
        ("time", "3/15/26 12:00:00 AM", "3/15/26 12:00:00.5 AM", "2026-03-15T00:00"),
        ("Date,Time", "15/03/2026,1:00:00 pm", "15/03/2026,1:00:00.5 pm", "2026-03-15T13:00"),
        ("timestamp", "1772359200000", "1772359200500", "2026-03-01T10:00Z"),
    ],
)
def test_dates_give_utc_and_seconds_from_the_first_row(read, header, first, second, start):
    (tracks,) = read(f"{header},x,y\n{first},1,2\n{second},2,3\n")
    assert tracks.time_s.tolist() == [0, 0.5]
    assert tracks.utc_s[0] == pytest.approx(datetime.fromisoformat(start).timestamp(), abs=1e-3, rel=0)


def test_a_time_of_day_runs_on_past_midnight(read):
    assert np.diff(read("time,x,y\n23:59:59,1,2\n00:00:01,2,3\n")[0].time_s).tolist() == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("time_s,x_px,y_px\n", "no rows"),
        (b"RIFF\x00\x00\x00\x00AVI ", "not a table"),
        ("tracks,animal\na.csv,m1\n", "no columns x and y, only 'tracks, animal'"),
        ("frame,x,y\n0,1,2\n", "no times.*--fps"),
        ("t,x,y,X\n0,1,2,3\n", "column x twice"),
        ("t,x_cm,y_px\n0,1,2\n", "differ in name or unit"),
        ("t,a_x,a_y,b_x,b_y\n0,1,2,3,4\n", "which of a, b is the animal"),
        ("Title\n\nt,x,y\n0,1,2\n\n1,three,2\n", "row 6, column x: 'three' is not a number"),
        ('t,x,y\n0,"1,234",2\n', "row 2, column x: '1,234' may have a decimal comma or a thousands comma"),
        ("t,x,y\n0,1,2\n0,5,1,5,2,5\n", "row 3 has 6 cells and the header 3"),
        ("t,x,y\n0,1,2\n,1,2\n", "row 3, column t: '' is no time"),
        ("t,x,y,animal\n0,1,2,a\n1,,,\n2,1,2,\n", "row 4, column animal: '' is empty"),
        ("t,x,y,animal\n" + "".join(f"0,1,2,{n}\n" for n in range(101)), "101 animals"),
        ("t,x,y\n0,1,2\n2,1,2\n1,1,2\n", "row 4: time goes back, from 2 to 1 s"),
        ("t,x,y\n0,1,2\n0,2,2\n0,3,2\n1,4,2\n", "row 3: it has the time of the row before"),
        ("time,x,y\n0,1,2\n33,1,2\n67,1,2\n", "time_s or time_ms"),
        ("time,x,y\n46096.41667,1,2\n46096.41668,1,2\n", "may count days"),
        ("t,frame,x,y\n0,0.5,1,2\n", "not a frame's number"),
        ("time,x,y\n10:00,1,2\n10:01,1,2\n", "hours and minutes or minutes and seconds"),
        ("time,x,y\n01/02/2026 10:00:00,1,2\n", "row 2.*day or the month first"),
        ("time,x,y\n2026-02-30 10:00:00,1,2\n", "is not a date"),
        ("t,x,y,animal\n0,1,2,Mäuschen\n".encode("cp1252"), "row 2, column animal.*not UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, message):
    with pytest.raises(InputError, match=f"a.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.xlsx", "a.h5", "a.slp"])
def test_a_damaged_or_missing_file_is_named(read, tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: No such file"):
        list(open_tracks(tmp_path / name))
    with pytest.raises(InputError, match=f"{name}: it is damaged"):
        read(gzip.compress(CLEAN.encode())[:-12], name)


def test_a_missing_extra_gives_the_install_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"needs h5py.*pip install 'cagewatch\[formats\]'"):
        read("", "a.h5")


@pytest.mark.parametrize(
    ("xs", "lost"),
    [
        ([0, 0, 100, 101, 0, 102, 103, -1, -1], [0, 1, 4, 7, 8]),
        ([0, 0, 1, 2, 1, 0, 0, -1, -2, -3], []),
    ],
)
def test_zero_is_a_lost_animal_only_where_it_comes_in_a_leap(read, xs, lost):
    (tracks,) = read("t,x,y\n" + "".join(f"{t},{x},{x}\n" for t, x in enumerate(xs)))
    assert np.flatnonzero(~tracks.known).tolist() == lost


@pytest.mark.parametrize(
    "content",
    [
        "t,Mouse ID,x,y\n0,m1,1,1\n0,m2,5,5\n1,m2,6,6\n1,m1,2,2\n2,m1,3,3\n",
        "t,animal,x,y\n0,m1,1,1\n1,m1,2,2\n2,m1,3,3\n0,m2,5,5\n1,m2,6,6\n",
        "t,x1,y1,x2,y2\n0,1,1,5,5\n1,2,2,6,6\n2,3,3,,\n",
    ],
)
def test_several_animals_share_their_frames(read, content):
    (tracks,) = read(content)
    np.testing.assert_array_equal(tracks.centre.real, [[1, 5], [2, 6], [3, np.nan]])


def test_animals_on_their_own_clocks_are_not_absent_in_between(read):
    stretches = read("t,animal,x,y\n" + "".join(f"{t},{'ab'[t % 2]},{t},1\n" for t in range(8)))
    assert [(each.layout.animals, each.known.sum()) for each in stretches] == [(("a",), 4), (("b",), 4)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.integers(1, 2), st.integers(20, 400), st.integers(400, 3000), st.integers(0, 99))
def test_tracks_do_not_depend_on_where_blocks_end(tmp_path_factory, animals, arenas, block, look_ahead, seed):
    x = np.random.default_rng(seed).integers(1, 500, (30, arenas, animals))
    rows = "".join(f'{t / 10},c{c},{a},{x[t, c, a]},7,"a\nb"\n' for t, c, a in np.ndindex(x.shape))
    (path := tmp_path_factory.mktemp("blocks") / "a.csv").write_text("time_s,arena,animal,x,y,note\n" + rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "BLOCK_CHARACTERS", block)
        patch.setattr(framing, "LOOK_AHEAD_BYTES", look_ahead)
        stretches = list(open_tracks(path))
    for arena in range(arenas):
        own = [tracks for tracks in stretches if tracks.layout.arena == f"c{arena}"]
        assert joined(own, "centre").real.tolist() == x[:, arena].tolist()
        assert joined(own, "frame").tolist() == [*range(30)]


@pytest.mark.parametrize(
    "header", ["Time (s),X (µm),Y (µm)", "Time (µs),X (cm),Y (cm)", "Time,X,Y\ns,µm,µm"], ids=range(3)
)
def test_a_micro_sign_that_is_not_utf8_is_refused_and_not_dropped(read, header):
    text = f"{header}\n0,10,20\n1,11,21\n"
    assert len(read(text)[0]) == 2
    with pytest.raises(InputError, match="is not UTF-8"):
        read(text.encode("cp1252"))
