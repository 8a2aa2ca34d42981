"""The container of every kind of model: a zip of a JSON description and plain arrays. No pickle.

Arrays mean the same to every release of every library, so a model outlives those that trained it.
"""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cagewatch.errors import InputError
from cagewatch.values import Array

# Raise it when the layout, or what any kind's fields mean, changes; go on reading the old.
FORMAT_VERSION = 1
DESCRIPTION, ARRAYS = "model.json", "arrays/"
MAX_BYTES = 500_000_000  # Unpacked.

T = TypeVar("T")


class Contents(NamedTuple):
    kind: str
    description: Mapping[str, Any]
    arrays: Mapping[str, Array]


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Those whose names have the prefix, without it."""
    return {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {prefix + name: each for name, each in arrays.items()}


def pack(contents: Contents) -> bytes:
    description = {
        "format_version": FORMAT_VERSION,
        "kind": contents.kind,
        **contents.description,
        "saved": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {name: version(name) for name in ("cagewatch", "scikit-learn")},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(DESCRIPTION, json.dumps(description, indent=2, allow_nan=False))
        for name, array in contents.arrays.items():
            with archive.open(f"{ARRAYS}{name}.npy", "w") as file:
                np.save(file, array, allow_pickle=False)
    return packed.getvalue()


def read(path: Path | str, kinds: Mapping[str, Callable[[Contents], T]]) -> T:
    """Runs no code from the file. `kinds` make a model of the contents, and raise if they make no sense."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES // 10**6} MB")
            description = json.loads(archive.read(DESCRIPTION))
            if description["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"The model {path} has format {description['format_version']}, newer than the "
                    f"{FORMAT_VERSION} that this cagewatch reads. Upgrade cagewatch."
                )
            if (kind := description["kind"]) not in kinds:
                raise InputError(
                    f"The model {path} is of the kind {kind!r}, not {' or '.join(map(repr, kinds))}."
                    " Name another model, or upgrade cagewatch."
                )
            arrays = {
                Path(name).stem: np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name.startswith(ARRAYS) and name.endswith(".npy")
            }
        return kinds[kind](Contents(kind, description, arrays))
    except InputError:
        raise
    except Exception as error:  # A damaged file can fail anywhere in zipfile, zlib or NumPy.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(
            f"The model {path} is damaged, or is no cagewatch model ({cause}). Copy it again, or train anew."
        ) from error
