import numpy as np
import pytest

from tiepoint.algorithms import leverage_scores
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.transform import IDENTITY, Projective
from tiepoint.display.contrast import Contrast
from tiepoint.display.grid import grid_segments
from tiepoint.display.keypoints import ScoredPoints
from tiepoint.display.rendering import Renderer
from tiepoint.display.sampling import spread_order
from tiepoint.vision.image import Plane


@pytest.mark.parametrize("zoom", [0.07, 0.3, 1, 9])
def test_a_spot_is_drawn_where_the_map_puts_it_at_every_level(zoom):
    spot = np.array([701.0, 398.0])
    y, x = np.indices((901, 1203))
    width = 3 / zoom if zoom < 1 else 1.5
    renderer = Renderer(Plane(np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (2 * width**2))))
    linear = zoom * np.array([[0.8, -0.6], [0.6, 0.8]])
    to_screen = affine(linear, np.array([60.3, 50.6]) - linear @ spot)
    shown = renderer.shade(Projective(to_screen), (120, 110), Contrast(0, 1)).bgra()[..., 0]
    centre = [(shown * axis).sum() / shown.sum() for axis in np.indices(shown.shape)[::-1]]
    np.testing.assert_allclose(centre, apply(to_screen, spot), atol=0.1)


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint16, np.int32, np.float16, np.float64])
def test_a_narrow_range_of_any_type_fills_the_screens_range(kind):
    renderer = Renderer(Plane(np.tile(np.arange(100, 120), (20, 1)).astype(kind)))
    shown = renderer.shade(IDENTITY, (20, 20), renderer.contrast).bgra()
    assert (shown[0, 0, 0], shown[0, -1, 0]) == (0, 255)


def test_missing_pixels_are_clear_and_nan_does_not_spread():
    pixels, usable = np.ones((600, 600)), np.ones((600, 600), bool)
    pixels[::4, ::4], pixels[1, 1], usable[:, :300] = np.nan, 0, False
    shown = (
        Renderer(Plane(pixels, usable))
        .shade(Projective(np.diag([0.25, 0.25, 1])), (200, 150), Contrast(0, 1))
        .bgra()
    )
    assert shown[75, [30, 110, 180], 3].tolist() == [0, 255, 0]
    assert shown[75, 110, 0] > 230


def test_nothing_is_drawn_beyond_a_homographys_horizon():
    tilt = np.array([[1, 0, 0], [0, 1, 0], [0, -0.05, 1]])  # rows past 20 are behind the camera
    to_screen = affine(np.eye(2), np.full(2, 100.0)) @ tilt
    shown = (
        Renderer(Plane(np.ones((100, 100))))
        .shade(Projective(to_screen), (200, 200), Contrast(0, 1))
        .bgra()
    )
    assert shown[100:].any()
    assert not shown[:99].any()


def test_a_sample_reaches_sparse_corners_and_barely_changes_when_a_point_goes():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(0, 1, (5000, 2)), [(90, 90), (-80, 70), (np.nan, 0)]])
    order = spread_order(points)
    assert sorted(order) == list(range(5002))
    assert {5000, 5001} <= set(order[:10])
    numbers = np.arange(1, len(points))
    assert len(set(numbers[spread_order(points[1:], numbers)[:200]]) - set(order[:200])) <= 5


def test_plotted_scores_are_the_papers_leverage_scores_times_the_count():
    points = np.random.default_rng(0).normal(size=(50, 2)) @ [[3, 1], [0, 2]] + 1e4
    expected = 50 * leverage_scores(points - points.mean(0))
    np.testing.assert_allclose(ScoredPoints(points).scores(points), expected)
    np.testing.assert_allclose(ScoredPoints(points).curve[:, 1], np.sort(expected))


def test_a_grid_over_a_strip_narrower_than_its_squares_has_only_the_lines_across_it():
    segments = grid_segments(IDENTITY, np.array([(1.0, 1), (300, 9)]), np.array([400.0, 400]))
    assert len(segments) > 5
    assert (segments[:, 0] == segments[:, 2]).all()
