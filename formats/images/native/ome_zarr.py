"""OME-Zarr in a folder: one image, a series of them, or a plate, whose fields are the scenes."""

import json
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.native.common import SceneAndNames, Step, labelled, ordered_axes
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.on_demand import OpenImage, StoredLevel
from tiepoint.formats.rasters.tiles import window_of
from tiepoint.formats.units import METRES, unit_named
from tiepoint.vision.image import Box

_TIME_UNITS = {"millisecond": "ms", "second": "s", "minute": "min", "hour": "h"}


def read(opened: OpenImage, scene: int) -> SceneAndNames:
    root: Any = zarr.open(LocalStore(opened.path, read_only=True), mode="r")
    if not (scenes := _scenes(root)):
        raise InputError(f"{opened.path} is a Zarr store, but describes no OME image.")
    group = root[scenes[scene]] if scenes[scene] else root
    fields = _fields(group)
    pyramid = fields["multiscales"][0]
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    letters = [_letter(axis) for axis in axes]
    if letters[-2:] != ["Y", "X"] or len(set(letters)) < len(letters):
        names = ", ".join(axis["name"] for axis in axes)
        raise InputError(f"{opened.path} has axes that Tiepoint does not know: {names}.")
    scales = np.ones(len(axes))
    for holder in pyramid, pyramid["datasets"][0]:
        for change in holder.get("coordinateTransformations", ()):
            scales *= change.get("scale", 1)
    steps = dict(zip(letters, map(_step, axes, scales.tolist()), strict=True))
    arrays = [group[each["path"]] for each in pyramid["datasets"]]
    full = arrays[0]
    image = opened.raster(
        ordered_axes(dict(zip(letters[:-2], full.shape, strict=False)), steps),
        full.dtype,
        [_level(each, letters) for each in arrays if each.shape[:-2] == full.shape[:-2]],
    )
    (across, unit), (down, y_unit) = steps["X"], steps["Y"]
    channels = fields.get("omero", {}).get("channels", ())
    colours = [str(each.get("color")).upper() for each in channels]
    return labelled(
        described(image, labels=tuple(range(image.channels)) * ("image-label" in fields)),
        (across, down * (METRES[y_unit] / METRES[unit]) if down and unit else None),
        unit,
        names=(each.get("label", "") for each in channels),
        notes=json.dumps({key: each for key, each in fields.items() if key != "multiscales"}),
        is_rgb=full.dtype == np.uint8 and colours == ["FF0000", "00FF00", "0000FF"],
    ), [each or "image" for each in scenes]


def _fields(group: Any) -> Any:
    return dict(group.attrs.get("ome", group.attrs))


def _scenes(root: Any) -> list[str]:
    """The paths of the images, and then of their label images."""
    images = _images(root)
    folders = [f"{each}/labels".lstrip("/") for each in images]
    return images + [
        f"{folder}/{name}"
        for folder in folders
        if folder in root
        for name in _fields(root[folder]).get("labels", ())
    ]


def _images(root: Any) -> list[str]:
    fields = _fields(root)
    if "multiscales" in fields:
        return [""]
    if "bioformats2raw.layout" in fields and "plate" not in fields:
        return sorted(filter(str.isdigit, root.group_keys()), key=int)
    wells = [well["path"] for well in fields.get("plate", {}).get("wells", ())]
    return [f"{w}/{each['path']}" for w in wells for each in _fields(root[w])["well"]["images"]]


def _letter(axis: dict[str, str]) -> str:
    name = {"time": "T", "channel": "C"}.get(axis.get("type", ""), axis["name"].upper())
    return name if name in {*"TCZYX"} else "Q"


def _step(axis: dict[str, str], scale: float) -> Step:
    unit = unit_named(axis.get("unit", "")) or _TIME_UNITS.get(axis.get("unit", ""))
    return (scale, unit) if unit else (None, "")


def _level(array: Any, letters: list[str]) -> StoredLevel:
    def tile(at: dict[str, int], box: Box) -> Pixels:
        return np.asarray(array[*(at.get(name, 0) for name in letters[:-2]), *window_of(box)])

    return StoredLevel(array.shape[:-3:-1], array.chunks[:-3:-1], tile)
