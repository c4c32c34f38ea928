"""Running jobs on an executor so that no failure, not even a dead worker, stops the rest."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    wait,
)
from contextlib import AbstractContextManager

from tiepoint.batch.folder import BatchJob
from tiepoint.batch.plan import ERROR, BatchStopped, Row

Executors = Callable[[int], AbstractContextManager[tuple[Executor, int]]]
"""Given a number of jobs, opens an executor and says how many it runs at once."""
Outcomes = Generator[Row | None, None, None]

_HEARTBEAT = 0.1  # seconds
_CRASHED = "The process that matched this file crashed, perhaps for lack of memory."


def run_jobs(
    work: Callable[[BatchJob], Row], jobs: Iterable[BatchJob], executors: Executors
) -> Outcomes:
    """Rows as they finish, with None in between, so that the caller can stop at any time."""
    waiting = deque(jobs)
    while waiting:
        suspects: list[BatchJob] = []
        yield from _until_broken(work, waiting, suspects, executors)
        # A dead worker fails every job under way. Only running each alone shows whose fault it was.
        for job in suspects:
            crashed: list[BatchJob] = []
            yield from _until_broken(work, deque([job]), crashed, executors)
            if crashed:
                yield Row(job.path, ERROR, _CRASHED)


def _until_broken(
    work: Callable[[BatchJob], Row],
    waiting: deque[BatchJob],
    lost: list[BatchJob],
    executors: Executors,
) -> Outcomes:
    """Takes jobs from `waiting`, and puts into `lost` those under way when the executor broke."""
    running: dict[Future[Row], BatchJob] = {}
    with executors(len(waiting)) as (executor, at_once):
        while running or (waiting and not lost):
            while waiting and not lost and len(running) <= at_once:  # one spare: no worker idles
                job = waiting.popleft()
                try:
                    running[executor.submit(work, job)] = job
                except BrokenExecutor:
                    lost.append(job)
            yield None
            for future in wait(running, _HEARTBEAT, FIRST_COMPLETED).done:
                job = running.pop(future)
                try:
                    row = future.result()
                except BrokenExecutor:
                    lost.append(job)
                    continue
                except (BatchStopped, CancelledError):
                    raise
                except Exception as error:
                    row = Row(job.path, ERROR, f"Matching failed unexpectedly: {error!r}")
                yield row
