import numpy as np
import tifffile
from drifting import drifting_stack, texture
from matches import result_for
from pylibCZIrw import czi

from tiepoint import export
from tiepoint.gui.batch.dialog import BatchDialog


def test_a_stack_is_stabilized_and_its_blank_frame_named(app, tmp_path):
    frames = drifting_stack(texture, 160, 4)[0]
    frames[2] = 0
    tifffile.imwrite(tmp_path / "film.tif", frames, imagej=True, metadata={"axes": "TYX"})
    (tmp_path / "film-stabilized.tif").write_text("mine")
    app.choose("stabilize")
    dialog = app.dialog
    assert not dialog.start.isEnabled()
    dialog.stack.show_path(tmp_path / "film.tif")
    app.select_option(dialog.reference, "Frame number")
    dialog.number.setValue(2)
    dialog.channel.setText("1")
    app.push(dialog.start)
    app.settle()
    app.answer("Replace")
    app.settle()
    assert "Frame 3 is left unmoved" in dialog.status.toPlainText()
    assert sorted(dialog.plot.series["x"].xData) == [1, 2, 4]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "film-stabilized.tif")[1], frames[1])


def test_a_batch_merges_its_rounds(app, tmp_path):
    paths = [tmp_path / f"round{number}.tif" for number in (1, 2)]
    for path, frame in zip(paths, drifting_stack(texture, 160, 2)[0], strict=True):
        tifffile.imwrite(path, frame)
    app.choose("batch")
    dialog = app.window.findChild(BatchDialog)
    dialog.form.reference.show_path(paths[0])
    dialog.form.files.extend(paths[1:])
    dialog.form.folder.show_path(tmp_path / "out")
    dialog.form.merged.click()
    app.push(dialog.start)
    app.settle()
    assert "Merged 2 channels" in dialog.status.text()
    assert tifffile.imread(tmp_path / "out" / "merged.ome.tif").shape == (2, 160, 160)


def test_a_scene_is_chosen_for_stabilizing_and_for_applying_a_map(app, tmp_path):
    frames = drifting_stack(texture, 160, 2)[0]
    with czi.create_czi(str(path := tmp_path / "two.czi")) as file:
        for scene, time in np.ndindex(2, 2):
            file.write(frames[time, ..., None] * scene, (200 * scene, 0), {"T": time}, scene=scene)
    app.choose("stabilize")
    app.dialog.stack.show_path(path)
    for scene, outcome in ("", "holds 2 separate images"), ("2", "Placed 2 of 2"):
        app.dialog.scene.setText(scene)
        app.push(app.dialog.start)
        app.settle()
        assert outcome in app.dialog.status.toPlainText()
    app.dialog.reject()
    export(result_for(np.eye(3)), frames[0], frames[0], tmp_path / "map.json")
    app.choose("apply_map")
    app.dialog.map.show_path(tmp_path / "map.json")
    app.dialog.files.extend([path])
    app.dialog.folder.show_path(tmp_path)
    app.dialog.scene.setText("2")
    app.push(app.dialog.go)
    app.settle()
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "two-mapped.ome.tif"), frames)
