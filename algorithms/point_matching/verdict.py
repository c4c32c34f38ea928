"""From the maps in contention to a result with its reason."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.bend import describe_leftover
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.hints import Clicks
from tiepoint.algorithms.point_matching.pairing import Pairing
from tiepoint.algorithms.point_matching.point_set import PointSet, least_variance
from tiepoint.algorithms.point_matching.rivals import contenders
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective

_MOST_RIVALS = 7
_SAMPLE = 300
_BUNCHED = 3.0  # leverage, at which the map is much less certain than a single pair
_MUCH_OF_THE_OVERLAP = 0.3
_THIN = 9.0  # noise variances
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
            transform=Projective(pairing.matrix),
            evidence=-pairing.growth.log_false_alarms / np.log(10),
            pairs=pairing.pairs,
            probabilities=pairing.probabilities,
        )

    def unsearchable(self) -> Result | None:
        for side in (self.a, self.b):
            if not len(side.cloud):
                return self.refusal(f"{side.name} has no usable points.")
            if len(side.cloud) >= SIZE and side.is_collinear():
                return self.refusal(
                    f"The points of {side.name} lie on one line, which fixes no map of the plane: "
                    "add points off that line."
                )
        return None

    def _unproven(self, near_misses: list[Pairing]) -> Result:
        for pairing in near_misses:
            if pairing.fits_model:
                reason = f"{_agreement(pairing)}, too few to rule out chance: check them by eye."
                return self.result(pairing, Verdict.UNVERIFIED, reason)
        if self.route == "levsort":
            return self.refusal(
                "Sorting the leverage scores does not pair these sets, as it needs the same points "
                "in both, next to no noise and no ties: choose clustering or auto."
            )
        return self.refusal(
            f"No map pairs the {len(self.a.cloud):,} points of A with the {len(self.b.cloud):,} of "
            "B better than chance would: if they do overlap, place two or three pairs by hand."
        )

    def decide(self, pairings: list[Pairing]) -> Result:
        if not any(pairing.growth.is_proven for pairing in pairings):
            return self._unproven(pairings)
        best, *rivals = contenders(pairings, self.clicks)
        if not best.fits_model:
            return self._misfit(best)
        if flaw := self._poor_layout(best):
            reason = f"{_agreement(best)}, but they {flaw}: place a pair away from them to check."
            return self.result(best, Verdict.UNVERIFIED, reason)
        if not rivals and not best.growth.is_proven:
            return self._unproven([best])
        if not rivals:
            return self.result(best, Verdict.RELIABLE, self._proof(best, len(pairings) > 1))
        advice = "place a pair" if self.clicks is None else "place more pairs, far apart,"
        reason = (
            f"The pattern repeats or is symmetric, so {len(best.pairs):,} pairs agree on this map "
            f"but {len(rivals[0].pairs):,} on another: {advice} or mark a region to decide."
        )
        others = [
            self.result(rival, Verdict.AMBIGUOUS, f"{_agreement(rival)}, one of several that fit.")
            for rival in rivals[:_MOST_RIVALS]
        ]
        return replace(self.result(best, Verdict.AMBIGUOUS, reason), rivals=tuple(others))

    def _poor_layout(self, pairing: Pairing) -> str | None:
        """How pairs that are no accident still fail to fix the map, if they do."""
        growth, a, b = pairing.growth, self.a, self.b
        if least_variance(b.cloud.points[growth.partners]) < _THIN * growth.variance:
            return "lie along one line, which leaves the map open across it"
        if len(pairing.pairs) > (1 - _MUCH_OF_THE_OVERLAP) * len(a.cloud):
            return None
        sample = a.cloud.points[a.cloud.shuffled[:_SAMPLE]]
        images = b.to_cloud(apply(pairing.matrix, a.from_cloud(sample)))
        edges = np.sort(b.cloud.points[b.cloud.shuffled[:_SAMPLE]], axis=0)
        strays = len(edges) // 20
        overlap = sample[((images >= edges[strays]) & (images <= edges[-1 - strays])).all(1)]
        if len(overlap) and np.mean(growth.leverage(overlap) > _BUNCHED) > _MUCH_OF_THE_OVERLAP:
            return "are bunched in a small part of the overlap, and nothing else agrees"
        return None

    def _proof(self, pairing: Pairing, has_others: bool) -> str:
        power = min(int(-pairing.growth.log_false_alarms / np.log(10)), _FAINTEST_CHANCE)
        clauses = [f"{_agreement(pairing)}, which chance would give under once in 1e{power} tries"]
        if self.clicks and not self.clicks.allow(pairing.growth):
            clauses.append("it disagrees with the known pairs, so check those")
        elif self.clicks and has_others:
            clauses.append("the known pairs chose it among others that fit")
        if leftover := self._leftover(pairing):
            clauses.append(leftover)
        return "; ".join(clauses) + "."

    def _leftover(self, pairing: Pairing) -> str | None:
        if pairing.growth.is_affine:
            return None
        rows_a, rows_b = pairing.pairs.T
        return describe_leftover(pairing.matrix, self.a.given[rows_a], self.b.given[rows_b])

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
