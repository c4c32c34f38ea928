"""What a batch is asked to do, and what it reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.options import Options
from tiepoint.formats.warping.framing import Framing
from tiepoint.parts import Part

ERROR = "error"
"""In place of a verdict, for an input that could not be matched at all."""


class BatchStopped(InputError):
    """A fault that is no one input's, and so ends the batch."""


@dataclass(frozen=True, eq=False)
class Task:
    """All that the inputs of a batch have in common."""

    reference: Path
    folder: Path
    options: Options = field(default_factory=Options)
    input_part: Part = field(default_factory=Part)
    reference_part: Part = field(default_factory=Part)
    formats: tuple[str, ...] = ()
    """What to write for each input beside its JSON; "warped" gives the aligned images."""
    tracks: bool = False
    """Whether to write the table of points seen in every frame."""
    framing: Framing = field(default_factory=Framing)
    """For the aligned images."""
    merged: Path | None = None
    """Where to write every aligned image's channels in one stack."""
    stamp: list[Any] | None = None
    """That of the reference and the masks, once the batch has started."""
    is_on_sky: bool = False
    """Whether the reference is, likewise."""


@dataclass(frozen=True)
class Row:
    """One input's line in the summary."""

    input: Path
    verdict: str
    reason: str
    pairs: int = 0
    rms: float | None = None
    model: str | None = None
    matrix: list[list[float]] | None = None
    linear: list[list[float]] | None = None
    note: str = ""
    """Why a file that was asked for was not written."""
    result: Path | None = None
    """The JSON file that holds the whole result."""
    offset: list[float] | None = None
    """East and north, in metres or arcseconds, if both inputs say where they are."""


@dataclass(frozen=True)
class Merged:
    path: Path
    channels: tuple[str, ...]
    left_out: dict[Path, str]
    """Each input that is not in the stack, and why."""

    def __str__(self) -> str:
        lines = [f"{path.name} is left out. {why}" for path, why in self.left_out.items()]
        count = "1 channel" if len(self.channels) == 1 else f"{len(self.channels)} channels"
        return "\n".join([f"Merged {count} into {self.path}.", *lines])


@dataclass(frozen=True)
class Report:
    rows: list[Row]
    """In the order of the inputs. The summary also has those of earlier runs' other inputs."""
    summary: Path
    resumed: int
    """How many rows an earlier run had finished."""
    tracks: str = ""
    """What became of the table of points seen in every frame, if it was asked for."""
    merged: Merged | None = None
