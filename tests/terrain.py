"""A generated landscape with beacons at known coordinates, and GDAL as the judge of outputs."""

from functools import cache

import cv2
import numpy as np
import tifffile
from matches import run
from scipy import ndimage

UTM, PIXEL = "EPSG:32633", 10.0
CORNER = np.array([500_000.0, 5_410_000.0])
SIDE = 900
BEACONS = CORNER + np.array([(3703, -3811), (4905, -3650), (4298, -4807), (5102, -5046.0)])
_CLEARING = 90  # metres


@cache
def _texture():
    rng = np.random.default_rng(0)
    waves = (s * ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), s) for s in (2, 4, 9))
    return ndimage.spline_filter(sum(waves))


def seen_at(ground):
    """The pixels of an image that shows those UTM coordinates (H×W×2)."""
    column, row = np.moveaxis((ground - CORNER) / (PIXEL, -PIXEL) - 0.5, 2, 0)
    values = 20_000 + 6000 * ndimage.map_coordinates(_texture(), [row, column], prefilter=False)
    for beacon in BEACONS:
        far = np.linalg.norm(ground - beacon, axis=2)
        values = 20_000 + (values - 20_000) * np.clip(far / _CLEARING - 1, 0, 1)
        values += 30_000 * np.exp(-0.5 * (far / 22) ** 2)
    return values.round().astype(np.uint16)


def pixels_of(size):
    return np.dstack(np.indices(size[::-1])[::-1]).astype(float)


def geotiff(path, start=(0, 0), size=(SIDE, SIDE), pixel=PIXEL, error=(0, 0), options=()):
    """Its corner is `start` metres east and south of the landscape's, but says `error` more."""
    corner = CORNER + np.multiply(start, (1, -1))
    tifffile.imwrite(
        plain := path.with_name("plain.tif"),
        seen_at(corner + (pixels_of(size) + 0.5) * (pixel, -pixel)),
    )
    corners = np.append(corner + error, corner + error + np.multiply(size, (pixel, -pixel)))
    run("gdal_translate", "-a_srs", UTM, "-a_ullr", *corners, *options, plain, path)
    return path


def scan_to_ground(points, bend=0.0):
    """A sheet that was scanned askew at 7 m a pixel, and may be stretched."""
    points = points + bend * np.sin(points[..., ::-1] / 170)
    return CORNER + (3000, -3400) + points @ np.array([[6.9, 1.2], [1.2, -6.9]])


def scan(path, bend=0.0, size=(340, 340)):
    cv2.imwrite(str(path), seen_at(scan_to_ground(pixels_of(size), bend)))
    return path


def gdal_transform(points, *arguments):
    lines = "".join(f"{x!r} {y!r}\n" for x, y in np.asarray(points, float).tolist())
    printed = run("gdaltransform", *arguments, "-output_xy", given=lines)
    return np.array(printed.split(), float).reshape(-1, 2)


def beacon_error(path, *options, beacons=BEACONS):
    """The most pixels between where GDAL says that a beacon is and where the image shows it."""
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(float)
    misses = []
    for said in gdal_transform(beacons, "-i", "-t_srs", UTM, *options, path) - 0.5:
        left, top = said.round().astype(int) - 8
        light = (pixels[top : top + 17, left : left + 17] - 20_000).clip(0)
        parts = ndimage.label(light > 100)[0]
        light *= parts == parts.flat[light.argmax()]
        assert light.max() > 15_000
        misses.append(
            np.hypot(*(ndimage.center_of_mass(light)[::-1] + np.array([left, top]) - said))
        )
    return max(misses)
