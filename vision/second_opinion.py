"""Whether a map that the bold detail voted for also wins where every pixel has an equal vote.

Railings, shadows and rain can outvote the scene behind them. Where they cross its edges, they also
make corners that belong to neither.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, median_length
from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.decision import ambiguous, decide
from tiepoint.vision.doubts import unverified
from tiepoint.vision.features.views import Views
from tiepoint.vision.fixed_marks import FixedMarks
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.levelling import directions, is_striped, levelled
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.pyramid import framing
from tiepoint.vision.schedule import Routes
from tiepoint.vision.shifts import propose_shifts
from tiepoint.vision.verification import refined_on_detail
from tiepoint.vision.working_image import PREPARING

_CANVAS = 400
_A_LAYER, _PLAINLY = 0.5, 1.2  # times the first map's votes
_AMPLE = 50.0  # evidence; with less, the levelled images are mostly noise
_EACH = 2  # maps from each route
_MOST = 0.85  # share of the pairs
_SAME, _NEAR = 0.5, 4.0  # pixels of the levelled images
_STIFF = 2.0  # working pixels of residual
_COVERED = 1.5  # times the stated error
_VIEWS = Views("Finding features of any contrast", 300, voters=800)
_STAGE = "Features and shifts, with all detail made equally bold"


def reconsidered(pair: ImagePair, first: Result, leaves_much: bool) -> Result:
    """The `first` result, unless as many of the pixels follow another map."""
    if not _is_open_to_doubt(pair, first, leaves_much):
        return first
    a, b = in_parallel(levelled, (pair.a, pair.b), PREPARING, pair.progress)
    routes = Routes(replace(pair, a=a, b=b, is_cleaned=True), FixedMarks(pair))
    rival = _winner(routes, first)
    summary = f"found {'one' if rival else 'no'} other map that as many of the pixels follow"
    result = _reconciled(routes, first, rival) if rival else first
    return replace(result, attempts=(*first.attempts, Attempt(_STAGE, summary)))


def _is_open_to_doubt(pair: ImagePair, first: Result, leaves_much: bool) -> bool:
    """Not if the user's own choice of a method or a model is what leaves much unexplained."""
    options = pair.options
    if options.method not in (Method.AUTO, Method.FEATURES) or options.model == Model.EPIPOLAR:
        return False
    if options.model != Model.AUTO and first.rms > _STIFF * pair.b.base.step:
        return False
    return leaves_much or (is_striped(pair.a) and is_striped(pair.b))


def _winner(routes: Routes, first: Result) -> Hypothesis | None:
    """Of the other flat maps, the one with the most votes, if it has enough to matter."""
    pair = routes.pair
    others = (x for x in _verified(routes) if x.evidence > _AMPLE and _differ(pair, first, x))
    if not (votes := {each: _votes(pair, Projective(each.matrix)) for each in others}):
        return None
    best = max(votes, key=votes.__getitem__)
    if first.transform:
        least = (1 if _is_near(pair, first, best) else _A_LAYER) * _votes(pair, first.transform)
        if votes[best] <= least:
            return None
    # A flat map that was asked for may be one plane among many. But stripes that stay in place
    # also match a period away, which looks like depth.
    may_be_deep = (
        not (first.transform and pair.options.model == Model.AUTO) and not routes.marks.still
    )
    is_deep = may_be_deep and (routes.depth.among_features() or routes.depth.beside(best))
    return None if is_deep else best


def _verified(routes: Routes) -> list[Hypothesis]:
    """The maps that the likeliest shifts and features lead to."""
    pair, found = routes.pair, list[Hypothesis]()

    def is_worth_testing(new: Hypothesis) -> bool:
        is_known = any(each.explains(new.pairs).mean() > 0.5 for each in found)
        return not is_known and (pair.options.mirror or not new.is_mirrored)

    for proposed in propose_shifts(pair), routes.features.frontal(_VIEWS):
        for each in islice(filter(is_worth_testing, proposed), _EACH):
            if (tested := PATCHES.verify(pair, each)).is_verified and not routes.rules_out(tested):
                found.append(replace(tested, bends=False))
    return found


def _reconciled(routes: Routes, first: Result, rival: Hypothesis) -> Result:
    pair = routes.pair
    try:
        behind = decide(pair, [refined_on_detail(pair, rival, PATCHES)], routes.rules_out).result
    except FitError:
        return first
    if _is_near(pair, first, rival):
        assert first.transform
        is_sharper = behind.rms < first.rms and behind.verdict == Verdict.RELIABLE
        own, to_beat = _votes(pair, Projective(rival.matrix)), _votes(pair, first.transform)
        return behind if is_sharper or own > _PLAINLY * to_beat else first
    if len(known := pair.options.known_pairs):
        return min(first, behind, key=lambda x: median_length(x.residuals_of(*np.hsplit(known, 2))))
    if not first.transform:
        doubt = " behind bolder detail, which moves otherwise: check them by eye"
        return unverified(replace(behind, rivals=()), doubt)
    return ambiguous([replace(behind, rivals=()), first], is_apart=True)


def _differ(pair: ImagePair, first: Result, other: Hypothesis) -> bool:
    """By more than the first map is known to be off, as between the fields of a video frame."""
    least = max(_COVERED * first.hidden_bend, _SAME * pair.b.base.step)
    return not first.transform or bool(_gaps(first, other).max() > least)


def _is_near(pair: ImagePair, first: Result, other: Hypothesis) -> bool:
    return bool(
        first.transform and np.quantile(_gaps(first, other), _MOST) < _NEAR * pair.b.base.step
    )


def _gaps(first: Result, other: Hypothesis) -> Floats:
    at = other.seen.inliers[:, :2]
    return lengths_of(first.residuals_of(at, Projective(other.matrix)(at)))


def _votes(pair: ImagePair, transform: Transform) -> float:
    """How far the gradients point the same way, summed over the overlap."""
    to_a, size = framing(pair.a.step_for(_CANVAS) * np.eye(2), pair.a.corners())
    a, b = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    return abs(float(np.vdot(directions(a.grey) * (a.usable & b.usable), directions(b.grey))))
