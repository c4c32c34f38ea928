"""Match images by the positions of their keypoints alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Detector, Method, Model, Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import Effort, match_point_sets
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import apply
from tiepoint.vision.conclusion import Finding
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.detection import STAGE
from tiepoint.vision.spots.keypoints import Keypoints, keypoints_of
from tiepoint.vision.spots.kind import polarity_of, spottiness

_STRONGEST = {Effort.QUICK: 500, Effort.NORMAL: 1500, Effort.FULL: 5000}
_ABOVE_CHANCE = 5.0  # times as often as chance, that faint keypoints must find partners
_LEAST_REACH = 1.0  # pixels


def match_positions(
    a: Keypoints, b: Keypoints, options: Options, effort: Effort, progress: Progress
) -> Result:
    """What the positions of the strongest keypoints say."""
    spots_a, spots_b = (side.spots.take(slice(_STRONGEST[effort])) for side in (a, b))
    if options.method != Method.LEVSORT:
        options = replace(options, method=Method.CLUSTERING, model=Model.AUTO)
    result = match_point_sets(
        spots_a.points,
        spots_b.points,
        options,
        strength_a=spots_a.strength,
        strength_b=spots_b.strength,
        effort=effort,
        progress=progress,
    )
    return result if options.method == Method.LEVSORT else replace(result, route="spots")


def extended(result: Result, a: Keypoints, b: Keypoints, progress: Progress) -> list[Finding]:
    """A proven result and its rivals, with the fainter keypoints paired and all centres exact."""
    return [_extended(found, a, b, progress) for found in (result, *result.rivals)]


def _extended(result: Result, a: Keypoints, b: Keypoints, progress: Progress) -> Finding:
    assert result.matrix is not None
    reach = max(_LEAST_REACH, float(np.linalg.norm(result.residuals, axis=1).max()))
    distances, partners = nearest_rows(b.spots.points, apply(result.matrix, a.spots.points))
    near = np.flatnonzero(distances < 2 * reach)
    # A is in order of strength, so a keypoint of B goes to the strongest that claims it.
    rows_b, first = np.unique(partners[near], return_index=True)
    rows_a = near[first]
    close = distances[rows_a] < reach
    seen_a = b.image.shows(apply(result.matrix, a.spots.points))
    seen_b = a.image.shows(apply(np.linalg.inv(result.matrix), b.spots.points))
    chance = np.pi * reach**2 * len(b.spots) / b.image.size.prod()
    strong = rows_a <= max(_depth(seen_a, rows_a[close], chance), result.pairs[:, 0].max())
    strong &= rows_b <= max(_depth(seen_b, rows_b[close], chance), result.pairs[:, 1].max())
    rows_a, rows_b = rows_a[strong], rows_b[strong]
    pairs = np.hstack([a.centres(rows_a, progress), b.centres(rows_b, progress)])
    return Finding(result.route, result.matrix, pairs, reach, 1 / (np.pi * (2 * reach) ** 2))


def _depth(seen: Mask, paired: Indices, chance: float) -> int:
    """The last row, in order of strength, before grain takes over and pairs come by chance."""
    gains = -_ABOVE_CHANCE * chance * seen
    gains[paired] += 1
    return int(gains.cumsum().argmax())


def match_table(
    image: Pyramid,
    table: tuple[Floats, Floats | None],
    options: Options,
    progress: Progress,
    image_is_a: bool,
) -> Result:
    """The best that any reading of the image's keypoints gives against points and strengths."""
    results = []
    for keypoints, count in _readings(image, len(table[0]), options, progress):
        rows = np.arange(min(count, len(keypoints.spots)))
        own = keypoints.centres(rows, progress), keypoints.spots.strength[rows]
        (a, strength_a), (b, strength_b) = (own, table) if image_is_a else (table, own)
        result = match_point_sets(
            a, b, options, strength_a=strength_a, strength_b=strength_b, progress=progress
        )
        if result.verdict in (Verdict.RELIABLE, Verdict.AMBIGUOUS):
            return result
        results.append(result)
    return results[0]


def _readings(
    image: Pyramid, rows: int, options: Options, progress: Progress
) -> Iterator[tuple[Keypoints, int]]:
    """Each kind of keypoint that a table of so many rows could list, and how many to take."""
    likely = polarity_of(spottiness(image))
    for polarity in (likely,) if options.detector == Detector.SIFT else (likely, -likely):
        detect = partial(keypoints_of, polarity=polarity, options=options)
        (keypoints,) = in_parallel(detect, [image], STAGE, progress)
        few = max(2 * rows, _STRONGEST[Effort.QUICK])
        yield keypoints, few
        if len(keypoints.spots) > 1.5 * few and polarity == likely:
            yield keypoints, len(keypoints.spots)
