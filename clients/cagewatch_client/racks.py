"""Where each daemon is, and the TOML file that lists several. `docs/racks.md` explains it."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cagewatch_client.keys import File

MAX_RACKS = 64  # Each takes about ten open files, of the 1,024 that a program is usually allowed.
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
FILES = ("server_key", "secret_key")


class Rack(NamedTuple):
    """A daemon. Only one that is given by its endpoint alone has no name."""

    name: str | None
    endpoint: str
    replay: str | None = None
    previews: str | None = None
    server_key: File | None = None
    secret_key: File | None = None


Daemons = str | Sequence[Rack]
"""The endpoint of one daemon, or several racks."""


def racks_of(
    daemons: Daemons,
    replay: str | None,
    previews: str | None,
    server_key: File | None,
    secret_key: File | None,
) -> list[Rack]:
    """With racks, `secret_key` takes the place of their own."""
    if isinstance(daemons, str):
        return [Rack(None, daemons, replay, previews, server_key, secret_key)]
    if replay or previews or server_key:
        raise ValueError(
            "replay, previews and the server's key differ from rack to rack. Give them for each."
        )
    _check(daemons)
    return [
        rack._replace(secret_key=secret_key) if secret_key and rack.server_key else rack for rack in daemons
    ]


def read_racks(path: File) -> list[Rack]:
    """Key files count from this file's folder. Every failure is a ValueError that names the file."""
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        sections, secret_key = table.pop("racks", None), table.pop("secret_key", None)
        if table or not isinstance(sections, dict):
            raise ValueError(
                "write a secret_key and a [racks.NAME] section for each daemon, and nothing else."
            )
        racks = [_rack(name, section, secret_key, Path(path).parent) for name, section in sections.items()]
        _check(racks)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ValueError(f"{path}: not valid TOML: {error}. Correct that place.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return racks


def _rack(name: str, section: object, secret_key: object, folder: Path) -> Rack:
    keys = Rack._fields[1:]
    if not isinstance(section, dict) or "endpoint" not in section or section.keys() - keys:
        raise ValueError(f"racks.{name}: give an endpoint, and no other keys than {', '.join(keys[1:])}.")
    if "server_key" in section and secret_key is not None:
        section = {"secret_key": secret_key, **section}
    for key, value in section.items():
        if not isinstance(value, str) or not value:
            raise ValueError(f"racks.{name}.{key}: give a text in quotes.")
    return Rack(name, **section | {key: folder / str(section[key]) for key in FILES if key in section})


def _check(racks: Sequence[Rack]) -> None:
    if not 0 < len(racks) <= MAX_RACKS:
        raise ValueError(f"there are {len(racks)} racks. Give from 1 to {MAX_RACKS}.")
    for at, rack in enumerate(racks):
        if not re.fullmatch(NAME, rack.name or "") and (rack.name, len(racks)) != (None, 1):
            raise ValueError(f"{rack.name!r}: give a rack a name of up to 64 of A-Z, a-z, 0-9, _, . and -.")
        for other in racks[:at]:
            if other.name == rack.name or other.endpoint == rack.endpoint:
                raise ValueError(
                    f"{other.name} and {rack.name} have one name or endpoint. Give each its own."
                )
