"""A label image as a table: a row for each label, at its centroid."""

from functools import partial

from tiepoint.formats.rasters.labels import find_labels, holds_names
from tiepoint.formats.rasters.raster import PlaneChoice
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import Identifiers, PointTable, Source


def rows_of(source: Source, plane: PlaneChoice | None = None, fewest: int = 1) -> PointTable | None:
    """A table itself, or a label image's labels in ascending order; None for a picture."""
    if isinstance(source, PointTable):
        return source
    if isinstance(source, Volume):
        return _rows_in_space(source.chosen(*(plane or ())[:2]), fewest)
    if (labels := find_labels(source.narrowed(*plane or ()))) is None or len(labels.ids) < fewest:
        return None
    identify = partial(Identifiers, "label", list(map(str, labels.ids.tolist())))
    return PointTable(labels.centroids, labels.areas, path=source.path, identify=identify)


def _rows_in_space(volume: Volume, fewest: int) -> PointTable | None:
    """A mask of two values has one label, and is no table: its blobs are spots."""
    from tiepoint.vision.volumes.labels import measure_labels

    # A slice may cut too few objects to tell by, where a projection shows them all.
    if volume.is_rgb or not (
        holds_names(volume)[0] or holds_names(volume.narrowed(0, 0, "max"))[0]
    ):
        return None
    ids, centroids, volumes = measure_labels(volume.stack())
    if len(ids) < max(fewest, 2):
        return None
    identify = partial(Identifiers, "label", list(map(str, ids.tolist())))
    return PointTable(centroids, volumes, path=volume.path, identify=identify)
