import select
import threading
from contextlib import closing

import numpy as np
import pytest

from cagewatch import Frame
from cagewatch.service import ring as ring_module
from cagewatch.service.ring import SLOTS, Ring, RingReader, RingWriter


@pytest.fixture
def ring():
    with closing(Ring.create()) as ring:
        yield ring


@pytest.fixture
def ends(ring):
    return RingWriter(ring), RingReader(ring)


def put(writer, count):
    for number in range(count):
        writer.put(Frame(np.full((480, 700), number % 256, np.uint8)[:, :640], number / 30))
    writer.end()


def frames(reader):
    while not reader.ended:
        select.select([reader], [], [])
        if taken := reader.take():
            yield taken
            reader.release(taken[0])


def test_a_short_backlog_is_worked_off_and_a_full_ring_loses_its_oldest(ends, monkeypatch):
    monkeypatch.setattr(ring_module, "PATIENCE_NS", 10**18)
    writer, reader = ends
    put(writer, SLOTS + 3)
    assert [token.frame for token, _ in frames(reader)] == list(range(3, SLOTS + 3))


def test_a_reader_that_is_far_behind_skips_to_the_newest(ends, monkeypatch):
    monkeypatch.setattr(ring_module, "PATIENCE_NS", 0)
    writer, reader = ends
    put(writer, 5)
    assert [(token.frame, token.time_s, image.shape) for token, image in frames(reader)] == [
        (4, 4 / 30, (480, 640))
    ]


def test_a_racing_writer_tears_no_frame(ends):
    writer, reader = ends
    thread = threading.Thread(target=put, args=(writer, 3000))
    thread.start()
    seen = [(token.frame, np.count_nonzero(image != token.frame % 256)) for token, image in frames(reader)]
    thread.join()
    assert seen == [(frame, 0) for frame in sorted(dict(seen))]
    assert seen[-1][0] == 2999


def test_readers_that_die_holding_a_frame_cost_no_slot_and_no_ending(ring, monkeypatch):
    monkeypatch.setattr(ring_module, "PATIENCE_NS", 10**18)
    writer = RingWriter(ring)
    for number in range(3 * SLOTS):
        writer.put(Frame(np.zeros((32, 32), np.uint8), number))
        assert RingReader(ring).take()[0].frame == number
    writer.put(Frame(np.zeros((32, 32), np.uint8), 0))
    reader = RingReader(ring)
    reader.release(reader.take()[0])
    put(writer, SLOTS)
    assert [image[0, 0] for _, image in frames(RingReader(ring))] == list(range(SLOTS))
    assert list(frames(RingReader(ring))) == []


def test_a_new_writer_goes_on_with_the_count_the_time_and_the_size(ring):
    first = RingWriter(ring).put(Frame(np.zeros((48, 64), np.uint8), 100.0))
    writer = RingWriter(ring)
    writer.join_clock()
    second, third = (writer.put(Frame(np.zeros((96, 128), np.uint8), time_s)) for time_s in (0.0, 0.5))
    assert (second.frame, second.height, second.width) == (1, 48, 64)
    assert second.time_s == pytest.approx(100 + (second.captured_ns - first.captured_ns) / 1e9)
    assert third.time_s == pytest.approx(second.time_s + 0.5)


def test_colour_passes_through_and_is_scaled_to_the_first_size(ends, monkeypatch):
    monkeypatch.setattr(ring_module, "PATIENCE_NS", 10**18)
    writer, reader = ends
    colour = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    for image in (colour, colour.repeat(2, axis=0).repeat(2, axis=1)):
        writer.put(Frame(image, 0))
    writer.end()
    assert [np.array_equal(image, colour) for _, image in frames(reader)] == [True, True]
