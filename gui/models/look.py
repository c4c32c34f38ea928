"""Choices that change what is shown or what a click does, but not the project."""

from dataclasses import dataclass
from enum import StrEnum

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.mixing import Mix
from tiepoint.project.sides import Side


class Colouring(StrEnum):
    KIND = "kind"
    LEVERAGE = "leverage"
    RESIDUAL = "residual"
    PARALLAX = "parallax"


class Tool(StrEnum):
    SELECT = "select"
    ADD = "add"
    WITHIN = "within"
    IGNORE = "ignore"


@dataclass(frozen=True)
class Look:
    overlay: bool = False
    mix: Mix = Mix.MAGENTA_GREEN
    amount: float = 0.5
    """From 0 to 1: A's share of a blend or swipe, the squares' size, or a speed or strength."""
    colouring: Colouring = Colouring.KIND
    composite: bool = False
    markers: bool = True
    """Off, it hides the pairs, their lines and the keypoints, whatever their own switches say."""
    pairs: bool = True
    lines: bool = True
    unmatched: bool = True
    arrows: bool = False
    error_map: bool = False
    grid: bool = False
    linked: bool = True
    snapping: bool = True


@dataclass(frozen=True, eq=False)
class Draft:
    """A pair that is being placed: one point clicked, the other proposed."""

    points: dict[Side, Floats]
    proposed: Side
    snapped: bool
    """Whether the data, or the user's own hand, confirms the proposal."""
