"""Georeferenced rasters, in and out, with GDAL's own programs as the judge."""

import json

import numpy as np
import pytest
import tifffile
from matches import blank, carried, gdal_info, result_for, run, save

import tiepoint
from tiepoint import InputError, read_source
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.project.inputs import open_input
from tiepoint.project.reopening import InputDiffers
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project

SIZE = 40, 30
CORNERS = ("-a_ullr", 500000, 5400300, 500400, 5400000)
UTM = ("-a_srs", "EPSG:32633")
FEET = "+proj=utm +zone=10 +datum=NAD83 +units=us-ft"
GCPS = ("-gcp", 0, 0, 500, 900, "-gcp", 40, 0, 900, 910, "-gcp", 0, 30, 490, 600)
SHIFT = translation([3.4, 2.3])


def translated(path, *options, pixels=None):
    if pixels is None:
        pixels = np.random.default_rng(0).integers(1, 255, SIZE[::-1], np.uint8)
    tifffile.imwrite(plain := path.with_name("plain.tif"), pixels)
    run("gdal_translate", *options, plain, path)
    return path


def gdal_mask(path):
    run("gdal_translate", "-b", "mask,1", path, mask := path.with_name("mask.tif"))
    return tifffile.imread(mask) > 0


def place(path):
    found = gdal_info(path)
    system = found.get("gcps", found)["coordinateSystem"]["wkt"]
    points = [
        [p[k] for k in ("pixel", "line", "x", "y")]
        for p in found.get("gcps", {}).get("gcpList", ())
    ]
    return run("gdalsrsinfo", "-o", "proj4", system), found.get("geoTransform"), points


PLACES = {
    "aux.png": (*UTM, *CORNERS),
    "world file.tif": UTM,
    "control points.tif": (*UTM, *GCPS),
    "feet.tif": ("-a_srs", FEET, *CORNERS),
    "vertical.tif": ("-a_srs", "EPSG:32633+5773", *CORNERS),
    "compressed.jp2": (*UTM, *CORNERS),
    "virtual.vrt": (*UTM, *CORNERS),
}


@pytest.mark.parametrize("name", PLACES)
def test_a_references_place_and_system_reach_the_output(tmp_path, name):
    (tmp_path / "world file.tfw").write_text("10\n0\n0\n-10\n500005\n5400295\n")
    b = translated(tmp_path / name, *PLACES[name])
    out = carried(blank(tmp_path / "a.png", SIZE), b, "out.tif")
    assert place(out) == place(b)
    if "points" not in name:
        np.testing.assert_allclose(apply(read_source(b).world, np.zeros(2)), [500005, 5400295])


@pytest.mark.parametrize(
    ("kind", "nodata"), [("f4", -9999), ("i2", -9999), ("f4", -3.4e38), ("f8", np.nan)]
)
@pytest.mark.parametrize("matrix", [SHIFT, affine(0.3 * np.eye(2), [4, 4]), np.diag([0.1, 0.1, 1])])
def test_missing_heights_never_blend_and_stay_marked(tmp_path, kind, nodata, matrix):
    heights = np.full(SIZE[::-1], 120, kind)
    heights[4:25, 5:26] = nodata
    dem = translated(tmp_path / "dem.tif", *UTM, *CORNERS, "-a_nodata", nodata, pixels=heights)
    assert (read_source(dem).usable == (heights == 120)).all()
    out = carried(dem, dem, "out.tif", matrix)
    valid, hole = gdal_mask(out), apply(matrix, np.array([15.0, 14])).round().astype(int)
    np.testing.assert_allclose(tifffile.imread(out)[valid], 120, rtol=1e-6)
    assert valid.any()
    assert not valid[hole[1], hole[0]]
    assert valid.sum() < 0.7 * heights.size * np.linalg.det(matrix) + 3


def test_a_mean_does_not_pass_for_the_no_data_value(tmp_path):
    stripes = np.tile(np.array([-1, 1], np.int16), (30, 20))
    a = translated(tmp_path / "a.tif", "-a_nodata", 0, pixels=stripes)
    assert gdal_mask(carried(a, a, "out.tif", translation([0.5, 0])))[:, 1:].all()


def test_bands_keep_their_scale_offset_names_and_own_gaps(tmp_path):
    import rasterio

    pixels = np.full((3, 30, 40), 500, np.int16)
    pixels[1, 10:20, 10:20] = -1
    profile = {"crs": "EPSG:32633", "transform": rasterio.Affine(2, 0, 9, 0, -2, 9), "nodata": -1}
    with rasterio.open(
        a := tmp_path / "a.tif", "w", "GTiff", *SIZE, 3, dtype="int16", **profile
    ) as file:
        file.write(pixels)
        file.scales, file.offsets, file.units = (0.1, 0.2, 1), (-5, 0, 7), ("K", "m", "")
        file.descriptions = "red edge", "höhe", "<b>"
        file.update_tags(SENSOR="MSI")
        file.update_tags(2, WAVELENGTH="705")
    out = carried(a, a, "out.tif", SHIFT)
    for before, after in zip(gdal_info(a)["bands"], gdal_info(out)["bands"], strict=True):
        assert before | {"block": 0} == after | {"block": 0}
    assert gdal_info(out)["metadata"][""]["SENSOR"] == "MSI"
    assert tifffile.imread(out)[17, 18].tolist() == [500, -1, 500]


def test_an_internal_mask_is_read_and_kept_and_marks_the_outside(tmp_path):
    pixels = np.full((30, 40, 4), 200, np.uint8)
    pixels[:, :10] = 0
    bands = "-b", 1, "-b", 2, "-b", 3, "-mask", 4, "--config", "GDAL_TIFF_INTERNAL_MASK", "YES"
    a = translated(tmp_path / "a.tif", *UTM, *CORNERS, *bands, pixels=pixels)
    assert (read_source(a).usable == (pixels[..., 3] > 0)).all()
    out = carried(a, a, "out.tif", SHIFT)
    rows, columns = np.indices(SIZE[::-1])
    assert (gdal_mask(out) == ((rows >= 2) & (columns >= 13))).all()
    assert (read_source(out).pixels[0, 2:, 13:] == 200).all()
    out = carried(blank(tmp_path / "scan.png", SIZE), a, "out.tif", SHIFT)
    assert (gdal_mask(out) == ((rows >= 2) & (columns >= 3))).all()


@pytest.mark.parametrize(
    ("options", "size", "corner", "pixel"),
    [
        ({}, [40, 30], [500000, 5400300], 10),
        ({"resolution": "moving"}, [160, 120], [500000, 5400300], 2.5),
        ({"extent": "moving"}, [25, 20], [500300, 5400350], 10),
        ({"extent": "union"}, [55, 35], [500000, 5400350], 10),
        ({"extent": "moving", "resolution": "moving"}, [100, 80], [500300, 5400350], 2.5),
    ],
)
def test_a_fine_scan_keeps_its_extent_and_resolution_on_request(
    tmp_path, options, size, corner, pixel
):
    scan = np.random.default_rng(0).integers(0, 255, (80, 100), np.uint8)
    a, b = save(tmp_path / "scan.png", scan), translated(tmp_path / "b.tif", *UTM, *CORNERS)
    matrix = affine(np.eye(2) / 4, [29.625, -5.375])
    found = gdal_info(out := carried(a, b, "out.tif", matrix, **options))
    assert found["size"] == size
    assert found["geoTransform"] == pytest.approx(
        [corner[0], pixel, 0, corner[1], 0, -pixel], abs=1e-6
    )
    if len(options) == 2:
        np.testing.assert_array_equal(tifffile.imread(out), scan)
        np.testing.assert_array_equal(tiepoint.warp(result_for(matrix), a, b, **options), scan)


@pytest.mark.parametrize("name", ["out.png", "out.fits"])
def test_a_format_without_map_coordinates_is_refused(tmp_path, name):
    b = translated(tmp_path / "b.tif", *UTM, *CORNERS)
    with pytest.raises(InputError, match=f"{name} cannot hold the image's map coordinates"):
        carried(b, b, name)


def test_a_vrt_whose_source_is_no_file_is_refused(tmp_path):
    path = translated(tmp_path / "a.vrt")
    (tmp_path / "plain.tif").unlink()
    with pytest.raises(InputError, match=r"draws on plain\.tif, which is no file here"):
        read_source(path)


def as_version_1(path, crs, key):
    """Version 1 had fewer fields, and gave a system that has no code as the GeoTIFF's keys."""
    fields = json.loads(path.read_text()) | {"version": 1}
    for side in "ab":
        grid = fields[side][key] if key else fields[side]
        for name in ("origin", "control_points", "wcs"):
            grid.pop(name, None)
    grid["crs"] = crs
    path.write_text(json.dumps(fields))


def test_version_1_files_with_geotiff_keys_open_whole(tmp_path):
    a, b = blank(tmp_path / "a.png", SIZE), translated(tmp_path / "b.tif", "-a_srs", FEET, *CORNERS)
    with tifffile.TiffFile(b) as tiff:
        entries, numbers, text = (
            tiff.pages.first.tags.valueof(n, ()) for n in (34735, 34736, 34737)
        )
    rows = np.reshape(entries, (-1, 4))[1:].tolist()
    keys = json.dumps({"entries": rows, "numbers": np.ravel(numbers).tolist(), "text": text})
    as_version_1(saved := carried(a, b, "map.json"), keys, None)
    assert place(tiepoint.apply_map(saved, a, tmp_path / "out.tif")[0]) == place(b)
    save_project(Project(open_input(a), open_input(b)), project := tmp_path / "work.tiepoint")
    as_version_1(project, keys, "calibration")
    assert load_project(project).b.source.crs == read_source(b).crs


def test_version_1_projects_ask_only_about_what_has_changed(tmp_path):
    a, b = blank(tmp_path / "a.png", SIZE), translated(tmp_path / "b.tif", *UTM)
    (tmp_path / "b.tfw").write_text("10\n0\n0\n-10\n500005\n5400295\n")
    save_project(Project(open_input(a), open_input(b)), project := tmp_path / "work.tiepoint")
    as_version_1(project, "", "calibration")  # it overlooked keys beside a world file
    assert load_project(project).b.source.crs == "EPSG:32633"
    (tmp_path / "b.tfw").write_text("10\n0\n0\n-10\n500905\n5400295\n")
    with pytest.raises(InputDiffers, match="new georeference"):
        load_project(project)


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_a_world_file_and_an_esri_prj_place_any_picture(tmp_path, suffix):
    (tmp_path / "a.wld").write_text("10\n0\n0\n-10\n500005\n5400295\n", "utf-8-sig")
    (tmp_path / "a.prj").write_text(run("gdalsrsinfo", "-o", "wkt_esri", "EPSG:32633"))
    image = read_source(blank(tmp_path / f"a{suffix}", SIZE))
    assert (image.crs, apply(image.world, np.ones(2)).tolist()) == ("EPSG:32633", [500015, 5400285])
