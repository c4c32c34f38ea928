"""What to match of a file, as the command line and batches ask for it."""

from dataclasses import dataclass
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.rasters.raster import PlaneChoice
from tiepoint.formats.rasters.selection import Selection, select
from tiepoint.formats.rasters.volume import WHOLE
from tiepoint.formats.records import PointTable, Source
from tiepoint.formats.sources import read_source
from tiepoint.formats.tables.columns import Columns


@dataclass(frozen=True)
class Part(Selection):
    columns: Columns | None = None
    mask: Path | None = None
    crs: str | None = None

    def read(self, path: Path) -> tuple[Source, PlaneChoice]:
        """The whole scene or table, and the plane that is chosen."""
        source = read_source(path, self.columns, self.crs)
        if isinstance(source, PointTable) and not self.columns and self.z not in (None, WHOLE):
            raise InputError(f"{path} is a table: to choose its z column, name its x and y too.")
        return select(source, self)
