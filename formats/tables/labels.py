"""A label image as a table: a row for each label, at its centroid."""

from functools import partial

from tiepoint.formats.images.labels import find_labels
from tiepoint.formats.raster import PlaneChoice
from tiepoint.formats.records import Identifiers, PointTable, Source


def rows_of(source: Source, plane: PlaneChoice | None = None, fewest: int = 1) -> PointTable | None:
    """A table itself, or a label image's labels in ascending order; None for a picture."""
    if isinstance(source, PointTable):
        return source
    if (labels := find_labels(source.narrowed(*plane or ()))) is None or len(labels.ids) < fewest:
        return None
    identify = partial(Identifiers, "label", list(map(str, labels.ids.tolist())))
    return PointTable(labels.centroids, labels.areas, path=source.path, identify=identify)
