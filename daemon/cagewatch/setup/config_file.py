"""A config file whose arenas are being edited: reads it, tries changes, and writes them."""

import hashlib
import os
import shutil
import threading
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from cagewatch.config import Config, load_config, parse_config
from cagewatch.config.loading import MAX_BYTES
from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.setup.edits import DrawnArena, drawn_in, edited

BOM = "\ufeff"


class LoadedFile(NamedTuple):
    text: str
    config: Config
    arenas: list[DrawnArena]
    version: str
    """It changes with the file. It is no hash of the text, against which a password could be guessed."""


class ConfigFile:
    """The file need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writing = threading.Lock()

    def read(self) -> LoadedFile:
        stamp, text, config = self._stamp(), "", Config()
        if stamp:
            config, text = load_config(self.path), self.path.read_bytes().decode()
        arenas = drawn_in(config)
        return LoadedFile(text, config, arenas, hashlib.sha256(repr((stamp, arenas)).encode()).hexdigest())

    def tried(self, version: str, arenas: Sequence[DrawnArena]) -> tuple[str, Config]:
        """The text and the config that these arenas would give. Raises InputError with every mistake."""
        loaded = self._unchanged(version)
        body = loaded.text.removeprefix(BOM)
        try:
            text = edited(body, loaded.arenas, arenas)
            table = tomllib.loads(text)
        except (TOMLKitError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"{self.path.name}: this cannot be written: {error}. Undo it.") from None
        if len(text.encode()) > MAX_BYTES - len(BOM.encode()):
            raise InputError(f"{self.path.name}: it would be over {MAX_BYTES:,} bytes. Draw fewer corners.")
        config = parse_config(table, self.path.name, self.path.absolute().parent)
        return loaded.text.removesuffix(body) + text, config

    def write(self, version: str, text: str) -> None:
        with self._writing, Draft(self.path) as draft:
            try:
                if draft.target.exists():
                    draft.target.open("r+b").close()  # Replacing would get round its being read-only.
                    stat = draft.target.stat()
                    os.chown(draft.path, stat.st_uid, stat.st_gid)
                    shutil.copystat(draft.target, draft.path)
                draft.path.write_bytes(text.encode())
                self._unchanged(version)
                draft.publish()
            except OSError as error:
                raise InputError(
                    f"{self.path}: {error.strerror}. Run this as the file's owner, with leave to write it."
                ) from None

    def _unchanged(self, version: str) -> LoadedFile:
        loaded = self.read()
        if loaded.version != version:
            raise InputError(
                f"{self.path.name}: it has changed since this page read it, so it is left as it is. "
                "Load the page again, and repeat your changes."
            )
        return loaded

    def _stamp(self) -> tuple[int, ...]:
        try:
            stat = self.path.stat()
        except FileNotFoundError:
            return ()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}. Check the path and its permissions.") from None
        return stat.st_ino, stat.st_size, stat.st_mtime_ns
