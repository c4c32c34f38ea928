import numpy as np
import pytest
from image_scenes import dots, photo, view, warped

from tiepoint.algorithms.matrices import apply
from tiepoint.vision.descriptors import describe
from tiepoint.vision.image import Plane
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.working_image import working_image


def test_every_reduction_keeps_a_spot_where_it_is():
    centre = np.array([301.3, 187.8])
    plane = Plane(dots(centre[None], 30000, 12, 0, (703, 411)))
    base = working_image(plane, longest=300)
    for image in (base, Pyramid(plane, base).level(2 * base.step), base.reduced(100)):
        weights = np.maximum(image.grey - 0.1, 0)
        at = (np.indices(weights.shape)[::-1] * weights).sum((1, 2)) / weights.sum()
        assert apply(image.to_full, at) == pytest.approx(centre, abs=0.2)


def test_a_plain_margin_is_unusable():
    matrix = view(turn=30, scale=0.6)
    image = Pyramid.of(Plane(warped(photo(), matrix)))
    assert image.shows(apply(matrix, np.array([[15.0, 15], [280, 200], [540, 400]]))).all()
    assert not image.shows(apply(matrix, np.array([[-5.0, 200], [280, -5], [565, 200]]))).any()


def test_a_plain_background_between_objects_is_usable():
    image = np.zeros((200, 200))
    image[20:190:40, 20:190:40] = 1
    assert working_image(Plane(image)).usable.all()


def test_missing_pixels_are_filled_without_an_edge():
    ramp = np.tile(np.linspace(0, 1, 200), (200, 1))
    ramp[80:120, 80:120] = np.nan
    image = working_image(Plane(ramp))
    assert not image.usable[80:120, 80:120].any()
    assert np.abs(np.diff(image.grey[100, 70:130])).max() < 0.05


def test_descriptors_follow_a_turn():
    points, own = describe(Plane(photo()))
    assert own.shape == (len(points), 128)
    points = points[((points > 100) & (points < 320)).all(1)][:60:3]
    matrix = view(turn=50)
    before = describe(Plane(photo()), points)[1]
    after = describe(Plane(warped(photo(), matrix)), apply(matrix, points))[1]
    assert ((before * after).sum(1) > 0.95).mean() > 0.8
