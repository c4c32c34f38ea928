"""Pairs that must be solved."""

import cv2
import numpy as np
import pytest
from image_scenes import SIZE, Pair, dots, grainy, photo, photos, stars, view, warped

import tiepoint
from tiepoint.algorithms.errors import Cancelled
from tiepoint.algorithms.matrices import affine, apply


def solved(pair, within, **options):
    result = tiepoint.match_images(pair.a, pair.b, **options)
    assert result.verdict == "reliable", result.reason
    assert pair.error(result.matrix) < within
    return result


def test_photographs_match_to_a_fraction_of_a_pixel():
    result = solved(photos(view(turn=33, scale=0.9, tilt=1.3)), 0.05)
    assert (result.route, result.model) == ("features", "affine")
    assert len(result.points_a) > len(result.pairs) > 100
    assert result.rms < 0.3


@pytest.mark.parametrize(
    ("model", "matrix"),
    [
        ("translation", view(shift=(12.3, -7.6))),
        ("rigid", view(turn=50)),
        ("similarity", view(turn=-110, scale=1.2)),
        ("homography", view(turn=10) @ [[1, 0, 0], [0, 1, 0], [4e-4, 2e-4, 1]]),
    ],
)
def test_the_simplest_model_that_fits_is_chosen(model, matrix):
    assert solved(photos(matrix), 0.05).model == model


def test_a_mirror_image_at_a_smaller_scale_is_solved_and_named():
    result = solved(photos(view(turn=15, scale=0.65, mirror=True)), 0.1)
    assert result.reading.mirrored
    assert "mirror" in result.reason


def test_a_turned_negative_is_solved():
    assert not solved(photos(view(turn=70), negative=True), 0.1).reading.mirrored


def test_a_half_turn_of_an_oblong_frame_is_not_a_mirror():
    result = solved(Pair(photo(), photo()[::-1, ::-1], view(turn=180)), 0.01)
    assert not result.reading.mirrored
    assert abs(result.reading.turn) == pytest.approx(180, abs=0.01)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_steep_view_is_solved(mirror):
    solved(photos(view(turn=40, tilt=4.5, mirror=mirror)), 0.3, method="features")


@pytest.mark.parametrize("swapped", [False, True])
def test_a_small_part_at_another_magnification_is_found(swapped):
    whole = photo(3, (1500, 1200))
    to_part = view(turn=25, scale=2.5) @ affine(np.eye(2), np.array([-700, -500]))
    part = grainy(warped(whole, to_part, SIZE), 0)
    pair = Pair(whole, part, to_part) if swapped else Pair(part, whole, np.linalg.inv(to_part))
    solved(pair, 0.3)


def test_large_images_are_refined_on_their_own_pixels():
    small, matrix = photo(1, (700, 500)), view(turn=8, size=(2800, 2000))
    texture = cv2.GaussianBlur(grainy(np.full((2000, 2800), 128), 0, 40), (0, 0), 1.2)
    a = cv2.addWeighted(cv2.resize(small, (2800, 2000)), 1, texture, 1, -128)
    assert solved(Pair(a, cv2.warpAffine(a, matrix[:2], (2800, 2000)), matrix), 0.02).rms < 0.1


@pytest.mark.parametrize(
    "recode",
    [
        lambda image: image.astype(np.uint16) + 30000,
        lambda image: (image.astype(np.uint16) * 3).astype(">u2"),
        lambda image: image * 1e-9 - 1e-7,
        lambda image: image.astype(np.int64) * 10**9,
        lambda image: 1e9 + image,
        lambda image: np.dstack([image] * 3).astype(np.float16),
    ],
    ids=["narrow", "big-endian", "tiny", "huge", "offset", "colour"],
)
def test_any_depth_and_range_matches_like_eight_bits(recode):
    pair = photos(view(turn=20))
    solved(Pair(recode(pair.a), recode(pair.b), pair.matrix), 0.05)


@pytest.mark.parametrize("by_mask", [False, True])
@pytest.mark.parametrize("make", [photos, stars])
def test_missing_and_masked_pixels_have_no_keypoints_on_or_beside_them(make, by_mask):
    pair = make(view(turn=20))
    usable = np.ones(pair.a.shape, bool)
    usable[100:250, 150:330] = False
    a, options = (pair.a, {"mask_a": usable}) if by_mask else (np.where(usable, pair.a, np.nan), {})
    x, y = solved(Pair(a, pair.b, pair.matrix), 0.1, **options).points_a.T
    assert not ((x > 148) & (x < 331) & (y > 98) & (y < 251)).any()


@pytest.mark.parametrize("no_data", [-9999, np.finfo(np.float32).min])
def test_a_margin_of_no_data_values_is_ignored(no_data):
    pair = photos(view(turn=20))
    a = pair.a.astype(np.float32) / 255
    a[:, :120] = no_data
    solved(Pair(a, pair.b, pair.matrix), 0.05)


def test_a_dim_scene_beside_a_white_label_is_solved():
    pair = photos(view(turn=20))
    a = pair.a.astype(np.uint16)
    a[20:70, 30:200] = 65535
    solved(Pair(a, pair.b, pair.matrix), 0.3)


def test_stars_match_by_position():
    result = solved(stars(view(turn=130, scale=1.3)), 0.1)
    assert (result.route, result.model) == ("spots", "similarity")


def test_dark_spots_match_bright_ones_in_a_mirror():
    pair = stars(view(turn=60, tilt=1.5, mirror=True), widths=(3, 4))
    solved(Pair(pair.a, 65535 - pair.b, pair.matrix), 0.2)


def test_saturated_stars_keep_their_centres():
    pair = stars(view(turn=-40), count=200, widths=(3, 5))
    solved(Pair(pair.a.clip(0, 900), pair.b.clip(0, 700), pair.matrix), 0.3)


def test_a_shallow_field_is_found_in_a_deep_one():
    rng = np.random.default_rng(0)
    sky, matrix = rng.uniform(-0.3, 1.3, (2500, 2)) * SIZE, view(turn=75, scale=0.8)
    peaks = np.sort(200 * (1 + rng.pareto(1.2, len(sky))))[::-1]
    a, b = dots(sky[:80], peaks[:80] / 5, 2, 1), dots(apply(matrix, sky), peaks, 1.3, 2)
    solved(Pair(a, b, matrix), 0.3)


def test_another_sensor_is_matched_by_structure():
    pair = photos(view(turn=100, scale=1.1))
    edges = cv2.magnitude(*np.gradient(cv2.GaussianBlur(pair.b.astype(float), (0, 0), 1)))
    solved(Pair(pair.a, np.sqrt(edges), pair.matrix), 1)


@pytest.mark.parametrize("make", [photos, stars])
def test_three_rough_pairs_rescue_a_search_that_failed(make):
    pair = make(view(turn=30, tilt=1.3))
    # So few keypoints prove nothing, whatever the route.
    options = {"keypoints": 4, "method": "features"}
    assert tiepoint.match_images(pair.a, pair.b, **options).verdict == "no-match"
    at = np.array([[150, 120], [420, 150], [260, 320]])
    clicks = np.hstack([at, apply(pair.matrix, at) + np.array([[6, -5], [-7, 3], [4, 7]])])
    assert len(solved(pair, 0.3, known_pairs=clicks, **options).pairs) >= 4


def test_a_slip_among_the_known_pairs_does_no_harm():
    pair = photos(view(turn=30))
    at = np.random.default_rng(0).uniform(100, 350, (7, 2))
    clicks = np.hstack([at, apply(pair.matrix, at)[[1, 0, 2, 3, 4, 5, 6]]])
    solved(pair, 0.05, known_pairs=clicks)


@pytest.mark.parametrize(
    ("make", "options", "route"),
    [
        (photos, {"method": "features"}, "features"),
        (photos, {"method": "structure"}, "structure"),
        (photos, {"method": "clustering", "detector": "sift"}, "spots"),
        (photos, {"method": "clustering", "detector": "spots"}, "spots"),
        (stars, {"method": "clustering"}, "spots"),
    ],
)
def test_each_method_and_detector_can_be_chosen(make, options, route):
    assert solved(make(view(turn=20)), 0.5, **options).route == route


def test_plain_levsort_solves_identical_keypoints_only():
    pair = stars(view(turn=20))
    assert tiepoint.match_images(pair.a, pair.b, method="levsort").verdict == "no-match"
    turned = Pair(pair.a[:385, :513], pair.a[384::-1, 512::-1], view(turn=180, size=(513, 385)))
    assert solved(turned, 0.01, method="levsort").route == "levsort"


@pytest.mark.parametrize("make", [photos, stars])
def test_the_number_of_keypoints_can_be_limited(make):
    result = solved(make(view(turn=20)), 0.3, keypoints=60)
    assert max(len(result.points_a), len(result.points_b)) <= 60


def test_a_richer_model_than_needed_can_be_chosen():
    assert solved(photos(view(turn=20)), 0.1, model="homography").model == "homography"


@pytest.mark.parametrize("image_first", [False, True])
def test_an_image_matches_a_table_in_another_unit(image_first):
    sky = np.random.default_rng(0).uniform(0, 1, (150, 2)) * SIZE
    to_table = affine(1e-3 * view(turn=50)[:2, :2], np.array([210.0, 54.0]))
    image, table = dots(sky, np.full(150, 900), 2, 0), apply(to_table, sky[:110])
    result = tiepoint.match(image, table) if image_first else tiepoint.match(table, image)
    assert result.verdict == "reliable"
    to_image = np.linalg.inv(result.matrix) if image_first else result.matrix
    assert np.abs(apply(to_image, table) - sky[:110]).max() < 0.3


def test_the_same_input_gives_the_same_output():
    pair = photos(view(turn=20))
    first, second = (tiepoint.match_images(pair.a, pair.b) for _ in range(2))
    assert np.array_equal(first.matrix, second.matrix)
    assert np.array_equal(first.points_b, second.points_b)


def test_progress_names_the_stages_and_can_cancel():
    pair, stages = photos(view(turn=20)), []

    def progress(stage):
        stages.append(stage)
        if stage.startswith("Refining"):
            raise Cancelled

    with pytest.raises(Cancelled):
        tiepoint.match_images(pair.a, pair.b, progress=progress)
    assert "Finding coarse features" in stages
