"""JSON with a million rows, without stopping the interface thread for as long as that takes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from pydantic_core import to_json

_ROWS_AT_ONCE = 4096  # no other thread runs during one call of the encoder


def json_pieces(value: Any) -> Iterator[bytes]:
    """Arrays become lists, and what is not finite becomes null."""
    if isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield (b"," if index else b"{") + to_json(key) + b":"
            yield from json_pieces(item)
        yield b"}"
    elif isinstance(value, np.ndarray) and len(value):
        for start in range(0, len(value), _ROWS_AT_ONCE):
            yield (b"," if start else b"[") + _encoded(value[start : start + _ROWS_AT_ONCE])[1:-1]
        yield b"]"
    else:
        yield _encoded(value)


@contextmanager
def collector_paused() -> Iterator[None]:
    """While parsed rows are alive: walking them again and again takes longer than parsing them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _encoded(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())
