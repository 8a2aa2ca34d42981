"""A worm's body in the cells of the tracks table, as JSON. A worm without a place has `[]`, a rodent none."""

import json
from typing import Any

import numpy as np
from pydantic_core import to_json

from cagewatch.behavior.worms import CM_DECIMALS, PX_DECIMALS, WIDTH_DECIMALS
from cagewatch.values import Midline

MIDLINE_COLUMNS = ("midline_px", "widths_px", "midline_cm")

as_text = json.JSONEncoder(separators=(",", ":")).encode


def numbers_as_text(lists: list[Any]) -> str:
    """As `as_text` in a quarter of the time. The two differ only in where and how they write exponents."""
    text = to_json(lists).decode()
    return as_text(lists) if "e" in text or "0.0000" in text else text


def midline_lists(midline: Midline) -> tuple[list[Any], list[Any], list[Any] | None]:
    """In the order of MIDLINE_COLUMNS, rounded."""
    cm = (
        None
        if midline.points_cm is None
        else np.asarray(midline.points_cm, float).round(CM_DECIMALS).tolist()
    )
    points = np.asarray(midline.points_px, float).round(PX_DECIMALS).tolist()
    return points, np.asarray(midline.widths_px, float).round(WIDTH_DECIMALS).tolist(), cm


def midline_cells(midline: Midline | None) -> list[str | None]:
    if midline is None:
        return ["[]", "[]", None]
    return [None if each is None else numbers_as_text(each) for each in midline_lists(midline)]
