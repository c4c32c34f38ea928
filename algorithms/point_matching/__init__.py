"""Local LevSort: matching two point sets from their positions alone.

Start at `matcher` and its `job`; docs/point-matching.md explains the method. The steps, in order:

    point_set, cloud    each set's usable points, their neighbours and their density
    constellations      LevSort on five points at a time, which proposes `seeds`
    guesses, hints      more seeds: from a shift, the sets' outlines, known pairs or a rough map
    ladder              the order in which seeds are proposed, cheapest first
    local_check         judges seeds in bulk on the points around them
    growth, rounds      from a seed to the whole overlap, by EM gated by leverage
    repairs             second starts for a map that is only partly right
    evidence            how many maps this good unrelated sets would give
    search, findings    the loop over all of these, which goes on to look for `repeats`
    pairing             the clustering matrix over all the points, and the model
    rivals, verdict     the choice among the maps found, and its reason

`whole_sets` is LevSort as published, `few_points` serves sets too small for a constellation, and
`problems` generates cases with known answers.
"""

from tiepoint.algorithms.point_matching.ladder import Effort
from tiepoint.algorithms.point_matching.matcher import match_point_sets

__all__ = ["Effort", "match_point_sets"]
