"""Which of several proven maps remain in contention."""

from itertools import combinations

import numpy as np

from tiepoint.algorithms.point_matching.hints import Clicks
from tiepoint.algorithms.point_matching.pairing import Pairing

_COMPARABLE = 0.6  # of the best map's pairs, or of the share of its overlap that it pairs
_SLIVER = 0.25  # of the best map's pairs, below which even a perfect overlap is no rival
_NO_FEWER, _NEARLY_THE_BEST = 0.97, 0.7  # shares of another map's pairs
_PARALLEL = 0.1  # relative difference between two linear maps
_LATTICE_STEP = 3.0  # spacings


def contenders(pairings: list[Pairing], clicks: Clicks | None) -> list[Pairing]:
    """The maps that neither the points, the model nor the clicks rule out; the best first."""
    ranked = sorted(pairings, key=lambda pairing: -len(pairing.pairs))
    is_lattice = _is_lattice(ranked)
    least_overlap = 0 if is_lattice else _SLIVER
    comparable = [p for p in ranked if _is_comparable(p, ranked[0], least_overlap)]
    left = [pairing for pairing in comparable if pairing.fits_model] or comparable
    if not is_lattice:
        # Clicks may also pick a weaker map, such as one moving part of the scene.
        pool = ranked if len(left) == len(comparable) else left
        return (clicks and _through(clicks, pool)) or left
    # A lattice has more maps than were found, so outlasting those that were proves nothing.
    through = _through(clicks, left) if clicks else []
    if clicks and (chosen := _meant_on_a_lattice(clicks, through, ranked[0])):
        return [chosen]
    return list(dict.fromkeys(through + left + comparable))


def _meant_on_a_lattice(clicks: Clicks, through: list[Pairing], best: Pairing) -> Pairing | None:
    """The plainest map through the clicks, if no other map through them has more pairs.

    Some map of a lattice passes through any few clicks, even wrong ones. So clicks that do not
    check each other only choose among maps that are nearly the best anyway.
    """
    least = 0 if clicks.check_each_other else _NEARLY_THE_BEST * len(best.pairs)
    for pairing in through:
        is_enough = len(pairing.pairs) >= max(least, _NO_FEWER * len(through[0].pairs))
        if is_enough and clicks.suggest(pairing.growth):
            return pairing
    return None


def _is_comparable(pairing: Pairing, best: Pairing, least_overlap: float) -> bool:
    """A smaller overlap is no argument against a map. Points without partners inside it are."""
    pairs = len(pairing.pairs) / len(best.pairs)
    share = pairing.growth.share / best.growth.share
    return pairs >= _COMPARABLE or (pairs >= least_overlap and share >= _COMPARABLE)


def _through(clicks: Clicks, pairings: list[Pairing]) -> list[Pairing]:
    nearest = min(pairings, key=lambda pairing: clicks.miss(pairing.growth)).growth
    if not clicks.allow(nearest):
        return []
    return [pairing for pairing in pairings if not clicks.prefer(nearest, pairing.growth)]


def _is_lattice(pairings: list[Pairing]) -> bool:
    """Whether two of the maps differ by a shift of a step or two."""
    for first, second in combinations([pairing.growth for pairing in pairings], 2):
        centre, spacing = first.centre[None], first.density**-0.5
        slopes = first.slopes(centre)
        turned = np.linalg.norm(slopes - second.slopes(centre)) / np.linalg.norm(slopes)
        shifted = np.linalg.norm(first.at(centre) - second.at(centre)) / spacing
        if turned < _PARALLEL and shifted < _LATTICE_STEP:
            return True
    return False
