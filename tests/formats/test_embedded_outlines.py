"""ImageJ's and OME's ROIs inside a TIFF go where its pixels go."""

from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from drifting import drifting_stack, texture
from matches import bent_result, carried, imagej
from roifile import ImagejRoi, roiread
from scipy.spatial import KDTree

import tiepoint
from tiepoint.algorithms.matrices import affine, apply

TURN = affine(np.array([[0.9, -0.3], [0.3, 0.9]]), [26.3, -2.1])
DOUBLED = affine(2 * np.eye(2), [0.5, 0.5])  # corners simply double
SQUARE = np.array([[20.0, 30], [60, 30], [60, 70], [20, 70]])
SHAPES = """
<Rectangle ID="Shape:0" X="20" Y="30" Width="40" Height="40" Text="tumour" StrokeColor="255"/>
<Ellipse ID="Shape:1" X="0" Y="0" RadiusX="8" RadiusY="4">
  <Transform A00="0" A01="-1" A02="50" A10="1" A11="0" A12="40"/></Ellipse>
<Line ID="Shape:2" X1="20" Y1="30" X2="900" Y2="700" MarkerEnd="Arrow"/>
<Point ID="Shape:3" X="20" Y="30" TheT="1"/>
<Mask ID="Shape:4" X="20" Y="30" Width="4" Height="2">
  <BinData BigEndian="false" Length="4">8A==</BinData></Mask>"""


def from_corner(matrix, points):
    return apply(matrix, np.asarray(points) - 0.5) + 0.5


def square(name, **position):
    return ImagejRoi.frompoints(SQUARE, name=name, **position).tobytes()


def with_overlay(path, pixels, *rois, axes="YX", **more):
    tifffile.imwrite(
        path, pixels, imagej=True, metadata={"axes": axes, "Overlays": [*rois], **more}
    )
    return path


def stored_rois(path):
    with tifffile.TiffFile(path) as tiff:
        found = tiff.pages.first.tags.valueof("IJMetadata")
    listed = ([x] if isinstance(x, bytes) else x for x in (found.get("ROI", []), found["Overlays"]))
    return [ImagejRoi.frombytes(roi) for each in listed for roi in each]


def with_shapes(path, pixels, shapes=SHAPES):
    tifffile.imwrite(path, pixels, ome=True, metadata={"axes": "TYX"[-pixels.ndim :]})
    roi = f'<ROIRef ID="ROI:0"/></Image><ROI ID="ROI:0"><Union>{shapes}</Union></ROI>'
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace("</Image>", roi))
    return path


def shapes_in(path):
    root = ElementTree.fromstring(tifffile.tiffcomment(path))
    assert root.find("{*}Image/{*}ROIRef").get("ID") == root.find("{*}ROI").get("ID")
    return root.findall("{*}ROI/{*}Union/*")


def numbers(shape, *keys):
    return np.array(" ".join(map(shape.get, keys)).replace(",", " ").split(), float).reshape(-1, 2)


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_imagejs_selection_and_overlay_move(tmp_path, name):
    rois = square("first"), square("second")
    a = with_overlay(tmp_path / "a.tif", np.ones((90, 90), "u1"), *rois, ROI=square("chosen"))
    moved = stored_rois(carried(a, a, name, TURN))
    assert [roi.name for roi in moved] == ["chosen", "first", "second"]
    for roi in moved:
        np.testing.assert_allclose(roi.coordinates(), from_corner(TURN, SQUARE), atol=1e-4)
    assert stored_rois(carried(a, a, name)) == stored_rois(a)
    with pytest.raises(tiepoint.InputError, match="ImageJ selection and overlay"):
        carried(a, a, "out.png")


def test_imagej_finds_a_warped_mask_under_its_warped_overlay(tmp_path):
    mask = np.pad(np.full((40, 40), 200, "u1"), ((30, 20), (20, 30)))
    a = with_overlay(tmp_path / "a.tif", mask, square("cell"))
    macro = (
        "open(getArgument()); getRawStatistics(all, mean); Overlay.activateSelection(0);"
        "getRawStatistics(area, inside); print(Roi.getName, all * mean / 200, area, inside);"
    )
    shown = imagej(tmp_path, macro, carried(a, a, "b.tif", TURN))
    name, *figures = shown.split()[-4:]
    assert name == "cell"
    np.testing.assert_allclose(np.array(figures, float), [1440, 1440, 200], rtol=0.005)


def test_omes_shapes_move_and_keep_their_types_where_they_can(tmp_path):
    a = with_shapes(tmp_path / "a.tif", np.ones((90, 90), "u1"))
    box, oval, line, point, mask = shapes_in(carried(a, a, "out.tif", TURN))
    assert box.tag.endswith("Polygon")
    assert {*box.attrib} == {"ID", "Points", "Text", "StrokeColor"}
    np.testing.assert_allclose(numbers(box, "Points"), from_corner(TURN, SQUARE), atol=1e-3)
    back = from_corner(np.linalg.inv(TURN), numbers(oval, "Points"))
    np.testing.assert_allclose(np.hypot(*((back - [50, 40]) / [4, 8]).T), 1, atol=1e-3)
    (corner,) = from_corner(TURN, SQUARE[:1])
    for found in numbers(line, "X1", "Y1"), numbers(point, "X", "Y"):
        np.testing.assert_allclose(found[0], corner, atol=1e-3)
    own = numbers(mask[0], "A00", "A01", "A02", "A10", "A11", "A12").reshape(2, 3)
    np.testing.assert_allclose(own @ [*numbers(mask, "X", "Y")[0], 1], corner)
    assert (len(oval), mask[1].text) == (0, "8A==")
    box = shapes_in(carried(a, a, "out.tif", DOUBLED))[0]
    assert numbers(box, "X", "Y", "Width", "Height").tolist() == [[40, 60], [80, 80]]


def test_omes_lines_follow_a_bend_and_a_mask_that_cannot_is_refused(tmp_path):
    result, out = bent_result(), tmp_path / "out.tif"
    a = with_shapes(tmp_path / "a.tif", np.ones((90, 90), "u1"))
    tiepoint.export(result, a, a, out)
    line, along = shapes_in(out)[2], np.linspace([20, 30], [900, 700], 50_000)
    assert (line.tag[-8:], line.get("MarkerEnd")) == ("Polyline", "Arrow")
    vertices, truth = numbers(line, "Points"), KDTree(result.transform(along - 0.5) + 0.5)
    assert truth.query((vertices[1:] + vertices[:-1]) / 2)[0].max() < 0.1
    with_shapes(a, np.ones((90, 90), "u1"), SHAPES.replace('Width="4"', 'Width="800"'))
    with pytest.raises(tiepoint.InputError, match="cannot hold the mask Shape:4"):
        tiepoint.export(result, a, a, out, overwrite=True)


def test_an_outline_on_one_frame_is_steadied_with_it(tmp_path):
    frames, truth = drifting_stack(texture, 160, 3, pace=5)
    rois = square("all"), square("by time", t=1), square("by plane", position=2)
    tiepoint.stabilize(
        with_overlay(tmp_path / "a.tif", frames, *rois, axes="TYX"), tmp_path / "b.tif"
    )
    for roi, matrix in zip(roiread(tmp_path / "b.tif"), np.linalg.inv(truth), strict=True):
        np.testing.assert_allclose(roi.coordinates(), from_corner(matrix, SQUARE), atol=0.05)
    tiepoint.stabilize(with_shapes(tmp_path / "c.tif", frames), tmp_path / "d.tif")
    box, _, _, point, _ = shapes_in(tmp_path / "d.tif")
    assert box.get("X") == "20"
    expected = from_corner(np.linalg.inv(truth[1]), SQUARE[:1])
    np.testing.assert_allclose(numbers(point, "X", "Y"), expected, atol=0.05)


def test_merged_rounds_keep_their_overlays_on_their_own_channels(tmp_path):
    frames, truth = drifting_stack(texture, 160, 2, pace=5)
    paths = [
        with_overlay(tmp_path / f"{n}.tif", np.array([x, x]), square(str(n), c=1), axes="CYX")
        for n, x in enumerate(frames)
    ]
    tiepoint.match_batch(*paths, tmp_path / "out", merged=tmp_path / "m.ome.tif", workers=1)
    rois = stored_rois(tmp_path / "m.ome.tif")
    assert [(roi.name, roi.c_position) for roi in rois] == [("0", 2), ("1", 4)]
    expected = from_corner(np.linalg.inv(truth[1]), SQUARE)
    np.testing.assert_allclose(rois[1].coordinates(), expected, atol=0.1)
