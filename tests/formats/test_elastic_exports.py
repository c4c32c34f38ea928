"""Other programs get the elastic map itself, or are told that they do not."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from matches import bent_result, run, simple_itk
from scipy.interpolate import RBFInterpolator

import tiepoint
from tiepoint import InputError, read_pairs, read_source
from tiepoint.formats.exports import export
from tiepoint.formats.records import ControlPoints, Match
from tiepoint.formats.warping.framing import Framing

SIZE = (480, 400)
PIXEL = (0.5, 0.25)  # mm: unequal, since a spline depends on the units that it is fitted in


@pytest.fixture(scope="module", params=["as found", "swapped"])
def match(request, tmp_path_factory):
    folder, result = tmp_path_factory.mktemp("bent"), bent_result(200, SIZE)
    pixels = cv2.resize(np.random.default_rng(0).uniform(0, 255, (20, 24)), SIZE).astype("f4")
    per_centimetre = [10 / side for side in PIXEL]
    tifffile.imwrite(folder / "a.tif", pixels, resolution=per_centimetre, resolutionunit=3)
    tifffile.imwrite(folder / "b.tif", pixels)
    result = result if request.param == "as found" else result.inverted()
    return Match(result, read_source(folder / "a.tif"), read_source(folder / "b.tif"))


@pytest.fixture(scope="module")
def overlap(match):
    a = np.random.default_rng(1).uniform(0, np.subtract(SIZE, 1), (1500, 2))
    b = match.result.transform(a)
    shared = ((b > 0) & (b < np.subtract(SIZE, 1))).all(1)
    return a[shared], b[shared]


def worst(first, second):
    return np.linalg.norm(first - second, axis=1).max()


@pytest.mark.parametrize("is_stack", [False, True])
def test_simpleitk_applies_the_bend(match, overlap, tmp_path, is_stack):
    sitk, (a, b), depth = simple_itk(), overlap, [7.0] * is_stack
    if is_stack:
        tifffile.imwrite(tmp_path / "a.tif", np.zeros((9, *SIZE[::-1]), np.uint8))
        match = replace(match, a=read_source(tmp_path / "a.tif"))
    export(match, tmp_path / "map.tfm")
    transform, image = sitk.ReadTransform(tmp_path / "map.tfm"), sitk.ReadImage(match.a.path)
    places = (transform.TransformPoint([*point, *depth]) for point in b.tolist())
    found = np.array([image.TransformPhysicalPointToContinuousIndex(each) for each in places])
    assert worst(found[:, :2], a) < 0.05
    np.testing.assert_allclose(found[:, 2:], 7)


def test_a_spline_through_bigwarps_landmarks_is_the_map(match, overlap, tmp_path):
    export(match, tmp_path / "landmarks.csv", "bigwarp")
    rows = np.array(list(csv.reader((tmp_path / "landmarks.csv").read_text().splitlines())))
    assert set(rows[:, 1]) == {"true"}
    assert len(rows) < 150
    moving, fixed = np.hsplit(rows[:, 2:].astype(float), 2)
    pixel = moving[0] / read_pairs(tmp_path / "landmarks.csv", match.a, match.b).a[0]
    assert pixel[0] == pytest.approx(2 * pixel[1])
    found = RBFInterpolator(fixed, moving)(overlap[1]) / pixel
    assert worst(match.result.transform(found), overlap[1]) < 0.25


def test_gdals_splines_through_the_qgis_points_are_the_map(match, overlap, tmp_path):
    export(match, tmp_path / "a.points")
    rows = np.loadtxt(tmp_path / "a.points", delimiter=",", skiprows=1)
    points = [word for row in rows for word in ("-gcp", row[2], -row[3], row[0], row[1])]

    def through(positions, *options):
        given = "".join(f"{x} {y}\n" for x, y in positions)
        printed = run("gdaltransform", "-tps", "-output_xy", *options, *points, given=given)
        return np.loadtxt(printed.splitlines())

    a, b = overlap
    assert worst(through(a + 0.5) * [1, -1] - 0.5, b) < 0.25
    assert worst(match.result.transform(through((b + 0.5) * [1, -1], "-i") - 0.5), b) < 0.25


@pytest.fixture
def edited(match):
    a, b = (np.vstack([[9.0, 9.0], x]) for x in (match.result.matched_a, match.result.matched_b))
    names = ("doubt", "vessel", *[""] * (len(a) - 2))
    return replace(match, listed=ControlPoints(a, b, np.arange(len(a)) > 0, names))


@pytest.mark.parametrize("format", ["bigwarp", "qgis"])
def test_a_persons_pairs_follow_the_landmarks_switched_off(edited, tmp_path, format):
    (path,) = export(edited, tmp_path / ("a.points" if format == "qgis" else "a.csv"), format)
    back, count = read_pairs(path, edited.a, edited.b), len(edited.listed.a)
    np.testing.assert_allclose(back.b[-count:], edited.listed.b)
    assert back.enabled.tolist() == [True] * (len(back.a) - count) + [False] * count
    assert format == "qgis" or back.names[-count:][:2] == ("doubt (disabled)", "vessel")


def test_exported_residuals_are_leave_one_out(edited, tmp_path):
    result = edited.result
    export(edited, tmp_path / "pairs.csv")
    lines = [x for x in (tmp_path / "pairs.csv").read_text().splitlines() if x[0] != "#"]
    residuals = np.loadtxt(lines[1:], delimiter=",", usecols=(4, 5))
    np.testing.assert_allclose(residuals[0], 9 - result.transform([9, 9]))
    np.testing.assert_allclose(residuals[1:], result.residuals)
    export(edited, tmp_path / "report.html")
    largest = np.linalg.norm(result.residuals, axis=1).max()
    assert f"<td>{largest:.3f}</td>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("extent", ["reference", "union"])
def test_remapping_by_the_displacement_field_gives_the_warp(match, tmp_path, extent):
    export(replace(match, framing=Framing(extent)), tmp_path / "field.tif", "displacement")
    with tifffile.TiffFile(tmp_path / "field.tif") as file:
        field, meaning = file.asarray(), file.pages.first.description
    assert "from B to A, in pixels" in meaning
    places = (field + np.dstack(np.indices(field.shape[:2])[::-1])).astype(np.float32)
    inside = ((places > 0) & (places < np.subtract(SIZE, 1))).all(2)
    remapped = cv2.remap(match.a.pixels[0], places, None, cv2.INTER_LINEAR)
    warped = tiepoint.warp(match.result, match.a, match.b, extent=extent)
    assert inside.mean() > 0.5
    np.testing.assert_allclose(remapped[inside], warped[inside], atol=0.5)


@pytest.mark.parametrize("name", ["a.csv", "a.yml", "a.npz", "a.html", "a.json"])
def test_a_file_with_pairs_says_that_its_matrix_is_the_flat_part(match, tmp_path, name):
    (path,) = export(match, tmp_path / name)
    text = str(np.load(path)["conventions"]) if name == "a.npz" else path.read_text()
    assert "only the flat part" in text
    assert "--model affine" in text


def test_a_world_file_takes_no_bend_of_a_pixel_or_more(match, tmp_path):
    with pytest.raises(InputError, match=r"bends by up to .*--model affine"):
        export(match, tmp_path / "a.wld")
    export(replace(match, result=bent_result(200, SIZE, 0.02)), tmp_path / "a.wld")
    assert np.loadtxt(tmp_path / "a.wld")[:4] == pytest.approx([0.9, -0.2, -0.2, -0.9], abs=0.01)
