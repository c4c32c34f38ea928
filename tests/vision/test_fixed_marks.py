"""What stays put in the frame must not outvote the scene, unless it is the scene."""

from functools import partial

import cv2
import numpy as np
import pytest
from camera_marks import (
    blurred,
    cells,
    dust,
    exposed,
    hot_pixels,
    inset,
    jpeg,
    scratches,
    sensor,
    stripes,
    texture,
)
from image_scenes import SIZE, Pair, dots, grainy, photo, photos, stars, view
from structure_scenes import radar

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
    return result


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


@pytest.mark.parametrize(("pitch", "tone"), [(22, 255), (33, 0), (38, 0)])
def test_an_opaque_graticule_does_not_hold_back_a_slight_move(pitch, tone):
    pair = photos(view(shift=(3.4, -2.7)))
    is_line = (np.indices(SIZE[::-1]) % pitch < 2).any(0)
    assert_solved(Pair(*(np.where(is_line, tone, x) for x in (pair.a, pair.b)), pair.matrix))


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
    result = assert_solved(Pair(grainy(a, 0), grainy(b, 1), np.eye(3)))
    assert ("moves 60 px on its own" in result.reason) == moved


def test_a_still_sky_outvotes_a_cluster_that_moves():
    rng = np.random.default_rng(0)
    sky, cluster = rng.random((300, 2)) * SMALL, rng.uniform(80, 170, (30, 2))
    a, b = (dots(np.r_[sky, cluster + move], 9000, 1.5, move, SMALL) for move in (0, 40))
    assert_solved(Pair(a, b, np.eye(3)))


def test_aligned_channels_that_share_a_third_of_their_spots_give_the_identity():
    points = np.random.default_rng(0).random((200, 2)) * SMALL
    a, b = dots(points[:120], 900, 1.5, 0, SMALL), dots(points[80:], 900, 1.5, 1, SMALL)
    assert_solved(Pair(a, b, np.eye(3)))


def test_a_few_dozen_still_cells_give_the_identity_though_many_have_changed():
    rng = np.random.default_rng(0)
    still = 60 + cells(rng, SIZE, 30, 4, 150)
    a, b = (exposed(rng, still + cells(rng, SIZE, 15, 4, 150)) for _ in "ab")
    assert_solved(Pair(a, b, np.eye(3)))


@pytest.mark.parametrize("hot", [0, 40])
def test_stars_as_sharp_as_hot_pixels_are_matched(hot):
    matrix = view(shift=(9.4, -6.2), size=SMALL)
    assert_solved(stars(matrix, size=SMALL, count=300, widths=(0.3, 0.3), hot=hot))


def through(marks, matrix, draw):
    """One scene before and after a move, or two scenes if there is none, through one camera."""
    rng = np.random.default_rng(0)
    camera, scene = marks(rng, SMALL), draw(rng)
    if matrix is None:
        return Pair(camera(scene), camera(draw(rng)), None)
    second = cv2.warpAffine(scene, matrix[:2], SMALL, borderMode=cv2.BORDER_REPLICATE)
    return Pair(camera(scene), camera(second), matrix)


def sparse_cells(rng):
    return 200 - cells(rng, SMALL)


@pytest.mark.parametrize("marks", [dust, sensor, hot_pixels, inset])
@pytest.mark.parametrize("shift", [(0, 0), (9.5, -7.2)])
def test_a_few_cells_decide_the_map_whatever_the_camera_adds(marks, shift):
    assert_solved(through(marks, view(shift=shift), sparse_cells), within=0.5)


@pytest.mark.parametrize("marks", [dust, sensor, hot_pixels, inset, scratches])
def test_a_camera_does_not_match_two_fields_of_cells(marks):
    pair = through(marks, None, sparse_cells)
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.verdict == "no-match"
    assert result.reason.startswith("Only marks")


def test_a_picture_pasted_over_half_of_both_proves_nothing():
    pair = through(partial(inset, share=0.7), None, lambda rng: texture(rng, SMALL))
    assert tiepoint.match_images(pair.a, pair.b).verdict == "no-match"


def test_a_logo_in_two_places_is_not_vouched_for():
    a, b = (exposed(rng, texture(rng, SMALL)) for rng in map(np.random.default_rng, (0, 1)))
    a[20:130, 20:150] = b[70:180, 100:230] = photo(0)[100:210, 100:230]
    assert tiepoint.match_images(a, b, method="features").verdict == "unverified"


def test_one_pair_says_that_what_stays_in_place_is_meant():
    pair = through(dust, None, sparse_cells)
    result = tiepoint.match_images(pair.a, pair.b, known_pairs=[[100, 100, 101, 99]])
    assert result.verdict == "reliable"
    assert np.allclose(result.matrix, np.eye(3), atol=0.3)


def test_stripes_do_not_pull_the_map():
    matrix = view(shift=(9.5, -7.2))
    assert_solved(through(stripes, matrix, lambda rng: 60 + cells(rng, SMALL, 80, 3, 40)))


def test_jpeg_blocks_do_not_pull_the_map():
    matrix = view(shift=(10.5, -5.5))
    assert_solved(through(jpeg, matrix, lambda rng: blurred(texture(rng, SMALL), 7)), within=0.7)


def test_faint_stars_on_a_banded_sensor_are_matched_and_no_pair_lies_on_blank_sky():
    rng, matrix = np.random.default_rng(0), view(shift=(12.4, -5.3))
    sky, camera = cells(rng, SIZE, 90, 2, 22), hot_pixels(rng, SIZE)
    a, b = (
        camera(60 + scene + rng.normal(0, 6, sky.shape) + rng.normal(0, 2, (len(sky), 1)))
        for scene in (sky, cv2.warpAffine(sky, matrix[:2], SIZE))
    )
    x, y = assert_solved(Pair(a, b, matrix), within=0.6).matched_a.round().astype(int).T
    assert (cv2.dilate(sky, np.ones((9, 9)))[y, x] > 2).mean() > 0.9


def test_a_still_camera_gives_the_identity_though_most_of_its_scene_has_changed():
    changed = np.hstack([photo(0)[:, :170], photo(1)[:, 170:]])
    assert_solved(Pair(grainy(photo(0), 0), grainy(changed, 1), np.eye(3)))


def test_cells_that_stay_in_one_part_give_the_identity():
    rng = np.random.default_rng(0)
    before, others = (30 + cells(rng, SIZE, 120, 3, 120) for _ in "ab")
    after = np.hstack([others[:, :300], before[:, 300:]])
    assert_solved(Pair(exposed(rng, before), exposed(rng, after), np.eye(3)))


def test_two_sensors_that_are_aligned_already_give_the_identity():
    assert_solved(Pair(grainy(photo(0), 0), radar(photo(0)), np.eye(3)), within=1)


def test_a_padded_mosaic_matches_its_own_crop():
    mosaic = np.pad(photos(view()).a, ((0, 0), (0, SIZE[0])))
    result = tiepoint.match_images(mosaic, mosaic[20:, 30:])
    assert result.verdict == "reliable"
    assert result.matrix[:2, 2] == pytest.approx([-30, -20], abs=0.05)


@pytest.mark.parametrize("noise", [20, 60])
def test_waves_that_are_the_scene_leave_the_map_open(noise):
    y, x = np.mgrid[:160, :160] * np.pi / 8
    grain = np.random.default_rng(0).normal(2000, noise, (2, 160, 160))
    a, b = (grain + [500 * (np.sin(x + shift) + np.sin(y)) for shift in (0, 5.5)]).astype("u2")
    assert tiepoint.match_images(a, b).verdict == "ambiguous"


@pytest.mark.parametrize(
    ("seed", "shift"), [*((seed, (7.3, -5.6)) for seed in range(4)), (1, (30, 19))]
)
def test_large_cells_that_move_beside_an_inset_are_matched_exactly(seed, shift):
    rng, size, matrix = np.random.default_rng(seed), (800, 600), view(shift=shift)
    field = rng.uniform((260, 60), (740, 540), (11, 2))
    scenes = (dots(field + n * matrix[:2, 2], 1500, 9, n, size) / 10 - 15 for n in (0, 1))
    assert_solved(Pair(*map(inset(rng, size), scenes), matrix))


@pytest.mark.parametrize("seed", range(3))
def test_a_few_large_cells_on_grain_are_no_pattern(seed):
    rng, size, matrix = np.random.default_rng(seed), (800, 600), view(shift=(-28.4, -11.3))
    scene = 15 + cells(rng, size, 12, 9, 150)
    scenes = scene, cv2.warpAffine(scene, matrix[:2], size, borderValue=15)
    result = assert_solved(Pair(*(exposed(rng, each, 3) for each in scenes), matrix))
    assert result.strays is None
