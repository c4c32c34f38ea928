from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from matches import POINTS_A, lit_match, result_for

from tiepoint import InputError, read_pairs, read_source
from tiepoint.formats.exports import FORMATS, export
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import ControlPoints, Match

coordinate = st.floats(0, 39)
pair = st.tuples(
    *[coordinate] * 4,
    st.booleans(),
    st.sampled_from(["=1+1", "<b>", 'a, "b"', "#7", "# x", "星", "12", "Max"]),
)
image = st.builds(
    Raster,
    st.just(np.zeros((1, 40, 56, 1))),
    st.builds(
        Grid,
        st.just((56, 40)),
        pixel_size=st.sampled_from([None, (0.16, 0.02)]),
        world=st.sampled_from([None, np.array([[2, 0.5, 5412345.678], [0.5, -2, 300], [0, 0, 1]])]),
    ),
    orientation=st.integers(1, 8),
)


@pytest.mark.parametrize("format", ["csv", "json", "bigwarp", "qgis", "hugin"])
@given(
    rows=st.lists(pair, min_size=1, max_size=4).filter(lambda rows: rows[0][4]), a=image, b=image
)
def test_exported_pairs_import_unchanged(tmp_path_factory, format, rows, a, b):
    folder = tmp_path_factory.getbasetemp()
    a, b = replace(a, path=folder / "a.tif"), replace(b, path=folder / "b.tif")
    positions, enabled = np.array([row[:4] for row in rows]), np.array([row[4] for row in rows])
    listed = ControlPoints(
        positions[:, :2], positions[:, 2:], enabled, tuple(row[5] for row in rows)
    )
    path = folder / f"pairs{FORMATS[format].suffixes[0]}"
    export(Match(result_for(), a, b, listed), path, format, overwrite=True)
    read = read_pairs(path, a, b)
    kept = enabled if format == "hugin" else np.s_[:]
    np.testing.assert_allclose(np.hstack([read.a, read.b]), positions[kept], rtol=0, atol=1e-7)
    np.testing.assert_array_equal(read.enabled, enabled[kept])
    assert read.names == listed.names or format in ("qgis", "hugin")


@pytest.mark.parametrize("format", ["csv", "json", "bigwarp", "qgis", "hugin"])
@given(start=st.floats(0, 1), length=st.integers(0, 30), damage=st.text('0a,."\n{[-', max_size=3))
def test_a_damaged_file_gives_pairs_or_a_message(tmp_path_factory, format, start, length, damage):
    path = tmp_path_factory.getbasetemp() / f"damaged{FORMATS[format].suffixes[0]}"
    a, b = (Raster.of(np.zeros((1, 4, 4, 1)), path=path.with_name(name)) for name in "ab")
    export(Match(result_for(), a, b), path, format, overwrite=True)
    text = path.read_text()
    cut = int(start * len(text))
    path.write_text(text[:cut] + damage + text[cut + length :])
    try:
        outcome = np.isfinite(read_pairs(path, a, b).a).all()
    except InputError as error:
        outcome = path.name in str(error)
    assert outcome


def test_bigwarps_half_placed_pairs_are_left_out(tmp_path):
    path = tmp_path / "landmarks.csv"
    path.write_text(
        '"Pt-0","false","1","2","Infinity","Infinity"\n"Pt-1","true","1.5","2","3","4"\n'
    )
    pairs = read_pairs(path)
    assert (pairs.a.tolist(), pairs.b.tolist(), pairs.names) == ([[1.5, 2]], [[3, 4]], ("Pt-1",))
    with pytest.raises(InputError, match="holds pairs, not one set of points"):
        read_source(path)


def test_landmarks_in_three_dimensions_are_refused_for_flat_inputs(tmp_path):
    (path := tmp_path / "landmarks.csv").write_text('"Pt-0","true","1","2","3","4","5","6"\n')
    assert read_pairs(path).b.tolist() == [[4, 5, 6]]
    image = Raster.of(np.zeros((1, 9, 9, 1)))
    with pytest.raises(InputError, match="3-D"):
        read_pairs(path, image, image)


def test_the_older_qgis_layout_is_read_from_pixel_corners(tmp_path):
    match = lit_match(tmp_path)
    (tmp_path / "a.points").write_text("mapX,mapY,pixelX,pixelY,enable\n10.5,-20.5,1.5,-2.5,0\n")
    pairs = read_pairs(tmp_path / "a.points", match.a, match.b)
    assert (pairs.a.tolist(), pairs.b.tolist(), pairs.enabled.tolist()) == (
        [[1, 2]],
        [[10, 20]],
        [False],
    )


def test_map_coordinates_are_not_taken_for_pixels_of_a_plain_image(tmp_path):
    match = lit_match(tmp_path)
    (tmp_path / "a.points").write_text(
        "mapX,mapY,pixelX,pixelY,enable\n1346774,6278169,1.5,-2.5,1\n"
    )
    with pytest.raises(InputError, match=r"outside .*b\.png.*georeference"):
        read_pairs(tmp_path / "a.points", match.a, match.b)


def test_a_hugin_panorama_gives_the_points_between_the_two_open_images(tmp_path):
    (tmp_path / "pano.pto").write_text(
        'i w9 h9 n"C:\\my shots\\one.jpg"\ni w9 h9 v=0 n"two x1.jpg"\ni w9 h9 n"three.jpg"\n'
        "c n0 N1 x9 y9 X9 Y9 t0\nc n0 N2 x1 y2 X3 Y4 t0\nc n2 N0 x5 y6 X7 Y8 t0\n"
        "c n0 N2 x9 y9 X9 Y9 t1\n"
    )
    a, b = (Raster.of(np.zeros((1, 9, 9, 1)), path=Path(name)) for name in ("three.jpg", "one.jpg"))
    pairs = read_pairs(tmp_path / "pano.pto", a, b)
    assert (pairs.a.tolist(), pairs.b.tolist()) == ([[3, 4], [5, 6]], [[1, 2], [7, 8]])
    with pytest.raises(InputError, match=r"3 images \(one.jpg, two x1.jpg, three.jpg\)"):
        read_pairs(tmp_path / "pano.pto")


@pytest.mark.parametrize("text", ["1 2 3 4\n", "Y B;X_B;YA;XA\n4;3;2;1\n"])
def test_a_table_of_ones_own_is_read(tmp_path, text):
    (tmp_path / "pairs.txt").write_text(text)
    pairs = read_pairs(tmp_path / "pairs.txt")
    assert (pairs.a.tolist(), pairs.b.tolist()) == ([[1, 2]], [[3, 4]])


@pytest.mark.parametrize("shift", [(5e5, 41e5), (0, 0)], ids=["far away", "near the pixels"])
def test_qgis_points_import_alike_before_and_after_a_world_file_for_a(tmp_path, shift):
    matrix = np.array([[1, 0, 2], [0, 1, 1], [0, 0, 1.0]])
    match = replace(lit_match(tmp_path), result=result_for(matrix))
    world = np.array([[1, 0, shift[0]], [0, -1, shift[1]], [0, 0, 1]])
    match = replace(match, b=match.b.placed(world=world))
    for name in ("before.points", "a.pgw", "after.points"):
        export(match, tmp_path / name)
    assert (tmp_path / "before.points").read_text() != (tmp_path / "after.points").read_text()
    for name in ("before.points", "after.points"):
        np.testing.assert_allclose(read_pairs(tmp_path / name, match.a, match.b).a, POINTS_A)


def test_qgis_points_that_need_a_lost_world_file_are_refused(tmp_path):
    match = lit_match(tmp_path)
    placed = replace(match.a, path=None).placed(
        world=np.array([[2, 0, 5e5], [0, -2, 41e5], [0, 0, 1]])
    )
    export(replace(match, a=placed), tmp_path / "a.points")
    with pytest.raises(InputError, match=r"6 of 6 points outside .*a\.png.*world files"):
        read_pairs(tmp_path / "a.points", match.a, match.b)


def test_bigwarp_landmarks_in_pixels_are_read_so_where_physical_units_miss(tmp_path):
    match = lit_match(tmp_path, ".tif")
    export(match, tmp_path / "landmarks.csv", "bigwarp")
    a, b = (image.placed(pixel_size=(0.1, 0.1), unit="µm") for image in (match.a, match.b))
    np.testing.assert_allclose(read_pairs(tmp_path / "landmarks.csv", a, b).a, POINTS_A)


@pytest.mark.parametrize("format", ["csv", "json", "bigwarp", "qgis", "hugin"])
def test_pairs_of_larger_images_are_refused(tmp_path, format):
    match, path = lit_match(tmp_path), tmp_path / f"pairs{FORMATS[format].suffixes[0]}"
    export(replace(match, result=result_for(points=20 * POINTS_A)), path, format)
    with pytest.raises(InputError, match=r"outside .*a\.png \(56 × 40 pixels\).*other images"):
        read_pairs(path, match.a, match.b)


def test_pairs_that_fit_the_other_way_round_say_so(tmp_path):
    match = lit_match(tmp_path)
    export(match, tmp_path / "pairs.csv")
    with pytest.raises(InputError, match="swap A and B"):
        read_pairs(tmp_path / "pairs.csv", match.b, match.a)


@pytest.mark.parametrize(
    ("name", "reader", "cause"),
    [
        ("map.json", read_source, "is JSON, not an image or a table"),
        ("map.tfm", read_source, r"holds a map or a report \(ITK"),
        ("map.html", read_source, r"holds a map or a report \(HTML"),
        ("map.yml", read_pairs, r"holds a map or a report \(OpenCV"),
        ("map.wld", read_pairs, r"holds a map or a report \(World"),
        ("map.tif", read_pairs, r"is an image \(TIFF\), not a list of pairs"),
    ],
)
def test_an_export_given_in_the_wrong_place_is_named_for_what_it_is(tmp_path, name, reader, cause):
    export(lit_match(tmp_path), tmp_path / name)
    with pytest.raises(InputError, match=f"{name} {cause}"):
        reader(tmp_path / name)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_itks_transform_gives_pairs_on_its_map(tmp_path, ending):
    match = lit_match(tmp_path)
    (path,) = export(match, tmp_path / "map.tfm")
    path.write_text(path.read_text(), newline=ending)
    pairs = read_pairs(path, match.a, match.b)
    np.testing.assert_allclose(match.result.transform(pairs.a), pairs.b)


def test_itks_transform_for_a_file_of_two_channels_gives_pairs_too(tmp_path):
    match = lit_match(tmp_path)
    tifffile.imwrite(tmp_path / "two.tif", np.zeros((2, 60, 80), "u1"), imagej=True)
    match = replace(match, a=read_source(tmp_path / "two.tif"))
    (path,) = export(match, tmp_path / "map.tfm")
    assert "_3_3" in path.read_text()
    pairs = read_pairs(path, match.a, match.b)
    assert len(pairs.a)
    np.testing.assert_allclose(match.result.transform(pairs.a), pairs.b)


def test_our_npz_and_a_matchers_import_as_pairs(tmp_path):
    match = lit_match(tmp_path)
    a, b = match.result.points_a, match.result.points_b
    export(match, tmp_path / "ours.npz")
    points = {"keypoints0": np.vstack([(1, 1), a]), "keypoints1": b[::-1]}
    np.savez(tmp_path / "superglue.npz", **points, matches=[-1, 5, 4, 3, 2, 1, 0])
    np.savez(tmp_path / "listed.npz", **points, matches=[(i + 1, 5 - i) for i in range(6)])
    for name in "ours", "superglue", "listed":
        pairs = read_pairs(tmp_path / f"{name}.npz", match.a, match.b)
        np.testing.assert_array_equal([pairs.a, pairs.b], [a, b])
    np.savez(tmp_path / "short.npz", **points, matches=[9] * 7)
    with pytest.raises(InputError, match=r"short\.npz"):
        read_pairs(tmp_path / "short.npz")
    with pytest.raises(InputError, match="import its pairs"):
        read_source(tmp_path / "ours.npz")
