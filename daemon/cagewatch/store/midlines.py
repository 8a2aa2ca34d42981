"""A worm's midline in one cell of the store. `docs/store.md` describes the bytes."""

import sqlite3
from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np

from cagewatch.store.database import columns_of
from cagewatch.store.layout import WORMS

PARTS = {"midline_px": (100, (-1, 2)), "widths_px": (10, (-1,)), "midline_cm": (100_000, (-1, 2))}
"""In their order in the cell, with the stored steps to a unit and the shape. Both are part of the format."""


def packed(animal: Mapping[str, Any]) -> bytes:
    """From a worm of a position message. Along a smooth body, second differences are small numbers."""
    parts = []
    for name, (steps, _) in PARTS.items():
        if animal.get(name):
            whole = np.rint(np.multiply(animal[name], steps)).astype(np.int64)
            whole[1:] -= whole[:-1].copy()
            whole[2:] -= whole[1:-1].copy()
            parts.append(whole.T.ravel().tolist())
    cell: bytes = msgpack.packb(parts)
    return cell


def unpacked(cell: bytes) -> dict[str, list[Any]]:
    """The parts that it has, which is none for a worm without a place."""
    parts = {}
    for (name, (steps, shape)), numbers in zip(PARTS.items(), msgpack.unpackb(cell), strict=False):
        whole = np.reshape(numbers, shape[::-1]).T
        whole[1:] = whole[1:].cumsum(axis=0)
        parts[name] = (whole.cumsum(axis=0) / steps).tolist()
    return parts


def next_numbers(database: sqlite3.Connection) -> dict[str, int]:
    """For each arena that has ever held worms, the lowest number that none has had."""
    if not columns_of(database, WORMS.name):  # An earlier release wrote it.
        return {}
    return dict(database.execute(f"SELECT arena, next_number FROM {WORMS.name}"))
