"""The joint embedding of two tables whose columns are checked by name."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.embedding import NOT_ALIGNABLE, Embedding, TablePair
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.analysis.choices import TITLES, Embedder
from tiepoint.analysis.report import AnalysisReport, naming_files
from tiepoint.formats.tables.numeric import NumericTable

_BY_POSITION = "The tables share no column name, so their columns were paired in order."
_STILL_MIXES = "The embedding drops what only one table has, so it can mix them more than that."


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbeddingReport(AnalysisReport):
    found: Embedding


def embed_tables(
    x: NumericTable,
    y: NumericTable,
    method: Embedder = Embedder.DUO_LANDMARK,
    components: int = 3,
    quantile: float = 0.5,
    progress: Progress = silent,
) -> EmbeddingReport:
    names_x, names_y = ([name.strip().casefold() for name in table.names] for table in (x, y))
    by_name = not set(names_x).isdisjoint(names_y)
    with naming_files(X=x, Y=y):
        values_y = y.values[:, _order_of(names_x, names_y)] if by_name else y.values
        found = embed(x.values, values_y, method, components, quantile, progress)
    warnings = [NOT_ALIGNABLE] if found.separation == 1 else []
    return EmbeddingReport(
        summary=[
            f"{TITLES[method]} embedding of {len(found.x):,} rows of X and {len(found.y):,} of Y.",
            f"Columns: {x.values.shape[1]:,}. Components: {components}.",
            f"Separation before embedding: {found.separation:.2f} (0.5 is mixed, 1 is apart).",
            *([_STILL_MIXES] if method == Embedder.DUO_LANDMARK and not warnings else []),
        ],
        warnings=[*warnings, _BY_POSITION] if names_x and names_y and not by_name else warnings,
        fields={"method": str(method), **vars(found)},
        table=_stacked(found),
        whole_columns=2,
        found=found,
    )


def embed(
    x: Floats,
    y: Floats,
    method: Embedder,
    components: int = 3,
    quantile: float = 0.5,
    progress: Progress = silent,
) -> Embedding:
    tables = TablePair(x, y, progress)
    match method:
        case Embedder.DUO_LANDMARK:
            places = tables.duo_landmark(components, quantile)
        case Embedder.KERNEL_PCA:
            places = tables.kernel_pca(components, quantile)
        case Embedder.PCA:
            places = tables.pca(components)
    return Embedding(*places, tables.separation())


def _order_of(names_x: list[str], names_y: list[str]) -> list[int]:
    """For each column of X, the column of Y with its name. Repeated names pair in order."""
    for names, others, letter in ((names_x, names_y, "X"), (names_y, names_x, "Y")):
        if extra := list(Counter(names) - Counter(others)):
            raise InputError(
                f"The tables must have the same columns, but only {letter} has “{extra[0]}”. "
                "Remove that column, or give it the same name in both."
            )
    return list(np.argsort(names_y, kind="stable")[np.argsort(np.argsort(names_x, kind="stable"))])


def _stacked(found: Embedding) -> NumericTable:
    names = ("in_y", "index", *(f"component {i + 1}" for i in range(found.x.shape[1])))
    parts = [
        np.column_stack([np.full(len(places), in_y), np.arange(len(places)), places])
        for in_y, places in enumerate((found.x, found.y))
    ]
    return NumericTable(names, np.vstack(parts))
