"""Writing a TIFF series tile by tile on all cores, compressed, with its smaller levels below it."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import imagecodecs
import numpy as np
from tifffile import FILETYPE, PHOTOMETRIC, TiffWriter

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.formats.rasters.on_demand import halved
from tiepoint.formats.rasters.tiles import OUTPUT_TILE as TILE

_STEP = 4  # from level to level, as in scanners' files; halves would add a third to the work
_PART = TILE // _STEP
_SAMPLE_FIELDS = ("photometric", "planarconfig", "extrasamples")
_Place = tuple[int, int, int]  # a tile's plane, row and column


@dataclass(frozen=True)
class PyramidWriter:
    tiff: TiffWriter
    folder: Path
    """Where the next level waits, uncompressed: a sixteenth of the size of this one."""
    nodata: float | None
    progress: Progress

    def write(
        self, planes: Sequence[tuple[Pixels, list[int]]], fields: dict[str, Any], axes: str
    ) -> None:
        """Each plane is H×W×samples, in the file's order, with those samples that are labels."""
        (height, width, samples), dtype = planes[0][0].shape, planes[0][0].dtype
        levels = 0
        while max(height, width) > TILE * _STEP**levels and min(height, width) >= _STEP ** (
            levels + 1
        ):
            levels += 1
        differences = dtype.kind in "iu" and dtype.itemsize <= 4

        def from_planes(place: _Place) -> Pixels:
            plane, top, left = place[0], place[1] * TILE, place[2] * TILE
            return np.asarray(planes[plane][0][top : top + TILE, left : left + TILE])

        def encoded(
            read: Callable[[_Place], Pixels], smaller: "_Spool | None", place: _Place
        ) -> bytes:
            pixels = read(place)
            if smaller and min(pixels.shape[:2]) >= _STEP:
                part = halved(halved(pixels, self.nodata), self.nodata)
                if labels := planes[place[0]][1]:
                    copied = pixels[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP, labels]
                    part[..., labels] = copied[: part.shape[0], : part.shape[1]]
                smaller.put(place, part)
            tile = _padded(pixels, TILE)
            tile = _predicted(tile) if differences else tile
            return bytes(imagecodecs.deflate_encode(tile.tobytes(), 1))

        read, shape = from_planes, list(fields["shape"])
        with TemporaryFile(dir=self.folder) as even, TemporaryFile(dir=self.folder) as odd:
            for level in range(levels + 1):
                size = height // _STEP**level, width // _STEP**level
                shape[axes.index("Y")], shape[axes.index("X")] = size
                counts = len(planes), *(math.ceil(side / TILE) for side in size)
                spool = _Spool(odd if level % 2 else even, counts, size, samples, dtype)
                work = partial(encoded, read, spool if level < levels else None)
                own: dict[str, Any] = fields | {"subifds": levels or None}
                if level:
                    own = {key: fields[key] for key in _SAMPLE_FIELDS if key in fields}
                    own |= {"subfiletype": FILETYPE.REDUCEDIMAGE, "metadata": None}
                own |= {"shape": tuple(shape), "dtype": dtype, "predictor": differences}
                stage = "Writing the smaller levels" if level else "Warping"
                with one_blas_thread(), closing(self._tiles(work, counts, stage)) as tiles:
                    self.tiff.write(tiles, **own, tile=(TILE, TILE), compression="zlib")
                read = spool.tile

    def write_mask(self, mask: Mask, metadata: dict[str, Any] | None) -> None:
        def encoded(place: _Place) -> bytes:
            top, left = place[1] * TILE, place[2] * TILE
            tile = _padded(np.asarray(mask[top : top + TILE, left : left + TILE]), TILE)
            return bytes(imagecodecs.deflate_encode(np.packbits(tile, 1).tobytes(), 1))

        counts = 1, *(math.ceil(side / TILE) for side in mask.shape)
        with closing(self._tiles(encoded, counts, "Writing the mask")) as tiles:
            self.tiff.write(
                tiles,
                shape=mask.shape,
                dtype=bool,
                tile=(TILE, TILE),
                compression="zlib",
                photometric=PHOTOMETRIC.MASK,
                subfiletype=FILETYPE.MASK,
                metadata=metadata,
            )

    def _tiles(
        self, work: Callable[[Any], bytes], counts: tuple[int, ...], stage: str
    ) -> Generator[bytes, None, None]:
        """In order, with only a few made ahead. `progress` is called on this thread."""
        cores = os.cpu_count() or 1
        places = product(*map(range, counts))
        with ThreadPoolExecutor(cores) as pool:
            ahead = deque(pool.submit(work, place) for place in islice(places, 2 * cores))
            for done in range(total := math.prod(counts)):
                self.progress(f"{stage}, {100 * done // total}%")
                ahead.extend(pool.submit(work, place) for place in islice(places, 1))
                yield ahead.popleft().result()


class _Spool:
    """One level's tiles, reduced and in a file. Sixteen of them make a tile of the next level."""

    def __init__(
        self,
        file: IO[bytes],
        counts: tuple[int, ...],
        size: tuple[int, int],
        samples: int,
        dtype: np.dtype,
    ) -> None:
        self._file, self._counts, self._lock = file, counts, threading.Lock()
        self._size, self._blank = size, np.zeros((_PART, _PART, samples), dtype)

    def put(self, place: _Place, part: Pixels) -> None:
        with self._lock:
            self._seek(place)
            self._file.write(_padded(part, _PART).data)

    def tile(self, place: _Place) -> Pixels:
        (plane, row, column), blank = place, self._blank
        height, width = np.minimum(
            TILE, np.array(self._size) // _STEP - [row * TILE, column * TILE]
        )
        pixels = np.empty((TILE, TILE, blank.shape[2]), blank.dtype)
        for top, left in product(range(0, height, _PART), range(0, width, _PART)):
            with self._lock:
                self._seek((plane, _STEP * row + top // _PART, _STEP * column + left // _PART))
                part = np.frombuffer(self._file.read(blank.nbytes), blank.dtype)
            pixels[top : top + _PART, left : left + _PART] = part.reshape(blank.shape)
        return pixels[:height, :width]

    def _seek(self, place: _Place) -> None:
        self._file.seek(int(np.ravel_multi_index(place, self._counts)) * self._blank.nbytes)


def _predicted(tile: Pixels) -> Pixels:
    """TIFF's horizontal differences."""
    steps = np.empty_like(tile)
    steps[:, 0] = tile[:, 0]
    np.subtract(tile[:, 1:], tile[:, :-1], out=steps[:, 1:])
    return steps


def _padded(pixels: Pixels, side: int) -> Pixels:
    lacking = [(0, side - length) for length in pixels.shape[:2]] + [(0, 0)] * (pixels.ndim - 2)
    return np.ascontiguousarray(
        pixels if pixels.shape[:2] == (side, side) else np.pad(pixels, lacking)
    )
