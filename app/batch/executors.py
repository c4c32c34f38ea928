"""Where jobs run: in processes on this computer, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress

from tiepoint.algorithms.errors import InputError
from tiepoint.batch.plan import BatchStopped

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# Otherwise glibc returns each job's memory to the system, and the next job faults it in again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(128 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
_CONNECT_SECONDS = 10
_DASK_LOGS = ("distributed", "distributed.client")


@contextmanager
def local_executor(workers: int | None, jobs: int) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many jobs it runs at once. Leaving kills any job still running."""
    import loky  # unlike multiprocessing, it does not run the caller's script again in each worker

    cores = workers or loky.cpu_count()
    count = min(cores, jobs)
    executor = loky.ProcessPoolExecutor(
        count,
        env=dict.fromkeys(_THREAD_LIMITS, str(cores // count)) | _KEEP_MEMORY,
        initializer=_follow_parent,
        initargs=(os.getpid(),),
    )
    try:
        yield executor, count
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def cluster_executor(address: str, jobs: int) -> Iterator[tuple[Executor, int]]:
    """The same for a Dask scheduler, whose workers must see our files under the same paths."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask: install tiepoint[cluster].") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    # Dask logs a traceback for every call that fails.
    levels = {log: log.level for log in map(logging.getLogger, _DASK_LOGS)}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        # A cluster that starts workers on demand may have none yet, so it is offered every job.
        yield client.get_executor(pure=False), jobs
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError):
            raise
        raise BatchStopped(
            f"The Dask scheduler at {address} was lost. Run the same command again to resume."
        ) from error
    finally:
        with suppress(OSError):
            client.close(timeout=_CONNECT_SECONDS)
        for log, level in levels.items():
            log.setLevel(level)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl+C to the parent, and end if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
