"""Time LevSort and duo-landmark beside their direct forms. Exits 1 if either misses its target.

python benchmarks/estimator_speed.py [levsort] [duo-landmark]
"""

import sys
import time
import warnings

import numpy as np
from scipy.sparse.linalg import svds
from scipy.spatial.distance import pdist, squareform

from tiepoint.algorithms import duo_landmark, levsort
from tiepoint.resources.simulations import noisy_tori, shuffled_model

MOST_LEVSORT_COST = 2
LEAST_DUO_SPEED_UP = 5
TURNS = 5


def timed(work, *tables):
    start = time.perf_counter()
    result = work(*tables)
    return time.perf_counter() - start, result


def two_svds_and_sorts(a, y):
    for table in (a, y):
        u = np.linalg.svd(table, full_matrices=False).U
        np.argsort(np.einsum("ij,ij->i", u, u))


def levsort_is_quick(columns):
    a, y, rows, _ = shuffled_model(1_000_000, columns, columns, sigma=0)
    turns = [[timed(work, a, y)[0] for work in (two_svds_and_sorts, levsort)] for _ in range(TURNS)]
    floor, ours = np.min(turns, axis=0)
    is_exact = np.array_equal(levsort(a, y).rows, rows)
    print(
        f"LevSort, 10⁶×{columns}: {ours:.3f} s against {floor:.3f} s for two SVDs and two "
        f"argsorts, a ratio of {ours / floor:.2f}; exact: {is_exact}"
    )
    return is_exact and ours <= MOST_LEVSORT_COST * floor


def direct_duo_landmark(x, y):
    pooled = squareform(pdist(np.vstack([x - x.mean(axis=0), y - y.mean(axis=0)])))
    cross = pooled[: len(x), len(x) :]
    u, singular, vt = svds(np.exp(-np.square(cross / np.median(cross))), 4, rng=0)
    kept = np.argsort(-singular)[1:]
    return (
        np.vstack([len(x) ** 0.5 * u[:, kept], len(y) ** 0.5 * vt[kept].T]) * singular[kept] ** 0.5
    )


def duo_landmark_is_quick():
    x, y, _ = noisy_tori(rows_x=5000, rows_y=5000)
    direct, expected = timed(direct_duo_landmark, x, y)
    ours, found = timed(duo_landmark, x, y)
    places = np.vstack([found.x, found.y])
    difference = np.abs(places * np.sign((places * expected).sum(axis=0)) - expected).max()
    print(
        f"Duo-landmark, 5,000 by 5,000 rows of 800: {ours:.2f} s against {direct:.1f} s, "
        f"{direct / ours:.1f}× faster; largest difference up to sign {difference:.0e}"
    )
    return difference < 1e-6 and direct >= LEAST_DUO_SPEED_UP * ours


def main():
    warnings.filterwarnings("ignore", "The tables may not be alignable")
    chosen = sys.argv[1:] or ["levsort", "duo-landmark"]
    met = [levsort_is_quick(columns) for columns in (2, 3, 10) if "levsort" in chosen]
    if "duo-landmark" in chosen:
        met.append(duo_landmark_is_quick())
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
