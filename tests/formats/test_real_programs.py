"""The programs themselves read our files, and put A's lit pixel where B's is."""

import importlib
import json
import shutil
import sqlite3
import subprocess
import warnings
from contextlib import closing

import cv2
import numpy as np
import pytest
import tifffile
from matches import LIT_A, LIT_B, SIZE_B, as_stored, brightest, lit_match, unavailable

from tiepoint import read_source
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.exports import export
from tiepoint.formats.records import Match

UNNAMED = "+proj=tmerc +lon_0=12.3 +k=0.9997 +x_0=4000 +ellps=bessel"
NORTH_UP = ("-a_srs", "EPSG:32633", "-a_ullr", 500000, 5412345, 500208, 5411793)


def run(program, *arguments, given=""):
    if not shutil.which(program):
        unavailable(program)
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_gdal_shows(path, folder, extent):
    """The image resampled by GDAL onto B's grid, which covers that extent of the map."""
    run(
        "gdalwarp",
        "-overwrite",
        "-r",
        "bilinear",
        "-te",
        *extent,
        "-ts",
        *SIZE_B,
        path,
        folder / "shown.tif",
    )
    return tifffile.imread(folder / "shown.tif")


@pytest.mark.parametrize("orientation", [1, 6])
def test_gdal_places_a_by_our_world_file(tmp_path, orientation):
    match = lit_match(tmp_path, ".jpg", (orientation, 1))
    export(match, tmp_path / "a.jgw")
    shown = as_gdal_shows(match.a.path, tmp_path, (0, -SIZE_B[1], SIZE_B[0], 0))
    np.testing.assert_allclose(brightest(shown), LIT_B, atol=0.01)


@pytest.mark.parametrize("raster_type", ["Area", "Point"])
def test_gdal_agrees_on_the_map_coordinates_of_a_geotiff(tmp_path, raster_type):
    plain, path = lit_match(tmp_path), tmp_path / "map.tif"
    run("gdal_translate", *NORTH_UP, "-mo", f"AREA_OR_POINT={raster_type}", plain.b.path, path)
    match, extent = (
        Match(plain.result, plain.a, read_source(path)),
        (500000, 5411793, 500208, 5412345),
    )
    for name in ("warped.tif", "a.points", "a.pgw"):
        export(match, tmp_path / name)
    for placed in (match.a.path, tmp_path / "warped.tif"):
        np.testing.assert_allclose(
            brightest(as_gdal_shows(placed, tmp_path, extent)), LIT_B, atol=0.01
        )
    assert (
        json.loads(run("gdalinfo", "-json", tmp_path / "warped.tif"))["stac"]["proj:epsg"] == 32633
    )

    # QGIS hands its points to GDAL like this.
    assert (tmp_path / "a.points").read_text().startswith("#CRS: EPSG:32633\nmapX,mapY,")
    rows = np.loadtxt(tmp_path / "a.points", delimiter=",", skiprows=2)
    points = [word for row in rows for word in ("-gcp", row[2], -row[3], row[0], row[1])]
    run("gdal_translate", *points, match.a.path, tmp_path / "pinned.tif")
    shown = as_gdal_shows(tmp_path / "pinned.tif", tmp_path, extent)
    np.testing.assert_allclose(brightest(shown), LIT_B, atol=0.01)


@pytest.mark.parametrize(
    ("name", "system"), [("map.tif", "EPSG:4326"), ("map.tif", UNNAMED), ("map.png", UNNAMED)]
)
def test_gdal_finds_a_warped_image_in_the_references_system(tmp_path, name, system):
    plain, path = lit_match(tmp_path), tmp_path / name
    run(
        "gdal_translate",
        "-a_srs",
        system,
        *NORTH_UP[2:],
        "-co",
        "WORLDFILE=YES",
        plain.b.path,
        path,
    )
    if name == "map.png":
        (tmp_path / "map.prj").write_text(run("gdalsrsinfo", "-o", "wkt_esri", system))
    export(Match(plain.result, plain.a, read_source(path)), tmp_path / "warped.tif")
    ours, theirs = (
        run("gdalsrsinfo", "-o", "proj4", each) for each in (tmp_path / "warped.tif", system)
    )
    assert ours == theirs


def test_hugin_solves_our_project_and_draws_a_onto_b(tmp_path):
    match, project = lit_match(tmp_path), tmp_path / "pair.pto"
    export(match, project)
    assert "All images are connected" in run("checkpto", project)
    # Hugin's turn, scale, shift and shear add up to any affine map.
    start = "v0=10,v1=10,r0=60,g0=1,t0=1"
    run("pto_var", "--set", start, "--opt", "!p0,!y0,r0,v0,d0,e0,g0,t0", "-o", project, project)
    run("autooptimiser", "-n", "-o", project, project)
    run("pano_modify", "--fov=10", "--canvas=104x184", "-o", project, project)
    run("nona", "-m", "TIFF", "-z", "NONE", "-i", 0, "-o", tmp_path / "drawn", project)
    np.testing.assert_allclose(brightest(tifffile.imread(tmp_path / "drawn.tif")), LIT_B, atol=0.3)


def test_colmap_imports_our_features_and_matches(tmp_path):
    (images := tmp_path / "images").mkdir()
    match, database = lit_match(images, ".jpg", (6, 1)), tmp_path / "colmap.db"
    export(match, tmp_path / "matches.txt")
    common = ("--database_path", database)
    run("colmap", "feature_importer", *common, "--image_path", images, "--import_path", tmp_path)
    matching = ("--match_list_path", tmp_path / "matches.txt", "--match_type", "inliers")
    run("colmap", "matches_importer", *common, *matching, "--SiftMatching.use_gpu", 0)
    with closing(sqlite3.connect(database)) as tables:
        ((pairs,),) = tables.execute("SELECT data FROM two_view_geometries")
        found = tables.execute(
            "SELECT cols, data FROM keypoints JOIN images USING (image_id) ORDER BY name"
        )
        keypoints = [np.frombuffer(data, np.float32).reshape(-1, width) for width, data in found]
    pairs = np.frombuffer(pairs, np.uint32).reshape(-1, 2)
    assert len(pairs) == 6
    for points, row, source in zip(keypoints, pairs[0], (match.a, match.b), strict=True):
        np.testing.assert_allclose(points[row, :2], as_stored(source) + 0.5)


@pytest.fixture
def sitk():
    try:
        with warnings.catch_warnings(action="ignore"):  # its bindings warn as they load
            return importlib.import_module("SimpleITK")
    except ImportError:
        unavailable("SimpleITK")


def resampled_by_itk(sitk, match, folder):
    (path,) = export(match, folder / "out.tfm")
    moving, fixed = (sitk.ReadImage(str(source.path)) for source in (match.a, match.b))
    return sitk.GetArrayFromImage(sitk.Resample(moving, fixed, sitk.ReadTransform(str(path))))


@pytest.mark.parametrize(
    ("suffix", "orientations", "dpi"),
    [(".png", (1, 1), 300), (".tif", (1, 1), 300), (".tif", (4, 1), 72), (".jpg", (6, 7), 300)],
)
def test_itk_resamples_a_onto_b(sitk, tmp_path, suffix, orientations, dpi):
    match = lit_match(tmp_path, suffix, orientations, dpi=(dpi, 2 * dpi))
    shown = resampled_by_itk(sitk, match, tmp_path)
    np.testing.assert_allclose(brightest(shown), as_stored(match.b), atol=0.01)


def test_itk_resamples_between_pixel_sizes_that_it_and_imagej_wrote(sitk, tmp_path):
    plain = lit_match(tmp_path)
    calibrated = {"imagej": True, "resolution": (50, 50), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "b.tif", plain.b.plane().pixels, **calibrated)
    moving = sitk.GetImageFromArray(plain.a.plane().pixels)
    moving.SetSpacing((0.16, 0.02))
    sitk.WriteImage(moving, str(tmp_path / "a.tif"))
    match = Match(plain.result, read_source(tmp_path / "a.tif"), read_source(tmp_path / "b.tif"))
    np.testing.assert_allclose(brightest(resampled_by_itk(sitk, match, tmp_path)), LIT_B, atol=0.01)


def test_opencv_warps_either_way_by_our_yaml(tmp_path):
    match = lit_match(tmp_path, ".jpg", (6, 1))
    storage = cv2.FileStorage(str(export(match, tmp_path / "out.yml")[0]), cv2.FILE_STORAGE_READ)
    a = cv2.imread(str(match.a.path), cv2.IMREAD_GRAYSCALE)
    np.testing.assert_allclose(
        brightest(cv2.warpPerspective(a, storage.getNode("a_to_b").mat(), SIZE_B)), LIT_B
    )
    np.testing.assert_allclose(apply(storage.getNode("b_to_a").mat(), np.array(LIT_B)), LIT_A)
    np.testing.assert_array_equal(storage.getNode("points_b").mat()[0], LIT_B)
