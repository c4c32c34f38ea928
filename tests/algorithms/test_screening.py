"""Another matcher's pairs, most of them false, and a person's pairs on a scene with depth."""

import numpy as np
import pytest
from matches import bent, views

import tiepoint
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.review.judging import review_pairs

IMAGE = np.zeros((1000, 1000), np.uint8)
FRAME = np.array([[0, 0], [1000, 1000.0]])
PERSPECTIVE = np.array([[0.9, 0.1, 20], [-0.1, 0.95, 60], [1e-4, 0, 1]])
MAPS = {"homography": lambda a: apply(PERSPECTIVE, a), "elastic": bent}


def matched(model, true, false, seed=0):
    if model == "epipolar":
        return np.hstack(views(seed, true // 2, true // 2, false)[:2])
    rng = np.random.default_rng(seed)
    a = rng.uniform(0, 1000, (true, 2))
    b = MAPS[model](a) + rng.normal(0, 0.6, a.shape)
    return np.vstack([np.hstack([a, b]), rng.uniform(0, 1000, (false, 4))])


def judged(pairs, **options):
    return tiepoint.judge_pairs(IMAGE, IMAGE, pairs, **options)


def by_hand(a, b, model):
    everything = np.ones(len(a), bool)
    return review_pairs(
        a, b, model, bounds=(FRAME, FRAME), resolution=1, by_hand=everything, found=None
    )


@pytest.mark.parametrize("model", ["homography", "elastic", "epipolar"])
@pytest.mark.parametrize(("true", "false"), [(60, 0), (80, 120), (300, 1200)])
def test_auto_finds_the_model_and_keeps_every_pair(model, true, false):
    pairs = matched(model, true, false)
    result = judged(pairs)
    assert (result.verdict, result.model, result.route) == ("reliable", model, "imported")
    np.testing.assert_array_equal(np.hstack([result.matched_a, result.matched_b]), pairs)
    assert result.inliers[:true].mean() > 0.95
    assert result.inliers[true:].sum() <= 0.02 * false
    assert not result.probabilities[result.outliers].any()
    assert result.rms < 2


@pytest.mark.parametrize("model", ["auto", "affine", "elastic", "epipolar"])
@pytest.mark.parametrize("count", [1, 25, 400])
def test_random_pairs_are_never_reliable(model, count):
    result = judged(np.random.default_rng(count).uniform(0, 1000, (count, 4)), model=model)
    assert (result.verdict, len(result.pairs)) == ("unverified", count)


def test_a_model_that_does_not_suit_is_named():
    flat = matched("homography", 200, 300)
    assert "too stiff" in judged(flat, model="rigid").reason
    assert "not determined" in judged(flat, model="epipolar").reason
    assert judged(matched("elastic", 200, 100), model="epipolar").verdict == "unverified"


def test_a_homography_of_a_scene_with_depth_is_its_main_plane():
    result = judged(matched("epipolar", 400, 500), model="homography")
    assert result.verdict == "reliable"
    assert result.inliers[:200].mean() > 0.95
    assert result.inliers[200:].mean() < 0.02


def test_a_map_that_holds_in_one_patch_alone_is_not_vouched_for():
    pairs = matched("homography", 800, 400)
    is_kept = (np.abs(pairs[:, :2] - 400).max(1) < 150) | (np.arange(len(pairs)) >= 800)
    result = judged(pairs[is_kept])
    assert (result.verdict, "one small part" in result.reason) == ("unverified", True)


def test_a_second_motion_is_not_passed_off_as_outliers():
    pairs = matched("homography", 400, 600)
    moved = np.flatnonzero(pairs[:400, 0] > 600)
    pairs[moved, 2:] = pairs[moved, :2] @ [[0.8, -0.3], [0.3, 0.8]] + [-100, 300]
    assert "second motion" in judged(pairs).reason


@pytest.mark.parametrize(
    ("count", "verdict"), [(5, "unverified"), (9, "unverified"), (30, "reliable")]
)
def test_hand_pairs_prove_epipolar_geometry_only_when_there_are_enough(count, verdict):
    a, b, _ = views(0, 0, count, 0, noise=0.4)
    assert by_hand(a, b, Model.EPIPOLAR).result.verdict == verdict


@pytest.mark.parametrize("seed", range(8))
def test_a_few_pairs_in_a_row_with_a_slip_can_still_be_swapped(seed):
    a, b, _ = views(seed, 6, 3, 1)
    a[:6], b[:6] = (np.linspace(each[0], each[5], 6) for each in (a, b))
    result = by_hand(a, b, Model.EPIPOLAR).result
    assert result.verdict == "unverified"
    assert np.isfinite(result.inverted().residuals).all()


@pytest.mark.parametrize("count", [8, 12, 20, 35])
@pytest.mark.parametrize("model", [Model.AUTO, Model.AFFINE])
def test_the_error_of_a_flat_map_through_few_pairs_includes_the_bend(count, model):
    grid, ratios = np.mgrid[100:901:100, 100:901:100].reshape(2, -1).T.astype(float), []
    for seed, bend in enumerate([0.1, 0.15, 0.2, 0.3, 0.5, 1]):
        rng = np.random.default_rng(seed)
        a = rng.uniform(0, 1000, (count, 2))
        result = by_hand(a, bent(a, bend) + rng.normal(0, 0.5, a.shape), model).result
        met = np.square(result.transform(grid) - bent(grid, bend)).sum(1).mean()
        if result.verdict == "reliable":
            ratios.append(np.sqrt(met / np.square(result.predicted_error(grid)).mean()))
    assert 0.5 < np.median(ratios) < 1.5
    assert max(ratios) < 2.5
