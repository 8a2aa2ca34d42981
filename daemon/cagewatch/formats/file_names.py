"""A file's name as text. On disk it may be any bytes, which JSON and UTF-8 cannot hold."""

import os
from pathlib import Path


def legible(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")
