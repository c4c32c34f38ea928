"""A user who does anything at any time, for the stress test and its longer benchmark."""

import random

import cv2
import numpy as np
import rasterio
import star_fields
import tifffile
from astropy.io import fits
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QMessageBox, QSpinBox
from window_driver import CTRL, PLAIN, SHIFT

from tiepoint.algorithms.matrices import apply
from tiepoint.gui.panels.pair_model import Column
from tiepoint.gui.places.control_point import ControlPointDialog
from tiepoint.gui.places.systems import SystemDialog
from tiepoint.resources.examples import scenes
from tiepoint.resources.examples.stacks import draw_stacks

KEYS = (
    *("Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "N", "N", "Shift+N", "D", "Del", "Ctrl+A", "Ctrl+Shift+A"),
    *("A", "A", "V", "V", "R", "I", "Return", "Return", "Esc", "Esc", "S", "Left", "Ctrl+Down"),
    *("F5", "G", "[", "]", "Ctrl+Shift+W", "Ctrl+S", "Ctrl+1", "+", "-", "F", "Ctrl+0"),
    *"OO1234567LPMUWEBCH",
)
COMMANDS = ("compare", "clear_regions", "choose_rival", "colour_leverage", "colour_residual")
OFFERS = ("georeference", "system_a", "system_b", "swap")
SYSTEMS = ("EPSG:4326", "EPSG:32633", "EPSG:3857", "icrs", "galactic")
TYPED = ("12.5", "0", "-4000", "x", "")


def write_inputs(folder):
    """Pairs of files: two photographs, tables, a table against itself twice, and awkward ones."""
    scene, points = scenes.town(), np.random.default_rng(0).uniform(0, 300, (50, 2))
    for name, pixels in (("a", scene.a), ("b", scene.b), ("dot", scene.a[:3, :3] * 0)):
        cv2.imwrite(str(folder / f"{name}.png"), cv2.resize(pixels, None, fx=1 / 3, fy=1 / 3))
    tables = {
        "p": points,
        "q": points @ [[0, 1.1], [0.9, 0.1]] + 5e6,
        "twice": np.vstack([points, points + 400]),
        "line": np.outer(np.arange(5), [1, 0]),
    }
    for name, rows in tables.items():
        np.savetxt(folder / f"{name}.csv", rows, delimiter=",", header="x,y", comments="")
    (folder / "bad.png").write_bytes(b"\x89PNG")
    groups = ("a.png b.png", "a.png b.png", "p.csv q.csv", "p.csv twice.csv", "a.png p.csv")
    singles = ("line.csv", "dot.png", "bad.png", "b.png", "work.tiepoint", "work.tiepoint")
    return [[folder / name for name in group.split()] for group in (*groups, *singles)]


def write_slow_inputs(folder):
    """Bent tissue, a scene with depth, calibrated hyperstacks, and slides read by tile."""
    drawn = {name: scenes.SCENES[name]() for name in ("tissue", "blocks", "town")}
    for side in "ab":
        for name in ("tissue", "blocks"):
            cv2.imwrite(str(folder / f"{name}-{side}.png"), getattr(drawn[name], side))
        town = getattr(drawn["town"], side)
        small = cv2.resize(town, None, fx=0.5, fy=0.5).transpose(2, 0, 1) * np.uint16(200)
        stack = [[np.roll(small, 9 * time, axis=2) // z for z in (1, 2, 3)] for time in range(2)]
        calibration = {"resolution": (2, 2), "metadata": {"axes": "TZCYX", "unit": "um"}}
        tifffile.imwrite(folder / f"stack-{side}.tif", np.array(stack), imagej=True, **calibration)
        with tifffile.TiffWriter(folder / f"slide-{side}.tif") as slide:
            for times, place in ((9, {"subifds": 1}), (9 / 4, {"subfiletype": 1})):
                level = cv2.resize(town, None, fx=times, fy=times)
                slide.write(level, tile=(256, 256), compression="jpeg", **place)
    names = ("tissue-{}.png", "blocks-{}.png", "stack-{}.tif", "slide-{}.tif")
    return [[folder / name.format(side) for side in "ab"] for name in names]


def write_deep_inputs(folder):
    """Stacks, clouds, and one against the other."""
    stacks = draw_stacks(1, (96, 80, 24), 50, 0.9)
    for side, points in (("a", stacks.centres), ("b", apply(stacks.matrix, stacks.centres))):
        fields = {"axes": "ZYX", "unit": "um", "spacing": 1.25}
        pixels, name = getattr(stacks, side), folder / f"deep-{side}"
        tifffile.imwrite(f"{name}.tif", pixels, imagej=True, resolution=(2, 2), metadata=fields)
        np.savetxt(f"{name}.csv", points, delimiter=",", header="x,y,z", comments="")
    groups = ("tif tif", "csv csv", "csv tif", "tif csv")
    return [
        [folder / f"deep-{side}.{kind}" for side, kind in zip("ab", group.split(), strict=True)]
        for group in groups
    ]


def write_placed_inputs(folder):
    """Maps in two systems, and a frame with its catalogue."""
    town = cv2.resize(scenes.town().b, None, fx=0.5, fy=0.5).transpose(2, 0, 1)
    places = {
        "utm": ("EPSG:32633", (10, 0, 500_000, 0, -10, 5_410_000)),
        "degrees": ("EPSG:4326", (1.36e-4, 0, 15.001, 0, -0.9e-4, 48.842)),
    }
    for name, (crs, world) in places.items():
        fields = dict(zip(("count", "height", "width"), town.shape, strict=True))
        fields |= {"dtype": "uint8", "crs": crs, "transform": rasterio.Affine(*world)}
        with rasterio.open(folder / f"{name}.tif", "w", "GTiff", **fields) as image:
            image.write(town)
    wcs = star_fields.true_wcs(0.02, 70, size := (400, 300))
    stars = star_fields.catalogue(wcs, size, 200)
    fits.writeto(folder / "frame.fits", star_fields.frame(wcs, size, stars), wcs.to_header())
    star_fields.write_catalogue(folder / "stars.csv", stars)
    groups = "degrees.tif utm.tif", "frame.fits stars.csv", "stars.csv stars.csv"
    return [[folder / name for name in group.split()] for group in groups]


class Walk:
    def __init__(self, app, folder, seed):
        self.app, self.folder, self.random = app, folder, random.Random(seed)
        self.inputs = write_inputs(folder)
        self.problems = []
        app.workspace.notices.warned.connect(self._note)
        self.weights = {
            self.press: 40,
            self.click: 16,
            self.drag: 12,
            self.scroll: 5,
            self.use_table: 5,
            self.use_plots: 4,
            self.use_menus: 4,
            self.use_header: 3,
            self.use_offers: 1.5,
            app.settle: 12,
            self.drop: 2,
            self.close: 0.3,
        }

    def step(self):
        app = self.app
        if app.dialog:
            self.answer()
        elif not app.window.stage.isVisible():
            self.drop()
            app.settle()
        else:
            self.random.choices(list(self.weights), self.weights.values())[0]()
        assert not self.problems
        assert app.table.pairs.rowCount() == len(app.project.pairs) == len(app.selection.mask)

    def press(self):
        self.app.press(self.random.choice(KEYS))

    def click(self):
        view = self._view()
        if self.random.random() < 0.2:
            self.app.double_click(view, self._spot(view))
        else:
            self.app.click(view, self._spot(view), self._modifier())

    def drag(self):
        app, view, keys = self.app, self._view(), self._modifier()
        app.hold(view, self._spot(view), keys)
        for _ in range(2):
            app.pull(view, at := self._spot(view), keys)
            if self.random.random() < 0.1 and not app.dialog:
                self.press()
        app.release(view, at, keys)

    def scroll(self):
        view = self._view()
        self.app.scroll(view, self._spot(view), self.random.uniform(-15, 15))

    def use_table(self):
        app = self.app
        app.settle()  # or a result could take the row away between two clicks
        if count := len(app.project.pairs) * (not app.dialog):
            columns = [each for each in Column if not app.table.isColumnHidden(each)]
            row, column = self.random.randrange(count), self.random.choice(columns)
            if column >= Column.AX:
                app.type_in_cell(row, column, self.random.choice(TYPED))
            else:
                app.click(app.table.viewport(), app.cell_place(row, column), self._modifier())

    def use_plots(self):
        tab = self.app.show_tab(self.random.choice(("Residuals", "Leverage")))
        plot = self.random.choice(
            [w for w in self.app.workspace.figures.values() if w.parent() is tab]
        )
        start, end = (self._anywhere(plot) for _ in range(2))
        self.app.drag(plot.viewport(), start, self.random.choice((start, end)))

    def use_menus(self):
        if self.random.random() < 0.5:
            self.app.choose(self.random.choice(COMMANDS))
        else:
            box = self.app.window.toolbar.choices[self.random.choice(("method", "model"))]
            rows = [row for row in range(box.count()) if not box.view().isRowHidden(row)]
            self.app.select_option(box, box.itemText(self.random.choice(rows)))

    def use_header(self):
        stage = self.app.window.stage
        controls = [*stage.findChildren(QComboBox), *stage.findChildren(QSpinBox)]
        if shown := [control for control in controls if control.isVisible()]:
            self.random.choice(shown).setFocus()
            self.app.press(self.random.choice(("Up", "Down")))
            self._view().setFocus()

    def use_depth(self):
        """Only for a walk that is given a weight for it."""
        app = self.app
        bar = app.window.stage.bars[self._view()]
        if not bar.isVisible() or self.random.random() < 0.05:
            app.press("Z")
        elif self.random.random() < 0.3:
            app.press(self.random.choice(",."))
        else:
            box = self.random.choice((bar.plane, bar.mode))
            app.select_option(box, box.itemText(self.random.randrange(box.count())))

    def use_offers(self):
        """Those that only some inputs have."""
        actions = self.app.workspace.actions
        if offered := [x for x in OFFERS if actions[x].isEnabled() and actions[x].isVisible()]:
            self.app.choose(self.random.choice(offered))

    def drop(self):
        self.app.drop(*self.random.choice(self.inputs))

    def close(self):
        self.app.press("Ctrl+W")

    def answer(self):
        dialog = self.app.dialog
        if isinstance(dialog, QMessageBox):
            self.app.push(self.random.choice(dialog.buttons()))
        elif (
            isinstance(dialog, QFileDialog) and dialog.acceptMode() == dialog.AcceptMode.AcceptSave
        ):
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
            self.app.give_file(self.folder / "work.tiepoint")
        elif isinstance(dialog, SystemDialog | ControlPointDialog) and self.random.random() < 0.9:
            if isinstance(dialog, SystemDialog):
                dialog.field.setText(self.random.choice(SYSTEMS))
            else:
                for field in dialog.fields:
                    field.setText(str(self.random.uniform(40, 40.1)))
            self.app.push(dialog.go)
        else:
            dialog.reject()
            QApplication.processEvents()

    def _note(self, text):
        if "unexpected" in text:
            self.problems.append(text)

    def _view(self):
        return self.random.choice(self.app.window.stage.shown_views)

    def _modifier(self):
        return self.random.choice((PLAIN, PLAIN, PLAIN, SHIFT, CTRL))

    def _anywhere(self, widget):
        return self.random.uniform(0, widget.width()), self.random.uniform(0, widget.height())

    def _spot(self, view):
        """Often on a pair, since little happens elsewhere."""
        rows = self.app.selected or range(len(self.app.project.pairs))
        if rows and self.random.random() < 0.5:
            side = view.sides[0]
            at = view.frame.place(
                side, self.app.document.measures.points(side)[self.random.choice(rows)]
            )
            return np.clip(at, 0, view.extent)
        return self._anywhere(view)
