import numpy as np
import pytest
from matches import bent, bent_result

from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.review.judging import review_pairs

FRAME = np.array([[0, 0], [1000, 1000.0]])
GRID = np.mgrid[100:901:50, 100:901:50].reshape(2, -1).T.astype(float)


def review(a, b, model=Model.AUTO, found=None, placed=None, **options):
    by_hand = np.ones(len(a), bool) if found is None else np.isin(np.arange(len(a)), placed)
    bounds = (FRAME, FRAME)
    return review_pairs(
        a, b, model, bounds=bounds, resolution=1, by_hand=by_hand, found=found, **options
    )


def clicks(count, seed, bend=1.0, noise=0.5):
    rng = np.random.default_rng(seed)
    a = rng.uniform(0, 1000, (count, 2))
    return a, bent(a, bend) + rng.normal(0, noise, a.shape)


def gaps(first, second, at=GRID):
    return np.linalg.norm(first(at) - second(at), axis=1)


@pytest.fixture(scope="module", params=["as found", "swapped"])
def found(request):
    result = bent_result()
    return result if request.param == "as found" else result.inverted()


@pytest.mark.parametrize("count", [3, 4, 6, 9, 14])
@pytest.mark.parametrize("seed", range(4))
def test_a_handful_of_pairs_is_followed_but_not_vouched_for(count, seed):
    a, b = clicks(count, seed)
    result = review(a, b, Model.ELASTIC).result
    assert np.abs(result.transform(a) - b).max() < 1.5
    assert result.verdict == "unverified"


@pytest.mark.parametrize("seed", range(5))
def test_many_pairs_earn_a_bend_and_show_their_slips(seed):
    a, b = clicks(120, seed)
    result = review(a, b).result
    assert (result.model, result.verdict) == ("elastic", "reliable")
    assert np.median(gaps(result.transform, bent)) < 1
    slips = np.sort(np.argsort(np.abs(a - 500).max(1))[[0, 30, 60]])
    b[slips] += [[25, 0], [-300, 200], [0, 60]]
    reviewed = review(a, b)
    assert reviewed.suspects.tolist() == slips.tolist()
    assert (reviewed.result.model, reviewed.result.verdict) == ("elastic", "unverified")


@pytest.mark.parametrize("count", [15, 25, 60, 300])
def test_a_flat_scene_is_never_bent(count):
    for seed in range(12):
        a, b = clicks(count, seed, bend=0, noise=1 + seed % 4)
        b[: seed % 3 * count // 10] += [40, -25] * np.random.default_rng(seed).normal(size=2)
        assert review(a, b).result.model != "elastic"


@pytest.mark.parametrize("count", [5, 12, 40, 200])
def test_random_pairs_are_never_a_reliable_bend(count):
    for seed in range(3):
        a, b = np.random.default_rng(seed).uniform(0, 1000, (2, count, 2))
        assert review(a, b, Model.ELASTIC).result.verdict == "unverified"


def test_a_bend_is_not_vouched_for_far_from_its_pairs():
    a, b = clicks(500, 0)
    corner = (a < 480).all(1)
    reviewed = review(a[corner], b[corner], Model.ELASTIC)
    assert reviewed.result.verdict == "unverified"
    assert reviewed.gap.position.max() > 700


@pytest.mark.parametrize("seed", range(5))
def test_waves_too_short_for_the_pairs_do_not_pass_for_noise(seed):
    a = clicks(35, seed)[0]
    assert review(a, a + 12 * np.sin(a[:, ::-1] / 35), Model.ELASTIC).result.verdict == "unverified"


def test_a_stiffer_map_follows_less():
    a, b = clicks(120, 0)
    supple, stiff = (review(a, b, Model.ELASTIC, stiffness=s).result for s in (1, 4))
    assert stiff.leverages.sum() < supple.leverages.sum() / 2
    assert stiff.rms > 2 * supple.rms


def test_deleting_a_pair_leaves_a_found_map_where_it_was(found):
    result = review(found.matched_a[1:], found.matched_b[1:], found=found, placed=[]).result
    assert (result.model, result.verdict) == ("elastic", "reliable")
    assert gaps(result.transform, found.transform, found.matched_a).max() < 0.3
    assert result.rms == pytest.approx(found.rms, rel=0.1)


@pytest.mark.parametrize("pull", [12, 40, 2000])
def test_a_dragged_pair_bends_the_map_near_it_and_stands_out(found, pull):
    a, b = found.matched_a, found.matched_b.copy()
    row = np.abs(a - a.mean(0)).max(1).argmin()
    b[row, 0] += pull
    reviewed = review(a, b, found=found, placed=[row])
    result = reviewed.result
    moves = gaps(result.transform, found.transform, a)
    assert moves[row] > pull / 3 or pull == 2000  # which could not be followed without a fold
    assert np.median(moves) < min(pull / 40, 5)
    assert (reviewed.suspects.tolist(), result.verdict) == ([row], "unverified")
    lengths = np.linalg.norm(result.residuals, axis=1)
    assert lengths.argmax() == row
    assert lengths[row] == pytest.approx(pull, rel=0.15)
    assert (np.linalg.det(result.transform.jacobian(GRID)) > 0).all()


def test_pairs_placed_beyond_a_found_field_are_followed():
    found, far = bent_result(), np.array([[1500, 300], [1450, 700.0]])
    a, b = np.vstack([far, found.matched_a]), np.vstack([bent(far), found.matched_b])
    result = review(a, b, found=found, placed=[0, 1]).result
    assert gaps(found.transform, bent, far).min() > 5
    assert gaps(result.transform, bent, far).max() < 1.5
    assert gaps(result.transform, found.transform).max() < 0.3
