"""The layout of a `.tiepoint` file."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PlainValidator,
    PositiveInt,
    model_validator,
)

from tiepoint.algorithms.options import Settings
from tiepoint.algorithms.result import Result
from tiepoint.formats.stored_result import result_from
from tiepoint.project.sides import Side

VERSION = 2
"""Version 1 lacks only fields that have defaults."""

Point = tuple[FiniteFloat, FiniteFloat]
Position = Annotated[list[FiniteFloat], Field(min_length=2, max_length=3)]
Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class StoredCalibration(BaseModel):
    """The fields are those of `Grid`."""

    pixel_size: Point | None
    unit: str
    world: tuple[Row, Row, Row] | None
    crs: str
    control_points: (
        list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]] | None
    ) = None
    """Version 1 lacks this field."""


class StoredInput(BaseModel):
    path: str
    """Relative to the project file, with forward slashes."""
    sha256: str
    calibration: StoredCalibration | None
    """None for a table."""
    columns: tuple[str, str] | tuple[str, str, str] | None
    page: NonNegativeInt
    channel: NonNegativeInt | None
    projection: str = ""
    scene: NonNegativeInt | None = None
    keypoints: list[Point] | None
    mask: str | None = None
    """As `path` is."""
    reads_z: bool = False
    """Whether a table's z column counts, which it did not before there was matching in 3-D."""
    crs: str | None = None
    """As a person stated it. Files that lack the field took sky coordinates for plain x and y."""


class StoredGround(BaseModel):
    """The plane of a B that is no file. The fields are those of `Grid`."""

    world: tuple[Row, Row, Row] | None
    crs: str
    wcs: str


class StoredRegion(BaseModel):
    side: Side
    outline: list[Point]
    ignore: bool


class StoredPairs(BaseModel):
    a: list[Position]
    b: list[Position]
    numbers: list[int]
    enabled: list[bool]
    by_hand: list[bool]
    names: list[str]
    imported: list[bool] | None = None
    outlier: list[bool] | None = None
    """Version 1 lacks these two."""

    @model_validator(mode="after")
    def columns_agree(self) -> Self:
        if len({len(column) for _, column in self if column is not None}) > 1:
            raise ValueError("its columns differ in length")
        return self


class StoredProject(BaseModel):
    format: Literal["tiepoint-project"]
    version: PositiveInt = Field(le=VERSION)
    """Ahead of the rest, so that a newer file's first complaint is about its version."""
    a: StoredInput | None
    b: StoredInput | None
    ground: StoredGround | None = None
    settings: Settings
    regions: list[StoredRegion]
    pairs: StoredPairs
    rejected: list[list[FiniteFloat]]
    edited: bool
    found: Annotated[Result, PlainValidator(result_from)] | None
