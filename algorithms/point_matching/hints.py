"""What the caller knows already: pairs that a person clicked, or a rough map."""

from collections.abc import Iterator

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.fitting import pairs_needed
from tiepoint.algorithms.matrices import apply, jacobian
from tiepoint.algorithms.model_choice import choose_model
from tiepoint.algorithms.point_matching import guesses
from tiepoint.algorithms.point_matching.growth import Growth
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.seeds import Batch

_ROUGH = 0.1  # share of B's typical radius by which a click or a guess may miss
_PARTNERS = (12, 400)  # the fewest and the most that an anchor is tried with
_SLACK = 0.04  # share by which its linear part may be off
_ON_TARGET = 0.2  # squared spacings
_SHARE = 0.4  # of points with partners: people click when a problem is hard
_ANCHORS = 32
_PIVOT_CLICKS = 3
_PIVOTS = (3, 5)  # points tried around a click, in A and in B
_HIT = 0.1  # squared spacings; a click that misses by more might mean the next point
_SAME_TURN = 0.1  # relative difference between two linear maps of one size


class Clicks:
    """One or more known pairs, in the clouds' coordinates."""

    def __init__(self, known_pairs: Floats, a: PointSet, b: PointSet) -> None:
        self._a, self._b = a, b
        self.at_a, self.at_b = a.to_cloud(known_pairs[:, :2]), b.to_cloud(known_pairs[:, 2:])
        # The map that the clicks alone would give: a shift for one, a similarity for two.
        model, self._plain = choose_model(known_pairs[:, :2], known_pairs[:, 2:])
        self.check_each_other = len(known_pairs) > pairs_needed(model)

    def along_plain_map(self) -> Iterator[Batch]:
        anchors = self._a.cloud.nearest(self.at_a, 1 + _ANCHORS // len(self.at_a)).T.ravel()
        return near_map(self._plain, self._a, self._b, anchors[:_ANCHORS])

    def pivoting(self) -> Iterator[Batch]:
        """Any map through one click, in case the others are missing or wrong."""
        a, b = self._a.cloud, self._b.cloud
        near_a, near_b = a.nearest(self.at_a, _PIVOTS[0]), b.nearest(self.at_b, _PIVOTS[1])
        for anchors, partners in zip(near_a[:_PIVOT_CLICKS], near_b, strict=False):
            yield Batch(guesses.about_pivots(a, b, anchors[:1], partners[:1]), _SHARE, a)
            yield Batch(guesses.about_pivots(a, b, anchors, partners), _SHARE, a)

    def miss(self, growth: Growth) -> float:
        """The RMS distance between where a map puts the clicks and where the person did."""
        return _rms(growth.at(self.at_a) - self.at_b)

    def allow(self, growth: Growth) -> bool:
        return self.miss(growth) < max(_ROUGH, 0.5 * self._b.cloud.spacing)

    def prefer(self, growth: Growth, other: Growth) -> bool:
        """Whether the clicks are precise enough to tell the first map from the second."""
        apart = _rms(growth.at(self.at_a) - other.at(self.at_a))
        return apart > max(3 * self.miss(growth), 0.5 * growth.density**-0.5)

    def suggest(self, growth: Growth) -> bool:
        """Whether the map hits every click, and turns and shears as the plain one does."""
        if squared_lengths(growth.at(self.at_a) - self.at_b).max() * growth.density > _HIT:
            return False
        centre = self.at_a.mean(0, keepdims=True)
        plain = jacobian(self._plain, self._a.from_cloud(centre))
        found, plain = (m / np.linalg.norm(m) for m in (growth.slopes(centre), plain))
        return bool(np.linalg.norm(found - plain) < _SAME_TURN)


def near_guess(matrix: Floats, a: PointSet, b: PointSet) -> Iterator[Batch]:
    """Seeds close to a rough map, from the points that it puts most surely inside B."""
    rows = a.strongest(30 * _ANCHORS)
    images = b.to_cloud(apply(matrix, a.from_cloud(a.cloud.points[rows])))
    inside = (images >= b.cloud.tree.mins) & (images <= b.cloud.tree.maxes)
    return near_map(matrix, a, b, rows[inside.all(1)][:_ANCHORS])


def near_map(matrix: Floats, a: PointSet, b: PointSet, anchors: Indices) -> Iterator[Batch]:
    """Seeds for the anchors: first with partners on target, then with all that are in reach."""
    positions = a.from_cloud(a.cloud.points[anchors])
    images = b.to_cloud(apply(matrix, positions))
    if not len(anchors) or not np.isfinite(images).all():
        return
    linear = jacobian(matrix, positions) * (a.size / b.size)
    in_reach = int(np.clip(np.pi * (_ROUGH / b.cloud.spacing) ** 2, *_PARTNERS))
    partners = b.cloud.nearest(images, in_reach)
    seeds = guesses.with_linear(a.cloud, b.cloud, anchors, partners, linear, _SLACK)
    misses = squared_lengths(b.cloud.points[partners] - images[:, None]).ravel()
    on_target = misses * seeds.density < _ON_TARGET
    yield Batch(seeds[on_target], _SHARE, a.cloud)
    yield Batch(seeds[~on_target], _SHARE, a.cloud)


def _rms(gaps: Floats) -> float:
    return float(np.sqrt(squared_lengths(gaps).mean()))
