import json
import shutil
from pathlib import Path

import numpy as np

from cagewatch.formats.midlines import MIDLINE_COLUMNS, midline_lists
from cagewatch.store.midlines import packed, unpacked
from cagewatch.store.writing import Store
from cagewatch.values import Midline


def body(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-50, 5000, 2) + rng.normal(0, 10 ** rng.uniform(-1, 2), (25, 2)).cumsum(axis=0)
    lists = midline_lists(Midline(0, points, rng.uniform(0, 40, 25), points / 77 if seed % 2 else None))
    return {name: each for name, each in zip(MIDLINE_COLUMNS, lists, strict=True) if each}


def test_packing_loses_nothing():
    for seed in range(100):
        assert unpacked(packed(body(seed))) == body(seed)
    assert unpacked(packed({"midline_px": None})) == {}


def test_the_bytes_are_those_of_the_format():
    worm = {"midline_px": [[1.0, 0.5], [1.1, 0.5], [1.21, 0.49]], "widths_px": [0.1, 0.3, 0.2]}
    assert packed(worm) == bytes.fromhex("92 96 640a01 3200ff 93 0102fd")


def test_worms_join_the_rodents_in_a_store_from_before_there_were_any(tmp_path, export, position):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "data")
    before = export(folder)
    assert not before[0].keys() & {"midline", *MIDLINE_COLUMNS}
    plate = position(0, "plate", animals=2, start=1_798_881_000) | {"species": "worm"}
    plate["animals"][1] |= {"animal": 41, **body(1)}
    with Store.open(folder, "third") as store:
        store.add_positions([plate])
        store.flush(60)
        unsealed = export(folder)
    *rodents, lost, worm = rows = export(folder)
    assert rows == unsealed
    assert rodents == [row | dict.fromkeys(MIDLINE_COLUMNS, "") for row in before]
    assert (lost["midline_px"], {name: json.loads(worm[name]) for name in MIDLINE_COLUMNS}) == ("[]", body(1))
    assert export(folder, "--arena", "cage") == before
    with Store.open(folder, "fourth") as store:
        assert store.next_numbers == {"plate": 42}
