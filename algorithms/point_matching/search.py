"""The loop: propose seeds, check them, grow the best, and go on until a rival would have shown."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.point_matching import repeats
from tiepoint.algorithms.point_matching.cloud import Cloud, as_points
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.findings import Findings, lands_on
from tiepoint.algorithms.point_matching.growth import POOL, Growth
from tiepoint.algorithms.point_matching.ladder import Ladder
from tiepoint.algorithms.point_matching.local_check import FIRST_RING, check_locally
from tiepoint.algorithms.point_matching.seeds import Batch
from tiepoint.algorithms.progress import Progress

_ENOUGH_MAPS = 4  # to show that a scene is ambiguous
_CONFIRMATIONS = 8
_ROOM_FOR_A_COPY = 1.25  # times the points in the overlap
_CLUTTERED = 0.5  # share with partners, below which true constellations come in clumps
_MOST_CLUMPED = 2.5
_HANDICAP = 3.0
_LOOSEST, _LOOSE_SLACK = 3, 8e-4  # a rival's seeds: so many times the map's variance, and so much
_BLURRED = 0.002  # variance in squared spacings, at which half of them fail the local check


class Search:
    def __init__(self, a: Cloud, b: Cloud, progress: Progress) -> None:
        self._a, self._b, self._progress = a, b, progress
        self.findings = Findings(a, b)
        self._found = self.findings.proven
        self._confirmations = 0
        if len(a) <= POOL:
            a.tabulate(FIRST_RING)

    def try_until_found(self, batches: Iterator[Batch], most: int = 1) -> None:
        """Stop after the first batch that proves any new maps, of which `most` are wanted."""
        before = len(self._found)
        self._try_until(lambda: len(self._found) > before, batches, most)

    def climb(self, ladder: Ladder) -> None:
        self._try_until(self._a_rival_would_have_shown, ladder.lower())
        self._try_until(lambda: bool(self._found), ladder.stretched())
        self._try_until(self._need_not_go_deep, ladder.deep())
        if len(self._found) >= _ENOUGH_MAPS:  # of a lattice's maps, offer those that overlap most
            self.try_until_found(ladder.outline(), _ENOUGH_MAPS)

    def look_for_repeats(self) -> None:
        """Try the best map shifted, turned and mirrored: a lattice, a copy or a symmetry."""
        if not self._found:
            return
        best = max(self._found, key=lambda growth: len(growth.rows))
        self._try(repeats.anywhere(best, self._a, self._b), _ENOUGH_MAPS)
        if len(self._found) > 1:
            self._try(repeats.next_door(best, self._a, self._b), 2)

    def _try_until(
        self, done: Callable[[], bool], batches: Iterator[Batch], most: int = _ENOUGH_MAPS
    ) -> None:
        while not done() and (batch := next(batches, None)):
            self._try(batch, most)

    def _try(self, batch: Batch, most: int) -> None:
        excluded: list[Growth] = []
        for _ in range(most):
            self._progress("Looking for rival maps" if self._found else "Matching positions")
            for growth in self._found:
                if len(batch.seeds) and growth not in excluded:
                    batch = self._without(growth, batch)
                    excluded.append(growth)
            if not any(map(self.findings.try_start, check_locally(batch, self._b))):
                return

    def _without(self, growth: Growth, batch: Batch) -> Batch:
        """The seeds that could lead to a rival of this map. Those that confirm it are counted."""
        seeds = batch.seeds
        is_constellation = len(seeds.members) == SIZE
        if is_constellation:
            seeds = seeds[seeds.variance * seeds.density < _LOOSEST * growth.noise + _LOOSE_SLACK]
        probes = seeds.members if is_constellation else batch.a.rings(seeds.members[0], 4).T
        targets = as_points(seeds.at(batch.a.z[probes] - batch.a.z[probes[0]]))
        agree = np.asarray(lands_on(growth, self._a.points[probes], targets, seeds.density).all(0))
        self._confirmations += is_constellation * int(agree.sum())
        # The rival of a clear map is clear too, so its seeds can afford a handicap.
        clarity = min(-growth.log_false_alarms / len(growth.rows) * growth.share, 1) / len(
            self._found
        )
        return replace(batch, seeds=replace(seeds, score=seeds.score - _HANDICAP * clarity)[~agree])

    def _a_rival_would_have_shown(self) -> bool:
        return len(self._found) >= _ENOUGH_MAPS or (
            bool(self._found) and self._confirmations >= self._confirmations_needed(self._found[0])
        )

    def _need_not_go_deep(self) -> bool:
        """The deep rungs see through clutter, not noise, and are wasted on a clean map."""
        if len(self._found) != 1:
            return bool(self._found)
        only = self._found[0]
        return only.noise > _BLURRED or only.share > _CLUTTERED or self._a_rival_would_have_shown()

    def _confirmations_needed(self, growth: Growth) -> float:
        """How many constellations must agree with a map for a rival to have had some too."""
        is_inside = np.zeros(len(self._a), bool)
        is_inside[growth.inside] = True
        overlap = len(self._a) * is_inside[self._a.shuffled[:POOL]].mean()
        smaller, larger = sorted((len(self._a), len(self._b)))
        needed = _CONFIRMATIONS * min(max(_CLUTTERED / growth.share, 1) ** 2, _MOST_CLUMPED)
        if overlap < smaller / 2:  # two fields that merely meet are seldom symmetric
            return needed / 2
        has_room_for_a_copy = larger > _ROOM_FOR_A_COPY * overlap
        return needed * (1.5 + growth.noise / _BLURRED) if has_room_for_a_copy else needed
