"""The objects of a label stack, in which each has a value of its own."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Pixels


def measure_labels(stack: Pixels) -> tuple[Indices, Floats, Floats]:
    """The values above zero of a Z×H×W stack in order, their centroids (x, y, z) and volumes."""
    names, sums = [], []
    for z in range(stack.shape[0]):
        plane = np.asarray(stack[z])
        cells = np.flatnonzero(plane > 0)
        present, ranks, areas = np.unique(
            plane.ravel()[cells], return_inverse=True, return_counts=True
        )
        rows, columns = np.divmod(cells, plane.shape[1])
        names.append(present)
        sums.append([np.bincount(ranks, columns), np.bincount(ranks, rows), z * areas, areas])
    ids, ranks = np.unique(np.concatenate(names), return_inverse=True)
    *moments, volumes = (np.bincount(ranks, each) for each in np.hstack(sums))
    ids = ids.astype(np.int64) if ids.dtype.kind == "f" else ids
    return ids, np.column_stack(moments) / volumes[:, None], volumes.astype(float)
