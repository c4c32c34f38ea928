"""Parts that dialogs share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from tiepoint.formats.sources import IMAGE_PATTERNS, TABLE_PATTERNS
from tiepoint.formats.warping.framing import CHOICES, Framing
from tiepoint.gui import dialogs
from tiepoint.gui.widgets import arrange, choice_box, label, push_button
from tiepoint.gui.workspace import Workspace

SOURCE_KINDS = {"Images and tables": (*IMAGE_PATTERNS, *TABLE_PATTERNS)}
_FRAMINGS = {"reference": "the reference", "moving": "the moving image", "union": "both images"}


class FramingField(QWidget):
    """What a warped image covers, and how finely."""

    def __init__(self) -> None:
        super().__init__()
        self.extent, self.resolution = (
            choice_box({word: _FRAMINGS[word] for word in CHOICES[name]})
            for name in ("extent", "resolution")
        )
        self.extent.setAccessibleName("Extent")
        self.resolution.setAccessibleName("Resolution")
        parts = label("Cover"), self.extent, label("with the pixel size of"), self.resolution
        arrange(QHBoxLayout(self), *parts, None)

    @property
    def framing(self) -> Framing:
        return Framing(self.extent.currentData(), self.resolution.currentData())


class SceneField(QLineEdit):
    def __init__(self) -> None:
        super().__init__(placeholderText="A name or number, if a file holds separate images")
        self.setAccessibleName("Scene")

    @property
    def chosen(self) -> str | None:
        return self.text().strip() or None


class PathField(QWidget):
    """A path to type or browse for: a file of those `kinds`, or else a folder."""

    changed = Signal()

    def __init__(
        self, workspace: Workspace, title: str, kinds: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        super().__init__()
        self._workspace, self._title, self._kinds = workspace, title, kinds
        self.edit, self.browse = QLineEdit(), push_button("Browse…", self._browse)
        self.edit.setAccessibleName(title)
        self.edit.textChanged.connect(self.changed)
        arrange(QHBoxLayout(self), self.edit, self.browse)

    @property
    def path(self) -> Path | None:
        text = self.edit.text().strip().strip('"')  # Windows quotes a path that is copied
        return Path(text).expanduser() if text else None

    def show_path(self, path: Path | str) -> None:
        self.edit.setText(str(path))

    def _browse(self) -> None:
        if self._kinds:
            dialogs.choose_files(
                self._workspace, self._title, self._kinds, lambda paths: self.show_path(paths[0])
            )
            return
        dialog = QFileDialog(self, self._title, str(self.path.parent) if self.path else "")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self.show_path)
        dialogs.present(dialog)


class DestinationField(PathField):
    """A file to write."""

    def _browse(self) -> None:
        suggested = self.path or self._workspace.suggested_path(".tif")
        dialogs.choose_destination(
            self._workspace, self._title, "Images", suggested, self.show_path
        )


class FileList(QWidget):
    """Files and folders, added by dialog or by drop."""

    changed = Signal()

    def __init__(
        self, workspace: Workspace, kinds: Mapping[str, Sequence[str]] = SOURCE_KINDS
    ) -> None:
        super().__init__(acceptDrops=True)
        self.list = QListWidget()
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setToolTip("Add files, or drop files or folders here")
        self.add = push_button(
            "Add…",
            lambda: dialogs.choose_files(workspace, "Add files", kinds, self.extend, several=True),
        )
        self.remove = push_button("Remove", self._remove)
        arrange(QHBoxLayout(self), self.list, arrange(QVBoxLayout(), self.add, self.remove, None))
        self.setMaximumHeight(7 * self.fontMetrics().height())

    @property
    def paths(self) -> list[Path]:
        return [Path(self.list.item(row).text()) for row in range(self.list.count())]

    def extend(self, paths: Sequence[Path]) -> None:
        known = set(self.paths)
        self.list.addItems([str(path) for path in paths if path not in known])
        self.changed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.extend([Path(u.toLocalFile()) for u in event.mimeData().urls() if u.isLocalFile()])
        event.acceptProposedAction()

    def _remove(self) -> None:
        for row in sorted((index.row() for index in self.list.selectedIndexes()), reverse=True):
            self.list.takeItem(row)
        self.changed.emit()
