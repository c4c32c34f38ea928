"""A FITS WCS through points: a gnomonic projection, with SIP where they show distortion.

SIP is the convention of Shupe et al. (2005): polynomials that move pixels before the CD matrix.
"""

import numpy as np
from astropy.io import fits

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.model_choice import advantage
from tiepoint.formats.images.fits.wcs import as_text
from tiepoint.formats.places.sky import SkySystem, place_on_sky
from tiepoint.formats.rasters.grid import Grid, lattice

_HIGHEST_ORDER = 7
_PAIRS_PER_TERM = 3
_ENOUGH_STARS = 30
_WILD = 1  # pixels of error at the worst corner, for which an order is too high for the layout
_EXACT = 0.002  # pixels, RMS, below which no higher order is worth its terms
_CLIP = 3  # times the median residual, from which a pair loses weight


def solve_wcs(pixels: Floats, sky: Floats, system: SkySystem, size: tuple[int, int]) -> fits.Header:
    """For an image of that size, whose pixels (n×2) show those coordinates."""
    centre, reach, known = (np.array(size) - 1) / 2, max(size) / 2, np.isfinite(sky).all(1)
    at, sky = (pixels[known] - centre) / reach, sky[known]
    if np.linalg.matrix_rank(_terms(at, 1)) < 3:
        raise InputError("A WCS needs three pairs that do not lie on one line.")
    # The nearer the tangent point is to the image's centre, the less there is to bend.
    orders = [
        n for n in range(2, _HIGHEST_ORDER + 1) if _PAIRS_PER_TERM * len(_powers(n)) <= len(at)
    ]
    point = _centred(at, sky, system, min(3, max(orders, default=1)), system.middle(sky))[0]
    order = _best_order(at, _on_plane(sky, system, point), [1, *orders], centre)
    point, series = _centred(at, sky, system, order, point)
    linear = series[1:3].T / reach
    header = system.tangent(point, linear)
    header.insert(0, ("WCSAXES", 2))
    header["CRPIX1"], header["CRPIX2"] = (centre + 1).tolist()
    if order > 1:
        header["CTYPE1"], header["CTYPE2"] = (header[f"CTYPE{axis}"] + "-SIP" for axis in (1, 2))
        _add_sip(header, series @ np.linalg.inv(linear).T, order, centre, reach)
    return header


def carried_wcs(
    sampled: tuple[Floats, Floats],
    stars: tuple[Floats, Floats],
    system: SkySystem,
    size: tuple[int, int],
) -> fits.Header:
    """From another image's WCS, `sampled` through the map; each is pixels with their coordinates.

    That passes on all of its detail. But if the stars show what the map missed, they are fitted.
    """
    carried = solve_wcs(*sampled, system, size)
    if len(stars[0]) < _ENOUGH_STARS:
        return carried
    fitted = solve_wcs(*stars, system, size)

    def spread(header: fits.Header) -> float:
        place = place_on_sky(Grid(size, wcs=as_text(header)))
        assert place
        squares = squared_lengths(place.points(stars[1]) - stars[0])
        return _spread(squares[np.isfinite(squares)]) + _EXACT**2

    count = 2 * len(_powers(fitted.get("A_ORDER", 1)))
    is_better = advantage(spread(carried) / spread(fitted), count, stars[0].size - count) > 0
    return fitted if is_better else carried


def _spread(squares: Floats) -> float:
    """Their mean, with outliers held in check."""
    return float(np.minimum(squares, _CLIP**2 * np.median(squares)).mean())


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
        series = _robust_fit(terms, _on_plane(sky, system, point))
        point = _on_plane(series[0], system, point, back=True)
    # Near a pole, even that last small step turns the plane's axes.
    return point, _robust_fit(terms, _on_plane(sky, system, point))


def _robust_fit(terms: Floats, values: Floats) -> Floats:
    """Least squares with Cauchy weights, as blends and faint stars give long tails."""
    weights = np.ones(len(terms))
    for _ in range(4):
        roots = np.sqrt(weights)[:, None]
        series = np.linalg.lstsq(terms * roots, values * roots)[0]
        squares = squared_lengths(values - terms @ series)
        weights = 1 / (1 + squares / (_CLIP**2 * np.median(squares) + 1e-30))
    return np.asarray(series)


def _best_order(at: Floats, plane: Floats, orders: list[int], centre: Floats) -> int:
    """By the Bayesian information criterion, on a robust measure of the residuals."""
    reach = centre.max() + 0.5
    pixel = np.sqrt(abs(np.linalg.det(_robust_fit(_terms(at, 1), plane)[1:]))) / reach
    rim = lattice(np.array([-centre, centre]) / reach, 3)

    def criterion(order: int) -> float:
        terms = _terms(at, order)
        spread = _spread(squared_lengths(plane - terms @ _robust_fit(terms, plane))) / pixel**2
        leverage = np.square(_terms(rim, order) @ np.linalg.pinv(terms)).sum(1).max()
        if order > 1 and leverage * spread > _WILD**2:
            return np.inf
        price = 2 * terms.shape[1] * np.log(plane.size)
        return float(plane.size * np.log(spread + _EXACT**2) + price)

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
