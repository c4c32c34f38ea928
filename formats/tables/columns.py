"""A table's columns as a person names and chooses them, and the error that asks for a choice."""

from collections.abc import Iterable
from pathlib import Path

from tiepoint.algorithms.errors import InputError

Columns = tuple[str, str]
"""A user's choice of x and y: names, or numbers counted from 1."""


class UnknownColumns(InputError):
    """The header does not say which columns are x and y. `names` are those to choose from."""

    def __init__(self, path: Path, names: tuple[str, ...], cause: str) -> None:
        listed = ", ".join(names[:20]) + ", …" * (len(names) > 20)
        super().__init__(f"{path}: {cause}. Choose x and y from: {listed}.")
        self.path, self.names = path, names


def column_names(header: Iterable[str]) -> tuple[str, ...]:
    """What to call the columns in front of a person, where the header may leave names empty."""
    return tuple(name or f"column {number}" for number, name in enumerate(header, 1))
