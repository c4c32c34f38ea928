"""How every plot's frame looks."""

from collections.abc import Mapping
from itertools import pairwise

import pyqtgraph as pg
from PySide6.QtGui import QFontMetricsF

from tiepoint.gui.theme import Theme


class _RoomyAxis(pg.AxisItem):
    """pyqtgraph lets the numbers of a short axis run into each other."""

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        texts: list[str] = super().tickStrings(values, scale, spacing)
        metrics = QFontMetricsF(self.style["tickFont"] or self.font())
        needed = max(
            (metrics.horizontalAdvance(f"{a}  {b}") for a, b in pairwise(texts)), default=0
        )
        room = self.width() * spacing / (abs(self.range[1] - self.range[0]) or 1)
        if self.logMode or needed <= 2 * room:
            return texts
        return ["" if round(at / spacing) % 2 else x for at, x in zip(values, texts, strict=True)]


def ink_axes(plot: pg.PlotWidget, theme: Theme, labels: Mapping[str, str]) -> None:
    """`labels` has the text for the "bottom" and "left" axes."""
    plot.setBackground(theme.base)
    if not isinstance(plot.getAxis("bottom"), _RoomyAxis):
        plot.setAxisItems({"bottom": _RoomyAxis("bottom")})
    font = plot.font()
    font.setPointSizeF(0.9 * font.pointSizeF())
    for name, text in labels.items():
        axis = plot.getAxis(name)
        if axis.autoSIPrefix:  # switching it off again would freeze the prefix of the moment
            axis.enableAutoSIPrefix(False)
        axis.setTickDensity(0.55)
        axis.setPen(theme.line)
        axis.setTextPen(theme.muted)
        axis.setStyle(maxTickLevel=1, maxTextLevel=int(name == "left"), tickLength=3, tickFont=font)
        axis.setLabel(text, color=theme.muted)
        axis.label.setFont(font)
    plot.getAxis("bottom").setHeight(2 * plot.fontMetrics().height())
