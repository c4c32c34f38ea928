"""What stays put in the frame must not outvote the scene, unless it is the scene."""

import cv2
import numpy as np
import pytest
from image_scenes import Pair, dots, grainy, photo, photos, stars, view

import tiepoint

SMALL = (360, 280)


def marked(image, kind):
    """The picture at low contrast, under white marks."""
    ink = np.zeros(image.shape, np.uint8)
    if kind == "graticule":
        ink[::41] = ink[:, ::41] = ink[1::41] = ink[:, 1::41] = 230
    else:
        for y in range(40, len(image), 70):
            cv2.putText(ink, "PREVIEW sample copy 26", (y // 5, y), 0, 0.9, 150, 2, cv2.LINE_AA)
    faded = 60 + cv2.GaussianBlur(image, (0, 0), 1) / 3
    return faded + (255 - faded) * (ink / 255)


def assert_solved(pair, within=0.3):
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < within


@pytest.mark.parametrize("kind", ["watermark", "graticule"])
def test_marks_over_unrelated_images_are_no_match(kind):
    result = tiepoint.match_images(*(marked(photo(seed, SMALL), kind) for seed in (1, 2)))
    assert result.verdict == "no-match"


@pytest.mark.parametrize("kind", ["watermark", "graticule"])
@pytest.mark.parametrize(
    "pose", [{"turn": 8, "scale": 1.05}, {"shift": (14, -9)}, {"shift": (3, 1)}]
)
def test_the_scene_behind_marks_gives_the_map(kind, pose):
    pair = photos(view(**pose, size=SMALL), size=SMALL)
    assert_solved(Pair(marked(pair.a, kind), marked(pair.b, kind), pair.matrix), within=1)


def test_a_banded_sensor_does_not_match_two_skies():
    rng = np.random.default_rng(9)
    bands = rng.normal(0, 30, SMALL[0]) + 3000 * (rng.random(SMALL[0]) < 0.03)
    bands = bands + 2000 * (np.arange(SMALL[1]) % 67 == 30)[:, None]
    a, b = (stars(np.eye(3), seed, SMALL, count=60).a + bands for seed in (0, 1))
    assert tiepoint.match_images(a, b).verdict == "no-match"


@pytest.mark.parametrize("cropped", [0, 25])
def test_captions_do_not_match_two_sparse_skies(cropped):
    a, b = (grainy(stars(np.eye(3), seed, SMALL, count=40).a / 8, seed) for seed in (3, 4))
    for image in (a, b):
        for y in (20, SMALL[1] - 10):
            cv2.putText(image, "2026-03-04 12:31 CAM 2", (30, y), 0, 0.6, 255, 1, cv2.LINE_AA)
    assert tiepoint.match_images(a, b[:, cropped:]).verdict == "no-match"


@pytest.mark.parametrize("moved", [False, True])
def test_a_still_camera_gives_the_identity_whatever_passes_by(moved):
    a, b = photo(0).copy(), photo(0).copy()
    a[180:380, 60:300] = photo(1)[:200, :240]
    b[180:380, 120:360] = photo(1 if moved else 2)[:200, :240]
    assert_solved(Pair(grainy(a, 0), grainy(b, 1), np.eye(3)))


def test_a_still_sky_outvotes_a_cluster_that_moves():
    rng = np.random.default_rng(0)
    sky, cluster = rng.random((300, 2)) * SMALL, rng.uniform(80, 170, (30, 2))
    a, b = (dots(np.r_[sky, cluster + move], 9000, 1.5, move, SMALL) for move in (0, 40))
    assert_solved(Pair(a, b, np.eye(3)))


def test_aligned_channels_that_share_a_third_of_their_spots_give_the_identity():
    points = np.random.default_rng(0).random((200, 2)) * SMALL
    a, b = dots(points[:120], 900, 1.5, 0, SMALL), dots(points[80:], 900, 1.5, 1, SMALL)
    assert_solved(Pair(a, b, np.eye(3)))


@pytest.mark.parametrize("hot", [0, 40])
def test_stars_as_sharp_as_hot_pixels_are_matched(hot):
    matrix = view(shift=(9.4, -6.2), size=SMALL)
    assert_solved(stars(matrix, size=SMALL, count=300, widths=(0.3, 0.3), hot=hot))
