"""The one loop that tests hypotheses against the pixels, and seeks the best one's rivals."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from heapq import nlargest
from typing import Protocol

import numpy as np

from tiepoint.vision.clicks import through_clicks
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.corners import both_show_detail, share_by_contrast
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.rivals import A_COPY, contenders, repeats, stands_out, turned
from tiepoint.vision.shifts import propose_secondary

_MOST_MAPS = 6
_RIVAL_MERIT = 0.2  # share of its merit that a rival needs, if a map explains all its witnesses
_STANDS_OUT = 0.6  # share of its witnesses that must agree with the one right map of a pattern
_FAR_MORE = 2  # times as many pairs
_AMPLE = 30.0  # evidence from which a map need not stand far above its decoys
_MARGIN, _WEAK_MARGIN = 1.4, 3.0  # times as far above chance as any decoy

_ON_MARKS = "a map fits, but only through marks at a fixed place in the frame"
_ONE_OF_MANY = "a map fits, but quite different ones do nearly as well"

Check = Callable[[Hypothesis], bool]


class Verifier(Protocol):
    """A way of comparing pixels, with its own null model."""

    def verify(self, pair: ImagePair, hypothesis: Hypothesis) -> Hypothesis:
        """The hypothesis, corrected and grown over the overlap, with its evidence and witnesses."""

    def refine(self, pair: ImagePair, verified: Hypothesis) -> Hypothesis:
        """The same with `pairs` as exact as the images allow, and their `tolerance`."""


@dataclass(frozen=True)
class Outcome:
    contenders: list[Hypothesis]
    """The best hypothesis and then its rivals, refined; or none."""
    summary: str
    """For a person."""


def verify(
    pair: ImagePair,
    proposed: Iterable[Hypothesis],
    verifier: Verifier,
    patience: int,
    rules_out: Check,
    decoys: list[Hypothesis],
) -> Outcome:
    """`proposed` are in order of merit. They are given up once `patience` have led nowhere.

    All that are tested join the `decoys`, which a map must also beat in any later stage.
    """

    def test(hypothesis: Hypothesis) -> Hypothesis:
        tested = verifier.verify(pair, hypothesis)
        if tested.is_verified and rules_out(tested):
            return replace(tested, is_verified=False, is_on_marks=True)
        decoys.append(tested)
        return tested

    allowed = (each for each in proposed if pair.options.mirror or not each.is_mirrored)
    tested = _tested(allowed, test, patience, [])
    if not (best := contenders(tested)):
        return Outcome([], _failure(tested))
    if len(best) == 1 and _may_be_layout(best[0]):
        on_marks = [each for each in tested if each.is_on_marks]
        others = [
            each
            for each in propose_secondary(pair, best[0])
            if not any(known.explains(each.pairs).all() for known in (*best, *on_marks))
        ]
        if best[0].evidence < _AMPLE:
            others = [turned(best[0]), *_other_verifiers_best(best[0], decoys), *others]
        else:
            others = others[:2]
        best = contenders(tested := _tested(others, test, len(others), tested))
    if _is_one_of_many(best, decoys):
        return Outcome([], _ONE_OF_MANY)
    if len(best) == 1 and (copies := repeats(pair.a, best[0])):
        before, tested = len(tested), _tested(copies, test, len(copies), tested)
        best = contenders(tested)
        # On a pattern, a false map can bring some cells together too.
        share = max(best[0].seen.share, share_by_contrast(pair, best[0].seen))
        are_real = (x.merit > A_COPY or x.evidence > 0 for x in (*copies, *tested[before:]))
        is_pattern = best[0].evidence < _AMPLE or any(are_real)
        if len(best) == 1 and ((is_pattern and share < _STANDS_OUT) or _is_periodic(pair)):
            return Outcome([], "a map fits, but the pattern repeats too evenly to single it out")
        if _is_one_of_many(best, decoys):
            return Outcome([], _ONE_OF_MANY)
    if len(best) > 1 and len(known := pair.options.known_pairs):
        # A scene that repeats has more maps than were proposed.
        moved = [through_clicks(each, known) for each in best]
        best = contenders(_nearest_to_clicks(pair, _tested(moved, test, len(moved), tested)))
    refined = [refined_on_detail(pair, each, verifier) for each in best]
    return _found_unless(rules_out, refined)


def _other_verifiers_best(leader: Hypothesis, decoys: list[Hypothesis]) -> list[Hypothesis]:
    """Its best plain map, to be weighed on the leader's scale. For a mirror, even a failed one."""
    plain = (x for x in decoys if x.is_coarse != leader.is_coarse and not x.is_mirrored)
    worthy = (x for x in plain if x.is_verified or leader.is_mirrored)
    return nlargest(1, worthy, key=lambda each: each.evidence)


def _is_one_of_many(best: list[Hypothesis], decoys: list[Hypothesis]) -> bool:
    """Whether other maps do nearly as well, though they are no rivals."""
    is_weak = best[0].evidence < _AMPLE
    if not (all(is_weak and each.is_apart for each in best[1:]) and _may_be_layout(best[0])):
        return False
    alike = [each for each in decoys if each.is_coarse == best[0].is_coarse]
    return not stands_out(best[0], alike, _WEAK_MARGIN if is_weak else _MARGIN)


def _may_be_layout(leader: Hypothesis) -> bool:
    """Whether all that agrees may be how the pictures are laid out, as on a grid or a page."""
    return leader.is_coarse or leader.seen.share < _STANDS_OUT or leader.evidence < _AMPLE


def refined_on_detail(pair: ImagePair, verified: Hypothesis, verifier: Verifier) -> Hypothesis:
    """Refined, less the pairs on blank ground: a patch's detail may all lie off to one side."""
    refined = verifier.refine(pair, verified)
    in_a, in_b = 1.4 * np.sqrt(np.abs(np.linalg.det([refined.seen.axes, refined.axes_in_b])))
    a, b = np.hsplit(refined.pairs, 2)
    pairs = refined.pairs[both_show_detail(pair, a, b, in_a, in_b)]
    return replace(refined, pairs=pairs, may_be_symmetry=verified.may_be_symmetry)


def already_verified(
    pair: ImagePair, proposed: list[Hypothesis], rules_out: Check, are_all: bool
) -> Outcome:
    """For maps of spots. Where those leave a gap, or are few, the pixels have a say.

    Unless spots `are_all` that counts, a few prove nothing alone: they may be a layout's wells.
    """
    kept = _found_unless(rules_out, proposed)
    if not (proposed := kept.contenders):
        return kept
    if len(proposed) == 1 and (spots := proposed[0]).is_verified != (spots.evidence > _AMPLE):
        return _checked_on_pixels(pair, spots, rules_out, are_all)
    if not are_all and proposed[0].evidence <= _AMPLE and proposed[1:]:
        return Outcome([], _ONE_OF_MANY)
    return found(proposed)


def _checked_on_pixels(
    pair: ImagePair, spots: Hypothesis, rules_out: Check, are_all: bool
) -> Outcome:
    flat = replace(spots, bends=None)
    if not (tested := PATCHES.verify(pair, flat)).is_verified or rules_out(tested):
        return found([spots if are_all else replace(spots, is_verified=False)])
    inliers = tested.seen.inliers
    # Among few spots, a loose map takes in false pairs.
    kept = spots.pairs if spots.bends else spots.pairs[tested.explains(spots.pairs)]
    if tested.seen.share > _STANDS_OUT:
        # The spots may be poor, as the ends of trails are, or have bent to take in false pairs.
        if spots.bends or len(inliers) > _FAR_MORE * len(kept):
            return found([refined_on_detail(pair, replace(tested, pairs=inliers), PATCHES)])
        return found([replace(spots, pairs=kept, is_verified=True)])
    doubted = verify(pair, [flat], PATCHES, 1, rules_out, [])  # they may be the letters of a table
    if len(doubted.contenders) != 1:
        return doubted
    is_borne_out = doubted.contenders[0].explains(inliers).mean() > 0.5
    if is_borne_out and _FAR_MORE * len(kept) > len(spots.pairs):
        return found([replace(spots, pairs=kept)])
    return Outcome([], _ONE_OF_MANY)


def _found_unless(rules_out: Check, verified: list[Hypothesis]) -> Outcome:
    kept = [each for each in verified if not rules_out(each)]
    return found(kept) if kept or not verified else Outcome([], _ON_MARKS)


def found(best: list[Hypothesis]) -> Outcome:
    if not best:
        return Outcome([], "no map pairs them better than chance")
    if best[0].depth:
        return Outcome(best, f"found depth with an evidence of {best[0].evidence:.0f}")
    rivals = f", and {len(best) - 1} more about as good" if best[1:] else ""
    return Outcome(best, f"found a map with an evidence of {best[0].evidence:.0f}{rivals}")


def _tested(
    proposed: Iterable[Hypothesis],
    test: Callable[[Hypothesis], Hypothesis],
    patience: int,
    earlier: list[Hypothesis],
) -> list[Hypothesis]:
    """The earlier ones, and the new ones that do not lead to a map that is verified already."""
    tested, least_merit = [*earlier], -math.inf
    most = _MOST_MAPS + sum(each.is_verified for each in earlier)
    for hypothesis in proposed:
        verified = [each for each in tested if each.is_verified]
        if hypothesis.merit < least_merit or not patience or len(verified) == most:
            break
        if any(each.explains(hypothesis.pairs).mean() > 0.5 for each in verified):
            continue
        tested.append(test(hypothesis))
        if tested[-1].is_verified:
            least_merit = max(
                least_merit, _RIVAL_MERIT * tested[-1].seen.share ** 2 * hypothesis.merit
            )
        else:
            patience -= 1
    return tested


def _is_periodic(pair: ImagePair) -> bool:
    """Whether either image matches itself as well when moved, so that no one map is right."""
    for image in (pair.a, pair.b):
        test = partial(PATCHES.verify, replace(pair, a=image, b=image))
        itself = test(Hypothesis("", np.eye(3), np.tile(image.corners(), 2)))
        copies = repeats(image, itself) if itself.is_verified else []
        if len(contenders(_tested(copies, test, len(copies), [itself]))) > 1:
            return True
    return False


def _nearest_to_clicks(pair: ImagePair, tested: list[Hypothesis]) -> list[Hypothesis]:
    residuals = {each: pair.click_residual(each.matrix) for each in tested if each.is_verified}
    if (least := min(residuals.values())) > 2 * pair.click_tolerance:
        return tested
    return [each for each in residuals if residuals[each] < least + pair.click_tolerance]


def _failure(tested: list[Hypothesis]) -> str:
    if not tested:
        return "no map was worth testing"
    if any(each.is_on_marks for each in tested):
        return _ON_MARKS
    best = max(each.evidence for each in tested)
    count = "1 map was" if len(tested) == 1 else f"{len(tested)} maps were"
    evidence = f" (evidence {best:z.0f} at best)" if math.isfinite(best) else ""
    return f"{count} tested, and the pixels bear none out{evidence}"
