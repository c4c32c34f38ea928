"""ImageJ itself measures calibrated images, and we find its points at their pixels."""

import numpy as np
import pytest
import tifffile
from matches import imagej, result_for

from tiepoint import apply_map, read_pairs, read_source
from tiepoint.arguments import in_units_of
from tiepoint.formats.exports import export
from tiepoint.formats.records import Match
from tiepoint.formats.tables.columns import UnknownColumns
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project

CENTRES = np.array([(8, 6), (90, 11), (40, 30), (15, 72)])
CALIBRATIONS = {
    "plain": {},
    "um": {"imagej": True, "resolution": (1 / 0.325,) * 2, "metadata": {"unit": "um"}},
    "coarse": {"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "um"}},
    "cm": {"resolution": (20000, 20000), "resolutionunit": "centimeter"},
    "origin": {
        "imagej": True,
        "resolution": (4, 4),
        "metadata": {"unit": "um", "xorigin": 30, "yorigin": -7},
    },
}
MEASUREMENTS = {
    "areas": "area centroid",
    "means": "mean centroid",
    "bare": "centroid",
    "mass": "center",
}
MACRO = """
open("{folder}/{image}.tif");
setThreshold(128, 255);
run("Set Measurements...", "{measurements} decimal=3");
run("Analyze Particles...", "clear");
saveAs("Results", "{folder}/{image}-{name}.csv");
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, pixels = tmp_path_factory.mktemp("imagej"), np.zeros((80, 100), np.uint8)
    for x, y in CENTRES:
        pixels[y - 1 : y + 2, x - 1 : x + 2] = 255
    steps = []
    for image, calibration in CALIBRATIONS.items():
        tifffile.imwrite(folder / f"{image}.tif", pixels, **calibration)
        steps += [
            MACRO.format(folder=folder, image=image, name=name, measurements=measurements)
            for name, measurements in MEASUREMENTS.items()
        ]
    imagej(folder, "".join(steps))
    return folder


@pytest.mark.parametrize("measured", MEASUREMENTS)
@pytest.mark.parametrize("name", CALIBRATIONS)
def test_imagejs_results_lie_on_their_pixels(folder, name, measured):
    table, image = (
        read_source(folder / f"{name}-{measured}.csv"),
        read_source(folder / f"{name}.tif"),
    )
    np.testing.assert_allclose(in_units_of(table, image).points, CENTRES, atol=0.005)


@pytest.mark.parametrize("measured", MEASUREMENTS)
def test_results_in_pixels_stay_so_on_a_calibrated_image(folder, measured):
    table, image = read_source(folder / f"plain-{measured}.csv"), read_source(folder / "um.tif")
    np.testing.assert_array_equal(in_units_of(table, image).points, CENTRES)


def test_mapped_results_are_what_imagej_measures_in_b(folder, tmp_path):
    images = read_source(folder / "um.tif"), read_source(folder / "origin.tif")
    export(Match(result_for(np.eye(3)), *images), tmp_path / "map.json")
    (path,) = apply_map(tmp_path / "map.json", folder / "um-areas.csv", tmp_path / "out.csv")
    ours, theirs = (
        np.loadtxt(p, delimiter=",", skiprows=1) for p in (path, folder / "origin-areas.csv")
    )
    np.testing.assert_allclose(ours[:, 2:], theirs[:, 2:], atol=0.002)


def test_a_unit_that_cannot_be_told_is_asked_for(tmp_path):
    tifffile.imwrite(tmp_path / "b.tif", np.zeros((80, 100), np.uint8), **CALIBRATIONS["um"])
    (tmp_path / "a.csv").write_text(" ,Mean,X,Y\n1,9,3.4125,6.6625\n2,9,9.9125,3.4125\n")
    image = read_source(tmp_path / "b.tif")
    with pytest.raises(UnknownColumns, match="in µm or in pixels") as raised:
        in_units_of(read_source(tmp_path / "a.csv"), image)
    names = raised.value.names
    for columns, expected in (names[:2], (10, 20)), (names[2:], (2.9125, 6.1625)):
        table = in_units_of(read_source(tmp_path / "a.csv", columns), image)
        np.testing.assert_allclose(table.points[0], expected)


def test_a_version_1_project_keeps_its_table_under_its_pairs(folder, tmp_path):
    table, path = folder / "um-areas.csv", tmp_path / "old.tiepoint"
    save_project(Project(open_input(table), open_input(folder / "um.tif")), path)
    np.testing.assert_allclose(load_project(path).a.source.points, CENTRES, atol=0.005)
    path.write_text(path.read_text().replace('"version":2', '"version":1'))
    as_it_was_read = np.loadtxt(table, delimiter=",", skiprows=1)[:, 2:] - 0.5
    np.testing.assert_array_equal(load_project(path).a.source.points, as_it_was_read)


@pytest.mark.parametrize(("name", "expected"), [("cm", (5.5, 13)), ("origin", (32.75, -0.5))])
def test_bigwarp_sees_imagejs_unit_and_origin(tmp_path, name, expected):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((200, 200), np.uint8), **CALIBRATIONS[name])
    image, path = read_source(tmp_path / "a.tif"), tmp_path / "landmarks.csv"
    export(Match(result_for(), image, image), path, "bigwarp")
    first = path.read_text().splitlines()[0].replace('"', "").split(",")
    np.testing.assert_allclose(np.array(first[2:4], float), expected)
    np.testing.assert_allclose(read_pairs(path, image, image).a, result_for().matched_a)
