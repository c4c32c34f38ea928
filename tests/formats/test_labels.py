import cv2
import numpy as np
import pytest
from scipy import ndimage

from tiepoint.formats.rasters.labels import find_labels, holds_names
from tiepoint.formats.rasters.raster import Raster
from tiepoint.resources.examples import scenes


def raster(plane):
    return Raster.of(plane[None, ..., None])


def cells(count, radius=9.0):
    """Discs around random centres, which share a border where they touch."""
    rng, seeds = np.random.default_rng(count), np.zeros((240, 320), int)
    seeds.flat[rng.choice(seeds.size, count, replace=False)] = np.arange(1, count + 1)
    distances, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    return seeds[tuple(nearest)] * (distances <= radius)


def photograph():
    return cv2.cvtColor(scenes.town().a, cv2.COLOR_RGB2GRAY)


def stars():
    sky = np.where(cells(60, 0) > 0, np.random.default_rng(0).uniform(1e3, 9e3, (240, 320)), 0)
    return ndimage.gaussian_filter(sky, 2)


LABELS = {
    "one cell": lambda: cells(1).astype("u2") * 37,
    "two cells": lambda: cells(2).astype("u1"),
    "touching": lambda: cells(200).astype("u1"),
    "tiny": lambda: cells(900, 1.5).astype("u2"),
    "no background": lambda: cells(300, 99).astype("u2"),
    "numbered tiles": lambda: np.kron(np.arange(1, 49).reshape(6, 8), np.ones((9, 9), int)),
    "in reading order": lambda: ndimage.label(cells(80))[0],
    "with gaps": lambda: (cells(20) * 12).astype("u1"),
    "as floats": lambda: cells(50).astype("f4"),
    "64-bit": lambda: np.where(cells(50), cells(50) * 977 + 2**60, 0).astype("u8"),
    "on minus one": lambda: np.where(cells(50), cells(50), -1).astype("i2"),
}
PICTURES = {
    "8-bit": photograph,
    "16-bit": lambda: photograph() * np.uint16(257),
    "posterised": lambda: photograph() // 64 * 85,
    "posterised and smooth": lambda: cv2.GaussianBlur(photograph(), (0, 0), 6) // 32,
    "thresholded": lambda: np.where(photograph() > 140, photograph(), 0),
    "points of light": lambda: (cells(20, 0) > 0) * np.uint8(255),
    "ramp": lambda: np.tile(np.arange(1000) // 4, (50, 1)).astype("u1"),
    "vignette": lambda: (np.hypot(*np.mgrid[-200:200, -200:200]) / 4).astype("u1"),
    "saturated stars": lambda: stars().clip(0, 255).astype("u1"),
    "photon counts": lambda: np.random.default_rng(0).poisson(stars() / 50 + 0.02).astype("u2"),
    "enlarged": lambda: (
        np.random.default_rng(0).integers(1, 60000, (30, 40), "u2").repeat(6, 0).repeat(6, 1)
    ),
    "drawing on white": lambda: (255 - cells(12) * 20).astype("u1"),
    "fractions": lambda: cells(50) / 7,
    "blank": lambda: np.zeros((40, 1), "u1"),
}


@pytest.mark.parametrize("name", LABELS)
def test_each_label_is_found_at_its_centroid(name):
    plane = LABELS[name]()
    found, ids = find_labels(raster(plane)), np.unique(plane[plane > 0])
    np.testing.assert_array_equal(found.ids, ids)
    expected = [np.argwhere(plane == each).mean(0)[::-1] for each in ids]
    np.testing.assert_allclose(found.centroids, expected)
    assert holds_names(raster(plane)) == (True,)


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_is_not_taken_for_labels(name):
    image = raster(PICTURES[name]())
    assert find_labels(image) is None
    assert holds_names(image) == (False,)


MASKS = {
    "classes": lambda: raster((cells(300, 99) % 5).astype("u1")),
    "binary": lambda: raster((cells(50) > 0) * np.uint8(255)),
    "one and two": lambda: raster((cells(50) > 0) + np.float32(1)),
    "in colour": lambda: Raster.of(
        (cells(50) > 0)[None, ..., None] * np.array([255, 40, 0], "u1"), is_rgb=True
    ),
    "in one slice of many": lambda: Raster.of(
        np.outer(np.arange(9) == 2, cells(1)).reshape(9, 240, 320, 1)
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_or_a_map_of_classes_holds_names_but_no_objects(name):
    assert all(holds_names(image := MASKS[name]()))
    assert find_labels(image) is None
