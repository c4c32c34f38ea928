"""Several images on one grid as the channels of one."""

import math
from collections.abc import Mapping

import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.metadata import described, metadata_of
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.images.on_demand import in_memory
from tiepoint.formats.raster import Axis, Raster

_PAGING = "PTZ"  # pages along any other axis become channels


def merged(images: Mapping[str, Raster], notes: str) -> Raster:
    """On the first one's grid, in a type that holds every value. Short stacks end in zeros."""
    parts, first = [_arranged(image) for image in images.values()], next(iter(images.values()))
    lengths = np.max([part.shape[:3] for part in parts], axis=0).tolist()
    channels, kind = sum(part.shape[-1] for part in parts), _common_type(parts)
    check_size("The merged image", *first.size, math.prod(lengths) * channels * kind.itemsize)
    stack = np.zeros((*lengths, channels, *first.size[::-1]), kind)
    start = 0
    for part in parts:
        own = *map(slice, part.shape[:3]), slice(start, start := start + part.shape[-1])
        stack[own] = np.moveaxis(part, -1, 3)
    steps = {axis.name: axis for image in [*images.values()][::-1] for axis in image.page_axes}
    axes = [
        steps[name]._replace(length=n) for name, n in zip(_PAGING, lengths, strict=True) if n > 1
    ]
    nodata = {image.nodata for image in images.values()}
    whole = Raster(
        np.moveaxis(stack.reshape(-1, *stack.shape[3:]), 1, -1),
        first.grid,
        nodata=nodata.pop() if len(nodata) == 1 else None,
        page_axes=tuple(axes),
    )
    names = (each for name, image in images.items() for each in _channel_names(name, image))
    said = (f"{name}:\n{text}" for name, image in images.items() if (text := _notes(image)))
    return described(whole, channel_names=tuple(names), notes="\n\n".join([notes, *said]))


def _arranged(image: Raster) -> Pixels:
    """Scenes × time points × slices × H × W × channels."""
    axes = list(image.page_axes or [Axis("I", image.pages)])
    axes += [Axis(name, 1) for name in _PAGING if all(axis.name != name for axis in axes)]
    names = [axis.name for axis in axes]
    pixels = in_memory(image, "The merged image").pixels
    pixels = pixels.reshape(*(a.length for a in axes), *pixels.shape[1:])
    others = [i for i, name in enumerate(names) if name not in _PAGING]
    pixels = pixels.transpose(*map(names.index, _PAGING), -3, -2, *others, -1)
    return pixels.reshape(*pixels.shape[:5], -1)


def _common_type(parts: list[Pixels]) -> np.dtype:
    """OME has no half floats, and holds a mix of signed and unsigned 32 bits only as doubles."""
    kind = np.result_type(*(part.dtype for part in parts))
    if kind == np.float16 or kind.itemsize > max(4, *(part.itemsize for part in parts)):
        return np.result_type(kind, np.float32)
    return kind


def _channel_names(name: str, image: Raster) -> list[str]:
    given = metadata_of(image).get("channel_names") or ("red", "green", "blue") * image.is_rgb
    unnamed = "channel {}" * (image.channels > 1)
    own = [
        (given[i] if i < len(given) else "") or unnamed.format(i + 1) for i in range(image.channels)
    ]
    pages = image.pages // math.prod(a.length for a in image.page_axes if a.name in _PAGING)
    places = [f"page {page + 1}" * (pages > 1) for page in range(pages)]
    return [": ".join(filter(None, (name, place, each))) for place in places for each in own]


def _notes(image: Raster) -> str:
    values = {key: image.metadata.get(key) for key in ("scaling", "value_units")}
    lines = [
        f"{key}: {value}" for key, value in (values | {"nodata": image.nodata}).items() if value
    ]
    return "\n".join([*lines, as_notes(image, "axes", "channel_names", "wcs")]).strip()
