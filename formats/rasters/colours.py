"""Palettes and inks: shown and matched as RGB, but warped and written as they are stored."""

from dataclasses import replace

import numpy as np

from tiepoint.formats.rasters.metadata import metadata_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.transparency import with_alpha

_OF_THE_BANDS = ("palette", "photometric", "channel_names", "value_units", "scaling", "gdal_tags")


def in_colour(stored: Raster) -> Raster:
    """The image as a viewer shows it."""
    metadata = metadata_of(stored)
    if "palette" in metadata:
        palette = metadata["palette"]
        palette = palette if palette[:, 3].min() < 255 else palette[:, :3]
        pixels = palette.take(stored.pixels[..., 0], axis=0, mode="clip")
    elif metadata.get("photometric") == "separated":
        light = 255 - stored.pixels
        pixels = (light[..., :3] * light[..., 3:4].astype(np.uint16) // 255).astype(np.uint8)
    else:
        return stored
    gone = (*_OF_THE_BANDS, "layout", *(["icc"] if "photometric" in metadata else []))
    kept = {key: value for key, value in metadata.items() if key not in gone}
    kept |= {"stored": stored} | ({"alpha": True} if pixels.shape[3] == 4 else {})
    return with_alpha(replace(stored, pixels=pixels, is_rgb=True, nodata=None, metadata=kept))
