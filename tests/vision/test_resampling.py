"""Curved maps and lazy pixels, under matching, display and warping alike."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import tiepoint
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.display.contrast import Contrast
from tiepoint.display.rendering import Renderer
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.warping.sampling import warp
from tiepoint.vision.image import Plane
from tiepoint.vision.pyramid import Pyramid

TURN = Projective(affine(np.array([[0.96, -0.28], [0.28, 0.96]]), [150, -120]))
TILT = Projective(np.array([[1, 0.1, 5], [0, 1.1, -9], [1e-4, 2e-4, 1]]))
SHRINK = Projective(np.diag([0.3, 0.3, 1]))


@dataclass(frozen=True)
class Bend(Transform):
    """Two wavy shears, which undo exactly."""

    wavelength: float
    height: float = 6

    def __call__(self, points):
        moved = np.array(points, float)
        for axis in (0, 1) if self.height > 0 else (1, 0):
            phase = 2 * np.pi * moved[..., 1 - axis] / self.wavelength
            moved[..., axis] += self.height * np.sin(phase)
        return moved

    @property
    def inverse(self):
        return Bend(self.wavelength, -self.height)

    @property
    def flat(self):
        return IDENTITY

    def jacobian(self, at):
        return np.stack([self(at + step) - self(at - step) for step in np.eye(2) / 2], axis=-1)


def positions(width, height):
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


@pytest.mark.parametrize(
    ("wavelength", "flat"), [(1500, TURN), (170, TURN), (500, TILT), (1500, SHRINK)]
)
def test_a_curved_map_is_followed_to_a_fiftieth_of_a_pixel(wavelength, flat):
    size, transform = (1200, 700), Bend(wavelength).then(flat)
    warped = warp(Raster.of(positions(*size)[None]), transform, Grid((1100, 500)))
    expected = transform.inverse(positions(1100, 500))
    margin = np.minimum(expected + 0.5, np.subtract(size, 0.5) - expected).min(2)
    assert np.abs(warped.pixels[0] - expected)[margin > 3].max() < 0.02
    assert warped.usable[margin > 0.05].all()
    assert not warped.usable[margin < -0.05].any()


def test_a_curved_map_leaves_no_ghost_beyond_its_horizon():
    tilt = affine(np.eye(2), [100, 100]) @ np.array([[1.0, 0, 0], [0, 1, 0], [0, -0.03, 1]])
    image = Raster.of(np.full((1, 60, 40, 1), 9, np.uint8))
    out = warp(image, Bend(300, 1).then(Projective(tilt)), Grid((200, 200))).plane().pixels
    assert out[104:, 108:115].all()
    assert not out[:97].any()


def test_matching_and_display_follow_a_curved_map():
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(300, 400)), 3)
    texture = (0.5 + texture / np.ptp(texture) / 2).astype(np.float32)
    transform, size = Bend(200).then(TURN), (400, 260)
    warped = warp(Raster.of(texture[None, ..., None]), transform, Grid(size))
    expected, inside = warped.plane().pixels, warped.usable
    seen = Pyramid.of(Plane(texture)).render(transform.inverse, size)
    assert np.corrcoef(seen.grey[inside], expected[inside])[0, 1] > 0.9999
    assert (seen.usable == inside).mean() > 0.999
    shown = Renderer(Plane(texture)).shade(transform, size, Contrast(0, 1)).bgra()
    assert np.abs(shown[..., 0] - 255 * expected)[inside & (shown[..., 3] > 0)].max() < 3
    assert ((shown[..., 3] > 0) == inside).mean() > 0.999


class Lazy:
    """Slices like an array, and notes how many values are asked for at once."""

    def __init__(self, values, reads):
        self._values, self._reads = values, reads
        self.shape, self.dtype = values.shape, values.dtype

    def __getitem__(self, part):
        return Lazy(self._values[part], self._reads)

    def __array__(self, dtype=None, copy=None):
        self._reads.append(self._values.size)
        return self._values


def test_a_lazy_image_is_matched_drawn_and_warped_without_being_read_whole():
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(620, 4240)), 4)
    texture, reads = texture.astype(np.float32), []
    pixels = texture[:600, :4200]
    overview = Lazy(Plane(pixels).read(1)[0][None, ..., None], reads)
    image = Raster.of(Lazy(pixels[None, ..., None], reads), overviews=(overview,))
    result = tiepoint.match(image, texture[13:, 30:])
    np.testing.assert_allclose(result.transform([2000, 300]), [1970, 287], atol=0.1)
    shown = Renderer(image.plane()).shade(IDENTITY, (300, 200), Contrast(-1, 1)).bgra()
    np.testing.assert_allclose(shown[..., 0], 127.5 * (pixels[:200, :300] + 1), atol=0.51)
    np.testing.assert_array_equal(warp(image, IDENTITY, image.grid).plane().pixels, pixels)
    assert max(reads) < pixels.size / 3
