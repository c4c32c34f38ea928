"""The table with one line for each input."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from tiepoint.algorithms.matrices import with_z
from tiepoint.algorithms.reading import read_linear
from tiepoint.batch.plan import Row
from tiepoint.formats.tables.cells import as_text, csv_text

_READING = ("turn", "scale_x", "scale_y", "shear", "mirrored")


def summary_text(rows: Sequence[Row], folder: Path) -> str:
    size = max((len(row.matrix) for row in rows if row.matrix), default=3)
    entries = (f"m{row}{column}" for row in range(size) for column in range(size))
    header = ["input", "verdict", "pairs", "rms", "model", *_READING, *entries]
    lines = [_cells(row, folder, size) for row in rows]
    header += ["reason", "note", "result"]
    if any(row.offset for row in rows):
        header += ["offset_east", "offset_north"]
        lines = [[*line, *(row.offset or ("", ""))] for line, row in zip(lines, rows, strict=True)]
    return csv_text([header, *lines])


def tally(rows: Sequence[Row]) -> str:
    """Such as “98 reliable, 2 no-match”."""
    counts = Counter(row.verdict for row in rows).most_common()
    return ", ".join(f"{count} {verdict}" for verdict, count in counts)


def _cells(row: Row, folder: Path, size: int) -> list[object]:
    numbers: list[object] = [None] * (len(_READING) + size**2)
    if row.matrix is not None:
        reading = read_linear(np.array(row.linear))
        matrix = row.matrix if len(row.matrix) == size else with_z(np.array(row.matrix)).tolist()
        numbers = [*(getattr(reading, name) for name in _READING), *chain(*matrix)]
    result = row.result.relative_to(folder).as_posix() if row.result else ""
    name, *texts = map(as_text, (str(row.input), row.reason, row.note, result))
    return [name, row.verdict, row.pairs, row.rms, row.model, *numbers, *texts]
