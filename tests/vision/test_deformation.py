"""Images that no flat map aligns."""

import cv2
import numpy as np
import pytest
from camera_marks import exposed, texture
from image_scenes import SIZE, BentPair, bent, grainy, photo, photos, view
from structure_scenes import radar, sections, sensors

import tiepoint
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.review.judging import review_pairs


def matched(pair, **options):
    result = tiepoint.match_images(pair.a, pair.b, **options)
    assert result.verdict == "reliable", result.reason
    at, errors = pair.errors(result.transform)
    return result, errors, np.median(errors / result.predicted_error(at))


@pytest.fixture(scope="module")
def bent_photos():
    return bent(photo(0), grainy(photo(0), 1), view(turn=140), rms=7)


def test_a_bent_photograph_lines_up_at_any_turn_to_its_stated_error(bent_photos):
    result, errors, honesty = matched(bent_photos)
    assert result.model == "elastic"
    assert np.median(errors) < 0.1
    assert errors.max() < 1
    assert 0.4 < honesty < 2
    assert "bends by up to" in result.reason
    assert result.reading.turn == pytest.approx(140, abs=2)


@pytest.mark.parametrize("seed", [21, 36], ids=["far off on one side", "by spots alone"])
def test_a_bend_is_followed_closely_however_roughly_it_was_first_found(seed):
    scene, turn = photo(seed % 12), 140 + 37 * seed
    assert matched(bent(scene, grainy(scene, 1), view(turn=turn), rms=7, seed=seed))[1].max() < 1


def test_a_flat_model_on_a_bent_scene_states_the_error_that_it_makes(bent_photos):
    result, errors, honesty = matched(bent_photos, model="affine")
    assert result.model == "affine"
    assert np.median(errors) > 3
    assert honesty == pytest.approx(1, abs=0.1)


def test_a_stiffer_map_bends_less_and_says_so(bent_photos):
    _, errors, honesty = matched(bent_photos, stiffness=4)
    assert 0.3 < np.median(errors) < 5
    assert honesty == pytest.approx(1, abs=0.2)


def test_a_bent_view_from_another_sensor_lines_up():
    result, errors, honesty = matched(bent(photo(1), radar(photo(1)), view(turn=70), rms=7))
    assert result.model == "elastic"
    assert np.median(errors) < 1
    assert 0.4 < honesty < 2


def test_two_skies_give_few_pairs_and_a_large_stated_error():
    seen, sky = radar(photo(1)), SIZE[1] // 4
    seen[:sky] = radar(photo(6))[:sky]
    pair = bent(photo(1), seen, view(turn=10), rms=7)
    result = tiepoint.match_images(pair.a, pair.b)
    assert result.model == "elastic"
    assert (result.matched_b[:, 1] < sky - 40).mean() < 0.06
    rows = (result.transform.inverse([[x, y] for x in range(100, 480, 20)]) for y in (20, 250))
    above, below = (np.median(result.predicted_error(row)) for row in rows)
    assert above > 5 * below


def test_a_nearly_symmetric_thing_is_not_confused_with_its_mirror_image():
    scene = (photo(5) / 4 + photo(5)[:, ::-1] / 4 + photo(4) / 2).astype(np.uint8)
    pair = bent(scene, radar(scene), view(turn=40), rms=6)
    result, errors, _ = matched(pair)
    assert not result.reading.mirrored
    assert np.median(errors) < 1.5


def test_a_bend_in_one_corner_is_followed():
    y, x = np.indices(SIZE[::-1], np.float32)
    push = 9 * np.exp(-((x - 450) ** 2 + (y - 330) ** 2) / (2 * 70**2))
    a = cv2.remap(photo(2), x + push, y, cv2.INTER_CUBIC)
    result = tiepoint.match_images(grainy(a, 0), grainy(photo(2), 1))
    np.testing.assert_allclose(
        result.transform([[450, 330], [100, 100]]), [[459, 330], [100, 100]], atol=0.3
    )


@pytest.mark.parametrize("opening", [-16, 16], ids=["fold", "tear"])
def test_the_stated_error_is_true_beside_a_tear_and_away_from_it(opening):
    def truth(at):
        x, y = np.moveaxis(at, -1, 0)
        gap = opening * np.clip((x - 150) / 250, 0, 1)
        return np.stack([x + 4 * np.sin(y / 70), y - np.sign(y - 210) * gap / 2], -1)

    rng = np.random.default_rng(0)
    tissue, places = texture(rng, SIZE), np.indices(SIZE[::-1]).transpose(1, 2, 0)[..., ::-1]
    torn = cv2.remap(tissue, np.float32(truth(places)), None, cv2.INTER_CUBIC, borderValue=120)
    pair = BentPair(exposed(rng, torn), exposed(rng, tissue), truth)
    result, errors, honesty = matched(pair)
    stated = result.predicted_error(pair.errors(result.transform)[0])
    assert (errors > 3).any()
    assert (errors < np.maximum(3 * stated, 1)).all()
    assert honesty > 0.3
    assert "as along a tear" in result.reason

    a, b, frame = result.matched_a[1:], result.matched_b[1:], np.array([(0, 0), SIZE])
    edited = review_pairs(
        a, b, Model.AUTO, bounds=(frame, frame), resolution=1, by_hand=a[:, 0] < -9, found=result
    )
    assert "as along a tear" in edited.result.reason
    assert len(edited.suspects) < (np.linalg.norm(result.residuals, axis=1) > 3).sum() / 2


@pytest.mark.parametrize("turn", [0, 25])
def test_a_piece_torn_off_bent_tissue_is_a_rival(turn):
    rng = np.random.default_rng(0)
    tissue = texture(rng, SIZE)
    pair, loose = bent(tissue, exposed(rng, tissue), view(), rms=5), view(turn, shift=(-40, -25))
    piece = cv2.warpAffine(tissue, loose[:2], SIZE, flags=cv2.WARP_INVERSE_MAP)
    pair.a[240:, 380:] = exposed(rng, piece)[240:, 380:]
    result = tiepoint.match_images(pair.a, pair.b)
    assert (result.verdict, result.model) == ("ambiguous", "elastic")
    at = np.array([450.0, 310])
    np.testing.assert_allclose(result.rivals[0].transform(at), apply(loose, at), atol=0.3)


def test_large_images_from_two_sensors_are_refined_on_their_own_pixels():
    size = (1500, 1100)
    edges = cv2.magnitude(*np.gradient(photo(0, size).astype(np.float32)))
    pair = bent(photo(0, size), grainy(12 * np.sqrt(edges), 0), view(turn=8, size=size), rms=12)
    assert np.median(matched(pair)[1]) < 0.35


@pytest.mark.parametrize(
    "pair",
    [
        lambda: photos(view(turn=10) @ [[1, 0, 0], [0, 1, 0], [4e-4, 2e-4, 1]]),
        lambda: sensors(view(turn=30, tilt=1.1)),
        lambda: sections(view(turn=200), deformation=0),
    ],
    ids=["perspective", "sensors", "sections"],
)
def test_a_flat_scene_stays_flat_unless_elastic_is_asked_for(pair):
    pair = pair()
    assert tiepoint.match_images(pair.a, pair.b).model != "elastic"
    result = tiepoint.match_images(pair.a, pair.b, model="elastic")
    assert (result.verdict, result.model) == ("reliable", "elastic")
    at = result.matched_a
    assert np.median(np.abs(result.transform(at) - apply(pair.matrix, at))) < 1.5


def test_a_bend_is_not_vouched_for_behind_what_hides_it(bent_photos):
    hidden = bent_photos.b.copy()
    hidden[:, SIZE[0] // 2 :] = photo(5)[: SIZE[1], SIZE[0] // 2 : SIZE[0]]
    result = tiepoint.match_images(bent_photos.a, hidden)
    assert (result.verdict, result.model) == ("unverified", "elastic")
    assert "matches nothing" in result.reason
    assert (result.matched_b[:, 0] > SIZE[0] / 2 + 40).mean() < 0.02


@pytest.mark.parametrize("size", [(2000, 60), (3000, 20), (60, 1500)])
def test_a_bend_is_followed_along_a_thin_strip(size):
    scene = texture(rng := np.random.default_rng(0), size)
    at = np.dstack(np.indices(scene.shape, np.float32)[::-1])
    in_b = at + np.float32([3, 1.5]) * np.sin(at.sum(2, keepdims=True) / np.float32([400, 500]))
    moved = cv2.remap(scene, in_b, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    result = tiepoint.match_images(exposed(rng, moved), exposed(rng, scene), model="elastic")
    assert result.verdict == "reliable"
    at, in_b = (each[5:-5:5, 5:-5:5].reshape(-1, 2) for each in (at, in_b))
    assert np.linalg.norm(result.transform(at) - in_b, axis=1).mean() < 0.2
