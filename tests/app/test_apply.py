import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from matches import LIT_A, LIT_B, POINTS_A, SIZE_A, brightest, lit, lit_match, result_for, save

from tiepoint import InputError, apply_map, read_source
from tiepoint.algorithms.choices import Verdict
from tiepoint.cli import main
from tiepoint.formats.exports import export
from tiepoint.formats.records import Match, PointTable
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.project.storage import save_project
from tiepoint.resources.examples import scenes


@pytest.fixture
def match(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    match = lit_match(tmp_path)
    export(match, "map.json")
    return match


def test_images_and_tables_go_into_a_folder_without_colliding(match, tmp_path, capsys):
    (tmp_path / "other").mkdir()
    save(tmp_path / "other" / "a.png", lit(SIZE_A, LIT_A) // 2)
    (tmp_path / "cells.csv").write_text("name;y;x;area\n=A1;26;11;2,5\nlost;;;-3\n")
    assert main(["apply", "map.json", "a.png", "other", "cells.csv", "-o", "out"]) == 0
    first, second, table = capsys.readouterr().out.splitlines()
    assert [tifffile.imread(path)[LIT_B[::-1]] for path in (first, second)] == [255, 127]
    assert (tmp_path / table).read_text() == "name;y;x;area\n'=A1;40,0;38,0;2,5\nlost;;;-3\n"


def test_the_inverse_takes_b_to_a(match):
    (path,) = apply_map("map.json", "b.png", "back.png", inverse=True, nearest=True)
    assert read_source(path).size == SIZE_A
    np.testing.assert_array_equal(brightest(read_source(path).pixels), LIT_A)


def test_a_project_serves_as_a_map(match, tmp_path):
    project = Project(open_input(match.a.path), open_input(match.b.path)).with_found(match.result)
    save_project(project, tmp_path / "work.tiepoint")
    (path,) = apply_map("work.tiepoint", "a.png", "out.fits")
    np.testing.assert_allclose(brightest(read_source(path).pixels), LIT_B)


@pytest.mark.parametrize(
    "text", ["# 1 X_IMAGE\n# 2 Y_IMAGE\n12 27\n", " ,Area,X,Y\n1,9,11.5,26.5\n", "11 26\n"]
)
def test_a_table_keeps_its_tools_origin(match, tmp_path, text):
    (tmp_path / "in.txt").write_text(text)
    (path,) = apply_map("map.json", "in.txt", "out.csv")
    assert read_source(path).points.tolist() == [list(LIT_B)]


def test_physical_units_are_converted_on_the_way_in_and_named_on_the_way_out(match, tmp_path):
    (tmp_path / "in.csv").write_text("x [nm],y [nm]\n1150,2650\n")
    with pytest.raises(InputError, match=r"a\.png does not state its pixel size"):
        apply_map("map.json", "in.csv", "out.csv")
    calibrated = match.a.placed(pixel_size=(0.1, 0.1), unit="µm")
    converted = PointTable(POINTS_A / 10, unit="µm").in_pixels(calibrated.grid, None)
    for a in (calibrated, converted):
        export(Match(match.result, a, PointTable(POINTS_A, unit="mm")), "map.json", overwrite=True)
        table = read_source(apply_map("map.json", "in.csv", "out.csv", overwrite=True)[0])
        np.testing.assert_allclose(table.points, [LIT_B])
        assert table.unit == "mm"


def test_a_numpy_table_stays_one(match):
    np.save("in.npy", [[5, *LIT_A]])
    (path,) = apply_map("map.json", "in.npy", "out", columns=("2", "3"))
    assert np.load(path).tolist() == [[5, *LIT_B]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            "map.json b.png -o out.tif",
            "104 × 184 pixels, but the map starts from an image of 56 × 40",
        ),
        ("map.json a.png -o b.png --overwrite", "is an input"),
        ("map.json a.png -o old.tif", "already exists"),
        ("a.png a.png -o out.tif", "no saved map"),
        ("doubtful.json a.png -o out.tif", "--doubtful"),
        ("newer.json a.png -o out.tif", "newer Tiepoint"),
        ("map.json wide.csv -o out.csv", "--columns X Y"),
        ("map.json wide.csv -o out.csv --z r", "--z needs"),
    ],
)
def test_what_would_be_wrong_is_refused(match, tmp_path, capsys, arguments, cause):
    export(replace(match, result=result_for(verdict=Verdict.UNVERIFIED)), "doubtful.json")
    (tmp_path / "newer.json").write_text(json.dumps({"verdict": "reliable", "version": 99}))
    (tmp_path / "old.tif").write_text("kept")
    (tmp_path / "wide.csv").write_text("p,q,r\n5,2,3\n1,2,3\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["apply", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("size", "expected"), [((200, 190), (200, 190)), ((120, 40), (120, 158))])
def test_an_image_mapped_to_a_table_keeps_its_size_or_grows_to_hold_it(
    match, tmp_path, size, expected
):
    tables = PointTable(POINTS_A), PointTable(match.result.points_b)
    export(Match(match.result, *tables), "tables.json")
    save(tmp_path / "wide.png", lit(size, LIT_A))
    mapped = read_source(apply_map("tables.json", "wide.png", "out.tif")[0])
    assert mapped.size == expected
    np.testing.assert_allclose(brightest(mapped.pixels), LIT_B)


@pytest.mark.parametrize("name", ["list.fits", "list.cat", "LIST.CAT"])
def test_a_fits_catalogue_goes_into_a_folder_as_a_table(match, name):
    fits.writeto(name, np.rec.fromarrays(np.transpose([LIT_A]), names="x,y"))
    (path,) = apply_map("map.json", name, "out")
    assert path.suffix == ".fits"
    np.testing.assert_allclose(read_source(path).points, [LIT_B])


def test_a_fits_image_goes_into_a_folder_as_one(match):
    fits.writeto("sky.fits", read_source("a.png").pixels[0, ..., 0])
    (path,) = apply_map("map.json", "sky.fits", "out")
    assert path.suffix == ".fits"
    np.testing.assert_allclose(brightest(np.nan_to_num(read_source(path).pixels)), LIT_B)


def test_every_command_takes_the_extent_and_the_resolution(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan = scenes.town().a[:400, :600]
    save(tmp_path / "a.png", scan)
    save(tmp_path / "b.png", cv2.resize(scan[:, 100:], (250, 200), interpolation=cv2.INTER_AREA))
    own = ["--extent", "moving", "--resolution", "moving", "--model", "similarity"]
    assert main(["match", "a.png", "b.png", "-o", "map.json", "--warped", "one.tif", *own]) == 0
    assert main(["apply", "map.json", "a.png", "-o", "two.tif", *own[:4]]) == 0
    assert main(["batch", "b.png", "a.png", "-o", "out", "--aligned", "--workers", "1", *own]) == 0
    for name in ("one.tif", "two.tif", "out/aligned/a.tif"):
        assert read_source(name).size == pytest.approx((600, 400), abs=1)
    with pytest.raises(InputError, match="No extent is called 'all'"):
        apply_map("map.json", "a.png", "three.tif", extent="all")
