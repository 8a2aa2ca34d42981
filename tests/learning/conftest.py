"""The demo's model, trained once."""

import pytest

from cagewatch.cli.demo_model import train_demo_model
from cagewatch.learning.model import load_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    train_demo_model(path := tmp_path_factory.mktemp("model") / "model.cagewatch")
    return load_model(path)


@pytest.fixture
def model_path(model, tmp_path):
    path = tmp_path / "model.cagewatch"
    path.write_bytes(model.to_bytes())
    return path
