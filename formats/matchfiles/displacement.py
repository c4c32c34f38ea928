"""For each pixel of the warped image, the step to the place in A that it shows."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.tiff.tags import CLASSIC_BYTES
from tiepoint.formats.matchfiles.parts.common import ORIGIN, required_image, required_transform
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import Space
from tiepoint.formats.warping.regridding import framed_on
from tiepoint.formats.warping.sampling import backwards
from tiepoint.vision.resampling import EXACT_ENOUGH, Lattice

_MEANING = (
    "Displacement field from B to A, in pixels. The two samples at (x, y) are dx and dy: "
    f"that pixel of the warped image shows A at (x + dx, y + dy). {ORIGIN}"
)
_STRIP = 64  # rows


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    image, transform = required_image(match, path), required_transform(match, path)
    transform, grid = framed_on(Space.of(match.b), image, transform, match.framing)
    check_size("The displacement field", *grid.size, 8)
    back, (width, height) = backwards(transform, image.size, grid.size), grid.size

    def strips() -> Iterator[Pixels]:
        lattice, xs = Lattice(back, grid.size, image.size, EXACT_ENOUGH), np.arange(float(width))
        for top in range(0, height, _STRIP):
            progress("Writing the displacement field")
            ys = np.arange(top, min(top + _STRIP, height), dtype=float)
            places = np.dstack(np.meshgrid(xs, ys))
            steps = np.dstack(lattice.maps(xs, ys, np.zeros(2))) - places
            steps[~back.is_valid(places)] = np.nan
            yield steps.astype(np.float32)

    def write(file: BinaryIO) -> None:
        tifffile.imwrite(
            file,
            (strip.tobytes() for strip in strips()),
            shape=(height, width, 2),
            dtype=np.float32,
            bigtiff=8 * width * height > CLASSIC_BYTES,
            photometric="minisblack",
            planarconfig="contig",
            rowsperstrip=_STRIP,
            description=_MEANING,
            metadata=None,
        )

    return {path: write}
