import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from tiepoint import InputError
from tiepoint.algorithms.choices import Model
from tiepoint.project.inputs import open_input
from tiepoint.project.long_json import json_pieces
from tiepoint.project.regions import Region
from tiepoint.project.reopening import InputDiffers, Remedy, Trouble
from tiepoint.project.running import find
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project

VERSION_1 = Path(__file__).parent / "version-1"
numbers = st.floats(-1e9, 1e9)
points = st.tuples(numbers, numbers)


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "Køb 星") / "sample.tiepoint"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return shutil.copytree(VERSION_1, tmp_path_factory.mktemp("projects") / "copy")


def test_the_version_1_sample_opens_whole(saved):
    project = load_project(saved)
    assert (len(project.pairs), project.settings.model) == (12, "affine")
    assert project.pairs.names[2] == "=1+1"
    assert np.flatnonzero(~project.pairs.enabled).tolist() == [0]
    assert np.flatnonzero(project.pairs.by_hand).tolist() == [11]
    assert (len(project.rejected), len(project.found.pairs)) == (1, 12)
    assert [(region.side, region.ignore) for region in project.regions] == [("b", True)]
    assert project.result.verdict == "reliable"
    assert project.result.linear == pytest.approx(np.array([[0, -2], [1.5, 0]]), abs=0.01)


def holds(newer, older):
    if isinstance(older, dict):
        return all(holds(newer[key], value) for key, value in older.items() if key != "version")
    if isinstance(older, list):
        return len(newer) == len(older) and all(map(holds, newer, older))
    return newer == older


def test_saving_what_was_loaded_loses_nothing(saved):
    version_1 = json.loads(saved.read_bytes())
    save_project(load_project(saved), saved)
    current = json.loads(saved.read_bytes())
    assert holds(current, version_1)
    save_project(load_project(saved), saved)
    assert json.loads(saved.read_bytes()) == current


@given(st.lists(st.tuples(points, points, st.booleans(), st.text()), max_size=6), st.booleans())
def test_any_edits_come_back_exactly(scratch, edits, ignore):
    project = Project(open_input(scratch / "a.csv"), open_input(scratch / "b.csv"))
    project = project.with_settings(model=Model.RIGID)
    for row, (a, b, enabled, name) in enumerate(edits):
        project = project.with_pair(a, b).with_enabled([row], enabled).with_name(row, name)
    project = project.with_regions((Region("a", project.pairs.a, ignore),))
    save_project(project, scratch / "edits.tiepoint")
    loaded = load_project(scratch / "edits.tiepoint")
    for name, column in vars(project.pairs).items():
        assert getattr(loaded.pairs, name).tolist() == column.tolist()
    assert loaded.regions[0].outline.tolist() == project.pairs.a.tolist()
    assert (loaded.settings, loaded.regions[0].ignore) == (project.settings, ignore)


@given(st.data())
def test_a_damaged_file_opens_or_is_refused_by_name(scratch, data):
    content = json.loads((scratch / "sample.tiepoint").read_bytes())
    holder, key = content, data.draw(st.sampled_from(list(content)))
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.booleans()):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else [0, -1]))
    holder[key] = data.draw(st.none() | st.integers() | st.text() | st.lists(st.integers()))
    (scratch / "damaged.tiepoint").write_text(json.dumps(content))
    try:
        outcome = str(load_project(scratch / "damaged.tiepoint").pairs.positions.shape)
    except InputError as error:
        outcome = str(error)
    assert outcome == "(12, 4)" or ".tiepoint" in outcome or ".csv" in outcome or "there" in outcome


def test_a_newer_version_is_refused(saved):
    saved.write_text('{"format": "tiepoint-project", "version": 3}')
    with pytest.raises(InputError, match=r"sample\.tiepoint was saved by a newer Tiepoint"):
        load_project(saved)


def trouble_with(path, **remedies):
    with pytest.raises(InputDiffers) as caught:
        load_project(path, remedies)
    return caught.value.side, caught.value.trouble


def test_a_moved_input_is_noticed_and_can_be_located(saved):
    moved = (saved.parent / "b.csv").rename(saved.parent.parent / "elsewhere.csv")
    assert trouble_with(saved) == ("b", Trouble.MISSING)
    save_project(load_project(saved, {"b": Remedy(moved)}), saved)
    assert json.loads(saved.read_bytes())["b"]["path"] == "../elsewhere.csv"


def test_a_changed_input_is_noticed(saved):
    with (saved.parent / "a.csv").open("a") as table:
        table.write("1,2\n")
    assert trouble_with(saved) == ("a", Trouble.CONTENTS)


def test_locating_the_wrong_file_is_noticed(saved):
    assert trouble_with(saved, b=Remedy(saved.parent / "a.csv")) == ("b", Trouble.CONTENTS)


def write_image(path, microns):
    calibration = {"resolution": (1 / microns,) * 2, "metadata": {"unit": "um"}}
    tifffile.imwrite(path, np.eye(8, dtype=np.uint8), imagej=True, **calibration)


@pytest.fixture
def placed(tmp_path):
    """A project of two calibrated images, with a world file and a coordinate system for B."""
    for name in ("a.tif", "b.tif"):
        write_image(tmp_path / name, 0.5)
    (tmp_path / "b.tfw").write_text("0.3 0 0 -0.3 500000.1 4100000.7")
    (tmp_path / "b.prj").write_text('PROJCS["Local"]')
    project = Project(open_input(tmp_path / "a.tif"), open_input(tmp_path / "b.tif"))
    save_project(project, tmp_path / "work.tiepoint")
    return tmp_path / "work.tiepoint"


@pytest.mark.parametrize(
    ("name", "text"), [("b.tfw", None), ("b.tfw", "1 0 0 -1 7 7"), ("b.prj", None)]
)
def test_a_lost_or_changed_georeference_is_noticed_and_can_be_kept(placed, name, text):
    def georeference(**remedies):
        image = load_project(placed, remedies).b.source
        return np.asarray(image.world).tolist(), image.crs

    before, sidecar = georeference(), placed.with_name(name)
    sidecar.write_text(text) if text else sidecar.unlink()
    assert trouble_with(placed) == ("b", Trouble.CALIBRATION)
    assert georeference(b=Remedy(saved_calibration=True)) == before
    assert georeference(b=Remedy(saved_calibration=False)) != before


def test_a_world_file_exported_for_a_raises_no_question(placed):
    placed.with_name("a.tfw").write_text("1 0 0 -1 7 7")
    assert load_project(placed).a.world[0, 2] == 7


def test_a_changed_pixel_size_is_noticed_and_can_be_kept(placed):
    write_image(placed.with_name("a.tif"), 2)
    assert trouble_with(placed, a=Remedy(any_contents=True)) == ("a", Trouble.CALIBRATION)
    kept = load_project(placed, {"a": Remedy(any_contents=True, saved_calibration=True)})
    assert kept.a.source.pixel_size == (0.5, 0.5)


def test_a_project_never_replaces_its_input(saved):
    with pytest.raises(InputError, match="is an input"):
        save_project(load_project(saved), saved.parent / "a.csv")


@pytest.mark.parametrize("count", [0, 1, 4096, 9000])
def test_json_written_in_pieces_is_whole(count):
    rows = np.arange(2.0 * count).reshape(-1, 2)
    content = {"deep": {"rows": rows, "none": {}}, '"': [np.array([np.nan])]}
    expected = {"deep": {"rows": rows.tolist(), "none": {}}, '"': [[None]]}
    assert json.loads(b"".join(json_pieces(content))) == expected


def test_an_older_project_keeps_its_catalogues_flat(tmp_path):
    points = np.random.default_rng(0).uniform(10, 12, (40, 2))
    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    for table, rows in (a, points), (b, points + 1):
        np.savetxt(table, rows, delimiter=",", header="ra,dec", comments="")
    project = Project(*(open_input(path, crs="none") for path in (a, b)))
    save_project(project.with_found(find(project)), path := tmp_path / "old.tiepoint")
    fields = json.loads(path.read_text())
    del fields["a"]["crs"], fields["b"]["crs"]
    path.write_text(json.dumps(fields))
    old = load_project(path)
    np.testing.assert_allclose(old.transform(old.a.source.points), old.b.source.points)
