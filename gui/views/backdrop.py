"""The pixels under the markers: one image, or A mixed with B."""

from functools import partial

import numpy as np
from PySide6.QtGui import QImage, QPainter

from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective
from tiepoint.display.mixing import Mix, Screenful, mixed
from tiepoint.gui.models.pictures import Picture, Pictures
from tiepoint.gui.views.frame import Frame
from tiepoint.project.regions import Side


class Backdrop:
    """Keeps what it last drew, since most frames change only the markers."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures
        self._layers: dict[Side, tuple[object, Screenful]] = {}
        self._loaded: dict[Side, object] = {}
        self._image, self._image_key = QImage(), object()

    def paint(self, painter: QPainter, frame: Frame, mix: Mix, amount: float) -> None:
        shown = {side: picture for side in frame.to_screen if (picture := self._pictures.of(side))}
        if not shown:
            return
        in_grey = len(shown) == 2 and mix.takes_greys
        for side, picture in shown.items():
            self._draw(picture, frame, side, in_grey)
        layers = {side: self._layers[side][1] for side in shown}
        key = [self._layers[side][0] for side in shown], len(shown) == 2 and (mix, amount)
        if key != self._image_key:
            if len(layers) == 2:
                whole = mixed(layers["a"], layers["b"], mix, amount, frame.ratio)
            else:
                (whole,) = layers.values()
            self._image, self._image_key = _as_image(whole), key
        painter.drawImage(frame.rect, self._image)

    def forget(self) -> None:
        self._layers.clear()
        self._loaded.clear()
        self._image, self._image_key = QImage(), None

    def _draw(self, picture: Picture, frame: Frame, side: Side, in_grey: bool) -> None:
        key = (picture, in_grey, frame.to_screen[side], frame.size.tobytes(), frame.ratio)
        if self._layers.get(side, (None,))[0] == key:
            return
        width, height = np.rint(frame.size * frame.ratio).astype(int).clip(1).tolist()
        to_device = frame.to_screen[side].then(Projective(affine(frame.ratio * np.eye(2), -0.5)))
        self._layers[side] = key, picture.draw(to_device, (width, height), in_grey)
        # Once for each view, lest one that outgrows the cache should load for ever.
        if self._loaded.get(side) != key and (
            loaders := picture.loaders(to_device, (width, height))
        ):
            then = partial(self._redraw, side, key)
            self._pictures.load_tiles(f"{id(self)} {side}", loaders, then)

    def _redraw(self, side: Side, key: object) -> None:
        self._loaded[side], self._image_key = key, None
        self._layers.pop(side, None)


def _as_image(screenful: Screenful) -> QImage:
    rgba, formats = screenful.rgba(), QImage.Format
    borrowed = QImage(rgba.data, rgba.shape[1], len(rgba), formats.Format_RGBA8888_Premultiplied)
    return borrowed.convertToFormat(formats.Format_ARGB32_Premultiplied)
