"""A FITS WCS through points: a gnomonic projection, with SIP where they show distortion.

SIP is the convention of Shupe et al. (2005): polynomials that move pixels before the CD matrix.
"""

import numpy as np
from astropy.io import fits

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.grid import Grid
from tiepoint.formats.images.wcs import as_text
from tiepoint.formats.places.reprojection import lattice
from tiepoint.formats.places.sky import SkySystem, place_on_sky

_HIGHEST_ORDER = 7
_PAIRS_PER_TERM = 3
_EXACT = 0.002  # pixels, RMS, below which no higher order is worth its terms
_CLIP = 3  # times the median residual, from which a pair loses weight


def solve_wcs(pixels: Floats, sky: Floats, system: SkySystem, size: tuple[int, int]) -> fits.Header:
    """For an image of that size, whose pixels (n×2) show those coordinates."""
    centre, reach = (np.array(size) - 1) / 2, max(size) / 2
    at = (pixels - centre) / reach
    if np.linalg.matrix_rank(_terms(at, 1)) < 3:
        raise InputError("A WCS needs three pairs that do not lie on one line.")
    # The nearer the tangent point is to the image's centre, the less there is to bend.
    orders = [
        n for n in range(2, _HIGHEST_ORDER + 1) if _PAIRS_PER_TERM * len(_powers(n)) <= len(at)
    ]
    point = _centred(at, sky, system, min(3, max(orders, default=1)), system.middle(sky))[0]
    order = _best_order(at, _on_plane(sky, system, point), [1, *orders], reach)
    point, series = _centred(at, sky, system, order, point)
    linear = series[1:3].T / reach
    header = system.tangent(point, linear)
    header.insert(0, ("WCSAXES", 2))
    header["CRPIX1"], header["CRPIX2"] = (centre + 1).tolist()
    if order > 1:
        header["CTYPE1"], header["CTYPE2"] = (header[f"CTYPE{axis}"] + "-SIP" for axis in (1, 2))
        _add_sip(header, series @ np.linalg.inv(linear).T, order, centre, reach)
    return header


def _powers(order: int) -> list[tuple[int, int]]:
    return [(total - j, j) for total in range(order + 1) for j in range(total + 1)]


def _terms(at: Floats, order: int) -> Floats:
    return np.column_stack([at[:, 0] ** i * at[:, 1] ** j for i, j in _powers(order)])


def _on_plane(sky: Floats, system: SkySystem, point: Floats, back: bool = False) -> Floats:
    """Degrees east and north on the plane that touches the sky at a point."""
    place = place_on_sky(Grid((1, 1), wcs=as_text(system.tangent(point, np.eye(2)))))
    assert place
    return place.coordinates(sky) if back else place.points(sky)


def _centred(
    at: Floats, sky: Floats, system: SkySystem, order: int, point: Floats
) -> tuple[Floats, Floats]:
    """The place on the sky of the image's centre, and the polynomial from `at` to its plane."""
    terms = _terms(at, order)
    for _ in range(4):
        series = _robust_fit(terms, _on_plane(sky, system, point))[0]
        point = _on_plane(series[0], system, point, back=True)
    # Near a pole, even that last small step turns the plane's axes.
    return point, _robust_fit(terms, _on_plane(sky, system, point))[0]


def _robust_fit(terms: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Least squares with Cauchy weights, as blends and faint stars give long tails; and those."""
    weights = np.ones(len(terms))
    for _ in range(4):
        roots = np.sqrt(weights)[:, None]
        series = np.linalg.lstsq(terms * roots, values * roots)[0]
        squares = squared_lengths(values - terms @ series)
        weights = 1 / (1 + squares / (_CLIP**2 * np.median(squares) + 1e-30))
    return series, weights


def _best_order(at: Floats, plane: Floats, orders: list[int], reach: float) -> int:
    """By the Bayesian information criterion, on a robust measure of the residuals."""
    pixel = np.sqrt(abs(np.linalg.det(_robust_fit(_terms(at, 1), plane)[0][1:]))) / reach

    def criterion(order: int) -> float:
        terms = _terms(at, order)
        squares = squared_lengths(plane - terms @ _robust_fit(terms, plane)[0])
        spread = np.minimum(squares, _CLIP**2 * np.median(squares)).mean() + (_EXACT * pixel) ** 2
        return float(plane.size * np.log(spread) + 2 * terms.shape[1] * np.log(plane.size))

    return min(orders, key=criterion)


def _add_sip(header: fits.Header, series: Floats, order: int, centre: Floats, reach: float) -> None:
    """`series` gives undistorted pixels. The inverse is for the programs that do not iterate."""
    at = lattice(np.array([-centre, centre]), 25) / reach
    bent = _terms(at, order)[:, 1:] @ series[1:]
    inverse = np.linalg.lstsq(_terms(bent / reach, order + 2), at * reach - bent)[0]
    for suffix, rows, highest, lowest in ("", series, order, 2), ("P", inverse, order + 2, 0):
        for name, column in zip("AB", rows.T.tolist(), strict=True):
            header[f"{name}{suffix}_ORDER"] = highest
            for (i, j), value in zip(_powers(highest), column, strict=True):
                if i + j >= lowest:
                    header[f"{name}{suffix}_{i}_{j}"] = value / reach ** (i + j)
