"""Match an image's keypoints with the points of a table, which may be in any unit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Detector, Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import match_point_sets
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.vision.image import Plane
from tiepoint.vision.matching import why_hopeless
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.detection import STAGE
from tiepoint.vision.spots.keypoints import STRONGEST, keypoints_of
from tiepoint.vision.spots.kind import polarity_of, spottiness

_Points = tuple[Floats, Floats | None]
"""Points, and their strengths if they are known."""


def match_plane_to_points(
    plane: Plane,
    points: Floats,
    strength: Floats | None,
    options: Options,
    progress: Progress,
    *,
    plane_is_a: bool,
) -> Result:
    """The first match that any reading of the image gives, or else the likeliest one's result."""
    image, table, results = Pyramid.of(plane, progress), (points, strength), []
    for own in _readings(image, len(points), options, progress):
        (a, strength_a), (b, strength_b) = (own, table) if plane_is_a else (table, own)
        result = match_point_sets(
            a, b, options, strength_a=strength_a, strength_b=strength_b, progress=progress
        )
        if result.verdict in (Verdict.RELIABLE, Verdict.AMBIGUOUS):
            return result
        results.append(result)
    reason = None if results[0].transform else why_hopeless(image, "A" if plane_is_a else "B")
    return replace(results[0], reason=reason) if reason else results[0]


def _readings(image: Pyramid, rows: int, options: Options, progress: Progress) -> Iterator[_Points]:
    """Each set of keypoints that a table of so many rows could list, the likeliest first."""
    likely, few = polarity_of(spottiness(image)), max(2 * rows, STRONGEST)
    for polarity in (likely,) if options.detector == Detector.SIFT else (likely, -likely):
        detect = partial(keypoints_of, polarity=polarity, options=options)
        (keypoints,) = in_parallel(detect, [image], STAGE, progress)
        found = len(keypoints.spots)
        for count in (few, found) if found > 1.5 * few and polarity == likely else (few,):
            strongest = np.arange(min(count, found))
            yield keypoints.centres(strongest, progress), keypoints.spots.strength[strongest]
