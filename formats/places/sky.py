"""Sky coordinates, through astropy."""

import threading
import warnings
from typing import Any, Self

import numpy as np
from astropy import coordinates as frames
from astropy import units
from astropy.io import fits
from astropy.wcs import WCS
from astropy.wcs.utils import celestial_frame_to_wcs, wcs_to_celestial_frame

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.images.fits.wcs import as_header, as_text
from tiepoint.formats.images.fits.wcs_tables import unpacked
from tiepoint.formats.places.place import Place, System
from tiepoint.formats.rasters.grid import Grid

ARCSECOND = 1 / 3600
_IN_WCSLIB = threading.Lock()  # it writes to a WCS as it works


class SkySystem(System):
    is_sky, is_angular, unit, step_unit = True, True, "degrees", "″"

    def __init__(self, frame: Any) -> None:
        self.frame, self.text = frame, frame.name
        self.is_galactic = frame.name == "galactic"
        self.axes = ("l", "b") if self.is_galactic else ("RA", "Dec")
        self.name = "Galactic" if self.is_galactic else frame.name.upper()
        if equinox := getattr(frame, "equinox", None):
            year = f" J{equinox.jyear:g}" if frame.name == "fk5" else f" B{equinox.byear:g}"
            self.name += year
            self.text += "" if self.name in ("FK5 J2000", "FK4 B1950") else year

    @classmethod
    def named(cls, name: str, equinox: str = "") -> Self:
        kind = frames.frame_transform_graph.lookup_name(name)
        return cls(kind(equinox=equinox.upper()) if equinox else kind())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SkySystem) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def convert(self, coordinates: Floats, to: System) -> Floats:
        assert isinstance(to, SkySystem)
        moved = self._on_sky(coordinates).transform_to(to.frame, merge_attributes=False).spherical
        return np.column_stack([moved.lon.deg, moved.lat.deg])

    def steps(self, start: Floats, end: Floats) -> Floats:
        first, last = self._on_sky(start), self._on_sky(end)
        length, bearing = first.separation(last).arcsec, first.position_angle(last).rad
        return np.column_stack([length * np.sin(bearing), length * np.cos(bearing)])

    def plane_at(self, centre: Floats) -> Grid:
        """The tangent plane. Its x runs west and its y north, as is usual in a FITS image."""
        return Grid((1, 1), wcs=as_text(self.tangent(centre, np.diag([-ARCSECOND, ARCSECOND]))))

    def tangent(self, centre: Floats, linear: Floats) -> fits.Header:
        """A gnomonic projection at pixel (0, 0). `linear` takes pixels to degrees east, north."""
        frame = celestial_frame_to_wcs(self.frame).wcs
        header = fits.Header()
        for axis, value in enumerate((centre[0] % 360, centre[1]), 1):
            header[f"CTYPE{axis}"], header[f"CUNIT{axis}"] = frame.ctype[axis - 1], "deg"
            header[f"CRVAL{axis}"], header[f"CRPIX{axis}"] = float(value), 1.0
        header.update({f"CD{i + 1}_{j + 1}": float(v) for (i, j), v in np.ndenumerate(linear)})
        header["LONPOLE"] = 180.0  # the default changes at the pole itself
        if frame.radesys:
            header["RADESYS"] = frame.radesys
        if np.isfinite(frame.equinox):
            header["EQUINOX"] = frame.equinox
        return header

    def spelled(self, coordinates: Floats) -> tuple[str, str]:
        if self.is_galactic or not np.isfinite(coordinates).all():
            return super().spelled(np.array([coordinates[0] % 360, coordinates[1]]))
        ra, dec = frames.Angle([coordinates[0] % 360, coordinates[1]], units.deg)
        return (
            str(ra.to_string(units.hourangle, sep=":", precision=3, pad=True)),
            str(dec.to_string(sep=":", precision=2, pad=True, alwayssign=True)),
        )

    def _on_sky(self, coordinates: Floats) -> frames.SkyCoord:
        longitude, latitude = coordinates.T
        return frames.SkyCoord(longitude, latitude.clip(-90, 90), unit="deg", frame=self.frame)


def place_on_sky(grid: Grid) -> Place | None:
    """None unless the first two axes are equatorial or galactic."""
    tables = fits.HDUList([fits.PrimaryHDU(), *unpacked(grid.wcs_tables)])
    try:
        with warnings.catch_warnings(action="ignore"):  # of the repairs that it makes
            wcs = WCS(as_header(grid.wcs), tables, naxis=2)
            if not wcs.has_celestial or wcs.wcs.lngtyp not in ("RA", "GLON"):
                return None
            system = SkySystem(wcs_to_celestial_frame(wcs))
    except (ValueError, KeyError, MemoryError):  # the last is wcslib's word for some bad cards
        return None
    order = [wcs.wcs.lng, wcs.wcs.lat]

    def forward(points: Floats) -> Floats:
        with _IN_WCSLIB:
            return np.asarray(wcs.all_pix2world(points, 0)[:, order])

    def backward(coordinates: Floats) -> Floats:
        with _IN_WCSLIB, np.errstate(all="ignore"):
            points = wcs.all_world2pix(coordinates[:, order], 0, tolerance=1e-6, quiet=True)
        if wcs.has_distortion:  # far from the image, a polynomial may have no inverse
            there = system.steps(coordinates, forward(np.nan_to_num(points).clip(-1e7, 1e7)))
            points[~(np.hypot(*there.T) < 0.01)] = np.nan
        return np.asarray(points)

    return Place(system, forward, backward, is_fitted=True)
