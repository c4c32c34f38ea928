"""The loop: propose seeds, check them, grow the best, and go on until a rival would have shown."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.model_choice import squared_lengths
from tiepoint.algorithms.point_matching import guesses
from tiepoint.algorithms.point_matching.cloud import Cloud, as_points
from tiepoint.algorithms.point_matching.growth import Growth
from tiepoint.algorithms.point_matching.ladder import Batch, Ladder
from tiepoint.algorithms.point_matching.repairs import grow_and_repair, join
from tiepoint.algorithms.point_matching.rounds import Start
from tiepoint.algorithms.point_matching.seeds import check_locally
from tiepoint.algorithms.progress import Progress

_CONFIRMATIONS = 8  # seeds of a map found, by when a rival as good would have had some too
_MAPS_PER_BATCH = 4
_NOISIER, _NOISE_ALLOWED = 6, 0.006  # a rival's variance: so many times the map's, and so much
_SAME = 0.3  # squared spacings within which two maps put a point in the same place
_SHORT_SHIFTS, _FAR_SHIFTS = 5, 2000


class Search:
    """Collects the distinct, proven maps between two clouds in `found`."""

    def __init__(self, a: Cloud, b: Cloud, progress: Progress) -> None:
        self.a, self.b, self._progress = a, b, progress
        self.found: list[Growth] = []
        self.closest: Growth | None = None
        """The best map that fell short of a proof."""
        self._confirmations = 0

    def climb(self, ladder: Ladder) -> None:
        for batch in ladder.lower():
            self.try_batch(batch)
            if self._confirmations >= _CONFIRMATIONS or len(self.found) >= _MAPS_PER_BATCH:
                return
        if self.found:
            return
        for batch in ladder.upper():
            self.try_batch(batch)
            if self.found:
                return

    def look_for_repeats(self) -> None:
        """Try the best map shifted, turned and mirrored: a lattice, a copy or a symmetry."""
        if self.found:
            best = max(self.found, key=lambda growth: len(growth.rows))
            self.try_batch(_repeats(best, self.a, self.b), _MAPS_PER_BATCH)

    def try_until_found(self, batches: Iterator[Batch], most: int = 1) -> None:
        before = len(self.found)
        for batch in batches:
            self.try_batch(batch, most)
            if len(self.found) > before:
                return

    def try_batch(self, batch: Batch, most: int = _MAPS_PER_BATCH) -> None:
        checked: list[Growth] = []
        for _ in range(most):
            self._progress("Looking for rival maps" if self.found else "Matching positions")
            for growth in [growth for growth in self.found if growth not in checked]:
                known = self._belongs_to(growth, batch)
                if len(batch.seeds.members) > 3:  # a constellation, rather than a guess
                    self._confirmations += int(known.sum())
                batch = replace(batch, seeds=batch.seeds[~known])
                checked.append(growth)
            for start in check_locally(batch.seeds, batch.a, batch.b, batch.share):
                rows = start.rows if batch.rows_a is None else batch.rows_a[start.rows]
                if self.try_start(replace(start, rows=rows)):
                    break
            else:
                return

    def try_start(self, start: Start) -> bool:
        """Grow it, and say whether that proved a new map."""
        if self._is_known(self.a.points[start.rows], start.predicted):
            return False
        noise = max((other.variance * other.density for other in self.found), default=np.inf)
        growth = grow_and_repair(start, self.a, self.b, _NOISIER * noise + _NOISE_ALLOWED)
        if growth is None or not len(growth.rows):
            return False
        if not growth.is_proven:
            if self.closest is None or growth.log_false_alarms < self.closest.log_false_alarms:
                self.closest = growth
            return False
        for i, other in enumerate(self.found):
            if _share_pairs(growth, other):
                self.found[i] = min(growth, other, key=lambda g: g.log_false_alarms)
                return False
            if whole := join(growth, other, self.a, self.b):
                self.found[i] = whole
                return True
        self.found.append(growth)
        return True

    def _is_known(self, points: Floats, targets: Floats) -> bool:
        return any(_agrees(growth, points, targets) for growth in self.found)

    def _belongs_to(self, growth: Growth, batch: Batch) -> Mask:
        """Which seeds put their centre and its nearest neighbours where the map does."""
        seeds = batch.seeds
        ring = batch.a.rings(seeds.members[0], 4).T
        targets = as_points(seeds.at(batch.a.z[ring] - batch.a.z[ring[0]]))
        points = self.a.points[ring if batch.rows_a is None else batch.rows_a[ring]]
        mapped = growth.at(points.reshape(-1, 2)).reshape(points.shape)
        return np.asarray((squared_lengths(mapped - targets) * seeds.density < _SAME).all(0))


def _agrees(growth: Growth, points: Floats, targets: Floats) -> bool:
    gaps = squared_lengths(growth.at(points) - targets) * growth.density
    return bool(np.count_nonzero(gaps < _SAME) > 0.75 * len(gaps))


def _share_pairs(first: Growth, second: Growth) -> bool:
    """Whether they are one map, grown twice. Distinct maps share at most a line of pairs."""
    _, i, j = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    return bool(np.count_nonzero(first.partners[i] == second.partners[j]) > max(len(i) / 2, 3))


def _repeats(growth: Growth, a: Cloud, b: Cloud) -> Batch:
    anchors = growth.rows[
        np.linspace(0, len(growth.rows) - 1, 2 + int(3 / growth.share)).astype(int)
    ]
    images, linear = growth.at(a.points[anchors]), growth.slopes(a.points[anchors])
    share = growth.share * 0.8
    partners = b.nearest(images, _FAR_SHIFTS)
    shifted = guesses.with_linear(a, b, anchors, partners, linear, 0.02)
    # Of a lattice's many shifts, the shortest are the ones that a known pair must rule out.
    ranks = np.tile(np.arange(partners.shape[1]), len(anchors))
    shifted = replace(shifted, score=np.where(ranks < _SHORT_SHIFTS, 2, 0).astype(np.float32))
    turned = guesses.by_outline(a, b, (growth.rows, growth.partners), 4, 16, 0.03)
    return Batch(shifted + turned, share, a, b)
