"""Results in a few words."""

import math
from enum import StrEnum

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.result import Result
from tiepoint.display.measures import Kind

VERDICTS = {
    Verdict.RELIABLE: "Reliable",
    Verdict.AMBIGUOUS: "Ambiguous",
    Verdict.UNVERIFIED: "Unverified",
    Verdict.NO_MATCH: "No match",
}
KINDS: dict[int, str] = {
    Kind.AUTOMATIC: "automatic",
    Kind.BY_HAND: "by hand",
    Kind.SUSPECT: "suspect",
    Kind.DISABLED: "disabled",
}
_SPELLINGS = {"levsort": "LevSort", "sift": "SIFT"}
_ROUTES = {
    "positions": "matched from positions alone",
    "levsort": "matched by plain LevSort",
    "spots": "matched from spot positions",
    "features": "matched from image features",
    "structure": "matched from image structure",
    "hand": "placed by hand",
}


def spelt(choice: StrEnum) -> str:
    return _SPELLINGS.get(choice, choice.title())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def length(value: float, unit: str = "") -> str:
    """Two decimals, or two digits of something smaller; a dash for nothing."""
    if not math.isfinite(value):
        return "–"
    return f"{value:{'.2f' if value >= 0.095 or unit == 'px' else '.2g'}} {unit}".rstrip()


def summary(result: Result, unit: str) -> str:
    if result.reading is None:
        return ""
    model = f"{result.model}, mirrored" if result.reading.mirrored else str(result.model)
    parts = (counted(len(result.pairs), "pair"), f"{length(result.rms, unit)} RMS", model)
    return "  ·  ".join((*parts, _ROUTES.get(result.route, result.route)))
