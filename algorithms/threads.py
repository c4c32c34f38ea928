"""Keeping linear algebra on one thread."""

import sys
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small products: between them, BLAS threads spin on cores that other work needs."""
    libraries = _libraries(has_scipy="scipy.linalg" in sys.modules)
    limit: AbstractContextManager[object] = libraries.limit(limits=1, user_api="blas")
    return limit


@cache
def _libraries(has_scipy: bool) -> ThreadpoolController:
    """Finding them takes milliseconds. SciPy loads late, and brings a BLAS of its own."""
    return ThreadpoolController()
