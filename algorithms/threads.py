"""Keeping linear algebra on one thread."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small products: between them, BLAS threads spin on cores that other work needs."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit
