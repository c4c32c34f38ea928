"""Pairs that a person clicked, and what they say for or against a map."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, rms_length, squared_lengths
from tiepoint.algorithms.fitting import pairs_needed
from tiepoint.algorithms.matrices import jacobian
from tiepoint.algorithms.model_choice import choose_model
from tiepoint.algorithms.point_matching.growth import PointHypothesis
from tiepoint.algorithms.point_matching.point_set import PointSet

ROUGH = 0.1  # share of B's typical radius by which a click or a guess may be off
PLAINLY = 3  # times as far from one map as from another, by which clicks choose between them
_HIT = 0.1  # squared spacings; a click that is farther off might mean the next point
_ALIKE = 0.1  # relative difference between two Jacobians of one size


class PairHints:
    """One or more pairs: k×2d rows in the caller's units. `at_a` and `at_b` are the clouds'."""

    def __init__(self, pairs: Floats, a: PointSet, b: PointSet) -> None:
        self._a, self._b = a, b
        from_a, from_b = np.hsplit(pairs, 2)
        self.at_a, self.at_b = a.to_cloud(from_a), b.to_cloud(from_b)
        # The map that the pairs alone would give: a shift for one, a similarity for two.
        model, self.plain_map = choose_model(from_a, from_b)
        self.check_each_other = len(pairs) > pairs_needed(model, a.dimensions)

    def rms(self, hypothesis: PointHypothesis) -> float:
        return rms_length(hypothesis.at(self.at_a) - self.at_b)

    def allow(self, hypothesis: PointHypothesis) -> bool:
        return self.rms(hypothesis) < max(ROUGH, 0.5 * self._b.cloud.spacing)

    def prefer(self, hypothesis: PointHypothesis, other: PointHypothesis) -> bool:
        """Whether the pairs are precise enough to tell the first map from the second."""
        apart = rms_length(hypothesis.at(self.at_a) - other.at(self.at_a))
        return apart > max(PLAINLY * self.rms(hypothesis), 0.5 * hypothesis.density**-0.5)

    def suggest(self, hypothesis: PointHypothesis) -> bool:
        """Whether the map hits every pair, and rotates and shears as the plain one does."""
        if squared_lengths(hypothesis.at(self.at_a) - self.at_b).max() * hypothesis.density > _HIT:
            return False
        centre = self.at_a.mean(0, keepdims=True)
        plain = jacobian(self.plain_map, self._a.from_cloud(centre))
        found, plain = (m / np.linalg.norm(m) for m in (hypothesis.jacobian(centre), plain))
        return bool(np.linalg.norm(found - plain) < _ALIKE)
