import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tiepoint import InputError
from tiepoint.algorithms import duo_landmark, joint_kernel_pca, joint_pca
from tiepoint.algorithms.estimators.kernels import leading_svd, squared_bandwidth
from tiepoint.resources.simulations import depth_explained, neighbours_kept, noisy_tori

EMBEDDINGS = [duo_landmark, joint_pca, joint_kernel_pca]


def tables(n1=60, n2=90, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(n, 5)) * [5, 4, 3, 2, 1] for n in (n1, n2)]


def by_definition(x, y, components, quantile):
    distances = cdist(x - x.mean(axis=0), y - y.mean(axis=0))
    u, s, vt = np.linalg.svd(np.exp(-((distances / np.quantile(distances, quantile)) ** 2)))
    kept = slice(1, components + 1)
    return np.vstack([len(x) ** 0.5 * u[:, kept], len(y) ** 0.5 * vt[kept].T]) * s[kept] ** 0.5


@pytest.mark.parametrize("sizes", [(60, 90), (260, 150)])
@pytest.mark.parametrize(("components", "quantile"), [(1, 0.5), (3, 0.5), (3, 0.1), (6, 1)])
def test_duo_landmark_follows_the_definition(sizes, components, quantile):
    x, y = tables(*sizes)
    found = duo_landmark(x, y, components, quantile)
    assert (found.x.shape, found.y.shape) == ((sizes[0], components), (sizes[1], components))
    stacked, expected = np.vstack([found.x, found.y]), by_definition(x, y, components, quantile)
    assert stacked * np.sign(stacked[0] * expected[0]) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("embed", EMBEDDINGS)
def test_the_same_input_gives_the_same_output_whatever_ran_before(embed):
    first = embed(*tables(150, 200))
    embed(*tables(seed=1))
    assert np.array_equal(embed(*tables(150, 200)).x, first.x)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_offsets_and_a_common_unit_do_not_matter(scale):
    x, y = tables()
    moved = duo_landmark((x + 1e4) * scale, (y - 50) * scale)
    assert moved.y == pytest.approx(duo_landmark(x, y).y, abs=1e-8)


def test_the_torus_experiment():
    scores = {embed: [] for embed in EMBEDDINGS}
    for seed in range(5):
        x, y, truth = noisy_tori(seed)
        for embed, rows in scores.items():
            found = embed(x, y)
            rows.append([neighbours_kept(found.y, truth), depth_explained(found.y, truth)])
            assert 0.9 <= found.separation < 1
    duo, pca, kernel_pca = (np.mean(rows, axis=0) for rows in scores.values())
    assert duo[0] >= 0.65
    assert duo[1] >= 0.78
    assert pca == pytest.approx([0.075, 0.003], abs=0.01)
    assert kernel_pca == pytest.approx([0.29, 0.004], abs=0.02)


@pytest.mark.parametrize("n", [300, 2500])
def test_tables_that_mix_have_a_separation_near_one_half(n):
    assert duo_landmark(*tables(n, n)).separation == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("n", [300, 1000])
def test_tables_that_lie_apart_warn_and_are_still_embedded(n):
    x, y = tables(n, n)
    with pytest.warns(UserWarning, match="not be alignable"):
        found = duo_landmark(x / 100, 50 * y / np.linalg.norm(y, axis=1, keepdims=True))
    assert found.separation == 1
    assert np.isfinite(found.x).all()


@pytest.mark.parametrize("embed", EMBEDDINGS)
@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.eye(9, 4), "X has 5 and Y has 4"),
        (np.ones((9, 5)), "Y is constant"),
        (np.full((9, 5), np.nan), "Y has a missing"),
    ],
)
def test_tables_that_cannot_be_served_get_the_reason(embed, y, cause):
    with pytest.raises(InputError, match=cause):
        embed(tables()[0], y)


@pytest.mark.parametrize(
    ("sizes", "settings", "cause"),
    [
        ((60, 90), {"components": 0}, "1 to 59 components"),
        ((60, 3), {"components": 3}, "1 to 2 components"),
        ((60, 90), {"quantile": 0}, "quantile must be"),
        ((60, 90), {"quantile": 1.5}, "quantile must be"),
        ((100_000, 100_000), {}, "too large for memory"),
    ],
)
def test_impossible_requests_get_the_reason(sizes, settings, cause):
    with pytest.raises(InputError, match=cause):
        duo_landmark(*tables(*sizes), **settings)


def test_mostly_identical_rows_get_the_reason():
    x = np.vstack([np.zeros((50, 3)), np.eye(3)])
    with pytest.raises(InputError, match="identical"):
        duo_landmark(x, x)


@pytest.mark.parametrize("quantile", [1e-3, 0.005, 0.3, 0.5, 0.999, 1])
@pytest.mark.parametrize("digits", [1, 12])
def test_the_bandwidth_is_the_exact_quantile_of_many_distances(quantile, digits):
    distances = np.random.default_rng(0).uniform(1, 2, (700, 500)).round(digits)
    expected = np.quantile(distances, quantile) ** 2
    assert squared_bandwidth(distances**2, quantile) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("shape", [(300, 130), (130, 300)])
@pytest.mark.parametrize(
    "spectrum", [np.linspace(2, 1, 130), np.ones(130), 0.1 ** np.arange(130), np.array([3.0, 3, 1])]
)
def test_the_leading_components_are_found_in_any_spectrum(shape, spectrum):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(n, len(spectrum))))[0] for n in shape)
    matrix = left * spectrum @ right.T
    u, singular, v = leading_svd(matrix, 4, lambda stage: None)
    assert singular == pytest.approx(np.append(spectrum, 0)[:4], abs=1e-12)
    assert matrix.T @ u == pytest.approx(v * singular, abs=1e-9)
    assert u.T @ u == pytest.approx(np.eye(4), abs=1e-12)
