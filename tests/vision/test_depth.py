"""Photographs of generated scenes, with and without depth."""

import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import pytest
from camera_marks import exposed, texture

from tiepoint import InputError, match_images, match_points
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.transform import Projective
from tiepoint.resources.examples.diorama import build_diorama, camera_at, photograph
from tiepoint.vision.depth.lookalikes import are_distinct
from tiepoint.vision.depth.sliding import is_one_thing_moved
from tiepoint.vision.image import Plane
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.pyramid import Pyramid

SIZE = (640, 480)
HERE, BESIDE = (-130, -950, 800), (150, -980, 740)


@cache
def faces():
    return build_diorama(np.random.default_rng(11))


@cache
def view(position, target=(0, 0, 0), is_flat=False):
    """The picture, and for each of its pixels the face that it shows; and the camera."""
    camera = camera_at(np.array(position), SIZE, np.array(target))
    picture, shown = photograph(faces()[:1] if is_flat else faces(), camera, SIZE)
    noise = np.random.default_rng(abs(sum(position + target))).normal(0, 2, picture.shape)
    return (picture + noise).clip(0, 255).astype(np.uint8), shown, camera


def errors(first, second, a, b):
    """How far each B point is from where the second camera really sees its A point."""
    shown = first[1][tuple(a.round().astype(int).T[::-1])]
    truth = np.full_like(b, np.inf)
    for index in set(shown) - {-1}:
        to_a, to_b = (camera @ faces()[index].placement for camera in (first[2], second[2]))
        truth[shown == index] = apply(to_b @ np.linalg.inv(to_a), a[shown == index])
    return np.hypot(*(truth - b).T)


@pytest.mark.parametrize("position", [BESIDE, (420, -800, 850), (-90, -760, 660)])
def test_a_scene_with_depth_gets_many_exact_pairs_all_over(position):
    first, second = view(HERE), view(position)
    result = match_images(first[0], second[0])
    assert (result.verdict, result.model, result.transform) == ("reliable", "epipolar", None)
    assert "has depth" in result.reason
    off = errors(first, second, result.matched_a, result.matched_b)
    assert len(off) > 700
    assert np.median(off) < 0.2
    assert (off < 2).mean() > 0.93
    assert len(np.unique(result.matched_a // np.divide(SIZE, 6), axis=0)) >= 24
    assert result.rms < 0.25


def test_depth_is_found_in_a_turned_mirrored_and_reduced_picture():
    first, second = view(HERE), view(BESIDE)
    small = cv2.resize(second[0], None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    result = match_images(first[0], small.transpose(1, 0, 2))
    assert result.model == "epipolar"
    in_second = (result.matched_b[:, ::-1] + 0.5) / 0.75 - 0.5
    assert np.quantile(errors(first, second, result.matched_a, in_second), 0.85) < 1


@pytest.mark.parametrize("count", [60, 2500])
def test_keypoints_sets_how_many_pairs(count):
    result = match_images(view(HERE)[0], view(BESIDE)[0], keypoints=count)
    assert (result.model, len(result.pairs)) == ("epipolar", count)
    assert (np.ptp(result.matched_a, axis=0) > 0.75 * np.array(SIZE)).all()


def test_pairs_keep_out_of_a_mask():
    mask = np.zeros(SIZE[::-1], bool)
    mask[:, :400] = True
    result = match_images(view(HERE)[0], view(BESIDE)[0], mask_a=mask)
    assert result.model == "epipolar"
    assert result.matched_a[:, 0].max() < 400


def test_homography_aligns_the_main_plane_on_purpose():
    first, second = view(HERE), view(BESIDE)
    result = match_images(first[0], second[0], model="homography")
    assert (result.verdict, result.model) == ("reliable", "homography")
    assert "main plane" in result.reason
    ground = np.argwhere(first[1] == 0)[::500, ::-1].astype(float)
    assert np.median(errors(first, second, ground, result.transform(ground))) < 0.3


@pytest.mark.parametrize("kind", ["flat", "turned"])
def test_a_flat_scene_and_a_turned_camera_keep_their_homography(kind):
    if kind == "flat":
        a, b = (view(position, is_flat=True)[0] for position in (HERE, BESIDE))
    else:
        a, b = view(HERE)[0], view(HERE, (200, 60, 0))[0]
    assert match_images(a, b).model == "homography"
    insisted = match_images(a, b, model="epipolar")
    assert (insisted.verdict, insisted.fundamental) == ("unverified", None)
    assert "not determined" in insisted.reason


@pytest.mark.parametrize("kind", ["one way", "far one way", "radial"])
def test_a_bend_that_follows_epipolar_lines_stays_elastic(kind):
    a = view(HERE)[0]
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) - side / 2 for side in SIZE))
    if kind == "one way":
        x = x + 9 * np.sin(y / 45) * np.cos(x / 90)
    elif kind == "far one way":
        x = x + 25 * np.sin(y / 80)
    else:
        x, y = (each * (1 - 5e-7 * (x * x + y * y)) for each in (x, y))
    b = cv2.remap(a, x + 330, y + 233, cv2.INTER_CUBIC)
    result = match_images(a, b)
    assert (result.verdict, result.model) == ("reliable", "elastic")


def test_pairs_that_all_lie_on_the_plane_show_no_more_than_a_slide():
    a = np.random.default_rng(0).uniform(0, 400, (50, 2))
    geometry = EpipolarGeometry(np.cross(np.eye(3), [1, 0, 0]), Projective(np.eye(3)))
    flat = EpipolarFit(geometry, a, a, 1, np.ones(50, bool), np.zeros(50, bool), 30, 30)
    assert is_one_thing_moved(flat, 1)


def test_one_thing_that_slid_over_a_flat_scene_is_no_depth():
    a, b = (view(position, is_flat=True)[0].copy() for position in (HERE, (-120, -950, 800)))
    a[150:300, 200:330] = b[170:320, 260:390] = cv2.resize(faces()[1].paint, (130, 150))
    assert match_images(a, b).model != "epipolar"


@pytest.mark.parametrize("is_swapped", [False, True])
def test_long_motion_blur_is_no_depth(is_swapped):
    ground = view(HERE, is_flat=True)[0]
    images = ground[20:, 30:], cv2.blur(ground, (27, 1))
    assert match_images(*images[:: -1 if is_swapped else 1]).model != "epipolar"


def test_depth_is_found_despite_motion_blur_along_the_lines():
    first, second = view(HERE), view(BESIDE)
    result = match_images(first[0], cv2.blur(second[0], (13, 1)))
    assert result.model == "epipolar"
    assert np.median(errors(first, second, result.matched_a, result.matched_b)) < 2


def test_a_survey_for_depth_loads_no_scipy(tmp_path):
    np.save(path := tmp_path / "views.npy", [view(HERE)[0], view(BESIDE)[0]])
    code = (
        "import sys, numpy, tiepoint; result = tiepoint.match_images(*numpy.load(sys.argv[1]));"
        "print(result.model, 'scipy' in sys.modules)"
    )
    shown = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert shown.split() == ["epipolar", "False"]


def test_a_wall_of_like_windows_shows_no_false_depth():
    wall = np.tile(faces()[1].paint[:, :70], (1, 12, 1))
    wall = cv2.resize(wall, (840, 300)) // 2 + cv2.resize(faces()[0].paint, (840, 300)) // 6
    matrix = np.array([[0.85, 0.02, 20], [-0.03, 0.95, 25], [-1.5e-4, 0, 1]])
    assert match_images(wall, cv2.warpPerspective(wall, matrix, (840, 340))).model != "epipolar"


def test_windows_whose_partners_are_hidden_show_no_false_depth():
    rng, size = np.random.default_rng(0), (560, 420)
    a = np.float32(texture(rng, size))
    b = a.copy()
    for top, second in (30, 150), (170, 210), (310, 280):
        window = 2 * texture(rng, size)[:70, :70] - 128
        for view, shown, hidden in (a, 60, second), (b, second, 60):
            row = view[top : top + 70]
            row[:, hidden : hidden + 70] = 235
            row[:, shown : shown + 70] = row[:, 440:510] = window
    result = match_images(exposed(rng, a), exposed(rng, b[10:, 15:]))
    assert result.transform([100, 100]) == pytest.approx([85, 90], abs=0.1)


@pytest.mark.parametrize("count", [0, 3, 400])
def test_neighbours_are_exact_even_among_repeated_points(count):
    rng = np.random.default_rng(count)
    known, points = rng.integers(8, size=(count, 2)) * 500.0, rng.uniform(0, 4000, (50, 2))
    every = np.linalg.norm(points[:, None] - known, axis=2)
    gaps, rows = nearest(known, points, 10)
    assert gaps == pytest.approx(np.sort(every)[:, :10], abs=0.01)
    assert gaps == pytest.approx(np.take_along_axis(every, rows, 1), abs=0.01)


def test_points_are_not_distinct_where_the_picture_shows_them_twice():
    picture = view(HERE)[0]
    points = np.random.default_rng(0).uniform((40, 200), (280, 440), (100, 2))
    assert are_distinct(Pyramid.of(Plane(picture)), points)
    assert not are_distinct(Pyramid.of(Plane(np.tile(picture[:, :320], (1, 2, 1)))), points)


def test_tables_have_no_epipolar_model():
    points = np.random.default_rng(0).uniform(0, 100, (30, 2))
    with pytest.raises(InputError, match="needs two images"):
        match_points(points, points, model="epipolar")
