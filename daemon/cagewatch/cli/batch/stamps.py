"""Tells whether a video, a job or the program is still the same, and the same on another machine."""

import hashlib
import io
import os
import pickle
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

import cagewatch

LIBRARIES = (
    *("cagewatch", "av", "filterpy", "numpy", "opencv-python-headless"),
    *("pyarrow", "scikit-learn", "scipy", "shapely"),
)
"""Those that decide what is in a part."""


class Fingerprint(NamedTuple):
    """Of a file, or of a folder's images. It costs no reading, as an archive may hold terabytes."""

    exact: str
    """With the time of the last change of any kind, which no program can set back."""
    rough: str
    """What every machine sees alike, however it has mounted the files."""


def files_of(path: str | Path) -> list[Path]:
    """A folder's images, or else the file itself."""
    if os.path.isdir(path):
        from cagewatch.capture.image_folder import is_image

        with suppress(OSError):
            return [Path(path, name) for name in sorted(filter(is_image, os.listdir(path)))]
    return [Path(path)]


def stamp(path: str | Path) -> Fingerprint:
    exact, rough = hashlib.sha256(), hashlib.sha256()
    for file in files_of(path):
        with suppress(OSError):  # Opening the video says what is wrong with it.
            stat = file.stat()
            exact.update(ascii((file.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
            rough.update(ascii((file.name, stat.st_size, int(stat.st_mtime))).encode())
    return Fingerprint(exact.hexdigest(), rough.hexdigest())


@cache
def program() -> frozenset[str]:
    """Versions, and a digest of the source, which may change while the version stays."""
    source = hashlib.sha256()
    for file in sorted(Path(cagewatch.__file__).parent.rglob("*.py")):
        source.update(file.read_bytes())
    versions = (f"{name} {each.version}" for name in LIBRARIES for each in distributions(name=name))
    return frozenset([*versions, f"cagewatch source {source.hexdigest()[:12]}"])


class _ByValue(pickle.Pickler):
    def persistent_id(self, value: object) -> object:
        return sorted(value) if isinstance(value, set | frozenset) else None  # Their order varies.


def digest(*values: object) -> str:
    """Equal settings give the same in every process."""
    pickler = _ByValue(pickled := io.BytesIO())
    pickler.fast = True  # Leaves out which of the values are one object.
    pickler.dump(values)
    return hashlib.sha256(pickled.getvalue()).hexdigest()[:32]
