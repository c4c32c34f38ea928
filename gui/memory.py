"""Handing the memory of closed work back to the system, where the C library is glibc."""

import ctypes
import platform

from tiepoint.gui.workspace import Workspace

_M_ARENA_MAX = -8


def release_after_closing(workspace: Workspace) -> None:
    """Call it before any job runs, and after the parts that let go of closed work are made."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    # Otherwise each job's thread has a heap of its own, which keeps up to 64 MB of what it frees.
    libc.mallopt(_M_ARENA_MAX, 1)
    workspace.document.replaced.connect(
        lambda: workspace.jobs.run("release", lambda _: libc.malloc_trim(0), lambda _: None)
    )
