import numpy as np
import pytest

from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review.judging import review_pairs
from tiepoint.algorithms.transform import Projective

MAP = np.array([[0.9, -0.3, 180], [0.2, 0.75, 20], [0, 0, 1]])
FRAME = np.array([[0, 0], [1000, 1000.0]])
SPREAD = np.array(
    [[90, 80], [900, 110], [880, 920], [120, 870], [500, 300], [310, 560], [720, 600], [520, 910.0]]
)


def clicked(a, seed=0, noise=0.7, matrix=MAP):
    return apply(matrix, a) + np.random.default_rng(seed).normal(0, noise, a.shape)


def review(a, b, model=Model.AUTO, found=None, placed=0):
    by_hand = np.arange(len(a)) >= (len(a) - placed if found else 0)
    return review_pairs(
        a, b, model, bounds=(FRAME, FRAME), resolution=1, by_hand=by_hand, found=found
    )


def automatic(count, verdict=Verdict.RELIABLE):
    a = np.random.default_rng(1).uniform(0, 1000, (count, 2))
    b = clicked(a, noise=0.1)
    fields = {
        "reason": "Found.",
        "route": "spots",
        "model": Model.AFFINE,
        "transform": Projective(MAP),
    }
    return a, b, Result(verdict=verdict, points_a=a, points_b=b, **fields)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_few_pairs_give_a_map_but_no_assurance(count):
    result = review(SPREAD[:count], clicked(SPREAD[:count])).result
    assert result.verdict == "unverified"
    assert result.rms < 2


@pytest.mark.parametrize("seed", range(10))
def test_eight_careful_pairs_are_reliable(seed):
    reviewed = review(SPREAD, clicked(SPREAD, seed))
    assert (reviewed.result.verdict, len(reviewed.suspects), reviewed.gap) == ("reliable", 0, None)


@pytest.mark.parametrize("seed", range(10))
def test_two_swapped_pairs_are_pointed_out(seed):
    swapped = np.sort(np.random.default_rng(seed).choice(8, 2, replace=False))
    b = clicked(SPREAD, seed)
    b[swapped] = b[swapped[::-1]]
    reviewed = review(SPREAD, b)
    assert reviewed.suspects.tolist() == swapped.tolist()
    assert reviewed.result.verdict == "unverified"
    assert "2 pairs disagree" in reviewed.result.reason


def test_perspective_is_not_blamed_on_the_pairs():
    leaning = MAP + np.array([[0, 0, 0], [0, 0, 0], [3e-4, 1e-4, 0]])
    reviewed = review(SPREAD, clicked(SPREAD, matrix=leaning))
    assert (reviewed.result.model, len(reviewed.suspects)) == ("homography", 0)


@pytest.mark.parametrize("count", [5, 6, 8, 20, 300])
def test_random_pairs_are_never_reliable(count):
    rng = np.random.default_rng(count)
    verdicts = {review(*rng.uniform(0, 1000, (2, count, 2))).result.verdict for _ in range(15)}
    assert verdicts == {"unverified"}


@pytest.mark.parametrize(
    ("a", "word"),
    [
        (np.linspace([100, 100], [900, 900], 6), "line"),
        (np.linspace([100, 100], [900, 900], 6) + np.array([[4, 0], [-4, 0]] * 3), "line"),
        (SPREAD[[0, 1, 2, 0, 1, 2]], "duplicates"),
        (SPREAD / 10, "bunched"),
    ],
)
def test_a_poor_layout_is_named_with_the_place_that_needs_a_pair(a, word):
    reviewed = review(a, clicked(a))
    assert reviewed.result.verdict == "unverified"
    assert word in reviewed.result.reason
    assert np.linalg.norm(a - reviewed.gap.position, axis=1).min() > 300


def test_too_stiff_a_model_is_not_vouched_for():
    result = review(SPREAD, clicked(SPREAD), Model.SIMILARITY).result
    assert (result.verdict, result.model) == ("unverified", "similarity")
    assert "affine" in result.reason


def test_rough_clicks_barely_move_a_precise_result():
    a, b, found = automatic(60)
    b[-3:] += [[5, -3], [4, 4], [6, 0]]
    result = review(a, b, found=found, placed=3).result
    assert result.verdict == "reliable"
    assert apply(result.matrix, SPREAD) == pytest.approx(apply(MAP, SPREAD), abs=0.15)


@pytest.mark.parametrize("verdict", [Verdict.AMBIGUOUS, Verdict.UNVERIFIED])
def test_deleting_a_pair_does_not_promote_a_doubtful_result(verdict):
    a, b, found = automatic(30, verdict)
    assert review(a[1:], b[1:], found=found).result.verdict == verdict


@pytest.mark.parametrize("count", [5, 6, 7])
def test_one_slip_among_a_few_pairs_is_never_vouched_for(count):
    for seed in range(30):
        a = np.random.default_rng(seed).uniform(0, 1000, (count, 2))
        b = clicked(a, seed)
        b[0] += [40, 30]
        assert review(a, b).result.verdict == "unverified"


def test_four_corners_of_a_steep_view_give_a_homography():
    a = np.array([[190, 210], [280, 270], [270, 840], [170, 840.0]])
    b = np.array([[210, 250], [250, 160], [730, 160], [810, 250.0]])
    result = review(a, b).result
    assert (result.model, result.verdict) == ("homography", "unverified")
    assert result.rms < 1e-6


def test_six_rough_pairs_keep_their_turn_and_are_not_vouched_for():
    a = np.array([[55, 150], [170, 160], [115, 137], [110, 185], [75, 191], [160, 190.0]])
    b = np.array([[62, 140], [185, 139], [125, 125], [123, 178], [85, 180], [175, 175.0]])
    assert review(a[:4], b[:4]).result.model == "similarity"
    result = review(a, b).result
    assert (result.model, result.verdict) == ("similarity", "unverified")


def test_a_bad_pair_is_named_before_a_poor_layout():
    a = SPREAD / 10
    b = clicked(a, noise=0.2)
    b[3] += 400
    assert "1 pair disagrees" in review(a, b).result.reason


@pytest.mark.parametrize("count", [7, 8])
@pytest.mark.parametrize("slip", [0, 4, 6])
def test_a_slip_does_not_hide_behind_perspective(count, slip):
    a = SPREAD[:count]
    b = clicked(a, noise=0.3, matrix=MAP + np.array([[0, 0, 0], [0, 0, 0], [1e-4, -3e-4, 0]]))
    b[slip] += [30, -16]
    reviewed = review(a, b)
    assert (reviewed.result.verdict, reviewed.suspects.tolist()) == ("unverified", [slip])
