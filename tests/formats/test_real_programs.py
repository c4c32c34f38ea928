"""The programs themselves read our files, and put A's lit pixel where B's is."""

import json
import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
import tifffile
from matches import (
    LIT_A,
    LIT_B,
    POINTS_A,
    SIZE_B,
    as_stored,
    brightest,
    lit_match,
    result_for,
    run,
    save,
    simple_itk,
)

from tiepoint import InputError, match_images, read_pairs, read_source
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.exports import export
from tiepoint.formats.records import Match
from tiepoint.resources.examples import EXAMPLES, diorama

UNNAMED = "+proj=tmerc +lon_0=12.3 +k=0.9997 +x_0=4000 +ellps=bessel"
NORTH_UP = ("-a_srs", "EPSG:32633", "-a_ullr", 500000, 5412345, 500208, 5411793)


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


def imported_by_colmap(folder, kind="inliers"):
    """Each image's keypoints, and each image pair's matches, in the order of the names."""
    common = ("--database_path", folder / "colmap.db")
    run(
        "colmap",
        "feature_importer",
        *common,
        "--image_path",
        folder / "images",
        "--import_path",
        folder,
    )
    matching = ("--match_list_path", folder / "matches.txt", "--match_type", kind)
    run("colmap", "matches_importer", *common, *matching, "--SiftMatching.use_gpu", 0)
    with closing(sqlite3.connect(folder / "colmap.db")) as tables:
        pairs = tables.execute("SELECT data FROM two_view_geometries ORDER BY pair_id").fetchall()
        found = tables.execute(
            "SELECT cols, data FROM keypoints JOIN images USING (image_id) ORDER BY name"
        )
        keypoints = [
            np.frombuffer(data, np.float32).reshape(-1, width)[:, :2] for width, data in found
        ]
    return keypoints, [np.frombuffer(data, np.uint32).reshape(-1, 2) for (data,) in pairs]


def test_colmap_imports_our_features_and_matches(tmp_path):
    (images := tmp_path / "images").mkdir()
    match = lit_match(images, ".jpg", (6, 1))
    export(match, tmp_path / "matches.txt")
    keypoints, (pairs,) = imported_by_colmap(tmp_path)
    assert len(pairs) == 6
    for points, row, source in zip(keypoints, pairs[0], (match.a, match.b), strict=True):
        np.testing.assert_allclose(points[row], as_stored(source) + 0.5)


@pytest.fixture
def sitk():
    return simple_itk()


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


def test_colmap_gets_every_pair_of_a_point_that_is_in_several(tmp_path):
    (images := tmp_path / "images").mkdir()
    match, pairs = lit_match(images), np.array([[0, 0], [1, 1], [2, 1], [3, 3], [3, 4], [5, 5]])
    match = Match(result_for(pairs=pairs), match.a, match.b)
    for _ in range(2):
        export(match, tmp_path / "matches.txt", overwrite=True)
    (a, b), (rows,) = imported_by_colmap(tmp_path)
    assert len(a) == len(b) == len({*rows[:, 0]}) == len({*rows[:, 1]}) == 6
    np.testing.assert_allclose(a[rows[:, 0]] - 0.5, match.result.matched_a)
    np.testing.assert_allclose(b[rows[:, 1]] - 0.5, match.result.matched_b)


def test_a_second_colmap_export_adds_to_the_first(tmp_path):
    (images := tmp_path / "images").mkdir()
    first = lit_match(images)
    third = read_source(shutil.copy(first.b.path, images / "c.png"))
    others = np.vstack([POINTS_A[:1], POINTS_A[1:] + 1])
    second = Match(result_for(points=others[::-1]), first.a, third)
    for match in first, second:
        export(match, tmp_path / "matches.txt")
    with pytest.raises(AlreadyExists, match=r"matches\.txt"):
        export(first, tmp_path / "matches.txt")
    export(first, tmp_path / "matches.txt", overwrite=True)
    (a, b, c), (to_b, to_c) = imported_by_colmap(tmp_path)
    assert len(a) == 11  # the point that both matches have is one feature, and so one track
    for match, points, pairs in (first, b, to_b), (second, c, to_c):
        np.testing.assert_allclose(a[pairs[:, 0]] - 0.5, match.result.matched_a)
        np.testing.assert_allclose(points[pairs[:, 1]] - 0.5, match.result.matched_b)


def test_qgis_points_in_another_system_land_where_gdal_puts_them(tmp_path):
    plain = lit_match(tmp_path)
    run("gdal_translate", *NORTH_UP, plain.b.path, tmp_path / "map.tif")
    b, places = read_source(tmp_path / "map.tif"), plain.result.matched_b
    given = "".join(f"{x} {y}\n" for x, y in places + 0.5)
    for system in "EPSG:23033", "EPSG:4326":
        mapped = run("gdaltransform", "-t_srs", system, "-output_xy", b.path, given=given)
        rows = (
            f"{','.join(line.split())},{x},{-y},1\n"
            for line, (x, y) in zip(mapped.splitlines(), POINTS_A + 0.5, strict=True)
        )
        wkt = run("gdalsrsinfo", "--single-line", "-o", "wkt2", system).strip()
        text = f"#CRS: {wkt}\nmapX,mapY,sourceX,sourceY,enable\n{''.join(rows)}"
        (tmp_path / "a.points").write_text(text, encoding="utf-8")
        pairs = read_pairs(tmp_path / "a.points", plain.a, b)
        np.testing.assert_allclose(
            np.hstack([pairs.a, pairs.b]), np.hstack([POINTS_A, places]), atol=0.01
        )
    (tmp_path / "a.points").write_text(text.replace(wkt, "GEOGCRS["), encoding="utf-8")
    with pytest.raises(InputError, match="#CRS line"):
        read_pairs(tmp_path / "a.points", plain.a, b)


@pytest.mark.parametrize("kind", ["ITK's PNG", "no unit", "stack"])
def test_itk_resamples_files_whose_spacing_or_dimension_it_reads_its_own_way(sitk, tmp_path, kind):
    plain = lit_match(tmp_path, ".png" if "PNG" in kind else ".tif")
    for source, spacing in (plain.a, (0.16, 0.02)), (plain.b, (3, 2)):
        pixels = np.array(source.plane().pixels)
        if kind == "no unit":
            save(source.path, pixels, tiffinfo={282: spacing[0], 283: spacing[1]})
        elif kind == "stack":
            tifffile.imwrite(
                source.path, np.stack([0 * pixels, pixels]), resolution=spacing, imagej=True
            )
        else:
            image = sitk.GetImageFromArray(pixels)
            image.SetSpacing(spacing)
            sitk.WriteImage(image, str(source.path))
    match = Match(plain.result, read_source(plain.a.path), read_source(plain.b.path))
    shown = resampled_by_itk(sitk, match, tmp_path)
    np.testing.assert_allclose(brightest(shown[1] if kind == "stack" else shown), LIT_B, atol=0.01)


def test_colmap_verifies_our_pairs_of_a_scene_with_depth_as_not_planar(tmp_path):
    (images := tmp_path / "images").mkdir()
    scene, paths = EXAMPLES["blocks"].draw(), [images / "a.png", images / "b.png"]
    for path, pixels in zip(paths, (scene.a, scene.b), strict=True):
        cv2.imwrite(str(path), pixels[..., ::-1])
    result = match_images(*paths)
    export(Match(result, *map(read_source, paths)), tmp_path / "matches.txt")
    _, (verified,) = imported_by_colmap(tmp_path, "raw")
    with closing(sqlite3.connect(tmp_path / "colmap.db")) as tables:
        ((configuration,),) = tables.execute("SELECT config FROM two_view_geometries")
    assert configuration in (2, 3)  # CALIBRATED or UNCALIBRATED; 4 to 6 are planar or panoramic
    assert len(verified) > 0.98 * len(result.pairs) > 1000


def test_three_colmap_exports_share_points_that_the_true_cameras_agree_on(tmp_path):
    (images := tmp_path / "images").mkdir()
    faces, size = diorama.build_diorama(np.random.default_rng(5)), (640, 480)
    cameras = [diorama.camera_at(np.array([x, -950, 780]), size) for x in (-200, 0, 200)]
    paths = [images / f"{name}.png" for name in "abc"]
    for path, camera in zip(paths, cameras, strict=True):
        cv2.imwrite(str(path), diorama.photograph(faces, camera, size)[0])
    for pair in paths[:2], paths[1:]:
        export(Match(match_images(*pair), *map(read_source, pair)), tmp_path / "matches.txt")
    (a, b, c), (first, second) = imported_by_colmap(tmp_path)
    _, before, after = np.intersect1d(first[:, 1], second[:, 0], return_indices=True)
    assert len(before) > 200
    seen = a[first[before, 0]] - 0.5, b[first[before, 1]] - 0.5, c[second[after, 1]] - 0.5
    x, y, w = cameras[1] @ cv2.triangulatePoints(cameras[0], cameras[2], seen[0].T, seen[2].T)
    assert np.percentile(np.hypot(*((x / w, y / w) - seen[1].T)), 90) < 0.5
