"""The GIS user's jobs, from the command line and Python, with GDAL's own programs as the judge."""

import json
import shutil

import numpy as np
import PIL.Image
import pytest
import tifffile
from matches import brightest, csv_rows, gdal_info, lit, run, save
from terrain import (
    BEACONS,
    CORNER,
    UTM,
    beacon_error,
    gdal_transform,
    geotiff,
    scan,
    scan_to_ground,
)

import tiepoint
from tiepoint import InputError
from tiepoint.cli import main
from tiepoint.formats.matchfiles.json import read_result
from tiepoint.formats.places.place import system_named
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project

FIVE = np.array([(20, 30), (320, 15), (300, 325), (12, 310), (150, 170.5)])
MANY = np.mgrid[0:339:8j, 0:339:8j].reshape(2, -1).T
ERROR = np.array([720.0, -540.0])


def tiepoint_says(capsys, *words, status=0):
    assert main(list(map(str, words))) == status
    return "".join(capsys.readouterr())


def from_utm(points, system):
    return gdal_transform(points, "-s_srs", UTM, "-t_srs", system)


def table(path, header, *columns):
    np.savetxt(path, np.hstack(columns), "%.15g", ",", header=header, comments="")
    return path


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return geotiff(tmp_path_factory.mktemp("reference") / "b.tif")


@pytest.fixture(scope="module")
def misplaced(tmp_path_factory):
    path = tmp_path_factory.mktemp("misplaced") / "a.tif"
    return geotiff(path, (3304, 3297), (220, 220), error=ERROR, options=("-co", "COMPRESS=LZW"))


@pytest.mark.parametrize(
    ("system", "model", "bend"),
    [
        (UTM, "auto", 0),
        (UTM, "homography", 0),
        (UTM, "elastic", 4),
        ("EPSG:4326", "auto", 0),
        ("+proj=utm +zone=33 +datum=WGS84 +units=us-ft", "similarity", 0),
    ],
)
def test_control_points_give_a_north_up_geotiff_at_the_scans_resolution(
    tmp_path, system, model, bend
):
    at = MANY if model in ("homography", "elastic") else FIVE
    points = np.hstack([at, from_utm(scan_to_ground(at, bend), system)])
    a, out = scan(tmp_path / "scan.png", bend), tmp_path / "out.tif"
    location = tiepoint.georeference(a, points, out, crs=system, model=model)
    assert beacon_error(out) < 0.1
    _, _, shear_x, _, shear_y, down = gdal_info(out)["geoTransform"]
    assert (shear_x, shear_y, down < 0) == (0, 0, True)
    corner, *next_ones = gdal_transform([(0, 0), (1, 0), (0, 1)], "-t_srs", UTM, out)
    assert np.hypot(*(next_ones - corner).T) == pytest.approx(7, rel=0.02)
    np.testing.assert_allclose(location.points(points[:, 2:]), at, atol=0.1)
    tiepoint.export(location.result, a, location.b, placed := tmp_path / "placed.tif", "placed")
    assert beacon_error(placed, *["-tps"] * bool(bend)) < 0.1


def test_each_kind_of_control_point_file_gives_the_same_place(tmp_path, capsys):
    a, ground = scan(tmp_path / "scan.png"), scan_to_ground(FIVE)
    degrees, first = from_utm(ground, "EPSG:4326"), tmp_path / "first.tif"
    ties = [word for row in np.hstack([FIVE + 0.5, ground]) for word in ("-gcp", *row)]
    run("gdal_translate", "-a_srs", UTM, *ties, a, with_ties := tmp_path / "ties.tif")
    typed = [word for row in np.hstack([FIVE, ground]) for word in ("--point", *row)]
    said = tiepoint_says(capsys, "georeference", a, *typed, "--crs", 32633, "-o", first)
    assert "UTM zone 33N (EPSG:32633)" in said
    assert "mirrored" not in said
    assert beacon_error(first) < 0.1
    for name in ("ours.points", "ours.csv"):
        tiepoint_says(capsys, "georeference", with_ties, "-o", tmp_path / name)
    for points, crs in (
        (tmp_path / "ours.points", None),
        (tmp_path / "ours.csv", None),
        (table(tmp_path / "1.csv", "easting,northing,x,y", ground, FIVE), UTM),
        (table(tmp_path / "2.csv", "pixel,line,X,Y", FIVE + 0.5, ground), UTM),
        (table(tmp_path / "3.csv", "col,row,lat,lon", FIVE, degrees[:, ::-1]), "EPSG:4326"),
    ):
        found = tiepoint.georeference(a, points, crs=crs).coordinates(FIVE)
        np.testing.assert_allclose(
            found, *([ground, 0, 1e-3] if crs != "EPSG:4326" else [degrees, 0, 5e-6])
        )
    other = tiepoint.georeference(a, tmp_path / "ours.points", crs="EPSG:4326")
    np.testing.assert_allclose(other.coordinates(FIVE), degrees, rtol=0, atol=5e-6)  # 0.05 px


def test_a_missing_or_wrong_system_is_named_and_never_guessed(tmp_path, capsys):
    a, ground = scan(tmp_path / "scan.png", size=(340, 340)), scan_to_ground(FIVE)
    listed = table(tmp_path / "p.csv", "x,y,lon,lat", FIVE, from_utm(ground, "EPSG:4326"))
    assert "Add --crs" in tiepoint_says(capsys, "georeference", a, listed, status=2)
    for points, crs, cause in (
        (listed, "EPSG:999999", "is not known"),
        (listed, UTM, "has lon and lat, but"),
        (np.hstack([FIVE, ground]), "EPSG:4326", "is in degrees"),
        (None, UTM, "no control points of its own"),
    ):
        with pytest.raises(InputError, match=cause):
            tiepoint.georeference(a, points, crs=crs)
    swapped = tiepoint.georeference(a, np.hstack([FIVE, ground[:, ::-1]]), crs=UTM).result
    assert (swapped.verdict, "not swapped" in swapped.reason) == ("unverified", True)


def test_two_points_place_a_scan_the_right_way_round_but_unverified(tmp_path):
    points = np.hstack([FIVE, scan_to_ground(FIVE)])
    location = tiepoint.georeference(scan(tmp_path / "scan.png"), points[[0, 2]], crs=UTM)
    assert location.result.verdict == "unverified"
    np.testing.assert_allclose(location.coordinates(FIVE), points[:, 2:], atol=1e-3, rtol=0)


def test_a_misplaced_file_has_its_offset_in_metres_and_is_corrected_untouched(
    tmp_path, capsys, misplaced, reference
):
    out, saved = tmp_path / "out.tif", tmp_path / "map.json"
    said = tiepoint_says(
        capsys,
        "match",
        misplaced,
        reference,
        "--model",
        "translation",
        "--placed",
        out,
        "-o",
        saved,
    )
    assert "900.0 m: A belongs 720.0 m west and 540.0 m north" in said
    offset = json.loads(saved.read_text())["location"]["offset"]
    assert (offset["east"], offset["north"]) == pytest.approx(-ERROR, abs=0.2)
    assert beacon_error(out) < 0.1
    np.testing.assert_array_equal(tifffile.imread(out), tifffile.imread(misplaced))
    assert gdal_info(out)["geoTransform"][1:3] == [10, 0]
    assert gdal_info(out)["metadata"] == gdal_info(misplaced)["metadata"]


def test_coordinates_find_a_chip_that_repeats_far_away(tmp_path):
    b = geotiff(tmp_path / "b.tif", (3000, 3000), (250, 250))
    tifffile.imwrite(tiled := tmp_path / "tiled.tif", np.tile(tifffile.imread(b), (3, 3)))
    corners = (CORNER + np.outer([500, 8000], [1, -1])).ravel()
    run("gdal_translate", "-a_srs", UTM, "-a_ullr", *corners, tiled, b)
    a = geotiff(tmp_path / "a.tif", (3903, 4008), (48, 48), error=(55, 80))
    result = tiepoint.match(a, b)
    assert result.verdict == "reliable"
    assert tiepoint.locate(result, a, b).offset[:2] == pytest.approx((-55, -80), abs=1)


def test_coordinates_that_are_far_wrong_only_cost_time(tmp_path, reference):
    a = geotiff(tmp_path / "a.tif", (3300, 3300), (150, 150), 15, error=(-250_000, 0))
    offset = tiepoint.locate(tiepoint.match(a, reference), a, reference).offset
    assert offset[:2] == pytest.approx((250_000, 0), abs=1)


@pytest.mark.parametrize("model", ["auto", "elastic"])
def test_another_projection_is_no_distortion(tmp_path, misplaced, reference, model):
    # Seen from space close to the Earth's limb, the landscape is bent by several pixels.
    system = "+proj=ortho +lat_0=-34 +lon_0=15 +datum=WGS84"
    run(
        "gdalwarp",
        "-r",
        "cubic",
        "-t_srs",
        system,
        "-tr",
        8,
        1.1,
        "-dstnodata",
        0,
        reference,
        b := tmp_path / "b.tif",
    )
    result = tiepoint.match(misplaced, b, model=model)
    assert (result.verdict, result.is_reprojected) == ("reliable", True)
    assert result.model in ([model] if model != "auto" else ["translation", "rigid"])
    assert tiepoint.locate(result, misplaced, b).offset[:2] == pytest.approx(-ERROR, abs=0.5)
    assert result.predicted_error([[100, 100]]) < 0.1
    project = Project(open_input(misplaced), open_input(b)).with_found(result)
    for edited in (each.without([0]) for each in (project, project.swapped())):
        assert (edited.result.verdict, edited.result.rms < 0.1) == ("reliable", True)
    tiepoint.export(result, misplaced, b, saved := tmp_path / "map.json")
    np.testing.assert_allclose(read_result(saved).transform(MANY), result.transform(MANY))
    assert beacon_error(tiepoint.apply_map(saved, misplaced, tmp_path / "warped.tif")[0]) < 0.1
    tiepoint.export(result, misplaced, b, placed := tmp_path / "placed.tif", "placed")
    assert beacon_error(placed, *["-tps"] * ("gcps" in gdal_info(placed))) < 0.1


def test_a_reference_with_only_control_points_gives_its_coordinates_to_every_output(
    tmp_path, reference
):
    at = np.array([(0, 0), (900, 0), (900, 900), (0, 900.0)])
    ties = [word for row in np.hstack([at, CORNER + at * (10, -10)]) for word in ("-gcp", *row)]
    run("gdal_translate", "-a_srs", UTM, *ties, reference, b := tmp_path / "b.tif")
    result = tiepoint.match(a := scan(tmp_path / "scan.png"), b)
    for name, format in (
        ("w.tif", None),
        ("p.tif", "placed"),
        ("a.points", None),
        ("scan.pgw", None),
    ):
        tiepoint.export(result, a, b, tmp_path / name, format)
    assert max(beacon_error(tmp_path / name) for name in ("w.tif", "p.tif", "scan.png")) < 0.1
    assert "EPSG:32633" in run("gdalsrsinfo", "-o", "epsg", tmp_path / "scan.prj")
    assert tiepoint.read_source(a).crs == UTM
    listed = tiepoint.georeference(a, tmp_path / "a.points")
    np.testing.assert_allclose(listed.coordinates(FIVE), scan_to_ground(FIVE), atol=0.7, rtol=0)
    np.testing.assert_allclose(
        tiepoint.read_pairs(
            tmp_path / "a.points", tiepoint.read_source(a), tiepoint.read_source(b)
        ).b,
        result.matched_b,
        atol=1e-4,
    )


def test_a_world_file_with_no_system_gets_a_message_until_one_is_stated(
    tmp_path, capsys, misplaced, reference
):
    run("gdal_translate", "-co", "WORLDFILE=YES", misplaced, a := tmp_path / "a.png")
    a.with_name("a.png.aux.xml").unlink()
    said = tiepoint_says(capsys, "match", a, reference)
    assert "A has map coordinates, but no coordinate system" in said
    assert "offset" not in said
    assert "900.0 m" in tiepoint_says(capsys, "match", a, reference, "--crs-a", UTM)


def layer(path, points, system=None):
    features = [
        {"type": "Feature", "properties": {"n": 1}, "geometry": {"type": "Point", "coordinates": p}}
        for p in np.asarray(points).tolist()
    ]
    named = {"crs": {"type": "name", "properties": {"name": system}}} if system else {}
    path.write_text(json.dumps({"type": "FeatureCollection", **named, "features": features}))
    return path


def as_ogr_reads(path, *options):
    text = run("ogr2ogr", "-f", "CSV", "-lco", "GEOMETRY=AS_XY", *options, "/vsistdout/", path)
    return np.loadtxt(text.splitlines(), delimiter=",", skiprows=1, usecols=(0, 1))


def test_apply_moves_geojson_and_tables_in_map_coordinates(tmp_path, misplaced, reference):
    saved = tmp_path / "map.json"
    tiepoint.export(tiepoint.match(misplaced, reference), misplaced, reference, saved)
    drawn = BEACONS + ERROR
    files = [
        layer(tmp_path / "standard.geojson", from_utm(drawn, "EPSG:4326")),
        layer(
            tmp_path / "named.geojson", from_utm(drawn, "EPSG:3857"), "urn:ogc:def:crs:EPSG::3857"
        ),
        layer(tmp_path / "bare.geojson", drawn),
        table(tmp_path / "wells.csv", "easting,northing", drawn),
    ]
    standard, named, bare, wells = tiepoint.apply_map(saved, files, tmp_path / "out")
    for found in (
        *(as_ogr_reads(path, "-t_srs", UTM) for path in (standard, named)),
        as_ogr_reads(bare),
        np.loadtxt(wells, delimiter=",", skiprows=1),
    ):
        assert np.abs(found - BEACONS).max() < 0.5  # a twentieth of a pixel
    with pytest.raises(InputError, match="lies nowhere near"):
        tiepoint.apply_map(saved, layer(tmp_path / "far.geojson", [(2.35, 48.85)]), tmp_path)


def test_what_was_drawn_on_a_scan_goes_onto_the_map_and_back(tmp_path):
    a, saved = scan(tmp_path / "scan.png"), tmp_path / "map.json"
    tiepoint.georeference(a, np.hstack([FIVE, scan_to_ground(FIVE)]), saved, crs=UTM)
    (mapped,) = tiepoint.apply_map(saved, layer(tmp_path / "a.geojson", FIVE + 0.5), tmp_path)
    assert np.abs(as_ogr_reads(mapped, "-t_srs", UTM) - scan_to_ground(FIVE)).max() < 0.01
    (back,) = tiepoint.apply_map(saved, mapped, tmp_path / "back.geojson", inverse=True)
    np.testing.assert_allclose(as_ogr_reads(back), FIVE + 0.5, atol=1e-3)
    (other,) = tiepoint.apply_map(saved, shutil.copy(a, tmp_path / "2.png"), tmp_path / "2.tif")
    assert beacon_error(other) < 0.1


def test_tables_of_map_coordinates_are_reprojected_and_not_called_mirrored(tmp_path, capsys):
    at = np.random.default_rng(0).uniform(0, 340, (60, 2))
    ground = scan_to_ground(at)
    pixels = table(tmp_path / "pixels.csv", "x,y", at)
    utm = table(tmp_path / "utm.csv", "easting,northing", ground)
    said = tiepoint_says(capsys, "match", pixels, utm, "--no-mirror")
    assert "mirrored" not in said
    assert "--crs-b" in said
    np.testing.assert_allclose(tiepoint.match(pixels, utm).transform(at), ground)
    gps = table(
        tmp_path / "gps.csv", "lat,lon", from_utm(np.add(ground, (3, -4)), "EPSG:4326")[:, ::-1]
    )
    said = tiepoint_says(capsys, "match", gps, utm, "--crs-a", 4326, "--crs-b", UTM)
    assert "offset   5.00 m" in said
    assert "translation" in said


def test_a_batch_lists_offsets_and_corrects_each_file(tmp_path, capsys, misplaced, reference):
    run("gdal_translate", "-co", "WORLDFILE=YES", misplaced, a := tmp_path / "a.png")
    a.with_name("a.png.aux.xml").unlink()
    options = "--crs-a", UTM, "--format", "placed", "--workers", 1
    tiepoint_says(capsys, "batch", reference, a, "-o", tmp_path / "out", *options)
    (row,) = csv_rows(tmp_path / "out/summary.csv")
    assert [float(row[f"offset_{k}"]) for k in ("east", "north")] == pytest.approx(-ERROR, abs=0.2)
    assert beacon_error(tmp_path / "out/placed/a.tif") < 0.1


@pytest.mark.parametrize(("name", "mode"), [("a.png", "P"), ("a.png", "L"), ("a.tif", "L")])
def test_a_placed_copy_of_a_turned_or_indexed_scan_is_where_it_was_put(tmp_path, name, mode):
    picture = PIL.Image.fromarray(lit((340, 330), (40, 60))).convert(mode)
    if mode == "P":
        picture.putpalette([level for grey in range(256) for level in (grey, grey, 0)])
        picture.save(a := tmp_path / name)
    else:
        a = save(tmp_path / name, np.asarray(picture), orientation=6)
    location = tiepoint.georeference(a, np.hstack([FIVE, scan_to_ground(FIVE)]), crs=UTM)
    tiepoint.export(location.result, a, location.b, out := tmp_path / "out.tif", "placed")
    found = gdal_transform([brightest(tifffile.imread(out)) + 0.5], "-t_srs", UTM, out)
    np.testing.assert_allclose(found[0], scan_to_ground(np.array([40.0, 60])), atol=0.01, rtol=0)


def test_a_wrong_pixel_size_costs_no_precision(misplaced):
    right = tiepoint.read_source(misplaced)
    result = tiepoint.match(right.placed(world=right.world @ np.diag([0.2, 0.2, 1])), right)
    assert (result.prior, np.abs(result.transform(FIVE) - FIVE).max() < 0.01) == (None, True)


def test_a_graticule_places_a_sheet_in_its_own_projection(tmp_path, capsys):
    degrees = from_utm(scan_to_ground(FIVE), "EPSG:4326")
    points = table(tmp_path / "ticks.csv", "x,y,lon,lat", FIVE, degrees)
    words = "georeference", scan(tmp_path / "a.png"), points, "--crs", UTM, "-o", tmp_path / "a.tif"
    assert "--points-crs" in tiepoint_says(capsys, *words, status=2)
    assert "UTM zone 33N" in tiepoint_says(capsys, *words, "--points-crs", 4326)
    assert beacon_error(tmp_path / "a.tif") < 0.1
    slipped = tiepoint.georeference(tmp_path / "a.png", np.hstack([FIVE, degrees]), crs=UTM).result
    assert slipped.verdict == "unverified"
    assert "look like degrees" in slipped.reason


def test_columns_named_almost_as_in_qgis_count_rows_downwards(tmp_path):
    points = table(tmp_path / "p.csv", "pixel_x,pixel_y,map_x,map_y", FIVE, scan_to_ground(FIVE))
    found = tiepoint.georeference(scan(tmp_path / "a.png"), points, crs=UTM)
    np.testing.assert_allclose(found.coordinates(FIVE), scan_to_ground(FIVE), atol=0.01, rtol=0)


@pytest.mark.parametrize(("west", "width"), [(-180, 360), (0, 360), (175, 10)])
def test_a_map_of_the_world_is_told_from_one_across_the_date_line(tmp_path, west, width):
    at = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0.4, 0.3)])
    degrees = (west, width / 4) + at * (width, -width / 2)
    degrees[:, 0] -= 360 * (degrees[:, 0] > 180) * (width < 360)
    points = np.hstack([at * (200, 100) - 0.5, degrees])
    tiepoint.georeference(np.eye(100, 200), points, out := tmp_path / "world.tif", crs="4326")
    left, step = gdal_info(out)["geoTransform"][:2]
    assert abs((left - west + 180) % 360 - 180) < 1.01 * step
    assert step * gdal_info(out)["size"][0] == pytest.approx(width, abs=2.1 * step)


def test_negative_angles_with_minutes_can_be_typed(tmp_path, capsys):
    points = "--point", 0, 0, "-73:30", "-10:00", "--point", 300, 0, "-73:24", "-10:00"
    words = "georeference", scan(tmp_path / "a.png"), "--crs", 4326, *points
    assert "Longitude -73.44" in tiepoint_says(capsys, *words, status=1)


def test_an_offset_is_east_and_north_where_the_axes_run_west_and_south():
    system, start = system_named("EPSG:2053"), np.array([(1000, 2_900_000.0)])
    np.testing.assert_allclose(system.steps(start, np.add(start, (30, 40))), [(-30, -40)], atol=0.1)


@pytest.mark.parametrize(
    ("header", "system"), [("X,Y", UTM), ("X,Y", "EPSG:4326"), ("lon,lat", "EPSG:4326")]
)
def test_apply_finds_the_coordinates_in_a_table_from_a_gis(
    tmp_path, misplaced, reference, header, system
):
    result = tiepoint.match(misplaced, reference)
    tiepoint.export(result, misplaced, reference, saved := tmp_path / "map.json")

    def moved(rows):
        source, out = table(tmp_path / "in.csv", header, rows), tmp_path / "out.csv"
        tiepoint.apply_map(saved, source, out, overwrite=True)
        return np.loadtxt(out, delimiter=",", skiprows=1)

    found = moved(from_utm(BEACONS + ERROR, system))
    assert np.abs(gdal_transform(found, "-s_srs", system, "-t_srs", UTM) - BEACONS).max() < 1
    if header == "X,Y":
        np.testing.assert_allclose(moved(FIVE / 4), result.transform(FIVE / 4), atol=1e-3)


def test_replacing_an_image_removes_the_overviews_and_place_of_the_old_one(tmp_path, reference):
    shutil.copy(reference, out := tmp_path / "out.tif")
    run("gdaladdo", "-ro", out, 2)
    place = "<PAMDataset><GeoTransform>0,1,0,0,0,-1</GeoTransform></PAMDataset>"
    (tmp_path / "out.tif.aux.xml").write_text(place)
    points = np.hstack([FIVE, scan_to_ground(FIVE)])
    tiepoint.georeference(scan(tmp_path / "a.png"), points, out, crs=UTM, overwrite=True)
    assert gdal_info(out)["files"] == [str(out)]
    assert beacon_error(out) < 0.1


@pytest.mark.parametrize("name", ["a.gpkg", "a.img", "a.asc"])
def test_a_raster_that_is_not_read_comes_with_advice(tmp_path, misplaced, name):
    run("gdal_translate", misplaced, tmp_path / name)
    with pytest.raises(InputError, match=r"does not read.*GeoTIFF"):
        tiepoint.read_source(tmp_path / name)


def test_rasters_of_the_whole_world_are_corrected_or_refused_in_words(tmp_path, reference):
    world, oval, polar = (tmp_path / f"{name}.tif" for name in ("world", "oval", "polar"))
    whole = "-a_srs", "EPSG:4326", "-a_ullr", -180, 90, 180, -90, "-srcwin", 0, 0, 600, 300
    run("gdal_translate", *whole, reference, world)
    run("gdalwarp", "-r", "cubic", "-t_srs", "ESRI:54030", "-dstnodata", 0, world, oval)
    tiepoint.export(tiepoint.match(oval, world), oval, world, out := tmp_path / "out.tif", "placed")
    before, after = (gdal_info(path)["geoTransform"] for path in (oval, out))
    np.testing.assert_allclose(after[::3], before[::3], atol=0.1 * before[1], rtol=0)
    run("gdalwarp", "-t_srs", "EPSG:3995", "-te", -5e6, -5e6, 5e6, 5e6, "-ts", 99, 99, world, polar)
    assert tiepoint.match(polar, world, method="features").prior is None
