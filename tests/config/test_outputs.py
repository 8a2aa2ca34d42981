import sys
import tomllib

import pytest

from cagewatch import InputError
from cagewatch.config import Config, parse_config
from cagewatch.service.preflight import fingerprint, require_outputs

LAB = """
cameras = { top.source = "simulated:healthy", side.source = "simulated:healthy" }
arenas.cage = { camera = "top", zones.left.rectangle = [0, 0, 100, 100] }
outputs.box.serial = "/dev/serial/by-id/box"
outputs.ephys.osc = "127.0.0.1:1"
"""
TRIGGER = 'triggers.t = {{ arena = "cage", output = "box", send = "1", {} }}'.format


def load(text):
    return parse_config(tomllib.loads(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRIGGER('zone = "lfet"'), "triggers.t.zone: there is no zone lfet in cage. The zones are: left."),
        (TRIGGER('outside = "x"'), "triggers.t.outside: there is no zone"),
        (TRIGGER('zonee = "left"'), "triggers.t.zonee: unknown key. Did you mean zone"),
        (TRIGGER('behavior = "dancing"'), "triggers.t.behavior: .* are: moving, "),
        (TRIGGER("min_speed_cm_s = 0"), "triggers.t.min_speed_cm_s: arena cage is not calibrated"),
        (TRIGGER('zone = "left", animal = 1'), "triggers.t.animal: animals count from 0"),
        (TRIGGER("for_s = 1"), "triggers.t: give at least one condition"),
        (TRIGGER("heading_deg = [0, 360]"), "triggers.t: heading_deg"),
        (TRIGGER("min_speed_bodies_s = 2, max_speed_bodies_s = 1"), "triggers.t: make min_speed"),
        (TRIGGER('zone = "left", pulse_s = 1'), "triggers.t: a pulse needs"),
        (TRIGGER('zone = "left", end = "0"'), "triggers.t: a pulse needs"),
        (TRIGGER('zone = "left", pulse_s = 1, end = [256]'), "triggers.t.end: write a text"),
        (TRIGGER('zone = "left", topic = "a"'), "triggers.t.topic: .* has no topic"),
        (TRIGGER('zone = "left", topic = "a/#"'), "triggers.t.topic: write it like"),
        (TRIGGER('zone = "left"').replace("cage", "cgae"), "triggers.t.arena: there is no arena cgae"),
        ('triggers.t = { behavior = "sleep", output = "ephys" }', "triggers.t.arena: name one of cage, side"),
        (
            'triggers.t = { arena = "cage", zone = "left", output = "box" }',
            "triggers.t.send: this is missing",
        ),
        (TRIGGER('zone = "left"').replace("box", "bx"), "triggers.t.output: there is no output bx"),
        ('outputs.ephys.positions = [{ arena = "x" }]', r"outputs.ephys.positions\[0\].arena: there is no"),
        ("outputs.ephys.positions = [{}, {}]", "outputs.ephys: give each of the positions an address"),
        ("outputs.ephys.baud = 9600", "outputs.ephys: baud and newline are for"),
        ('outputs.o.serial = "/dev/serial/by-id/box"', "outputs.o.serial: .outputs.box. has this device"),
        ('outputs.o.serial = "COM3"', "outputs.o.serial: give the device's whole path"),
        ('outputs.o.osc = "127.0.0.1:70000"', "outputs.o.osc: give a host and a port"),
        ('outputs.o.mqtt = "mqtt://lab:hunter2/x@127.0.0.1"', "outputs.o.mqtt: write it like"),
        ("outputs.o = {}", "outputs.o: give one of serial, osc, mqtt"),
    ],
)
def test_a_mistake_is_refused_with_its_key(text, message):
    with pytest.raises(InputError, match=f"^settings: {message}") as error:
        load(LAB + text)
    assert "hunter2" not in str(error.value)


def test_mistakes_are_listed_together():
    with pytest.raises(InputError, match=r"t\.zone: .*\nsettings: triggers\.t\.behavior: "):
        load(LAB + TRIGGER('zone = "x", behavior = "y"'))


def test_a_missing_password_or_extra_is_named(monkeypatch):
    config = load(LAB + 'outputs.o.mqtt = "mqtt://lab:${UNSET}@127.0.0.1:1"')
    with pytest.raises(InputError, match=r"outputs\.o\.mqtt: .*UNSET. has no value"):
        require_outputs(config)
    monkeypatch.setitem(sys.modules, "serial", None)
    monkeypatch.delitem(sys.modules, "cagewatch.service.outputs.serial_port")
    with pytest.raises(InputError, match=r"outputs\.box\.serial: .*pip install .*\[outputs\]"):
        require_outputs(config)


def test_no_password_is_stored_or_shown():
    config = load(LAB + 'outputs.o.mqtt = "mqtt://lab:hunter2@127.0.0.1:1"')
    stored = config.without_passwords().model_dump_json()
    assert "hunter2" not in stored + repr(config)
    assert Config.model_validate_json(stored).outputs["o"].place == "mqtt://127.0.0.1:1"


def test_only_an_arenas_first_trigger_concerns_its_camera():
    bare, one, other = (
        load(LAB + text) for text in ("", TRIGGER('zone = "left"'), TRIGGER('outside = "left"'))
    )
    assert fingerprint(bare, "top") != fingerprint(one, "top") == fingerprint(other, "top")
    assert fingerprint(bare, "side") == fingerprint(one, "side")
    for camera, arena, watched in (("top", "cage", True), ("side", "side", False)):
        part = Config.model_validate_json(one.only(camera).model_dump_json())
        assert part.behavior_of(camera)[arena].every_frame is watched
