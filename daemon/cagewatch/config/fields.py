"""The base of every section, and the kinds of value that several of them take."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    def one_of(self, *keys: str, required: bool = False) -> None:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) > 1 or (required and not given):
            raise ValueError(f"give {'' if required else 'at most '}one of {', '.join(keys)}")


def beside_config(path: Path, info: ValidationInfo) -> Path:
    """A path in a file counts from that file's folder, so that it does not matter where the daemon starts."""
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character; remove it")
    return Path((info.context or {}).get("folder", ""), path)


def _name(text: str) -> str:
    # A slash would split a topic, and spreadsheets run a cell that starts with = + - or @.
    if not re.fullmatch(r"\w[\w .-]{0,63}", text):
        raise ValueError(
            "a name has up to 64 letters, digits, spaces, dots, hyphens or underscores, "
            "and starts with a letter or digit"
        )
    return text


Name = Annotated[str, AfterValidator(_name)]
ConfigPath = Annotated[Path, AfterValidator(beside_config)]
Count = Annotated[int, Field(strict=True, ge=1)]
Positive = Annotated[float, Field(strict=True, gt=0, le=1e9)]  # Far more would overflow the geometry.
Pixels = Annotated[float, Field(strict=True, ge=-100_000, le=100_000)]
Place = tuple[Pixels, Pixels]
