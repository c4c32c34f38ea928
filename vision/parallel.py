"""Independent pieces of OpenCV work, spread over the threads that OpenCV itself may use."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar, cast

import cv2

from tiepoint.algorithms.progress import Progress

Given = TypeVar("Given")
Made = TypeVar("Made")

_MOST_THREADS = 8
_REPORT_EVERY = 0.05  # seconds
_own = threading.local()


def in_parallel(
    work: Callable[[Given], Made], items: Iterable[Given], stage: str, progress: Progress
) -> list[Made]:
    """`work` on each item. `progress` is called on this thread; if it raises, no more is begun."""
    progress(stage)
    pool = _pool()
    jobs: list[Future[Made]] = []
    try:
        jobs.extend(pool.submit(work, item) for item in items)
        while wait(jobs, _REPORT_EVERY).not_done:
            progress(stage)
        return [job.result() for job in jobs]
    finally:
        for job in jobs:
            job.cancel()


def _pool() -> ThreadPoolExecutor:
    """The calling thread's own. It is kept, as new threads lose a millisecond on each job."""
    workers = min(max(1, cv2.getNumThreads()), _MOST_THREADS)
    if getattr(_own, "key", None) != (key := (workers, os.getpid())):  # a fork has no threads
        _own.key, _own.pool = key, ThreadPoolExecutor(workers)
    return cast(ThreadPoolExecutor, _own.pool)
