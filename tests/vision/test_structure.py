import re
from itertools import pairwise

import cv2
import numpy as np
import pytest
from image_scenes import SIZE, Pair, dots, grainy, photo, view, warped
from structure_scenes import light_and_electrons, radar, sections, sensors

import tiepoint
from tiepoint.algorithms.errors import Cancelled
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.formats.rasters.raster import Raster


def find(a, b, **options):
    return tiepoint.match_images(a, b, method="structure", **options)


def is_proved(match):
    return match.verdict in ("reliable", "ambiguous")


def assert_solved(pair, within=1.5, **options):
    match = find(pair.a, pair.b, **options)
    assert is_proved(match)
    assert not match.rivals
    assert pair.error(match.matrix) < within
    return match


def rough_pairs(matrix, points):
    points = np.array(points, float)
    slips = np.random.default_rng(0).normal(0, 3, points.shape)
    return np.hstack([points, apply(matrix, points) + slips])


@pytest.mark.parametrize(
    "pose",
    [
        {"turn": 2, "shift": (11, -7)},
        {"turn": 180},
        {"turn": 51, "mirror": True, "scale": 1.2},
        {"turn": 283, "scale": 0.5},
        {"turn": 140, "scale": 2, "mirror": True},
        {"turn": 33, "shift": (210, 90)},
        {"turn": 75, "tilt": 1.15},
    ],
    ids=str,
)
def test_another_sensor_is_matched_in_any_pose(pose):
    assert_solved(sensors(view(**pose)))


def test_the_same_view_is_matched_at_a_fifth_of_the_resolution():
    large = photo(1, (1000, 750))
    small = radar(cv2.resize(large, (200, 150), interpolation=cv2.INTER_AREA))
    assert_solved(Pair(large, small, affine(np.eye(2) / 5, np.full(2, -0.4))))


@pytest.mark.parametrize("seed", range(2))
def test_deformed_sections_are_matched(seed):
    assert_solved(sections(view(turn=100 + 111 * seed, mirror=bool(seed)), seed), within=5)


def test_pairs_lie_on_the_true_map_and_changed_ground_gives_outliers():
    pair = sensors(view(turn=20))
    pair.a[:, :150] = photo(7)[:, :150]
    match = assert_solved(pair)
    residuals = np.linalg.norm(apply(pair.matrix, match.matched_a) - match.matched_b, axis=1)
    assert np.median(residuals) < 1
    assert match.noise < 1.5
    x = match.matched_a[:, 0]
    assert (x > 170).sum() > 90
    assert (x < 120).sum() < 4


@pytest.mark.parametrize("keystone", [30, 70, 130])
def test_perspective_is_followed_or_else_not_vouched_for(keystone):
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(SIZE)
    narrowed = corners + np.float32([[keystone, 0], [-keystone, 0], [0, 0], [0, 0]])
    pair = sensors(cv2.getPerspectiveTransform(corners, narrowed))
    match = find(pair.a, pair.b)
    assert is_proved(match) or keystone > 100
    assert not is_proved(match) or pair.error(match.matrix) < 2


@pytest.mark.parametrize("kind", [sensors, sections])
@pytest.mark.parametrize("seed", range(3))
def test_unrelated_scenes_stay_far_from_a_proof(kind, seed):
    match = find(kind(np.eye(3), seed).a, kind(view(turn=40 * seed), seed + 3).b)
    assert match.verdict == "no-match"
    assert max(map(int, re.findall(r"evidence (-?\d+)", str(match.attempts)))) < 2


def captioned(image):
    image[:50] = image[-50:] = 0
    for y in (20, 42, len(image) - 30, len(image) - 8):
        cv2.putText(
            image, f"15.0 kV  WD 9.8 mm  x2500  |--10 um--|  frame {y}", (5, y), 0, 0.7, 255, 2
        )
    return image


def cut_out(image):
    y, x = np.indices(image.shape) - np.array(image.shape)[:, None, None] / 2
    angle = np.arctan2(y, x)
    radius = 160 + 22 * np.sin(9 * angle) + 15 * np.sin(14 * angle + 1)
    return np.where(np.hypot(x, y) < radius, image // 2 + 100, 0).astype(np.uint8)


def with_hot_pixels(image):
    image //= 8
    image[np.random.default_rng(0).random(image.shape) < 0.003] = 255
    return image


def with_logo(image):
    image[120:260, 200:340] = photo(7)[:140, :140]
    return image


@pytest.mark.parametrize("mark", [captioned, cut_out, with_hot_pixels, with_logo])
def test_what_unrelated_images_share_proves_nothing(mark):
    assert not is_proved(find(mark(grainy(photo(0), 0)), mark(grainy(photo(1), 1))))


def test_a_shared_caption_does_not_hide_the_scene():
    pair = sensors(view(turn=12, shift=(30, 10)))
    assert_solved(Pair(captioned(pair.a), captioned(pair.b), pair.matrix))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_spots_prove_nothing(count):
    rng = np.random.default_rng(count)
    a, b = (dots(rng.uniform(20, 180, (count, 2)), 900, 2, seed, (200, 200)) for seed in (0, 1))
    assert not is_proved(find(a, b))


def test_a_scene_shown_twice_has_a_rival_until_one_pair_decides():
    a = photo(0)[:260, :260]
    b = radar(np.hstack([a, a]))
    match = find(a, b)
    shifts = sorted(found.matrix[0, 2] for found in (match, *match.rivals))
    assert shifts == pytest.approx([0, 260], abs=2)
    second = affine(np.eye(2), np.array([260, 0]))
    assert_solved(Pair(a, b, second), known_pairs=rough_pairs(second, [(60, 190)]))


def test_a_symmetric_scene_has_its_mirror_image_as_a_rival():
    half = photo(0)[:, :250]
    scene = np.hstack([half, half[:, ::-1]])
    match = find(scene, warped(radar(scene), view(turn=25)))
    hands = sorted(np.linalg.det(found.matrix) for found in (match, *match.rivals))
    assert hands == pytest.approx([-1, 1], abs=0.05)


@pytest.mark.parametrize("period", [22, 70])
def test_a_tiled_pattern_is_never_given_one_map(period):
    tiles = np.tile(photo(0)[100 : 100 + period, 100 : 100 + period], (20, 20))
    match = find(tiles[:400, :400], 255 - tiles[7:407, 20:420])
    assert not is_proved(match) or match.rivals


@pytest.mark.parametrize("points", [2, 3])
def test_rough_pairs_reach_a_scale_that_the_search_does_not(points):
    pair = sensors(view(turn=70, scale=0.33, mirror=True))
    clicks = rough_pairs(pair.matrix, [(60, 60), (500, 350), (450, 50)][:points])
    assert_solved(pair, known_pairs=clicks)


def calibrated(pixels, size, unit):
    return Raster.of(pixels[None, ..., None]).placed(pixel_size=(size, size), unit=unit)


def test_pixel_sizes_find_electron_microscopy_in_a_wide_fluorescent_view():
    pair = light_and_electrons(15)
    assert not is_proved(find(pair.a, pair.b))
    match = find(calibrated(pair.a, 0.075, "µm"), calibrated(pair.b, 5, "nm"), model="similarity")
    points = np.array([[300, 300], [1700, 400], [1000, 1800]], float)
    assert is_proved(match)
    assert (
        np.abs(match.transform.inverse(points) - apply(np.linalg.inv(pair.matrix), points)).max()
        < 1
    )


def test_wrong_pixel_sizes_change_no_match():
    pair = sensors(view(turn=70))
    match = find(calibrated(pair.a, 1 / 96, "inch"), calibrated(pair.b, 30, "µm"))
    assert np.array_equal(match.matrix, find(pair.a, pair.b).matrix)


def test_a_map_that_contradicts_the_known_pair_is_not_proved():
    pair = sensors(view(turn=10))
    assert not is_proved(find(pair.a, pair.b, known_pairs=np.array([[100.0, 100, 400, 300]])))


def test_a_mask_chooses_between_parts_that_moved_differently():
    moved = view(shift=(0, 40))
    a, b = photo(0), radar(photo(0))
    b[:, 340:] = warped(b, moved)[:, 340:]
    usable = np.indices(a.shape)[1] >= 340
    match = assert_solved(Pair(a, b, moved), within=3, mask_a=usable)
    assert match.matched_a[:, 0].min() > 340


@pytest.mark.parametrize(
    "image",
    [np.zeros((300, 300)), photo(1)[:20, :20], photo(1)[:8], np.tile(np.arange(300), (300, 1))],
    ids=["blank", "tiny", "strip", "ramp"],
)
def test_images_with_nothing_to_compare_are_not_proved(image):
    assert not is_proved(find(image, photo(0)))
    assert not is_proved(find(photo(0), image))


def test_the_search_can_be_cancelled_in_each_stage():
    pair = sensors(view(turn=10))
    for stage in ("Searching by structure", "Checking the structure"):

        def cancel(reported, stage=stage):
            if reported == stage:
                raise Cancelled

        with pytest.raises(Cancelled):
            find(pair.a, pair.b, progress=cancel)


def test_the_public_function_gives_the_same_reliable_map_each_time():
    pair = sensors(view(turn=200, mirror=True))
    first, second = (tiepoint.match_images(pair.a, pair.b, method="structure") for _ in range(2))
    assert (first.verdict, first.route) == ("reliable", "structure")
    assert pair.error(first.matrix) < 1
    assert np.array_equal(first.matrix, second.matrix)


def wall(seed):
    """The same courses of bricks for every seed, with the joints in other places."""
    rng, picture = np.random.default_rng(seed), np.full((420, 560), 100, np.uint8)
    courses = np.cumsum(np.random.default_rng(0).integers(18, 40, 16)).tolist()
    for top, bottom in pairwise(courses):
        cv2.line(picture, (0, top), (560, top), 200, 3)
        for joint in np.cumsum(rng.integers(30, 90, 12)).tolist():
            cv2.line(picture, (joint, top), (joint, bottom), 200, 3)
    return grainy(cv2.GaussianBlur(picture, (0, 0), 1), seed, 5)


@pytest.mark.parametrize("seed", [0, 4, 10])
def test_stripes_that_line_up_only_across_prove_nothing(seed):
    assert not is_proved(find(wall(seed), wall(seed + 1)))
