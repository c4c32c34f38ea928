"""The field reaches every place that a map goes to."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

import tiepoint
from tiepoint.algorithms.choices import Model
from tiepoint.cli import main
from tiepoint.formats.matchfiles.json import read_result
from tiepoint.project.examples import open_example
from tiepoint.project.running import find
from tiepoint.project.storage import load_project, save_project
from tiepoint.resources.examples import EXAMPLES

SCENE = EXAMPLES["tissue"].draw()
IN_A = np.mgrid[280:681:50, 200:521:40].reshape(2, -1).T.astype(float)
IN_B = SCENE.in_b(IN_A)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    opened = open_example(EXAMPLES["tissue"], tmp_path_factory.mktemp("tissue"))
    return opened.with_found(find(opened))


def miss(found, wanted):
    return np.sqrt(np.square(found - wanted).sum(1).mean())


def coordinates():
    """An image whose pixels hold their own x and y, and so tell where a warp took them from."""
    return np.indices(SCENE.a.shape[:2], np.float32)[::-1]


def sampled(image, at):
    places = at[None].astype(np.float32)
    return np.column_stack([cv2.remap(each, places, None, cv2.INTER_LINEAR)[0] for each in image])


def test_warp_follows_the_field(project):
    image = np.dstack([*coordinates(), coordinates()[0]])
    warped = np.moveaxis(tiepoint.warp(project.result, image, SCENE.b), 2, 0)[:2]
    assert miss(sampled(warped, IN_B), IN_A) < 0.5 < 5 < miss(project.transform.flat(IN_A), IN_B)
    assert miss(sampled(warped, project.transform(IN_A)), IN_A) < 0.03


@pytest.mark.parametrize("name", ["map.json", "work.tiepoint"])
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("inverse", [False, True])
def test_a_saved_map_takes_images_and_tables_both_ways(project, tmp_path, name, swapped, inverse):
    project = project.swapped() if swapped else project
    if name == "map.json":
        tiepoint.export(project.result, project.a.path, project.b.path, tmp_path / name)
    else:
        project = project.without([0])
        save_project(project, tmp_path / name)
    start, end = (IN_A, IN_B) if swapped == inverse else (IN_B, IN_A)
    np.save(tmp_path / "points.npy", start)
    tifffile.imwrite(tmp_path / "image.tif", coordinates(), photometric="minisblack")
    inputs = [tmp_path / "points.npy", tmp_path / "image.tif"]
    table, image = tiepoint.apply_map(tmp_path / name, inputs, tmp_path / "out", inverse=inverse)
    transform = project.map_from("b" if inverse else "a")
    np.testing.assert_allclose(np.load(table), transform(start), atol=1e-6)
    assert miss(np.load(table), end) < 0.5
    assert miss(sampled(tifffile.imread(image), transform(start)), start) < 0.03


def test_an_edited_project_reopens_with_its_map_and_stiffness(project, tmp_path):
    edited = project.with_moved(5, "b", project.pairs.b[5] + 9).with_enabled([2], False)
    edited = edited.with_settings(stiffness=1.5)
    save_project(edited, tmp_path / "work.tiepoint")
    back = load_project(tmp_path / "work.tiepoint")
    assert (back.settings.stiffness, back.result.model) == (1.5, "elastic")
    np.testing.assert_allclose(back.residuals, edited.residuals, atol=1e-6)
    np.testing.assert_array_equal(back.residuals[back.enabled_rows], back.result.residuals)
    assert miss(back.swapped().transform(back.transform(IN_A)), IN_A) < 0.01


def test_a_version_1_project_is_flat_and_can_become_elastic(tmp_path):
    old = load_project(Path(__file__).parent / "version-1" / "sample.tiepoint")
    assert old.settings.stiffness == 1
    assert old.result.model != "elastic"
    elastic = old.with_settings(model=Model.ELASTIC)
    save_project(elastic, tmp_path / "new.tiepoint")
    back = load_project(tmp_path / "new.tiepoint")
    assert back.result.model == "elastic"
    np.testing.assert_allclose(back.transform(old.pairs.a), elastic.transform(old.pairs.a))


def test_stiffness_is_the_same_on_the_command_line_and_in_python(project, capsys):
    paths = project.a.path, project.b.path
    assert main(["match", *map(str, paths), "--stiffness", "4", "--json"]) == 0
    stiff = tiepoint.match(*paths, stiffness=4)
    assert json.loads(capsys.readouterr().out)["rms"] == pytest.approx(stiff.rms)
    assert stiff.rms > 1.5 * project.result.rms
    assert main(["match", *map(str, paths), "--stiffness", "0"]) == 2
    assert "between 0.1 and 10" in capsys.readouterr().err


def test_a_batch_aligns_tracks_and_resumes_bent_frames(project, tmp_path):
    frame = tmp_path / "frame.tif"
    pixels = np.dstack(coordinates()).astype(float)
    places = SCENE.in_b(pixels).astype(np.float32)
    tifffile.imwrite(frame, cv2.remap(SCENE.b, places, None, cv2.INTER_CUBIC))

    def batch(**options):
        asked = {"aligned": True, "tracks": True, "formats": ["displacement"], "workers": 1}
        return tiepoint.match_batch(project.b.path, [frame], tmp_path / "out", **asked | options)

    (row,) = batch(stiffness=1.2).rows
    assert (row.verdict, row.model, row.note) == ("reliable", "elastic", "")
    assert miss(read_result(row.result).transform(IN_A), IN_B) < 0.5
    aligned = tifffile.imread(tmp_path / "out" / "aligned" / "frame.tif")
    assert np.abs(aligned.astype(int) - SCENE.b)[200:500, 300:700].mean() < 2
    tracks = np.loadtxt(tmp_path / "out" / "tracks.csv", delimiter=",", skiprows=1)
    assert len(tracks) > 100
    assert np.median(np.linalg.norm(SCENE.in_b(tracks[:, 2:]) - tracks[:, :2], axis=1)) < 0.3
    assert batch(stiffness=1.2).resumed == 1
    with pytest.raises(tiepoint.InputError, match="other settings"):
        batch()


def test_the_command_prints_the_error_that_the_window_shows(project, capsys):
    assert main(["match", str(project.a.path), str(project.b.path)]) == 0
    assert f"error    {project.expected_error:.2g} px expected" in capsys.readouterr().out
