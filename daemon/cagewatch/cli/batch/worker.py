"""The process that tracks: it unpickles assignments from standard input, and outcomes leave on its output."""

import os
import pickle
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from cagewatch.cli.batch.assignments import Assignment, Outcome
from cagewatch.cli.batch.stamps import program, stamp
from cagewatch.errors import InputError
from cagewatch.runtime import hide_pandas, log_to_stderr, starting_up, use_one_thread

WATCH_S = 0.2  # So long at most does a worker outlast its command.
SHARE = "Workers must see the videos, the models and the output's folder at the same paths as this command."


def main(parent: int) -> None:
    use_one_thread()
    hide_pandas()
    log_to_stderr()
    outcomes = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not pass for an outcome.
    watching = False
    with suppress(EOFError, BrokenPipeError):
        while True:
            assignment: Assignment = pickle.load(sys.stdin.buffer)
            if reason := _unfit(assignment):
                outcome = Outcome("unfit", f"a worker on {socket.gethostname()} {reason}")
            else:
                if not watching:
                    watching = True
                    threading.Thread(
                        target=_watch, args=(parent, assignment.batch.lease), daemon=True
                    ).start()
                    with starting_up():
                        pickle.loads(assignment.batch.job)
                        import cagewatch.pipeline  # noqa: F401
                outcome = _outcome(assignment)
            pickle.dump(outcome, outcomes)
            outcomes.flush()
    os._exit(0)


def _watch(parent: int, lease: Path) -> None:
    """Nobody waits for the part once the parent has died or the command has ended, on whatever machine."""
    while os.getppid() == parent and os.path.exists(lease):
        time.sleep(WATCH_S)
    os._exit(0)


def _unfit(assignment: Assignment) -> str | None:
    if assignment.batch.program != program():
        its, ours = (
            ", ".join(sorted(one - other)) or "none"
            for one, other in [(program(), assignment.batch.program), (assignment.batch.program, program())]
        )
        return f"has another version: {its}, where this command has {ours}. Install the same on both."
    with suppress(OSError):  # Only relative paths need it, and those are then not found.
        os.chdir(assignment.batch.cwd)
    if not os.path.exists(assignment.batch.lease) or not os.access(assignment.part.folder, os.W_OK):
        return f"cannot write to {assignment.part.folder}. {SHARE}"
    for path, rough in assignment.needs.items():
        if stamp(path).rough != rough:
            return f"lacks {path}, or has another file there. {SHARE}"
    return None


def _outcome(assignment: Assignment) -> Outcome:
    from cagewatch.capture.source import scrubbed

    name = scrubbed(assignment.video)
    try:
        return _track(assignment)
    except InputError as error:
        named = str(error).startswith((name, str(Path(name))))
        return Outcome("failed", str(error) if named else f"{name}: {error}")
    except OSError as error:  # Readers report theirs as InputError, so the next video would fare no better.
        return Outcome(
            "unfit", f"{assignment.part.folder}: {error.strerror}. Make room, or choose another -o."
        )
    except Exception as error:
        return Outcome("failed", f"{name}: tracking stopped with {error!r}. Track it alone to see where.")


def _track(assignment: Assignment) -> Outcome:
    from cagewatch.cli.track_job import TrackJob
    from cagewatch.formats.results import Results, Targets

    job: TrackJob = pickle.loads(assignment.batch.job)
    if (part := assignment.part).finished(job.scored):  # By a worker that was lost before it could say so.
        return Outcome("whole", part.summary.read_text(encoding="utf-8"))
    part.summary.unlink(missing_ok=True)
    recording = job.open(assignment.video)
    with ExitStack() as stack:
        targets = Targets(part.tracks, part.events if job.scored else None, None)
        results = Results(targets, job.arenas, assignment.batch.several, stack)
        line = job.track(recording, job.pipeline(), results, bar=assignment.batch.bar)
        results.publish(partial=False)
    # A fault of the network can pass for damage, and a playlist's stamp says nothing of what it lists.
    if not recording.damage and recording.files():
        part.finish(line)
    return Outcome("damaged" if recording.damage else "whole", line)


if __name__ == "__main__":
    main(int(sys.argv[1]))
