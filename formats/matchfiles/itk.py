"""ITK's text transform. It takes B to A, between the physical spaces that ITK gives the images."""

from itertools import islice
from pathlib import Path

import numpy as np
from tifffile import FILETYPE, TiffFile

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import with_z
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.common import png
from tiepoint.formats.images.common.reading import read_header
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.matchfiles.parts.bends import is_bent, overlap_samples, pixel_of
from tiepoint.formats.matchfiles.parts.bspline import fit_bspline
from tiepoint.formats.matchfiles.parts.common import (
    affine_matrix,
    as_stored,
    between,
    required_transform,
    spaced,
)
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import Match, Source, bounds_of

_TIFF_UNITS, _JFIF_UNITS = {2: 25.4, 3: 10.0}, {1: 25.4, 2: 10.0}  # in millimetres
_NO_SLICE = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
_TOLERANCE = 0.04  # pixels at the samples, which leaves a twentieth of one between them
_DEPTH = 2e6
_BOTTOM_UP = 4  # the one orientation that ITK undoes, and only in TIFF files


def files(match: Match, path: Path) -> Files:
    space_a, space_b = physical(match.a), physical(match.b)
    size = max(match.result.dimensions, dimensions_in_itk(match.a))
    if is_bent(match):
        parts = _bent(match, path, Projective(space_a), Projective(space_b), size)
    else:
        back = between(np.linalg.inv(affine_matrix(match, path)), space_b, space_a)
        parts = [_affine(back, size)]
    numbered = (f"#Transform {number}\n{part}" for number, part in enumerate(parts))
    return {path: "".join(["#Insight Transform File V1.0\n", *numbered])}


def _bent(match: Match, path: Path, for_a: Projective, for_b: Projective, size: int) -> list[str]:
    """A B-spline over B and then an affine map, as ITK stacks them: the last goes first."""
    back = for_b.inverse.then(required_transform(match, path).inverse).then(for_a)
    a, b = overlap_samples(match)
    bounds = np.sort(for_b(bounds_of(match.b)), axis=0)
    flat = Projective(fit(Model.AFFINE, for_b(b), for_a(a)))
    # Far outside the overlap, perspective may reach its horizon.
    reach = np.ptp(bounds, axis=0).max()

    def field(at: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.nan_to_num(flat.inverse(back(at)) - at).clip(-reach, reach)

    tolerance = _TOLERANCE * pixel_of(match) * for_b.scale_at(bounds[0])
    spline = fit_bspline(field, bounds, for_b(b), tolerance)
    coefficients, counts = spline.coefficients, spline.coefficients.shape[:0:-1]
    if size > len(counts):  # one cell, deep enough for any stack, moves every slice alike
        coefficients = np.repeat(np.pad(coefficients, ((0, 1), (0, 0), (0, 0)))[:, None], 4, 1)
    grid = (*counts, 4), (*spline.origin, -1.5 * _DEPTH), (*spline.spacing, _DEPTH)
    fixed = np.append(np.array(grid)[:, :size], np.eye(size))
    return [
        f"Transform: CompositeTransform_double_{size}_{size}\n",
        _affine(flat.matrix, size),
        _part("BSpline", size, coefficients.ravel(), fixed),
    ]


def _affine(matrix: Floats, size: int) -> str:
    matrix = with_z(matrix) if len(matrix) == size else matrix
    return _part("Affine", size, np.append(matrix[:-1, :-1], matrix[:-1, -1]), np.zeros(size))


def _part(kind: str, size: int, parameters: Floats, fixed: Floats) -> str:
    return (
        f"Transform: {kind}Transform_double_{size}_{size}\n"
        f"Parameters: {spaced(parameters)}\nFixedParameters: {spaced(fixed)}\n"
    )


def physical(source: Source) -> Floats:
    """From our coordinates to ITK's, in which the slices of a file are 1 apart."""
    if isinstance(source, Volume):
        return with_z(physical(source.picture))
    if not isinstance(source, Raster):
        return as_stored(source)
    if source.path is None:
        return np.diag([*(source.pixel_size or (1, 1)), 1.0])
    kind = image_kind(source.path)
    is_upright = kind == "TIFF" and source.orientation == _BOTTOM_UP
    return np.diag([*_spacing(source.path, kind), 1]) @ as_stored(None if is_upright else source)


def dimensions_in_itk(source: Source) -> int:
    """To ITK, any TIFF with several full pages is a volume. Its slices keep their places."""
    if not isinstance(source, Raster) or not source.path or image_kind(source.path) != "TIFF":
        return 2
    with reading(source.path, "TIFF"), TiffFile(source.path) as tiff:
        full = (page for page in tiff.pages if not page.aspage().subfiletype & _NO_SLICE)
        return 3 if len(list(islice(full, 2))) > 1 else 2


def _spacing(path: Path, kind: str | None) -> list[float]:
    """ITK reads plain resolutions, in mm, and no ImageJ or OME calibration."""
    per_unit, millimetres = (0.0, 0.0), None
    with reading(path, kind or "image"):
        if kind == "PNG":  # from the sCAL chunk, whatever its unit; ITK ignores pHYs
            scale = dict(png.chunks(path.read_bytes())).get(b"sCAL")
            return [float(side) for side in bytes(scale[9:-4]).split(b"\0")] if scale else [1, 1]
        if kind == "TIFF":
            with TiffFile(path) as tiff:
                page = tiff.pages.first
                if "XResolution" in page.tags:  # with no unit, ITK does not assume TIFF's inch
                    per_unit = page.resolution
                    millimetres = _TIFF_UNITS.get(page.tags.valueof("ResolutionUnit"))
        elif kind == "JPEG":
            info = read_header(path, kind).info
            per_unit = info.get("jfif_density", per_unit)
            millimetres = _JFIF_UNITS.get(info.get("jfif_unit", 0))
    return [millimetres / count for count in per_unit] if millimetres and all(per_unit) else [1, 1]
