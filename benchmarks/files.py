"""Reading and warping, each beside the bare library call. Run `python benchmarks/files.py`."""

import csv
import tempfile
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tifffile
from bends import tissue_like

from tiepoint import read_source
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.warping.sampling import warp

ROWS, SIDE = 1_000_000, 5000


def compare(title, ours, peer_name, peer):
    mine, theirs = (min(timeit.repeat(work, number=1, repeat=2)) for work in (ours, peer))
    print(f"{title:42} {mine:6.2f} s   {peer_name:16} {theirs:6.2f} s   {mine / theirs:.1f}×")


def tables(folder, rng):
    path, points = folder / "points.csv", rng.uniform(0, 4000, (ROWS, 3))
    np.savetxt(path, points, "%.4f", ",", header="x,y,flux", comments="")
    plain = {"delimiter": ",", "skiprows": 1}
    compare(
        "10⁶ rows of numbers",
        lambda: read_source(path),
        "numpy.loadtxt",
        lambda: np.loadtxt(path, **plain),
    )

    flawed = folder / "flawed.csv"
    flawed.write_text(path.read_text() + "1.5,,2.5\n1.5,2.5,3.5\nTotal,1,2\n")
    compare(
        "The same, with a late blank and a total",
        lambda: read_source(flawed),
        "the clean table",
        lambda: read_source(path),
    )

    def by_csv():
        with path.open(newline="") as file:
            rows = csv.DictReader(file, delimiter=";")
            return [[float(row[k].replace(",", ".")) for k in ("x", "y", "flux")] for row in rows]

    lines = path.read_text().replace(",", ";").replace(".", ",").splitlines()
    path.write_text("".join(f"cell;{line}\n" for line in lines))
    compare(
        "10⁶ rows, with labels and decimal commas",
        lambda: read_source(path),
        "csv.DictReader",
        by_csv,
    )


def images(folder, rng):
    colour = cv2.resize(rng.integers(256, size=(500, 500, 3), dtype=np.uint8), (SIDE, SIDE))
    jpeg, tiff = folder / "a.jpg", folder / "a.tif"
    cv2.imwrite(str(jpeg), colour)
    tifffile.imwrite(tiff, colour.astype(np.uint16), compression="zlib")
    compare(
        "25-megapixel JPEG", lambda: read_source(jpeg), "cv2.imread", lambda: cv2.imread(str(jpeg))
    )
    compare(
        "25-megapixel 16-bit TIFF",
        lambda: read_source(tiff),
        "tifffile.imread",
        lambda: tifffile.imread(tiff),
    )
    matrix = np.vstack([cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), 20, 1.1), [0, 0, 1]])
    compare(
        "Warping 25 megapixels of colour",
        lambda: warp(Raster.of(colour[None], is_rgb=True), Projective(matrix), Grid((SIDE, SIDE))),
        "cv2.warpAffine",
        lambda: cv2.warpAffine(colour, matrix[:2], (SIDE, SIDE)),
    )
    image, grid = Raster.of(colour[None], is_rgb=True), Grid((SIDE, SIDE))
    for counts in (25, 25), (100, 75):
        compare(
            "The same, elastic with {}×{} waves".format(*counts),
            partial(warp, image, tissue_like(matrix, SIDE, counts), grid),
            "our affine warp",
            partial(warp, image, Projective(matrix), grid),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        tables(Path(name), np.random.default_rng(0))
        images(Path(name), np.random.default_rng(1))
