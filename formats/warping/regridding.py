"""The grid of a warped image, where it is not simply the reference's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.rasters.grid import Grid, edges_of, rim_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.saved_map import Space
from tiepoint.formats.warping.framing import Framing
from tiepoint.formats.warping.sampling import overlap_centre

_OUTLINE = 65  # points along each side, which a curved map bends


def framed_on(
    space: Space, image: Raster, transform: Transform, framing: Framing
) -> tuple[Transform, Grid]:
    """Coordinates have no pixels, so there the image keeps its extent and resolution, north up."""
    if not space.is_plane:
        return _framed(image.size, transform, space.grid_for(image), framing)
    centre, plane = np.divide(image.size, 2), space.grid
    step = transform.flat.scale_at(centre)
    if not 0 < step < np.inf:
        raise InputError("The map flattens the image to a line. Check the pairs.")
    flip = -1 if plane.world is not None and plane.world[1, 1] > 0 else 1
    to_plane = Projective(affine(step * np.diag([1, flip]), transform(centre.round())))
    grid = replace(grid_through(plane, to_plane, step), size=(1, 1), origin=(0.0, 0.0))
    return _framed(image.size, transform.then(to_plane.inverse), grid, Framing("moving"))


def _framed(
    size: tuple[int, int], transform: Transform, reference: Grid, framing: Framing
) -> tuple[Transform, Grid]:
    """The map from an image of that size to the chosen grid, whose axes are the reference's."""
    if framing == Framing():
        return transform, reference
    centre = overlap_centre(transform, size, reference.size)
    step = transform.flat.scale_at(centre) if framing.resolution == "moving" else 1.0
    outline = rim_of(edges_of(size), _OUTLINE)
    if framing.extent != "reference" and not transform.flat.facing(centre).is_valid(outline).all():
        raise InputError(
            "The image reaches its map's horizon, and has no extent. Use the reference's."
        )
    to_reference, sides = covering(transform, outline, reference.size, np.full(2, step), framing)
    grid = replace(grid_through(reference, to_reference, step), size=(sides[0], sides[1]))
    return transform.then(to_reference.inverse), grid


def covering(
    transform: Transform, outline: Floats, reference: Sequence[int], steps: Floats, framing: Framing
) -> tuple[Projective, list[int]]:
    """The map from the new pixels or voxels to the reference's, and their count along each axis.

    They are all whose centres are within reach, on a lattice that starts at the reference's corner.
    """
    reach = [] if framing.extent == "moving" else [edges_of(reference)]
    reach += [] if framing.extent == "reference" else [transform(outline)]
    places = (np.vstack(reach) + 0.5) / steps - 0.5
    low, high = np.ceil(places.min(0)), np.floor(places.max(0))
    to_reference = Projective(affine(np.diag(steps), (low + 0.5) * steps - 0.5))
    return to_reference, [max(1, int(side)) for side in high - low + 1]


def grid_through(grid: Grid, to_old: Projective, step: float) -> Grid:
    """The same places, for pixels that are `step` of the old ones apart."""
    points, wcs, tables = grid.control_points, grid.wcs, grid.wcs_tables
    if points is not None:
        points = np.hstack([to_old.inverse(points[:, :2]), points[:, 2:]])
    if wcs:
        from tiepoint.formats.images.fits.wcs import regridded
        from tiepoint.formats.images.fits.wcs_tables import regridded_tables

        first = tuple(to_old([0, 0]).tolist())
        wcs, tables = regridded(wcs, first, step), regridded_tables(tables, first, step)
    x, y = to_old.inverse(grid.origin).tolist()
    return replace(
        grid,
        pixel_size=grid.pixel_size and (grid.pixel_size[0] * step, grid.pixel_size[1] * step),
        world=None if grid.world is None else grid.world @ to_old.matrix,
        origin=(x, y),
        control_points=points,
        wcs=wcs,
        wcs_tables=tables,
    )
