"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from cagewatch.errors import InputError

DRAFT = ".cagewatch-{}.part"
KEPT_FOLDERS = ("positions", "events")  # Of a data directory.


class Draft:
    """Write to `path`, then `publish`. A draft that was not published is deleted on leaving the block.

    Whoever holds a `lock` on the target always gets the same draft, and so replaces one that a kill left.
    """

    def __init__(self, target: Path, lock: Path | None = None) -> None:
        self.target = target.resolve()  # Through a link, replace the file and keep the link.
        if self.target.exists() and not self.target.is_file():
            raise InputError(f"{target}: not an ordinary file, so it cannot be written. Choose another name.")
        name = uuid.uuid5(uuid.NAMESPACE_URL, ascii((lock, self.target))) if lock else uuid.uuid4()
        self.path = self.target.with_name(DRAFT.format(name.hex))
        try:
            if lock:
                self.path.unlink(missing_ok=True)
            self.path.touch(exist_ok=False)
        except OSError as error:
            raise InputError(f"{target}: {error.strerror}. Choose a folder that you can write to.") from None

    def publish(self, *, partial: bool = False) -> Path:
        """Returns where the file went. A partial result goes beside a different one, never over it."""
        target = self.target
        while partial and target.exists() and not self._equals(target):
            target = target.with_name(f"partial-{target.name}")
        with self.path.open("r+b") as file:
            os.fsync(file)
        return self.path.replace(target)

    def _equals(self, other: Path) -> bool:
        import filecmp

        return filecmp.cmp(self.path, other, shallow=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.path.unlink(missing_ok=True)


def refuse_clashes(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise InputError(f"{output}: this is also an input or another output. Choose another name.")
        if any(output.resolve().is_relative_to(path / kept) for path in taken for kept in KEPT_FOLDERS):
            raise InputError(f"{output}: this would be written among the stored data. Choose another name.")
        taken.add(output.resolve())


def remove_drafts(folder: Path) -> None:
    """Delete what a killed process left in a folder where no other is writing."""
    for path in folder.glob(DRAFT.format("*")):
        path.unlink()
