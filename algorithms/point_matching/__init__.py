"""Local LevSort: matching two point sets from their positions alone.

Start at `matcher`; docs/point-matching.md explains the method. A `task` (two of `point_set`, each
with its `cloud`) runs through three steps in `one_pass`, and `schedule` is the table of what is
tried.

Propose `seeds`, which are small affine maps:
    proposers       from `constellations` (LevSort on five points at a time) and from `guesses`,
                    as `planar_seeds` in complex numbers
    spatial         the same for points in space. All that follows works in either dimension
    repeats         from the best map so far, for the rivals that a lattice or a symmetry has
    local_check     scores seeds in bulk, and turns the best few into a `PointPrediction` each

Verify and refine each prediction, whoever made it, into a `PointHypothesis`:
    growth, em      guided matching by EM, from the seed out over the whole overlap
    repairs         restarts for a map that is only partly right
    bending         grows it again as an elastic map, if its pairs show a deformation
    evidence        −log10 of the number of false alarms (NFA)
    search          keeps the distinct `hypotheses`, and knows when a rival would have shown

Decide:
    pairing         the clustering matrix over all the points, and the model of its pairs
    rivals          which maps remain in contention, given any `known_pairs`
    verdict         the result and its reason, after the `aperture` test
    remainder       another pass over what the map leaves: a torn-off part, or all but hot pixels
    shared_part     another pass over the one part that holds the pairs, if they crowd there

`bursts` thins localisations, `few_points` serves sets too small for a constellation, and
`problems` generates test cases.
"""

from tiepoint.algorithms.point_matching.matcher import match_point_sets
from tiepoint.algorithms.point_matching.task import Effort

__all__ = ["Effort", "match_point_sets"]
