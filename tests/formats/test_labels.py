"""Labels files: the plain table and BORIS's."""

import json

import pytest

from cagewatch.errors import InputError
from cagewatch.formats.labels import POINT_S, LabelledBout, read_labels

TABULAR = """Observation id,day 1,,,
Time offset (s),10.0,,,
,,,,
Time,Media file path,Subject,Behavior,Status
11.5,a.mp4,m1,groom,START
12.0,a.mp4,m2,groom,START
13.0,a.mp4,No focal subject,jump,POINT
14.0,a.mp4,m1,groom,STOP
15.0,a.mp4,m2,groom,STOP
"""
NEW_TABULAR = """Observation id,Time offset (s),Subject,Behavior,Behavior type,Time
day 1,10,m1,groom,START,11.5
day 1,10,m2,groom,START,12
day 1,10,,jump,POINT,13
day 1,10,m1,groom,STOP,14
day 1,10,m2,groom,STOP,15
"""
AGGREGATED = """Observation id\tSubject\tBehavior\tBehavior type\tStart (s)\tStop (s)\tDuration (s)
day 1\tm1\tgroom\tSTATE\t1.5\t4\t2.5
day 1\tm2\tgroom\tSTATE\t2\t5\t3
day 1\tNo focal subject\tjump\tPOINT\t3\tNA\tNA
"""
PLAIN = "start_s,stop_s,behavior,animal\n2,5,groom,m2\n1.5,4,groom,m1\n3,3,jump,\n"
TYPED = """Scored on Monday

Behaviour;Subject;Start;End
groom;m1;0:00:01,5;0:00:04
;;;
groom;m2;0:00:02;0:00:05
jump;;0:00:03;0:00:03
"""
EVENTS = [
    [11.5, "m1", "groom"],
    [12, "m2", "groom"],
    [13, "", "jump"],
    [14, "m1", "groom"],
    [15, "m2", "groom"],
]
PROJECT = {
    "behaviors_conf": {
        "0": {"type": "State event", "code": "groom"},
        "1": {"type": "Point event", "code": "jump"},
    },
    "observations": {"day 1": {"time offset": 10.0, "events": [[*each, "", ""] for each in EVENTS]}},
}
BOUTS = [
    LabelledBout(1.5, 4, "groom", "m1"),
    LabelledBout(2, 5, "groom", "m2"),
    LabelledBout(3, 3 + POINT_S, "jump", ""),
]


@pytest.fixture
def read(tmp_path):
    def read(text, name="labels.csv", **choice):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_labels(tmp_path / name, **choice)

    return read


@pytest.mark.parametrize("text", [PLAIN, TYPED, TABULAR, NEW_TABULAR, AGGREGATED])
def test_every_kind_of_table_gives_the_same_bouts(read, text):
    assert read(text) == BOUTS


def test_so_does_a_project(read):
    assert read(json.dumps(PROJECT), "study.boris") == BOUTS


def test_a_header_alone_is_a_recording_without_bouts(read):
    assert read("start_s,stop_s,behavior\n") == []


def test_a_recording_and_an_arena_are_chosen_from_what_measure_writes(read):
    text = """tracks,arena,animal,start_s,stop_s,behavior,zone
day/a.csv,left,0,1,2,zone,nest
day/a.csv,right,0,3,4,sleep,
day/b.csv,left,0,5,6,sleep,
"""
    assert read(text, guesses=["a.csv"], arena="left") == [LabelledBout(1, 2, "zone nest", "0")]
    with pytest.raises(InputError, match="several arenas: left, right"):
        read(text, guesses=["a.csv"])
    with pytest.raises(InputError, match="column observation"):
        read(text, guesses=["c.csv"])
    with pytest.raises(InputError, match="no arena right, only left"):
        read(text, observation="day/b.csv", arena="right")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start_frame,stop_frame,behavior\n1,2,a\n", "start_s, stop_s and behavior"),
        ("start_s,stop_s,behavior\n1,2,a\n5,4,a\n", "row 3, column stop_s: '4' is before"),
        ("start_s,stop_s,behavior\n1,,a\n", "row 2, column stop_s"),
        ("start_s,stop_s,behavior\n1,2,\n", "row 2, column behavior"),
        ("start_s,stop_s,behavior\nsoon,2,a\n", "'soon' is not a number"),
        (TABULAR.removesuffix("15.0,a.mp4,m2,groom,STOP\n"), "row 6: 'groom' starts at 2 s and never stops"),
        (TABULAR.replace("m1,groom,START", "m1,groom,STOP"), "row 5: 'groom' stops at 1.5 s and never"),
        (TABULAR.replace("POINT", "SOON"), "'SOON' is not START"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("text", ["{", "[]", '{"observations": 1}'])
def test_a_damaged_project_is_refused(read, text):
    with pytest.raises(InputError, match="damaged"):
        read(text, "study.boris")


def test_real_exports_agree_with_each_other(data):
    def real(name):
        return read_labels(data / "formats/boris" / name)

    assert real("test-multi-behaviors.boris") == real("test-simultaneous-events.csv")
    assert real("test-multi-behaviors.boris")[2] == LabelledBout(28.205, 30.63, "aa", "mouse")
    assert real("test_export_events_tabular.xlsx") == real("test_export_events_tabular.tsv")
    assert len(real("test_export_aggregated_events_test_full_1.tsv")) == 18
