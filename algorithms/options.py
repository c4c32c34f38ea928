"""What a user can ask of a match."""

from dataclasses import dataclass, field

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Detector, Method, Model


@dataclass(frozen=True, eq=False)
class Options:
    method: Method = Method.AUTO
    model: Model = Model.AUTO
    detector: Detector = Detector.AUTO
    keypoints: int | None = None
    """The most keypoints to detect in each image; None lets each route decide."""
    known_pairs: Floats = field(default_factory=lambda: np.empty((0, 4)))
    """k×4 rows of (xa, ya, xb, yb). They may be rough clicks, and need not lie on keypoints."""
