"""What one pass of the matcher is asked to do."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.known_pairs import PairHints
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.progress import Progress

ROOM_FOR_A_COPY = 1.25  # times as many points


class Effort(IntEnum):
    """How far down the schedule to go before giving up."""

    QUICK = 1
    """Up to about half the points without partners."""
    NORMAL = 2
    """Up to about two thirds, and steep tilts."""
    FULL = 3


@dataclass(frozen=True, eq=False)
class PointTask:
    a: PointSet
    b: PointSet
    options: Options
    effort: Effort
    guess: Floats | None
    progress: Progress

    @cached_property
    def is_reversed(self) -> bool:
        """Whether B is sought in A. The sets decide, so that A to B and B to A are one search.

        The smaller is sought if the other has room for a copy, as rivals are found among the
        partners. Otherwise the larger is, which gives more seeds. Positions break a tie. Hints are
        followed in the direction that they are given in.
        """
        if self.known or self.guess is not None:
            return False
        a, b = ((len(side.cloud), side.cloud.points[:1].tolist()) for side in (self.a, self.b))
        is_lopsided = max(a[0], b[0]) > ROOM_FOR_A_COPY * min(a[0], b[0])
        return b < a if is_lopsided else b > a

    @cached_property
    def as_searched(self) -> "PointTask":
        return replace(self, a=self.b, b=self.a) if self.is_reversed else self

    @cached_property
    def known(self) -> PairHints | None:
        pairs = self.options.known_pairs
        return PairHints(pairs, self.a, self.b) if len(pairs) else None
