"""Saving a view or a plot as PNG or SVG."""

import re
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QImage, QImageWriter, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QGraphicsView, QWidget

from tiepoint.formats.atomic import write_files
from tiepoint.gui import dialogs
from tiepoint.gui.dialogs import button_row
from tiepoint.gui.export.writing import write_asking
from tiepoint.gui.workspace import Workspace

_PNG_SCALE = 2  # pixels for each of the window's, which stays sharp in print and on slides


def show(workspace: Workspace) -> None:
    dialogs.present(PictureDialog(workspace))


class PictureDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Save picture")
        self._workspace = workspace
        self.figure, self.kind = QComboBox(), QComboBox()
        self.figure.addItems(
            [title for title, shown in workspace.figures.items() if shown.isVisible()]
        )
        self.figure.setToolTip("The views and plots that are on show")
        self.kind.addItems(["PNG", "SVG"])
        buttons, self.go = button_row(self, "Save…")
        self.go.setEnabled(self.figure.count() > 0)
        form = QFormLayout(self)
        form.addRow("View or plot", self.figure)
        form.addRow("Format", self.kind)
        form.addRow(buttons)
        self.accepted.connect(
            lambda: save_figure(workspace, self.figure.currentText(), self.kind.currentText())
        )


def save_figure(workspace: Workspace, title: str, kind: str) -> None:
    """Ask where to, for one of the workspace's figures."""
    figure, project = workspace.figures[title], workspace.document.project
    inputs = [opened.path for opened in (project.a, project.b) if opened]

    def start(path: Path) -> None:
        content = _svg(figure, title) if path.suffix.lower() == ".svg" else _png(figure)
        write_asking(
            workspace,
            f"picture {path}",
            lambda progress: write_files({path: content}, overwrite=True, inputs=inputs),
        )

    words = re.findall(r"\w+", title.lower())
    suggested = workspace.suggested_path(f"-{'-'.join(words)}.{kind.lower()}")
    dialogs.choose_destination(workspace, "Save picture", f"{kind} pictures", suggested, start)


def _png(figure: QWidget) -> bytes:
    image = QImage(figure.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_PNG_SCALE)
    _paint(figure, image)
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def _svg(figure: QWidget, title: str) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator()
    generator.setOutputDevice(buffer)
    generator.setTitle(title)
    generator.setSize(figure.size())
    generator.setViewBox(figure.rect())
    generator.setResolution(figure.logicalDpiX())
    _paint(figure, generator)
    return bytes(buffer.data().data())


def _paint(figure: QWidget, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        if isinstance(figure, QGraphicsView):
            figure.render(painter, figure.rect())
        else:
            figure.render(painter, QPoint())
