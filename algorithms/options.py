"""What a user can ask of a match."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Detector, Method, Model
from tiepoint.algorithms.errors import InputError


@dataclass(frozen=True)
class Settings:
    """The choices that a project or a batch keeps from one match to the next."""

    method: Method = Method.AUTO
    model: Model = Model.AUTO
    detector: Detector = Detector.AUTO
    keypoints: int | None = None
    """The most keypoints to detect in each image; None lets each route decide."""
    stiffness: float = 1.0
    """An elastic map's, against what the pairs call for: at 2, it follows waves twice as long."""
    mirror: bool = True
    """Whether B may be a mirror image of A."""

    def __post_init__(self) -> None:
        count = self.keypoints
        if count is not None and not (isinstance(count, Integral) and count > 0):
            raise InputError(f"keypoints must be a whole number above 0, not {count!r}.")
        if not (isinstance(self.stiffness, Real) and 0.1 <= self.stiffness <= 10):
            raise InputError(f"stiffness must lie between 0.1 and 10, not {self.stiffness!r}.")


@dataclass(frozen=True, eq=False)
class Options(Settings):
    """The settings, and the hints for one match."""

    known_pairs: Floats = field(default_factory=lambda: np.empty((0, 4)))
    """k×4 rows of (xa, ya, xb, yb), or k×6 with z. They may be rough, and lie off keypoints."""
    guess: Floats | None = None
    """A rough map to try first on a table's points. It never decides between rivals."""

    @property
    def settings(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})
