"""The two images' descriptors in one plot, computed only while it is on show."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.errors import InputError
from tiepoint.analysis.choices import Embedder
from tiepoint.analysis.descriptors import DescriptorEmbedding, embed_descriptors
from tiepoint.display.sampling import inside, nearest
from tiepoint.gui.analysis.dialog import method_box
from tiepoint.gui.plots.linked import Dots, LinkedPlot, PlotWords
from tiepoint.gui.theme import faded
from tiepoint.gui.views.frame import REACH
from tiepoint.gui.views.markers import SELECTED
from tiepoint.gui.widgets import Refresher, arrange, label
from tiepoint.gui.workspace import Workspace

_JOB = "embedding"
_MOST_MARKED = 200
_WORDS = PlotWords(
    "Component 1",
    "Component 2",
    "Spots that look alike lie close. Good: A and B mingle, though that is no proof of a match",
    "Each keypoint's descriptor. Pale ones have no partner.",
)


class EmbeddingPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.plot, self.method = DescriptorPlot(workspace), method_box(Embedder)
        self.status = label(style="advice", wrap=True)
        notes = arrange(QHBoxLayout(), self.status, self.method, margin=6)
        notes.setStretch(0, 1)
        arrange(QVBoxLayout(self), self.plot, notes, gap=0).setStretch(0, 1)
        self._refresher = Refresher(
            self, self._compute, workspace.document.settled, self.method.currentIndexChanged
        )
        self._inputs = self._present_inputs()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._workspace.jobs.is_running(_JOB):
            self._workspace.jobs.cancel(_JOB)
            self._refresher.ask()

    def _present_inputs(self) -> tuple[object, ...]:
        project = self._workspace.document.latest
        return project.a, project.b, project.found

    def _compute(self) -> None:
        # Through an edit the old plot stays up, but it says nothing of other images or pairs.
        if self._inputs != (inputs := self._present_inputs()):
            self._inputs = inputs
            self.plot.show_embedding(None)
        self.status.setText("Embedding…")
        project, method = self._workspace.document.latest, Embedder(self.method.currentData())
        work = partial(embed_descriptors, project, method)
        self._workspace.jobs.run(_JOB, work, self._show, failed=self._fail)

    def _show(self, embedded: DescriptorEmbedding) -> None:
        found = embedded.found
        apart = ", so the two sets lie apart and may share nothing" if found.separation == 1 else ""
        self.status.setText(
            f"{len(found.x):,} dots for A, {len(found.y):,} triangles for B. "
            f"Separation before embedding: {found.separation:.2f}{apart}."
        )
        self.plot.show_embedding(embedded)

    def _fail(self, error: Exception) -> None:
        self.plot.show_embedding(None)
        if isinstance(error, InputError):
            self.status.setText(str(error))
        else:
            self.status.clear()
            self._workspace.notices.report(error)


class DescriptorPlot(LinkedPlot):
    """A pair has two dots, one from each image. Either selects it, and a line then joins them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Embedding", _WORDS)
        self.embedded: DescriptorEmbedding | None = None
        self.unpaired = [self._dots(symbol, size=4) for symbol in ("o", "t1")]
        self.paired = [self._dots("o", size=5), self._dots("t1", size=6)]
        self.links = pg.PlotCurveItem(connect="pairs", antialias=True)
        self.addItem(self.links)
        self.selected = self._dots("o", size=9, brush=SELECTED.colour)
        self.places: Floats = np.empty((2, 0, 2))
        """For A and for B, the place of each row of the pairs; NaN for one that is not plotted."""

    def show_embedding(self, embedded: DescriptorEmbedding | None) -> None:
        self.embedded = embedded
        self._redraw.ask()

    def has_values(self) -> bool:
        return self.embedded is not None

    def ink(self) -> None:
        super().ink()
        theme = self.workspace.theme.value
        for side, colour in enumerate((theme.accent, theme.doubtful)):
            self.paired[side].setBrush(faded(colour, 0.75))
            self.unpaired[side].setBrush(faded(colour, 0.3))
        self.links.setPen(theme.text)
        self.selected.setPen(theme.text)

    def draw(self) -> None:
        pairs = self.workspace.document.project.pairs
        if self.embedded is None:
            self.places = np.full((2, len(pairs), 2), np.nan)
            for dots in (*self.paired, *self.unpaired):
                dots.clear()
            return
        self.places = self.embedded.places(pairs)[..., :2]
        sides = self.embedded.found.x[:, :2], self.embedded.found.y[:, :2]
        for side, everything in enumerate(sides):
            self.paired[side].setData(*self.places[side, self._is_plotted()].T)
            self.unpaired[side].setData(*everything[len(self.embedded.numbers) :].T)
        both = np.vstack(sides)
        self.frame_on(np.array([both.min(axis=0), both.max(axis=0)]))

    def mark_selection(self) -> None:
        rows = np.flatnonzero(self.workspace.selection.mask & self._is_plotted())[:_MOST_MARKED]
        ends = self.places[:, rows].transpose(1, 0, 2).reshape(-1, 2)
        self.links.setData(*ends.T)
        self.selected.setData(*ends.T)

    def rows_at(self, values: Floats) -> Indices:
        pixel = np.abs(self.box.viewPixelSize())
        dot = nearest(self.places.reshape(-1, 2) / pixel, values / pixel, REACH)
        return np.array([] if dot is None else [dot % self.places.shape[1]], np.intp)

    def rows_in(self, box: Floats) -> Indices:
        return np.flatnonzero(inside(self.places[0], box) | inside(self.places[1], box))

    def _is_plotted(self) -> Mask:
        return np.isfinite(self.places[0, :, 0])

    def _dots(self, symbol: str, **style: object) -> Dots:
        dots = Dots(symbol=symbol, pen=None, **style)
        self.addItem(dots)
        return dots
