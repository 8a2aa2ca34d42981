"""Carries an assignment to a worker process. A local thread and a thread of dask do so alike.

A process apart keeps a decoder's crash from the other videos, and gives each thread a core.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path

from cagewatch.cli.batch.assignments import Assignment, Outcome

ATTEMPTS = 2  # Once, a worker may have been killed for another reason than its video.

_thread = threading.local()


class _Worker:
    """Lasts for a run, since starting costs as much as a thousand frames. It ends with its thread."""

    def __init__(self, lease: Path) -> None:
        command = [sys.executable, "-P", "-m", "cagewatch.cli.batch.worker", str(os.getpid())]
        # In a session of its own, Ctrl-C reaches the command alone.
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.lease, self.end = lease, weakref.finalize(self, _end, self.process)

    def ask(self, assignment: bytes) -> Outcome | None:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            self.process.stdin.write(assignment)
            self.process.stdin.flush()
            outcome: Outcome = pickle.load(self.process.stdout)
            return outcome
        return None


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def carry(pickled: bytes) -> Outcome:
    """The assignment is pickled so that a dask scheduler needs no cagewatch to pass it on."""
    assignment: Assignment = pickle.loads(pickled)
    for _ in range(ATTEMPTS):
        worker = getattr(_thread, "worker", None)
        if worker is None or worker.lease != assignment.batch.lease:
            worker = _thread.worker = _Worker(assignment.batch.lease)
        if outcome := worker.ask(pickled):
            return outcome
        worker.end()
        del _thread.worker
        if not os.path.exists(assignment.batch.lease):
            return Outcome(
                "unfit", f"{assignment.part.folder} was deleted, or taken over by another command."
            )
    return killed(assignment.video)


def killed(video: str) -> Outcome:
    cause = "it killed its worker each time, by a crash or by lack of memory"
    return Outcome("failed", f"{video}: {cause}. Encode it again, or give the workers more memory.")
