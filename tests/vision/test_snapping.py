import cv2
import numpy as np
import pytest
from image_scenes import dots, photo, photos, view

from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.image import Plane
from tiepoint.vision.snapping import snap_partner, snap_to_spot

ROUGHNESS = affine(np.eye(2), np.array([6.0, -5.0]))


def misses(a, b, matrix):
    """How far each of some corners snaps from its true partner; NaN if it does not snap."""
    corners = cv2.goodFeaturesToTrack(photo()[110:310, 180:380], 15, 0.05, 15)[:, 0]
    clicks = corners + np.array([180.3, 110.6])
    found = [snap_partner(Plane(a), Plane(b), Projective(ROUGHNESS @ matrix), at) for at in clicks]
    partners = np.array([[np.nan] * 2 if at is None else at for at in found])
    return np.linalg.norm(partners - apply(matrix, clicks), axis=1)


@pytest.mark.parametrize("negative", [False, True])
def test_a_partner_is_found_to_a_fraction_of_a_pixel_under_a_rough_map(negative):
    pair = photos(view(turn=40, scale=0.8, mirror=True), negative=negative)
    assert (misses(pair.a, pair.b, pair.matrix) < 0.2).all()


def test_a_partner_is_found_when_tones_are_unrelated():
    pair = photos(view(turn=40))
    found = misses(pair.a, np.abs(pair.b.astype(float) - np.median(pair.b)), pair.matrix)
    assert (found < 1).mean() > 0.7
    assert not (found > 3).any()


def test_an_unrelated_image_seldom_offers_a_partner():
    assert np.isnan(misses(photo(), photo(1), np.eye(3))).mean() > 0.8


@pytest.mark.parametrize(
    ("matrix", "at"),
    [(np.eye(3), (-40, 10)), (view(shift=(900, 0)), (50, 50)), (np.zeros((3, 3)), (50, 50))],
    ids=["outside A", "outside B", "no map"],
)
def test_there_is_no_partner_beyond_the_images(matrix, at):
    assert snap_partner(Plane(photo()), Plane(photo()), Projective(matrix), at) is None


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("width", [1.2, 4])
def test_a_click_snaps_to_the_centre_of_a_spot(sign, width):
    centre = np.array([60.3, 41.7])
    plane = Plane(sign * dots(centre[None], 3000, width, 0, (140, 90)).astype(float))
    assert snap_to_spot(plane, centre + 4, 10) == pytest.approx(centre, abs=0.1)
    assert snap_to_spot(plane, centre + 30, 10) is None


def test_a_corner_is_no_spot():
    image = np.zeros((100, 100))
    image[50:, 50:] = 1
    assert snap_to_spot(Plane(image), (50, 50), 10) is None
