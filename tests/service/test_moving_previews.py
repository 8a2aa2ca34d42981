import numpy as np
import pytest

from cagewatch import Animal, InputError, Observation, State
from cagewatch.config import parse_config
from cagewatch.service.picturing import Exposure, Plan, _body
from cagewatch.service.ring import Token

CAMERA = {"source": "simulated:healthy", "moving": True}


def test_a_moving_cameras_preview_has_animals_and_zones_in_the_frames_pixels():
    zones = {"nest": {"rectangle": [-90, 10, -60, 40]}}
    config = parse_config({"cameras": {"stage": CAMERA}, "arenas": {"cage": {"zones": zones}}})
    assert config.cameras["stage"].build().colour
    animal = Animal(0, -70, 30, -60, 30, -80, 30, 0, State.SEEN)
    to_first = np.array([[1, 0, -100], [0, 1, 5], [0, 0, 1.0]])
    seen = [Observation("cage", 0, (animal,))], [[None]], to_first
    [arena] = _body(Exposure("stage", [], Plan(config, "stage"), Token(0, 48, 64), np.empty(0), *seen))[
        "arenas"
    ]
    assert [arena["animals"][0][key] for key in ("x_px", "y_px", "nose_x_px")] == [30, 25, 40]
    assert {*map(tuple, arena["outline"])} == {(0, 0), (64, 0), (64, 48), (0, 48)}
    assert {*map(tuple, arena["zones"]["nest"])} == {(10, 5), (40, 5), (40, 35), (10, 35)}


def test_a_moving_camera_takes_no_lens():
    lens = {"straight_edges": [[[0, 0], [5, 1], [10, 0]]]}
    with pytest.raises(InputError, match=r"cameras\.stage: a lens cannot be corrected"):
        parse_config({"cameras": {"stage": CAMERA | {"lens": lens}}})
