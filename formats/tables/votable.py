"""Catalogues that astropy reads: VOTable, and IPAC's tables."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import ascii, votable
from astropy.utils.xml.iterparser import get_xml_iterator

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.opening import read_text, reading
from tiepoint.formats.tables.arrays import column_table
from tiepoint.formats.tables.table import Table


def read_votable(path: Path) -> Table:
    """Its first table that has rows."""
    with reading(path, "VOTable"), warnings.catch_warnings(action="ignore"):
        with get_xml_iterator(str(path)) as elements:  # astropy would fetch them
            if any(
                start and tag == "STREAM" and "href" in data for start, tag, data, _ in elements
            ):
                raise InputError(f"{path} keeps its rows in another file. Save it with them.")
        document = votable.parse(str(path), verify="ignore")
        table = next((each for each in document.iter_tables() if len(each.array)), None)
        if table is None:
            raise InputError(f"{path} holds no rows.")
        frames = {each.ID: _joined(each.system, each.equinox) for each in document.iter_coosys()}
        remarks = [f"{field.unit or ''} {frames.get(field.ref) or ''}" for field in table.fields]
        columns = [table.array[name] for name in table.array.dtype.names]
        said = (*document.iter_info(), *document.iter_fields_and_params())
        return replace(
            _table(path, columns, [field.name for field in table.fields], remarks),
            notes=tuple(f"{x.name} = {x.value}" for x in said if hasattr(x, "value")),
            column_notes=tuple(
                _joined(x.unit, frames.get(x.ref), x.description) for x in table.fields
            ),
            others=tuple(
                each.name or "unnamed"
                for each in document.iter_tables()
                if len(each.array) and each is not table
            ),
        )


def read_ipac(path: Path) -> Table:
    with reading(path, "IPAC table"), warnings.catch_warnings(action="ignore"):
        table = ascii.read(read_text(path).splitlines(), format="ipac", guess=False)
        columns = list(table.columns.values())
        keywords = [f"{key} = {x['value']}" for key, x in table.meta.get("keywords", {}).items()]
        return replace(
            _table(path, columns, table.colnames, [str(each.unit or "") for each in columns]),
            notes=(*keywords, *table.meta.get("comments", ())),
            column_notes=tuple(_joined(each.unit) for each in columns),
        )


def _joined(*parts: object) -> str:
    return "; ".join(filter(None, (str(part) for part in parts if part is not None)))


def _table(path: Path, columns: list[Any], names: list[str], remarks: list[str]) -> Table:
    table = column_table(list(map(_filled, columns)), path, names, has_fields=True)
    return replace(table, remarks=tuple(remarks))


def _filled(column: Any) -> Pixels:
    """Missing numbers become NaN; missing IDs and other values become empty text."""
    values, missing = np.asarray(np.ma.getdata(column)), np.ma.getmaskarray(column)
    if not missing.any():
        return values
    if values.dtype.kind == "f":
        return np.where(missing, np.nan, values)
    return np.where(missing, np.array("", object), values.astype(object))
