"""FITS source lists: the file's last table, which is where catalogues stand."""

from pathlib import Path

from astropy.io import fits

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.fits import opened_fits
from tiepoint.formats.tables.arrays import column_table
from tiepoint.formats.tables.table import Table


def read_catalogue(path: Path) -> Table:
    with opened_fits(path) as units:
        if not isinstance(units[-1], fits.BinTableHDU | fits.TableHDU):
            raise InputError(f"{path} holds neither an image nor a table.")
        rows = units[-1].data
        return column_table([rows[name] for name in rows.names], path, rows.names)
