"""Ordinary trouble from `benchmarks/troubles.py`, on which a map could be confidently wrong."""

import numpy as np
import pytest
from trouble_scenes import KINDS, out_of_focus
from troubles import is_wrong, trouble

import tiepoint


def matched(kind, seed, is_b_out_of_focus=False):
    a, b, in_b = trouble(kind, seed, is_b_out_of_focus)
    return tiepoint.match_images(a, b), in_b


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        ("bidirectional_scan", 1),
        ("bidirectional_scan", 2),
        ("haze", 1),
        ("haze", 5),
        ("haze", 8002),
        ("island", 5),
        ("island", 5024),
        ("island", 5035),
        ("row_jitter", 3),
        ("row_jitter", 10046),
        ("row_jitter", 24017),
        ("rolling_shutter", 8026),
        ("faint_ground", 39019),
        ("bend_over_blank", 39008),
        ("stitching_seam", 1),
        ("dropped_rows", 13),
        ("dropped_rows", 8005),
        ("dropped_rows", 12130),
        ("dropped_rows", 17037),
        ("dropped_rows", 26011),
        ("interlacing", 0),
        ("halftone", 12),
        ("moire", 8054),
        ("moire", 25015),
        ("enlarged", 10018),
        ("rain", 10022),
        ("bend_over_blank", 21),
        ("bend_over_blank", 34),
    ],
)
def test_the_stated_error_covers_what_the_map_does_not_follow(kind, seed):
    result, in_b = matched(kind, seed)
    assert result.verdict == "reliable"
    assert not is_wrong(result, in_b)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [("drifting_shadows", 0), ("drifting_shadows", 8005), ("reflection", 5), ("turning_ground", 2)],
)
def test_a_layer_that_slides_over_the_scene_is_a_rival_and_no_depth(kind, seed):
    assert matched(kind, seed)[0].verdict == "ambiguous"


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        ("plates", 13032),
        ("charts", 7),
        ("captions", 10068),
        ("captions", 5035),
        ("captions", 16016),
        ("bright_star", 11040),
        ("faint_thing", 80),
        ("faint_thing", 128),
        ("nudged_thing", 7),
        ("nudged_thing", 24),
        ("nudged_thing", 53),
    ],
)
def test_one_layout_with_other_contents_is_not_vouched_for(kind, seed):
    assert matched(kind, seed)[0].verdict != "reliable"


@pytest.mark.parametrize(("kind", "seed"), [("captions", 43090), ("shared_thing", 43009)])
def test_a_thing_in_negative_is_not_vouched_for(kind, seed):
    a, b, _ = trouble(kind, seed)
    assert tiepoint.match_images(a, 255 - b).verdict == "unverified"


@pytest.mark.parametrize("seed", [1029, 1034], ids=["at the edges", "with a bend around it"])
def test_a_thing_is_not_taken_for_the_scene(seed):
    result, _ = matched("shared_thing", seed)
    assert result.verdict == "unverified"
    assert "all else differs" in result.reason


@pytest.mark.parametrize(
    ("kind", "seed", "verdict"),
    [
        ("shared_thing", 14, "unverified"),
        ("captions", 318, "unverified"),
        ("bright_star", 322, "unverified"),
        ("turning_ground", 504, "ambiguous"),
        ("turning_ground", 567, "ambiguous"),
        ("turning_ground", 595, "ambiguous"),
        ("drifting_shadows", 839, "ambiguous"),
        ("faint_ground", 5, "reliable"),
        ("dropped_rows", 28004, "reliable"),
        ("bidirectional_scan", 303, "reliable"),
        ("haze", 309, "reliable"),
        ("haze", 38003, "reliable"),
        ("ledges", 38018, "reliable"),
        ("rolling_shutter", 510, "reliable"),
        ("island", 302, "reliable"),
        ("stitching_seam", 314, "reliable"),
    ],
)
def test_a_blur_in_one_image_hides_no_other_trouble(kind, seed, verdict):
    result, in_b = matched(kind, seed, is_b_out_of_focus=True)
    assert result.verdict == verdict
    assert not is_wrong(result, in_b)


@pytest.mark.parametrize(
    ("kind", "seed"), [("enlarged", 1), ("scan_gaps", 0), ("crystal", 1), ("crystal", 8033)]
)
def test_a_pattern_over_the_scene_does_not_pull_its_map(kind, seed):
    result, in_b = matched(kind, seed)
    assert result.verdict == "reliable"
    for x, y in (280, 210), (500, 80):
        assert result.transform([x, y]) == pytest.approx(in_b[y, x], abs=0.5)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        ("moire", 8003),
        ("ledges", 1),
        ("scan_gaps", 13043),
        ("barcodes", 13004),
        ("barcodes", 17020),
        ("hidden_windows", 1),
    ],
    ids=[
        "depth in a moiré",
        "depth along edges",
        "a mirror in a padded border",
        "a mirror that failed before",
        "a mirror whose plain twin does as well",
        "a weak turn of the layout, after a strong map of one part",
    ],
)
def test_a_false_explanation_is_not_vouched_for(kind, seed):
    assert not is_wrong(*matched(kind, seed))


@pytest.mark.parametrize(("kind", "seed"), [("blinds", 3), ("ledges", 16)])
def test_bold_stripes_do_not_outvote_the_scene(kind, seed):
    result, in_b = matched(kind, seed)
    assert result.transform([100, 100]) == pytest.approx(in_b[100, 100], abs=0.7)


@pytest.mark.parametrize("options", [{"keypoints": 60}, {"model": "elastic"}, {"model": "rigid"}])
def test_no_option_lets_the_shadows_pass_for_the_scene(options):
    a, b, _ = KINDS["turning_ground"](np.random.default_rng(2))
    assert tiepoint.match_images(a, b, **options).verdict != "reliable"


def test_one_pair_chooses_the_scene_behind_the_shadows():
    a, b, in_b = KINDS["turning_ground"](np.random.default_rng(2))
    result = tiepoint.match_images(a, b, known_pairs=[[280, 210, *in_b[210, 280] + 2]])
    assert result.verdict == "reliable"
    assert not is_wrong(result, in_b)


def test_a_blur_in_one_image_does_not_pull_the_map():
    a, b, in_b = KINDS["defocus"](np.random.default_rng(0))
    there, back = tiepoint.match_images(a, b).transform, tiepoint.match_images(b, a).transform
    assert there([500, 80]) == pytest.approx(in_b[80, 500], abs=0.3)
    assert back(in_b[80, 500]) == pytest.approx([500, 80], abs=0.3)


def test_a_heavy_blur_does_not_leave_the_shadows_alone_with_a_vote():
    a, b, _ = KINDS["turning_ground"](rng := np.random.default_rng(2))
    result = tiepoint.match_images(a, out_of_focus(rng, b, rng.uniform(6.5, 10)))
    assert result.verdict == "ambiguous"


def test_spots_beyond_the_overlap_have_not_moved_on_their_own():
    result, _ = matched("haze", 10007)
    assert "smaller part" not in result.reason
    assert result.predicted_error([[530, 390]]) < 2


def test_a_thing_that_hides_still_spots_is_not_a_scene_behind_marks():
    assert "all else stays in place" in matched("still_camera", 10092)[0].reason
    result, in_b = matched("dirty_glass", 0)
    assert result.verdict == "reliable"
    assert not is_wrong(result, in_b)
