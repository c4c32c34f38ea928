"""From the refined contenders of any route to a result: the verdict and its reason."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tiepoint.algorithms.arrays import Floats, first_of_each, median_length
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.doubts import ADVICE, WELL_SPREAD, all_strays, unverified, with_doubts
from tiepoint.vision.hypothesis import TWO_SENSORS, Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.modelling import fit_flat, fit_model
from tiepoint.vision.motions import second_layer, second_motion, unexplained
from tiepoint.vision.one_piece import Piece, is_inset, only_piece
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.verifier import ONE_LOOK

_SAME_PLACE, _NEAR = 1.5, 10  # pixels
_POORER = 2.0  # times the best map's residuals
_SLIVER = 0.15  # share of an image
_WIDER = 1.4  # times another decision's area
_MOSTLY = 0.7  # share of the witnesses
_MANY_SPOTS = 50.0  # evidence
_UNPROVEN = "A map fits, but its pairs do not prove it: check them by eye."
_FLIPPED = " in a mirror or in negative, but may lie on something symmetric: check them by eye"


@dataclass(frozen=True, eq=False)
class Decision:
    result: Result
    spread: float = 0
    """The share of the overlap that lies among the pairs; 0 if they may be an accident."""
    piece: Piece | None = None
    is_inset: bool = False
    may_hide_a_layer: bool = False
    """Whether the map leaves enough unexplained for another layer of the scene."""

    @property
    def is_final(self) -> bool:
        return (self.spread > WELL_SPREAD and not self.is_inset) or bool(self.result.rivals)

    @property
    def is_unverified(self) -> bool:
        return self.result.verdict == Verdict.UNVERIFIED

    def beats(self, earlier: "Decision | None") -> bool:
        if earlier is None:
            return True
        if earlier.is_inset and self._explains(earlier.result) and not self._shows_a_scene():
            return False
        if earlier.is_unverified and not self.is_unverified:
            return True
        if earlier.is_unverified and self.is_inset > earlier.is_inset:  # later maps must face it
            return True
        if not earlier.is_unverified and self._merely_confirms(earlier.result):
            return False
        if _mirrors(self.result, earlier.result) and self.result.evidence < earlier.result.evidence:
            return False
        area, to_beat = (hull_area(each.result.matched_a) for each in (self, earlier))
        return area > _WIDER * to_beat and (self.spread > 0 or not earlier.spread)

    def _shows_a_scene(self) -> bool:
        """A bend can make any two surroundings of a piece look a little alike."""
        is_flat = isinstance(self.result.transform, Projective)
        is_more = not self.piece or (is_flat and self.piece.is_plainly_in_a_scene)
        return is_more and not self.is_unverified

    def _merely_confirms(self, other: Result) -> bool:
        """Whether that far sharper map fits these pairs too, as a few spots' does wider blocks."""
        own = self.result
        misses = median_length(other.residuals_of(own.matched_a, own.matched_b))
        reach = _POORER * max(own.rms, own.hidden_bend)
        return not own.rivals and _POORER * other.rms < own.rms and misses < reach

    def _explains(self, other: Result) -> bool:
        return median_length(self.result.residuals_of(other.matched_a, other.matched_b)) < _NEAR


def decide(
    pair: ImagePair, contenders: list[Hypothesis], rules_out: Callable[[Hypothesis], bool]
) -> Decision:
    """`contenders` are the best hypothesis and then its rivals."""
    leader, *others = contenders
    best = fit_model(pair, leader)
    if leader.depth:
        return Decision(best, 1, may_hide_a_layer=pair.is_cleaned)  # traces of stripes slide
    if not leader.is_verified:
        return Decision(replace(best, verdict=Verdict.UNVERIFIED, reason=_UNPROVEN))
    overlap = pair.overlap(leader.matrix, best.matched_a.mean(0))
    if leader.may_be_symmetry or (leader.is_mirrored and _is_sliver(pair, leader, overlap)):
        return Decision(unverified(best, _FLIPPED))
    spread = hull_area(best.matched_a) / max(hull_area(overlap), 1)
    if not isinstance(best.transform, Projective):  # a bend may explain other motions too
        others = [each for each in others if not (each.is_apart or _is_part_of(best, each))]
    # Parts of one bend lead to one map, if a flat one was asked for.
    rivals = [x for other in others if not _is_same(x := fit_model(pair, other), best, other)]
    is_apart = bool(others and others[0].is_apart)
    is_open = not (rivals or len(pair.options.known_pairs))
    rest = unexplained(pair, leader, best, overlap) if is_open else None
    motion = second_motion(pair, rest, leader, best, rules_out) if rest else None
    if motion and motion.is_rival:
        rivals, is_apart = [motion.result], True
    else:
        # Spots check a map where they lie, and patches cannot where the tones are unlike.
        is_unchecked = not leader.is_coarse and (leader.witnesses or rest or leader.bends)
        strays = all_strays(pair, leader, best, motion, overlap if is_unchecked else None)
        best = replace(best, strays=strays)
        if is_open and (layer := second_layer(pair, best)):
            rivals, is_apart = [layer], True
    if not all(_is_poor_reflection(each, best) for each in rivals):
        return Decision(ambiguous([best, *rivals], is_apart), spread)
    flat = best if isinstance(best.transform, Projective) else fit_flat(pair, leader)
    # Pairs by chance around a piece can make a bend of it.
    are_flat = median_length(flat.residuals_of(best.matched_a, best.matched_b)) < _SAME_PLACE
    core = flat if are_flat else best
    piece = only_piece(pair, leader, core, overlap)
    if piece and is_inset(pair, leader, core, flat, piece):
        return on_one_thing(core, "such as a logo, but all else differs", spread)
    doubted = with_doubts(pair, leader, best, overlap, spread)
    return Decision(doubted, spread, piece, may_hide_a_layer=_may_hide_a_layer(pair, leader, best))


def _may_hide_a_layer(pair: ImagePair, leader: Hypothesis, best: Result) -> bool:
    """Whether many patches disagree. Between two sensors they always do, which shows nothing."""
    is_bent = best.model == Model.ELASTIC != pair.options.model
    explains_the_rest = is_bent and not leader.is_coarse  # blocks bend to anything
    if explains_the_rest or (not leader.witnesses and leader.evidence > _MANY_SPOTS):
        return False
    if leader.witnesses and not leader.is_coarse:
        return leader.seen.share < _MOSTLY
    looked = ONE_LOOK.verify(pair, replace(leader, witnesses=None))
    if not looked.witnesses or looked.may_be_symmetry:
        return False
    return looked.seen.share < _MOSTLY and looked.seen.typical_score > TWO_SENSORS


def ambiguous(results: list[Result], is_apart: bool) -> Result:
    """The first, with the others as its rivals."""
    cause = "Parts of the scene move differently" if is_apart else "The scene repeats"
    reason = (
        f"{cause}: {len(results)} different maps fit about equally well; "
        "place one pair or draw a region to choose."
    )
    best, *rivals = (replace(each, verdict=Verdict.AMBIGUOUS, reason=reason) for each in results)
    return replace(best, rivals=tuple(rivals))


def on_one_thing(result: Result, which: str, spread: float = 0) -> Decision:
    if result.verdict == Verdict.RELIABLE:
        result = unverified(result, f" on one part, {which}; {ADVICE}")
    return Decision(result, spread, is_inset=True)


def _is_sliver(pair: ImagePair, leader: Hypothesis, overlap: Floats) -> bool:
    """Whether it is as little of either image as a border that was padded by reflection."""
    areas = hull_area(overlap), hull_area(apply(leader.matrix, overlap))
    return all(x < _SLIVER * whole.side**2 for x, whole in zip(areas, pair.footprints, strict=True))


def _is_poor_reflection(rival: Result, best: Result) -> bool:
    """Until a bend is followed, it hides how a nearly symmetric thing differs in a mirror."""
    is_bent = not isinstance(best.transform, Projective)
    return is_bent and _mirrors(rival, best) and rival.rms > _POORER * best.rms


def _mirrors(other: Result, plain: Result) -> bool:
    return bool(other.reading and plain.reading and other.reading.mirrored > plain.reading.mirrored)


def _is_same(rival: Result, best: Result, proposed: Hypothesis) -> bool:
    ends = np.hsplit(proposed.pairs, 2)
    return median_length(best.residuals_of(*ends) - rival.residuals_of(*ends)) < proposed.tolerance


def _is_part_of(bent: Result, other: Hypothesis) -> bool:
    """Whether a flat map merely fits another part of the same bend."""
    residuals = bent.residuals_of(*np.hsplit(other.pairs, 2))
    return median_length(residuals) < other.tolerance


def with_keypoints(result: Result, a: Floats, b: Floats, limit: int | None) -> Result:
    """The result with the keypoints added that no pair stands for, up to `limit` in all."""
    return replace(
        result,
        points_a=_with_others(result.points_a, a, limit),
        points_b=_with_others(result.points_b, b, limit),
        rivals=tuple(with_keypoints(rival, a, b, limit) for rival in result.rivals),
    )


def _with_others(paired: Floats, keypoints: Floats, limit: int | None) -> Floats:
    numbers = np.array([1, 1 << 24])  # of the cells, along each axis
    taken, cells = (
        np.floor(each / _SAME_PLACE).astype(int) @ numbers for each in (paired, keypoints)
    )
    rows = first_of_each(cells)
    around = cells[rows, None] + np.array(list(product((-1, 0, 1), repeat=2))) @ numbers
    others = keypoints[rows[~np.isin(around, taken).any(1)]]
    return np.concatenate([paired, others[: limit and max(0, limit - len(paired))]])
