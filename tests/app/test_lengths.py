from pathlib import Path

import numpy as np
import pytest

from tiepoint.display.lengths import scale_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import PointTable
from tiepoint.project.inputs import Input


def scale_of_pixels(size, unit):
    image = Raster.of(np.zeros((1, 4, 4, 1))).placed(pixel_size=size, unit=unit)
    return scale_of(Input(image, Path("a.tif"), ""))


@pytest.mark.parametrize(
    ("size", "unit", "words"),
    [(0.65, "µm", "0.33 µm"), (0.1, "µm", "50 nm"), (5e-5, "cm", "0.25 µm"), (30, "m", "15 m")],
)
def test_half_a_pixel_is_named_in_a_unit_that_suits_it(size, unit, words):
    assert scale_of_pixels((size + 1e-9,) * 2, unit).in_words(0.5) == words


@pytest.mark.parametrize(("size", "unit"), [(1 / 300, "inch"), (2.54 / 96, "cm"), (2, "")])
def test_a_prints_dots_per_inch_are_no_scale_of_the_scene(size, unit):
    assert scale_of_pixels((size, size), unit) is None


def test_a_bar_is_round_and_goes_by_the_pixels_width():
    scale = scale_of_pixels((0.5, 2), "µm")
    for longest in np.geomspace(1e-3, 1e7, 41):
        length, _ = scale.bar(longest)
        assert 0.39 < length / longest <= 1 + 1e-9
    assert scale.bar(130) == (pytest.approx(100), "50 µm")


def test_a_table_has_the_scale_that_its_header_names():
    table = PointTable(np.eye(2), unit="nm")
    assert scale_of(Input(table, Path("a.csv"), "")).in_words(2500) == "2.5 µm"
