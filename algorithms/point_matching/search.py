"""Verifying batches of seeds, and knowing when a rival to the map found would have shown."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.constellations import Catalogue, GroupKind, group_size
from tiepoint.algorithms.point_matching.growth import POOL, PointHypothesis
from tiepoint.algorithms.point_matching.hypotheses import PointHypotheses
from tiepoint.algorithms.point_matching.local_check import FIRST_RING, agree_with, check_locally
from tiepoint.algorithms.point_matching.seeds import SeedBatch
from tiepoint.algorithms.point_matching.task import ROOM_FOR_A_COPY, PointTask

ENOUGH_MAPS = 4  # to show that a scene is ambiguous
_CONFIRMATIONS = 8
_WARY = 8  # times as many
_CLUTTERED = 0.5  # share of inliers, below which true constellations come in clumps
_MOST_CLUMPED = 2.5
_HANDICAP = 3.0  # log likelihood ratio
_CLEAR = 0.43  # evidence for each point of the overlap, from which on a map is clear
_LOOSEST, _LOOSE_SLACK = 3, 8e-4  # a rival's seeds: so many times the map's variance, and so much
BLURRED = 0.002  # variance in squared spacings, at which half of them fail the local check


class PointSearch:
    """What one run through the schedule knows so far."""

    def __init__(self, task: PointTask) -> None:
        self.task, self.a, self.b = task, task.a.cloud, task.b.cloud
        self.hypotheses = PointHypotheses(task)
        self.found = self.hypotheses.verified
        self.new_maps = 0
        """How many the present stage has added."""
        self.catalogues: dict[tuple[Cloud, GroupKind, int], Catalogue] = {}
        self._confirmations = 0.0
        if len(self.a) <= POOL:
            self.a.tabulate(FIRST_RING)

    def verify(self, batch: SeedBatch, most: int) -> None:
        """Grow the batch's best seeds, for as long as that gives new maps, and `most` at most."""
        excluded: list[PointHypothesis] = []
        for _ in range(most):
            self.task.progress("Looking for rival maps" if self.found else "Matching positions")
            if self.found and batch.a is not self.a and batch.rows is None:
                return  # a stretched view only finds
            for hypothesis in self.found:
                if len(batch.seeds) and hypothesis not in excluded:
                    batch = self._without(hypothesis, batch)
                    excluded.append(hypothesis)
            if not any(map(self.hypotheses.verify, check_locally(batch, self.b, self.found))):
                return
            self.new_maps += 1

    def _without(self, hypothesis: PointHypothesis, batch: SeedBatch) -> SeedBatch:
        """The seeds that could lead to a rival of this map. Those that confirm it are counted."""
        seeds = batch.seeds
        if len(seeds.members) == group_size(self.a):  # a constellation's own fit shows its noise
            loosest = _LOOSEST * hypothesis.blur + _LOOSE_SLACK
            seeds = seeds[seeds.variance * seeds.density < loosest]
        agree = agree_with(hypothesis, seeds, batch.a)
        self._confirmations += batch.assurance * int(agree.sum())
        # The rival of a clear, sharp map is clear too, so its seeds can afford a handicap.
        clarity = min(hypothesis.evidence * hypothesis.share / len(hypothesis.rows) / _CLEAR, 1)
        scores = seeds.score - _HANDICAP * clarity * (hypothesis.blur < BLURRED) / len(self.found)
        return replace(batch, seeds=replace(seeds, score=scores)[~agree])

    def is_confirmed(self) -> bool:
        """Whether so many seeds led to the first map that a rival would have had some too."""
        if not self.found:
            return False
        first = self.found[0]
        needed = _CONFIRMATIONS * min(max(_CLUTTERED / first.share, 1) ** 2, _MOST_CLUMPED)
        if self._merely_meet(overlap := self._overlap(first)):
            needed /= 2
        elif self._has_room_for_a_copy(overlap):
            needed *= 1.5 + first.blur / BLURRED
        return self._confirmations >= needed * (_WARY if self.hypotheses.has_near_miss else 1)

    def may_hide_a_rival(self) -> bool:
        """Whether the widest neighbourhoods, which cost ten times the rest, are worth a check.

        They see through clutter, not noise, and are wasted on a clean map.
        """
        if len(self.found) != 1:
            return False
        only = self.found[0]
        is_in_clutter = only.blur <= BLURRED and only.share <= _CLUTTERED
        return is_in_clutter and (
            self.new_maps > 0 or self._has_room_for_a_copy(self._overlap(only))
        )

    def _has_room_for_a_copy(self, overlap: float) -> bool:
        """Whether one set lies mostly within the other, which has enough left over to repeat it."""
        larger = max(len(self.a), len(self.b))
        return not self._merely_meet(overlap) and larger > ROOM_FOR_A_COPY * overlap

    def _merely_meet(self, overlap: float) -> bool:
        """Two fields that share only an edge or a corner are seldom symmetric."""
        return overlap < min(len(self.a), len(self.b)) / 2

    def _overlap(self, hypothesis: PointHypothesis) -> float:
        """About how many points of A land among B's."""
        is_inside = np.zeros(len(self.a), bool)
        is_inside[hypothesis.inside] = True
        return len(self.a) * float(is_inside[self.a.shuffled[:POOL]].mean())
