"""The layout of a `.tiepoint` file."""

from typing import Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt, model_validator

from tiepoint.algorithms.choices import Detector, Method, Model, Verdict
from tiepoint.project.regions import Side

VERSION = 1

Point = tuple[FiniteFloat, FiniteFloat]
Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class StoredCalibration(BaseModel):
    """The fields are those of `Image`."""

    pixel_size: Point | None
    unit: str
    world: tuple[Row, Row, Row] | None
    crs: str


class StoredInput(BaseModel):
    path: str
    """Relative to the project file, with forward slashes."""
    sha256: str
    calibration: StoredCalibration | None
    """None for a table."""
    columns: tuple[str, str] | None
    page: NonNegativeInt
    channel: NonNegativeInt | None
    keypoints: list[Point] | None


class StoredSettings(BaseModel):
    method: Method
    model: Model
    detector: Detector
    keypoints: PositiveInt | None


class StoredRegion(BaseModel):
    side: Side
    outline: list[Point]
    ignore: bool


class StoredPairs(BaseModel):
    a: list[Point]
    b: list[Point]
    numbers: list[int]
    enabled: list[bool]
    by_hand: list[bool]
    names: list[str]

    @model_validator(mode="after")
    def columns_agree(self) -> Self:
        if len({len(column) for _, column in self}) > 1:
            raise ValueError("its columns differ in length")
        return self


class StoredResult(BaseModel):
    verdict: Verdict
    reason: str
    route: str
    model: Model | None
    matrix: tuple[Row, Row, Row] | None
    points_a: list[tuple[float | None, float | None]]
    """A table's missing values are null."""
    points_b: list[tuple[float | None, float | None]]
    pairs: list[tuple[NonNegativeInt, NonNegativeInt]]
    probabilities: list[float | None]
    rivals: list["StoredResult"]

    @model_validator(mode="after")
    def pairs_exist(self) -> Self:
        if any(a >= len(self.points_a) or b >= len(self.points_b) for a, b in self.pairs):
            raise ValueError("a pair refers to a keypoint that is not listed")
        return self


class StoredProject(BaseModel):
    format: Literal["tiepoint-project"]
    version: PositiveInt = Field(le=VERSION)
    """Ahead of the rest, so that a newer file's first complaint is about its version."""
    a: StoredInput | None
    b: StoredInput | None
    settings: StoredSettings
    regions: list[StoredRegion]
    pairs: StoredPairs
    rejected: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]
    edited: bool
    found: StoredResult | None
