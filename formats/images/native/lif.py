"""Leica's LIF. A sweep of wavelengths counts as channels, and a tile scan's tiles as pages."""

from itertools import product
from typing import Any
from xml.etree import ElementTree

import liffile
import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.native.common import (
    SceneAndNames,
    Step,
    labelled,
    ordered_axes,
    whole_frames,
)
from tiepoint.formats.rasters.metadata import with_unread
from tiepoint.formats.rasters.on_demand import OpenImage

_LETTERS = {"T": "T", "Z": "Z", "C": "C", "A": "A", "M": "P", "λ": "E", "Λ": "S"}
_SCALE_BAR = "8192"


def read(opened: OpenImage, scene: int) -> SceneAndNames:
    file, lock = opened.files.enter_context(liffile.LifFile(opened.path)), opened.lock
    images = [each for each in file.images if not each.is_flim and {*"YX"} <= each.sizes.keys()]
    if not images:
        raise InputError(f"{opened.path} holds no image with both an x and a y axis.")
    stored: Any = images[scene]
    sizes, places = stored.sizes, stored.coords
    letters = {name: _LETTERS.get(name, "Q") for name in sizes if name not in ("Y", "X", "S")}
    if len(set(letters.values())) < len(letters):
        raise InputError(f"{opened.path} has axes that Tiepoint does not know: {', '.join(sizes)}.")

    def frame(at: dict[str, int]) -> Pixels:
        with lock:
            return np.asarray(stored.frame(**{k: at.get(v, 0) for k, v in letters.items()}))

    def step(name: str, factor: float = 1e6) -> float:
        along = places.get(name, ())
        return factor * abs(float(along[1] - along[0])) if len(along) > 1 else 0

    steps: dict[str, Step] = {"Z": (step("Z"), "µm"), "T": (step("T", 1), "s")}
    axes = ordered_axes({letter: sizes[name] for name, letter in letters.items()}, steps)
    level = whole_frames((sizes["X"], sizes["Y"]), frame)
    image = opened.raster(axes, stored.dtype, [level], sizes.get("S", 1))
    parts = [_names(stored, name) for name, letter in letters.items() if letter in "CES"]
    return labelled(
        with_unread(image, "drawn ROIs and annotations" * _has_shapes(stored.xml_element)),
        (step("X"), step("Y")),
        "µm",
        names=map(", ".join, product(*parts)),
        notes=ElementTree.tostring(stored.xml_element, encoding="unicode"),
        is_rgb="S" in sizes,
    ), [each.path for each in images]


def _has_shapes(element: ElementTree.Element) -> bool:
    """Leica has not published how they lie on the pixels. A scale bar marks no place."""
    shapes = (*element.iter("ROISingle"), *element.iter("Annotation"))
    return any(each.get("RoiType", each.get("type")) != _SCALE_BAR for each in shapes)


def _names(stored: Any, axis: str) -> list[str]:
    """A channel has no name but that of the colour in which it was shown."""
    if axis == "C":
        found = stored.xml_element.iterfind("./Data/Image/ImageDescription/Channels/*")
        in_order = sorted(found, key=lambda each: int(each.get("BytesInc", 0)))
        return [each.get("LUTName", "") for each in in_order]
    return [f"{1e9 * metres:.4g} nm" for metres in stored.coords.get(axis, ())]
