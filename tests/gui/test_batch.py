import numpy as np
import pytest
import tifffile
from frames import save_frames
from matches import save
from PySide6.QtCore import Qt

from tiepoint.gui.batch.dialog import BatchDialog
from tiepoint.resources.examples import EXAMPLES


@pytest.fixture
def dialog(app, tmp_path):
    """Filled in with a reference, two frames and a broken file."""
    reference, frames = save_frames(tmp_path, 2)
    (tmp_path / "broken.csv").write_text("no numbers")
    app.press("Ctrl+B")
    dialog = app.window.findChild(BatchDialog)
    assert not dialog.start.isEnabled()
    app.push(dialog.form.reference.browse)
    app.give_file(reference)
    dialog.form.files.extend([*frames, tmp_path / "broken.csv"])
    dialog.form.folder.show_path(tmp_path / "out")
    return dialog


def column(dialog, number):
    model = dialog.table.model()
    return [model.index(row, number).data() for row in range(model.rowCount())]


def test_a_batch_runs_and_a_row_opens_with_its_own_result(app, dialog, tmp_path):
    dialog.form.model.setCurrentText("Homography")
    app.push(dialog.start)
    app.settle()
    assert column(dialog, 1) == ["Error", "Reliable", "Reliable"]
    assert "2 reliable, 1 error" in dialog.status.text()
    index = dialog.table.model().index(2, 0)
    app.double_click(dialog.table.viewport(), dialog.table.visualRect(index).center().toTuple())
    app.settle()
    assert not dialog.isVisible()
    app.choose("batch")
    assert dialog.isVisible()
    assert dialog.inspect.isEnabled()
    row = next(row for row in dialog.rows.rows if row.input.name == "frame1.csv")
    assert (app.project.a.path, app.project.settings.model) == (row.input, "homography")
    np.testing.assert_array_equal(app.project.result.matrix, row.matrix)
    dialog.table.sortByColumn(2, Qt.SortOrder.DescendingOrder)
    assert column(dialog, 1)[-1] == "Error"


def test_a_batch_can_be_stopped_and_asks_before_overwriting(app, dialog, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "summary.csv").write_text("mine")
    app.push(dialog.start)
    app.settle()
    assert (tmp_path / "out" / "summary.csv").read_text() == "mine"
    app.answer("Overwrite")
    assert not dialog.form.isEnabled()
    app.push(dialog.stop)
    assert "Stopped" in dialog.status.text()
    assert dialog.start.isEnabled()


def test_a_row_opens_with_its_mask_until_the_regions_are_cleared(app, dialog, tmp_path):
    mask = save(tmp_path / "left.png", np.full((600, 250), 255, np.uint8))
    dialog.form.reference_part.mask_file.show_path(mask)
    app.push(dialog.start)
    app.settle()
    dialog.table.setCurrentIndex(dialog.table.model().index(2, 0))
    told = []
    app.workspace.notices.told.connect(told.append)
    app.push(dialog.inspect)
    app.settle()
    assert "left.png" in told[0]
    for command, right in ("match", 250), ("clear_regions", 500):
        app.choose(command)
        app.settle()
        assert right - 50 < app.project.result.matched_b[:, 0].max() < right


def test_a_channel_is_found_by_name_wherever_each_round_has_it(app, dialog, tmp_path):
    stars, rounds = EXAMPLES["stars"].draw(), [tmp_path / f"round{n}.ome.tif" for n in (1, 2)]
    for path, pixels, order in zip(rounds, (stars.a, stars.b), (1, -1), strict=True):
        names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "blank"][::order]}}
        tifffile.imwrite(path, np.array([pixels, 0 * pixels][::order]), metadata=names)
    form = dialog.form
    form.reference.show_path(rounds[0])
    form.files.extend(rounds[1:])
    form.input_part.channel.setText("DAPI")
    form.reference_part.channel.setText("1")
    app.push(dialog.start)
    app.settle()
    assert next(x.verdict for x in dialog.rows.rows if x.input == rounds[1]) == "reliable"
