"""What one pass of the matcher is asked to do."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.known_pairs import PairHints
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.progress import Progress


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
    def known(self) -> PairHints | None:
        pairs = self.options.known_pairs
        return PairHints(pairs, self.a, self.b) if len(pairs) else None
