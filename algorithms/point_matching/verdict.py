"""From the maps in contention to a result with its reason."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.bend import describe_bend
from tiepoint.algorithms.choices import Method, Verdict
from tiepoint.algorithms.point_matching.aperture import fails_aperture_test, rests_on_one_line
from tiepoint.algorithms.point_matching.bending import UNEXPLAINED, ElasticHypothesis
from tiepoint.algorithms.point_matching.constellations import group_size
from tiepoint.algorithms.point_matching.pairing import PointMatch
from tiepoint.algorithms.point_matching.point_set import FLAT, least_variance
from tiepoint.algorithms.point_matching.rivals import contenders
from tiepoint.algorithms.point_matching.task import PointTask
from tiepoint.algorithms.result import Result

_VOUCHED = 4.0  # evidence, so that under one in 10,000 unrelated pairs of sets is reliable
_MOST_RIVALS = 7
_SAMPLE = 300
_BUNCHED = 3.0  # leverage, at which the map is much less certain than a single pair
_MUCH_OF_THE_OVERLAP = 0.3
_THIN = 9.0  # noise variances
_FAINTEST_CHANCE = 12  # powers of ten; a smaller figure would claim more than the model knows


class PointJudge:
    def __init__(self, task: PointTask) -> None:
        self.a, self.b, self._searched = task.a, task.b, task.as_searched
        self.known, self._is_reversed = task.known, task.is_reversed
        self.route = "levsort" if task.options.method == Method.LEVSORT else "positions"

    def refusal(self, reason: str) -> Result:
        return Result(
            verdict=Verdict.NO_MATCH,
            reason=reason,
            route=self.route,
            points_a=self.a.given,
            points_b=self.b.given,
        )

    def result(self, match: PointMatch, verdict: Verdict, reason: str) -> Result:
        return replace(
            self.refusal(reason),
            verdict=verdict,
            model=match.model,
            transform=match.transform,
            leverages=match.leverages,
            evidence=match.hypothesis.evidence,
            pairs=match.pairs,
            probabilities=match.probabilities,
        )

    def unsearchable(self) -> Result | None:
        for side in (self.a, self.b):
            if not len(side.cloud):
                return self.refusal(f"{side.name} has no usable points.")
            if len(side.cloud) >= group_size(side.cloud) and side.is_flat():
                is_line = np.linalg.eigvalsh(np.cov(side.cloud.points.T))[-2] < FLAT
                flat, where = ("line", "on") if is_line else ("plane", "in")
                whole = "the plane" if side.dimensions == 2 else "space"
                return self.refusal(
                    f"The points of {side.name} lie {where} one {flat}, which fixes no map of "
                    f"{whole}: add points off that {flat}."
                )
        return None

    def _unverified(self, plausible: list[PointMatch]) -> Result:
        for match in plausible:
            if match.fits_model:
                reason = f"{_agreement(match)}, too few to rule out chance: check them by eye."
                return self.result(match, Verdict.UNVERIFIED, reason)
        if self.route == "levsort":
            return self.refusal(
                "Sorting the leverage scores does not pair these sets, as it needs the same points "
                "in both, next to no noise and no ties: choose clustering or auto."
            )
        return self.refusal(
            f"No map pairs the {len(self.a.cloud):,} points of A with the {len(self.b.cloud):,} of "
            "B better than chance would: if they do overlap, place two or three pairs by hand."
        )

    def decide(self, matches: list[PointMatch]) -> Result:
        if not any(match.hypothesis.is_verified for match in matches):
            return self._unverified(matches)
        a, b = self._searched.a.cloud, self._searched.b.cloud
        best, *rivals = contenders(matches, min(len(a), len(b)), self.known)
        if all(fails_aperture_test(each.hypothesis, a, b) for each in (best, *rivals)):
            return self.refusal("The points lie in rows that line up, but do not match along them.")
        if not best.fits_model:
            return self._misfit(best)
        if flaw := self._poor_layout(best):
            reason = f"{_agreement(best)}, but they {flaw}: place a pair away from them to check."
            return self.result(best, Verdict.UNVERIFIED, reason)
        if not rivals and best.hypothesis.evidence <= _VOUCHED:
            return self._unverified([best])
        if not rivals:
            return self.result(best, Verdict.RELIABLE, self._assurance(best, len(matches) > 1))
        advice = "place a pair" if self.known is None else "place more pairs, far apart,"
        reason = (
            f"The pattern repeats or is symmetric, so {len(best.pairs):,} pairs agree on this map "
            f"but {len(rivals[0].pairs):,} on another: {advice} or mark a region to decide."
        )
        others = [
            self.result(rival, Verdict.AMBIGUOUS, f"{_agreement(rival)}, one of several that fit.")
            for rival in rivals[:_MOST_RIVALS]
        ]
        return replace(self.result(best, Verdict.AMBIGUOUS, reason), rivals=tuple(others))

    def _poor_layout(self, match: PointMatch) -> str | None:
        """How pairs that are no accident still fail to fix the map, if they do."""
        hypothesis, a, b = match.hypothesis, self._searched.a, self._searched.b
        is_thin = least_variance(b.cloud.points[hypothesis.partners]) < _THIN * hypothesis.variance
        if is_thin or rests_on_one_line(hypothesis, a.cloud, b.cloud):
            where = "along one line" if a.dimensions == 2 else "in one plane"
            return f"lie {where}, which leaves the map open across it"
        if isinstance(hypothesis, ElasticHypothesis):  # it says nothing beyond its pairs
            gap = f"leave {hypothesis.unexplained:.0%} of a deformed overlap unexplained"
            return gap if hypothesis.unexplained > UNEXPLAINED else None
        if len(match.pairs) > (1 - _MUCH_OF_THE_OVERLAP) * len(a.cloud):
            return None
        rows = a.cloud.shuffled[:_SAMPLE]
        flat = match.transform.flat.inverse if self._is_reversed else match.transform.flat
        sample, images = a.cloud.points[rows], a.mapped(rows, flat.matrix, b)
        edges = np.sort(b.cloud.points[b.cloud.shuffled[:_SAMPLE]], axis=0)
        strays = len(edges) // 20
        overlap = sample[((images >= edges[strays]) & (images <= edges[-1 - strays])).all(1)]
        if len(overlap) and np.mean(hypothesis.leverage(overlap) > _BUNCHED) > _MUCH_OF_THE_OVERLAP:
            return "are bunched in a small part of the overlap, and nothing else agrees"
        return None

    def _assurance(self, match: PointMatch, has_others: bool) -> str:
        power = min(int(match.hypothesis.evidence), _FAINTEST_CHANCE)
        clauses = [f"{_agreement(match)}, which chance would give under once in 1e{power} tries"]
        if self.known and not self.known.allow(match.hypothesis):
            clauses.append("it disagrees with the known pairs, so check those")
        elif self.known and has_others:
            clauses.append("the known pairs chose it among others that fit")
        if leftover := self._leftover(match):
            clauses.append(leftover)
        return "; ".join(clauses) + "."

    def _leftover(self, match: PointMatch) -> str | None:
        if match.hypothesis.is_affine and match.leverages is None:
            return None
        rows_a, rows_b = match.pairs.T
        return describe_bend(match.transform, self.a.given[rows_a], self.b.given[rows_b])

    def _misfit(self, match: PointMatch) -> Result:
        reason = (
            f"{len(match.pairs):,} points pair up, but the {match.model} model is "
            f"{match.misfit:.3g} off them: choose {match.supported} or auto."
        )
        if match.misfit > self.b.spacing / 2:
            return self.refusal(reason)
        return self.result(match, Verdict.UNVERIFIED, reason)


def _agreement(match: PointMatch) -> str:
    return f"{len(match.pairs):,} pairs agree on one {match.model} map"
