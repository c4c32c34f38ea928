"""The pairs that a smooth map leaves behind, on either side of a tear or a fold.

The map bridges a tear with a ramp, and there its patches are not found. Those are sought again from
the pairs around them, as on the surfaces of a scene with depth. They show how far off the map is.
"""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.patch_search import PatchScale
from tiepoint.vision.depth.propagation import Propagation
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.refinement import track

_SIDE = 700
_SEARCH, _WAVES = 4, (40,) * 4  # patch pixels
_AROUND = 24  # pairs, most of which lie off the ramp
_MISSED = 1.5  # patch pixels; a corner that is nearer was lost to noise, and not to the map
_RADIUS = 6  # of the patches that are refined, so that few straddle the tear


def left_behind(
    pair: ImagePair, transform: Transform, a: Floats, b: Floats, lost: Floats
) -> tuple[Floats, Floats]:
    """The pairs of those `lost` corners that move like the pairs (a, b), and not like the map."""
    rows = np.unique(nearest_rows(a, lost, 4)[1])
    around = nearest_rows(a, a[rows], min(_AROUND, len(a)))[1]
    seeds = LocalMaps(a[rows], b[rows], np.median(transform.jacobian(a)[around], axis=1))
    scale = PatchScale.of(pair, seeds, _SIDE)
    propagation = Propagation(pair, lost, scale, _SEARCH)
    propagation.spread(seeds, _WAVES)
    if not propagation.is_paired.any():
        return lost[:0], lost[:0]
    found = propagation.pairs
    found = found.take(squared_lengths(found.b - transform(found.a)) > (_MISSED * scale.in_b) ** 2)
    refined, errors = track(pair, found.a, found.b, found.linear, scale.step, _RADIUS)
    return found.a[np.isfinite(errors)], refined[np.isfinite(errors)]
