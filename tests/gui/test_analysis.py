import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tiepoint.gui.analysis.tools import DenoiseDialog, EmbedDialog, RegressDialog
from tiepoint.resources.simulations import affine_tracks, shuffled_model


@pytest.fixture
def open_tool(app, write_table):
    def open_with(name, kind, **tables):
        app.choose(name)
        dialog = app.window.findChild(kind)
        for letter, values in tables.items():
            app.push(dialog.choosers[letter])
            app.give_file(write_table(f"{letter}.csv", values, header=""))
        app.settle()
        return dialog

    return open_with


def step_down(app, box):
    QTest.keyClick(box, Qt.Key.Key_Down)
    app.settle()


def plotted(chart):
    return {name: len(series.xData) for name, series in chart.series.items()}


def test_regress_plots_and_saves_the_pairing(app, open_tool, tmp_path):
    a, y, rows, _ = shuffled_model(60, 2, 2, sigma=1e-4)
    dialog = open_tool("regress", RegressDialog, A=a, Y=y + 9)
    assert "may need a shift" in dialog.warning.text()
    QTest.keyClick(dialog.shift, Qt.Key.Key_Space)
    app.settle()
    assert not dialog.warning.isVisible()
    curves, _, residuals = dialog.figure.charts
    assert plotted(curves) == {"A": 60, "Y": 60}
    assert plotted(residuals) == {"Clear partner": 60}
    assert residuals.getAxis("bottom").autoSIPrefixScale == 1  # the ticks show true values

    app.push(dialog.save_button)
    app.give_file(tmp_path / "pairs.csv")
    app.settle()
    assert np.array_equal(np.loadtxt(tmp_path / "pairs.csv", delimiter=",", skiprows=1)[:, 1], rows)


def test_a_refusal_replaces_the_last_result(app, open_tool):
    a, y, *_ = shuffled_model(60, 2, 2, sigma=1e-4)
    dialog = open_tool("regress", RegressDialog, A=a, Y=y)
    step_down(app, dialog.method)
    assert "Y.csv (Y): LevSort needs data without noise" in dialog.warning.text()
    assert not dialog.save_button.isEnabled()
    assert not dialog.summary.toPlainText()
    assert not plotted(dialog.figure.charts[0])


def test_denoise_plots_the_spectrum_with_its_threshold(app, open_tool):
    y = np.random.default_rng(1).normal(affine_tracks(200, 5), 0.3)
    dialog = open_tool("denoise", DenoiseDialog, Y=y)
    (chart,) = dialog.figure.charts
    assert plotted(chart) == {"Kept": 2, "Removed": 8, "Threshold": 2}

    QTest.keyClicks(dialog.sigma, "0,5")
    QTest.keyClick(dialog.sigma, Qt.Key.Key_Return)
    app.settle()
    assert chart.series["Threshold"].yData[0] == pytest.approx(0.55 * (200**0.5 + 10**0.5))

    QTest.keyClicks(dialog.sigma, " px")
    QTest.keyClick(dialog.sigma, Qt.Key.Key_Return)
    app.settle()
    assert "“0,5 px” is not a plain number" in dialog.warning.text()


def test_embed_plots_both_tables_with_any_number_of_components(app, open_tool):
    rng = np.random.default_rng(0)
    dialog = open_tool("embed", EmbedDialog, X=rng.normal(size=(70, 4)), Y=rng.normal(size=(90, 4)))
    first, second = dialog.figure.charts
    assert plotted(first) == plotted(second) == {"X": 70, "Y": 90}
    for _ in range(2):
        step_down(app, dialog.components)
    assert dialog.report.found.y.shape == (90, 1)
    assert plotted(first) == {"X": 70, "Y": 90}
    assert not second.isVisible()
    assert "Separation before embedding" in " ".join(dialog.report.summary)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("regress", RegressDialog), ("denoise", DenoiseDialog), ("embed", EmbedDialog)],
)
def test_each_example_works_and_outlasts_closing_the_tool(app, open_tool, name, kind):
    dialog = open_tool(name, kind)
    assert not dialog.run_button.isEnabled()
    app.push(dialog.example_button)
    app.settle()
    dialog.reject()
    assert open_tool(name, kind) is dialog
    assert dialog.save_button.isEnabled()
    assert not dialog.warning.isVisible()


def test_cancel_drops_the_run(app, open_tool):
    dialog = open_tool("regress", RegressDialog)
    QTest.mouseClick(dialog.example_button, Qt.MouseButton.LeftButton)
    assert dialog.run_button.text() == "Cancel"
    dialog.run_button.click()
    app.workspace.jobs.shut_down()
    app.flush()
    assert dialog.report is None
    assert dialog.run_button.text() == "Run"


def show_panel(app):
    panel = app.show_tab("Embedding")
    app.settle()
    return panel


def test_the_panel_is_linked_to_the_selection_and_offers_the_baselines(matched):
    app = matched
    panel = show_panel(app)
    plot, places = panel.plot, panel.plot.places
    assert np.isfinite(places).all()

    row = int(places[1, :, 0].argmin())
    app.click(plot.viewport(), app.plot_place(plot, places[1, row]))
    assert app.selected == [row]
    app.selection.select([5])
    app.flush()
    assert np.transpose(plot.selected.getData()) == pytest.approx(places[:, 5])

    step_down(app, panel.method)
    assert panel.method.currentText() == "Joint PCA"
    assert not np.allclose(plot.places, places)


def test_the_panel_computes_only_while_it_is_shown(matched):
    app = matched
    assert "Embedding" not in app.window.docks.plots.built
    panel = show_panel(app)
    before, count = panel.plot.embedded, len(app.project.pairs)
    app.show_tab("Residuals")
    app.selection.select([0])
    app.choose("delete_pairs")
    app.settle()
    assert panel.plot.embedded is before
    assert len(show_panel(app).plot.embedded.numbers) == count - 1


def test_the_panel_needs_no_match(unmatched):
    plot = show_panel(unmatched).plot
    assert all(len(dots.data) > 100 for dots in plot.unpaired)


def test_the_panel_says_why_it_is_empty(app, tables, tmp_path):
    app.open(*tables)
    assert "need two images" in show_panel(app).status.text()

    for name in ("a.png", "b.png"):
        Image.new("L", (64, 64)).save(tmp_path / name)
    app.open(tmp_path / "a.png", tmp_path / "b.png")
    assert "A has too few keypoints" in show_panel(app).status.text()
    assert not app.notice


def test_a_tool_s_plot_is_saved_with_no_input_open(app, open_tool, tmp_path):
    app.choose("save_picture")
    assert not app.dialog.go.isEnabled()
    app.dialog.reject()
    app.flush()
    tool = open_tool("denoise", DenoiseDialog)
    app.push(tool.example_button)
    app.settle()
    app.choose("save_picture")
    app.push(app.dialog.go)
    app.give_file(tmp_path / "spectrum")
    app.settle()
    with Image.open(tmp_path / "spectrum.png") as picture:
        assert len(np.unique(picture)) > 5
