"""A stack as a series of frames, each with all of its slices and channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from tiepoint.algorithms.arrays import Indices, Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, as_stage
from tiepoint.algorithms.transform import IDENTITY, Transform
from tiepoint.formats.annotations.embedded import outlines_follow
from tiepoint.formats.rasters.colours import in_colour
from tiepoint.formats.rasters.labels import holds_names, with_labels
from tiepoint.formats.rasters.limits import check_size, is_small
from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.selection import page_at
from tiepoint.formats.rasters.tiles import OUTPUT_TILE, TileCache, Tiles, as_lazy, window_of
from tiepoint.formats.warping.photometry import is_mask
from tiepoint.formats.warping.rules import Warping
from tiepoint.vision.image import Box, Plane


@dataclass(frozen=True, eq=False)
class Frames:
    image: Raster
    axis: Axis
    """Along which the frames follow each other."""
    pages: Indices
    """Scenes × frames × slices."""

    @classmethod
    def of(cls, image: Raster) -> "Frames":
        """The time points, or else the slices, or else whatever the pages count."""
        axes = [each for each in image.paging if each.length > 1]
        if not axes:
            planes = f"; its {image.channels} planes are channels" * (image.channels > 1)
            raise InputError(f"{image.path} has one frame only{planes}. There is nothing to align.")
        names = [each.name for each in axes]
        along = min(range(len(axes)), key=lambda i: (names[i] != "T", names[i] == "P", i))
        slices = [i for i, name in enumerate(names) if name == "Z" and i != along]
        pages = np.arange(image.pages).reshape([each.length for each in axes])
        pages = np.moveaxis(pages, [along, *slices], range(-1 - len(slices), 0))
        depth = axes[slices[0]].length if slices else 1
        return cls(image, axes[along], pages.reshape(-1, axes[along].length, depth))

    def plane(self, scene: int, channel: int | None, frame: int) -> Plane:
        """The mean of a frame's slices, which shows the scene wherever the focus has gone."""
        first, *others = self.pages[scene, frame].tolist()
        return self.image.plane(first, channel, "mean" if others else "")

    def moved(
        self, transforms: Sequence[Transform], progress: Progress, nearest: bool = False
    ) -> Raster:
        """The stack with each frame of each scene warped by its own map.

        A large one is left to be warped as it is written.
        """
        image, metadata = self.image, metadata_of(self.image)
        if "stored" in metadata and metadata["stored"].pages == image.pages:
            stored = replace(self, image=metadata["stored"]).moved(transforms, progress)
            return stored if as_lazy(stored.pixels) else in_colour(stored)
        # One frame may hold too few labels to show what they are.
        labels = holds_names(image)
        warpings = [Warping(each, image.grid, nearest, labels=labels) for each in transforms]
        if is_small(image.pixels.nbytes) or "cards" in metadata:
            pixels = self._all_at_once(warpings, progress)
        else:
            pixels = self._on_demand(warpings)
        moved = with_labels(replace(image, pixels=pixels, overviews=(), orientation=1), labels)
        if "extensions" in metadata:
            moved = described(moved, extensions=partial(self._extensions, transforms, progress))
        if "further" in metadata:
            moved = described(moved, further=partial(self._further, transforms, progress))
        return outlines_follow(moved, image, partial(self._map_at, transforms))

    def _all_at_once(self, warpings: list[Warping], progress: Progress) -> Pixels:
        image, groups = self.image, self.pages.reshape(len(warpings), -1).tolist()
        check_size("The steadied stack", *image.size, image.bytes_per_pixel)
        pixels = np.empty(image.pixels.shape, image.pixels.dtype)
        for count, (pages, warping) in enumerate(zip(groups, warpings, strict=True), 1):
            frame = self._part(np.stack([np.asarray(image.pixels[page]) for page in pages]))
            stage = as_stage(progress, f"Moving frame {count} of {len(groups)}")
            warped = replace(warping, progress=stage)(frame).pixels
            pixels = pixels.astype(np.result_type(pixels, warped), copy=False)  # FITS keeps flux
            pixels[pages] = warped
        return pixels

    def _on_demand(self, warpings: list[Warping]) -> Pixels:
        """A plane at a time, or a tile at a time if even one plane is large."""
        image, (width, height) = self.image, self.image.size
        frames = np.argsort(self.pages.ravel()) // self.pages.shape[2]
        together = image.channels if image.is_rgb else 1
        is_slide = not is_small(image.pixels[0, ..., :together].nbytes)

        @lru_cache(image.channels)
        def plane(page: int, channel: int) -> Pixels:
            warping, channels = warpings[frames[page]], slice(channel, channel + together)
            labels = warping.labels and warping.labels[channels]
            pixels = image.pixels[page : page + 1, ..., channels]
            part = self._part(pixels if is_slide else np.asarray(pixels))
            moved: Raster = replace(warping, labels=labels, on_demand=is_slide)(part)
            return moved.pixels

        def load(page: int, box: Box, channel: int) -> Pixels:
            return np.asarray(plane(page, channel)[0, *window_of(box)])

        tile = (OUTPUT_TILE, OUTPUT_TILE, together) if is_slide else (height, width, together)
        return Tiles(image.pixels.shape, image.pixels.dtype, tile, load, TileCache(0)).pixels

    def _part(self, pixels: Pixels) -> Raster:
        plain = {key: value for key, value in self.image.metadata.items() if key != "extensions"}
        return replace(self.image, pixels=pixels, page_axes=(), overviews=(), metadata=plain)

    def _map_at(self, transforms: Sequence[Transform], at: Mapping[str, int]) -> Transform:
        """An outline on every frame has no drift of its own, and stays."""
        if (frame := at.get(self.axis.name, self.axis.length)) >= self.axis.length:
            return IDENTITY
        axes = self.image.page_axes
        page = page_at(axes, [min(at.get(axis.name, 0), axis.length - 1) for axis in axes])
        scene = int(np.argwhere(self.pages == page)[0, 0])
        return transforms[scene * self.axis.length + frame]

    def _extensions(
        self, transforms: Sequence[Transform], progress: Progress
    ) -> list[Raster | bytes | None]:
        return [
            self._along(part, transforms, progress, is_mask(part, self.image))
            if isinstance(part, Raster)
            else part
            for part in metadata_of(self.image)["extensions"]()
        ]

    def _further(self, transforms: Sequence[Transform], progress: Progress) -> list[Raster]:
        return [self._along(x, transforms, progress) for x in metadata_of(self.image)["further"]()]

    def _along(
        self,
        part: Raster,
        transforms: Sequence[Transform],
        progress: Progress,
        nearest: bool = False,
    ) -> Raster:
        """Another image in the file moves too, if it has a page for each of the stack's."""
        if (part.pages, part.size) != (self.image.pages, self.image.size):
            return part
        return replace(self, image=part).moved(transforms, progress, nearest)
