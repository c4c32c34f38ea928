"""A's place on the sky, as a FITS header with no data, as astrometry.net writes it."""

from pathlib import Path

from astropy.io import fits

from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import required_transform
from tiepoint.formats.places.location import Location
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    required_transform(match, path)
    header = fits.PrimaryHDU().header
    header.extend(Location(match.result, match.a, match.b).header)
    header.add_comment(f"Solved by Tiepoint from {match.result.inliers.sum()} pairs.")
    return {path: header.tostring().encode()}
