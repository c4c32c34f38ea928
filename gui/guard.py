"""Keeps an error in a method that Qt calls from taking the whole process down."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def guarded(override: Callable[P, R]) -> Callable[P, R]:
    """For an override of a Qt method that does real work.

    Python 3.11 builds an exception from C only when something catches it, and PySide 6.12 crashes
    on one that is not yet built. Once caught here, it goes on to be reported like any other.
    """

    @wraps(override)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return override(*arguments, **keywords)
        except Exception:
            raise

    return call
