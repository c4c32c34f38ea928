"""Pixels that are read or worked out a tile at a time, and only when their values are asked for."""

import itertools
import math
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.vision.image import Box

OUTPUT_TILE = 512
"""The side of the tiles in which large outputs are both made and written."""
_Place = tuple[int, int, int, int]  # a tile's page, row, column and group of channels
_Key = tuple[object, _Place]  # the first stands for the image


class TileCache:
    """Drops the least recently used tiles beyond so many bytes. Any thread may use it."""

    def __init__(self, capacity: float = math.inf) -> None:
        self._room, self._lock = capacity, threading.RLock()  # `forget` may come at any time
        self._tiles: OrderedDict[_Key, Pixels] = OrderedDict()

    def __contains__(self, key: _Key) -> bool:
        return key in self._tiles

    def get(self, key: _Key, load: Callable[[], Pixels]) -> Pixels:
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
        tile = load()
        with self._lock:
            if key not in self._tiles:
                self._tiles[key], self._room = tile, self._room - tile.nbytes
            while self._room < 0:
                self._room += self._tiles.popitem(last=False)[1].nbytes
        return tile

    def forget(self, token: object) -> None:
        with self._lock:
            for key in [key for key in list(self._tiles) if key[0] is token]:
                self._room += self._tiles.pop(key).nbytes


SHARED_CACHE = TileCache(320 * 2**20)  # some rows of tiles across a slide


@dataclass(frozen=True, eq=False)
class Tiles:
    shape: tuple[int, ...]
    """Pages, height, width and channels."""
    dtype: np.dtype
    tile: tuple[int, int, int]
    """The height, width and channels of what is loaded at once."""
    load: Callable[[int, Box, int], Pixels]
    """A tile's pixels from its page, its box and its first channel. Called on any thread."""
    cache: TileCache = SHARED_CACHE
    token: object = field(default_factory=object, init=False)
    """Stands for these tiles in a cache, which thus keeps no file open."""

    def __post_init__(self) -> None:
        weakref.finalize(self, self.cache.forget, self.token)

    @property
    def pixels(self) -> Pixels:
        return cast(Pixels, LazyPixels(self, tuple(map(range, self.shape))))

    @property
    def is_by_planes(self) -> bool:
        return self.tile[:2] == self.shape[1:3]

    def at(self, place: _Place) -> Pixels:
        (page, row, column, group), (height, width, channels) = place, self.tile
        left, top = column * width, row * height
        box = left, top, min(left + width, self.shape[2]), min(top + height, self.shape[1])
        return self.cache.get((self.token, place), lambda: self.load(page, box, group * channels))


class LazyPixels:
    """Takes numbers and forward slices as an array does. `np.asarray` loads the values."""

    def __init__(self, tiles: Tiles, index: tuple[int | range, ...]) -> None:
        self.tiles, self._index, self.dtype = tiles, index, tiles.dtype
        self.shape = tuple(len(each) for each in index if isinstance(each, range))
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize

    def __getitem__(self, key: Any) -> "LazyPixels":
        keys = list(key) if isinstance(key, tuple) else [key]
        at = keys.index(...) if ... in keys else len(keys)
        before, after = keys[:at], keys[at + 1 :]
        given = iter([*before, *[slice(None)] * (self.ndim - len(before) - len(after)), *after])
        index = (each[next(given)] if isinstance(each, range) else each for each in self._index)
        return LazyPixels(self.tiles, tuple(index))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        values = np.empty([len(each) for each in self._ranges], self.dtype)
        for place, inside, among in self._pieces():
            values[among][0] = self.tiles.at(place)[inside[1:]]
        return np.asarray(values.reshape(self.shape), dtype)

    def missing(self) -> list[_Place]:
        """The tiles that reading these values would have to load."""
        tiles = self.tiles
        return [place for place, *_ in self._pieces() if (tiles.token, place) not in tiles.cache]

    @property
    def _ranges(self) -> list[range]:
        return [each if isinstance(each, range) else range(each, each + 1) for each in self._index]

    def _pieces(self) -> Iterator[tuple[Any, ...]]:
        """Each tile's place, the part of it that is wanted, and where that goes."""
        cuts = map(_cut, self._ranges, (1, *self.tiles.tile))
        return (tuple(zip(*piece, strict=True)) for piece in itertools.product(*cuts))


def _cut(wanted: range, side: int) -> Iterator[tuple[int, slice, slice]]:
    done = 0
    while done < len(wanted):
        tile, first = divmod(wanted[done], side)
        count = min(len(range(first, side, wanted.step)), len(wanted) - done)
        inside = slice(first, first + (count - 1) * wanted.step + 1, wanted.step)
        yield tile, inside, slice(done, done + count)
        done += count


def as_lazy(pixels: object) -> LazyPixels | None:
    return pixels if isinstance(pixels, LazyPixels) else None


class LazyMask:
    """A mask that is worked out only for the rows and columns that are asked for."""

    __array_ufunc__ = None  # so that `array & mask` stays lazy too

    def __init__(self, read: Callable[[range, range], Mask], rows: range, columns: range) -> None:
        self._read, self._rows, self._columns = read, rows, columns
        self.shape = len(rows), len(columns)

    def __getitem__(self, key: tuple[slice, slice]) -> "LazyMask":
        return LazyMask(self._read, self._rows[key[0]], self._columns[key[1]])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Mask:
        if not all(self.shape):
            return np.zeros(self.shape, dtype or bool)
        return np.asarray(self._read(self._rows, self._columns), dtype)

    def __and__(self, other: Mask) -> Mask:
        def read(rows: range, columns: range) -> Mask:
            window = as_slice(rows), as_slice(columns)
            return np.asarray(np.asarray(self[window]) & np.asarray(other[window]))

        return lazy_mask(self.shape[::-1], read)

    __rand__ = __and__

    def all(self) -> bool:
        """Taken to hide something, since finding out would read all of it."""
        return False


def lazy_mask(size: tuple[int, int], read: Callable[[range, range], Mask]) -> Mask:
    return cast(Mask, LazyMask(read, range(size[1]), range(size[0])))


def as_slice(wanted: range) -> slice:
    return slice(wanted.start, wanted.stop, wanted.step)


def window_of(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])
