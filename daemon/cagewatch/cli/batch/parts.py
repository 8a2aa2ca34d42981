"""The folder beside the output, where finished videos wait until all are joined."""

import fcntl
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft, remove_drafts

LOCK, LEASE = "lock", "lease-{}"


class Part(NamedTuple):
    """One video's results. Its summary is written last, and only if a later run may use it."""

    folder: Path
    key: str
    ending: str

    @property
    def tracks(self) -> Path:
        return self.folder / f"{self.key}{self.ending}"

    @property
    def events(self) -> Path:
        return self.folder / f"{self.key}.jsonl"

    @property
    def summary(self) -> Path:
        return self.folder / f"{self.key}.txt"

    def finished(self, with_events: bool) -> bool:
        return self.summary.exists() and self.tracks.exists() and (self.events.exists() or not with_events)

    def finish(self, summary: str) -> None:
        with Draft(self.summary) as draft:
            draft.path.write_text(summary, encoding="utf-8", errors="replace")
            draft.publish()


def folder_beside(output: Path) -> Path:
    output = output.resolve()
    return output.with_name(f".{output.name}.cagewatch-parts")


@contextmanager
def leasing(folder: Path) -> Iterator[Path]:
    """Takes the folder for one run. Workers work only while the file that it yields exists."""
    folder.mkdir(exist_ok=True)
    with (folder / LOCK).open("a") as lock:
        with suppress(OSError):  # Some clusters' file systems have no locks. Then the later run takes over.
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"{folder}: another `cagewatch track` is at work in it. Stop that, or choose another -o."
                ) from None
        for old in folder.glob(LEASE.format("*")):
            old.unlink()
        remove_drafts(folder)
        (lease := folder / LEASE.format(uuid.uuid4().hex)).touch()
        try:
            yield lease
        finally:
            lease.unlink(missing_ok=True)


def holds_finished(folder: Path) -> bool:
    return any(folder.glob(Part(folder, "*", "").summary.name))


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
