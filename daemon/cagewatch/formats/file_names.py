"""A file's name as text. On disk it may be any bytes, which JSON and UTF-8 cannot hold."""

import os
from pathlib import Path


def legible(path: Path | str) -> str:
    """With escapes, so that two names stay apart and a table that holds one can be read again."""
    return os.fsencode(path).decode(errors="backslashreplace")
