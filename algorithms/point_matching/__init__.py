"""Local LevSort: matching two point sets from their positions alone.

    cloud           each set's usable points, with their neighbours and density
    constellations  LevSort on five points at a time, which proposes seeds
    guesses         seeds from a rough map: known pairs, a shift, the sets' outlines
    seeds           the local check, which few seeds survive
    growth          from a seed to the whole overlap, gated by leverage
    evidence        how many maps this good unrelated sets would give
    ladder          the order in which seeds are proposed, cheapest first
    search          the loop over all of these, which goes on to look for rivals
    pairing         the final clustering matrix, and the model
    verdict         the choice among the maps found, and its reason
    matcher         the entry point

docs/point-matching.md explains the method.
"""

from tiepoint.algorithms.point_matching.ladder import Effort
from tiepoint.algorithms.point_matching.matcher import match_point_sets

__all__ = ["Effort", "match_point_sets"]
