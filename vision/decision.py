"""From the refined contenders of any route to a result: the verdict and its reason."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tiepoint.algorithms.arrays import Floats, first_of_each, median_length
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.hidden_errors import displaced_detail, strays, wander, wobble
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.modelling import fit_flat, fit_model
from tiepoint.vision.motions import Motion, second_motion, unexplained
from tiepoint.vision.one_piece import Piece, only_piece
from tiepoint.vision.overlap import core_area, hull_area
from tiepoint.vision.scan_rows import field_offset, row_offsets
from tiepoint.vision.shared_detail import SharedDetail

_VISIBLE, _SAME_PLACE, _MISPLACED, _NEAR = 1, 1.5, 3, 10  # pixels
WELL_SPREAD = 0.35  # share of the overlap that lies among the pairs
_A_PIECE = 0.55  # share of the overlap, with the rim that patches see from outside
_A_SCENE, _A_SCENE_AFTER_ALL = 7, 14  # evidence around a piece; high, as maps are fitted to chance
_JITTER = 0.02  # share of its longer side, by which a still camera's picture may move
_POORER = 2.0  # times the best map's residuals
_WIDER = 1.4  # times another decision's area
_PINNED_DOWN = 0.008  # the jackknife error allowed, as a share of B's longer side
_PASTED = 0.01  # pixels: the residuals on the very same pixels
_SPARSE = 0.5  # share of the witnesses
_KEPT = 0.7  # share of the pairs in each of the jackknife's fits
_ADVICE = "place a pair far from them, or draw a region"
_UNPROVEN = "A map fits, but its pairs do not prove it: check them by eye."
_FLIPPED = " in a mirror or in negative, but may lie on something symmetric: check them by eye"


@dataclass(frozen=True, eq=False)
class Decision:
    result: Result
    spread: float = 0
    """The share of the overlap that lies among the pairs; 0 if they may be an accident."""
    piece: Piece | None = None
    is_inset: bool = False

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
        if not earlier.is_unverified and self._merely_confirms(earlier.result):
            return False
        if _mirrors(self.result, earlier.result) and self.result.evidence < earlier.result.evidence:
            return False
        area, to_beat = (hull_area(each.result.matched_a) for each in (self, earlier))
        return area > _WIDER * to_beat and (self.spread > 0 or not earlier.spread)

    def _shows_a_scene(self) -> bool:
        is_more = not self.piece or self.piece.evidence_around > _A_SCENE_AFTER_ALL
        return is_more and not self.is_unverified

    def _merely_confirms(self, other: Result) -> bool:
        """Whether that far sharper map fits these pairs too, as a few spots' does wider blocks."""
        own = self.result
        misses = median_length(other.residuals_of(own.matched_a, own.matched_b))
        return not own.rivals and _POORER * other.rms < own.rms and misses < _POORER * own.rms

    def _explains(self, other: Result) -> bool:
        return median_length(self.result.residuals_of(other.matched_a, other.matched_b)) < _NEAR


def decide(
    pair: ImagePair, contenders: list[Hypothesis], rules_out: Callable[[Hypothesis], bool]
) -> Decision:
    """`contenders` are the best hypothesis and then its rivals."""
    leader, *others = contenders
    best = fit_model(pair, leader)
    if leader.depth:
        return Decision(best, 1)
    if not leader.is_verified:
        return Decision(replace(best, verdict=Verdict.UNVERIFIED, reason=_UNPROVEN))
    if leader.may_be_symmetry:
        return Decision(_unverified(best, _FLIPPED))
    overlap = pair.overlap(leader.matrix, best.matched_a.mean(0))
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
    elif isinstance(best.transform, Projective):
        best = replace(best, strays=_all_strays(pair, leader, best, motion, bool(rest)))
    if not all(_is_poor_reflection(each, best) for each in rivals):
        cause = "Parts of the scene move differently" if is_apart else "The scene repeats"
        reason = (
            f"{cause}: {len(rivals) + 1} different maps fit about equally well; "
            "place one pair or draw a region to choose."
        )
        best, *rivals = (
            replace(each, verdict=Verdict.AMBIGUOUS, reason=reason) for each in (best, *rivals)
        )
        return Decision(replace(best, rivals=tuple(rivals)), spread)
    core = _flat_if_most_are(pair, leader, best)  # pairs by chance around a piece can make a bend
    if (piece := _only_piece(pair, leader, core, overlap)) and _is_inset(pair, core, piece):
        doubt = f" on one part, such as a logo, but all else differs; {_ADVICE}"
        inset = core if core.verdict == Verdict.UNVERIFIED else _unverified(core, doubt)
        return Decision(inset, spread, is_inset=True)
    return Decision(_with_doubts(pair, leader, best, overlap, spread), spread, piece)


def _all_strays(
    pair: ImagePair, leader: Hypothesis, best: Result, motion: Motion | None, has_gap: bool
) -> Floats | None:
    """Each way of finding them sees only some of a small part that moved."""
    by_motion = np.hstack([motion.result.matched_a, motion.result.matched_b]) if motion else None
    by_patches = strays(pair, leader, best) if has_gap or leader.witnesses else None
    found = [each for each in (by_motion, by_patches, leader.strays) if each is not None]
    return np.vstack(found) if found else None


def _with_doubts(
    pair: ImagePair, leader: Hypothesis, best: Result, overlap: Floats, spread: float
) -> Result:
    """With the errors that its pairs hide, and unverified if it may be far off."""
    assert best.transform
    are_unlike = leader.witnesses and not leader.has_like_tones
    shift = displaced_detail(pair, best.transform, best.matched_a) if are_unlike else 0
    feared, hidden = best.rms / 3, shift  # an elastic map's are mostly each pair's own error
    if isinstance(best.transform, Projective):
        are_sparse = leader.witnesses and not leader.is_coarse and leader.seen.share < _SPARSE
        is_open = spread <= WELL_SPREAD or (are_sparse and pair.options.model == Model.AUTO)
        feared = _jackknife_error(best, pair.options.model, overlap) if is_open else 0
        fine = 0 if leader.is_coarse else (wobble if leader.witnesses else wander)(pair, best)
        hidden = max(shift, feared, fine)
    hidden = max(hidden, _offsets_of_rows(pair, leader, best), _pull_of_screens(pair, best))
    best = replace(best, hidden_bend=hidden)
    if shift > _MISPLACED:
        doubt = f", but blur or shading has moved the detail, and the map may be {shift:.0f} px off"
        return _unverified(best, f"{doubt}; place three pairs by hand")
    if feared > _PINNED_DOWN * pair.b.size.max():
        return _unverified(
            best, f", but away from them the map may be {feared:.0f} px off; {_ADVICE}"
        )
    return _with_asides(best)


def _offsets_of_rows(pair: ImagePair, leader: Hypothesis, best: Result) -> float:
    assert best.transform
    there, back = best.transform, best.transform.inverse
    scale = there.flat.scale_at(best.matched_a.mean(0))
    fields = max(field_offset(pair.a) * scale, field_offset(pair.b))
    if leader.is_coarse:  # single rows of unlike images cannot be compared
        return fields
    in_a = row_offsets(pair.b, pair.a, back, best.matched_b)
    return max(fields, row_offsets(pair.a, pair.b, there, best.matched_a), in_a * scale)


def _pull_of_screens(pair: ImagePair, best: Result) -> float:
    """A halftone moves each edge to its dots. A bend can follow its moiré too."""
    assert best.transform
    in_a, in_b = pair.screens
    period = max(in_a * best.transform.flat.scale_at(best.matched_a.mean(0)), in_b)
    return period / 4 if isinstance(best.transform, Projective) else period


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


def _only_piece(pair: ImagePair, leader: Hypothesis, best: Result, overlap: Floats) -> Piece | None:
    assert best.transform
    if len(pair.options.known_pairs) or leader.is_steep:
        return None
    is_pasted, core = best.rms < _PASTED, core_area(best.matched_a) / max(hull_area(overlap), 1)
    is_all_over = min(core, leader.seen.share if leader.witnesses else 1) > _A_PIECE
    if is_all_over and not (is_pasted or leader.is_coarse):  # blocks reach far past a piece
        return None
    return only_piece(pair, best.transform, overlap, 1 if is_pasted else _A_PIECE)


def _is_inset(pair: ImagePair, best: Result, piece: Piece) -> bool:
    """Whether both images show that piece alike, and all else differs."""
    assert best.transform
    rests_on_it = best.rms < _MISPLACED or not isinstance(best.transform, Projective)
    if not (piece.is_copy and rests_on_it) or piece.evidence_around > _A_SCENE:
        return False
    shared = SharedDetail(pair, best.transform.flat.matrix)
    is_still = median_length(best.matched_b - best.matched_a) < _JITTER * pair.b.size.max()
    return shared.leaves_much and not (is_still and shared.is_scenery)


def _flat_if_most_are(pair: ImagePair, leader: Hypothesis, best: Result) -> Result:
    if isinstance(best.transform, Projective):
        return best
    flat = fit_flat(pair, leader)
    misses = flat.residuals_of(best.matched_a, best.matched_b)
    return flat if median_length(misses) < _SAME_PLACE else best


def _with_asides(best: Result) -> Result:
    """The reason names an error that would show in the overlay, and that the residuals hide."""
    clauses = [best.reason.removesuffix(".")]
    if best.strays is not None:
        distance = median_length(best.residuals_of(*np.hsplit(best.strays, 2)))
        if distance > _MISPLACED:
            clauses.append(f"a smaller part moves {distance:.0f} px on its own, and has no pairs")
    if best.hidden_bend > _VISIBLE:
        clauses.append(f"the map may be {best.hidden_bend:.1f} px off, which the pairs hide")
    return replace(best, reason="; ".join(clauses) + ".")


def _unverified(result: Result, doubt: str) -> Result:
    return replace(
        result, verdict=Verdict.UNVERIFIED, reason=f"{len(result.pairs)} pairs agree{doubt}."
    )


def _jackknife_error(result: Result, wanted: Model, at: Floats) -> float:
    """The most that the map moves at `at` (the median, in B) if the pairs on one side are left out.

    Unlike an error predicted from the noise, this also shows a surface that is not quite flat,
    and a perspective that rests on one or two pairs.
    """
    assert result.transform
    a, b, whole = result.matched_a, result.matched_b, result.transform.flat(at)
    centred = a - a.mean(0)
    along = np.linalg.svd(centred, full_matrices=False)[2] @ centred.T
    parts = (position <= np.quantile(position, _KEPT) for position in (*along, *-along))
    fits = (fit_or_choose(wanted, a[part], b[part])[1] for part in parts)
    return max(median_length(apply(matrix, at) - whole) for matrix in fits)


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
