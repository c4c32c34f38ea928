"""Handing the memory of closed work back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc keeps what each job's thread has freed, which adds up to hundreds of megabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
