"""Records whose fields are the columns of one table."""

from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Indices, Mask


class Rows:
    """The base of a dataclass whose fields are all arrays of one length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Indices | Mask) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(column.take(rows, 0) for column in vars(self).values()))

    def joined(self, *others: Self) -> Self:
        columns = zip(*(vars(each).values() for each in (self, *others)), strict=True)
        return type(self)(*map(np.concatenate, columns))
