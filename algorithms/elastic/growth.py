"""Pair two point sets all over a deformation, outwards from the pairs that are surely right."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, first_of_each, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows, quick_tree
from tiepoint.algorithms.clustering_matrix import expectation
from tiepoint.algorithms.elastic.fitting import ElasticFit, fit_elastic, reweighted
from tiepoint.algorithms.progress import Progress

_NEIGHBOURS = 8
_CORE = 4  # times the scatter of the most consistent tenth of the first pairs
_SAFE = 0.004  # the map's variance at a point, in squared spacings, up to which it is paired
_ROUNDS = 25
_MOST_GROWN = 5000  # points of A; the map through them pairs the rest


def grow_elastic(
    a: Floats, b: Floats, from_a: Floats, from_b: Floats, progress: Progress
) -> tuple[ElasticFit, Indices]:
    """EM from first pairs (from_a[i], from_b[i]), of which whole patches may be false.

    `a` and `b` are all the points, finite and distinct. Returns the fit, and its pairs as rows of
    them (k×2). A point joins once the map's standard error there makes its partner safe to guess.
    """
    tree, dimensions = quick_tree(b), a.shape[1]
    reach = np.median(
        nearest_rows(b, from_b[:: 1 + len(from_b) // 500], min(_NEIGHBOURS, len(b) - 1) + 1)[0][
            :, -1
        ]
    )
    density = _NEIGHBOURS / ((np.pi if dimensions == 2 else 4 * np.pi / 3) * reach**dimensions)
    spacing = density ** (-1 / dimensions)
    core = _locally_consistent(from_a, from_b)
    fitted = fit_elastic(from_a[core], from_b[core])
    fitted = _settled(fitted, density)
    near = a[tree.query(fitted.transform.base(a), distance_upper_bound=2 * spacing)[0] < np.inf]
    over = np.array([near.min(0), near.max(0)]) if len(near) else None

    def paired(rows: Indices, last: ElasticFit) -> tuple[ElasticFit, Indices]:
        progress("Following the deformation")
        variances = last.variance(a[rows])
        is_safe = variances < max(_SAFE * spacing**2, last.noise**2)
        rows, variances = rows[is_safe], variances[is_safe] + last.noise**2
        distances, partners = map(np.asarray, tree.query(last.transform(a[rows])))
        # Each point of B goes to its closest claim.
        claims = np.argsort(distances, kind="stable")
        claims = claims[first_of_each(partners[claims])]
        claims = np.sort(claims[distances[claims] < spacing / 2])
        chances = expectation(distances[claims, None] ** 2, variances[claims, None], 0.5, density)[
            0
        ]
        pairs = np.column_stack([rows[claims], partners[claims]])
        ends, start = (a[pairs[:, 0]], b[pairs[:, 1]]), last.transform.smoothness
        again = fit_elastic(*ends, probabilities=chances[:, 0] + 1e-9, over=over, start=start)
        return _settled(again, density), pairs

    pool, count = np.arange(0, len(a), 1 + len(a) // _MOST_GROWN), 0.0
    for _ in range(_ROUNDS):
        fitted, pairs = paired(pool, fitted)
        last, count = count, float(fitted.probabilities.sum())
        if count < 1.002 * last + 0.5:
            break
    return paired(np.arange(len(a)), fitted) if len(pool) < len(a) else (fitted, pairs)


def _settled(fitted: ElasticFit, density: float) -> ElasticFit:
    """One more EM step, on leave-one-out residuals, so that no false pair vouches for itself."""
    return fitted.with_weights(*reweighted(fitted, density))


def _locally_consistent(a: Floats, b: Floats) -> Indices:
    """The pairs that an affine map through their neighbours predicts best."""
    if len(a) < 4 * _NEIGHBOURS:
        return np.arange(len(a))
    rows = np.arange(0, len(a), 1 + len(a) // _MOST_GROWN)
    near = nearest_rows(a, a[rows], _NEIGHBOURS + 1)[1]
    design = np.concatenate([a[near] - a[rows, None], np.ones((*near.shape, 1))], axis=2)
    residuals = b[near] - design @ (np.linalg.pinv(design) @ b[near])
    scatter = squared_lengths(residuals).sum(1)
    return np.asarray(rows[scatter <= _CORE * np.quantile(scatter, 0.1)])
