"""How every plot's frame looks."""

from collections.abc import Mapping

import pyqtgraph as pg

from tiepoint.gui.theme import Theme


def ink_axes(plot: pg.PlotWidget, theme: Theme, labels: Mapping[str, str]) -> None:
    """`labels` has the text for the "bottom" and "left" axes."""
    plot.setBackground(theme.base)
    font = plot.font()
    font.setPointSizeF(0.9 * font.pointSizeF())
    for name, text in labels.items():
        axis = plot.getAxis(name)
        if axis.autoSIPrefix:  # switching it off again would freeze the prefix of the moment
            axis.enableAutoSIPrefix(False)
        axis.setTickDensity(0.55)
        axis.setPen(theme.line)
        axis.setTextPen(theme.muted)
        axis.setStyle(maxTickLevel=1, maxTextLevel=1, tickLength=3, tickFont=font)
        axis.setLabel(text, color=theme.muted)
        axis.label.setFont(font)
    plot.getAxis("bottom").setHeight(2 * plot.fontMetrics().height())
