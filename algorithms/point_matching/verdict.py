"""From the maps in contention to a result with its reason."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.bend import describe_leftover
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.point_matching.hints import Clicks
from tiepoint.algorithms.point_matching.pairing import Pairing
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.rivals import contenders
from tiepoint.algorithms.result import Result

_MOST_RIVALS = 7
_FAINTEST_CHANCE = 12  # powers of ten; a smaller figure would claim more than the model knows


@dataclass(frozen=True, eq=False)
class Judge:
    a: PointSet
    b: PointSet
    route: str
    clicks: Clicks | None

    def refusal(self, reason: str) -> Result:
        return Result(
            verdict=Verdict.NO_MATCH,
            reason=reason,
            route=self.route,
            points_a=self.a.given,
            points_b=self.b.given,
        )

    def result(self, pairing: Pairing, verdict: Verdict, reason: str) -> Result:
        return replace(
            self.refusal(reason),
            verdict=verdict,
            model=pairing.model,
            matrix=pairing.matrix,
            pairs=pairing.pairs,
            probabilities=pairing.probabilities,
        )

    def decide(self, proven: list[Pairing]) -> Result:
        best, *rivals = contenders(proven, self.clicks)
        if not best.fits_model:
            return self._misfit(best)
        if not rivals:
            return self.result(best, Verdict.RELIABLE, self._proof(best, len(proven) > 1))
        advice = "Place a pair" if self.clicks is None else "Place more pairs, far apart,"
        reason = (
            f"The pattern repeats or is symmetric, so {len(best.pairs):,} pairs agree on this map "
            f"but {len(rivals[0].pairs):,} on another: {advice.lower()} or mark a region to decide."
        )
        others = [
            self.result(rival, Verdict.AMBIGUOUS, f"{_agreement(rival)}, one of several that fit.")
            for rival in rivals[:_MOST_RIVALS]
        ]
        return replace(self.result(best, Verdict.AMBIGUOUS, reason), rivals=tuple(others))

    def _proof(self, pairing: Pairing, has_others: bool) -> str:
        power = min(int(-pairing.growth.log_false_alarms / np.log(10)), _FAINTEST_CHANCE)
        clauses = [f"{_agreement(pairing)}, which chance would give under once in 1e{power} tries"]
        if self.clicks and not self.clicks.allow(pairing.growth):
            clauses.append("it disagrees with the known pairs, so check those")
        elif self.clicks and has_others:
            clauses.append("the known pairs chose it among others that fit")
        from_a = self.a.given.take(pairing.pairs[:, 0], 0)
        from_b = self.b.given.take(pairing.pairs[:, 1], 0)
        if leftover := describe_leftover(pairing.matrix, from_a, from_b):
            clauses.append(leftover)
        return "; ".join(clauses) + "."

    def _misfit(self, pairing: Pairing) -> Result:
        reason = (
            f"{len(pairing.pairs):,} points pair up, but the {pairing.model} model is "
            f"{pairing.misfit:.3g} off them: choose {pairing.supported} or auto."
        )
        if pairing.misfit > 0.5 * self.b.size * pairing.growth.density**-0.5:
            return self.refusal(reason)
        return self.result(pairing, Verdict.UNVERIFIED, reason)


def _agreement(pairing: Pairing) -> str:
    return f"{len(pairing.pairs):,} pairs agree on one {pairing.model} map"
