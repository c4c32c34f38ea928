"""Which row of its input each end of a pair is, and what the input calls that row."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import BALL, Floats, Indices
from tiepoint.formats.matchfiles.parts.common import all_pairs
from tiepoint.formats.records import Ground, Identifiers, Match, bounds_of
from tiepoint.formats.tables.labels import rows_of

_NUDGE = 2e-3  # of a table's extent: a point that was moved no further is still its row


@dataclass(frozen=True, eq=False)
class Ends:
    """One side of every pair, for an input that has rows."""

    side: str
    points: Floats
    """All the input's rows."""
    rows: Indices
    """For each pair; -1 where it was placed by hand on no row."""
    identifiers: Identifiers | None

    def columns(self, rows: Indices) -> dict[str, list[int | str | None]]:
        """The numbers and the IDs of those rows, under the names that exports give them."""
        listed = rows.tolist()
        columns = {f"row_{self.side}": [row if row >= 0 else None for row in listed]}
        if self.identifiers:
            values = self.identifiers.values
            columns[f"id_{self.side}"] = [values[row] if row >= 0 else None for row in listed]
        return columns


def ends_of(match: Match) -> list[Ends]:
    """Rows are told by position, so no edit of the pairs can put them out of step."""
    pairs, result, ends = all_pairs(match), match.result, []
    for side, whole, plane, given, listed, indices in (
        ("a", match.a, match.planes[0], pairs.a, result.points_a, result.pairs[:, 0]),
        ("b", match.b, match.planes[1], pairs.b, result.points_b, result.pairs[:, 1]),
    ):
        if isinstance(whole, Ground) or (source := rows_of(whole, plane)) is None:
            continue
        # Where several rows share a position, the search has said which one it meant.
        if match.listed is None and np.array_equal(listed, source.points, equal_nan=True):
            rows = indices
        elif source is not whole and source.strength is not None:
            size = float(np.median(source.strength)) / BALL[result.dimensions]
            rows = source.rows_at(given, size ** (1 / result.dimensions))  # in a label
        else:
            rows = source.rows_at(given, _NUDGE * np.ptp(bounds_of(source), axis=0).max())
        ends.append(Ends(side, source.points, rows, source.identify() if source.identify else None))
    return ends


def row_columns(sides: list[Ends]) -> dict[str, list[int | str | None]]:
    return {name: values for ends in sides for name, values in ends.columns(ends.rows).items()}
