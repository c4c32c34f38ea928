"""Fit a list of pairs, and vouch for it if no doubt remains."""

from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, Pixels, rms_length
from tiepoint.algorithms.bend import describe_tear
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import PARAMETERS, pairs_needed
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.reframing import is_swapped, reframed, with_prior, without_prior
from tiepoint.algorithms.result import IMPORTED, Result
from tiepoint.algorithms.review import doubts
from tiepoint.algorithms.review.consensus import Consensus, find_consensus
from tiepoint.algorithms.review.coverage import Gap, distinct_count, find_gap, find_unbent
from tiepoint.algorithms.review.lines import refit_lines
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.algorithms.voxels import Voxels

if TYPE_CHECKING:
    from tiepoint.algorithms.review.bending import Bend

_LEAST_WEIGHT = 0.05  # a placed pair always has a say, however precise the others are
_ROUGH_CLICK = 0.04  # of the pairs' extent
_UNPROVEN = "The search could not vouch for its pairs, so only yours count. "
_SETTLED = 50  # automatic pairs that make it needless to choose the model again


@dataclass(frozen=True, eq=False)
class Review:
    result: Result
    suspects: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """The pairs that disagree with the rest."""
    gap: Gap | None = None
    """What the layout lacks, and where another pair is needed."""


@dataclass(frozen=True, eq=False)
class _Fit:
    model: Model
    transform: Transform | None
    inliers: Mask
    gap: Gap | None
    doubt: str | None
    leverages: Floats | None = None
    hidden_bend: float = 0.0
    epipolar: EpipolarGeometry | None = None


@dataclass(frozen=True, eq=False)
class _Case:
    a: Floats
    b: Floats
    by_hand: Mask
    bounds: tuple[Floats, Floats]
    resolution: float
    found: Result | None

    @property
    def is_verified(self) -> bool:
        return self.found is not None and self.found.verdict == Verdict.RELIABLE

    @property
    def pixel(self) -> float:
        return doubts.working_pixel(self.bounds[1], self.resolution)

    def witnesses(self, consensus: Consensus) -> Mask:
        """A search picks pairs for agreeing, so they are no evidence unless it verified its map."""
        return consensus.inliers & (self.by_hand | self.is_verified)


def review_pairs(
    a: Floats,
    b: Floats,
    model: Model,
    *,
    bounds: tuple[Floats, Floats],
    resolution: float,
    by_hand: Mask,
    found: Result | None,
    stiffness: float = 1.0,
    imported: Mask | None = None,
    outliers: Mask | None = None,
    voxels: Voxels | None = None,
) -> Review:
    """Fit and judge the pairs (a[i], b[i]); those not `by_hand` come from the result `found`.

    `bounds` holds A's and B's corners, and `resolution` is a pixel's size in B's units. Pairs that
    are `imported` come from `found` if it is their screening, which also tells the `outliers`.
    Where `voxels` have sizes, the model holds in physical units.
    """
    again = partial(
        review_pairs,
        model=model,
        by_hand=by_hand,
        stiffness=stiffness,
        imported=imported,
        outliers=outliers,
    )
    if voxels:
        physical = again(
            *(a * voxels.a, b * voxels.b),
            bounds=(bounds[0] * voxels.a, bounds[1] * voxels.b),
            resolution=resolution * float(np.sqrt(np.mean(np.square(voxels.b)))),
            found=found and _in_physical_units(found),
        )
        gap = physical.gap and replace(physical.gap, position=physical.gap.position / voxels.a)
        result = replace(physical.result.in_voxels(voxels), points_a=a, points_b=b)
        return Review(result, physical.suspects, gap)
    if found and is_swapped(found):
        back = again(b, a, bounds=bounds[::-1], resolution=resolution, found=found.inverted())
        there = back.result.transform
        gap = replace(back.gap, position=there(back.gap.position)) if back.gap and there else None
        return Review(back.result.inverted(), back.suspects, gap)
    if found and (prior := found.prior):  # the model is that of what the prior leaves
        corners = prior.inverse(np.stack(np.meshgrid(*bounds[1].T), -1).reshape(-1, 2))
        rest = again(
            *(a, prior.inverse(b)),
            bounds=(bounds[0], np.array([corners.min(0), corners.max(0)])),
            resolution=max(1, resolution / prior.flat.scale_at(np.zeros(2))),
            found=without_prior(found),
        )
        result = with_prior(reframed(rest.result, IDENTITY, prior), prior)
        return replace(rest, result=replace(result, points_b=b))
    none = np.zeros(len(a), bool)
    imported = none if imported is None else imported
    used = ~none if outliers is None or outliers.all() else ~outliers
    if not len(a):
        reason = "There are no pairs: match automatically, or click to place some."
        return Review(
            Result(verdict=Verdict.NO_MATCH, reason=reason, route="hand", points_a=a, points_b=b)
        )
    is_imported, is_screened = bool(imported.any()), found is not None and found.route == IMPORTED
    given = by_hand & ~imported if is_screened else by_hand | imported
    case = _Case(a[used], b[used], given[used], bounds, resolution, found)
    source = None if case.by_hand.all() else found
    fit = _fit(case, model, stiffness)
    inliers = _spread(fit.inliers, used)
    left_out = ~inliers if fit.epipolar else ~used
    verdict: Verdict
    # A screening's doubt concerns the outliers too, and so the fit cannot lift it.
    if source and source.verdict == (Verdict.UNVERIFIED if is_screened else Verdict.AMBIGUOUS):
        verdict, reason = source.verdict, source.reason
    elif fit.doubt:
        is_unproven = source and source.verdict == Verdict.UNVERIFIED
        verdict, reason = Verdict.UNVERIFIED, _UNPROVEN * bool(is_unproven) + fit.doubt
    else:
        verdict, reason = Verdict.RELIABLE, _agreement(fit.model, inliers, left_out, is_imported)
        bent = fit.transform if fit.model == Model.ELASTIC else None
        if bent and (tear := describe_tear(bent, a[inliers], b[inliers])):
            reason = f"{reason.removesuffix('.')}; {tear}."

    measured = source if case.is_verified else None  # what its pixels showed, no edit can undo
    result = Result(
        verdict=verdict,
        reason=reason,
        route=IMPORTED if is_imported else source.route if source else "hand",
        model=fit.model,
        transform=fit.transform,
        epipolar=fit.epipolar,
        evidence=measured.evidence if measured else np.nan,
        attempts=found.attempts if found else (),
        points_a=a,
        points_b=b,
        pairs=np.repeat(np.arange(len(a))[:, None], 2, axis=1),
        probabilities=inliers.astype(float),
        leverages=None if fit.leverages is None else _spread(fit.leverages, used),
        outliers=np.flatnonzero(left_out),
        hidden_bend=max(fit.hidden_bend, measured.hidden_bend if measured else 0),
        strays=measured.strays if measured else None,
        rivals=found.rivals if found and verdict == Verdict.AMBIGUOUS else (),
    )
    return Review(result, np.flatnonzero(~inliers), fit.gap)


@lru_cache(maxsize=1)
def _in_physical_units(found: Result) -> Result:
    """The same object from one step of a drag to the next, so that its fit is kept too."""
    return found.in_physical_units()


def _spread(values: Pixels, used: Mask) -> Pixels:
    """With a zero for each pair that is not used."""
    spread = np.zeros(len(used), values.dtype)
    spread[used] = values
    return spread


def _fit(case: _Case, model: Model, stiffness: float) -> _Fit:
    """Epipolar if that was found or asked for, and there are pairs enough; otherwise a map."""
    found = None if case.by_hand.all() else case.found
    if model != Model.EPIPOLAR and not (model == Model.AUTO and found and found.epipolar):
        return _map(case, model, stiffness)
    try:
        lines, doubt = refit_lines(case.a, case.b, case.by_hand, found, case.pixel)
    except FitError as error:
        doubt = f"{error} Place more, on things at different depths."
        return replace(_map(case, Model.AUTO, stiffness), doubt=doubt)
    plane = Consensus(Model.AFFINE, lines.geometry.plane.matrix, lines.inliers, 0)
    gap = None if doubt else find_gap(Model.AFFINE, plane, case.a[lines.inliers], case.bounds)
    doubt = gap.advice if gap else doubt
    return _Fit(Model.EPIPOLAR, None, lines.inliers, gap, doubt, epipolar=lines.geometry)


def _map(case: _Case, model: Model, stiffness: float) -> _Fit:
    """Elastic if that was found, asked for or earned; otherwise flat."""
    a, b, found, resolution = case.a, case.b, case.found, case.resolution
    automatic, is_free = int((~case.by_hand).sum()), model in (Model.AUTO, Model.ELASTIC)
    if is_free and found and found.model == Model.ELASTIC and 2 * automatic > len(found.pairs):
        from tiepoint.algorithms.review.amending import amend

        return _elastic(case, amend(found, a, b, case.by_hand, resolution, stiffness))
    start = None
    if found and found.model in PARAMETERS and found.matrix is not None and automatic >= _SETTLED:
        start = (found.model, found.matrix) if case.is_verified else None
    consensus = find_consensus(a, b, doubts.SLACK * resolution, start)
    fewest = pairs_needed(Model.AFFINE, a.shape[1]) + 1
    if is_free and min(distinct_count(each, fewest) for each in (a, b)) == fewest:
        from tiepoint.algorithms.review.bending import fit_bend, may_bend

        must_earn = model == Model.AUTO
        if (not must_earn or may_bend(consensus, a, b, resolution)) and (
            bend := fit_bend(a, b, resolution, stiffness, must_earn=must_earn)
        ):
            return _elastic(case, bend)
    return _flat(case, Model.AFFINE if model == Model.ELASTIC else model, consensus)


def _flat(case: _Case, model: Model, consensus: Consensus) -> _Fit:
    a, b, resolution = case.a, case.b, case.resolution
    weight = np.clip((consensus.noise / (doubts.CLICK_NOISE * resolution)) ** 2, _LEAST_WEIGHT, 1)
    wanted = _model_to_show(consensus, a, b, resolution) if model == Model.AUTO else model
    fitted, matrix = fit_or_choose(wanted, a, b, np.where(case.by_hand, weight, 1.0))
    gap = find_gap(model, consensus, a[consensus.inliers], case.bounds)
    is_given = 2 * case.by_hand.sum() > len(a)
    bend = doubts.hidden_bend(b - apply(matrix, a), fitted, case.pixel) if is_given else 0.0
    doubt = (
        doubts.distorted_fit(consensus, fitted, matrix, a, resolution)
        or doubts.too_few(a[case.witnesses(consensus)], fitted, gap)
        or doubts.chance_agreement(consensus, case.bounds[1])
        or doubts.hidden_slip(consensus, a, resolution)
        or (doubts.unexplained_scatter(bend, case.pixel) if model == Model.AUTO else None)
    )
    return _Fit(fitted, Projective(matrix), consensus.inliers, gap, doubt, hidden_bend=bend)


def _elastic(case: _Case, bend: "Bend") -> _Fit:
    a, sound = case.a, bend.sound
    misses = sound.residuals if sound else (case.b - bend.transform(a))[bend.inliers]
    miss, flat = rms_length(misses), bend.transform.flat
    consensus = Consensus(Model.AFFINE, flat.matrix, bend.inliers, miss / np.sqrt(a.shape[1]))
    gap = find_gap(Model.AFFINE, consensus, a[bend.inliers], case.bounds)
    witnesses = a[case.witnesses(consensus)]
    leverages = sound.leverages if sound else bend.leverages
    unchecked = None
    if sound or not case.is_verified:
        flat_miss = rms_length((case.b - flat(a))[bend.inliers])
        unchecked = doubts.unchecked_bend(witnesses, miss, flat_miss, leverages, case.resolution)
    if sound and not gap and case.by_hand.all():
        gap = find_unbent(sound, case.bounds, doubts.SLACK * case.resolution)
    doubt = (
        (doubts.disagreement(consensus) if bend.is_distorted else None)
        or unchecked
        or doubts.too_few(witnesses, Model.AFFINE, gap)
        or doubts.chance_agreement(consensus, case.bounds[1])
    )
    return _Fit(Model.ELASTIC, bend.transform, bend.inliers, gap, doubt, bend.leverages)


def _model_to_show(consensus: Consensus, a: Floats, b: Floats, resolution: float) -> Model:
    """A few rough pairs cannot prove a richer model, and yet the simplest is no safe guess."""
    if len(b) >= _SETTLED or consensus.noise <= doubts.SLACK * resolution:
        return consensus.model
    model = max(consensus.model, Model.SIMILARITY, key=PARAMETERS.__getitem__)
    if (
        b.shape[1] == 3
        or len(b) > pairs_needed(Model.HOMOGRAPHY) + 1
        or not consensus.inliers.all()
    ):
        return model
    worst = np.abs(apply(fit_or_choose(model, a, b)[1], a) - b).max()
    return Model.HOMOGRAPHY if worst > _ROUGH_CLICK * np.ptp(b, axis=0).max() else model


def _agreement(model: Model, inliers: Mask, left_out: Mask, is_imported: bool) -> str:
    agreeing, count = int(inliers.sum()), len(inliers)
    do = "lie on their epipolar lines" if model == Model.EPIPOLAR else f"agree on one {model} map"
    if agreeing == count:
        who, rest = f"{'all' if is_imported else 'after your edits, all'} {count} pairs", ""
    elif outliers := int(left_out.sum()):
        are = "1 outlier is" if outliers == 1 else f"{outliers} outliers are"
        who, rest = f"{agreeing} of {count} pairs", f"; {are} marked, and left out of the fit"
    else:
        who, rest = f"{agreeing} of {count} pairs", "; the marked ones barely move it"
    sentence = f"{'the scene has depth: ' * (model == Model.EPIPOLAR)}{who} {do}{rest}."
    return sentence[0].upper() + sentence[1:]
