"""Resampling a z-stack onto another's grid, a slab of slices at a time."""

import math
import threading
from dataclasses import replace
from functools import lru_cache
from xml.etree import ElementTree

import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import without_z
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.images.tiff.ome import document_text
from tiepoint.formats.rasters.grid import Grid, edges_of, rim_of
from tiepoint.formats.rasters.labels import holds_names, with_labels
from tiepoint.formats.rasters.limits import check_size, is_small
from tiepoint.formats.rasters.metadata import Metadata, metadata_of
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.selection import page_at
from tiepoint.formats.rasters.tiles import OUTPUT_TILE, TileCache, Tiles, window_of
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.saved_map import Space
from tiepoint.formats.warping.framing import Framing
from tiepoint.formats.warping.regridding import covering, grid_through
from tiepoint.formats.warping.sampling import MAX_SCALE
from tiepoint.vision.image import Box
from tiepoint.vision.volumes.resampling import VolumeResampler

_SLAB_BYTES = 64 * 2**20  # over all channels
_DEEPEST_SLAB = 32
_OUTLINE = 17  # points along each edge, which a curved map bends


def warp_volume(
    image: Volume,
    transform: Transform,
    space: Space,
    framing: Framing,
    nearest: bool,
    progress: Progress,
) -> Raster:
    """Every channel and time point, at its own depth. A large one is made as it is written."""
    transform, grid, depth = _framed(image, transform, space, framing)
    (width, height), dtype, channels = grid.size, image.pixels.dtype, image.channels
    check_size("A slice of the warped stack", width, height, channels * dtype.itemsize)
    axes = tuple(depth if axis.name == "Z" else axis for axis in image.page_axes)
    lengths, along = [axis.length for axis in axes], image.axes.index("Z")
    copied = (True,) * channels if nearest else holds_names(image)
    resampler = VolumeResampler(transform.inverse, (width, height, depth.length), image.nodata)
    thickness = min(
        max(_SLAB_BYTES // (width * height * channels * dtype.itemsize), 1), _DEEPEST_SLAB
    )
    is_whole = is_small(math.prod(lengths) * width * height * channels * dtype.itemsize)
    lock = threading.Lock()

    # A writer may start on the next slab before it has finished with the last.
    @lru_cache(2 * channels)
    def slab(page: int, channel: int, first: int) -> Pixels:
        slices = range(first, min(first + thickness, depth.length))
        return resampler.slab(image.stack(page, channel), slices, copied[channel])

    def load(page: int, box: Box, channel: int) -> Pixels:
        at = [int(each) for each in np.unravel_index(page, lengths)]
        z, at[along] = at[along], 0
        source = page_at(image.page_axes, at)
        if is_whole:
            progress("Warping")
        with lock:
            plane: Pixels = slab(source, channel, z - z % thickness)[z % thickness]
        return plane[window_of(box)][..., None]

    shape = math.prod(lengths), height, width, channels
    pixels = Tiles(shape, dtype, (OUTPUT_TILE, OUTPUT_TILE, 1), load, TileCache(0)).pixels
    warped = Raster(
        np.asarray(pixels) if is_whole else pixels,
        grid,
        image.is_rgb,
        nodata=image.nodata,
        page_axes=axes,
        path=image.path,
        metadata=_restacked(image, depth),
    )
    return with_labels(warped, copied)


def _framed(
    image: Volume, transform: Transform, space: Space, framing: Framing
) -> tuple[Transform, Grid, Axis]:
    """The map to the chosen grid, whose axes are the reference's."""
    assert space.depth
    linear = transform.flat.matrix[:3, :3]
    scales = np.linalg.svd(linear, compute_uv=False) if np.isfinite(linear).all() else np.zeros(1)
    if not 1 / MAX_SCALE <= scales.min() <= scales.max() <= MAX_SCALE:
        raise InputError(
            f"The map scales the stack by over {MAX_SCALE} times. Check the pairs and their units."
        )
    grid, depth = space.grid_for(image), space.depth
    if not space.is_image:
        depth = depth._replace(length=max(depth.length, image.depth.length))
    if framing == Framing():
        return transform, grid, depth
    steps = np.ones(3)
    if framing.resolution == "moving":
        finest = np.abs(linear).max(1)
        steps = np.array([*[np.linalg.norm(linear[:2, :2], 2) or finest[:2].min()] * 2, finest[2]])
    outline, sides = rim_of(edges_of(image.shape), _OUTLINE), (*grid.size, depth.length)
    to_reference, (width, height, slices) = covering(transform, outline, sides, steps, framing)
    in_plane = Projective(without_z(to_reference.matrix))
    grid = replace(grid_through(grid, in_plane, float(steps[0])), size=(width, height))
    depth = depth._replace(length=slices, step=depth.step and depth.step * float(steps[2]))
    return transform.then(to_reference.inverse), grid, depth


def _restacked(image: Volume, depth: Axis) -> Metadata:
    """All that the file said, but of its single slices, which the new ones are cut across."""
    metadata = metadata_of(image).copy()
    if "imagej_rois" in metadata or "<ROI " in metadata.get("ome", ""):
        metadata["unread"] = "outlines, which are flat and cannot follow a map in 3-D"
    if {"has_more_data", "stored"} & metadata.keys() or metadata.get("further", list)():
        metadata["unread"] = "further images or stored inks under a map in 3-D"
    if "layout" in metadata:
        old = image.picture.axes[image.axes.index("Z")]
        metadata["layout"] = {
            "Z" if name == old else name: depth.length if name == old else length
            for name, length in metadata["layout"].items()
        }
    if "imagej" in metadata:
        metadata["imagej"] = {k: v for k, v in metadata["imagej"].items() if k != "Labels"}
    if "ome" in metadata:
        root = ElementTree.fromstring(metadata["ome"])
        for pixels in root.iterfind("{*}Image/{*}Pixels"):
            pixels.set("SizeZ", str(depth.length))
            for name, value in (("PhysicalSizeZ", depth.step), ("PhysicalSizeZUnit", depth.unit)):
                pixels.attrib.pop(name, None)
                if depth.step and depth.unit:
                    pixels.set(name, str(value))
            for plane in pixels.findall("{*}Plane"):
                pixels.remove(plane)
        metadata["ome"] = document_text(root)
    return metadata
