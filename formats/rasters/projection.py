"""A z-stack as one plane."""

import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.rasters.tiles import SHARED_CACHE, TileCache, Tiles, as_lazy, window_of
from tiepoint.vision.image import Box

PROJECTIONS = ("max", "mean")
"""The first is the default."""
_TILE = 512
_KEPT_PIXELS = 4096**2


def projected(stack: Pixels, kind: str, nodata: float | None) -> Pixels:
    """One page from Z×H×W×channels, worked out when it is read. Missing values take no part."""
    depth, height, width, channels = stack.shape
    dtype = stack.dtype if kind == "max" else np.result_type(stack.dtype, np.float32)

    def load(_: int, box: Box, channel: int) -> Pixels:
        part = stack[:, *window_of(box), channel : channel + 1]
        total, counts = np.zeros(part.shape[1:], dtype), np.zeros(part.shape[1:], np.int32)
        for values in (np.asarray(part[z]) for z in range(depth)):
            known = ~np.isnan(values) if nodata is None else (values != nodata) & ~np.isnan(values)
            if kind == "max":
                np.copyto(total, values, where=known & ((values > total) | (counts == 0)))
            else:
                np.add(total, values, out=total, where=known)
            counts += known
        if kind == "mean":
            total /= np.maximum(counts, 1)
        if not counts.all():
            total[counts == 0] = np.nan if nodata is None else nodata
        return total

    tile = lazy.tiles.tile[:2] if (lazy := as_lazy(stack)) else (_TILE, _TILE)
    cache = SHARED_CACHE if lazy and height * width > _KEPT_PIXELS else TileCache()
    return Tiles((1, height, width, channels), dtype, (*tile, 1), load, cache).pixels
