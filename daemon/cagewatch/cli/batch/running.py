"""Has the videos tracked that have no part yet, and joins the parts in the order of the command line."""

import pickle
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from cagewatch.cli.batch.assignments import Assignment, Batch, Outcome
from cagewatch.cli.batch.parts import Part, discard, folder_beside, holds_finished, leasing
from cagewatch.cli.batch.pools import RECOUNT_S, Cluster, Cores, Pool
from cagewatch.cli.batch.stamps import Fingerprint, digest, program, stamp
from cagewatch.cli.track_job import TrackJob
from cagewatch.errors import InputError
from cagewatch.formats.joining import join_events, join_tracks
from cagewatch.formats.results import Targets, ending_of


class Planned(NamedTuple):
    assignment: Assignment
    stamps: dict[str, Fingerprint]
    """Of the video and the models, as they were when the part got its name."""


def track_batch(
    job: TrackJob,
    videos: Sequence[str],
    targets: Targets,
    jobs: int | None,
    cluster: str | None,
    wait_s: float,
) -> tuple[list[Path], bool]:
    """Returns the files that were written, and whether they are complete."""
    with ExitStack() as trial:  # What would fail after days, or for every video, fails now.
        targets.drafts(trial)
    if job.models():
        job.pipeline()
    with ExitStack() as stack:
        pool = Cores(jobs or 1) if cluster is None else Cluster(cluster, jobs, wait_s)
        stack.callback(pool.close)
        output = targets.tracks or targets.events
        folder = folder_beside(output) if output else Path(stack.enter_context(TemporaryDirectory()))
        lease = stack.enter_context(leasing(folder))
        bar = cluster is None and pool.room() == 1
        batch = Batch(lease, Path.cwd(), program(), pickle.dumps(job), len(videos) > 1, bar)
        whole = False
        try:
            plans = _plan(job, batch, videos, ending_of(targets.tracks) if targets.tracks else ".csv")
            faults = _track(pool, list(plans.values()), job.scored)
            tracked = [each for each in videos if each not in faults or faults[each].kind == "damaged"]
            if faults:
                _say(f"{len(faults)} of {len(plans)} videos are incomplete or missing from the result:")
                _say("\n".join(f"  {faults[video].line}" for video in plans if video in faults))
            if not tracked:
                raise InputError("no video could be tracked, so nothing was written.")
            written = _join(
                [plans[video].assignment.part for video in tracked], targets, folder, bool(faults)
            )
            whole = not faults
            return written, whole
        finally:
            lease.unlink(missing_ok=True)
            if whole or not output or not holds_finished(folder):
                pool.close()
                discard(folder)
            else:
                _say(f"Finished videos are kept in {folder}. The same command goes on from there.")


def _plan(job: TrackJob, batch: Batch, videos: Sequence[str], ending: str) -> dict[str, Planned]:
    """A part's name stands for all that its content depends on. A video named twice is tracked once."""
    models = {str(path): stamp(path) for path in job.models()}
    settings, plans = digest(job, batch.program, batch.several, ending), {}
    for video in dict.fromkeys(videos):
        stamps = {video: stamp(video), **models}
        part = Part(batch.lease.parent, digest(settings, stamps), ending)
        needs = {path: each.rough for path, each in stamps.items()}
        plans[video] = Planned(Assignment(batch, video, part, needs), stamps)
    return plans


def _track(pool: Pool, plans: Sequence[Planned], with_events: bool) -> dict[str, Outcome]:
    """Returns the outcomes of the videos that are not whole."""
    waiting = deque(plan for plan in plans if not plan.assignment.part.finished(with_events))
    if done := len(plans) - len(waiting):
        _say(f"{done} of {len(plans)} videos were finished by an earlier run.")
    faults = {}
    for number, (plan, outcome) in enumerate(_outcomes(pool, waiting), done + 1):
        video = plan.assignment.video
        changed = [path for path, before in plan.stamps.items() if stamp(path) != before]
        if changed:
            plan.assignment.part.summary.unlink(missing_ok=True)
        if changed == [video]:
            outcome = Outcome("failed", f"{video}: it changed during the run. Track it once it is complete.")
        elif changed:
            raise InputError(f"{changed[-1]}: the model changed during the run. Give the command again.")
        if outcome.kind == "unfit":
            raise InputError(outcome.line)
        if outcome.kind != "whole":
            faults[video] = outcome
        _say(f"{number}/{len(plans)} {outcome.line}")
    return faults


def _outcomes(pool: Pool, waiting: deque[Planned]) -> Iterator[tuple[Planned, Outcome]]:
    under_way: dict[Future[Any], Planned] = {}
    while waiting or under_way:
        for _ in range(min(pool.room() - len(under_way), len(waiting))):
            plan = waiting.popleft()
            under_way[pool.submit(plan.assignment)] = plan
        wait(under_way, RECOUNT_S, FIRST_COMPLETED)
        for future in [each for each in under_way if each.done()]:
            plan = under_way.pop(future)
            if outcome := pool.outcome(plan.assignment, future):
                yield plan, outcome
            else:
                waiting.appendleft(plan)


def _join(parts: Sequence[Part], targets: Targets, lock: Path, partial: bool) -> list[Path]:
    with ExitStack() as stack:
        tracks, events, _ = drafts = targets.drafts(stack, lock)
        join_tracks([part.tracks for part in parts], tracks)
        if events:
            join_events([part.events for part in parts], events)
        return [draft.publish(partial=partial) for draft in drafts if draft]


def _say(text: str) -> None:
    print(text, file=sys.stderr)
