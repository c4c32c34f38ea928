"""Map and sky coordinates in the window, judged by GDAL and astropy."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from matches import run
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from star_fields import catalogue, frame, pixel_errors, true_wcs, write_catalogue
from terrain import UTM, beacon_error, gdal_transform, geotiff, scan, scan_to_ground

from tiepoint.gui.panels.pair_model import Column
from tiepoint.project.storage import load_project, save_project

FIVE = np.array([(20, 30), (320, 15), (300, 325), (12, 310), (150, 170.0)])


def choose_system(app, text):
    assert not app.dialog.go.isEnabled() or app.dialog.field.text()
    app.dialog.field.setText(text)
    app.push(app.dialog.go)
    app.settle()


def write_from_strip(app, format, path):
    app.push(app.window.location.writes[format])
    app.give_file(path)
    app.settle()
    return path


def reopened(app, path):
    save_project(app.project, path)
    return load_project(path)


@pytest.fixture
def georeferencing(app, tmp_path):
    app.open(scan(tmp_path / "scan.png"))
    app.push(app.window.verdict.offers["georeference"])
    choose_system(app, f"{UTM} – WGS 84 / UTM zone 33N")
    return app


def test_clicks_and_pasted_coordinates_give_a_geotiff(georeferencing, tmp_path):
    app = georeferencing
    app.workspace.change_look(snapping=False)
    assert "UTM zone 33N (EPSG:32633), m" in app.window.stage.headers["b"].name.toolTip()
    assert not any(app.workspace.actions[name].isEnabled() for name in ("match", "swap"))
    for count, at in enumerate(FIVE):
        app.click_point("a", at)
        if not count:
            QTest.keyClicks(app.dialog.fields[0], "east")
            app.press("Return")
            assert "must be a number in m" in app.dialog.trouble.text()
            app.dialog.fields[0].selectAll()
        QGuiApplication.clipboard().setText("{:.3f}, {:.3f}".format(*scan_to_ground(at)))
        app.dialog.fields[0].paste()
        app.press("Return")
        app.settle()
    assert (app.verdict, len(app.project.pairs)) == ("Reliable", 5)
    assert "mirrored" not in app.window.verdict.summary.text()
    assert "Pixel 7.004 m" in app.window.location.text.text()
    top, bottom = (app.pair_place("b", row)[1] for row in (1, 3))
    assert top < bottom
    assert (app.table.pairs.title(Column.BY), app.table.pairs.text(0, Column.BY)) == (
        "Northing",
        f"{scan_to_ground(FIVE[0])[1]:.2f}",
    )
    assert beacon_error(write_from_strip(app, "warped", tmp_path / "out.tif")) < 0.1
    again = reopened(app, tmp_path / "work.tiepoint")
    np.testing.assert_allclose(again.result.matrix, app.project.result.matrix)
    assert (again.b.system.text, again.result.verdict) == (UTM, "reliable")

    app.type_in_cell(2, Column.BX, "509000")
    app.settle()
    assert app.verdict == "Unverified"


def test_imported_points_are_converted_with_their_system(georeferencing, tmp_path):
    app, ground = georeferencing, scan_to_ground(FIVE)
    rows = np.hstack([FIVE, ground])
    np.savetxt(tmp_path / "p.csv", rows, delimiter=",", header="x,y,easting,northing", comments="")
    app.push(app.window.verdict.offers["import_pairs"])
    app.give_file(tmp_path / "p.csv")
    app.settle()
    app.push(app.window.location.systems["b"])
    choose_system(app, "4326")
    app.answer("Convert")
    app.settle()
    degrees = gdal_transform(ground, "-s_srs", UTM, "-t_srs", "EPSG:4326")
    assert app.table.pairs.text(0, Column.BX) == f"{degrees[0, 0]:.7f}°"
    assert beacon_error(write_from_strip(app, "placed", tmp_path / "out.tif")) < 0.1
    app.choose("undo")
    assert app.project.b.system.text == UTM


def test_a_stated_system_gives_the_offset_and_the_offer_to_correct_it(app, tmp_path):
    placed = geotiff(tmp_path / "a.tif", (3304, 3297), (220, 220), error=(720, -540))
    run("gdal_translate", "-co", "WORLDFILE=YES", placed, a := tmp_path / "a.png")
    a.with_name("a.png.aux.xml").unlink()
    b = geotiff(tmp_path / "b.tif", (3000, 3000), (300, 300))
    run("gdalwarp", "-r", "cubic", "-t_srs", "EPSG:3035", b, b := tmp_path / "europe.tif")
    app.open(a, b)
    assert "A has map coordinates, but no coordinate system" in app.window.location.text.text()
    app.push(app.window.location.systems["a"])
    choose_system(app, UTM)
    assert "Offset 900.0 m: A belongs 720.0 m west" in app.window.location.text.text()
    app.document.edit("", app.project.with_settings(model="translation").without([0]))
    app.settle()
    assert (app.verdict, app.project.result.model) == ("Reliable", "translation")
    assert app.window.location.writes["placed"].text() == "Correct A’s Georeferencing…"
    assert beacon_error(write_from_strip(app, "placed", tmp_path / "out.tif")) < 0.1
    again = reopened(app, tmp_path / "work.tiepoint")
    assert again.a.system.text == UTM
    np.testing.assert_allclose(again.result.transform(FIVE), app.project.result.transform(FIVE))


def test_a_catalogue_is_drawn_north_up_and_solves_the_image(app, tmp_path):
    size = 400, 300
    wcs = true_wcs(0.01, 70, size, turn=0)
    stars = catalogue(wcs, size, 300)
    fits.writeto(a := tmp_path / "a.fits", frame(wcs, size, stars))
    app.open(a, write_catalogue(tmp_path / "stars.csv", stars))
    assert "ICRS, degrees" in app.window.stage.headers["b"].name.toolTip()
    assert "″ RMS" in app.window.verdict.summary.text()
    assert "mirrored" not in app.window.verdict.summary.text()
    centre, north, east = app.place(
        "b", app.project.b.place.points([(0, 70), (0, 70.01), (0.03, 70)])
    )
    assert (north[1] < centre[1], east[0] < centre[0]) == (True, True)
    app.hover(app.views["b"], north)
    assert "Dec +70:00:36" in app.window.status.readout.text()
    solved = write_from_strip(app, "placed", tmp_path / "solved.fits")
    assert pixel_errors(WCS(fits.getheader(solved), fix=False), wcs, size).max() < 0.1
    again = reopened(app, tmp_path / "work.tiepoint")
    np.testing.assert_array_equal(again.b.source.points, app.project.b.source.points)


def test_plain_images_get_no_talk_of_coordinates(matched):
    assert not matched.window.location.isVisible()
    assert not any(matched.workspace.actions[f"system_{side}"].isVisible() for side in "ab")


def test_a_stays_zoomed_in_while_control_points_are_added(georeferencing):
    app, box = georeferencing, georeferencing.views["a"].box
    app.scroll(app.views["a"], app.place("a", FIVE[4]), 6)
    before = box.viewRange()
    for at in FIVE[4] + np.array([(0, 0), (20, 0), (0, 20)]):
        app.click_point("a", at)
        for field, value in zip(app.dialog.fields, scan_to_ground(at), strict=True):
            field.setText(f"{value:.2f}")
        app.push(app.dialog.go)
        app.settle()
    assert (len(app.project.pairs), box.viewRange()) == (3, before)


def test_metres_that_are_stated_to_be_degrees_raise_no_error(app, tmp_path):
    app.open(*(geotiff(tmp_path / f"{name}.tif", (3000, 3000), (200, 200)) for name in "ab"))
    for side in "ab":
        app.choose(f"system_{side}")
        choose_system(app, "4326")
        app.hover(app.views[side], (200, 200))
        assert (app.project.opened(side).steps, app.verdict, app.notice) == (None, "Reliable", "")


def test_a_control_point_is_not_asked_for_once_other_work_has_opened(georeferencing, town):
    georeferencing.click_point("a", FIVE[0])
    assert georeferencing.dialog
    georeferencing.begin(town.matched)
    assert georeferencing.dialog is None
