"""Where assignments are carried out: on this machine's cores, or on a dask cluster."""

import logging
import os
import pickle
import pkgutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from operator import call
from typing import Any, Protocol

from cagewatch.cli.batch.assignments import Assignment, Outcome
from cagewatch.cli.batch.carrier import carry, killed
from cagewatch.errors import InputError, needing
from cagewatch.runtime import allow_pandas

AHEAD = 2  # Assignments for each thread of a cluster, so that none waits for the next to arrive.
RECOUNT_S = 1  # Between looks at how many workers there are.
CLOSING_S = 2  # A scheduler that has gone must not hold up the end.
LEAST_ANSWER_S = 10  # A scheduler that is there may be busy for this long.


class Pool(Protocol):
    def room(self) -> int:
        """How many assignments it takes at once. Raises InputError when there is no point in waiting."""

    def submit(self, assignment: Assignment) -> Future[Any]: ...

    def outcome(self, assignment: Assignment, future: Future[Any]) -> Outcome | None:
        """Of a future that is done. None if the assignment was lost on the way, and must be given again."""

    def close(self) -> None: ...


class Cores:
    def __init__(self, jobs: int) -> None:
        self._jobs = min(jobs, os.cpu_count() or 1)
        self._threads = ThreadPoolExecutor(self._jobs)

    def room(self) -> int:
        return self._jobs

    def submit(self, assignment: Assignment) -> Future[Outcome]:
        return self._threads.submit(carry, pickle.dumps(assignment))

    def outcome(self, assignment: Assignment, future: Future[Outcome]) -> Outcome:
        return future.result()

    def close(self) -> None:
        """End the lease first, or this waits for the videos that are under way."""
        self._threads.shutdown(cancel_futures=True)


class Cluster:
    """Uses only the workers' threads and the network: videos and parts go through the file system."""

    def __init__(self, address: str, jobs: int | None, wait_s: float) -> None:
        allow_pandas()  # Or dask warns that the workers have other libraries.
        with needing("cluster"):
            import distributed
        for name in ("distributed", "distributed.client"):  # They would repeat our errors with tracebacks.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address, self._jobs, self._wait_s = address, jobs, wait_s
        self._answer_s = max(wait_s, LEAST_ANSWER_S)
        self._dask: Any = distributed
        if not address:  # Dask would start a cluster of its own.
            raise InputError("--cluster is empty. Give the scheduler's address, as tcp://HOST:PORT.")
        try:
            self._client = self._dask.Client(address, timeout=self._answer_s, set_as_default=False)
        except Exception as error:  # Of many types: for an address, a name, a certificate or a time-out.
            raise InputError(
                f"{address}: no dask scheduler answers there: {str(error).rstrip('.') or repr(error)}. Check "
                "the address, that `dask scheduler` runs, and for tls:// the certificates in dask's config."
            ) from None
        self._threads: int | None = None
        self._counted_s, self._manned_s = -float("inf"), time.monotonic()

    def room(self) -> int:
        if (now_s := time.monotonic()) - self._counted_s >= RECOUNT_S:
            with self._connected():
                threads = self._client.nthreads(callback_timeout=self._answer_s)
            count, self._counted_s = sum(threads.values()), now_s
            if not count and self._threads != 0:
                print(f"Waiting up to {self._wait_s} s for a worker.", file=sys.stderr)
            self._threads = count
            if self._threads:
                self._manned_s = now_s
            elif now_s - self._manned_s >= self._wait_s:
                raise InputError(
                    f"{self._address}: the scheduler has had no worker for {self._wait_s} s. Start some with "
                    f"`dask worker {self._address}`, or give them longer with --wait."
                )
        room = AHEAD * (self._threads or 1)  # Assignments that wait make an adaptive cluster start workers.
        return min(room, self._jobs or room)

    def submit(self, assignment: Assignment) -> Future[Any]:
        """Its result is dask's own future, which `concurrent.futures.wait` would not take."""
        from dask.task_spec import Task

        # By name, so that a worker without cagewatch reports that, and does not die of unpickling.
        function = Task(None, pkgutil.resolve_name, f"{carry.__module__}:{carry.__name__}")
        future: Future[Any] = Future()
        with self._connected():
            task = self._client.submit(call, function, pickle.dumps(assignment), pure=False)
            task.add_done_callback(future.set_result)
        return future

    def outcome(self, assignment: Assignment, future: Future[Any]) -> Outcome | None:
        task = future.result()
        try:
            outcome: Outcome = task.result(timeout=LEAST_ANSWER_S)
            return outcome
        except self._dask.KilledWorker:
            return killed(assignment.video)
        except Exception as error:
            if task.status != "error":  # With its worker, or with the scheduler, which `room` then finds.
                return None
            remedy = "Install the same version of cagewatch there as here."
            return Outcome("unfit", f"a worker of {self._address} cannot track: {error!r}. {remedy}")

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=CLOSING_S)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # Dask has no one error for a client that has lost its scheduler.
            raise InputError(f"{self._address}: the scheduler no longer answers. Start it again.") from None
