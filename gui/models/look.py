"""Choices that change what is shown or what a click does, but not the project."""

from dataclasses import dataclass
from enum import StrEnum

from tiepoint.algorithms.arrays import Floats
from tiepoint.project.regions import Side


class Mix(StrEnum):
    """How the overlay shows A and B at once."""

    BLEND = "Blend"
    MAGENTA_GREEN = "Magenta and green"
    CHECKERBOARD = "Checkerboard"
    SWIPE = "Swipe"
    FLICKER = "Flicker"
    DIFFERENCE = "Difference"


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
    """From 0 to 1: A's share of a blend or swipe, the squares' size, or the flicker's speed."""
    colouring: Colouring = Colouring.KIND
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
