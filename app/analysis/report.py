"""What every analysis gives a person: a summary, warnings, and a table to save."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import write_file
from tiepoint.formats.tables.numeric import NumericTable, numbers_content


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisReport:
    summary: Sequence[str]
    warnings: Sequence[str] = ()
    fields: dict[str, Any]
    """The whole result, under the names that the Python functions use."""
    table: NumericTable
    whole_columns: int = 0
    """How many of the table's first columns hold whole numbers."""

    def json_fields(self) -> dict[str, Any]:
        fields = {**self.fields, "warnings": self.warnings}
        return {name: np.asarray(value).tolist() for name, value in fields.items()}

    def save(self, path: Path, *, overwrite: bool, inputs: Sequence[Path]) -> None:
        content = numbers_content(path, self.table.names, self._cells(path))
        write_file(path, content, overwrite=overwrite, inputs=inputs)

    def _cells(self, path: Path) -> Floats:
        values, count = self.table.values, self.whole_columns
        if not count or path.suffix.lower() == ".npy":
            return values
        return np.hstack([values[:, :count].astype(int), values[:, count:]], dtype=object)


@contextmanager
def naming_files(**tables: NumericTable) -> Iterator[None]:
    """The estimators call their tables by a letter: tell the reader of an error which is which."""
    try:
        yield
    except InputError as error:
        named = ", ".join(f"{each.path} ({letter})" for letter, each in tables.items() if each.path)
        raise InputError(f"{named}: {error}" if named else str(error)) from error
