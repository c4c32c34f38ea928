"""What sizes and colours on a view stand for."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.lengths import Scale
from tiepoint.display.measures import Measures
from tiepoint.gui.models.look import Colouring, Look
from tiepoint.gui.models.pictures import Picture
from tiepoint.gui.views import markers
from tiepoint.gui.views.frame import Frame
from tiepoint.gui.views.guide_layers import ARROW_COLOUR, ARROW_LENGTH
from tiepoint.gui.views.pair_layers import TOP_SCORE
from tiepoint.gui.wording import channel_labels

_AXIS, _AXIS_COLOURS = 20, ("#ff9e80", "#9cf29c", "#8fc8ff")
_LONGEST_BAR = 130  # screen pixels


def paint_scale_bar(painter: QPainter, frame: Frame, scale: Scale) -> None:
    zoom = frame.zoom(frame.main, np.zeros(2))
    length, text = scale.bar(_LONGEST_BAR / zoom)
    bar = QRectF(0, frame.size[1] - 11, length * zoom, 4)
    bar.moveRight(frame.size[0] - 10)
    painter.fillRect(bar.adjusted(-1, -1, 1, 1), QColor("#000000"))
    painter.fillRect(bar, QColor("#ffffff"))
    left = bar.center().x() - painter.fontMetrics().horizontalAdvance(text) / 2 - 5
    markers.tag(
        painter, QPointF(left, bar.top() - painter.fontMetrics().height() - 7), text, frame.rect
    )


def paint_axes(painter: QPainter, frame: Frame, axes: Floats) -> None:
    """Which way x, y and z run, for a viewpoint with these axes."""
    origin = np.array([frame.size[0] - 2 * _AXIS - 8, frame.size[1] - 2 * _AXIS - 40])
    for name, colour, direction in zip("xyz", _AXIS_COLOURS, axes[:2].T, strict=True):
        if (length := np.hypot(*direction)) > 0.1:
            markers.draw_lines(
                painter, np.r_[origin, origin + _AXIS * direction][None], QColor(colour)
            )
            x, y = origin + direction * (_AXIS + 8 / length) - 8
            painter.setPen(QColor(colour))
            painter.drawText(QRectF(x, y, 16, 16), Qt.AlignmentFlag.AlignCenter, name)


def paint_channel_key(painter: QPainter, frame: Frame, picture: Picture) -> None:
    """For a composite."""
    for line, (channel, colour) in enumerate(picture.colours.items()):
        name = channel_labels(picture.shown.image)[channel]
        name += " (matched)" * (channel == picture.shown.channel)
        at = QPointF(6, 6 + line * (painter.fontMetrics().height() + 6))
        markers.tag(painter, at, name, frame.rect, QColor(*colour).lighter(130).name())


def paint_scales(painter: QPainter, frame: Frame, measures: Measures, look: Look) -> None:
    """In B: say what the colours and the arrows' lengths stand for."""
    if frame.main != "b":
        return
    unit, bottom = measures.unit, frame.size[1] - 26
    scales = []
    if look.colouring == Colouring.LEVERAGE:
        scales.append(f"Leverage × count: 0 to {TOP_SCORE:g}")
    if look.colouring == Colouring.RESIDUAL and measures.typical_limit:
        scales.append(f"Residual: 0 to {measures.typical_limit:.2g} {unit}")
    if look.colouring == Colouring.PARALLAX and (parallax := measures.parallax):
        span = f"{parallax.low:z.0f} to {parallax.high:z.0f}".replace("-", "−")
        scales.append(f"Parallax from the main plane: {span} {unit}")
    if look.error_map and (errors := measures.error_map):
        low, high = errors.values.min(), errors.values.max()
        scales.append(f"Predicted error: {low:.2g} to {high:.2g} {unit}")
    for text in scales:
        bar = QRectF(6, bottom + 4, 56, 10)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        for step, colour in enumerate(markers.ramp()):
            gradient.setColorAt(step / (len(markers.ramp()) - 1), QColor(colour))
        painter.fillRect(bar.adjusted(-1, -1, 1, 1), markers.HALO)
        painter.fillRect(bar, gradient)
        markers.tag(painter, QPointF(68, bottom), text, frame.rect)
        bottom -= 24
    if look.arrows and measures.typical_limit:
        times = ARROW_LENGTH / measures.typical_limit / frame.zoom("b", np.zeros(2))
        rounded = round(times, 1 - math.floor(math.log10(times)))
        text = f"Arrows: residuals × {rounded:g}"
        markers.tag(painter, QPointF(6, bottom), text, frame.rect, ARROW_COLOUR)
