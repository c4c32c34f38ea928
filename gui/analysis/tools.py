"""The windows of the Tools menu."""

import numpy as np
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QSpinBox, QWidget

from tiepoint.algorithms.errors import InputError
from tiepoint.analysis.choices import Denoiser, Embedder, Regressor
from tiepoint.analysis.denoising import DenoisingReport, denoise_table
from tiepoint.analysis.embedding import EmbeddingReport, embed_tables
from tiepoint.analysis.regression import RegressionReport, regress_tables
from tiepoint.formats.tables.cells import decimal_mark, to_number
from tiepoint.formats.tables.numeric import NumericTable
from tiepoint.gui.analysis.dialog import Analyse, AnalysisDialog
from tiepoint.gui.analysis.plots import JointScatters, RegressionPlots, SpectrumPlot
from tiepoint.resources.simulations import affine_tracks, noisy_tori, shuffled_model


class RegressDialog(AnalysisDialog[RegressionReport]):
    title = "Regress"
    about = "Find which row of A each row of Y came from, and the linear map between them."
    tables = (("A", "The known table"), ("Y", "A's rows, shuffled and mapped"))
    methods = Regressor
    saved_as = "pairs.csv"

    def settings(self) -> dict[str, QWidget]:
        self.shift = QCheckBox("Allow a shift")
        self.shift.setToolTip("Allow a constant to be added to each column of Y")
        self.shift.toggled.connect(self.run)
        return {"": self.shift}

    def plots(self) -> RegressionPlots:
        return RegressionPlots(self.workspace)

    def analysis(self) -> Analyse[RegressionReport]:
        method, shift = Regressor(self.method.currentData()), self.shift.isChecked()
        return lambda tables, tell: regress_tables(
            tables[0], tables[1], method, shift=shift, progress=tell
        )

    def example(self) -> list[NumericTable]:
        model = shuffled_model(300, 3, 3, sigma=0.02)
        return [NumericTable((), model.a), NumericTable((), model.y)]


class DenoiseDialog(AnalysisDialog[DenoisingReport]):
    title = "Denoise"
    about = "Remove the noise from a wide table of low rank, such as points tracked over frames."
    tables = (("Y", "The noisy table"),)
    methods = Denoiser
    saved_as = "denoised.csv"

    def settings(self) -> dict[str, QWidget]:
        self.sigma = QLineEdit(placeholderText="Estimate it")
        self.sigma.setToolTip("The standard deviation of the noise in one value, if you know it")
        self.sigma.editingFinished.connect(self.run)
        return {"Noise level": self.sigma}

    def plots(self) -> SpectrumPlot:
        return SpectrumPlot(self.workspace)

    def analysis(self) -> Analyse[DenoisingReport]:
        method, typed = Denoiser(self.method.currentData()), self.sigma.text().strip()
        return lambda tables, _: denoise_table(tables[0], method, _noise_level(typed))

    def example(self) -> list[NumericTable]:
        return [NumericTable((), np.random.default_rng(1).normal(affine_tracks(200, 8), 0.3))]


class EmbedDialog(AnalysisDialog[EmbeddingReport]):
    title = "Embed"
    about = (
        "Place the rows of two tables in one space, by what the tables have in common. "
        "Closeness here is not evidence that two rows match."
    )
    tables = (("X", "A table"), ("Y", "A table with the same columns"))
    methods = Embedder
    saved_as = "embedding.csv"

    def settings(self) -> dict[str, QWidget]:
        self.components = QSpinBox(minimum=1, value=3)
        self.quantile = QDoubleSpinBox(minimum=0.01, maximum=1, value=0.5, singleStep=0.05)
        self.quantile.setToolTip("The kernel's width, as a quantile of the distances between rows")
        for box in (self.components, self.quantile):
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self.run)
        return {"Components": self.components, "Quantile": self.quantile}

    def plots(self) -> JointScatters:
        return JointScatters(self.workspace)

    def analysis(self) -> Analyse[EmbeddingReport]:
        method = Embedder(self.method.currentData())
        chosen = method, self.components.value(), self.quantile.value()
        return lambda tables, tell: embed_tables(tables[0], tables[1], *chosen, tell)

    def example(self) -> list[NumericTable]:
        return [NumericTable((), table) for table in noisy_tori()[:2]]


def _noise_level(typed: str) -> float | None:
    try:
        return to_number(typed, decimal_mark([typed])) if typed else None
    except ValueError:
        raise InputError(
            f"The noise level “{typed}” is not a plain number. Correct it, or leave it empty."
        ) from None
