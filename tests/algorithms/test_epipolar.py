"""Epipolar geometry from a bare list of pairs."""

import json

import numpy as np
import pytest
from matches import SIZE_OF_VIEWS, views

import tiepoint
from tiepoint.algorithms.epipolar.fitting import leverages_of, refit_fundamental
from tiepoint.algorithms.epipolar.geometry import sampson_distances
from tiepoint.algorithms.epipolar.judging import judge_epipolar
from tiepoint.algorithms.errors import FitError
from tiepoint.formats.exports import FORMATS
from tiepoint.formats.stored_result import result_fields, result_from
from tiepoint.resources.examples.diorama import camera_at


@pytest.mark.parametrize("counts", [(0, 30, 0), (0, 200, 200), (950, 25, 100), (100, 100, 50)])
@pytest.mark.parametrize("seed", range(3))
def test_the_geometry_is_found_among_false_pairs_and_beside_a_dominant_plane(seed, counts):
    a, b, exact = views(seed, *counts)
    fit, true = judge_epipolar(a, b, 1.0), sum(counts[:2])
    assert fit.is_determined
    assert fit.inliers[:true].mean() > 0.95
    assert fit.inliers[true:].sum() <= 0.05 * counts[2]
    assert np.quantile(np.hypot(*fit.geometry.residuals(*exact).T)[counts[0] :], 0.9) < 0.6


@pytest.mark.parametrize("false", [0, 2, 10, 300])
@pytest.mark.parametrize("seed", range(3))
def test_one_plane_and_false_pairs_determine_nothing(seed, false):
    result = judge_epipolar(*views(seed, 400, 0, false)[:2], 1.0).result("hand")
    assert result.verdict == "unverified"
    assert "not determined" in result.reason


@pytest.mark.parametrize("count", [8, 12, 100])
def test_random_pairs_do_not_beat_chance_however_often_they_are_listed(count):
    a, b, _ = views(count, 0, 0, count)
    assert not judge_epipolar(np.tile(a, (5, 1)), np.tile(b, (5, 1)), 1.0).beats_chance


@pytest.mark.parametrize(("seed", "noise"), [(94, 2.5), (147, 2.5), (45, 2), (185, 4)])
def test_a_few_rough_pairs_on_one_plane_show_no_depth(seed, noise):
    assert not judge_epipolar(*views(seed, 19, 0, 0, noise)[:2], 1.4).is_determined


def test_leverages_give_the_distances_from_a_fit_without_each_pair():
    a, b, _ = views(0, 0, 16, 0)
    whole = refit_fundamental(judge_epipolar(a, b, 2).geometry.fundamental, a, b, 100)
    without = np.array(
        [refit_fundamental(whole, a[rest], b[rest], 100) for rest in ~np.eye(16, dtype=bool)]
    )
    expected = sampson_distances(without, a, b).diagonal()
    held_out = sampson_distances(whole, a, b) / (1 - leverages_of(whole, a, b))
    assert held_out == pytest.approx(expected, rel=0.1, abs=0.02)


def test_a_short_list_is_not_vouched_for_if_its_lines_bend_to_take_in_a_false_pair():
    image, (a, b, _) = np.zeros(SIZE_OF_VIEWS[::-1], np.uint8), views(7, 0, 16, 3, 0.5)
    pairs = np.hstack([a, b])
    assert tiepoint.judge_pairs(image, image, pairs[:16], model="epipolar").verdict == "reliable"
    result = tiepoint.judge_pairs(image, image, pairs, model="epipolar")
    assert result.inliers[16:].any()
    assert result.verdict == "unverified"
    assert "do not bear out" in result.reason


@pytest.mark.parametrize(("seed", "true", "false"), [(84, 16, 3), (3, 13, 6), (7, 22, 12)])
def test_a_false_pair_far_along_its_line_is_never_vouched_for(seed, true, false):
    image, (a, b, _) = np.zeros(SIZE_OF_VIEWS[::-1], np.uint8), views(seed, 0, true, false, 0.5)
    result = tiepoint.judge_pairs(image, image, np.hstack([a, b]), model="epipolar")
    assert result.verdict == "unverified" or not result.inliers[true:].any()


def test_a_few_pairs_on_something_far_nearer_than_the_rest_are_kept():
    rng, image = np.random.default_rng(0), np.zeros(SIZE_OF_VIEWS[::-1], np.uint8)
    behind = rng.uniform((-300, -300, 0, 1), (300, 300, 90, 1), (60, 4))
    points = np.vstack([rng.uniform((-50, -300, 400, 1), (50, -200, 480, 1), (3, 4)), behind])
    places = np.array([[-100, -900, 800], [200, -900, 700]])
    seen = [points @ camera_at(at, SIZE_OF_VIEWS).T for at in places]
    true = np.hstack([each[:, :2] / each[:, 2:] for each in seen]) + rng.normal(0, 0.5, (63, 4))
    pairs = np.vstack([true, rng.uniform(0, 600, (20, 4))])
    result = tiepoint.judge_pairs(image, image, pairs, model="epipolar")
    assert result.verdict == "reliable"
    assert result.inliers[:3].all()


def test_too_few_pairs_are_refused_and_a_row_of_them_proves_nothing():
    with pytest.raises(FitError, match="needs 8"):
        judge_epipolar(*views(0, 0, 7, 0)[:2], 1.0)
    row = np.arange(30.0)[:, None] * [10, 0]
    assert not judge_epipolar(row, row + 5, 1.0).is_determined


@pytest.fixture(scope="module")
def result():
    return judge_epipolar(*views(0, 120, 60, 0)[:2], 1.5).result("features")


def test_a_result_has_lines_and_a_main_plane_but_no_map(result):
    assert (result.model, result.transform, result.verdict) == ("epipolar", None, "reliable")
    a, b = result.matched_a, result.matched_b
    feet = np.c_[b - result.residuals, np.ones(180)]
    assert ((feet @ result.fundamental) * np.c_[a, np.ones(180)]).sum(1) == pytest.approx(0)
    assert result.noise == pytest.approx(0.3 * np.sqrt(2), rel=0.2)
    parallax = result.epipolar.parallax(a, b)
    assert np.abs(parallax[:120]).max() < 2 < np.abs(parallax[120:]).min()
    assert len(set(np.sign(parallax[120:]))) == 1
    back = result.inverted()
    assert back.rms == pytest.approx(result.rms, rel=0.2)
    assert back.matrix @ result.matrix == pytest.approx(np.eye(3), abs=1e-9)


def test_a_result_is_stored_whole(result):
    again = result_from(json.loads(json.dumps(result_fields(result))))
    assert (again.model, again.transform) == ("epipolar", None)
    assert np.array_equal(again.fundamental, result.fundamental)
    assert np.array_equal(again.matrix, result.matrix)


def test_whatever_needs_a_map_names_the_way_to_get_one(result, tmp_path):
    import cv2

    paths = [tmp_path / name for name in ("a.png", "b.png")]
    for path in paths:
        cv2.imwrite(str(path), np.zeros(SIZE_OF_VIEWS[::-1], np.uint8))
    refusals = {}
    for name, each in FORMATS.items():
        try:
            tiepoint.export(result, *paths, tmp_path / f"{name}{each.suffixes[0]}", name)
        except tiepoint.InputError as error:
            refusals[name] = str(error)
    assert {"warped", "world", "itk"} <= refusals.keys()
    assert not {"csv", "json", "html", "npz", "colmap"} & refusals.keys()
    assert all("--model homography" in refusals[name] for name in ("warped", "world", "itk"))
    for needs_map in (
        lambda: tiepoint.warp(result, *paths),
        lambda: result.predicted_error([[0, 0]]),
    ):
        with pytest.raises(tiepoint.InputError, match="--model homography"):
            needs_map()
