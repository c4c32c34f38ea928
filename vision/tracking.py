"""Given points of one image, measured in another whose map is known."""

from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.image import Plane
from tiepoint.vision.patches.guided_matching import common_axes
from tiepoint.vision.patches.refinement import align
from tiepoint.vision.patches.sampling import sample_plane

_RADIUS = 10
_ZOOMS = (1, 3, 9)  # blurred or noisy images show their detail only on larger pixels
_SHARP = 0.3  # the typical expected error, in patch pixels, up to which a zoom serves
_MOST_DOUBT = 3.0  # times that typical error


def locate(
    a: Plane, b: Plane, transform: Transform, points: Floats, guesses: Floats
) -> Floats | None:
    """Where B shows A's points (n×2), each within a pixel or two of its guess; NaN if unseen.

    None if the images look too unlike. One zoom serves all points, so that a spot that has gone
    is not placed by its neighbours.
    """
    linear = transform.jacobian(points)
    finest = np.broadcast_to(common_axes(np.median(linear, axis=0)), linear.shape)
    for zoom in _ZOOMS:
        axes_a, axes_b = zoom * finest, zoom * linear @ finest
        rows = np.flatnonzero(_in_view(a, points, axes_a) & _in_view(b, guesses, axes_b))
        if not len(rows):
            break
        templates = sample_plane(a, points[rows], axes_a[rows], _RADIUS)
        cut = partial(sample_plane, b, axes=axes_b[rows], radius=_RADIUS)
        moved, doubt = align(templates, cut, guesses[rows], axes_b[rows])
        if (typical := np.median(doubt)) < _SHARP:
            places, found = np.full_like(points, np.nan), doubt <= _MOST_DOUBT * typical
            places[rows[found]] = moved[found]
            return places
    return None


def _in_view(plane: Plane, centres: Floats, axes: Floats) -> Mask:
    reach = _RADIUS * np.abs(axes).sum(2)
    return np.asarray(((centres >= reach) & (centres + reach < plane.size)).all(1))
