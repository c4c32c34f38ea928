"""Ordinary trouble from `benchmarks/troubles.py`, on which a map could be confidently wrong."""

import numpy as np
import pytest
import troubles

import tiepoint


def matched(kind, seed):
    a, b, in_b = kind(np.random.default_rng(seed))
    return tiepoint.match_images(a, b), in_b


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        (troubles.bidirectional_scan, 1),
        (troubles.bidirectional_scan, 2),
        (troubles.haze, 1),
        (troubles.haze, 5),
        (troubles.island, 5),
        (troubles.row_jitter, 3),
        (troubles.stitching_seam, 1),
        (troubles.dropped_rows, 13),
    ],
)
def test_the_stated_error_covers_what_the_map_does_not_follow(kind, seed):
    result, in_b = matched(kind, seed)
    assert result.verdict == "reliable"
    assert not troubles.is_wrong(result, in_b)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [(troubles.drifting_shadows, 0), (troubles.drifting_shadows, 1), (troubles.reflection, 5)],
)
def test_a_layer_that_slides_over_the_scene_is_a_rival_and_no_depth(kind, seed):
    assert matched(kind, seed)[0].verdict == "ambiguous"


@pytest.mark.parametrize(("kind", "seed"), [(troubles.plates, 6), (troubles.charts, 7)])
def test_one_layout_with_other_contents_is_not_vouched_for(kind, seed):
    assert matched(kind, seed)[0].verdict != "reliable"


@pytest.mark.parametrize("seed", [1029, 1034], ids=["at the edges", "with a bend around it"])
def test_a_thing_is_not_taken_for_the_scene(seed):
    result, _ = matched(troubles.shared_thing, seed)
    assert result.verdict == "unverified"
    assert "all else differs" in result.reason
