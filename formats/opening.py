"""Opening a user's file, with every failure turned into a message that names it."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import webencodings

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.suffixes import ZIPPED_SUFFIXES

MAX_TEXT_BYTES = 2 * 2**30


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Guard a library's parser, which may raise anything at all on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in this computer's memory.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        raise InputError(f"{path} is a damaged or incomplete {kind} file: {error}") from error


def first_bytes(path: Path) -> bytes:
    """Enough of the file to tell what kind it is."""
    with reading(path, "input"), _unzipped(path) as file:
        start = file.read(512)
    if not start:
        raise InputError(f"{path} is empty.")
    return start


def read_bytes(path: Path) -> bytes:
    """Of a text file."""
    with reading(path, "text"), _unzipped(path) as file:
        if file.seek(0, os.SEEK_END) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 30} GB for text.")
        file.seek(0)
        return file.read()


def _unzipped(path: Path) -> BufferedIOBase:
    """Archives hand out their catalogues in gzip."""
    return gzip.open(path) if path.name.lower().endswith(ZIPPED_SUFFIXES) else path.open("rb")


def read_text(path: Path) -> str:
    with reading(path, "text"):
        text, _ = webencodings.decode(read_bytes(path), "utf-8")
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if "\0" in text:
        raise InputError(f"{path} is not text, nor any other kind of file that Tiepoint reads.")
    return text
