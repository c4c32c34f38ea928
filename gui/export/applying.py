"""Applying the window's map, or a saved one, to other images, tables and annotations."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout

from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import NO_MAP_OF_DEPTH
from tiepoint.formats.atomic import make_folder
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.sources import IMAGE_PATTERNS, TABLE_PATTERNS
from tiepoint.formats.suffixes import GEOJSON_SUFFIXES
from tiepoint.gui import dialogs
from tiepoint.gui.dialogs import button_row
from tiepoint.gui.export.writing import write_asking
from tiepoint.gui.forms import FileList, FramingField, PathField, SceneField
from tiepoint.gui.widgets import label
from tiepoint.gui.workspace import Workspace

_GEOJSON = tuple(f"*{suffix}" for suffix in GEOJSON_SUFFIXES)
_KINDS = {"Images, tables and annotations": (*IMAGE_PATTERNS, *TABLE_PATTERNS, *_GEOJSON)}


def show(workspace: Workspace) -> None:
    dialogs.present(ApplyDialog(workspace))


class ApplyDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Apply a map to other files")
        self.setMinimumWidth(620)
        self._workspace, project = workspace, workspace.document.project
        has_map = project.result is not None and project.result.transform is not None
        self._own_map = SavedMap.of(project.as_match()) if has_map else None

        self.map = PathField(workspace, "Saved map", {"Maps": ("*.json", "*.tiepoint")})
        self.map.edit.setPlaceholderText(
            "The map in the window" if has_map else "A JSON export or a project"
        )
        self.files, self.folder = FileList(workspace, _KINDS), PathField(workspace, "Output folder")
        self.folder.show_path(workspace.suggested_path("").with_name("mapped"))
        self.inverse = QCheckBox("Go the other way, from B to A")
        self.nearest = QCheckBox("Never interpolate: these are masks")
        self.frame, self.scene = FramingField(), SceneField()
        buttons, self.go = button_row(self, "Apply")
        form = QFormLayout(self)
        form.addRow(label("Takes images, point tables, QuPath's GeoJSON and ImageJ's ROIs."))
        if project.epipolar:
            form.addRow(label(NO_MAP_OF_DEPTH, wrap=True))
        for title, field in (
            ("Map", self.map),
            ("Files", self.files),
            ("Write to", self.folder),
        ):
            form.addRow(title, field)
            field.changed.connect(self._enable)
        form.addRow("Images", self.frame)
        form.addRow("Scene", self.scene)
        form.addRow("", self.inverse)
        form.addRow("", self.nearest)
        form.addRow(buttons)
        self.accepted.connect(self._start)
        self._enable()

    def _enable(self) -> None:
        self.go.setEnabled(
            all((self.map.path or self._own_map, self.files.paths, self.folder.path))
        )

    def _start(self) -> None:
        saved, paths, folder = self.map.path or self._own_map, self.files.paths, self.folder.path
        choices: dict[str, Any] = {
            "inverse": self.inverse.isChecked(),
            "nearest": self.nearest.isChecked(),
        }
        choices |= asdict(self.frame.framing) | {"scene": self.scene.chosen}
        assert saved is not None
        assert folder is not None

        def work(progress: Progress, **answers: Any) -> list[Path]:
            from tiepoint.applying import apply_map

            make_folder(folder)  # so that a name like "run 1.5" is not taken for a file's
            return apply_map(saved, paths, folder, progress=progress, **answers)

        write_asking(self._workspace, f"apply {folder}", work, **choices)
