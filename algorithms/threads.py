"""Keeping linear algebra on one thread."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products: between them, BLAS threads spin on cores that other work needs."""
    with _libraries(has_scipy="scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries(has_scipy: bool) -> ThreadpoolController:
    """Finding them takes milliseconds. SciPy loads late, and brings a BLAS of its own."""
    return ThreadpoolController()
