import re
from pathlib import Path

import pytest

from cagewatch import InputError, load_config
from cagewatch.config import Config

ROOT = Path(__file__).parents[2]
CAMERA = '[cameras.top]\nsource = "a.mp4"\n'
ARENA = CAMERA + "[arenas.cage]\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "lab.toml").write_text(text, encoding)
        return load_config(tmp_path / "lab.toml")

    return load


def test_defaults_bind_loopback_and_a_bare_camera_is_one_arena(load, tmp_path):
    config = load(CAMERA, "utf-8-sig")
    assert (config.daemon.publish, config.daemon.metrics) == ("tcp://127.0.0.1:5556", "127.0.0.1:9556")
    assert config.daemon.replay_endpoint == "tcp://127.0.0.1:5557"
    assert config.daemon.control_path == tmp_path / "data/control.sock"
    assert [(arena.name, arena.animals) for arena in config.arenas_of("top")] == [("top", 1)]
    assert config.with_animals(3).arenas_of("top")[0].animals == 3


def test_paths_count_from_the_file(load, tmp_path):
    config = load('[daemon]\ndata_dir = "data"\n' + ARENA + 'model = "m.cagewatch"')
    assert config.daemon.data_dir == tmp_path / "data"
    assert config.cameras["top"].source == str(tmp_path / "a.mp4")
    assert config.behavior_of("top")["cage"].models == (tmp_path / "m.cagewatch",)


def test_a_grid_expands_and_its_cells_share_the_rest(load):
    grid = "rectangle = [0, 0, 400, 500]\ngrid = { rows = 10, columns = 2 }\n"
    config = load(ARENA + grid + 'animals = 2\npx_per_cm = 10\ntbof = "thesis"')
    arenas = config.arenas_of("top")
    assert [arena.name for arena in arenas] == [f"cage-{number:02}" for number in range(1, 21)]
    assert (arenas[-1].animals, arenas[-1].to_cm(300, 475, 400, 500)) == (2, (30, 47.5))
    assert config.behavior_of("top")["cage-20"].tbof.unit == "px"


def test_the_example_loads_and_reaches_a_child_unchanged(load):
    config = load((ROOT / "configs/example.toml").read_text())
    assert Config.model_validate_json(config.model_dump_json()) == config


def test_every_mistake_is_listed_with_its_key(load):
    with pytest.raises(InputError) as error:
        load(
            ARENA + 'camera = "tip"\nanimls = 2\ntbof.chunk = 5\nexclude = [{ circel = [1, 2, 3] }]\n[demon]'
        )
    assert sorted(line.split("lab.toml: ")[1] for line in str(error.value).splitlines()) == [
        "arenas.cage.animls: unknown key. Did you mean animals?",
        "arenas.cage.camera: there is no [cameras.tip]. The cameras are: top.",
        "arenas.cage.exclude[0].circel: unknown key. Did you mean circle?",
        "arenas.cage.tbof.chunk: unknown key. Did you mean chunk_s?",
        "demon: unknown key. Did you mean daemon?",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[cameras", "not valid TOML"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="digits"),
        (r'daemon.data_dir = "a\u0000"', "daemon.data_dir: a path cannot"),
        ("arenas.a.px_per_cm = 1e308", "arenas.a.px_per_cm: Input should be less than"),
        ('outputs.a.osc = "[:::]:80"', "outputs.a.osc: give a host"),
        ('outputs.a.mqtt = "mqtt://[1]:80"', "outputs.a.mqtt: write it like"),
        ("cameras = 3", "cameras: write a table"),
        ("[cameras.top]", "cameras.top.source: this is missing"),
        ('[cameras."a/b"]\nsource = "a.mp4"', "cameras.a/b: a name has"),
        ('[arenas."=1+1"]', "a name has"),
        ('[cameras.top]\nsource = "simulated:fast"', "write simulated:healthy"),
        ('[cameras.top]\nsource = "/dev/video0"\nloop = true', "loop is for files"),
        ('[daemon]\npublish = "5556"', "daemon.publish: write it like tcp://"),
        ('[daemon]\npublish = "tcp://0.0.0.0:5556"', "needs secret_key and allowed_keys"),
        ('[daemon]\nreplay = "tcp://0.0.0.0:5557"', "needs secret_key and allowed_keys"),
        ('[daemon]\nsecret_key = "a"', "give both secret_key and allowed_keys"),
        ('[daemon]\nreplay = "tcp://localhost:5556"', "need an address each"),
        (CAMERA + 'record.mode = "clips"', "list the kinds of event"),
        (CAMERA + 'record.events = ["disturbed"]', "events are for clips"),
        ('[cameras.top]\nsource = "simulated:healthy"\nrecord = {}', "no video to record"),
        ('[daemon]\nmetrics = ":9556"', "daemon.metrics: give an IPv4 address"),
        (CAMERA + "lens.coefficients = [0.1, 0, 0, 0]", "give one of matrix, straight_edges"),
        (CAMERA + '[cameras.b]\nsource = "b.mp4"\n[arenas.cage]', "arenas.cage.camera: name one of top, b"),
        (CAMERA + '[cameras.b]\nsource = "b.mp4"\n[arenas.b]\ncamera = "top"', "two are called b"),
        (ARENA + "animals = 11", "less than or equal to 10"),
        (ARENA + "animals = true", "write a whole number"),
        (ARENA + "px_per_cm = inf", "finite"),
        (ARENA + "circle = [1, 2, 3]\nrectangle = [0, 0, 9, 9]", "at most one of polygon"),
        (ARENA + "rectangle = [100, 100, 50, 50]", "left, top, right, bottom"),
        (ARENA + "grid.rows = 2", "a grid needs a rectangle"),
        (ARENA + "rectangle = [0, 0, 9, 9]\ngrid = { rows = 9999, columns = 9999 }", "at most 96"),
        (ARENA + "floor = { corners = [[0, 0], [9, 0], [0, 9], [9, 9]], size_cm = [1, 1] }", "in order"),
        (ARENA + "known_length = { ends = [[1, 1], [1, 1]], cm = 3 }", "same point"),
        (ARENA + "tbof.step_s = 0.7", "multiple of step_s"),
        ("".join(f'[cameras.c{i}]\nsource = "a.mp4"\n' for i in range(65)), "at most 64"),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes_say_what_to_do(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize("line", ['sorce = "rtsp://a:hunter2@cam/"', 'source = "http://a:hunter2@cam/"'])
def test_mistakes_never_show_a_password(load, line):
    with pytest.raises(InputError) as error:
        load(f"[cameras.top]\n{line}")
    assert "hunter2" not in str(error.value)


def test_passwords_are_filled_in_late_and_literally(load, monkeypatch):
    camera = load('cameras.top.source = "rtsp://a:${P}@cam/${P}"').cameras["top"]
    with pytest.raises(InputError, match="Set the environment variable P"):
        camera.build()
    monkeypatch.setenv("P", "x@/%ä")
    assert camera.build().address == "rtsp://a:x%40%2F%25%C3%A4@cam/x%40%2F%25%C3%A4"
    assert str(camera.build()) == "rtsp://***@cam/${P}"
    assert load('cameras.top.source = "${P}.mp4"').cameras["top"].build().address.endswith("${P}.mp4")
