"""The loop: propose seeds, check them, grow the best, and go on until a rival would have shown."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.model_choice import squared_lengths
from tiepoint.algorithms.point_matching import repeats
from tiepoint.algorithms.point_matching.cloud import Cloud, as_points
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.growth import POOL, Growth
from tiepoint.algorithms.point_matching.ladder import Batch, Ladder
from tiepoint.algorithms.point_matching.repairs import grow_and_repair, join
from tiepoint.algorithms.point_matching.rounds import Start
from tiepoint.algorithms.point_matching.seeds import check_locally
from tiepoint.algorithms.progress import Progress

_CONFIRMATIONS = 5
_ROOM_FOR_A_COPY = 1.25
_CLUTTERED = 0.75  # share with partners
_BLURRED = 0.002  # variance in squared spacings
_MAPS_PER_BATCH = 4
_NOISIER, _NOISE_ALLOWED = 6, 0.006  # a rival's variance: so many times the map's, and so much
_ABOUT_AS_GOOD = 7.0  # log false alarms
_HARD_TO_PROVE = 10  # points
_PLAUSIBLE = 3.0  # log false alarms
_SAME = 0.3  # squared spacings within which two maps put a point in the same place


class Search:
    """Collects the distinct, proven maps between two clouds in `found`."""

    def __init__(self, a: Cloud, b: Cloud, progress: Progress) -> None:
        self.a, self.b, self._progress = a, b, progress
        self.found: list[Growth] = []
        self._closest: Growth | None = None
        self._confirmations = 0

    def climb(self, ladder: Ladder) -> None:
        """Go up until a map is found, and on until a rival as good would have shown too."""
        for batch in ladder.lower():
            self.try_batch(batch)
            if self._a_rival_would_have_shown():
                return
        if not self.found:
            self.try_until_found(ladder.stretched())
        deep = ladder.deep()
        while not self.found or (
            self._has_room_for_a_copy() and not self._a_rival_would_have_shown()
        ):
            if (next_batch := next(deep, None)) is None:
                return
            self.try_batch(next_batch)

    def _a_rival_would_have_shown(self) -> bool:
        """Whether the maps found have had so many seeds that one as good would have had some."""
        if not self.found:
            return False
        first, needed = self.found[0], float(_CONFIRMATIONS)
        if self._has_room_for_a_copy():
            # Noisy seeds often fail the local check, and among clutter seeds come in clumps.
            needed *= 2 * (1 + first.noise / _BLURRED) * max(_CLUTTERED / first.share, 1) ** 2
        return self._confirmations >= needed or len(self.found) >= _MAPS_PER_BATCH

    def _has_room_for_a_copy(self) -> bool:
        """Whether one set lies mostly within the other, which has enough left over to repeat it."""
        is_inside = np.zeros(len(self.a), bool)
        is_inside[self.found[0].inside] = True
        covered = len(self.a) * float(is_inside[self.a.shuffled[:POOL]].mean())
        smaller, larger = sorted((len(self.a), len(self.b)))
        return len(self.found) == 1 and smaller / 2 < covered < larger / _ROOM_FOR_A_COPY

    def look_for_repeats(self) -> None:
        """Try the best map shifted, turned and mirrored: a lattice, a copy or a symmetry."""
        if not self.found:
            return
        best = max(self.found, key=lambda growth: len(growth.rows))
        self.try_batch(repeats.anywhere(best, self.a, self.b))
        if len(self.found) > 1:
            self.try_batch(repeats.next_door(best, self.a, self.b), 2)
        # A rival need not be proven: it is enough that chance explains it about as badly.
        closest, least = self._closest, min(growth.log_false_alarms for growth in self.found)
        if closest and closest.log_false_alarms < min(least + _ABOUT_AS_GOOD, 0):
            self._add(closest)

    def near_misses(self) -> list[Growth]:
        """The best unproven map, if it is plausible and the sets are too small to expect more."""
        is_small = min(len(self.a), len(self.b)) < _HARD_TO_PROVE
        closest = self._closest
        return [closest] if is_small and closest and closest.log_false_alarms < _PLAUSIBLE else []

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
                batch = self._without(growth, batch)
                checked.append(growth)
            starts = check_locally(batch.seeds, batch.a, self.b, batch.share)
            if not any(self.try_start(start) for start in starts):
                return

    def _without(self, growth: Growth, batch: Batch) -> Batch:
        """The seeds that could lead to a rival of a map that is already found."""
        seeds = batch.seeds
        if not len(seeds):
            return batch
        is_constellation = len(seeds.members) == SIZE
        if is_constellation:
            seeds = seeds[seeds.variance * seeds.density < self._noisiest() / 2]
        probes = seeds.members if is_constellation else batch.a.rings(seeds.members[0], 4).T
        targets = as_points(seeds.at(batch.a.z[probes] - batch.a.z[probes[0]]))
        mapped = growth.at(self.a.points[probes.ravel()]).reshape(targets.shape)
        known = (squared_lengths(mapped - targets) * seeds.density < _SAME).all(0)
        self._confirmations += is_constellation * int(known.sum())
        return replace(batch, seeds=seeds[np.flatnonzero(~known)])

    def _noisiest(self) -> float:
        """The variance, in squared spacings, beyond which a map is no rival to those found."""
        return _NOISIER * max((g.noise for g in self.found), default=np.inf) + _NOISE_ALLOWED

    def try_start(self, start: Start) -> bool:
        """Grow it, and say whether that proved a new map."""
        if self._is_known(self.a.points[start.rows], start.predicted):
            return False
        growth = grow_and_repair(start, self.a, self.b, self._noisiest())
        if growth is None or not len(growth.rows):
            return False
        if not growth.is_proven:
            if self._closest is None or growth.log_false_alarms < self._closest.log_false_alarms:
                self._closest = growth
            return False
        return self._add(growth)

    def _add(self, growth: Growth) -> bool:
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


def _agrees(growth: Growth, points: Floats, targets: Floats) -> bool:
    gaps = squared_lengths(growth.at(points) - targets) * growth.density
    return bool(np.count_nonzero(gaps < _SAME) > 0.75 * len(gaps))


def _share_pairs(first: Growth, second: Growth) -> bool:
    """Whether they are one map, grown twice. Distinct maps share at most a line of pairs."""
    _, i, j = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    return bool(np.count_nonzero(first.partners[i] == second.partners[j]) > max(len(i) / 2, 3))
