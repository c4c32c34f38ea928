"""Independent pieces of OpenCV work, spread over the threads that OpenCV itself may use."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import cv2

from tiepoint.algorithms.progress import Progress

Given = TypeVar("Given")
Made = TypeVar("Made")

_MOST_THREADS = 8
_REPORT_EVERY = 0.05  # seconds


def in_parallel(
    work: Callable[[Given], Made], items: Iterable[Given], stage: str, progress: Progress
) -> list[Made]:
    """`work` on each item. `progress` is called on this thread; if it raises, no more is begun."""
    pool = ThreadPoolExecutor(min(max(1, cv2.getNumThreads()), _MOST_THREADS))
    try:
        progress(stage)
        jobs = [pool.submit(work, item) for item in items]
        while wait(jobs, _REPORT_EVERY).not_done:
            progress(stage)
        return [job.result() for job in jobs]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
