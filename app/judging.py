"""Another matcher's pairs, judged from Python without a search."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.result import Result
from tiepoint.arguments import Given, as_options, as_source, in_same_units
from tiepoint.formats.pairs import read_pairs
from tiepoint.formats.rasters.selection import Selection, select
from tiepoint.formats.rasters.volume import WHOLE, Volume
from tiepoint.formats.records import ControlPoints
from tiepoint.known_pairs import KnownPairs


def judge_pairs(
    a: Given,
    b: Given,
    pairs: ArrayLike | ControlPoints | PathLike[str],
    *,
    model: str = "auto",
    stiffness: float = 1.0,
    volumes: bool = False,
) -> Result:
    """Fit and judge given pairs, of which most may be false. All stay in the result, in order.

    Args:
        a, b: What the pairs were found between, as for `match`.
        pairs: k×4 rows of (xa, ya, xb, yb) or k×6 with z, or the enabled pairs of a file or of
            `read_pairs`.
        model, stiffness: As for `match`.
        volumes: Take z-stacks whole, as `match_volumes` does.
    """
    a, b = (
        as_source(given, name, Volume if volumes else None) for given, name in ((a, "A"), (b, "B"))
    )
    if volumes:
        a, b = (select(each, Selection(z=WHOLE))[0] for each in (a, b))
    a, b = in_same_units(a, b)
    if isinstance(pairs, str | PathLike):
        pairs = read_pairs(Path(pairs), a, b)
    if isinstance(pairs, ControlPoints):
        pairs = np.hstack([pairs.a, pairs.b])[pairs.enabled]
    options = as_options("auto", model, "auto", None, True, pairs, stiffness=stiffness)
    return KnownPairs(options, a, b).alone()
