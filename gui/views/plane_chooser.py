"""The controls for an image's scene, axes and channel, under the file's own names."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSizePolicy, QSpinBox, QWidget

from tiepoint.formats.rasters.projection import PROJECTIONS
from tiepoint.formats.rasters.raster import Axis, PlaneChoice, Raster
from tiepoint.formats.rasters.selection import AXIS_WORDS, page_at
from tiepoint.formats.rasters.volume import WHOLE
from tiepoint.gui.widgets import arrange, tipped
from tiepoint.gui.wording import channel_labels
from tiepoint.project.inputs import Input

_NARROWEST_LIST, _WIDEST_LIST = 60, 150


class PlaneChooser(QWidget):
    """A row that shows only for a file with scenes or axes. Its owner lays `channel` out."""

    plane_chosen = Signal(object)
    scene_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._axes_shown: tuple[Axis, ...] = ()
        self._is_volume = False
        self.scene, self.projection, self.channel = (
            tipped(QComboBox(), f"{what} to show and to match")
            for what in ("The scene", "What of the z-stack", "The channel")
        )
        for box in self.scene, self.projection, self.channel:
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.setMinimumWidth(_NARROWEST_LIST)
            box.setMaximumWidth(_WIDEST_LIST)
        for kind in PROJECTIONS:
            self.projection.addItem(f"Z {kind}", kind)
        self.projection.addItem("One slice", "")
        self.axes: list[QSpinBox] = []
        self._row = QHBoxLayout(self)
        arrange(self._row, self.scene, self.projection, None, gap=4).setContentsMargins(6, 0, 4, 2)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.scene.activated.connect(self.scene_chosen)
        self.projection.activated.connect(self._choose)
        self.channel.activated.connect(self._choose)

    def show_choice(self, opened: Input | None) -> None:
        if opened is None or (image := opened.image) is None:
            self.hide()
            self.channel.hide()
            return
        choice, self._axes_shown = opened.choice, image.page_axes
        names, shown = image.scenes[:2] if image.scenes else ((), 0)
        _fill(self.scene, [(name or f"Scene {n + 1}", n) for n, name in enumerate(names)], shown)
        _fill(self.channel, _channels(image), choice.channel)
        self._is_volume = choice.projection == WHOLE
        is_deep = any(axis.name == "Z" and axis.length > 1 for axis in image.page_axes)
        self.projection.setVisible(is_deep and not self._is_volume)
        self.projection.setCurrentIndex(self.projection.findData(choice.projection))
        while len(self.axes) < len(image.page_axes):
            self._add_axis()
        for box in self.axes[len(image.page_axes) :]:
            box.hide()
        places = image.position(choice.page)
        for box, axis, at in zip(self.axes, image.page_axes, places, strict=False):
            word = AXIS_WORDS.get(axis.name, "page")
            box.setVisible(axis.length > 1 and not (axis.name == "Z" and choice.projection))
            box.setToolTip(f"The {word} to show and to match")
            with QSignalBlocker(box):
                box.setPrefix(f"{word.title()} ")
                box.setSuffix(f" of {axis.length}")
                box.setMaximum(axis.length)
                box.setValue(at + 1)
        self.setHidden(all(box.isHidden() for box in (self.scene, self.projection, *self.axes)))

    def _add_axis(self) -> None:
        self.axes.append(box := QSpinBox(minimum=1))
        box.setKeyboardTracking(False)
        box.valueChanged.connect(self._choose)
        self._row.insertWidget(len(self.axes), box)

    def _choose(self) -> None:
        position = [box.value() - 1 for box in self.axes[: len(self._axes_shown)]]
        channel = self.channel.currentData()
        projection = WHOLE if self._is_volume else self.projection.currentData()
        self.plane_chosen.emit(
            PlaneChoice(page_at(self._axes_shown, position), channel, projection)
        )


def _fill(box: QComboBox, items: list[tuple[str, int | None]], chosen: int | None) -> None:
    box.clear()
    for text, number in items:
        box.addItem(text, number)
        if number == chosen:
            box.setCurrentIndex(box.count() - 1)
    box.setVisible(len(items) > 1)


def _channels(image: Raster) -> list[tuple[str, int | None]]:
    named = [(name, n) for n, name in enumerate(channel_labels(image))]
    return [("Colour", None), *named[:3]] if image.is_rgb else [*named]
