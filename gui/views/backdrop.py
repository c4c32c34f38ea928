"""The pixels under the markers: one image, or A mixed with B."""

from collections import deque
from functools import partial

import numpy as np
from PySide6.QtGui import QImage, QPainter

from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.display.mixing import Mix, Screenful, mixed
from tiepoint.gui.models.pictures import Picture, Pictures
from tiepoint.gui.views.frame import Frame
from tiepoint.project.sides import Side


class Backdrop:
    """Keeps what it last drew, since most frames change only the markers."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures
        self._layers: dict[Side, tuple[object, Screenful]] = {}
        self._loaded: dict[Side, object] = {}
        self._ahead: deque[tuple[object, Screenful]] = deque(maxlen=2)
        self._image, self._image_key = QImage(), object()

    def paint(self, painter: QPainter, frame: Frame, mix: Mix, amount: float) -> None:
        shown = {side: picture for side in frame.to_screen if (picture := self._pictures.of(side))}
        frame, shown = frame.with_pictures(shown)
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

    def draw_ahead(self, frame: Frame, mix: Mix) -> None:
        """Warp A for a frame that is about to be painted. Any thread may call this."""
        if picture := self._pictures.of("a"):
            in_grey = mix.takes_greys and self._pictures.of("b") is not None
            drawn = picture.draw(*_on_device(frame, "a"), in_grey)
            self._ahead.append((_key(picture, frame, "a", in_grey), drawn))

    def forget(self) -> None:
        self._ahead.clear()
        self._layers.clear()
        self._loaded.clear()
        self._image, self._image_key = QImage(), None

    def _draw(self, picture: Picture, frame: Frame, side: Side, in_grey: bool) -> None:
        key = _key(picture, frame, side, in_grey)
        if self._layers.get(side, (None,))[0] == key:
            return
        to_device, size = _on_device(frame, side)
        ready = next((each for each in self._ahead.copy() if each[0] == key), None)
        self._layers[side] = ready or (key, picture.draw(to_device, size, in_grey))
        # Once for each view, lest one that outgrows the cache should load for ever.
        if self._loaded.get(side) != key and (loaders := picture.loaders(to_device, size)):
            then = partial(self._redraw, side, key)
            self._pictures.load_tiles(f"{id(self)} {side}", loaders, then)

    def _redraw(self, side: Side, key: object) -> None:
        self._loaded[side], self._image_key = key, None
        self._layers.pop(side, None)
        self._ahead.clear()


def _key(picture: Picture, frame: Frame, side: Side, in_grey: bool) -> object:
    return picture, in_grey, frame.to_screen[side], frame.size.tobytes(), frame.ratio


def _on_device(frame: Frame, side: Side) -> tuple[Transform, tuple[int, int]]:
    width, height = np.rint(frame.size * frame.ratio).astype(int).clip(1).tolist()
    to_device = Projective(affine(frame.ratio * np.eye(2), -0.5))
    return frame.to_screen[side].then(to_device), (width, height)


def _as_image(screenful: Screenful) -> QImage:
    bgra = screenful.bgra()  # which the image keeps alive
    return QImage(bgra.data, bgra.shape[1], len(bgra), QImage.Format.Format_ARGB32_Premultiplied)
