"""The map or the sky itself as B, for control points that have no reference image."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, median_length
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.places.place import place_of
from tiepoint.formats.rasters.grid import Grid, box_around, lattice
from tiepoint.formats.records import Ground, Source, bounds_of, resolution_of


def ground_under(a: Source, plane: Grid, at_a: Floats, at_b: Floats) -> Ground:
    """Its edge and its pixel are A's, as far as the pairs (at_a[i], at_b[i]) tell where A lies."""
    outline, scale = lattice(bounds_of(a), 2), 1.0
    if len(at_a):
        rough = Projective(fit_or_choose(Model.SIMILARITY, at_a, at_b)[1])
        outline = np.vstack([rough(outline), at_b])
        # One mistyped point must not make the others' errors look small.
        spread_a, spread_b = (median_length(at - np.median(at, axis=0)) for at in (at_a, at_b))
        scale = spread_b / spread_a if spread_a and spread_b else 1.0
    return Ground(at_b, plane=plane, edge=box_around(outline), pixel=scale * resolution_of(a))


def doubting_slips(result: Result, b: Source) -> Result:
    """Swapped axes, and degrees taken for metres, fit perfectly and put the image elsewhere."""
    place = place_of(b.plane) if isinstance(b, Ground) else None
    if not place or not place.system or place.system.is_sky or result.verdict != Verdict.RELIABLE:
        return result
    system = place.system
    if not system.is_angular and (np.abs(place.coordinates(result.matched_b)) <= 180).all():
        doubt = f"they look like degrees, and {system.name} is in {system.unit}"
    elif result.reading and result.reading.mirrored:
        doubt = "only on a mirror image: check that {} and {} are not swapped".format(*system.axes)
    else:
        return result
    return replace(result, verdict=Verdict.UNVERIFIED, reason=f"The points agree, but {doubt}.")
