"""From reports of frames to a pseudo-terminal, a UDP socket and mosquitto."""

import fcntl
import json
import os
import signal
import struct
import subprocess
import termios
import threading
import time
import tomllib
from contextlib import closing

import pytest

from cagewatch.config import parse_config
from cagewatch.service.outputs.loop import ClosedLoop
from cagewatch.service.outputs.mqtt import Broker
from cagewatch.service.outputs.serial_port import SerialPort
from cagewatch.service.reports import Tracked, pack_now
from cagewatch.values import Now

CAGE = """
cameras.cage.source = "simulated:healthy"
arenas.cage.zones = { a.circle = [50, 50, 40], b.circle = [150, 50, 40] }
"""
LONG_PULSE = 'send = "ON", end = "OFF", pulse_s = 3600'


class Rig:
    """One output, `far`, with a trigger for each of the zones a and b."""

    def __init__(self, until):
        self.loop, self.until, self._frame, self._told = ClosedLoop(lambda: None), until, 0, []

    def configure(self, output, a=None, b=None, state="up", max_age_s=10, refractory_s=0.01):
        text = CAGE + f"outputs.far = {{ {output}, max_age_s = {max_age_s} }}\n"
        for zone, keys in {"a": a, "b": b}.items():
            if keys:
                shared = f'zone = "{zone}", output = "far", refractory_s = {refractory_s}'
                text += f"triggers.{zone} = {{ {shared}, {keys} }}\n"
        self.loop.reconfigure(parse_config(tomllib.loads(text)))
        self.reach(state)

    @property
    def status(self):
        return self.loop.status()["far"]

    def reach(self, state):
        self.until(lambda: self.status["state"] == state)

    def show(self, *zones, observed=True, age_s=0, stale=False):
        self._frame += 1
        animal = {"x_px": 160.0, "y_px": 360.0, "heading_deg": 0.0}
        position = {"arena": "cage", "time": 1e9, "frame": self._frame, "time_s": 1.0, "animals": [animal]}
        now = {"cage": [pack_now(Now(observed, 0.0, None, frozenset(zones), frozenset()))]}
        captured_ns = time.monotonic_ns() - int(age_s * 1e9)
        self.loop.look(Tracked("cage", self._frame, captured_ns, [position], [], {}, now, (640, 480), stale))

    def enter(self, zone):
        """Returns the data of the firing's event."""
        self.show()
        return self.until(lambda: self.show(zone) or self.event("trigger"))

    def event(self, kind):
        self._told += [firing.event for firing in self.loop.outcomes()]
        for event in self._told:
            if event["kind"] == kind:
                self._told.remove(event)
                return event["data"]
        return None

    def close(self):
        self.loop.close()


@pytest.fixture
def rig(until):
    with closing(Rig(until)) as rig:
        yield rig


@pytest.fixture
def serial(terminal):
    return f'serial = "{terminal.path}"'


@pytest.fixture
def mqtt(broker):
    return f'mqtt = "mqtt://127.0.0.1:{broker.port}"'


def test_lines_and_bytes(rig, terminal, serial):
    rig.configure(serial + r', newline = "\r\n"', a='send = "süß"', b="send = [255, 0, 10]")
    data = rig.enter("a")
    assert 0 < data.pop("delay_s") < 10
    assert data == {"trigger": "a", "output": "far", "animal": 0, "sent": True, "reason": None}
    rig.enter("b")
    assert terminal.read(10) == "süß\r\n".encode() + bytes([255, 0, 10])


def test_frames_that_are_old_repeated_or_not_observed_fire_nothing(rig, terminal, serial):
    rig.configure(serial, a='send = "a"', b='send = "b"')
    for fault in ({"age_s": 11}, {"stale": True}, {"observed": False}):
        rig.show("a", **fault)
    rig.enter("b")
    assert terminal.receive() == "b"
    assert rig.status["messages"] == {"sent": 1, "unsent": 0, "unconfirmed": 0, "stale": 2}


def test_a_pulse_ends_by_itself(rig, terminal, serial, until):
    rig.configure(serial, a='send = "ON", end = "OFF", pulse_s = 0.02')
    rig.enter("a")
    assert [terminal.receive() for _ in range(3)] == ["OFF", "ON", "OFF"]
    assert until(lambda: rig.event("pulse_end"))["lasted_s"] >= 0.02


def test_a_short_pulse_does_not_cut_a_long_one_but_a_stop_does(rig, terminal, serial):
    rig.configure(serial, a=LONG_PULSE, b='send = "ON", end = "OFF", pulse_s = 0.001')
    for zone in "abb":
        rig.enter(zone)
    assert rig.event("pulse_end") is None
    rig.close()
    assert [terminal.receive() for _ in range(5)] == ["OFF", "ON", "ON", "ON", "OFF"]
    assert rig.event("pulse_end")["sent"] is True


def test_a_reload_keeps_a_pulse_and_the_refractory_time_or_else_ends_the_pulse(rig, terminal, serial):
    rig.configure(serial, a=LONG_PULSE, refractory_s=3600)
    rig.enter("a")
    rig.configure(serial, a=LONG_PULSE + ", repeat = true", b='send = "b"', refractory_s=3600)
    rig.show("a")
    rig.enter("b")
    rig.configure(serial + ", baud = 9600", a='send = "a"')
    assert [terminal.receive() for _ in range(4)] == ["OFF", "ON", "b", "OFF"]
    assert rig.event("pulse_end")["sent"] is True


def test_a_firing_waits_for_an_output_that_is_being_connected(rig, terminal, serial, monkeypatch, until):
    opened, open_port = threading.Event(), SerialPort.__init__

    def open_slowly(*given):
        opened.wait()
        open_port(*given)

    monkeypatch.setattr(SerialPort, "__init__", open_slowly)
    rig.configure(serial, a=LONG_PULSE, state="starting", refractory_s=3600)
    rig.show("a")
    opened.set()
    assert until(lambda: rig.event("trigger"))["sent"] is True
    assert [terminal.receive(), terminal.receive()] == ["OFF", "ON"]


def test_a_pin_is_pulsed_and_the_other_left_alone(rig, serial, monkeypatch, until):
    """A pseudo-terminal has no pins, so the driver's part is played here."""
    rig.configure(serial, a='pin = "rts", pulse_s = 0.001', state="down")
    assert "rts pin cannot be set" in rig.status["reason"]
    levels, ioctl = [], fcntl.ioctl

    def with_pins(descriptor, request, argument):
        if request not in (termios.TIOCMBIS, termios.TIOCMBIC):
            return ioctl(descriptor, request, argument)
        levels.append((*struct.unpack("I", argument), request == termios.TIOCMBIS))

    monkeypatch.setattr(fcntl, "ioctl", with_pins)
    rig.reach("up")
    assert levels[-1] == (termios.TIOCM_RTS, False)
    levels.clear()
    rig.enter("a")
    until(lambda: rig.event("pulse_end"))
    assert levels == [(termios.TIOCM_RTS, True), (termios.TIOCM_RTS, False)]


@pytest.mark.parametrize("fault", ["unplugged", "jammed"])
def test_a_dead_port_gets_nothing_late_but_the_end_of_its_pulse(rig, terminal, serial, fault, caplog):
    rig.configure(serial, a=LONG_PULSE, b='send = "b"')
    rig.enter("a")
    assert [terminal.receive() for _ in range(2)] == ["OFF", "ON"]
    terminal.close() if fault == "unplugged" else terminal.jam(True)
    rig.reach("down")
    data = rig.enter("a")
    assert data["sent"] is False
    assert str(terminal.path) in data["reason"]
    assert f"output far: {terminal.path}" in caplog.text
    terminal.plug_in() if fault == "unplugged" else terminal.jam(False)
    rig.reach("up")
    rig.enter("b")
    assert [terminal.receive() for _ in range(2)] == ["OFF", "b"]


def test_a_pulse_that_cannot_be_ended_says_so(rig, terminal, serial, caplog):
    rig.configure(serial, a=LONG_PULSE)
    rig.enter("a")
    terminal.close()
    rig.close()
    assert rig.event("pulse_end")["sent"] is False
    assert "Switch the device off" in caplog.text


def test_what_waited_behind_a_hung_driver_is_not_sent(rig, terminal, serial, monkeypatch, until):
    rig.configure(serial, a='send = "a"', b='send = "b"')
    hanging, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(SerialPort, "tend", lambda *_, **__: hanging.set() or freed.wait())
    hanging.wait()
    stale = 0
    rig.show("a", age_s=9.95)
    while rig.status["messages"]["stale"] > stale:  # This machine took 0.05 s to look at it.
        stale += 1
        rig.show("a", age_s=9.95)
    late_s = time.monotonic() + 0.05
    until(lambda: time.monotonic() > late_s)
    freed.set()
    data = until(lambda: rig.event("trigger"))
    assert (data["sent"], data["reason"]) == (False, "it would have come later than max_age_s")
    rig.enter("b")
    assert terminal.receive() == "b"


def test_osc_is_four_floats_as_open_ephys_takes_them(rig, listener):
    rig.configure(f'osc = "127.0.0.1:{listener.port}", positions = [{{}}]', a='address = "/stim"')
    rig.show(observed=False)
    rig.show(stale=True)
    rig.show("a")
    floats = b",ffff\0\0\0" + struct.pack(">4f", 0.25, 0.75, 640, 480)
    assert [listener.datagram(), listener.datagram()] == [b"/stim\0\0\0" + floats, b"/red\0\0\0\0" + floats]


def test_an_osc_port_on_which_nothing_listens_is_down(rig, listener):
    listener.close()
    rig.configure(f'osc = "localhost:{listener.port}"', a='address = "/a"', state="down")
    assert "Connection refused" in rig.enter("a")["reason"]
    listener.open()
    rig.reach("up")
    assert rig.enter("a")["sent"] is True
    assert listener.receive().address == "/a"


def test_mqtt_tells_of_the_firing_or_pulses_and_a_new_broker_gets_nothing_old(rig, broker, mqtt):
    rig.configure(mqtt, a='topic = "lab/a"', b=f'topic = "lab/b", {LONG_PULSE}')
    assert rig.enter("a")["sent"] is rig.enter("b")["sent"] is True
    off, (topic, text), on = (broker.receive() for _ in range(3))
    assert (off, topic, on) == (("lab/b", "OFF"), "lab/a", ("lab/b", "ON"))
    assert json.loads(text) == {
        "trigger": "a",
        "output": "far",
        "animal": 0,
        "arena": "cage",
        "time": 1e9,
        "frame": 2,
    }
    broker.close()
    rig.reach("down")
    assert rig.enter("a")["sent"] is False
    broker.start()
    rig.reach("up")
    rig.enter("b")
    rig.close()
    after = [first := broker.receive(), broker.receive()]
    if first == off:  # Unless the subscriber came back later than the sender.
        after = [after[1], broker.receive()]
    assert after == [on, off]


def test_a_broker_that_hangs_has_nothing_to_pass_on_when_it_wakes(rig, broker, mqtt):
    rig.configure(mqtt, a='topic = "a"', max_age_s=0.2)
    broker.server.send_signal(signal.SIGSTOP)
    os.waitpid(broker.server.pid, os.WUNTRACED)
    assert rig.enter("a")["sent"] is False
    broker.server.send_signal(signal.SIGCONT)
    rig.configure(mqtt, b='topic = "b"')
    rig.enter("b")
    assert broker.receive()[0] == "b"


def test_what_a_dying_broker_was_given_is_unconfirmed_and_not_sent_again(rig, broker, mqtt, monkeypatch):
    rig.configure(mqtt, a='topic = "a"', b='topic = "b"')
    send = Broker.send
    with monkeypatch.context() as patch:
        patch.setattr(Broker, "send", lambda *arguments: broker.close() or send(*arguments))
        assert rig.enter("a")["sent"] is None
    broker.start()
    rig.until(lambda: rig.enter("b")["sent"])
    assert broker.receive()[0] == "b"


def test_tls_a_password_and_a_forbidden_topic(rig, broker, program, free_port, tmp_path, monkeypatch, caplog):
    port, password = free_port(), "p@ss/w%rd ä"
    certificate = (
        "-x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), "req", *certificate.split()], cwd=tmp_path, check=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "lab", password], check=True)
    (tmp_path / "rights").write_text("user lab\ntopic write a\n")
    files = {"certfile": "cert", "keyfile": "key", "password_file": "users", "acl_file": "rights"}
    broker.close()
    broker.start(
        f"listener {port} 127.0.0.1\n" + "".join(f"{key} {tmp_path / name}\n" for key, name in files.items())
    )
    monkeypatch.setenv("MQTT_PASSWORD", password)

    rig.configure(f'mqtt = "mqtts://lab:hunter2@127.0.0.1:{port}"', state="down")
    assert "certificate verify failed" in rig.status["reason"]
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    rig.until(lambda: "Not authorized" in rig.status["reason"])
    rig.configure(
        f'mqtt = "mqtts://lab:${{MQTT_PASSWORD}}@127.0.0.1:{port}"', a='topic = "a"', b='topic = "b"'
    )
    refused = rig.enter("b")
    assert refused["sent"] is False
    assert "Not authorized" in refused["reason"]
    assert rig.enter("a")["sent"] is True
    assert broker.receive()[0] == "a"
    assert not any(secret in caplog.text + str(refused) for secret in ("hunter2", "p@ss", "p%40ss"))
