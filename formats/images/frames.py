"""A stack as a series of frames, each with all of its slices and channels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Indices
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, as_stage
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.images.colours import in_colour
from tiepoint.formats.images.labels import holds_names
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.metadata import described, metadata_of
from tiepoint.formats.images.photometry import is_mask
from tiepoint.formats.images.warping_rules import Warping
from tiepoint.formats.raster import Axis, Raster
from tiepoint.vision.image import Plane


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
        axes = [each for each in image.page_axes or [Axis("I", image.pages)] if each.length > 1]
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
        """The stack with each frame of each scene warped by its own map."""
        image, metadata = self.image, metadata_of(self.image)
        if "stored" in metadata and metadata["stored"].pages == image.pages:
            return in_colour(replace(self, image=metadata["stored"]).moved(transforms, progress))
        # One frame may hold too few labels to show what they are.
        labels = tuple(holds_names(image, each) for each in range(image.channels))
        groups = self.pages.reshape(len(transforms), -1).tolist()
        check_size("The steadied stack", *image.size, image.pixels.nbytes // math.prod(image.size))
        pixels = np.empty(image.pixels.shape, image.pixels.dtype)
        for count, (pages, transform) in enumerate(zip(groups, transforms, strict=True), 1):
            frame = self._frame(pages)
            stage = as_stage(progress, f"Moving frame {count} of {len(groups)}")
            warped = np.asarray(
                Warping(transform, image.grid, nearest, stage, labels)(frame).pixels
            )
            pixels = pixels.astype(np.result_type(pixels, warped), copy=False)  # FITS keeps flux
            pixels[pages] = warped
        moved = replace(image, pixels=pixels, overviews=(), orientation=1)
        if "extensions" not in metadata:
            return moved
        return described(moved, extensions=partial(self._extensions, transforms, progress))

    def _frame(self, pages: list[int]) -> Raster:
        slices = np.stack([np.asarray(self.image.pixels[page]) for page in pages])
        plain = {key: value for key, value in self.image.metadata.items() if key != "extensions"}
        return replace(self.image, pixels=slices, page_axes=(), overviews=(), metadata=plain)

    def _extensions(
        self, transforms: Sequence[Transform], progress: Progress
    ) -> list[Raster | bytes | None]:
        """Those of a FITS file that have a page for each of its own move too."""
        return [
            replace(self, image=part).moved(transforms, progress, is_mask(part, self.image))
            if isinstance(part, Raster) and part.pages == self.image.pages
            else part
            for part in metadata_of(self.image)["extensions"]()
        ]
