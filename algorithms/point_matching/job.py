"""One match of two point sets: search, pair up, judge."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.few_points import match_few
from tiepoint.algorithms.point_matching.hints import Clicks, near_guess
from tiepoint.algorithms.point_matching.ladder import Effort, Ladder
from tiepoint.algorithms.point_matching.pairing import pair_up
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.rows import rests_on_rows
from tiepoint.algorithms.point_matching.search import Search
from tiepoint.algorithms.point_matching.verdict import Judge
from tiepoint.algorithms.point_matching.whole_sets import start_by_levsort
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result

_MAPS_THROUGH_A_CLICK = 8  # a square lattice's turns and mirrors


@dataclass(frozen=True, eq=False)
class Job:
    options: Options
    effort: Effort
    guess: Floats | None
    progress: Progress

    def match(self, a: PointSet, b: PointSet) -> Result:
        self.progress("Matching positions")
        options = self.options
        by_levsort = options.method == Method.LEVSORT
        clicks = Clicks(options.known_pairs, a, b) if len(options.known_pairs) else None
        judge = Judge(a, b, "levsort" if by_levsort else "positions", clicks)
        if refusal := judge.unsearchable():
            return refusal
        if min(len(a.cloud), len(b.cloud)) < SIZE:
            return match_few(judge, options)

        search = Search(a.cloud, b.cloud, self.progress)
        # Degenerate seeds give infinities, which fail every check: cheaper than testing for each.
        with np.errstate(all="ignore"):
            if by_levsort:
                search.findings.try_start(start_by_levsort(a, b))
            else:
                self._follow_hints_and_climb(search, a, b, clicks)
            search.look_for_repeats()
        pairings = []
        for growth in search.findings.candidates():
            self.progress("Pairing points")
            if pairing := pair_up(growth, a, b, options.model):
                pairings.append(pairing)
        result = judge.decide(pairings)
        if result.matrix is not None and rests_on_rows(result, a, b):
            return judge.refusal(
                "The points lie in rows that line up, but do not match along them."
            )
        return result

    def _follow_hints_and_climb(
        self, search: Search, a: PointSet, b: PointSet, clicks: Clicks | None
    ) -> None:
        """The ladder is climbed in any case, as a hint may be wrong or have rivals."""
        ladder = Ladder(a, b, self.effort, self.progress)
        if clicks:
            search.try_until_found(clicks.along_plain_map())
            if len(clicks.at_a) < 3 or not search.findings.proven:
                search.try_until_found(clicks.pivoting(), _MAPS_THROUGH_A_CLICK)
        if self.guess is not None:
            search.try_until_found(near_guess(self.guess, a, b))
        if self.options.model == Model.TRANSLATION:
            search.try_until_found(ladder.unturned())
        search.climb(ladder)
