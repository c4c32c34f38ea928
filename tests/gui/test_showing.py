"""The room that the images get, and what is said and drawn to make sense of them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from astropy.io import fits

from tiepoint.display.mixing import Mix
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project


@pytest.fixture(scope="module")
def greys(town):
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in town.paths]


def write_calibrated(path, pixels, microns, **metadata):
    resolution = (1 / microns,) * 2
    tifffile.imwrite(
        path, pixels, imagej=True, resolution=resolution, metadata={"unit": "um", **metadata}
    )
    return path


def with_inputs(town, *paths):
    return Project(*map(open_input, paths)).with_found(town.matched.found)


def colourfulness(pixels):
    return np.ptp(pixels, axis=-1)


def test_the_images_get_well_over_half_of_a_laptops_window(matched):
    plots = matched.window.docks.plots.built["Residuals"]
    assert (matched.window.width(), matched.window.height()) == (1366, 740)
    assert sum(matched.views[side].extent.prod() for side in "ab") > 0.57 * 1366 * 740
    for plot in (plots.offsets, plots.histogram, plots.influence):
        assert plot.advice.isVisible()
        assert plot.advice.text().startswith("Good: ")
        assert plot.box.height() > 60


def test_a_long_caveat_is_seen_whole(matched, town):
    found = replace(town.matched.found, reason="But " + "there is more to say, " * 25)
    matched.begin(town.project.with_found(found))
    reason = matched.window.verdict.reason
    assert reason.height() >= reason.heightForWidth(reason.width()) > 30


@pytest.mark.parametrize("side", [0, 1])
def test_the_error_is_in_the_units_of_whichever_image_has_them(app, town, greys, tmp_path, side):
    paths = list(town.paths)
    paths[side] = write_calibrated(tmp_path / "known.tif", greys[side], 50)
    app.begin(with_inputs(town, *paths))
    strip, pixels = app.window.verdict, app.project.expected_error
    scale = 1 if side else np.sqrt(abs(np.linalg.det(app.project.result.linear)))
    _, figure, unit = strip.error.text().split()
    assert (float(figure), unit) == (pytest.approx(max(pixels, 0.01) * 50 / scale, rel=0.05), "µm")
    assert strip.error_caption.text().endswith(" px")


def test_the_scale_bar_is_as_long_as_it_says(app, town, tmp_path):
    black = write_calibrated(tmp_path / "black.tif", np.zeros((500, 500), np.uint8), 0.5)
    app.begin(Project(open_input(black)))
    view = app.views["a"]
    white = (app.pixels(view)[-9] == 255).all(1).sum()
    assert white == pytest.approx(50 / 0.5 * view.box.zoom, abs=2)


def test_one_key_hides_every_marker(app, town, greys, tmp_path):
    for name, grey in zip("ab", greys, strict=True):
        cv2.imwrite(str(tmp_path / f"{name}.png"), grey)
    app.begin(with_inputs(town, tmp_path / "a.png", tmp_path / "b.png"))
    app.press("N")
    assert colourfulness(app.pixels(app.views["b"])).max() > 100
    app.press("H")
    assert colourfulness(app.pixels(app.views["b"])).max() < 15
    assert app.views["b"].pair_at(app.pair_place("b", app.selection.single)) is None


def test_the_overlay_is_grey_where_only_one_image_is(matched, town):
    matched.press("2", "H")
    corners = np.array([(5, 5), (955, 5), (5, 715), (955, 715)])
    in_a = matched.project.transform.inverse(corners)
    margin = corners[[not matched.project.a.holds(at) for at in in_a]]
    x, y = matched.place("b", margin, "overlay").astype(int).T
    assert len(margin)
    assert not colourfulness(matched.pixels(matched.views["overlay"])[y, x]).any()


def test_spots_on_a_light_image_start_as_colour_on_grey(app, town, greys, tmp_path):
    spots = np.zeros_like(greys[0])
    cv2.circle(spots, (480, 360), 20, 255, -1)
    cv2.imwrite(str(tmp_path / "spots.png"), spots)
    app.begin(with_inputs(town, tmp_path / "spots.png", town.paths[1]))
    app.press("O", "H")
    assert app.workspace.look.value.mix == Mix.COLOUR_ON_GREY
    colour = colourfulness(app.pixels(app.views["overlay"]))
    x, y = app.place("a", (480, 360), "overlay").astype(int)
    assert colour[y, x] > 150
    assert (colour > 20).mean() < 0.01
    app.begin(town.matched)
    assert app.workspace.look.value.mix == Mix.MAGENTA_GREEN


def test_a_composite_shows_each_channel_in_its_colour_and_only_where_there_are_some(
    app, town, tmp_path
):
    stack = np.zeros((2, 100, 100), np.uint16)
    stack[0, 40:60, 10:30], stack[1, 40:60, 70:90] = 4000, 90
    names = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    tifffile.imwrite(tmp_path / "two.ome.tif", stack, metadata=names)
    app.begin(town.project)
    assert not app.workspace.actions["composite"].isVisible()
    app.begin(Project(open_input(tmp_path / "two.ome.tif")))
    app.push(app.window.stage.headers["a"].composite)
    app.settle()
    x, y = app.place("a", [(20, 50), (80, 50)]).astype(int).T
    green, blue = app.pixels(app.views["a"])[y, x]
    assert (green.argmax(), blue.argmax(), green.max(), blue.max()) == (1, 2, 255, 255)


def test_a_faint_star_shows_beside_bright_ones(app, tmp_path):
    y, x = np.indices((400, 400))
    sky = np.random.default_rng(0).normal(1000, 10, x.shape)
    for at, peak in ((100, 50_000), (300, 80)):
        sky += peak * np.exp(-((x - at) ** 2 + (y - 200) ** 2) / 50)
    fits.writeto(tmp_path / "sky.fits", sky.astype(np.float32))
    app.begin(Project(open_input(tmp_path / "sky.fits")))

    def star_over_sky():
        shown = app.pixels(app.views["a"])[..., 0]
        x, y = app.place("a", (300, 199.5)).astype(int)
        return shown[y - 1 : y + 2, x - 1 : x + 2].mean() - np.median(shown)

    assert star_over_sky() > 50
    form = app.window.stage.headers["a"].contrast
    app.choose("contrast_a")
    form.asinh.click()
    form.window().close()
    assert star_over_sky() < 5


@pytest.mark.parametrize("coarse", ["a", "b"])
def test_a_close_up_holds_enough_of_the_coarser_image(app, town, coarse):
    project = town.project
    for at in np.array([(100.0, 100), (800, 150), (400, 600), (700, 500)]):
        project = project.with_pair(*(at / 15 + 200, at)[:: 1 if coarse == "a" else -1])
    app.begin(project)
    app.selection.select([0])
    frame = app.window.docks.selected.patches.frames()[coarse]
    assert frame.size[0] / frame.zoom(coarse, np.zeros(2)) == pytest.approx(48)
