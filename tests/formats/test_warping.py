import numpy as np
import pytest
from matches import LIT_A, LIT_B, QUARTER_TURN, SIZE_A, SIZE_B, brightest, lit

from tiepoint import InputError
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.warping.sampling import warp


def warped(plane, matrix, size, **options):
    return (
        warp(Raster.of(plane[None, ..., None]), Projective(matrix), Grid(size), **options)
        .plane()
        .pixels
    )


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
def test_a_whole_pixel_turn_keeps_every_value_page_and_channel(dtype):
    pixels = np.random.default_rng(0).uniform(0, 120, (2, 5, 8, 6)).astype(dtype)
    turned = warp(
        Raster.of(pixels), Projective(np.array([[0.0, -1, 4], [1, 0, 0], [0, 0, 1]])), Grid((5, 8))
    )
    np.testing.assert_array_equal(turned.pixels, np.rot90(pixels, -1, (1, 2)), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_values_between_pixels_are_interpolated(dtype, channels):
    ramp = np.tile(np.arange(0, 80, 8, dtype)[:, None], (1, 4, 1, channels))
    out = warp(Raster.of(ramp), Projective(affine(np.eye(2), [0.25, 0])), Grid((12, 4))).pixels
    assert out.dtype == dtype
    assert out[0, 1, :, -1].tolist() == [0, *range(6, 72, 8), 0, 0]


def test_a_lit_pixel_lands_where_the_map_says():
    np.testing.assert_allclose(brightest(warped(lit(SIZE_A, LIT_A), QUARTER_TURN, SIZE_B)), LIT_B)


@pytest.mark.parametrize("scale", [1.3, 0.21])
def test_positions_are_exact_across_tiles_and_far_from_the_origin(scale):
    ramp = np.tile(np.arange(-30_000, 10_000, dtype=np.float32), (24, 1))
    matrix = affine(np.diag([scale, scale]), np.array([-30_000 * scale, 0]))
    width = int(9_900 * scale)
    expected = apply(np.linalg.inv(matrix), np.column_stack([np.arange(width), np.ones(width)]))
    np.testing.assert_allclose(
        warped(ramp, matrix, (width, 4))[1], expected[:, 0] - 30_000, atol=0.003, rtol=0
    )


def test_edges_keep_their_brightness_and_the_outside_is_zero():
    out = warped(
        np.full((4, 4), 200, np.uint8), affine(2 * np.eye(2), np.array([2.5, 2.5])), (12, 12)
    )
    np.testing.assert_array_equal(out, np.pad(np.full((8, 8), 200), 2))


def test_shrinking_averages_instead_of_aliasing():
    stripes = np.tile(np.array([0, 200], np.uint8), (40, 20))
    assert (warped(stripes, np.diag([0.25, 0.25, 1]), (9, 9)) == 100).all()


@pytest.mark.parametrize("dtype", ["u1", "u4", "i8"])
def test_nearest_invents_no_label(dtype):
    labels = np.kron([[1, 9], [np.iinfo(dtype).max, 4]], np.ones((9, 9), int)).astype(dtype)
    out = warped(
        labels, affine(np.array([[0.4, 0.1], [-0.1, 0.4]]), np.ones(2)), (12, 12), nearest=True
    )
    assert set(out.flat) == {0, *labels.flat}


def test_missing_pixels_stay_missing_and_do_not_spread():
    plane = np.ones((8, 8), np.float32)
    plane[3, 4] = np.nan
    out = warped(plane, affine(np.eye(2), np.array([1.0, 0])), (8, 8))
    assert np.argwhere(np.isnan(out)).tolist() == [[3, 5]]


def test_what_lies_behind_the_horizon_leaves_no_ghost():
    matrix = np.array([[1.0, 0, 0], [0, 1, 0], [0, -0.03, 1]])
    matrix = affine(np.eye(2), np.array([100.0, 100])) @ matrix
    out = warped(np.full((60, 40), 9, np.uint8), matrix, (200, 200))
    assert out[101:, 101:110].all()
    assert not out[:99].any()


def test_a_flat_map_is_refused():
    with pytest.raises(InputError, match="flattens"):
        warped(lit(SIZE_A, LIT_A), np.diag([1.0, 0, 1]), SIZE_B)
