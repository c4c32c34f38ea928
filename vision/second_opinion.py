"""Whether a map that the bold detail voted for also wins where every pixel has an equal vote.

Railings, shadows and rain can outvote the scene behind them. Where they cross its edges, they also
make corners that belong to neither.
"""

from dataclasses import replace
from itertools import chain, islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, median_length
from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.blocks.verifier import BLOCKS
from tiepoint.vision.decision import Decision, ambiguous, decide
from tiepoint.vision.doubts import WELL_SPREAD, unverified
from tiepoint.vision.features.views import Views
from tiepoint.vision.fixed_marks import FixedMarks
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.levelling import directions, is_striped, levelled
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.pyramid import framing
from tiepoint.vision.schedule import Routes
from tiepoint.vision.shifts import propose_shifts
from tiepoint.vision.verification import refined_on_detail

_CANVAS = 400
_A_LAYER, _PLAINLY = 0.5, 1.2  # times the first map's votes
_IN_A_BLUR = 0.25  # likewise for a layer, whose fine detail has then lost its vote
_AS_WELL = 0.8  # share of a map's votes
_AMPLE = 25.0  # evidence that a rival needs against depth, which has no votes to count
_EACH = 2  # maps from each route
_BY_BLOCKS = 10  # maps
_APART, _PART = 8, 6  # canvas pixels
_MOST = 0.85  # share of the pairs
_SAME, _NEAR = 0.5, 4.0  # pixels of the levelled images
_COVERED = 1.5  # times the error that the first map's pairs are known to hide
_VIEWS = Views("Finding features of any contrast", 300, voters=800)
_STAGE = "Features and shifts, with all detail made equally bold"


def reconsidered(pair: ImagePair, first: Result, may_hide_a_layer: bool) -> Result:
    """The `first` result, unless as many of the pixels follow another map."""
    options = pair.options
    if options.method not in (Method.AUTO, Method.FEATURES) or options.model == Model.EPIPOLAR:
        return first
    are_striped = is_striped(pair.a) and is_striped(pair.b)
    if not (may_hide_a_layer or are_striped):
        return first
    scale = _scale(first)
    even, marks, result = levelled(pair, scale), FixedMarks(pair), first
    if are_striped or pair.is_cleaned:
        result = _challenged(first, even, even, marks)
    if may_hide_a_layer and first.transform and result.transform is first.transform:
        # Blocks would take the marks for a layer, and too loosely to see that they stay in place.
        bare = still.rest(True) if (still := marks.still) and marks.refuses(still) else pair
        result = _challenged(result, even, levelled(bare, scale, first.transform), marks)
    summary = f"found {'no' if result is first else 'one'} other map that the pixels bear out"
    if are_striped and marks.still and result.transform:  # their traces pull all pairs one way
        result = replace(result, hidden_bend=max(result.hidden_bend, result.rms))
    return replace(result, attempts=(*first.attempts, Attempt(_STAGE, summary)))


def _scale(result: Result) -> float:
    return result.transform.flat.scale_at(result.matched_a.mean(0)) if result.transform else 1


def _challenged(first: Result, even: ImagePair, searched: ImagePair, marks: FixedMarks) -> Result:
    """By the maps of the pair that is `searched`. Their votes are counted on the `even` one."""
    unlimited = replace(searched, options=replace(even.options, keypoints=None))
    routes = Routes(unlimited, marks, is_rest=True)
    tested = _tested(routes)
    others = [each for each in tested if each.is_verified and _differ(even, first, each)]
    if not others and searched is not even:
        others = _faint_layer(routes, first, [each for each in tested if not each.is_verified])
    if not (rival := _likeliest_rival(routes, even, first, others)):
        return first
    refined = refined_on_detail(searched, rival, BLOCKS if rival.is_coarse else PATCHES)
    try:
        behind = decide(searched, [refined], routes.rules_out)
    except FitError:
        return first
    return _reconciled(even, first, behind, Projective(rival.matrix))


def _likeliest_rival(
    routes: Routes, pair: ImagePair, first: Result, others: list[Hypothesis]
) -> Hypothesis | None:
    """Of the flat maps that differ from the first, the one with the most votes."""
    model = pair.options.model
    if routes.marks.still:
        others = [each for each in others if not _is_a_period(pair, Projective(each.matrix))]
    if not others:
        return None
    best = max(others, key=lambda each: _votes(pair, Projective(each.matrix)))
    # A flat map that was asked for may be one plane among many. But stripes that stay in place
    # also match a period away, which looks like depth.
    may_be_deep = not (first.transform and model == Model.AUTO) and not routes.marks.still
    if may_be_deep and (routes.depth.among_features() or routes.depth.beside(best)):
        return None
    # A bend would follow the bold detail again. But a chosen model is fitted to all of a real one.
    return replace(best, bends=False) if model == Model.AUTO else best


def _differ(pair: ImagePair, first: Result, other: Hypothesis) -> bool:
    """By more than the first map is known to be off, as between the fields of a video frame."""
    if not first.transform:
        return other.evidence > _AMPLE
    gaps = _gaps(first, Projective(other.matrix), other.seen.inliers[:, :2])
    return bool(gaps.max() > max(_COVERED * first.hidden_bend, _SAME * pair.b.base.step))


def _is_a_period(pair: ImagePair, move: Transform) -> bool:
    """Whether it lays A on itself about as well, as from one line of a watermark to the next."""
    return _votes(replace(pair, b=pair.a), move) > _AS_WELL * _votes(pair, move)


def _tested(routes: Routes) -> list[Hypothesis]:
    """The maps that the likeliest shifts and features lead to."""
    pair, found = routes.pair, list[Hypothesis]()

    def is_worth_testing(new: Hypothesis) -> bool:
        is_known = any(x.is_verified and x.explains(new.pairs).mean() > 0.5 for x in found)
        return not is_known and (pair.options.mirror or not new.is_mirrored)

    for proposed in propose_shifts(pair), routes.features.frontal(_VIEWS):
        for each in islice(filter(is_worth_testing, proposed), _EACH):
            if not (
                (tested := PATCHES.verify(pair, each)).is_verified and routes.rules_out(tested)
            ):
                found.append(tested)
    return found


def _faint_layer(routes: Routes, first: Result, failed: list[Hypothesis]) -> list[Hypothesis]:
    """Blocks pool what is too blurred for patches. They cannot improve on a map, only rival it."""
    assert first.reading
    again = (Hypothesis("structure", each.matrix, each.pairs) for each in failed)
    proposed = chain(again, routes.structure.around(_scale(first)))
    same_way = (each for each in proposed if each.is_mirrored == first.reading.mirrored)
    far = _APART * routes.pair.b.step_for(_CANVAS)
    for each in islice(same_way, _BY_BLOCKS):
        tested = BLOCKS.verify(routes.pair, each)
        is_apart = tested.is_verified and _miss(first, tested.seen.inliers) > far
        if is_apart and not routes.rules_out(tested):
            return [tested]
    return []


def _reconciled(pair: ImagePair, first: Result, rival: Decision, free: Transform) -> Result:
    """`free` is the rival's map, behind the bold detail, whatever model was asked for."""
    behind = rival.result
    assert behind.transform
    known = pair.options.known_pairs
    if not first.transform:
        if len(known):
            return behind if _miss(behind, known) < pair.click_tolerance else first
        doubt = " behind bolder detail, which moves otherwise: check them by eye"
        return unverified(replace(behind, rivals=()), doubt)
    gap = float(np.quantile(_gaps(first, behind.transform, behind.matched_a), _MOST))
    if gap < _NEAR * pair.b.base.step:
        own, to_beat = (_votes_by_part(pair, x) for x in (behind.transform, first.transform))
        is_sharper = behind.rms < first.rms and behind.verdict == Verdict.RELIABLE
        if own > _PLAINLY * to_beat or own <= to_beat:
            return behind if own > to_beat else first
        winner = behind if is_sharper else first  # narrowly, so the other may be right
        return replace(winner, hidden_bend=max(winner.hidden_bend, gap))
    own, to_beat = _votes(pair, free), _votes(pair, first.transform)
    if own < (_IN_A_BLUR if pair.blur else _A_LAYER) * to_beat:
        return first
    if len(known):
        return min(first, behind, key=lambda each: _miss(each, known))
    if rival.is_unverified and rival.spread <= WELL_SPREAD and own < _AS_WELL * to_beat:
        return first
    both = [behind, first] if own > to_beat else [first, behind]
    return ambiguous([replace(each, rivals=()) for each in both], is_apart=True)


def _miss(result: Result, known: Floats) -> float:
    return median_length(result.residuals_of(*np.hsplit(known, 2)))


def _gaps(first: Result, other: Transform, at: Floats) -> Floats:
    return lengths_of(first.residuals_of(at, other(at)))


def _votes(pair: ImagePair, transform: Transform) -> float:
    """How far the gradients point the same way, summed over the overlap."""
    return abs(float(_agreement(pair, transform).sum()))


def _votes_by_part(pair: ImagePair, transform: Transform) -> float:
    """Each part may be in negative, as between two sensors. Chance then gains votes too."""
    return float(np.abs(cv2.GaussianBlur(_agreement(pair, transform), (0, 0), _PART)).sum())


def _agreement(pair: ImagePair, transform: Transform) -> Floats:
    to_a, size = framing(pair.a.step_for(_CANVAS) * np.eye(2), pair.a.corners())
    a, b = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    return np.asarray((directions(a.grey) * directions(b.grey)).sum(0) * (a.usable & b.usable))
