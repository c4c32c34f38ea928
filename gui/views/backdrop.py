"""The pixels under the markers: one image, or A mixed with B."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QImage, QPainter, QRegion

from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.display.contrast import Tint
from tiepoint.gui.models.look import Mix
from tiepoint.gui.models.pictures import Picture, Pictures
from tiepoint.gui.views.frame import Frame
from tiepoint.project.regions import Side

_Mode = QPainter.CompositionMode
_FORMAT = QImage.Format.Format_ARGB32_Premultiplied
_TINTS: dict[Side, Tint] = {"a": (True, False, True), "b": (False, True, False)}
_SQUARES = (16, 160)  # the checkerboard's smallest and largest, in screen pixels


class Backdrop:
    """Keeps what it last drew, since most frames change only the markers."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures
        self._last: dict[str, tuple[object, QImage]] = {}
        self._loaded: dict[Side, object] = {}

    def paint(self, painter: QPainter, frame: Frame, mix: Mix, amount: float) -> None:
        shown = {side: picture for side in frame.to_screen if (picture := self._pictures.of(side))}
        tints = _TINTS if len(shown) == 2 and mix == Mix.MAGENTA_GREEN else {}
        layers = {side: self._layer(shown[side], frame, side, tints.get(side)) for side in shown}
        if len(layers) < 2:
            for layer in layers.values():
                painter.drawImage(frame.rect, layer)
            return
        key = (layers["a"].cacheKey(), layers["b"].cacheKey(), mix, amount)
        if self._last.get("mixed", (None,))[0] != key:
            self._last["mixed"] = key, _mixed(layers["a"], layers["b"], mix, amount, frame.ratio)
        painter.drawImage(frame.rect, self._last["mixed"][1])

    def forget(self) -> None:
        self._last.clear()
        self._loaded.clear()

    def _layer(self, picture: Picture, frame: Frame, side: Side, tint: Tint | None) -> QImage:
        key = (picture, tint, frame.to_screen[side], frame.size.tobytes(), frame.ratio)
        if self._last.get(side, (None,))[0] != key:
            size, to_device = _on_device(frame, side)
            self._last[side] = key, _rendered(picture, to_device, size, tint)
            # Once for each view, lest one that outgrows the cache should load for ever.
            if self._loaded.get(side) != key and (
                loaders := picture.renderer.loaders(to_device, size)
            ):
                self._pictures.load_tiles(
                    f"{id(self)} {side}", loaders, partial(self._redraw, side, key)
                )
        return self._last[side][1]

    def _redraw(self, side: Side, key: object) -> None:
        self._loaded[side] = key
        self._last.pop(side, None)


def _on_device(frame: Frame, side: Side) -> tuple[tuple[int, int], Transform]:
    width, height = np.rint(frame.size * frame.ratio).astype(int).tolist()
    return (width, height), frame.to_screen[side].then(
        Projective(affine(frame.ratio * np.eye(2), -0.5))
    )


def _rendered(
    picture: Picture, to_device: Transform, size: tuple[int, int], tint: Tint | None
) -> QImage:
    rgba = picture.renderer.render(to_device, size, picture.contrast, tint, waits=False)
    borrowed = QImage(rgba.data, *size, QImage.Format.Format_RGBA8888_Premultiplied)
    return borrowed.convertToFormat(_FORMAT)


def _mixed(a: QImage, b: QImage, mix: Mix, amount: float, ratio: float) -> QImage:
    result = b.copy()
    with QPainter(result) as painter:
        match mix:
            case Mix.BLEND | Mix.FLICKER:
                painter.setOpacity(amount)
            case Mix.MAGENTA_GREEN:
                painter.setCompositionMode(_Mode.CompositionMode_Plus)
            case Mix.DIFFERENCE:
                painter.setCompositionMode(_Mode.CompositionMode_Difference)
            case Mix.SWIPE:
                painter.setClipRect(0, 0, round(amount * b.width()), b.height())
            case Mix.CHECKERBOARD:
                painter.drawImage(0, 0, a)  # whole, where B has nothing to alternate with
                painter.drawImage(0, 0, b)
                square = round(ratio * float(np.interp(amount, (0, 1), _SQUARES)))
                painter.setClipRegion(_alternate_squares(b.rect(), square))
        painter.drawImage(0, 0, a)
    return result


def _alternate_squares(area: QRect, square: int) -> QRegion:
    columns, rows = QRegion(), QRegion()
    for start in range(0, max(area.width(), area.height()), 2 * square):
        columns += QRect(start, 0, square, area.height())
        rows += QRect(0, start, area.width(), square)
    return columns.xored(rows)
