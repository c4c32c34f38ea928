"""Which of several verified maps remain in contention."""

from itertools import combinations

import numpy as np

from tiepoint.algorithms.point_matching.known_pairs import PairHints
from tiepoint.algorithms.point_matching.pairing import PointMatch

_COMPARABLE = 0.6  # of the best map's pairs, or of the share of its overlap that it pairs
_SLIVER = 0.25  # of the best map's pairs, below which even a perfect overlap is no rival
_NO_FEWER, _NEARLY_THE_BEST = 0.97, 0.7  # shares of another map's pairs
_ALL = 0.95  # of the points; a map that pairs so many leaves nothing for a smaller one to explain
_MIRRORED = 0.85  # the worth of its pairs, so that a mirror comes first only if clearly better
_PARALLEL = 0.1  # relative difference between two Jacobians
_LATTICE_STEP = 3.0  # spacings


def contenders(matches: list[PointMatch], points: int, known: PairHints | None) -> list[PointMatch]:
    """The maps that neither the points, the model nor the known pairs rule out; the best first.

    `points` is the size of the smaller set.
    """
    ranked = sorted(matches, key=_merit, reverse=True)
    is_lattice, is_whole = _is_lattice(ranked), len(ranked[0].pairs) >= _ALL * points
    least_overlap = 0 if is_lattice else _COMPARABLE if is_whole else _SLIVER
    comparable = [p for p in ranked if _is_comparable(p, ranked[0], least_overlap)]
    left = [match for match in comparable if match.fits_model] or comparable
    if not is_lattice:
        # Known pairs may also pick a weaker map, such as one moving part of the scene.
        pool = ranked if len(left) == len(comparable) else left
        return (known and _through(known, pool)) or left
    # A lattice has more maps than were found, so outlasting those that were proves nothing.
    through = _through(known, left) if known else []
    if known and (chosen := _meant_on_a_lattice(known, through, ranked[0])):
        return [chosen]
    return list(dict.fromkeys(through + left + comparable))


def _merit(match: PointMatch) -> float:
    return len(match.pairs) * (_MIRRORED if match.hypothesis.is_mirrored else 1)


def _meant_on_a_lattice(
    known: PairHints, through: list[PointMatch], best: PointMatch
) -> PointMatch | None:
    """The plainest map through the known pairs, if no other map through them has more pairs.

    Some map of a lattice passes through any few pairs, even wrong ones. So known pairs that do not
    check each other only choose among maps that are nearly the best anyway.
    """
    least = 0 if known.check_each_other else _NEARLY_THE_BEST * len(best.pairs)
    for match in through:
        is_enough = len(match.pairs) >= max(least, _NO_FEWER * len(through[0].pairs))
        if is_enough and known.suggest(match.hypothesis):
            return match
    return None


def _is_comparable(match: PointMatch, best: PointMatch, least_overlap: float) -> bool:
    """A smaller overlap is no argument against a map. Points without partners inside it are."""
    pairs = len(match.pairs) / len(best.pairs)
    share = match.hypothesis.share / best.hypothesis.share
    return pairs >= _COMPARABLE or (pairs >= least_overlap and share >= _COMPARABLE)


def _through(known: PairHints, matches: list[PointMatch]) -> list[PointMatch]:
    nearest = min(matches, key=lambda match: known.rms(match.hypothesis)).hypothesis
    if not known.allow(nearest):
        return []
    return [match for match in matches if not known.prefer(nearest, match.hypothesis)]


def _is_lattice(matches: list[PointMatch]) -> bool:
    """Whether two of the maps differ by a shift of a step or two."""
    for first, second in combinations([match.hypothesis for match in matches], 2):
        centre, spacing = first.centre[None], first.density**-0.5
        jacobian = first.jacobian(centre)
        rotated = np.linalg.norm(jacobian - second.jacobian(centre)) / np.linalg.norm(jacobian)
        shifted = np.linalg.norm(first.at(centre) - second.at(centre)) / spacing
        if rotated < _PARALLEL and shifted < _LATTICE_STEP:
            return True
    return False
