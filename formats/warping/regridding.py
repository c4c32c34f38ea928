"""The grid of a warped image, where it is not simply the reference's."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.rasters.grid import Grid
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
        return framed(image.size, transform, space.grid_for(image), framing)
    centre, plane = np.divide(image.size, 2), space.grid
    step = transform.flat.scale_at(centre)
    if not 0 < step < np.inf:
        raise InputError("The map flattens the image to a line. Check the pairs.")
    flip = -1 if plane.world is not None and plane.world[1, 1] > 0 else 1
    to_plane = Projective(affine(step * np.diag([1, flip]), transform(centre.round())))
    grid = replace(moved(plane, to_plane, step), size=(1, 1), origin=(0.0, 0.0))
    return framed(image.size, transform.then(to_plane.inverse), grid, Framing("moving"))


def framed(
    size: tuple[int, int], transform: Transform, reference: Grid, framing: Framing
) -> tuple[Transform, Grid]:
    """The map from an image of that size to the chosen grid, whose axes are the reference's."""
    if framing == Framing():
        return transform, reference
    centre = overlap_centre(transform, size, reference.size)
    step = transform.flat.scale_at(centre) if framing.resolution == "moving" else 1.0
    reach = [] if framing.extent == "moving" else [np.array([(0, 0), reference.size]) - 0.5]
    if framing.extent != "reference":
        along = np.linspace(0, 1, _OUTLINE)
        sides = np.vstack([np.column_stack([along, np.full_like(along, end)]) for end in (0, 1)])
        outline = np.vstack([sides, sides[:, ::-1]]) * size - 0.5
        if not transform.flat.facing(centre).is_valid(outline).all():
            raise InputError(
                "The image reaches its map's horizon, and has no extent. Use the reference's."
            )
        reach.append(transform(outline))
    # Every pixel whose centre is within reach, on a lattice that starts at the reference's corner.
    places = (np.vstack(reach) + 0.5) / step - 0.5
    low, high = np.ceil(places.min(0)), np.floor(places.max(0))
    width, height = (max(1, int(side)) for side in high - low + 1)
    to_reference = Projective(affine(step * np.eye(2), (low + 0.5) * step - 0.5))
    grid = replace(moved(reference, to_reference, step), size=(width, height))
    return transform.then(to_reference.inverse), grid


def moved(grid: Grid, to_old: Projective, step: float) -> Grid:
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
