"""Generated star fields with a known WCS, and the time to solve one against a catalogue.

python benchmarks/star_fields.py [SEED]
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

import tiepoint


def true_wcs(ra, dec, size, arcseconds=2.0, turn=25.0, barrel=0.0):
    """`barrel` is how many pixels SIP moves the middle of the longer side's ends."""
    cos, sin = np.array([np.cos(np.radians(turn)), np.sin(np.radians(turn))]) * arcseconds / 3600
    kind, cards = "-SIP" if barrel else "", {"CRVAL1": ra, "CRVAL2": dec, "RADESYS": "ICRS"}
    cards |= {"CTYPE1": f"RA---TAN{kind}", "CTYPE2": f"DEC--TAN{kind}"}
    cards |= {"CRPIX1": 0.48 * size[0], "CRPIX2": 0.53 * size[1]}
    cards |= {"CD1_1": -cos, "CD1_2": sin, "CD2_1": sin, "CD2_2": cos}
    if barrel:
        k = barrel / (max(size) / 2) ** 3
        cards |= {"A_ORDER": 3, "A_3_0": k, "A_1_2": k, "B_ORDER": 3, "B_0_3": k, "B_2_1": k}
    return WCS(fits.Header(cards))


def catalogue(wcs, size, count, area=2.0, seed=0):
    """RA, Dec and magnitude over so many times the frame's area, with the frame off centre."""
    rng, side = np.random.default_rng(seed), np.sqrt(area) * np.array(size)
    corner = -rng.uniform(0.2, 0.8, 2) * (side - size)
    sky = wcs.wcs_pix2world(corner + rng.uniform(0, side, (count, 2)), 0)
    return np.column_stack([sky, 16 + np.log10(rng.uniform(size=count)) / 0.35])


def frame(wcs, size, stars, seed=0):
    """The faintest stars stand at eight times the noise, and differ in colour from their list."""
    rng = np.random.default_rng(seed + 1)
    pixels = rng.standard_normal(size[::-1], np.float32) * 5 + 500
    rough = wcs.wcs_world2pix(stars[:, :2], 0)
    stars = stars[(np.abs(rough / size - 0.5) < 0.55).all(1)]
    peaks = 40 * 10 ** (0.4 * (16 - stars[:, 2] + rng.normal(0, 0.2, len(stars))))
    for (x, y), peak in zip(wcs.all_world2pix(stars[:, :2], 0), peaks, strict=True):
        xs, ys = (
            np.arange(max(0, int(c) - 7), min(n, int(c) + 9))
            for c, n in zip((x, y), size, strict=True)
        )
        pixels[np.ix_(ys, xs)] += peak * np.exp(-((xs - x) ** 2 + (ys[:, None] - y) ** 2) / 4.5)
    return pixels.clip(0, 65535).astype(np.uint16)


def write_catalogue(path, stars):
    rows = (
        f"{2**60 + i},{ra!r},{dec!r},{mag:.3f}" for i, (ra, dec, mag) in enumerate(stars.tolist())
    )
    path.write_text("\n".join(["source_id,ra,dec,phot_g_mean_mag", *rows]))
    return path


def pixel_errors(solved, true, size):
    """All over the frame, corners included."""
    at = np.mgrid[0:1:15j, 0:1:15j].reshape(2, -1).T * np.subtract(size, 1)
    return np.hypot(*(np.transpose(true.world_to_pixel(solved.pixel_to_world(*at.T))) - at).T)


def main(seed):
    size = 4096, 4096
    for barrel in (0, 6):
        wcs = true_wcs(83.0, 22.0, size, barrel=barrel)
        stars = catalogue(wcs, size, 100_000, 10, seed)
        with tempfile.TemporaryDirectory() as name:
            a, b, listed, out = (
                Path(name, each) for each in ("a.fits", "b.fits", "c.csv", "a.wcs")
            )
            fits.writeto(a, frame(wcs, size, stars, seed))
            fits.writeto(
                b,
                frame(true_wcs(83.05, 22.03, size, turn=27, barrel=barrel), size, stars, seed + 1),
            )
            write_catalogue(listed, stars)
            times = []
            for other in (b, b, listed):  # the first loads the libraries
                start = time.process_time()
                sources = tiepoint.read_source(a), tiepoint.read_source(other)
                result = tiepoint.match(*sources)
                assert result.verdict == "reliable", result.reason
                if other is listed:
                    tiepoint.export(result, *sources, out)
                times.append(time.process_time() - start)
            with warnings.catch_warnings(action="ignore"):  # that it has no image
                worst = pixel_errors(WCS(fits.getheader(out)), wcs, size).max()
        print(
            f"barrel {barrel} px: two frames {times[1]:.2f} s, solving {times[2]:.2f} s "
            f"({times[2] / times[1]:.1f}×), {len(result.pairs)} pairs, within {worst:.3f} px"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
