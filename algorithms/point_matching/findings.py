"""The distinct maps that a search has proven so far."""

import numpy as np

from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.growth import Growth, best_of
from tiepoint.algorithms.point_matching.repairs import grow_and_repair, join
from tiepoint.algorithms.point_matching.rounds import Start

# Variances are in squared spacings of B.
_NOISIER, _NOISE_ALLOWED = 6, 0.006  # a rival's variance: so many times the map's, and so much

_MOSTLY = 0.75
_HARD_TO_PROVE = 10  # points
_PLAUSIBLE = 3.0  # log false alarms
_ABOUT_AS_GOOD = 7.0  # difference in log false alarms


class Findings:
    def __init__(self, a: Cloud, b: Cloud) -> None:
        self._a, self._b = a, b
        self.proven: list[Growth] = []
        self._best_unproven: Growth | None = None

    @property
    def _noisiest(self) -> float:
        """The variance beyond which a map is no rival to the best one."""
        return _NOISIER * best_of(self.proven).noise + _NOISE_ALLOWED if self.proven else np.inf

    def try_start(self, start: Start) -> bool:
        """Grow it, and say whether that proved a new map."""
        points = self._a.points[start.rows]
        for growth in self.proven:
            if growth.puts(points, start.predicted, growth.density).mean() > _MOSTLY:
                return False
        grown = grow_and_repair(start, self._a, self._b, self._noisiest)
        if grown is None or not len(grown.rows):
            return False
        if grown.is_proven:
            return self._add(grown)
        self._best_unproven = best_of([self._best_unproven or grown, grown])
        return False

    def candidates(self) -> list[Growth]:
        """The maps for the verdict to weigh, which may include one that fell short of a proof.

        A rival need only be about as good as the best. And a handful of points may well be unable
        to prove a map that is right.
        """
        if self.proven:
            limit = min(best_of(self.proven).log_false_alarms + _ABOUT_AS_GOOD, 0)
        else:
            limit = _PLAUSIBLE if min(len(self._a), len(self._b)) < _HARD_TO_PROVE else -np.inf
        maps = [growth for growth in self.proven if growth.noise <= self._noisiest]
        extra = self._best_unproven
        if extra is None or extra.log_false_alarms >= limit:
            return maps
        return maps if any(_share_pairs(extra, growth) for growth in maps) else [*maps, extra]

    def _add(self, growth: Growth) -> bool:
        for i, other in enumerate(self.proven):
            if _share_pairs(growth, other):
                self.proven[i] = best_of([other, growth])
                return False
            if whole := join(growth, other, self._a, self._b):
                self.proven[i] = whole
                return True
        self.proven.append(growth)
        return True


def _share_pairs(first: Growth, second: Growth) -> bool:
    """Whether they are one map, grown twice. Distinct maps share at most a line of pairs."""
    _, i, j = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    return bool(np.count_nonzero(first.partners[i] == second.partners[j]) > max(len(i) / 2, 3))
