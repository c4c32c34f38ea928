"""A search that starts where the inputs' own coordinates say that they overlap.

The coordinates may be far off, so the window widens until there is a match, and at last they are
ignored. They narrow the search, but are never evidence.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.bend import misses_a_bend
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.matrices import affine, translation
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.reframing import reframed, with_prior
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.arguments import limited_to
from tiepoint.formats.places.place import place_of
from tiepoint.formats.places.reprojection import stated_map
from tiepoint.formats.rasters.grid import Grid, box_around, lattice
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.tiles import window_of
from tiepoint.formats.records import PointTable, Source, bounds_of, is_y_up

Search = Callable[[Source, Source, Options], Result]

_MARGINS = (1, 4)  # about the stated overlap, in sizes of the smaller input
_TABLE_MARGIN = 0.25  # tried first, as each row beyond the overlap is clutter
_SAME_LATTICE = 0.02  # change of scale or turn, up to which B is cropped rather than resampled
_MOST_PIXELS = 64e6  # that are resampled
_OTHER_SCALE = 0.2  # in its logarithm
_ROOMY = 128  # pixels
_AS_GOOD = 1.05  # ratio of RMS residuals
_SETTLED = (Verdict.RELIABLE, Verdict.AMBIGUOUS)


@dataclass(frozen=True, eq=False)
class _Window:
    """Boxes (2×2 corners) of A's plane: what is searched of A, and what of B."""

    of_a: Floats
    of_b: Floats
    is_whole: bool


def guided(a: Source, b: Source, options: Options, progress: Progress, search: Search) -> Result:
    if is_y_up(a) != is_y_up(b):  # then handedness is a matter of convention
        options = replace(options, mirror=True)
    if options.model == Model.EPIPOLAR or (prior := stated_map(a, b)) is None:
        return search(a, b, options)
    attempts: list[Attempt] = []
    found: Result | None = None
    has_rows = isinstance(a, PointTable) or isinstance(b, PointTable)
    for margin, window in _windows(a, b, prior, options, (_TABLE_MARGIN,) * has_rows + _MARGINS):
        if isinstance(a, Raster) and isinstance(b, Raster):
            through = partial(_between_images, a, b, window, options, progress, search)
            result = _flat_or_curved(a, b, prior, through)
        else:
            near_a, near_b = _rows_in(a, IDENTITY, window.of_a), _rows_in(b, prior, window.of_b)
            result = search(near_a, near_b, replace(options, guess=prior.flat.matrix))
        where = "anywhere" if window.is_whole else f"give or take {margin:g} × its size"
        stage = f"Where the coordinates put the smaller input, {where}"
        attempts += [*result.attempts, Attempt(stage, str(result.verdict))]
        if found is None or _rank(result) >= _rank(found):
            found = result
        if _has_other_scale(result):
            break
        is_plain = window.is_whole and result.prior is None and (has_rows or _is_shift(prior))
        if is_plain or (result.verdict in _SETTLED and _saw_all(result, a, b, prior, window)):
            return replace(found, attempts=tuple(attempts))
    if found is None or found.verdict not in _SETTLED or _has_other_scale(found):
        result = search(a, b, options)
        attempts += result.attempts
        found = result if found is None or _rank(result) >= _rank(found) else found
    return replace(found, attempts=tuple(attempts))


def _rank(result: Result) -> tuple[bool, bool]:
    return result.verdict in _SETTLED, result.matrix is not None


def _has_other_scale(result: Result) -> bool:
    """Then the images were resampled by a wrong pixel size, which cost detail."""
    if not (result.prior and result.transform and result.verdict in _SETTLED):
        return False
    correction = result.transform.flat.then(result.prior.flat.inverse)
    return abs(math.log(correction.scale_at(result.matched_a.mean(0)))) > _OTHER_SCALE


def _common(first: Floats, second: Floats) -> Floats:
    return np.array([np.maximum(first[0], second[0]), np.minimum(first[1], second[1])])


def _windows(
    a: Source, b: Source, prior: Transform, options: Options, margins: tuple[float, ...]
) -> Iterator[tuple[float, _Window]]:
    own, other = bounds_of(a), box_around(prior.inverse(lattice(bounds_of(b))))
    size, known = min(np.ptp(box, axis=0).max() for box in (own, other)), options.known_pairs
    for margin in margins:
        wider = np.array([[-1], [1]]) * margin * size
        of_a = _common(own, box_around(np.vstack([other, known[:, :2]])) + wider)
        of_b = _common(other, box_around(np.vstack([own, prior.inverse(known[:, 2:])])) + wider)
        is_whole = np.array_equal(of_a, own) and np.array_equal(of_b, other)
        if all((box[1] > box[0]).all() for box in (of_a, of_b)):
            yield margin, _Window(of_a, of_b, is_whole)
        if is_whole:
            return


def _saw_all(result: Result, a: Source, b: Source, prior: Transform, window: _Window) -> bool:
    """Whether the window holds the whole overlap, now that it is known where that really is."""
    if window.is_whole or result.transform is None:
        return True
    flat, (bounds_a, bounds_b) = result.transform.flat, map(bounds_of, (a, b))
    at = np.vstack([lattice(bounds_a), flat.inverse(lattice(bounds_b))])
    at = at[_within(at, bounds_a) & _within(flat(at), bounds_b)]
    return bool((_within(at, window.of_a) & _within(prior.inverse(flat(at)), window.of_b)).all())


def _within(points: Floats, box: Floats) -> np.ndarray:
    slack = 0.01 * np.ptp(box, axis=0)
    return np.asarray(((points >= box[0] - slack) & (points <= box[1] + slack)).all(1))


def _rows_in(source: Source, to_source: Transform, box: Floats) -> Source:
    if isinstance(source, Raster):
        return source
    return limited_to(source, _within(source.points, box_around(to_source(lattice(box)))))


def _is_shift(prior: Transform) -> bool:
    return bool(np.abs(prior.flat.matrix[:2, :2] - np.eye(2)).max() < _SAME_LATTICE)


def _flat_or_curved(
    a: Raster, b: Raster, prior: Transform, through: Callable[[Transform], Result]
) -> Result:
    """Two frames from one camera share a distortion, but each WCS has its own errors in it.

    So a curvature that was fitted is used only if the images show one, and it explains that.
    """
    is_fitted = any(place and place.is_fitted for place in (place_of(a.grid), place_of(b.grid)))
    if isinstance(prior, Projective) or not is_fitted:
        return through(prior)
    flat = through(prior.flat)
    is_bent = flat.model == Model.ELASTIC or (
        flat.matrix is not None and misses_a_bend(flat.matrix, flat.matched_a, flat.matched_b)
    )
    if flat.verdict in _SETTLED and not is_bent:
        return flat
    curved = through(prior)
    if _rank(curved) == _rank(flat):
        return curved if curved.rms < _AS_GOOD * flat.rms else flat
    return max(flat, curved, key=_rank)


def _between_images(
    a: Raster,
    b: Raster,
    window: _Window,
    options: Options,
    progress: Progress,
    search: Search,
    prior: Transform,
) -> Result:
    """Through the prior, B has A's scale, turn and projection, and only the error is left."""
    # A finer A is reduced to about B's pixels, unless that would leave too few.
    finer = min(1 / prior.flat.scale_at(np.zeros(2)), np.ptp(window.of_a, axis=0).min() / _ROOMY)
    halvings = max(0, round(math.log2(finer)))
    too_many = np.ptp(window.of_b, axis=0).prod() / 4**halvings / _MOST_PIXELS
    if isinstance(prior, Projective) and (too_many > 1 or _is_shift(prior)):
        part_a, to_a = _cropped(a, window.of_a)
        part_b, to_b = _cropped(b, box_around(prior(lattice(window.of_b))))
        return _between_parts(part_a, part_b, to_a, to_b, options, search)
    step = 2 ** (halvings + max(0, math.ceil(math.log(too_many, 4))))
    part_a, to_a = (
        _resampled(a, IDENTITY, window.of_a, step, progress)
        if step > 1
        else _cropped(a, window.of_a)
    )
    part_b, to_b = _resampled(b, prior, window.of_b, step, progress)
    rest = _between_parts(part_a, part_b, to_a, to_b, options, search, prior)
    if rest.epipolar and not isinstance(prior, Projective):
        return _between_images(a, b, window, options, progress, search, prior.flat)
    return with_prior(reframed(rest, IDENTITY, prior), prior)


def _between_parts(
    a: Raster,
    b: Raster,
    to_a: Projective,
    to_b: Projective,
    options: Options,
    search: Search,
    prior: Transform = IDENTITY,
) -> Result:
    known = options.known_pairs
    known = np.hstack([to_a.inverse(known[:, :2]), to_b.inverse(prior.inverse(known[:, 2:]))])
    return reframed(search(a, b, replace(options, known_pairs=known)), to_a, to_b)


def _cropped(image: Raster, box: Floats) -> tuple[Raster, Projective]:
    """And the map from it to the whole. It starts on a pixel of every overview."""
    coarsest = 2 ** len(image.overviews)
    start = ((box[0] + 0.5).clip(0, np.subtract(image.size, 1)) // coarsest * coarsest).astype(int)
    size = np.ceil(box[1] + 0.5).clip(start + 1, image.size).astype(int) - start
    windows = [
        window_of(tuple(np.append(start >> level, (start + size) >> level).tolist()))
        for level in range(min(len(image.overviews), int(math.log2(size.min()))) + 1)
    ]
    pixels, *overviews = (
        level[:, *window]
        for level, window in zip((image.pixels, *image.overviews), windows, strict=False)
    )
    usable = None if image.usable is None else image.usable[windows[0]]
    part = replace(image, pixels=pixels, overviews=tuple(overviews), usable=usable)
    return part.placed(size=tuple(size.tolist())), Projective(translation(start))


def _resampled(
    image: Raster, to_image: Transform, box: Floats, step: int, progress: Progress
) -> tuple[Raster, Projective]:
    """A box of A's plane with pixels `step` apart, and the map from those pixels to the plane."""
    from tiepoint.formats.warping.sampling import warp

    start = np.floor((box[0] + 0.5) / step)
    width, height = (np.ceil((box[1] + 0.5) / step) - start).astype(int).tolist()
    to_plane = Projective(affine(step * np.eye(2), (start + 0.5) * step - 0.5))
    part = warp(image, to_plane.then(to_image).inverse, Grid((width, height)), progress=progress)
    return part, to_plane
