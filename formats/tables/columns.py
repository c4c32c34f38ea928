"""A table's columns as a person names and chooses them, and the error that asks for a choice."""

import re
from collections.abc import Iterable
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.units import unit_named

Columns = tuple[str, ...]
"""A choice of x, y and perhaps z: names, or numbers from 1. A unit may follow, as in “X [px]”."""


class UnknownColumns(InputError):
    """The header does not say which columns are x and y. `names` are those to choose from."""

    def __init__(self, path: Path, names: tuple[str, ...], cause: str) -> None:
        listed = ", ".join(names[:20]) + ", …" * (len(names) > 20)
        super().__init__(f"{path}: {cause}. Choose x and y from: {listed}.")
        self.path, self.names = path, names


def column_names(header: Iterable[str]) -> tuple[str, ...]:
    """What to call the columns in front of a person, where the header may leave names empty."""
    return tuple(name or f"column {number}" for number, name in enumerate(header, 1))


def split_name(name: str) -> tuple[str, str]:
    """The letters and digits of a column's name, and its unit: “X [nm]” gives x and nm."""
    words = re.findall(r"[^\s_./()\[\]-]+", name)
    unit = unit_named(words[-1]) if len(words) > 1 else None
    if unit is not None:
        words.pop()
    else:
        words = re.findall(r"[^\W_]+", re.sub(r"\[.*\]|\(.*\)", "", name))
    return "".join(words).casefold(), unit or ""
