"""Match two planes: the routes in the order that `auto` tries them."""

import numpy as np

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result
from tiepoint.vision.conclusion import conclude, with_keypoints
from tiepoint.vision.features.route import COARSE, FINE, STEEP, TILTED, FeatureSearch
from tiepoint.vision.image import Plane
from tiepoint.vision.patches.proof import prove
from tiepoint.vision.pyramid import Pyramid

_DEFAULTS = Options()


def match_planes(
    a: Plane, b: Plane, options: Options = _DEFAULTS, progress: Progress = silent
) -> Result:
    """Find the map from A to B, the pairs behind it, and whether to trust it."""
    images = Pyramid(a, progress), Pyramid(b, progress)
    features = FeatureSearch(*images, options.keypoints, progress)
    nothing = np.empty((0, 2))
    result = Result(
        verdict=Verdict.NO_MATCH,
        reason="No features agree on a map; place three rough pairs to guide the search.",
        route="features",
        points_a=nothing,
        points_b=nothing,
    )
    for stage in (COARSE, FINE, TILTED, STEEP):
        if findings := prove(*images, features.seeds(stage), progress):
            result = conclude(findings, options.model)
            break
    return with_keypoints(result, *(found.points for found in features.frontal))
