"""Zeiss's CZI, with each scene's mosaic put together."""

from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.images.native.common import SceneAndNames, Step, labelled, ordered_axes
from tiepoint.formats.images.native.czi_attachments import with_attachments
from tiepoint.formats.images.native.czi_shapes import with_shapes
from tiepoint.formats.rasters.on_demand import OpenImage, StoredLevel
from tiepoint.vision.image import Box

_TILE = 2048
_LETTERS = {"T": "T", "Z": "Z", "C": "C", "H": "Q", "R": "A", "V": "R", "I": "L"}


def read(opened: OpenImage, scene: int) -> SceneAndNames:
    image, names = _scene(opened, scene)
    return with_attachments(image, opened.path, lambda attached: _scene(attached, 0)[0]), names


def _scene(opened: OpenImage, scene: int) -> SceneAndNames:
    file, lock = opened.files.enter_context(czi.open_czi(str(opened.path))), opened.lock
    areas = file.scenes_bounding_rectangle_no_pyramid or {
        None: file.total_bounding_rectangle_no_pyramid
    }
    number, (x, y, width, height) = list(areas.items())[scene]
    spans = {name: span for name, span in file.total_bounding_box.items() if name in _LETTERS}

    def tile(at: dict[str, int], box: Box) -> Pixels:
        plane = {name: first + at.get(_LETTERS[name], 0) for name, (first, _) in spans.items()}
        area = x + box[0], y + box[1], box[2] - box[0], box[3] - box[1]
        with lock:
            return np.asarray(file.read(area, plane, number)[..., ::-1])  # colour is stored as BGR

    root = ElementTree.fromstring(file.raw_metadata)
    across, down, deep = (
        1e6 * float(root.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
        for axis in "XYZ"
    )
    interval = float(root.findtext(".//Dimensions/T/Positions/Interval/Increment") or 0)
    steps: dict[str, Step] = {"Z": (deep, "µm"), "T": (interval, "s")}
    lengths = {_LETTERS[name]: end - first for name, (first, end) in spans.items()}
    corners = [tile({"C": channel}, (0, 0, 1, 1)) for channel in range(lengths.get("C", 1))]
    image = opened.raster(
        ordered_axes(lengths, steps),
        np.result_type(*corners),
        [StoredLevel((width, height), (_TILE, _TILE), tile)],
        corners[0].shape[2],
    )
    channels = root.iterfind(".//Information/Image/Dimensions/Channels/Channel")
    named = {each.get("Index"): each.get("Name") for each in root.iterfind(".//S/Scenes/Scene")}
    image = labelled(
        image,
        (across, down),
        "µm",
        names=(each.get("Name", "") for each in channels),
        notes=file.raw_metadata,
        is_rgb=corners[0].shape[2] == 3,
    )
    image = with_shapes(image, root, is_at_origin=len(areas) == 1 and x == y == 0)
    return image, [named.get(str(each)) or "" for each in areas]
