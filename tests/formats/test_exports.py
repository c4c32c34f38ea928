import csv
import json
import locale
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import roifile
import tifffile
from matches import (
    LIT_A,
    LIT_B,
    POINTS_A,
    QUARTER_TURN,
    as_stored,
    brightest,
    lit_match,
    result_for,
    unavailable,
)

import tiepoint
from tiepoint import InputError, read_pairs, read_source
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import Cancelled
from tiepoint.formats.exports import FORMATS, DoubtfulResult, export, export_all
from tiepoint.formats.matchfiles.json import read_result
from tiepoint.formats.records import ControlPoints, Match, PointTable
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project

ANYWHERE = [name for name, each in FORMATS.items() if not each.needs_place]
NOTHING = {
    "verdict": Verdict.NO_MATCH,
    "reason": "Nothing agrees.",
    "model": None,
    "pairs": np.empty((0, 2), int),
}


@pytest.fixture
def match(tmp_path):
    return lit_match(tmp_path)


def write(match, folder, format, **options):
    return export(match, folder / f"out{FORMATS[format].suffixes[0]}", format, **options)


def table(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_the_table_of_formats_loads_no_numerical_library():
    code = "import sys, tiepoint.formats.exports; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_json_holds_the_public_fields_and_what_they_refer_to(match, tmp_path):
    rival = result_for(np.eye(3))
    result = result_for(verdict=Verdict.AMBIGUOUS, rivals=(rival,), probabilities=np.ones(6))
    (path,) = export(replace(match, result=result), tmp_path / "out.JSON")
    fields = json.loads(path.read_text())
    for name in ("matrix", "linear", "points_a", "points_b", "pairs", "residuals", "probabilities"):
        assert fields[name] == getattr(result, name).tolist()
    assert (fields["verdict"], fields["a"]["path"]) == ("ambiguous", str(match.a.path))
    assert "in A to B" in fields["direction"]
    assert "centre" in fields["origin"]
    np.testing.assert_array_equal(read_result(path).rivals[0].matrix, np.eye(3))


def test_csv_states_verdict_inputs_map_direction_and_origin(match, tmp_path):
    text = write(match, tmp_path, "csv")[0].read_text()
    for part in ("reliable", str(match.a.path), "0.0 -2.0 90.0 3.0", "in A to B", "centre"):
        assert part in text
    numbers = np.loadtxt(
        [line for line in text.splitlines() if line[0] not in "#x"], delimiter=",", usecols=range(4)
    )
    np.testing.assert_array_equal(numbers[0], [*LIT_A, *LIT_B])


def test_npz_keeps_the_likeliest_partner_of_each_point(match, tmp_path):
    result = result_for(
        pairs=np.array([[2, 0], [2, 5], [0, 1]]), probabilities=np.array([0.5, 0.9, 0.7])
    )
    with np.load(
        write(replace(match, result=result), tmp_path, "npz")[0], allow_pickle=False
    ) as saved:
        assert saved["matches"].tolist() == [1, -1, 5, -1, -1, -1]
        assert saved["match_confidence"].tolist() == [0.7, 0, 0.9, 0, 0, 0]
        np.testing.assert_array_equal(saved["keypoints0"], POINTS_A)
        np.testing.assert_array_equal(saved["matrix"], QUARTER_TURN)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_export_hits_the_same_physical_pixel_under_any_orientation(tmp_path, orientation):
    match = lit_match(tmp_path, ".jpg", (orientation, 9 - orientation))
    stored = np.array([as_stored(match.a), as_stored(match.b)])

    def first_pair(format):
        paths = write(match, tmp_path, format, overwrite=True)
        if format == "imagej":
            return [roifile.roiread(path).coordinates()[0] for path in paths]
        if format == "napari":
            return [table(path)[1][:0:-1] for path in paths]
        if format == "colmap":
            return [np.loadtxt(path, skiprows=1)[0, :2] - 0.5 for path in paths[1:]]
        if format == "hugin":
            return re.search(r"x(\S+) y(\S+) X(\S+) Y(\S+)", paths[0].read_text()).groups()
        if format == "qgis":
            return np.array(table(paths[0])[1], float)[[2, 3, 0, 1]] * [1, -1, 1, -1] - 0.5
        return table(paths[0])[0][2:]

    for format in ("imagej", "napari", "colmap", "hugin", "qgis", "bigwarp"):
        np.testing.assert_allclose(np.array(first_pair(format), float).reshape(2, 2), stored)
    world = np.loadtxt(write(match, tmp_path, "world")[0]).reshape(3, 2).T
    np.testing.assert_allclose(world @ [*stored[0], 1] * [1, -1] - 0.5, stored[1])
    np.testing.assert_allclose(
        brightest(tifffile.imread(write(match, tmp_path, "warped")[0])), LIT_B
    )


@pytest.mark.parametrize(
    ("format", "name"), [("napari", "out.csv"), ("imagej", "out.csv"), ("imagej", "out.roi")]
)
def test_point_layers_open_again_as_tables(match, tmp_path, format, name):
    a, b = (read_source(path).points for path in export(match, tmp_path / name, format))
    np.testing.assert_array_equal([a, b], [match.result.matched_a, match.result.matched_b])


def test_bigwarp_is_in_physical_units(match, tmp_path):
    calibrated = {"imagej": True, "metadata": {"unit": "um"}}
    tifffile.imwrite(
        tmp_path / "a.tif", match.a.plane().pixels, resolution=(6.25, 50), **calibrated
    )
    tifffile.imwrite(
        tmp_path / "b.tif", match.b.plane().pixels, resolution=(300, 300), resolutionunit="inch"
    )
    match = Match(match.result, read_source(tmp_path / "a.tif"), read_source(tmp_path / "b.tif"))
    (path,) = write(match, tmp_path, "bigwarp")
    assert path.read_text().startswith('"Pt-0","true","')
    np.testing.assert_allclose(
        np.array(table(path)[0][2:], float), [11 * 0.16, 26 * 0.02, 38 / 300, 40 / 300]
    )


@pytest.fixture
def german():
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        unavailable("the locale de_DE.UTF-8")
    yield
    locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.usefixtures("german")
def test_a_german_locale_changes_no_file_and_no_digit(tmp_path):
    points = POINTS_A + np.array([5412334.678, 0])
    match = replace(lit_match(tmp_path), result=result_for(points=points))
    texts = [name for name in ANYWHERE if name not in ("imagej", "npz")]
    paths = {
        name: write(match, tmp_path, name, overwrite=True)[0] for name in ("csv", "json", "hugin")
    }
    for path in paths.values():
        assert read_pairs(path).a[0, 0] == 5412345.678
    contents = []
    for setting in ("de_DE.UTF-8", "C"):
        locale.setlocale(locale.LC_NUMERIC, setting)
        contents.append(
            [p.read_bytes() for n in texts for p in write(match, tmp_path, n, overwrite=True)]
        )
    assert contents[0] == contents[1]


def test_a_path_with_spaces_and_other_scripts_opens_saves_reopens_and_exports(tmp_path):
    (folder := tmp_path / "Køb 星").mkdir()
    match = lit_match(folder)
    a = open_input(match.a.path.rename(folder / "å 1.png"))
    project = Project(a, open_input(match.b.path)).with_found(match.result)
    save_project(project, folder / "å.tiepoint")
    match = load_project(folder / "å.tiepoint").as_match()
    for name in set(ANYWHERE) - {"colmap"}:
        assert all(path.stat().st_size for path in write(match, folder, name, overwrite=True))
    assert 'n"å 1.png"' in (folder / "out.pto").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="without spaces"):
        write(match, folder, "colmap")


def test_three_16_bit_channels_are_warped_whole(match, tmp_path):
    channels = match.a.plane().pixels * np.array([100, 200, 257], np.uint16)[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    tiepoint.export(match.result, tmp_path / "a.tif", match.b.path, tmp_path / "warped.tif")
    warped = tifffile.imread(tmp_path / "warped.tif")
    assert (warped.dtype, warped.shape) == (np.uint16, (3, 184, 104))
    assert warped[:, LIT_B[1], LIT_B[0]].tolist() == [25500, 51000, 65535]
    array = tiepoint.warp(match.result, tmp_path / "a.tif", match.b.path)
    np.testing.assert_array_equal(array, np.moveaxis(warped, 0, 2), strict=True)
    with pytest.raises(InputError, match="cannot hold the image's uint16 pixels"):
        tiepoint.export(match.result, tmp_path / "a.tif", match.b.path, tmp_path / "warped.jpg")


def test_a_thousandfold_scale_is_refused_before_anything_is_allocated(match, tmp_path):
    result = result_for(np.diag([1000.0, 1000, 1]))
    with pytest.raises(InputError, match="scales the image by 1000"):
        write(replace(match, result=result), tmp_path, "warped")
    with pytest.raises(InputError, match="over the limit"):
        write(Match(result, match.a, PointTable(result.points_b)), tmp_path, "warped")


def test_names_stay_text_in_a_spreadsheet_and_a_report(match, tmp_path):
    names = ("=1+1", "<b>", "@x", "+1", "<script>", "-2")
    listed = ControlPoints(POINTS_A, match.result.points_b, np.ones(6, bool), names)
    a = replace(match.a, path=tmp_path / "<i>,=2+2;=3\n=4.png")
    match = replace(match, a=a, listed=listed)
    for format in ("csv", "bigwarp"):
        cells = re.split(r'[,;\n]"?', write(match, tmp_path, format, overwrite=True)[0].read_text())
        assert "'=1+1" in [cell.strip('"') for cell in cells]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    page = write(match, tmp_path, "html")[0].read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert not re.search("<b>|<i>|<script", page)


@pytest.mark.parametrize("tables", [False, True])
def test_the_report_needs_no_other_file(match, tmp_path, tables):
    if tables:
        match = Match(match.result, PointTable(POINTS_A), PointTable(match.result.points_b))
    page = write(match, tmp_path, "html")[0].read_text(encoding="utf-8")
    assert re.findall(r'(?:href|src)="([^,"]*)', page) == ["data:image/jpeg;base64"] * 3
    for part in ("Reliable", "turn 90°", "Overlay", "Residuals", "All pairs"):
        assert part in page


@pytest.mark.parametrize("format", ANYWHERE)
def test_a_doubtful_map_never_leaves_looking_trustworthy(match, tmp_path, format):
    match = replace(match, result=result_for(verdict=Verdict.AMBIGUOUS))
    if FORMATS[format].states_verdict:
        content = write(match, tmp_path, format)[0].read_bytes()
        assert b"ambiguous" in content.replace(b"\0", b"")
    else:
        with pytest.raises(DoubtfulResult, match="ambiguous"):
            write(match, tmp_path, format)
        assert write(match, tmp_path, format, doubtful=True)


@pytest.mark.parametrize("format", FORMATS)
def test_no_match_is_written_as_such_or_refused_with_the_reason(match, tmp_path, format):
    match = replace(match, result=replace(match.result, transform=None, **NOTHING))
    if format in ("csv", "allrows", "json", "html", "npz"):
        assert b"no-match" in write(match, tmp_path, format)[0].read_bytes().replace(b"\0", b"")
    else:
        with pytest.raises(InputError, match="Nothing agrees") as raised:
            write(match, tmp_path, format, doubtful=True)
        assert not isinstance(raised.value, DoubtfulResult)


@pytest.mark.parametrize("format", ["world", "itk"])
def test_an_affine_format_refuses_a_homography_and_nothing_else_is_written(match, tmp_path, format):
    match = replace(match, result=result_for(QUARTER_TURN + np.diag([1e-3], -2)))
    with pytest.raises(InputError, match="homography"):
        export_all(match, [(tmp_path / "out.json", None), (tmp_path / "out.txt", format)])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "b.png"]


def test_neither_an_image_nor_the_references_world_file_is_replaced(match, tmp_path):
    (tmp_path / "b.pgw").write_text("1 0 0 -1 0 0")
    for name in ("a.png", "b.png", "b.pgw"):
        with pytest.raises(InputError, match="is an input"):
            export(match, tmp_path / name, overwrite=True)


def test_qgis_points_follow_a_world_file_that_was_just_exported(match, tmp_path):
    export(match, tmp_path / "a.pgw")
    row = np.array(table(write(match, tmp_path, "qgis")[0])[1], float)
    np.testing.assert_allclose(row[2:4], row[:2])


def test_a_world_file_that_would_be_ignored_is_refused(match, tmp_path):
    export(replace(match, b=match.b.placed(world=np.eye(3))), tmp_path / "placed.tif")
    with pytest.raises(InputError, match="map coordinates of its own"):
        export(replace(match, a=read_source(tmp_path / "placed.tif")), tmp_path / "placed.tfw")


def test_an_unknown_suffix_lists_the_formats(match, tmp_path):
    with pytest.raises(InputError, match=r"out\.xyz.*csv, json"):
        export(match, tmp_path / "out.xyz")


@pytest.mark.parametrize(
    ("name", "stage"),
    [("w.tif", "Warping"), ("w.tif", "w.tif"), ("w.fits", "w.fits"), ("pairs.csv", "pairs.csv")],
)
def test_a_cancelled_export_stops_and_leaves_the_old_file(tmp_path, name, stage):
    def stop(reached):
        if reached == stage:
            raise Cancelled

    match = lit_match(tmp_path)
    (tmp_path / name).write_text("old")
    with pytest.raises(Cancelled):
        export(match, tmp_path / name, overwrite=True, progress=stop)
    assert {path.name for path in tmp_path.iterdir()} == {"a.png", "b.png", name}
    assert (tmp_path / name).read_text() == "old"
