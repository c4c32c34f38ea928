"""First guesses at X in Y = D·A·X, in any dimension. A is given by its orthonormal basis."""

import numpy as np
from scipy.linalg import qr

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import Effort, match_point_sets
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.regression import least_squares
from tiepoint.algorithms.tables import squared_row_norms

_ANCHOR_POOL = 24  # anchors come from this many rows of Y per dimension, the most outlying ones
_PROBE_ROUNDS = (3, 8, 32)  # rows of Y tried against each surviving map, in turn
_RIDGE = 1e-13
_SURVIVORS = 0.1
_RANDOM_COLUMNS = 2000  # in all the random maps of one try
_PROFILE_ROWS = 500  # quantiles enough to compare two distributions


def anchored_starts(
    a: Floats,
    basis_y: Floats,
    y: Floats,
    *,
    width: int,
    count: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Floats:
    """The `count` best of `width` maps that each send a few rows of A to anchor rows of Y.

    This extends LevSort from the diagonal of the hat matrix U·Uᵀ to all of it: no entry changes
    under an invertible map, so the anchors' entries say which rows of A they are likely to be.
    """
    anchors = _spread_rows(basis_y, a.shape[1], rng)
    # Repeated and unused rows change a basis by chance, and its scale by their number.
    tuples = _similar_tuples(a * np.sqrt(len(a) / len(y)), basis_y[anchors], width, progress)
    # The ridge gives a tuple of dependent rows a poor map instead of none.
    maps = np.linalg.solve(a[tuples] + _RIDGE * np.eye(a.shape[1]), y[anchors])
    others = rng.permutation(np.setdiff1d(np.arange(len(y)), anchors))
    for probes in _PROBE_ROUNDS:
        progress("Trying first guesses")
        misses = _misses(a @ maps, y[others[:probes]])
        maps = maps[np.argsort(misses)[: max(count, int(_SURVIVORS * len(maps)))]]
    return maps[:count]


def random_starts(a: Floats, y: Floats, *, count: int, rng: np.random.Generator) -> Floats:
    """The random turns of A whose columns, sorted, are most like Y's. For equal sizes only.

    They need no anchor to be found, so they still serve under heavy noise or lost rank.
    """
    tries = _RANDOM_COLUMNS // y.shape[1]
    turns = np.linalg.qr(rng.normal(size=(tries, a.shape[1], y.shape[1]))).Q
    maps = turns * rng.choice([-1, 1], (tries, 1, y.shape[1])) * np.linalg.norm(y, axis=0)
    sample = rng.permutation(len(a))[:_PROFILE_ROWS]
    differences = np.sort(a[sample] @ maps, axis=1) - np.sort(y[sample], axis=0)
    best: Floats = maps[np.argsort(np.square(differences).sum(axis=(1, 2)))[:count]]
    return best


def matched_starts(a: Floats, plane: Floats, y: Floats, progress: Progress) -> Floats:
    """The point matcher's map, if it finds one, from the points a @ plane to the points y.

    It looks at neighbourhoods, so it succeeds where Y covers only one part of A.
    """
    options = Options(model=Model.AFFINE)
    found = match_point_sets(a @ plane, y, options, effort=Effort.NORMAL, progress=progress)
    if not len(found.pairs):
        return np.empty((0, a.shape[1], 2))
    return least_squares(a[found.pairs[:, 0]], found.matched_b)[0][None]


def _spread_rows(basis: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Outlying rows in different directions: few rows resemble them, and they fix a map well."""
    leverage = squared_row_norms(basis)
    pool = np.argsort(-leverage)[: _ANCHOR_POOL * count]
    weighted = basis[pool] * rng.uniform(0.5, 1, (len(pool), 1))  # so that each try differs
    order = qr(weighted.T, mode="r", pivoting=True)[1]
    rng.shuffle(order[basis.shape[1] :])  # a Y of lost rank runs out of directions
    return pool[order[:count]]


def _similar_tuples(a: Floats, anchors: Floats, width: int, progress: Progress) -> Indices:
    """A beam search for tuples of A's rows whose inner products are those of the anchors."""
    wanted = anchors @ anchors.T
    leverage = squared_row_norms(a)
    tuples, costs = np.empty((1, 0), np.intp), np.zeros(1)
    for step in range(len(anchors)):
        progress("Searching for first guesses")
        extended = costs[:, None] + np.square(leverage - wanted[step, step]) / 2
        for earlier, rows in enumerate(tuples.T):
            extended += np.square(a[rows] @ a.T - wanted[earlier, step])
        np.put_along_axis(extended, tuples, np.inf, axis=1)
        kept = min(width, len(tuples) * (len(a) - step))
        best = np.argpartition(extended, kept - 1, axis=None)[:kept]
        parents, rows = np.unravel_index(best, extended.shape)
        tuples, costs = np.column_stack([tuples[parents], rows]), extended[parents, rows]
    return tuples


def _misses(mapped: Floats, probes: Floats) -> Floats:
    """For each mapped copy of A, the sum of squared distances from the probes to its rows."""
    lengths = np.einsum("kij,kij->ki", mapped, mapped)
    total = np.zeros(len(mapped))
    for probe in probes:
        total += (lengths - 2 * (mapped @ probe)).min(axis=1) + probe @ probe
    return total
