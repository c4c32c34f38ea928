"""Whether pairs are spread well enough to fix a map everywhere that it is used."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, rms_length
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review.consensus import Consensus
from tiepoint.algorithms.uncertainty import map_leverage

if TYPE_CHECKING:
    from tiepoint.algorithms.elastic.fitting import ElasticFit

_WORST_LEVERAGE = 16  # where the map is four times less sure than a single pair
_THIN = 0.1  # width over length of a layout that counts as a line
_SAMPLE = 2000  # pairs that are enough to know a layout
_FEW = 5  # with this many distinct pairs, duplicates among the rest do no harm
_SAME_PLACE = 0.005  # of the layout's extent


@dataclass(frozen=True, eq=False)
class Gap:
    advice: str
    position: Floats
    """Where in A another pair is needed most."""


def find_gap(
    asked: Model, consensus: Consensus, a: Floats, bounds: tuple[Floats, Floats]
) -> Gap | None:
    """What the layout of the A points lacks over the part of A that B shows too."""
    if asked == Model.TRANSLATION:
        return None
    stride = 1 + len(a) // _SAMPLE
    a, places = a[::stride], overlap_grid(consensus.matrix, *bounds)
    centred = a - a.mean(0)
    (across, *between, along), axes = np.linalg.eigh(centred.T @ centred)
    distinct = distinct_count(a, _FEW)
    if distinct <= a.shape[1] or distinct < min(len(a), _FEW):
        what = "Some pairs are duplicates" if distinct < len(a) else "A map needs more pairs"
        room = np.linalg.norm(places[:, None] - a, axis=2).min(1)
        return Gap(f"{what}: place one far from the others.", places[room.argmax()])
    if across <= 1e-10 * along:
        leverage = np.abs((places - a.mean(0)) @ axes[:, 0])
    else:
        # A simple model that fits a few pairs may fail far away, so judge by the affine one.
        model = Model.HOMOGRAPHY if Model.HOMOGRAPHY in (asked, consensus.model) else Model.AFFINE
        leverage = map_leverage(model, consensus.matrix, a, places) / stride
        if leverage.max() <= _WORST_LEVERAGE:
            return None
    if max([across, *between]) < _THIN**2 * along:
        advice = "The pairs lie along one line: place one well to the side of it."
    elif across < _THIN**2 * along:
        advice = "The pairs lie in one plane: place one well above or below it."
    else:
        advice = "The pairs are bunched together: place one far from the others."
    return Gap(advice, places[leverage.argmax()])


def find_unbent(fitted: "ElasticFit", bounds: tuple[Floats, Floats], slack: float) -> Gap | None:
    """Whether most of the overlap lies so far from the pairs that they say nothing of its bend."""
    places = overlap_grid(fitted.transform.flat.matrix, *bounds)
    errors = np.sqrt(places.shape[1] * fitted.variance(places))
    if np.median(errors) <= max(slack, 2 * rms_length(fitted.residuals)):
        return None
    advice = "Most of the overlap is too far from the pairs to know its bend: place some there."
    return Gap(advice, places[errors.argmax()])


def distinct_count(points: Floats, enough: int) -> int:
    """How many of the points lie apart from each other, counting no further than `enough`."""
    count, points = 0, points[:: 1 + len(points) // _SAMPLE]
    reach = _SAME_PLACE * np.ptp(points, axis=0).max() if len(points) else 0
    while len(points) and count < enough:
        points, count = points[lengths_of(points - points[0]) > reach], count + 1
    return count


def expected_error(result: Result, bounds_a: Floats, bounds_b: Floats) -> float:
    """The RMS of a map's predicted error over the overlap."""
    assert result.matrix is not None
    errors = result.predicted_error(overlap_grid(result.matrix, bounds_a, bounds_b))
    return float(np.sqrt(np.mean(errors**2)))


def overlap_grid(matrix: Floats, bounds_a: Floats, bounds_b: Floats) -> Floats:
    """A grid over the part of A that the map puts inside B, or over all of A if there is none."""
    dimensions = len(matrix) - 1
    steps = np.linspace(0.05, 0.95, 16 if dimensions == 2 else 8)
    unit = np.stack(np.meshgrid(*[steps] * dimensions), -1).reshape(-1, dimensions)
    grid = bounds_a[0] + unit * np.ptp(bounds_a, axis=0)
    mapped = apply(matrix, grid)
    inside = ((mapped >= bounds_b[0]) & (mapped <= bounds_b[1])).all(1)
    return np.asarray(grid[inside] if inside.any() else grid)
