"""What a batch is to do, filled in to begin with from the pair that is open."""

from dataclasses import asdict, replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.options import Options
from tiepoint.batch.plan import Task
from tiepoint.formats.exports import BATCH_FORMATS, FORMATS
from tiepoint.formats.rasters.projection import PROJECTIONS
from tiepoint.formats.rasters.selection import Selection
from tiepoint.formats.sources import IMAGE_PATTERNS
from tiepoint.gui.forms import SOURCE_KINDS, FileList, FramingField, PathField
from tiepoint.gui.widgets import arrange, choice_box, label, tipped
from tiepoint.gui.wording import spelt
from tiepoint.gui.workspace import Workspace
from tiepoint.parts import Part
from tiepoint.project.inputs import Input

_MOST_PLANES = 99_999
_MERGED = "merged.ome.tif"


class BatchForm(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        project = workspace.document.project
        self._settings = project.settings
        self.reference = PathField(workspace, "Reference", SOURCE_KINDS)
        self.reference.show_path(project.b.path if project.b and not project.is_on_ground else "")
        self.files, self.folder = FileList(workspace), PathField(workspace, "Output folder")
        self.folder.show_path(workspace.suggested_path("").with_name("matched"))
        self.input_part, self.reference_part = (
            _PartField(workspace, project.a, "Mask of each image"),
            _PartField(workspace, project.b, "Mask of the reference"),
        )
        self.method = choice_box({each: spelt(each) for each in Method}, self._settings.method)
        self.model = choice_box({each: spelt(each) for each in Model}, self._settings.model)
        self.aligned = tipped(
            QCheckBox("Aligned images"), "Each reliable match, in the reference's frame"
        )
        self.frame = FramingField()
        self.frame.setEnabled(False)
        self.aligned.toggled.connect(self.frame.setEnabled)
        self.tracks = tipped(
            QCheckBox("Tracks"), "The points seen in every frame, raw and denoised"
        )
        self.merged = tipped(
            QCheckBox("Merged stack"), f"{_MERGED}, with the channels of all images that match"
        )
        self.export = tipped(
            choice_box({None: "No other format"} | {x: FORMATS[x].title for x in BATCH_FORMATS}),
            "Another format to write for each input, beside JSON",
        )

        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Reference (B)", self.reference)
        form.addRow("Images (A)", self.files)
        parts = (
            self.input_part,
            label("of each image, to"),
            self.reference_part,
            label("of the reference"),
        )
        form.addRow("Match", arrange(QHBoxLayout(), *parts, None))
        masks = self.input_part.mask_file, self.reference_part.mask_file
        form.addRow("Masks", arrange(QHBoxLayout(), *masks, gap=12))
        form.addRow(
            "Method", arrange(QHBoxLayout(), self.method, label("  Model"), self.model, None)
        )
        form.addRow("Write to", self.folder)
        form.addRow(
            "Also write",
            arrange(
                QHBoxLayout(), self.aligned, self.merged, self.tracks, self.export, None, gap=12
            ),
        )
        form.addRow("Aligned images", self.frame)
        for field in self.reference, self.files, self.folder:
            field.changed.connect(self.changed)

    @property
    def task(self) -> Task | None:
        """None until the form is complete."""
        if not (self.reference.path and self.folder.path and self.files.paths):
            return None
        method, model = Method(self.method.currentData()), Model(self.model.currentData())
        options = Options(**asdict(replace(self._settings, method=method, model=model)))
        formats = (self.export.currentData(), self.aligned.isChecked() and "warped")
        return Task(
            self.reference.path.absolute(),
            self.folder.path,
            options,
            self.input_part.part,
            self.reference_part.part,
            tuple(name for name in formats if name),
            self.tracks.isChecked(),
            self.frame.framing,
            self.folder.path / _MERGED if self.merged.isChecked() else None,
        )


class _PartField(QWidget):
    def __init__(self, workspace: Workspace, like: Input | None, mask_title: str) -> None:
        super().__init__()
        self._columns, self._crs = (like.columns, like.crs) if like else (None, None)
        self.page = QSpinBox(prefix="page ", maximum=_MOST_PLANES)
        self.page.setSpecialValueText("first page or z max")
        self.page.setToolTip("Unless you choose one: the first page, or a z-stack's projection")
        self._scene, self._z = (like.scene or None, like.choice.projection) if like else (None, "")
        self.channel = QLineEdit(placeholderText="Channel")
        self.channel.setToolTip(
            "DAPI, say, or a number. By default all three of a colour image, or else the first"
        )
        self.mask_file = PathField(workspace, mask_title, {"Images": IMAGE_PATTERNS})
        self.mask_file.edit.setPlaceholderText(f"{mask_title}, black where it is ignored")
        if like:
            self.mask_file.show_path(like.mask or "")
            page, channel, _ = like.choice
            is_usual = (
                like.showing(Selection(channel=channel, z=self._z or None)).choice == like.choice
            )
            self.page.setValue(0 if is_usual else page + 1)
            self.channel.setText("" if channel is None else str(channel + 1))
        arrange(QHBoxLayout(self), self.page, self.channel)

    @property
    def part(self) -> Part:
        page, channel = self.page.value(), self.channel.text().strip()
        is_usual = not page and self._z == PROJECTIONS[0]
        return Part(
            page - 1 if page else None,
            int(channel) - 1 if channel.isdecimal() else channel or None,
            self._columns,
            self.mask_file.path,
            z=None if is_usual else self._z or None,
            scene=self._scene,
            crs=self._crs,
        )
