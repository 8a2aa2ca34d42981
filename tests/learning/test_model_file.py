"""A model survives its file, and a bad file gives one clear message."""

import io
import json
import zipfile
from random import Random

import numpy as np
import pytest

from cagewatch.behavior.tbof import Window
from cagewatch.errors import InputError
from cagewatch.learning.model import load_model
from cagewatch.learning.model_file import DESCRIPTION

FORMAT_1 = """{"format_version": 1, "kind": "tbof-linear", "classes": ["sham", "hit"], "trained_on": "none",
"units": {"length": "cm", "time": "s", "angle": "deg"}, "reach": 2.0, "tbof": {"unit": "cm", "pose": "axis",
"step_s": 0.5, "chunk_s": 2, "window_chunks": 1, "max_gap_s": 1.5, "distance_bin": 2, "distance_bins": 2,
"distance_rate_bin": 1, "distance_rate_bins": 1, "bigram_bins": 2, "bigram_min_turn_deg": 30,
"moving_distance": 1, "pose_rate_bin_deg": 10, "pose_rate_bins": 1, "max_turn_deg": 150}}"""


class Homemade:
    """Only pickle could store it."""


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def rewrite(path, arrays=(), **description):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[DESCRIPTION] = json.dumps(json.loads(members[DESCRIPTION]) | description)
    members |= {f"arrays/{name}.npy": npy(array) for name, array in dict(arrays).items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_model_comes_back_as_it_was(model, model_path):
    np.testing.assert_equal(vars(load_model(model_path)), vars(model))


def test_the_description_is_plain_json(model_path):
    said = json.loads(zipfile.Path(model_path, DESCRIPTION).read_text())
    assert (said["format_version"], said["classes"]) == (1, ["healthy", "impaired"])
    assert said["units"]["length"] == "body"
    assert "cagewatch" in said["versions"]


def test_a_file_of_format_1_means_what_it_always_did(tmp_path):
    with zipfile.ZipFile(tmp_path / "old", "w") as archive:
        archive.writestr("model.json", FORMAT_1)
        arrays = {"weights": np.eye(2, 8), "offsets": [0.5, 0], "known": np.zeros((1, 6))}
        for name, array in arrays.items():
            archive.writestr(f"arrays/{name}.npy", npy(array))
    model = load_model(tmp_path / "old")
    verdict = model.classify(Window(0, 0, 2, np.array([[1, 3, 4, 1, 0, 1, 2, 4]]), model.tbof))
    assert verdict.probabilities["sham"] == pytest.approx(1 / (1 + np.exp(0.75**0.5 - 1)))
    assert (verdict.label, verdict.novelty) == ("sham", pytest.approx(1))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.cagewatch: No such file"):
        load_model(tmp_path / "nothing.cagewatch")


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_or_garbled_file_is_damaged(seed, model_path):
    whole = model_path.read_bytes()
    at = Random(seed).randrange(100, len(whole) - 500)
    for content in (whole[:at], whole[:at] + bytes(100) + whole[at + 100 :]):
        model_path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_model(model_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade cagewatch"),
        ({"kind": "oracle"}, "of the kind 'oracle'"),
        ({"tbof": {"distance_bins": 3}}, "do not fit"),
        ({"classes": ["a", "b", "c"]}, "do not fit"),
        ({"reach": 0}, "out of range"),
        ({"arrays": {"offsets": [0, np.nan]}}, "out of range"),
        ({"arrays": {"offsets": [Homemade(), 0]}}, "allow_pickle=False"),
    ],
)
def test_an_unusable_model_is_refused_with_the_reason(change, message, model_path):
    rewrite(model_path, **change)
    with pytest.raises(InputError, match=message):
        load_model(model_path)
