"""Several images on one grid as the channels of one."""

import math
from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from tiepoint.algorithms.arrays import Indices, Pixels
from tiepoint.formats.annotations.embedded import as_overlay
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.on_demand import in_memory
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.selection import channel_names
from tiepoint.formats.rasters.tiles import OUTPUT_TILE, TileCache, Tiles, as_lazy, window_of
from tiepoint.vision.image import Box

_PAGING = "PTZ"  # pages along any other axis become channels


def merged(images: Mapping[str, Raster], notes: str) -> Raster:
    """On the first one's grid, in a type that holds every value. Short stacks end in zeros.

    If any of them is read on demand, so is the result.
    """
    rounds = list(images.values())
    pages = [_pages(image) for image in rounds]
    lengths = np.max([each.shape[:3] for each in pages], axis=0).tolist()
    sources = [
        (image, own[..., extra], channel)
        for image, own in zip(rounds, pages, strict=True)
        for extra, channel in np.ndindex(own.shape[3], image.channels)
    ]
    kind, grid = _common_type([image.pixels.dtype for image in rounds]), rounds[0].grid

    def load(page: int, box: Box, channel: int) -> Pixels:
        (image, own, part), at = sources[channel], np.unravel_index(page, lengths)
        if np.greater_equal(at, own.shape).any():
            return np.zeros((box[3] - box[1], box[2] - box[0], 1), kind)
        return np.asarray(image.pixels[int(own[at]), *window_of(box), part : part + 1], kind)

    known = {axis.name: axis for image in rounds[::-1] for axis in image.page_axes}
    axes = (known[x]._replace(length=n) for x, n in zip(_PAGING, lengths, strict=True) if n > 1)
    nodata = {image.nodata for image in rounds}
    shape = math.prod(lengths), *grid.size[::-1], len(sources)
    whole = Raster(
        Tiles(shape, kind, (OUTPUT_TILE, OUTPUT_TILE, 1), load, TileCache(0)).pixels,
        grid,
        nodata=nodata.pop() if len(nodata) == 1 else None,
        page_axes=tuple(axes),
    )
    if not any(as_lazy(image.pixels) for image in rounds):
        whole = in_memory(whole, "The merged image")
    names = (each for name, image in images.items() for each in _names(name, image))
    said = (f"{name}:\n{text}" for name, image in images.items() if (text := _notes(image)))
    labels = (i for i, (x, _, part) in enumerate(sources) if part in x.metadata.get("labels", ()))
    firsts = accumulate(
        (x.channels * own.shape[3] for x, own in zip(rounds, pages, strict=True)), initial=0
    )
    overlay = [
        roi for x, first in zip(rounds, firsts, strict=False) for roi in as_overlay(x, first)
    ]
    further = [
        described(each, name=f"{name}: {each.metadata.get('name', 'further page')}")
        for name, image in images.items()
        for each in image.metadata.get("further", list)()
    ]
    return described(
        described(whole, further=further.copy) if further else whole,
        channel_names=tuple(names),
        notes="\n\n".join([notes, *said]),
        labels=tuple(labels),
        imagej_rois={"Overlays": overlay} if overlay else {},
    )


def _pages(image: Raster) -> Indices:
    """Their numbers, as scenes × time points × slices × all others."""
    axes = list(image.paging)
    axes += [Axis(name, 1) for name in _PAGING if all(axis.name != name for axis in axes)]
    names = [axis.name for axis in axes]
    pages = np.arange(image.pages).reshape([axis.length for axis in axes])
    pages = np.moveaxis(pages, [*map(names.index, _PAGING)], range(3))
    return pages.reshape(*pages.shape[:3], -1)


def _common_type(kinds: list[np.dtype]) -> np.dtype:
    """OME has no half floats, and holds a mix of signed and unsigned 32 bits only as doubles."""
    kind = np.result_type(*kinds)
    if kind == np.float16 or kind.itemsize > max(4, *(each.itemsize for each in kinds)):
        return np.result_type(kind, np.float32)
    return kind


def _names(name: str, image: Raster) -> list[str]:
    unnamed, pages = "channel {}" * (image.channels > 1), _pages(image).shape[3]
    own = [given or unnamed.format(i) for i, given in enumerate(channel_names(image), 1)]
    places = [f"page {page + 1}" * (pages > 1) for page in range(pages)]
    return [": ".join(filter(None, (name, place, each))) for place in places for each in own]


def _notes(image: Raster) -> str:
    values = {key: image.metadata.get(key) for key in ("scaling", "value_units")}
    values["nodata"] = image.nodata
    lines = [f"{key}: {value}" for key, value in values.items() if value is not None]
    return "\n".join(
        [*lines, as_notes(image, "axes", "channel_names", "wcs", "pixel_size", "origin")]
    ).strip()
