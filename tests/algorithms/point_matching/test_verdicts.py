"""Sets with no right map or with several, and the known pairs that decide between them."""

import numpy as np
import pytest

from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import Effort, match_point_sets, problems
from tiepoint.algorithms.point_matching.problems import make_problem, random_map, unrelated_sets
from tiepoint.algorithms.point_matching.spatial import layouts

LAYOUTS = ["uniform", "clusters", "doubles", "globular", "packed", "streets", "outline"]
SHIFT = affine(np.eye(2), np.array([130.0, -40.0]))


def clicks(problem, positions, seed=0, roughness=4.0):
    at = np.array(positions, float)
    slips = np.random.default_rng(seed).normal(0, roughness, at.shape)
    return np.hstack([at, apply(problem.matrix, at + slips)])


def with_pairs(a, b, known_pairs, **options):
    return match_point_sets(a, b, Options(known_pairs=known_pairs, **options))


def is_right(problem, result):
    return result.verdict == "reliable" and problem.error(result.matrix) < 2 * problem.noise


def doubled(seed, turn=1):
    """A problem whose B also holds a second, separately observed copy of the scene."""
    problem, rng = make_problem(seed, 120), np.random.default_rng(seed)
    copy = apply(problem.matrix, rng.permutation(problem.a)[:96] * turn + 2500)
    return problem, np.vstack([problem.b, rng.normal(copy, problem.noise)])


@pytest.mark.parametrize("count", [20, 150])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_unrelated_sets_do_not_match(layout, count):
    result = match_point_sets(*unrelated_sets(count, getattr(problems, layout), count, count))
    assert (result.verdict, result.matrix, len(result.pairs)) == ("no-match", None, 0)
    assert "chance" in result.reason


@pytest.mark.parametrize("seed", range(3))
def test_whole_pixel_coordinates_coincide_by_chance(seed):
    a, b = np.random.default_rng(seed).normal(0, 8, (2, 60, 2)).round()
    assert match_point_sets(a, b, effort=Effort.NORMAL).verdict == "no-match"


@pytest.mark.parametrize("seed", range(3))
def test_a_grid_is_ambiguous(seed):
    problem = make_problem(seed, layout=problems.grid)
    result = match_point_sets(problem.a, problem.b)
    assert result.verdict == "ambiguous"
    assert all(len(rival.pairs) > 50 for rival in result.rivals)
    assert match_point_sets(problem.b, problem.a).verdict == "ambiguous"


@pytest.mark.parametrize("turn", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_a_scene_held_twice_keeps_both_maps(seed, turn):
    problem, b = doubled(seed, turn)
    result = match_point_sets(problem.a, b)
    assert result.verdict == "ambiguous"
    errors = sorted(problem.error(each.matrix) for each in (result, *result.rivals))
    assert errors[0] < problem.noise
    assert errors[1] > 500
    assert match_point_sets(b, problem.a).verdict == "ambiguous"


@pytest.mark.parametrize("shape", ["butterfly", "pinwheel", "polygon"])
@pytest.mark.parametrize("seed", range(3))
def test_symmetric_shapes_are_ambiguous(shape, seed):
    rng = np.random.default_rng(seed)
    part = rng.uniform(0, 500, (15, 2)) @ [1, 1j]
    z = {
        "butterfly": np.r_[part, part.conj()],
        "pinwheel": np.outer(part, np.exp(2j * np.pi * np.arange(3) / 3)).ravel(),
        "polygon": 500 * np.exp(2j * np.pi * np.arange(12) / 12),
    }[shape]
    a = np.column_stack([z.real, z.imag])
    b = rng.normal(apply(random_map(rng, 1.3), rng.permutation(a)), 0.2)
    assert match_point_sets(a, b).verdict == "ambiguous"


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_a_caption_shared_by_unrelated_sets_vouches_for_nothing_else(seed, noise):
    rng = np.random.default_rng(seed)
    caption, (rest_a, rest_b) = rng.random((60, 2)) * [300, 20], rng.uniform(0, 800, (2, 80, 2))
    a, b = np.vstack([caption, rest_a]), np.vstack([rng.normal(caption + 7, noise), rest_b])
    result = match_point_sets(a, b)
    assert result.verdict == "unverified"
    assert np.count_nonzero(result.pairs.max(1) >= 60) <= 2


def test_a_small_repeated_motif_is_no_rival():
    problem = make_problem(0)
    motif = problem.b[np.argsort(np.linalg.norm(problem.b - problem.b.mean(0), axis=1))[:30]]
    assert is_right(problem, match_point_sets(problem.a, np.vstack([problem.b, motif + 5000])))


@pytest.mark.parametrize("seed", range(3))
def test_one_pair_or_a_region_decides_a_repeated_scene(seed):
    problem, b = doubled(seed)
    assert is_right(problem, with_pairs(problem.a, b, clicks(problem, [[300, 600]], seed, 15)))
    b[len(problem.b) :] = np.nan
    assert is_right(problem, match_point_sets(problem.a, b))


@pytest.mark.parametrize("model", [Model.AUTO, Model.TRANSLATION])
@pytest.mark.parametrize("seed", range(3))
def test_one_pair_decides_a_shifted_grid(seed, model):
    problem = make_problem(seed, layout=problems.grid, outliers=0.05, matrix=SHIFT)
    known = clicks(problem, [[230, 370]], seed)
    assert match_point_sets(problem.a, problem.b, Options(model=model)).verdict == "ambiguous"
    assert is_right(problem, with_pairs(problem.a, problem.b, known, model=model))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("count", "tilt"), [(2, 1.0), (3, 1.3), (5, 1.3)])
def test_more_pairs_decide_a_turned_grid(count, tilt, seed):
    rng = np.random.default_rng(seed)
    problem = make_problem(seed, layout=problems.grid, matrix=random_map(rng, tilt))
    known = clicks(
        problem, [[130, 210], [880, 440], [400, 900], [500, 500], [700, 90]][:count], seed
    )
    assert is_right(problem, with_pairs(problem.a, problem.b, known))


@pytest.mark.parametrize("seed", range(4))
def test_one_pair_does_not_make_a_quarter_turned_grid_upright(seed):
    turned = affine(np.array([[0.0, -1], [1, 0]]), np.zeros(2))
    problem = make_problem(seed, layout=problems.grid, outliers=0, matrix=turned)
    result = with_pairs(problem.a, problem.b, clicks(problem, problem.a[seed : seed + 1], seed))
    assert result.verdict == "ambiguous" or is_right(problem, result)


@pytest.mark.parametrize("seed", range(3))
def test_rough_pairs_or_a_guess_rescue_a_failed_search(seed):
    problem = make_problem(seed, outliers=0.85, noise=0.01)
    known = clicks(problem, [[150, 200], [850, 300], [450, 850]], seed, roughness=8)
    guess = problem.matrix @ affine(1.02 * np.eye(2), np.array([10.0, -20.0]))
    search = {"a": problem.a, "b": problem.b, "effort": Effort.QUICK}
    assert match_point_sets(**search).verdict == "no-match"
    assert is_right(problem, match_point_sets(**search, options=Options(known_pairs=known)))
    assert is_right(problem, match_point_sets(**search, options=Options(guess=guess)))


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_wrong_pairs_prove_nothing(count):
    wrong = np.random.default_rng(count).uniform(0, 1000, (count, 4))
    problem = make_problem(0)
    result = with_pairs(problem.a, problem.b, wrong)
    assert is_right(problem, result)
    assert "disagrees with the known pairs" in result.reason

    problem, b = doubled(0)
    assert with_pairs(problem.a, b, wrong).verdict == "ambiguous"
    assert with_pairs(*unrelated_sets(0, problems.uniform, 60, 60), wrong).verdict == "no-match"


@pytest.mark.parametrize("model", [Model.AUTO, Model.TRANSLATION])
def test_one_pair_that_is_many_cells_off_does_not_decide_a_grid(model):
    problem = make_problem(0, layout=problems.grid, outliers=0, matrix=SHIFT)
    known = clicks(problem, [[230, 370]]) + np.array([0, 0, 7 * 1000 / 16, 0])
    assert with_pairs(problem.a, problem.b, known, model=model).verdict == "ambiguous"


@pytest.mark.parametrize("seed", range(3))
def test_a_to_b_and_b_to_a_weigh_the_same_evidence(seed):
    problem = make_problem(seed, 100, outliers=0.6, noise=0.04)
    there, back = match_point_sets(problem.a, problem.b), match_point_sets(problem.b, problem.a)
    assert (there.verdict, there.evidence) == (back.verdict, back.evidence)
    assert problem.error(np.linalg.inv(back.matrix)) < problem.noise


@pytest.mark.parametrize(
    ("layout", "count", "step"),
    [(problems.uniform, 300, 25), (problems.uniform, 30_000, 20), (layouts.uniform, 300, 200)],
)
def test_a_part_that_is_torn_off_is_a_rival_however_small(layout, count, step):
    problem = make_problem(0, count, layout=layout, noise=0.01)
    is_off = apply(np.linalg.inv(problem.matrix), problem.b)[:, :1] > 850
    b = problem.b + is_off * step * problem.matrix[:-1, 1]
    result = match_point_sets(problem.a, b)
    assert result.verdict == "ambiguous"
    assert problem.error(result.matrix) < problem.noise
    assert is_off[result.rivals[0].pairs[:, 1]].all()
    assert is_right(
        problem, with_pairs(problem.a, b, np.c_[result.matched_a, result.matched_b][:1])
    )


def test_a_part_that_has_changed_is_no_rival():
    problem = make_problem(0, matrix=np.eye(3))
    is_new = problem.b[:, 0] > 700
    problem.b[is_new, 1] = np.random.default_rng(0).permutation(problem.b[is_new, 1])
    assert is_right(problem, match_point_sets(problem.a, problem.b))


def test_a_guess_does_not_decide_between_rivals():
    problem, b = doubled(0)
    assert match_point_sets(problem.a, b, Options(guess=problem.matrix)).verdict == "ambiguous"


def test_shifted_stars_win_over_fixed_hot_pixels():
    problem = make_problem(0, 25, outliers=0, noise=0.002, matrix=SHIFT)
    hot = np.random.default_rng(1).integers(0, 1000, (200, 2))
    a, b = np.vstack([problem.a, hot]), np.vstack([problem.b, hot])
    result = match_point_sets(a, b)
    assert is_right(problem, result)
    assert "did not move" in result.reason
    copy = match_point_sets(a, a.copy())
    assert copy.verdict == "reliable"
    assert copy.matrix == pytest.approx(np.eye(3), abs=1e-9)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_too_few_points_are_unverified(count):
    problem = make_problem(0, count, outliers=0, noise=0, matrix=SHIFT)
    result = match_point_sets(problem.a, problem.b)
    assert result.verdict == "unverified"
    assert result.matrix == pytest.approx(SHIFT)
    assert match_point_sets(problem.a, make_problem(1).b).verdict == "unverified"


@pytest.mark.parametrize("count", [6, 10])
@pytest.mark.parametrize("seed", range(5))
def test_a_handful_of_precise_points_can_be_proven(count, seed):
    problem = make_problem(seed, count, outliers=0, noise=0.001)
    assert is_right(problem, match_point_sets(problem.a, problem.b))
    assert match_point_sets(problem.a, make_problem(seed + 9, count).b).verdict != "reliable"


def test_sets_that_only_keep_to_the_same_rows_do_not_match():
    rng = np.random.default_rng(0)
    rows = np.cumsum(rng.choice([22, 35, 50], 14))
    a, b = np.stack(
        [rng.uniform(0, 1000, (2, 400)), rng.normal(rng.choice(rows, (2, 400)), 0.7)], -1
    )
    assert match_point_sets(a, b, effort=Effort.NORMAL).verdict == "no-match"


def two_pages(rng, jitter):
    across = np.cumsum(rng.choice([9, 10, 11, 13, 20], (2, 10, 35)), axis=2)
    down = rng.normal(np.cumsum(rng.choice([22, 35, 50], 10))[:, None], jitter, across.shape)
    return np.stack([rng.normal(across, 0.4), down], -1).reshape(2, -1, 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_letters_of_two_pages_do_not_match(seed):
    a, b = two_pages(np.random.default_rng(seed), 1.5)
    assert match_point_sets(a, b, effort=Effort.QUICK).verdict == "no-match"


@pytest.mark.parametrize(("noise", "missing"), [(0.5, 0.4), (1, 0.2)])
def test_the_letters_of_one_page_match_themselves(noise, missing):
    rng = np.random.default_rng(0)
    page = two_pages(rng, 0.5)[0]
    a, b = (each[rng.random(len(page)) > missing] for each in (page, rng.normal(page, noise)))
    result = match_point_sets(a, b, effort=Effort.QUICK)
    assert result.verdict == "reliable"
    assert apply(result.matrix, a) == pytest.approx(a, abs=noise)


@pytest.mark.parametrize("seed", [100, 176, 212, 375])
def test_one_street_laid_on_its_partner_does_not_vouch_for_the_map(seed):
    problem = make_problem(seed, layout=problems.streets, noise=0.003)
    result = match_point_sets(problem.a, problem.b)
    assert result.verdict != "reliable" or is_right(problem, result)


def test_points_off_a_dominant_line_do_vouch_for_it():
    rng = np.random.default_rng(0)
    a = np.vstack([np.outer(rng.uniform(0, 900, 60), [1, 0.37]), rng.uniform(0, 900, (30, 2))])
    assert match_point_sets(a, rng.normal(apply(SHIFT, a), 0.3)).verdict == "reliable"


def test_a_noisy_grid_is_ambiguous_too():
    problem = make_problem(0, layout=problems.grid, noise=0.1)
    assert match_point_sets(problem.a, problem.b).verdict == "ambiguous"


def test_a_far_copy_in_a_large_noisy_set_is_noticed():
    for seed in range(3):
        problem, rng = make_problem(seed, 1500, outliers=0.3, noise=0.08), np.random.default_rng(0)
        copy = apply(problem.matrix, rng.permutation(problem.a)[:1050] + 2500)
        b = np.vstack([problem.b, rng.normal(copy, problem.noise)])
        assert match_point_sets(problem.a, b).verdict == "ambiguous"


def test_a_repeated_part_is_no_rival_to_a_map_that_pairs_every_point():
    problem = make_problem(0, outliers=0)
    part = problem.b[problem.b[:, 0] < np.quantile(problem.b[:, 0], 0.45)]
    assert is_right(problem, match_point_sets(problem.a, np.vstack([problem.b, part + 5000])))


@pytest.mark.parametrize("seed", range(4))
def test_a_mirror_comes_first_only_if_it_is_clearly_better(seed):
    rng = np.random.default_rng(seed)
    wing = rng.uniform(0, 500, (70, 2))
    a, b = (rng.normal(rng.permutation([*wing, *(wing * [-1, 1])])[:120], 0.5) for _ in "ab")
    either, plain = match_point_sets(a, b), match_point_sets(a, b, Options(mirror=False))
    assert (either.verdict, plain.verdict) == ("ambiguous", "reliable")
    assert not either.reading.mirrored
    assert not plain.reading.mirrored


@pytest.mark.parametrize("seed", [9, 32, 58, 273, 348, 402, 479, 11193])
def test_a_sharp_mirror_rival_is_found_among_much_clutter(seed):
    rng = np.random.default_rng(seed)
    wing = rng.random((70, 2)) * [0.5, 1]
    scene = np.vstack([wing, wing * [-1, 1] + [1, 0]])
    a, b = (1000 * np.where(rng.random((140, 1)) < 0.45, rng.random((140, 2)), scene) for _ in "ab")
    b = apply(random_map(rng, 1.3), rng.normal(b, 1))
    assert match_point_sets(a, b).verdict == "ambiguous"


def sharing_a_part(seed, share, dimensions=2):
    """Two sets over one field that are unrelated but for a box in the middle, and the true map."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-500, 500, (2, 900, dimensions))
    in_a, in_b = (np.abs(x).max(1) < 500 * share ** (1 / dimensions) for x in (a, b))
    b = rng.normal(rng.permutation(np.vstack([a[in_a], b[~in_b]])), 1)
    matrix = affine(np.linalg.qr(rng.normal(size=(dimensions,) * 2))[0], np.full(dimensions, 90.0))
    return a, apply(matrix, b), matrix


@pytest.mark.parametrize(("seed", "dimensions"), [(0, 2), (1, 2), (2, 3)])
def test_a_small_part_that_two_sets_share_does_not_speak_for_the_rest(seed, dimensions):
    a, b, _ = sharing_a_part(seed, 0.15, dimensions)
    for result in match_point_sets(a, b), match_point_sets(b, a):
        assert result.verdict == "unverified"
        assert "around it matches nothing" in result.reason


@pytest.mark.parametrize("seed", [5, 7, 11])
def test_pairs_of_chance_around_a_chosen_part_do_not_pull_its_map(seed):
    a, b, matrix = sharing_a_part(seed, 0.15)
    result = with_pairs(a, b, np.array([[0, 0, *matrix[:2, 2]]]))
    assert result.verdict == "reliable"
    assert np.abs(result.transform(a) - apply(matrix, a)).max() < 1.5


def test_a_match_that_chance_gives_once_in_a_few_thousand_tries_is_not_vouched_for():
    result = match_point_sets(*unrelated_sets(444098, problems.packed, 8, 8))
    assert result.evidence > 3
    assert result.verdict == "unverified"
