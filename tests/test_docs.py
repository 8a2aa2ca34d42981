"""The README and the manual: links lead somewhere, configs load, commands parse and examples run."""

import re
import shlex
import shutil
import signal
import tomllib
import urllib.request
from contextlib import chdir, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from cagewatch import open_video
from cagewatch.cli.app import app
from cagewatch.config import Config, parse_config
from cagewatch.simulation.plate import WormPlate
from cagewatch.simulation.roaming import roam
from cagewatch.store.midlines import packed
from cagewatch_client import read_racks

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
SERVING = ("dashboard", "setup", "annotate")
ENDLESS = (*SERVING, "run")
PATIENCE_S = 120


class Block(NamedTuple):
    page: Path
    code: str


def blocks(language, pages=PAGES):
    return [
        Block(page, code)
        for page in pages
        for kind, code in FENCED.findall(page.read_text())
        if kind == language
    ]


def named(value):
    return getattr(value, "page", value).name


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def commands(page):
    """The arguments of each call of cagewatch in the page's shell blocks."""
    text = "".join(code for _, code in blocks("sh", [page])).replace("\\\n", " ")
    lines = re.findall(r"^(?:sudo |srun )?cagewatch ([^>&|\n]*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_and_named_files_exist(page):
    broken = [(to, part) for to, part in links(page) if not to.exists() or (part and part not in anchors(to))]
    files = re.findall(
        r"(?<![\w/])(?:benchmarks|clients|configs|daemon|deploy|tests)/[\w/.]*\w", page.read_text()
    )
    assert broken + [file for file in files if not (ROOT / file).exists()] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {to for to, _ in links(README)} == {README}


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_commands_parse_and_their_options_in_the_text_exist(page):
    table = typer.main.get_command(app).commands
    for name, *arguments in commands(page):
        table[name].make_context(name, arguments)
    for name, rest in re.findall(r"`cagewatch ([a-z]+)([^`]*)`", prose(page)):
        known = {option for each in table[name].params for option in each.opts + each.secondary_opts}
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", rest)) <= known | {"--help"}


def test_every_command_and_option_is_in_the_manual():
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    table = typer.main.get_command(app).commands
    spellings = [(name, *each.opts, *each.secondary_opts) for name in table for each in table[name].params]
    options = [(name, *each) for name, *each in spellings if each[0].startswith("-")]
    assert set(table) <= words
    assert [each for each in options if words.isdisjoint(each[1:])] == []


def is_racks_file(block):
    return block.code.startswith("# racks.toml")


@pytest.mark.parametrize("block", [*filter(is_racks_file, blocks("toml"))], ids=named)
def test_racks_files_load(block, tmp_path):
    (tmp_path / "racks.toml").write_text(block.code)
    assert len(read_racks(tmp_path / "racks.toml")) > 1


@pytest.mark.parametrize("block", [each for each in blocks("toml") if not is_racks_file(each)], ids=named)
def test_configs_load_and_reach_a_child_unchanged(block):
    if block.page.name == "outputs.md":  # Its examples add to each other.
        codes = [code for _, code in blocks("toml", [block.page])]
        block = block._replace(code="\n".join(codes[: codes.index(block.code) + 1]))
    config = parse_config(tomllib.loads(block.code))
    assert Config.model_validate_json(config.model_dump_json()) == config


@pytest.fixture(scope="module")
def folder(tmp_path_factory, clip, write_video):
    """The inputs that the examples name, and what the README's commands make of them."""
    folder = tmp_path_factory.mktemp("user")
    shutil.copy(clip, folder / "mouse.mp4")
    write_video(folder / "phone.mp4", [frame.image[::2, ::2].copy() for frame in open_video(clip)][:10])
    plate = WormPlate(2, worms=2, width=256, height=200, body_px=60)
    write_video(folder / "plate.mp4", [frame.image for frame in plate.frames(2)], fps=5)
    (folder / "lab.toml").write_text("[arenas.cage]\npx_per_cm = 5\n")  # As `setup` writes it.
    for rat in range(4):
        tracks = roam(rat, 0, 30)
        rows = np.column_stack([tracks.time_s, tracks.centre.real, tracks.centre.imag])
        np.savetxt(folder / f"{rat}.csv", rows, "%.2f", ",", header="time_s,x_px,y_px", comments="")
    rows = (f"{rat}.csv,rat{rat},{'ab'[rat % 2]}\n" for rat in range(4))
    (folder / "study.csv").write_text("tracks,animal,group\n" + "".join(rows))
    with chdir(folder):
        for arguments in commands(README):
            if arguments[0] not in ENDLESS:
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, (arguments, result.output)
    return folder


def test_the_readmes_commands_write_their_results(folder):
    words = [word for arguments in commands(README) for word in arguments]
    results = [words[at + 1] for at, word in enumerate(words) if word in ("-o", "--overlay")]
    assert len(results) >= 7
    assert [name for name in results if not (folder / name).exists()] == []


@pytest.mark.parametrize("arguments", [each for each in commands(README) if each[0] in SERVING], ids=" ".join)
def test_the_readmes_pages_are_served(arguments, folder, tmp_path, start):
    for name in ("mouse.mp4", "lab.toml"):
        shutil.copy(folder / name, tmp_path)
    if arguments == ["dashboard"]:
        arguments = [*arguments, f"ipc://{tmp_path}/nobody"]
    server = start(*arguments, "--port", 0)
    url = next(line for line in server.stdout if line.startswith("Open ")).split()[1]
    with urllib.request.urlopen(url, timeout=PATIENCE_S) as page:
        assert b"cagewatch" in page.read()


class Enough(Exception):
    """Ends an example that would go on for ever."""


def run_example(code, until=None):
    """Its names, and the calls of `print`."""
    printed = []

    def note(*values):
        printed.append(values)
        if len(printed) == until:
            raise Enough

    names = {"print": note}
    with suppress(Enough):
        exec(code, names)
    return names, printed


def needs_a_daemon(block):
    return "cagewatch_client" in block.code or "data/cagewatch.sqlite" in block.code


@pytest.mark.parametrize("block", [each for each in blocks("python") if not needs_a_daemon(each)], ids=named)
def test_python_examples_run(block, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names, printed = run_example(block.code)
    assert printed or "print(" not in block.code
    if "pipeline.learn(video)" in block.code:
        assert (len(printed), printed[-1][1]) == (90, "seen")
    if "cage.shots(6)" in block.code:
        assert len(printed) == 180
    if "midline_px" in names:
        points = np.random.default_rng(0).uniform(0, 500, (25, 2)).round(2)
        assert names["midline_px"](packed({"midline_px": points.tolist()})) == pytest.approx(points)


def test_the_examples_that_need_a_daemon_run(lab, folder, tmp_path, monkeypatch):
    """A video stands in for the README's camera, and free ports for the default ones."""
    monkeypatch.chdir(tmp_path)
    [(_, _, *options)] = (each for each in commands(README) if each[0] == "run")
    config = f'cameras.cage1 = {{ source = "{folder / "mouse.mp4"}", loop = true }}'
    daemon = lab.run(lab.configure(config), *options)
    lab.seen("cage1")
    Path("racks.toml").write_text(f'racks.rack1.endpoint = "{lab.publish}"')
    examples = [each.code for each in blocks("python") if needs_a_daemon(each)]
    for code in (code for code in examples if "cagewatch_client" in code):
        code = re.sub(r"Subscriber\((?=newest_only|\))", f'Subscriber("{DEFAULT_ENDPOINT}", ', code)
        assert DEFAULT_ENDPOINT in code or "read_racks(" in code
        assert run_example(code.replace(DEFAULT_ENDPOINT, lab.publish), until=1)[1]
    daemon.send_signal(signal.SIGINT)
    assert daemon.wait(PATIENCE_S) == 0
    day = next(Path("data/positions/cage1").iterdir()).name
    for code in (code for code in examples if "cagewatch_client" not in code):
        names, _ = run_example(re.sub(r"\d{4}-\d\d-\d\d", day, code))
        assert names["day"].x_px.notna().any()
