"""Telling label images, whose values are names, from pictures, whose values are tones.

Labels are flat patches with edges that jump between unrelated values. A photograph is not flat; a
posterised one is, but steps from each tone to the next; a binary mask has just two values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, Pixels
from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.vision.image import STRIP_PIXELS, Plane

_SAMPLED_ROWS = 32
_SHORTEST_RUN = 2  # pixels of one value in a row, for the typical value
_LEAST_JUMPS = 0.3  # share of a typical value's outline; numbered tiles have a half
_MOSTLY = 0.75
_PAGES, _TONE_PIXELS = 3, 1 << 16
_EXCERPTS, _EXCERPT_SIDE = 8, 512


@dataclass(frozen=True, eq=False)
class Labels:
    ids: Indices
    """Ascending, without the background, which is zero or less."""
    centroids: Floats
    """n×2 (x, y)."""
    areas: Floats


def find_labels(image: Raster, page: int = 0, channel: int | None = None) -> Labels | None:
    """The objects of a plane in which each has a value of its own; None for any other plane."""
    stored = metadata_of(image).get("stored")
    if stored and "palette" in stored.metadata and stored.pages == image.pages:
        image, channel = stored, None
    plane = image.plane(page, channel)
    if plane.overviews and not ((part := _patches(_excerpt(plane))) and part.are_in_one_piece):
        return None  # before reading all of a slide
    runs = _patches(plane)
    return runs.labels() if runs and runs.are_objects else None


def holds_names(image: Raster) -> tuple[bool, ...]:
    """Whether each channel's values name objects or classes, so that a mean of two is nonsense."""
    channels, known = range(image.channels), metadata_of(image).get("labels", ())
    if image.is_rgb:  # a mask that was saved in colour
        pages = (_telling_pages(image, channel) for channel in channels[:3])
        is_mask = not image.overviews and all(all(map(_is_binary, each)) for each in pages)
        return (is_mask,) * image.channels
    return tuple(each in known or _channel_holds_names(image, each) for each in channels)


def with_labels(image: Raster, are_labels: Sequence[bool]) -> Raster:
    """With those channels marked, so that no writer blends them in its smaller levels."""
    return described(image, labels=tuple(np.flatnonzero(are_labels).tolist()))


def _channel_holds_names(image: Raster, channel: int) -> bool:
    planes = list(_telling_pages(image, channel))
    # An excerpt cuts objects apart, and skips numbers.
    return (bool(planes) and all(map(_is_binary, planes))) or any(
        runs and (image.overviews or runs.are_numbered or runs.are_objects)
        for runs in map(_patches, planes)
    )


def _telling_pages(image: Raster, channel: int) -> Iterator[Plane]:
    """A few that are not blank, as most of a stack's are around one small object."""
    order = dict.fromkeys([0, image.pages // 2, image.pages - 1, *range(image.pages)])
    planes = (_excerpt(image.plane(page, channel)) for page in order)
    return islice((each for each in planes if len(_tones(each)) > 1), _PAGES)


def _is_binary(plane: Plane) -> bool:
    """Two values, neither of which is only in lone pixels, as points of light are."""
    return len(_tones(plane)) == 2 == len(_tones(plane, in_runs=True))


def _tones(plane: Plane, in_runs: bool = False) -> list[Any]:
    """Its values, but no more than three. The first rows of a picture have as many."""
    (width, height), found = plane.size, list[Any]()
    for top in range(0, height, step := max(1, _TONE_PIXELS // width)):
        pixels, usable = plane.read(0, (0, top, width, top + step))
        counts = np.isfinite(pixels) if usable is None else np.isfinite(pixels) & usable
        if in_runs:
            counts[:, 0] = False
            counts[:, 1:] &= pixels[:, 1:] == pixels[:, :-1]
        for value in found:
            counts &= pixels != value
        while counts.any():
            found.append(pixels[np.unravel_index(counts.argmax(), counts.shape)])
            if len(found) > 2:
                return found
            counts &= pixels != found[-1]
    return found


def _excerpt(plane: Plane) -> Plane:
    """Of a slide, a few full-size windows, one above another, from where its overview has edges."""
    if not (level := len(plane.overviews)) or len(plane.pixels.shape) > 2:
        return plane
    overview, size = plane.read(level)[0], np.minimum(_EXCERPT_SIDE, plane.size)
    edges = np.flatnonzero(np.diff(overview, append=overview[:, -1:]))
    chosen = edges[len(edges) // (2 * _EXCERPTS) :: 1 + len(edges) // _EXCERPTS].tolist() or [0]
    centres = np.column_stack(np.unravel_index(chosen, overview.shape)[::-1]) << level
    corners = np.unique((centres // size * size).clip(0, plane.size - size), axis=0)
    windows = [plane.read(0, (x, y, x + size[0], y + size[1]))[0] for x, y in corners.tolist()]
    return Plane(np.vstack(windows), None, plane.nodata)


def _named(pixels: Pixels, usable: Mask | None) -> Pixels:
    """With a zero for the background, and for what is missing."""
    return np.where(pixels > 0 if usable is None else usable & (pixels > 0), pixels, 0)


class _Runs:
    """Rows as runs of one value, in reading order."""

    def __init__(self, plane: Plane, strips: list[tuple[int, int]]) -> None:
        self.width, starts, values, done = plane.size[0], [], [], 0
        for top, bottom in strips:
            pixels = _named(*plane.read(0, (0, top, self.width, bottom)))
            begins = np.ones(pixels.shape, bool)
            begins[:, 1:] = pixels[:, 1:] != pixels[:, :-1]
            at = np.flatnonzero(begins)
            starts.append(done + at)
            values.append(pixels.ravel()[at])
            done += pixels.size
        self.starts = np.concatenate(starts)
        self.lengths = np.diff(self.starts, append=done)
        self.values, self.ranks = np.unique(np.concatenate(values), return_inverse=True)
        self.named = self.values > 0
        self.areas = self._totals(self.lengths)

    def _totals(self, amounts: Pixels) -> Floats:
        return np.bincount(self.ranks, amounts).astype(float)

    @property
    def are_flat(self) -> bool:
        whole = self.values.dtype.kind != "f" or (self.values < 2**53).all()
        if not whole or (self.values != self.values.round()).any():
            return False
        typical = (self.areas / np.bincount(self.ranks))[self.named]
        return bool(np.median(typical) >= _SHORTEST_RUN)

    @cached_property
    def _contacts(self) -> Indices:
        """3×n: two runs that touch, each pair both ways, and the length of their border."""
        runs, ends = np.arange(len(self.starts)), self.starts + self.lengths
        after = runs[self.starts % self.width > 0]
        found = [np.array([after, after - 1, np.ones_like(after)])]
        for step in (-self.width, self.width):
            own = runs[(self.starts + step >= 0) & (self.starts + step < ends[-1])]
            beside = self.starts[own] + step
            other = np.searchsorted(self.starts, beside, "right") - 1
            border = np.minimum(self.lengths[own], ends[other] - beside)
            is_new = (step < 0) | (self.starts[other] < beside)
            found.append(np.array([own, other, border])[:, is_new])
        contacts = np.hstack(found)
        return np.hstack([contacts, contacts[[1, 0, 2]]])

    @property
    def jump(self) -> bool:
        (own, other), borders = self.ranks[self._contacts[:2]], self._contacts[2]
        edges, jumps = (np.bincount(own, borders * (abs(own - other) > gap)) for gap in (0, 1))
        return bool((jumps / np.maximum(edges, 1))[self.named].mean() >= _LEAST_JUMPS)

    @property
    def are_numbered(self) -> bool:
        """From about 1, with few gaps."""
        return bool(self.named.sum() >= _MOSTLY * self.values[-1])

    @property
    def are_objects(self) -> bool:
        shares = self.areas / self.areas.sum()
        if shares[self.named].max() > 0.5:
            return False  # the ground of a drawing
        is_wide = self.values.dtype.kind in "iu" and self.values.itemsize > 2
        if not (self.are_numbered or is_wide or shares[~self.named].sum() > 0.02):
            return False  # a small picture enlarged without smoothing
        return self.are_in_one_piece

    @property
    def are_in_one_piece(self) -> bool:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        own, other = self._contacts[:2, np.equal(*self.ranks[self._contacts[:2]])]
        graph = coo_array((np.ones(len(own)), (own, other)), shape=(len(self.ranks),) * 2)
        pieces = connected_components(graph, directed=False)[1]
        largest = np.zeros(len(self.values))
        np.maximum.at(largest, self.ranks, np.bincount(pieces, self.lengths)[pieces])
        return bool((largest >= _MOSTLY * self.areas)[self.named].mean() >= _MOSTLY)

    def labels(self) -> Labels:
        rows, columns = np.divmod(self.starts, self.width)
        middles = columns + (self.lengths - 1) / 2, rows
        centroids = np.column_stack([self._totals(each * self.lengths) for each in middles])
        ids = self.values.astype(np.int64) if self.values.dtype.kind == "f" else self.values
        areas = self.areas[self.named]
        return Labels(ids[self.named], centroids[self.named] / areas[:, None], areas)


def _patches(plane: Plane) -> _Runs | None:
    """The plane's runs, if it is made of flat patches with unrelated values."""
    (width, height), is_grey = plane.size, len(plane.pixels.shape) == 2
    if not is_grey:
        return None
    rows = range(height // _SAMPLED_ROWS // 2, height, max(1, height // _SAMPLED_ROWS))
    lines = [plane.read(0, (0, row, width, row + 1)) for row in rows]
    named = np.vstack([_named(*line) for line in lines])
    if np.count_nonzero(np.diff(named)) * _SHORTEST_RUN > named.size:
        return None  # nearly every picture ends here, having been barely read
    sample = _Runs(Plane(named), [(0, len(named))])
    if sample.named.sum() > _SAMPLED_ROWS and not sample.are_flat:
        return None
    step = max(1, STRIP_PIXELS // width)
    runs = _Runs(plane, [(top, top + step) for top in range(0, height, step)])
    count = runs.named.sum()
    return runs if count and runs.are_flat and (count == 1 or runs.jump) else None
