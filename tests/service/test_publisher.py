"""The order in which an event becomes known."""

from types import SimpleNamespace

from cagewatch.service.publisher import Publisher
from cagewatch.store.writing import Store


def test_replay_knows_of_an_event_before_any_subscriber_can(tmp_path):
    known, sent = [], []
    socket = SimpleNamespace(send=lambda *_: known.append(publisher.last_event))
    event = {"arena": "a", "kind": "note", "time": 1.0, "frame": 0, "time_s": 0.0, "data": {}}
    with Store.open(tmp_path, "run") as store:
        publisher = Publisher(socket, "run", store)
        publisher.send_event(event, sent.append)
    assert known == [sent[0]["id"]] * 2
