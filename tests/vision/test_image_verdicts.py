"""Pairs on which a matcher could be confidently wrong."""

from functools import partial
from itertools import product

import cv2
import numpy as np
import pytest
from camera_marks import blurred, cells, exposed
from camera_marks import texture as clouds
from image_scenes import SIZE, Pair, dots, grainy, photo, photos, stars, view, warped
from structure_scenes import sections
from unrelated import unrelated_pair

import tiepoint
from tiepoint.algorithms.arrays import rms_length
from tiepoint.algorithms.matrices import affine, apply

SMALL = (320, 260)


def texture(seed):
    return cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SMALL[::-1]), (0, 0), 2.5)


def captioned(image):
    image = image.copy()
    cv2.rectangle(image, (0, image.shape[0] - 50), (image.shape[1], image.shape[0]), 0, -1)
    cv2.putText(image, "15kV x2,500 |--10um--| SE", (8, image.shape[0] - 15), 0, 0.7, 255, 2)
    return image


def page(seed):
    rng, image = np.random.default_rng(seed), np.full((300, 420), 235, np.uint8)
    for y in range(25, 295, 22):
        line = "".join(rng.choice(list("etaoinshrdlucmfw   "), 70))
        cv2.putText(image, line, (10, y), 0, 0.55, 20, 1, cv2.LINE_AA)
    return image


def wall(seed):
    rng, image = np.random.default_rng(seed), np.full(SMALL[::-1], 100, np.uint8)
    for top in range(5, SMALL[1], 26):
        image[top : top + 3] = 200
        for x in np.cumsum(rng.integers(30, 90, 10)):
            image[top : top + 26, x : x + 3] = 200
    return grainy(cv2.GaussianBlur(image, (0, 0), 1), seed, 5)


def spreadsheet(rng):
    image = np.full(SIZE[::-1], 250, np.uint8)
    image[::22] = image[:, ::70] = 170
    for y, x in product(range(17, SIZE[1], 22), range(6, SIZE[0], 70)):
        cv2.putText(image, f"{rng.uniform(0, 999):.2f}", (x, y), 0, 0.45, 20, 1, cv2.LINE_AA)
    return image


def gel(rng):
    image = np.zeros((400, 520), np.float32)
    for x in range(30, 500, 40):
        for y in rng.integers(30, 380, 10):
            image[y : y + 4, x : x + 28] += rng.uniform(50, 150)
    return exposed(rng, 20 + blurred(image, 1.3))


def sharing_hot_pixels():
    a, b = (stars(view(), seed, SMALL, count=100, hot=200).a for seed in (0, 1))
    return a, np.where((a > 2999) & (cv2.medianBlur(a, 3) < 600), a, b)


UNRELATED = {
    "photographs": lambda: (photo(1, SMALL), photo(2, SMALL)),
    "textures": lambda: (texture(1), texture(2)),
    "dots": lambda: (stars(view(), 1, SMALL).a, stars(view(), 2, SMALL).a),
    "same outline": lambda: [
        warped(photo(seed, SMALL), view(30, 0.7, size=SMALL)) for seed in (1, 2)
    ],
    "same caption": lambda: (captioned(photo(1, SMALL)), captioned(photo(2, SMALL))),
    "dots and caption": lambda: [captioned(grainy(x / 8, 0)) for x in UNRELATED["dots"]()],
    "moved caption": lambda: (captioned(photo(1, SMALL)), captioned(photo(2, SMALL))[8:]),
    "same hot pixels": sharing_hot_pixels,
    "pages of text": lambda: (page(0), page(1)),
    "brick walls": lambda: (wall(0), wall(1)),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_images_do_not_match(kind):
    result = tiepoint.match_images(*UNRELATED[kind]())
    assert result.verdict == "no-match"
    assert result.matrix is None
    assert result.reason.startswith(("Tried", "Only marks"))
    assert "three rough pairs" in result.reason
    assert len(result.points_a) > 0 < len(result.points_b)


def test_pictures_made_of_like_pieces_are_not_vouched_for():
    rng = np.random.default_rng([0, 5])
    for a, b in (gel(rng), gel(rng)), (page(20), page(21)):
        assert tiepoint.match_images(a, b, method="features").verdict != "reliable"


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_two_spreadsheets_are_not_vouched_for_some_rows_apart(seed):
    rng = np.random.default_rng(seed)
    assert tiepoint.match_images(spreadsheet(rng), spreadsheet(rng)).verdict != "reliable"


@pytest.mark.parametrize(
    "ground",
    [lambda rng: blurred(clouds(rng, SIZE), 2), lambda rng: 40 + cells(rng, SIZE, 40, 2, 150)],
)
def test_one_object_in_two_scenes_is_not_vouched_for(ground):
    rng = np.random.default_rng(1)
    a, b = ground(rng), ground(rng)
    a[60:190, 50:210] = b[150:280, 200:360] = photo(0)[100:230, 100:260]
    result = tiepoint.match_images(exposed(rng, a), exposed(rng, b))
    assert result.verdict == "unverified"


@pytest.mark.parametrize(
    ("seed", "ground"),
    [
        (5, lambda rng: photo(int(rng.integers(5, 999))).astype(float)),
        (9, lambda rng: blurred(clouds(rng, SIZE), 2)),
    ],
    ids=["as a bend", "as a perspective"],
)
def test_a_few_pairs_by_chance_do_not_make_a_scene_of_one_object(seed, ground):
    rng = np.random.default_rng(seed)
    scenes, (height, width) = (ground(rng), ground(rng)), rng.integers(70, 230, 2)
    thing = cv2.GaussianBlur(photo(seed)[100 : 100 + height, 100 : 100 + width], (0, 0), 1.5)
    for scene in scenes:
        top, left = rng.integers(SIZE[1] - height), rng.integers(SIZE[0] - width)
        scene[top : top + height, left : left + width] = thing
    result = tiepoint.match_images(*(exposed(rng, scene) for scene in scenes))
    assert (result.verdict, result.model) == ("unverified", "translation")


def with_disc(ground, seed, radius, **moved):
    """The middle of another picture, moved and laid over the ground."""
    disc = cv2.circle(np.zeros(SIZE[::-1], np.uint8), (280, 210), radius, 255, cv2.FILLED)
    return np.where(warped(disc, view(**moved)) > 200, warped(photo(seed), view(**moved)), ground)


@pytest.mark.parametrize("seed", [0, 5])
def test_a_large_object_that_looks_like_both_scenes_is_not_vouched_for(seed):
    a = with_disc(photo(seed + 20), seed, 130)
    b = with_disc(photo(seed + 40), seed, 130, turn=25, shift=(60, -30))
    result = tiepoint.match_images(grainy(a, 0), grainy(b, 1), method="features")
    assert result.verdict == "unverified"


def test_a_faint_scene_that_turned_behind_a_bold_object_is_a_second_motion():
    ground = 128 + 0.35 * (photo(21) - 128.0)
    a = with_disc(ground, 1, 165)
    b = with_disc(warped(ground, view(turn=-20)), 1, 165, turn=25, shift=(30, -20))
    result = tiepoint.match_images(grainy(a, 0), grainy(b, 1))
    assert result.verdict == "ambiguous"
    scene = Pair(a, b, view(turn=-20))
    assert min(scene.error(each.matrix) for each in (result, *result.rivals)) < 1


def test_the_grain_of_a_resampled_frame_is_not_taken_for_stars():
    pair = stars(view(turn=3), count=200)
    half = affine(np.eye(2), np.array([0.5, 0.5]))[:2]
    smoothed = cv2.warpAffine(np.float32(pair.a), half, SIZE, borderMode=cv2.BORDER_REPLICATE)
    result = tiepoint.match_images(smoothed, pair.b, method="clustering")
    assert len(result.points_a) < 1.5 * len(result.points_b)


@pytest.mark.parametrize(
    "seed",
    [100574, 300899, 400567, 301629, 800469, 902697, 955701, 3000252],
    ids=[
        "coincident cells",
        "faint dust",
        "soft dust",
        "hot pixels",
        "crowded dust",
        "scratches",
        "cells on dust",
        "too few cells to fit",
    ],
)
def test_the_hardest_of_the_unrelated_pairs_are_not_vouched_for(seed):
    assert tiepoint.match_images(*unrelated_pair(seed)[1:]).verdict != "reliable"


def test_rings_leave_the_turn_open():
    y, x = np.indices(SMALL[::-1]) - np.array([130, 160])[:, None, None]
    rng = np.random.default_rng(2)
    rings = 128 + 200 * blurred(rng.normal(size=(250, 1)), 1.5)[np.hypot(x, y).astype(int), 0]
    a, b = exposed(rng, rings), exposed(rng, warped(rings, view(50, shift=(9, 5), size=SMALL)))
    assert tiepoint.match_images(a, b, method="structure").verdict != "reliable"


@pytest.mark.parametrize("length", [13, 17, 21])
def test_motion_blur_is_not_taken_for_depth(length):
    pair = photos(view(turn=8))
    result = tiepoint.match_images(pair.a, cv2.blur(pair.b, (length, 1)))
    assert result.verdict == "reliable"
    assert result.transform
    assert pair.error(result.matrix) < 1.5


@pytest.mark.parametrize(("seed", "length"), [(0, 45), (1, 35), (2, 55), (3, 41)])
def test_a_long_smear_is_not_vouched_for_at_the_wrong_place(seed, length):
    pair = photos(view(turn=8), seed)
    result = tiepoint.match_images(pair.a, cv2.blur(pair.b, (length, 1)))
    at = result.matched_a
    assert (
        result.verdict != "reliable"
        or rms_length(result.transform(at) - apply(pair.matrix, at)) < 3
    )


def test_the_best_of_many_maps_between_two_pages_does_not_pass_the_aperture_test():
    assert tiepoint.match_images(page(0), page(1), method="clustering").verdict == "no-match"


@pytest.mark.parametrize("method", ["clustering", "features"])
def test_a_page_of_text_matches_its_own_scan(method):
    matrix = view(turn=4, scale=0.9, size=(420, 300))
    pair = Pair(page(0), grainy(warped(page(0), matrix), 0), matrix)
    result = tiepoint.match_images(pair.a, pair.b, method=method)
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 0.3


def test_known_pairs_do_not_make_unrelated_images_match():
    clicks = [[50, 50, 52, 49], [250, 60, 251, 63], [150, 200, 148, 201]]
    result = tiepoint.match_images(*UNRELATED["photographs"](), known_pairs=clicks)
    assert result.verdict != "reliable"


@pytest.mark.parametrize("method", ["auto", "levsort", "clustering", "features", "structure"])
@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((200, 300), 7, np.uint8), "B is blank"),
        (np.full((200, 300), np.nan), "B is masked or missing"),
        (np.arange(15.0).reshape(3, 5), "B is only 5 × 3"),
        (np.ones((1, 5000)), "B is only 5000 × 1"),
    ],
)
def test_an_image_with_nothing_to_match_says_why(image, cause, method):
    result = tiepoint.match_images(photo(), image, method=method)
    assert result.verdict == "no-match"
    assert cause in result.reason


@pytest.mark.parametrize("shape", [(16, 16), (17, 900), (60, 45)])
def test_tiny_noise_images_do_not_match(shape):
    a, b = np.random.default_rng(0).random((2, *shape))
    assert tiepoint.match_images(a, b).verdict == "no-match"


@pytest.mark.parametrize("count", [2, 3, 4, 6, 10])
def test_a_few_spots_never_give_a_false_proof(count):
    rng = np.random.default_rng(count)
    a, b = (dots(rng.uniform(20, 180, (count, 2)), 900, 2, seed, (200, 200)) for seed in (0, 1))
    assert tiepoint.match_images(a, b).verdict != "reliable"


def test_shifted_stars_outvote_fixed_hot_pixels():
    pair = stars(view(shift=(9.4, -6.2)), count=100, hot=200)
    assert pair.error(tiepoint.match_images(pair.a, pair.b).matrix) < 0.1


def test_shifted_stars_outvote_fixed_blemishes_that_look_like_stars():
    pair = stars(view(shift=(9.4, -6.2)), count=100)
    spots = dots(np.random.default_rng(5).random((200, 2)) * SIZE, 2000, 0.9, 0)
    result = tiepoint.match_images(pair.a + spots // 2, pair.b + spots // 2)
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 0.2


def test_a_shifted_scene_outvotes_its_caption():
    pair = photos(view(shift=(25, 10)))
    assert pair.error(tiepoint.match_images(captioned(pair.a), captioned(pair.b)).matrix) < 0.1


@pytest.mark.parametrize("image", [stars(view(), count=100, hot=200).a, photo()])
def test_two_copies_of_one_image_give_the_identity(image):
    result = tiepoint.match_images(image, image.copy())
    assert (result.verdict, result.model) == ("reliable", "translation")
    assert np.allclose(result.matrix, np.eye(3), atol=0.01)


def held_twice(make):
    pair = make(view(turn=12, scale=0.9, size=SMALL), size=SMALL)
    second = Pair(pair.a, np.hstack([pair.b] * 2), affine(np.eye(2), [SMALL[0], 0]) @ pair.matrix)
    return Pair(pair.a, second.b, pair.matrix), second


@pytest.mark.parametrize("make", [photos, stars])
@pytest.mark.parametrize("swapped", [False, True])
def test_a_scene_held_twice_is_ambiguous(make, swapped):
    copies = held_twice(make)
    images = copies[0].a, copies[0].b
    result = tiepoint.match_images(*(images[::-1] if swapped else images))
    assert result.verdict == "ambiguous"
    maps = [np.linalg.inv(r.matrix) if swapped else r.matrix for r in (result, *result.rivals)]
    assert all(min(map(copy.error, maps)) < 0.3 for copy in copies)


@pytest.mark.parametrize("make", [photos, stars])
@pytest.mark.parametrize("side", [0, 1])
def test_one_pair_or_a_region_decides_between_copies(make, side):
    pair, at = held_twice(make)[side], np.array([140.0, 120.0])
    region = np.broadcast_to(np.arange(2 * SMALL[0]) // SMALL[0] == side, pair.b.shape)
    for hint in ({"known_pairs": [[*at, *apply(pair.matrix, at) + 3]]}, {"mask_b": region}):
        result = tiepoint.match_images(pair.a, pair.b, **hint)
        assert result.verdict == "reliable"
        assert pair.error(result.matrix) < 0.3


def tiled(tile):
    return np.tile(tile, (1 + 600 // len(tile), 1 + 700 // len(tile)))[:600, :700]


GRIDS = {
    "dots": lambda: tiled(dots(np.array([[14.5, 14.5]]), 3000, 2, 0, (30, 30)) / 16),
    "chessboard": lambda: tiled(np.kron([[40, 210], [210, 40]], np.ones((24, 24)))),
    "lines": lambda: tiled(np.pad(np.full((33, 33), 200.0), 2, constant_values=30)),
    "wallpaper": lambda: tiled(photo()[200:270, 200:270].astype(float)),
}


def grid_pair(kind):
    ground, crop = GRIDS[kind](), affine(np.eye(2), np.array([-190, -170]))
    matrix = view(turn=17, scale=1.1, size=SMALL)
    a, b = (warped(ground, m, SMALL) for m in (crop, matrix @ crop))
    return Pair(grainy(a, 0), grainy(b, 1), matrix)


@pytest.mark.parametrize("kind", GRIDS)
def test_a_regular_grid_is_ambiguous_until_pairs_are_placed(kind):
    pair, at = grid_pair(kind), np.array([[100.0, 80], [220, 110], [150, 190]])
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.verdict == "ambiguous"
    assert result.rivals
    result = tiepoint.match_images(
        pair.a, pair.b, known_pairs=np.c_[at, apply(pair.matrix, at) + 2]
    )
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 0.5


@pytest.mark.parametrize(("cell", "turn"), [(14, 130), (9, 50), (20, 200)])
def test_a_fine_chessboard_in_perspective_is_never_vouched_for(cell, turn):
    board = tiled(np.kron([[40.0, 210], [210, 40]], np.ones((cell, cell))))
    crop = affine(np.eye(2), np.array([-190, -170]))
    matrix = view(turn, tilt=1.2, size=SMALL) @ [[1, 0, 0], [0, 1, 0], [4e-4, 0, 1]]
    a, b = (grainy(warped(board, m, SMALL), seed) for seed, m in enumerate((crop, matrix @ crop)))
    assert tiepoint.match_images(a, b).verdict != "reliable"


def test_one_pair_decides_a_pattern_that_has_no_symmetry():
    pair, at = grid_pair("wallpaper"), np.array([150.0, 120.0])
    result = tiepoint.match_images(pair.a, pair.b, known_pairs=[[*at, *apply(pair.matrix, at) + 3]])
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 0.3


def test_a_nearly_symmetric_scene_is_not_taken_for_its_mirror_image():
    half = photo()[:, :280]
    scene = np.hstack([half, half[:, ::-1]])
    scene[60:360, 330:500] = photo(1)[60:360, 330:500]
    pair = Pair(scene, warped(scene, matrix := view(turn=10, mirror=True)), matrix)
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 0.1


def test_lens_distortion_is_matched_and_pointed_out():
    sky = np.random.default_rng(0).random((250, 2)) * SIZE
    offsets = (sky - np.array(SIZE) / 2) / 350
    bent = sky + 9 * offsets * np.square(offsets).sum(1, keepdims=True)
    result = tiepoint.match_images(dots(sky, 900, 1.5, 0), dots(bent, 900, 1.5, 1))
    assert result.verdict == "reliable"
    assert len(result.pairs) > 200
    assert "distortion" in result.reason


def test_a_chosen_model_that_cannot_fit_is_not_vouched_for():
    pair = photos(view(turn=20))
    result = tiepoint.match_images(pair.a, pair.b, model="translation")
    assert (result.verdict, result.model) == ("unverified", "translation")
    assert "choose rigid" in result.reason


@pytest.mark.parametrize("make", [photos, partial(stars, count=900)])
def test_two_motions_are_both_given(make):
    left, right = make(view(shift=(-30, 14))), make(view(shift=(8, -11)))
    result = tiepoint.match_images(left.a, np.hstack([left.b[:, :280], right.b[:, 280:]]))
    assert result.verdict == "ambiguous"
    maps = [each.matrix for each in (result, *result.rivals)]
    assert all(min(map(half.error, maps)) < 0.5 for half in (left, right))


@pytest.mark.parametrize("step", [5, 14])
def test_a_field_that_slid_along_a_crack_is_not_given_one_half_s_map(step):
    field = np.random.default_rng(0).random((400, 2)) * SIZE
    slid = field + np.outer(field[:, 0] > SIZE[0] / 2, [0, step])
    result = tiepoint.match_images(dots(field, 900, 2, 0), dots(slid + 20, 900, 2, 1))
    assert result.verdict == "ambiguous"
    shifts = sorted(each.transform([280, 210])[1] - 230 for each in (result, *result.rivals))
    assert shifts == pytest.approx([0, step], abs=0.3)


@pytest.mark.parametrize(("sun", "verdict"), [(40, "reliable"), (90, "unverified")])
def test_relief_under_another_sun_states_its_error(sun, verdict):
    rng = np.random.default_rng(0)
    down, across = np.gradient(blurred(clouds(rng, SIZE), 1))
    lit = np.cos(np.radians(sun)) * across + np.sin(np.radians(sun)) * down
    pair = Pair(
        exposed(rng, 128 + 8 * across), warped(exposed(rng, 128 + 8 * lit), view(5)), view(5)
    )
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.verdict == verdict
    assert pair.error(result.matrix) < 0.3 + 1.5 * result.predicted_error([280, 210])


@pytest.mark.parametrize("seed", range(3))
def test_trailed_stars_are_not_matched_by_their_ends(seed):
    rng, matrix = np.random.default_rng(seed), view(turn=6)
    sky = 20 + cells(rng, SIZE, 100, 1.5, 600)
    pair = Pair(exposed(rng, sky), exposed(rng, cv2.blur(warped(sky, matrix), (15, 1))), matrix)
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 1


def test_different_sections_that_each_match_are_ambiguous():
    size = (420, 360)
    first, second = (
        sections(view(turn, size=size), 0, size, bend) for turn, bend in ((5, 1), (-9, 3))
    )
    assert tiepoint.match_images(first.a, np.hstack([first.b, second.b])).verdict == "ambiguous"


def test_a_mirror_that_explains_one_object_alone_is_not_vouched_for():
    a, b = (grainy(128 + 250 * texture(seed), seed) for seed in (1, 2))
    a[60:180, 40:160] = photo(0)[100:220, 100:220]
    b[80:200, 150:270] = grainy(photo(0)[100:220, 219:99:-1], 3)
    result = tiepoint.match_images(a, b, method="features")
    assert result.verdict == "unverified"
    assert "symmetric" in result.reason


@pytest.mark.parametrize(
    ("make", "method"), [(photos, "features"), (photos, "structure"), (stars, "clustering")]
)
@pytest.mark.parametrize("mirrored", [False, True])
def test_mirrors_can_be_ruled_out(make, method, mirrored):
    pair = make(view(turn=20, mirror=mirrored, size=SMALL), size=SMALL)
    result = tiepoint.match_images(pair.a, pair.b, method=method, mirror=False)
    assert result.verdict == ("no-match" if mirrored else "reliable")


def test_a_long_strip_is_matched():
    ground = cv2.resize(np.random.default_rng(0).normal(128, 30, (30, 4000)), (16000, 120))
    pair = Pair(ground[:96, :-60], ground[7:103, 60:], affine(np.eye(2), np.array([-60, -7])))
    result = tiepoint.match_images(grainy(pair.a, 0), grainy(pair.b, 1))
    assert result.verdict == "reliable"
    assert pair.error(result.matrix) < 0.1
