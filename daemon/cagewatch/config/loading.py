"""Reads a config and words its mistakes."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cagewatch.config.root import Config
from cagewatch.errors import InputError

MAX_BYTES = 1_000_000
UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
DECIMAL_COMMA = r"[+-]?\d+,\d+"
IN_TOML_WORDS = {
    "missing": "this is missing; add it",
    "int_type": "write a whole number, without quotes",
    "float_type": "write a number, without quotes",
    "tuple_type": "write a list in square brackets",
    **dict.fromkeys(("dict_type", "model_type", "dataclass_type"), "write a table of keys and values"),
}


def load_config(path: Path) -> Config:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over {MAX_BYTES:,} bytes, so not a config. Give a TOML file.")
        table = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+), column", str(error))
        comma = place and re.search(rf"=\s*({DECIMAL_COMMA})", text.split("\n")[int(place[1]) - 1])
        remedy = f"{_with_point(comma[1])}." if comma else "Correct that line."
        raise InputError(f"{path}: not valid TOML: {error}. {remedy}") from None
    return parse_config(table, origin=str(path), folder=path.absolute().parent)


def parse_config(table: Mapping[str, Any], origin: str = "settings", folder: Path = Path()) -> Config:
    """Validate a config as TOML gives it. InputError lists every mistake, one on each line."""
    table = _in_our_case(table, Config)
    cameras = table.get("cameras", {})
    context = {"folder": folder, "cameras": list(cameras) if isinstance(cameras, dict) else None}
    try:
        return Config.model_validate(table, context=context)
    except ValidationError as error:
        raise InputError("\n".join(f"{origin}: {_worded(mistake)}" for mistake in error.errors())) from None


def _worded(mistake: ErrorDetails) -> str:
    place = [part for part in mistake["loc"] if part != "[key]"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).removeprefix(".")
    if mistake["type"] in UNKNOWN_KEY:
        known = [*_fields(reduce(_below, place[:-1], Config))]
        if str(place[-1]).lower() in known:
            return f"{key}: {str(place[-1]).lower()} is given twice. Delete one."
        close = difflib.get_close_matches(str(place[-1]).lower(), known, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"The keys here are: {', '.join(known)}."
        return f"{key}: unknown key. {advice}"
    if isinstance(given := mistake["input"], str) and re.fullmatch(DECIMAL_COMMA, given):
        if mistake["type"] in ("float_type", "float_parsing"):
            return f"{key}: {_with_point(given)}, without quotes."
    elif mistake["type"] == "too_long" and isinstance(given, list) and {*map(type, given)} == {int}:
        return f"{key}: {mistake['msg']}. If it has a decimal comma, write a point."
    text = IN_TOML_WORDS.get(mistake["type"], mistake["msg"].removeprefix("Value error, "))
    return f"{key}: {text.rstrip('.')}." if key else f"{text}."


def _with_point(number: str) -> str:
    return f"{number} has a decimal comma; write {number.replace(',', '.')}"


def _in_our_case(value: Any, annotation: Any) -> Any:
    """Our keys and choices may have any letter case. The names that users give keep theirs."""
    if isinstance(value, Mapping):
        fields, table = _fields(annotation), {}
        for key, inner in value.items():
            if (ours := str(key).lower()) in fields and ours not in value and ours not in table:
                key = ours
            table[key] = _in_our_case(inner, _below(annotation, key))
        return table
    if isinstance(value, list):
        return [_in_our_case(inner, _below(annotation, at)) for at, inner in enumerate(value)]
    choices = [
        choice for kind in _kinds(annotation) if get_origin(kind) is Literal for choice in get_args(kind)
    ]
    return value.lower() if isinstance(value, str) and value.lower() in choices else value


def _kinds(annotation: Any) -> list[Any]:
    """The plain types that an annotation allows."""
    if get_origin(annotation) is Annotated:
        return _kinds(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _kinds(member)]
    return [annotation]


def _fields(annotation: Any) -> dict[str, Any]:
    """The keys of a table of ours, with their types."""
    for kind in _kinds(annotation):
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return {name: field.annotation for name, field in kind.model_fields.items()}
        if dataclasses.is_dataclass(kind):
            return get_type_hints(kind)
    return {}


def _below(annotation: Any, step: str | int) -> Any:
    """The type of what a table has under a key, or a list at a place."""
    for kind in _kinds(annotation):
        if get_origin(kind) in (dict, tuple):
            return get_args(kind)[get_origin(kind) is dict]
    return _fields(annotation).get(str(step))
