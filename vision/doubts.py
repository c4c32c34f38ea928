"""The errors that a map's pairs hide, as a result states them, and when they are too large."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, rms_length
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.hidden_errors import displaced_detail, wander, wobble
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.motions import Motion
from tiepoint.vision.scan_rows import field_offset, row_offsets
from tiepoint.vision.strays import found_off_the_map

_VISIBLE, _MISPLACED = 1, 3  # pixels
WELL_SPREAD = 0.35  # share of the overlap that lies among the pairs
_PINNED_DOWN = 0.008  # the jackknife error allowed, as a share of B's longer side
_FEW = 3  # strays
_SPARSE = 0.5  # share of the witnesses
_RIM = 0.85  # share of the overlap that lies within it
_KEPT = 0.7  # share of the pairs in each of the jackknife's fits
_BEYOND_SCATTER = 4  # times the pairs' residuals
_WITH_THE_REST = 1.5  # times what they add to a similarity, which they pull too
_SHARED_BY_BLOCKS = 0.5  # of their residuals; a blur or an edge pulls many of them one way
_SHARED_IN_A_BLUR = 0.07  # likewise for any pairs, as a lens's blur is no Gaussian
ADVICE = "place a pair far from them, or draw a region"


def all_strays(
    pair: ImagePair, leader: Hypothesis, best: Result, motion: Motion | None, overlap: Floats | None
) -> Floats | None:
    """Each way of finding them sees only some of a small part that moved."""
    by_motion = np.hstack([motion.result.matched_a, motion.result.matched_b]) if motion else None
    by_patches = None if overlap is None else found_off_the_map(pair, best, overlap)
    found = [each for each in (by_motion, by_patches, leader.strays) if each is not None]
    return np.vstack(found) if found else None


def with_doubts(
    pair: ImagePair, leader: Hypothesis, best: Result, overlap: Floats, spread: float
) -> Result:
    """With the errors that its pairs hide, and unverified if it may be far off."""
    assert best.transform
    are_unlike = leader.witnesses and not leader.has_like_tones
    shift = displaced_detail(pair, best.transform, best.matched_a) if are_unlike else 0
    feared = best.rms / 3  # an elastic map's are mostly each pair's own error
    hidden = max(shift, best.hidden_bend)
    if isinstance(best.transform, Projective):
        are_sparse = leader.witnesses and not leader.is_coarse and leader.seen.share < _SPARSE
        may_sway = are_sparse or pair.screen  # its moiré moves whole parts alike
        is_open = spread <= WELL_SPREAD or (may_sway and pair.options.model == Model.AUTO)
        feared, at_worst = _jackknife(best, pair.options.model, overlap) if is_open else (0, 0)
        fine = _SHARED_BY_BLOCKS * best.rms
        if not leader.is_coarse:
            fine = (wobble if leader.witnesses else wander)(pair, best)
        hidden = max(shift, at_worst, fine)
    if pair.is_cleaned:
        hidden = max(hidden, _pull_of_traces(leader, best, overlap))
    if pair.blur:  # too soft for the small patches that would show a wobble
        astray = wander(pair, best) if isinstance(best.transform, Projective) else 0
        hidden = max(hidden, astray, _SHARED_IN_A_BLUR * best.rms)
    hidden = max(hidden, _offsets_of_rows(pair, leader, best))
    best = replace(best, hidden_bend=hidden)
    if shift > _MISPLACED:
        doubt = f", but blur or shading has moved the detail, and the map may be {shift:.0f} px off"
        return unverified(best, f"{doubt}; place three pairs by hand")
    if feared > max(_PINNED_DOWN * pair.b.size.max(), _MISPLACED):
        return unverified(
            best, f", but away from them the map may be {feared:.0f} px off; {ADVICE}"
        )
    return _with_asides(best)


def _offsets_of_rows(pair: ImagePair, leader: Hypothesis, best: Result) -> float:
    assert best.transform
    there, back = best.transform, best.transform.inverse
    scale = there.flat.scale_at(best.matched_a.mean(0))
    a, b = pair.as_taken
    fields = max(field_offset(a) * scale, field_offset(b))
    if leader.is_coarse:  # single rows of unlike images cannot be compared
        return fields
    in_a = row_offsets(b, a, back, best.matched_b, pair.blur * scale)
    return max(fields, row_offsets(a, b, there, best.matched_a, pair.blur), in_a * scale)


def _pull_of_traces(leader: Hypothesis, best: Result, overlap: Floats) -> float:
    """What is left of a pattern pulls neighbours alike, and can pass for a tilt or a bend."""
    assert best.transform
    plain = fit(Model.SIMILARITY, best.matched_a, best.matched_b)
    added = rms_length(best.transform(overlap) - apply(plain, overlap))
    pull = _WITH_THE_REST * added if added < _BEYOND_SCATTER * best.rms else 0
    return max(pull, best.rms) if leader.is_coarse else pull  # it pulls all blocks one way


def _with_asides(best: Result) -> Result:
    """The reason names an error that would show in the overlay, and that the residuals hide."""
    clauses = [best.reason.removesuffix(".")]
    if best.strays is not None:
        misses = lengths_of(best.residuals_of(*np.hsplit(best.strays, 2)))
        if len(far := misses[misses > _MISPLACED]) > _FEW:
            distance = np.median(far)
            clauses.append(f"a smaller part moves {distance:.0f} px on its own, and has no pairs")
    if best.hidden_bend > _VISIBLE:
        clauses.append(f"the map may be {best.hidden_bend:.1f} px off, which the pairs hide")
    return replace(best, reason="; ".join(clauses) + ".")


def unverified(result: Result, doubt: str) -> Result:
    return replace(
        result, verdict=Verdict.UNVERIFIED, reason=f"{len(result.pairs)} pairs agree{doubt}."
    )


def _jackknife(result: Result, wanted: Model, at: Floats) -> list[float]:
    """The most that the map moves in B without the pairs on one side: typically, and at the rim.

    Unlike an error predicted from the noise, this also shows a surface that is not quite flat,
    and a perspective that rests on one or two pairs.
    """
    assert result.transform
    a, b, whole = result.matched_a, result.matched_b, result.transform.flat(at)
    centred = a - a.mean(0)
    along = np.linalg.svd(centred, full_matrices=False)[2] @ centred.T
    parts = (position <= np.quantile(position, _KEPT) for position in (*along, *-along))
    fits = (fit_or_choose(wanted, a[part], b[part])[1] for part in parts)
    moves = [lengths_of(apply(matrix, at) - whole) for matrix in fits]
    return list(np.quantile(moves, [0.5, _RIM], axis=1).max(1).tolist())
