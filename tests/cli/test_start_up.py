"""What a command need not load, it does not."""

import subprocess
import sys

import pytest

TRACKS = "time_s,x_px,y_px\n0,1,1\n1,2,2\n"


def loaded_by(*arguments: object) -> tuple[set[str], str]:
    """The modules, and what was printed."""
    command = [sys.executable, "-Ximporttime", "-m", "cagewatch", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


def test_a_commands_help_loads_only_the_command_line():
    loaded, said = loaded_by("classify", "--help")
    assert said.startswith("Usage: cagewatch classify [OPTIONS]")
    assert "typer" in loaded and not loaded & {"numpy", "pydantic"}


@pytest.mark.parametrize("command", ["status", "reload"])
def test_asking_the_daemon_loads_no_tracker(command, tmp_path):
    loaded, _ = loaded_by(command, tmp_path)
    assert "cagewatch.service.control" in loaded and "numpy" not in loaded


def test_reading_tracks_leaves_pandas_alone(tmp_path):
    (tmp_path / "tracks.csv").write_text(TRACKS)
    loaded, said = loaded_by("measure", tmp_path / "tracks.csv")
    assert "distance_px" in said
    assert "pyarrow" in loaded and "pandas.core" not in loaded


def test_nwb_gets_the_pandas_that_it_needs(cagewatch, tmp_path):
    (tmp_path / "tracks.csv").write_text(TRACKS)
    done = cagewatch("export", tmp_path / "tracks.csv", "-o", tmp_path / "poses.nwb")
    assert done.returncode == 0 and (tmp_path / "poses.nwb").exists()
