"""The words that users choose from and read. Free of NumPy, so that `--help` is instant."""

from enum import StrEnum


class Method(StrEnum):
    AUTO = "auto"
    LEVSORT = "levsort"
    CLUSTERING = "clustering"
    FEATURES = "features"
    STRUCTURE = "structure"


class Detector(StrEnum):
    """Where `levsort` and `clustering` get an image's keypoints."""

    AUTO = "auto"
    SPOTS = "spots"
    SIFT = "sift"


class Model(StrEnum):
    """From the simplest map to the most flexible. All but `translation` may hold a mirror."""

    AUTO = "auto"
    TRANSLATION = "translation"
    RIGID = "rigid"
    SIMILARITY = "similarity"
    AFFINE = "affine"
    HOMOGRAPHY = "homography"
    ELASTIC = "elastic"
    EPIPOLAR = "epipolar"
    """No map, but a line in B for each point of A: two views of a scene with depth."""


FLAT_ONLY = (Method.FEATURES, Method.STRUCTURE, Model.HOMOGRAPHY, Model.EPIPOLAR)
"""The choices that have no meaning in 3-D."""
DRIFT_MODELS = tuple(model for model in Model if model not in (Model.AUTO, Model.EPIPOLAR))
"""Those by which a stack can be stabilized."""


class Verdict(StrEnum):
    RELIABLE = "reliable"
    AMBIGUOUS = "ambiguous"
    UNVERIFIED = "unverified"
    NO_MATCH = "no-match"
