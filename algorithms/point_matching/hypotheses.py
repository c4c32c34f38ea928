"""The distinct maps that a search has verified so far."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.point_matching.bending import ElasticHypothesis, bent, join_bent
from tiepoint.algorithms.point_matching.em import PointPrediction
from tiepoint.algorithms.point_matching.growth import PointHypothesis, best_of
from tiepoint.algorithms.point_matching.repairs import (
    PROMISING,
    SPARSE,
    grow_and_repair,
    join,
    narrowed,
)
from tiepoint.algorithms.point_matching.task import PointTask

_NOISIER, _NOISE_ALLOWED = 6, 0.006  # a rival's variance in squared spacings: a factor, and more
_LEEWAY = 2  # times a known map's variance, at which a rival is tried again
_MOSTLY = 0.75
_HARD_TO_VERIFY = 10  # points
_PLAUSIBLE = -1.3  # evidence
_ABOUT_AS_GOOD = 3.0  # difference in evidence


class PointHypotheses:
    def __init__(self, task: PointTask) -> None:
        self._task, self._a, self._b = task, task.a.cloud, task.b.cloud
        self.verified: list[PointHypothesis] = []
        self._runner_up: PointHypothesis | None = None

    @property
    def _noisiest(self) -> float:
        """The variance beyond which a map is no rival to the best one."""
        return _NOISIER * best_of(self.verified).noise + _NOISE_ALLOWED if self.verified else np.inf

    def verify(self, start: PointPrediction) -> bool:
        """Grow any proposer's prediction, and say whether that verified a new map."""
        points = self._a.points[start.rows]
        for known in self.verified:
            if known.puts(points, start.positions, known.density).mean() > _MOSTLY:
                return False
        # A bent rival looks noisy and weak until it is elastic too.
        is_bent = any(isinstance(known, ElasticHypothesis) for known in self.verified)
        grown = grow_and_repair(start, self._a, self._b, np.inf if is_bent else self._noisiest)
        if grown is None and (sharper := self._as_sharp_as_known(start)):
            grown = grow_and_repair(sharper, self._a, self._b, self._noisiest)
        if grown is None or not len(grown.rows):
            return False
        if not self._task.options.mirror and grown.is_mirrored:
            return False
        if grown.is_verified or is_bent:
            grown = bent(grown, self._task)
        if not grown.is_verified:
            self._runner_up = best_of([self._runner_up or grown, grown])
            return False
        is_new = self._add(grown)
        for blurred in [] if is_bent else [m for m in self.verified if m.noise > self._noisiest]:
            self._sharpen(blurred)
        return is_new

    def _sharpen(self, blurred: PointHypothesis) -> None:
        """False pairs can blur a true map, as a sharper rival shows. Grow it anew, as sharp."""
        if blurred in self.verified:
            self.verified.remove(blurred)
            self.verify(narrowed(blurred, self._a, _LEEWAY * best_of(self.verified).variance))

    def _as_sharp_as_known(self, start: PointPrediction) -> PointPrediction | None:
        """Among much clutter a wide gate keeps itself wide, and a sharp rival is given up on."""
        if not self.verified or (known := best_of(self.verified)).share >= SPARSE:
            return None
        factor = _LEEWAY * known.variance / float(start.variances.min())
        return replace(start, variances=start.variances * factor) if factor < 1 else None

    @property
    def has_near_miss(self) -> bool:
        """Whether another map came close to being verified, as a part of a rival would."""
        other = self._runner_up
        if other is None or other.evidence < -PROMISING:
            return False
        return not any(_share_pairs(other, known) for known in self.verified)

    def candidates(self) -> list[PointHypothesis]:
        """The maps for the verdict to weigh, which may include one with too little evidence.

        A rival need only be about as good as the best. And a handful of points may well be unable
        to verify a map that is right.
        """
        maps, extra = [m for m in self.verified if m.noise <= self._noisiest], self._runner_up
        if maps:
            least = max(best_of(maps).evidence - _ABOUT_AS_GOOD, 0)
        else:
            least = _PLAUSIBLE if min(len(self._a), len(self._b)) < _HARD_TO_VERIFY else np.inf
        if extra is None or extra.evidence <= least or any(_share_pairs(extra, m) for m in maps):
            return maps
        return [*maps, extra]

    def _add(self, new: PointHypothesis) -> bool:
        for i, other in enumerate(self.verified):
            if whole := join_bent(new, other, self._task):
                del self.verified[i]
                self._add(whole)
                return True
            if _share_pairs(new, other):
                self.verified[i] = _better_grown(other, new)
                return False
            if whole := join(new, other, self._a, self._b):
                self.verified[i] = whole
                return True
        self.verified.append(new)
        return True


def _better_grown(first: PointHypothesis, second: PointHypothesis) -> PointHypothesis:
    """Evidence favours a bend that stops short of the hard part, as its other pairs are sharper.

    In the plane, the pairs that go on may be chance.
    """
    are_bent = isinstance(first, ElasticHypothesis) and isinstance(second, ElasticHypothesis)
    if are_bent and len(first.centre) == 3:
        return max(first, second, key=lambda each: len(each.rows))
    return best_of([first, second])


def _share_pairs(first: PointHypothesis, second: PointHypothesis) -> bool:
    """Whether they are one map, grown twice. Distinct maps share a line or plane at most."""
    _, i, j = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    return bool(np.count_nonzero(first.partners[i] == second.partners[j]) > max(len(i) / 2, 3))
