"""The loop: propose seeds, check them, grow the best, and go on until a rival would have shown."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from tiepoint.algorithms.point_matching import repeats
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.findings import Findings
from tiepoint.algorithms.point_matching.growth import POOL, Growth
from tiepoint.algorithms.point_matching.ladder import Ladder
from tiepoint.algorithms.point_matching.local_check import FIRST_RING, agree_with, check_locally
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
        self._confirmations = 0.0
        if len(a) <= POOL:
            a.tabulate(FIRST_RING)

    def try_until_found(self, batches: Iterator[Batch], most: int = 1) -> None:
        """Stop after the first batch that proves any new maps, of which `most` are wanted."""
        before = len(self._found)
        self._try_until(lambda: len(self._found) > before, batches, most)

    def climb(self, ladder: Ladder) -> None:
        self._try_until(self._a_rival_would_have_shown, ladder.lower())
        self._try_until(lambda: bool(self._found), chain(ladder.unturned(), ladder.stretched()))
        # The deep rungs cost ten times the rest: too dear for a mere check, unless a copy fits.
        if not self._found or self._has_room_for_a_copy(self._found[0]):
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
            if self._found and batch.a is not self._a:  # a stretched view, which only finds
                return
            for growth in self._found:
                if len(batch.seeds) and growth not in excluded:
                    batch = self._without(growth, batch)
                    excluded.append(growth)
            if not any(map(self.findings.try_start, check_locally(batch, self._b, self._found))):
                return

    def _without(self, growth: Growth, batch: Batch) -> Batch:
        """The seeds that could lead to a rival of this map. Those that confirm it are counted."""
        seeds = batch.seeds
        if len(seeds.members) == SIZE:  # a constellation's own fit shows its noise
            seeds = seeds[seeds.variance * seeds.density < _LOOSEST * growth.noise + _LOOSE_SLACK]
        agree = agree_with(growth, seeds, batch.a)
        self._confirmations += batch.say * int(agree.sum())
        # The rival of a clear map is clear too, so its seeds can afford a handicap.
        clarity = min(-growth.log_false_alarms / len(growth.rows) * growth.share, 1)
        clarity /= len(self._found)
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
        """How many seeds must agree with a map for a rival to have had some too."""
        needed = _CONFIRMATIONS * min(max(_CLUTTERED / growth.share, 1) ** 2, _MOST_CLUMPED)
        if self._has_room_for_a_copy(growth):
            return needed * (1.5 + growth.noise / _BLURRED)
        return needed / 2 if self._merely_meet(self._overlap(growth)) else needed

    def _has_room_for_a_copy(self, growth: Growth) -> bool:
        """Whether one set lies mostly within the other, which has enough left over to repeat it."""
        overlap, larger = self._overlap(growth), max(len(self._a), len(self._b))
        return not self._merely_meet(overlap) and larger > _ROOM_FOR_A_COPY * overlap

    def _merely_meet(self, overlap: float) -> bool:
        """Two fields that share only an edge or a corner are seldom symmetric."""
        return overlap < min(len(self._a), len(self._b)) / 2

    def _overlap(self, growth: Growth) -> float:
        """About how many points of A land among B's."""
        is_inside = np.zeros(len(self._a), bool)
        is_inside[growth.inside] = True
        return len(self._a) * float(is_inside[self._a.shuffled[:POOL]].mean())
