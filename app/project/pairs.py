"""The list of pairs, as columns."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiepoint.algorithms.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Pairs:
    a: Floats = field(default_factory=lambda: np.empty((0, 2)))
    b: Floats = field(default_factory=lambda: np.empty((0, 2)))
    numbers: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """What a pair is called on screen. It stays the same when other pairs come and go."""
    enabled: Mask = field(default_factory=lambda: np.empty(0, bool))
    by_hand: Mask = field(default_factory=lambda: np.empty(0, bool))
    """Placed or moved by a person."""
    names: NDArray[np.object_] = field(default_factory=lambda: np.empty(0, object))
    imported: Mask = field(default_factory=lambda: np.empty(0, bool))
    """From a file, and not moved since."""
    outlier: Mask = field(default_factory=lambda: np.empty(0, bool))
    """Imported, and found to be false."""

    def __len__(self) -> int:
        return len(self.a)

    @property
    def positions(self) -> Floats:
        """k×4 rows of (xa, ya, xb, yb), or k×6 with z."""
        return np.hstack([self.a, self.b])

    @property
    def given(self) -> Mask:
        """The pairs that no search here found."""
        return np.asarray(self.by_hand | self.imported)

    @property
    def guides(self) -> Mask:
        """The pairs from which a search may start."""
        return np.asarray(self.given & self.enabled & ~self.outlier)

    @property
    def touched(self) -> Mask:
        """The pairs that carry a person's work."""
        return np.asarray(self.given | ~self.enabled | (self.names != ""))

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    def changed(self, rows: ArrayLike, **values: Any) -> Self:
        """A copy with new values in some rows of the named columns."""
        columns = {name: getattr(self, name).copy() for name in values}
        for name, column in columns.items():
            column[np.asarray(rows, np.intp)] = values[name]
        return replace(self, **columns)

    def extended(self, a: Floats, b: Floats, *, by_hand: bool, imported: bool = False) -> Self:
        count = len(a)
        added = {
            "a": a,
            "b": b,
            "numbers": self.numbers.max(initial=0) + 1 + np.arange(count),
            "enabled": np.ones(count, bool),
            "by_hand": np.full(count, by_hand),
            "names": np.full(count, "", object),
            "imported": np.full(count, imported),
            "outlier": np.zeros(count, bool),
        }
        joined = {name: np.concatenate([old, added[name]]) for name, old in self._columns().items()}
        return replace(self, **joined)

    def _columns(self) -> dict[str, Any]:
        return {column.name: getattr(self, column.name) for column in fields(self)}
