"""A verified map whose pairs show a deformation is grown again, as an elastic one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from tiepoint.algorithms.arrays import Floats, Indices, rms_length, squared_lengths
from tiepoint.algorithms.bend import are_correlated, misses_a_bend
from tiepoint.algorithms.elastic.fitting import ElasticFit
from tiepoint.algorithms.elastic.growth import ElasticGrower
from tiepoint.algorithms.false_alarms import binomial_evidence
from tiepoint.algorithms.model_choice import choose_model
from tiepoint.algorithms.point_matching.cloud import CLOSE
from tiepoint.algorithms.point_matching.em import TIGHT
from tiepoint.algorithms.point_matching.evidence import INSIDE, evidence_for
from tiepoint.algorithms.point_matching.growth import PointHypothesis
from tiepoint.algorithms.point_matching.repairs import NEARLY_ALL, are_rivals
from tiepoint.algorithms.point_matching.task import PointTask

_LOOSE, _FAINT = 0.002, 20  # noise and evidence of a map that may be sharp, but only in one part
_LEAST_GAIN = 2e-3  # spacings; a bend matters if it exceeds both this and the noise
_AS_GOOD = 0.8  # of a polynomial's evidence, which is hard to beat where it suits, as on a lens
_FEWEST = 15  # pairs
_TOUCHING = 6  # nearest points
UNEXPLAINED = 0.05  # share of the overlap, beyond which an elastic map is not vouched for
_RAMP = 0.07  # the steepest share of it
_MISSED = 8  # times the median squared residual
_FEWER, _TORN = 0.7, 2.0  # the usual share of pairs that a ramp falls short of, and the evidence
_SEED_RADIUS = 1.0  # spacings along each axis
_SAMPLE = 5000


@dataclass(frozen=True, eq=False)
class ElasticHypothesis(PointHypothesis):
    """`polynomial` is the map that it was grown from."""

    fit: ElasticFit
    unexplained: float

    @property
    def is_affine(self) -> bool:
        return False

    @cached_property
    def blur(self) -> float:
        at = self.fit.a[:: 1 + len(self.fit.a) // _SAMPLE]
        step = _SEED_RADIUS / np.sqrt(self.density) / self.fit.transform.scale_at(at[0])
        sag = (self.at(at + step) + self.at(at - step)) / 2 - self.at(at)
        return self.noise + rms_length(sag) ** 2 / len(at.T) * self.density

    def at(self, points: Floats) -> Floats:
        return self.fit.transform(points)

    def reach(self, points: Floats) -> tuple[Indices, Floats]:
        """Only where growth has been."""
        return self.inside, self.at(points[self.inside])


def bent(found: PointHypothesis, task: PointTask) -> PointHypothesis:
    """The elastic map that this one leads to if the scene is deformed, or else itself."""
    pairs = np.column_stack([found.rows, found.partners])
    elastic = _grow_elastic(found, pairs, task) if _may_bend(found, task) else None
    return elastic if elastic and elastic.evidence > _AS_GOOD * found.evidence else found


def _may_bend(found: PointHypothesis, task: PointTask) -> bool:
    if len(found.rows) < _FEWEST or (found.is_affine and found.noise < TIGHT):
        return False
    if found.noise > _LOOSE and found.evidence < _FAINT:
        return True
    a, b = task.a.cloud.points[found.rows], task.b.cloud.points[found.partners]
    return are_correlated(a, b - found.at(a)) if found.is_affine else _is_deformed(a, b)


def join_bent(
    first: PointHypothesis, second: PointHypothesis, task: PointTask
) -> PointHypothesis | None:
    """One elastic map through two that hold on either side of a gap or a steep bend."""
    if not any(isinstance(each, ElasticHypothesis) for each in (first, second)):
        return None
    pairs = np.unique(np.hstack([[each.rows, each.partners] for each in (first, second)]).T, axis=0)
    if are_rivals(*pairs.T):
        return None
    own, other = np.setdiff1d(first.rows, second.rows), np.setdiff1d(second.rows, first.rows)
    touching = np.isin(task.a.cloud.rings(own, _TOUCHING), other).any(1).sum()
    if min(len(own), len(other)) < CLOSE or touching >= CLOSE:
        return None  # along so long a front, growth would have crossed over but for a tear
    whole = _grow_elastic(first, pairs, task)
    return whole if whole and len(whole.rows) > NEARLY_ALL * len(pairs) else None


def _grow_elastic(
    origin: PointHypothesis, pairs: Indices, task: PointTask
) -> ElasticHypothesis | None:
    """None unless it predicts held-out pairs better than a flat map, by an amount that matters."""
    a, b = task.a.cloud, task.b.cloud
    densities = b.density(np.arange(len(b))).astype(float)
    grown = ElasticGrower(a.points, b.points, b.per_volume(densities), task.progress).grow(
        pairs, origin.share
    )
    if grown is None:
        return None
    fit, inliers = grown.fit, grown.fit.probabilities > 0.5
    if not fit.beats_flat(max(fit.noise, _LEAST_GAIN * b.spacing)):
        return None
    if not _is_deformed(fit.a[inliers], fit.b[inliers]):
        return None
    positions = fit.transform(a.points)
    positions[grown.pairs[:, 0]] = fit.b - fit.residuals
    nearest = b.nearest(positions, 1)[:, 0]
    squares = squared_lengths(b.points[nearest] - positions)
    rows, partners = grown.pairs[inliers].T
    inside = np.flatnonzero(squares * densities[nearest] < INSIDE)
    return ElasticHypothesis(
        centre=origin.centre,
        horizon=origin.horizon,
        polynomial=origin.polynomial,
        variance=fit.noise**2,
        density=1 / float(np.mean(1 / densities[partners])),
        share=grown.share,
        rows=rows,
        partners=partners,
        inside=inside,
        evidence=evidence_for(a, b, np.arange(len(a)), nearest, squares, origin.polynomial.terms),
        fit=fit,
        unexplained=max(grown.unexplained, _torn_share(fit, a.points, rows, inside)),
    )


def _torn_share(fit: ElasticFit, points: Floats, paired: Indices, inside: Indices) -> float:
    """A map bridges a tear with a steep ramp, on which it predicts few points' partners.

    In space those are still found, and so the stated error shows the tear.
    """
    if points.shape[1] > 2:
        return 0
    inside = inside[:: 1 + len(inside) // _SAMPLE]
    sides = ConvexHull(points[paired], qhull_options="QJ").equations
    inside = inside[(points[inside] @ sides[:, :-1].T + sides[:, -1]).max(1) < 0]
    if not (count := round(_RAMP * len(inside))):
        return 0
    linear = fit.transform.jacobian(points[inside])
    strain = np.square(linear - np.median(linear, axis=0)).sum((1, 2))
    scores = fit.scores[fit.probabilities > 0.5]
    is_missed = ~np.isin(inside, paired[scores < _MISSED * np.median(scores)])
    on_ramp, elsewhere = np.split(is_missed[np.argsort(-strain)], [count])
    usual = (elsewhere.sum() + 1) / (len(elsewhere) + 1)
    is_clear = binomial_evidence(count, int(on_ramp.sum()), usual, 0) > _TORN
    return _RAMP if is_clear and 1 - on_ramp.mean() < _FEWER * (1 - usual) else 0


def _is_deformed(a: Floats, b: Floats) -> bool:
    """Whether the best flat map, in perspective or not, leaves a pattern in the residuals."""
    a, b = a[:: 1 + len(a) // _SAMPLE], b[:: 1 + len(a) // _SAMPLE]
    return misses_a_bend(choose_model(a, b)[1], a, b, overlap=False)
