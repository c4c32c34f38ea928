import numpy as np
import pytest
import tifffile

import tiepoint
from tiepoint.algorithms.errors import InputError
from tiepoint.cli import main
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.selection import Selection, select
from tiepoint.formats.sources import read_source
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project
from tiepoint.resources.examples import scenes

STACK = np.random.default_rng(0).integers(0, 255, (3, 4, 2, 20, 30), np.uint8)  # ZTCYX


@pytest.fixture
def path(tmp_path):
    names = {"axes": "ZTCYX", "Channel": {"Name": ["DAPI", "488"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata=names)
    return tmp_path / "a.ome.tif"


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(), STACK[:, 0, 0].max(0)),
        (Selection(channel="488", time=2), STACK[:, 2, 1].max(0)),
        (Selection(channel="dapi", time=3, z="mean"), STACK[:, 3, 0].mean(0)),
        (Selection(time=1, z=2), STACK[2, 1, 0]),
        (Selection(0), STACK[0, 0, 0]),
        (Selection(5, 1), STACK[1, 1, 1]),
        (Selection(5, z="max"), STACK[:, 1, 0].max(0)),
    ],
)
def test_a_plane_is_chosen_by_name_or_by_page(path, selection, expected):
    image, choice = select(read_source(path), selection)
    np.testing.assert_allclose(image.plane(*choice).read(0)[0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        (Selection(channel="GFP"), r"no such channel: it has 2 in all \(DAPI, 488\)"),
        (Selection(time=4), "no such time: it has 4"),
        (Selection(z="sum"), "projections max and mean"),
        (Selection(scene=1), "no scene axis: it has 3 along z and 4 along time"),
        (Selection(1, time=1), "not both"),
    ],
)
def test_a_plane_that_is_not_there_is_refused(path, selection, cause):
    with pytest.raises(InputError, match=cause):
        select(read_source(path), selection)


@pytest.mark.parametrize(("kind", "expected"), [("max", [-2, 9]), ("mean", [-3, 9])])
def test_missing_values_take_no_part_in_a_projection(kind, expected):
    pixels = np.array([[-4, 9], [9, 9], [-2, 9]], np.int16).reshape(3, 1, 2, 1)
    image = Raster.of(pixels, nodata=9, page_axes=(Axis("Z", 3),))
    assert image.plane(0, 0, kind).read(0)[0].tolist() == [expected]


def test_a_plain_imagej_stack_is_no_z_stack(tmp_path):
    fields = {"axes": "ZYX", "hyperstack": False}
    tifffile.imwrite(tmp_path / "a.tif", STACK[:, 0, 0], imagej=True, metadata=fields)
    assert select(read_source(tmp_path / "a.tif"), Selection())[1].projection == ""


def test_a_project_keeps_its_slice_or_projection(path, tmp_path):
    a, b = (open_input(path).showing(each) for each in (Selection(0), Selection(time=1, z="mean")))
    save_project(Project(a, b), tmp_path / "p.tiepoint")
    loaded = load_project(tmp_path / "p.tiepoint")
    assert (loaded.a.choice, loaded.b.choice) == ((0, None, ""), (1, None, "mean"))


def test_a_stack_with_an_empty_first_slice_is_matched(tmp_path, capsys):
    scene, a, b = scenes.town(), str(tmp_path / "a.ome.tif"), str(tmp_path / "b.tif")
    tifffile.imwrite(a, np.stack([0 * scene.a, scene.a])[..., 1], metadata={"axes": "ZYX"})
    tifffile.imwrite(b, scene.b)
    assert main(["match", a, b]) == 0
    assert "maximum projection; --z-a" in capsys.readouterr().err
    assert main(["match", a, b, "--z-a", "1"]) != 0
    assert "blank" in tiepoint.match(a, b, page_a=0).reason
