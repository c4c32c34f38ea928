import json
from pathlib import Path

import numpy as np
import pytest
from matches import bent_result, imagej, result_for
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite
from scipy.spatial import KDTree

from tiepoint import InputError, apply_map
from tiepoint.algorithms.matrices import affine
from tiepoint.cli import main
from tiepoint.formats.exports import export
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match

SQUARE = [[100, 100], [800, 100], [800, 700], [100, 700], [100, 100]]
MAPS = {
    "doubled": lambda: result_for(affine(2 * np.eye(2), [0.5, 0.5])),  # corners simply double
    "sheared": lambda: result_for(affine(np.array([[-1.2, 0.5], [0.3, 1.4]]), [1300.3, 20.6])),
    "bent": bent_result,
}


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("maps"), Raster.of(np.zeros((1, 1000, 1000, 1), "u1"))
    results = {name: make() for name, make in MAPS.items()}
    for name, result in results.items():
        export(Match(result, image, image), folder / f"{name}.json")
    return {name: (folder / f"{name}.json", each.transform) for name, each in results.items()}


def mapped(saved, document, folder, **options):
    (folder / "in.geojson").write_text(json.dumps(document))
    (path,) = apply_map(saved, folder / "in.geojson", folder / "out", overwrite=True, **options)
    return json.loads(path.read_text())


def along(chain, gap=0.05):
    chain = np.asarray(chain, float)
    lengths = np.append(0, np.hypot(*np.diff(chain, axis=0).T).cumsum())
    at = np.append(np.arange(0, lengths[-1], gap), lengths[-1])
    return np.column_stack([np.interp(at, lengths, each) for each in chain.T])


def apart(first, second):
    """The Hausdorff distance."""
    return max(KDTree(a).query(b)[0].max() for a, b in ((first, second), (second, first)))


def cells(scale):
    def shape(kind, coordinates, **more):
        return {"type": kind, "coordinates": (np.array(coordinates) * scale).tolist(), **more}

    child = {"type": "Feature", "geometry": shape("Point", [3, 4]), "properties": None}
    parts = [shape("MultiPolygon", [[SQUARE, SQUARE]]), shape("MultiLineString", [SQUARE])]
    properties = {
        "name": "Zelle µ 🔬",
        "id": 2**70,
        "type": [1],
        "coordinates": [1, 2],
        "area": 0.1,
    }
    cell = {
        "type": "Feature",
        "bbox": [100 * scale, 100 * scale, 800 * scale, 700 * scale],
        "geometry": shape("Polygon", [SQUARE], plane={"c": -1, "z": 2, "t": 0}, isEllipse=True),
        "nucleusGeometry": {"type": "GeometryCollection", "geometries": parts},
        "properties": properties | {"childObjects": [child]},
    }
    empty = [{"type": "Feature", "geometry": each} for each in (None, shape("Polygon", []))]
    return {"type": "FeatureCollection", "features": [cell, *empty]}


def test_every_geometry_moves_and_all_else_stays(maps, tmp_path):
    saved = maps["doubled"][0]
    assert mapped(saved, cells(1), tmp_path) == cells(2)
    assert mapped(saved, cells(2)["features"], tmp_path, inverse=True) == cells(1)["features"]
    assert "isEllipse" not in str(mapped(maps["sheared"][0], cells(1), tmp_path))


@pytest.mark.parametrize("inverse", [False, True])
def test_edges_follow_an_elastic_map(maps, tmp_path, inverse):
    saved, transform = maps["bent"]
    transform = transform.inverse if inverse else transform
    shapes = [
        {"type": "Polygon", "coordinates": [SQUARE]},
        {"type": "MultiPoint", "coordinates": SQUARE},
        {"type": "LineString", "coordinates": [[*xy, 7] for xy in SQUARE]},
    ]
    (ring,), points, line = (
        each["coordinates"] for each in mapped(saved, shapes, tmp_path, inverse=inverse)
    )
    assert apart(along(ring), transform(along(SQUARE) - 0.5) + 0.5) < 0.08
    assert ring[0] == ring[-1]
    assert len(ring) < 400
    np.testing.assert_allclose(points, transform(np.subtract(SQUARE, 0.5)) + 0.5, atol=1e-3)
    assert line == [[*xy, 7] for xy in ring]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ('{"a": 1}', "out.geojson", "not GeoJSON"),
        ('{"type": "Polygon", "coordinates": [[1, 2]]}', "out.geojson", "not nested"),
        ('{"type": "Point", "coordinates": [1, NaN]}', "out.geojson", "not a number"),
        ('{"type": "Point", "coordinates": [1,', "out.geojson", "damaged"),
        ('{"type": "Feature", "crs": {"type": "name"}}', "out.geojson", "map coordinates"),
        ('{"type": "Point", "coordinates": [1, 2]}', "out.csv", "name these annotations"),
    ],
)
def test_bad_geojson_is_refused_with_its_cause(maps, tmp_path, text, name, cause):
    (tmp_path / "in.geojson").write_text(text)
    with pytest.raises(InputError, match=cause):
        apply_map(maps["doubled"][0], tmp_path / "in.geojson", tmp_path / name)
    assert not (tmp_path / name).exists()


def test_a_point_selection_is_a_table_unless_named_otherwise(maps, tmp_path):
    roi = ImagejRoi.frompoints([(3.0, 4.0), (40000, 5)], name="seeds")
    roi.roitype, roi.props = ROI_TYPE.POINT, "by: me\n"
    roiwrite(tmp_path / "in.roi", roi)
    words = ["apply", str(maps["doubled"][0]), str(tmp_path / "in.roi"), "-o"]
    assert main([*words, str(tmp_path)]) == main([*words, str(tmp_path / "out.roi")]) == 0
    table = np.loadtxt(tmp_path / "in-mapped.csv", delimiter=",", skiprows=1)
    assert table.tolist() == roiread(tmp_path / "out.roi").coordinates().tolist()
    assert table.tolist() == [[6.5, 8.5], [80000.5, 10.5]]


def test_a_set_keeps_groups_and_positions_and_follows_bezier_curves(maps, tmp_path):
    arch = np.array([0, 0, 0, 3, 0, 80, 100, 80, 100, 0, 4], np.float32)
    kept = {"name": "arch", "group": 7, "c_position": 2, "t_position": 5, "fill_color": b"\x80abc"}
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, shape_roi_size=11, multi_coordinates=arch, **kept)
    roiwrite(tmp_path / "RoiSet.zip", [roi, roi], name=["first", "second"])
    (path,) = apply_map(maps["doubled"][0], tmp_path / "RoiSet.zip", tmp_path)
    _, second = roiread(path)
    assert {name: getattr(second, name) for name in kept} == kept
    np.testing.assert_allclose(np.ptp(second.coordinates(), axis=0), (200, 120), atol=0.06)
    with pytest.raises(InputError, match="for 2 selections"):
        apply_map(maps["doubled"][0], path, tmp_path / "one.roi")


DRAWINGS = {
    "rectangle": "makeRectangle(100, 120, 500, 300)",
    "rounded": "makeRectangle(100, 120, 500, 300, 90)",
    "oval": "makeOval(200, 100, 300, 500)",
    "ellipse": "makeEllipse(100, 100, 600, 400, 0.4)",
    "rotated": "makeRotatedRectangle(100, 200, 600, 400, 80)",
    "polygon": "makePolygon(100, 100, 700, 150, 400, 600)",
    "spline": 'makePolygon(100, 100, 700, 150, 600, 500, 200, 600); run("Fit Spline")',
    "freehand": 'makeSelection("freehand", newArray(10.5, 300.25, 90), newArray(20, 50, 400.5))',
    "traced": 'makeSelection("traced", newArray(10, 300, 300, 10), newArray(20, 20, 400, 400))',
    "composite": 'makeRectangle(100, 100, 600, 600); setKeyDown("alt"); makeOval(300, 300, 99, 70)',
    "line": "makeLine(100, 100, 800, 600)",
    "polyline": "makeLine(100, 100, 800, 600, 300, 700)",
    "curve": 'makeLine(100, 100, 800, 600, 300, 700, 200, 400); run("Fit Spline")',
    "arrow": 'makeArrow(100, 100, 800, 600, "filled")',
    "angle": 'makeSelection("angle", newArray(10, 300, 90), newArray(20, 50, 400))',
    "points": 'makeSelection("point", newArray(10, 300, 90), newArray(20, 50, 400))',
    "text": 'makeText("here", 300, 400)',
}
START = 'setBatchMode(true); newImage("a", "8-bit", 1800, 1800, 2);'
DRAW = """
run("Select None"); {drawing}; setKeyDown("none");
Roi.setName("{name} " + fromCharCode(55357, 56620)); Roi.setStrokeColor("#12ab34");
Roi.setProperty("kind", "{name}"); Roi.setPosition(2); roiManager("add");
"""
DESCRIBE = """
roiManager("reset"); roiManager("open", "{path}");
file = File.open("{path}.txt");
for (i = 0; i < roiManager("count"); i++) {{
    setSlice(1); roiManager("select", i); getSelectionCoordinates(x, y); List.setMeasurements;
    name = Roi.getName; kind = Roi.getProperty("kind"); type = Roi.getType;
    line = kind + ";" + type + ";" + lengthOf(name) + " ";
    line = line + Roi.getStrokeColor + " " + getSliceNumber() + ";" + List.get("Area") + " ";
    line = line + List.get("X") + " " + List.get("Y") + ";";
    for (k = 0; k < x.length; k++) line = line + x[k] + " " + y[k] + " ";
    print(file, line);
}}
File.close(file);
"""


@pytest.fixture(scope="module")
def seen(maps, tmp_path_factory):
    """What ImageJ says of the selections that it drew, and of each mapped set."""
    folder = tmp_path_factory.mktemp("rois")
    sets = {name: folder / f"{name}.zip" for name in ("drawn", *maps)}
    steps = [DRAW.format(name=name, drawing=drawing) for name, drawing in DRAWINGS.items()]
    imagej(folder, "".join([START, *steps, f'roiManager("save", "{sets["drawn"]}");']))
    for name, (saved, _) in maps.items():
        apply_map(saved, sets["drawn"], sets[name])
    imagej(folder, START + "".join(DESCRIBE.format(path=path) for path in sets.values()))
    lines = {name: Path(f"{path}.txt").read_text().splitlines() for name, path in sets.items()}
    return {name: [line.split(";") for line in each] for name, each in lines.items()}


@pytest.mark.parametrize("name", MAPS)
def test_imagej_finds_every_shape_where_the_map_puts_it(seen, maps, name):
    transform = maps[name][1]
    for shape, before, after in zip(DRAWINGS, seen["drawn"], seen[name], strict=True):
        assert (after[0], after[2]) == (shape, before[2])
        assert after[2].endswith("#12ab34 2")
        old, new = (np.array(each[4].split(), float).reshape(-1, 2) for each in (before, after))
        if shape in ("arrow", "angle", "points"):
            assert after[1] == before[1]
            np.testing.assert_allclose(new[:3], transform(old[:3]), atol=1e-2, err_msg=shape)
        elif shape in ("line", "polyline", "curve"):
            assert apart(along(new), transform(along(old))) < 0.2, shape
        else:
            (area, *centre), measured = (np.array(x[3].split(), float) for x in (before, after))
            if name != "bent" or shape == "text":
                wanted = transform(np.subtract(centre, 0.5)) + 0.5
                gap = {"text": 1, "spline": 0.25}.get(shape, 0.15)  # its spline is nearly periodic
                np.testing.assert_allclose(measured[1:], wanted, atol=gap, err_msg=shape)
            if name != "bent" and shape != "text":
                growth = abs(np.linalg.det(transform.matrix))
                assert measured[0] == pytest.approx(area * growth, rel=0.003), shape
            if shape in ("rectangle", "polygon", "freehand", "traced", "ellipse", "rotated"):
                wanted = transform(along([*old, old[0]]) - 0.5) + 0.5
                assert apart(along([*new, new[0]]), wanted) < 0.1, shape


def test_boxes_stay_boxes_on_whole_pixels(seen):
    assert [each[1] for each in seen["doubled"][:3]] == ["rectangle", "polygon", "oval"]
