"""The files that `interfaces.py` works on, written to the current folder at `scale` times."""

import json
from pathlib import Path

import cv2
import numpy as np
import rasterio
import tifffile
from astropy.io import fits
from drifting import drifting_stack, texture
from image_scenes import bent, grainy, photo, stars, view
from slides import b_to_a, write_slide
from star_fields import catalogue, frame, true_wcs, write_catalogue

from tiepoint.algorithms.point_matching.problems import make_problem
from tiepoint.algorithms.point_matching.spatial import layouts
from tiepoint.resources.examples.diorama import build_diorama, camera_at, photograph
from tiepoint.resources.examples.stacks import VOXEL, draw_stacks
from tiepoint.resources.simulations import affine_tracks, shuffled_model

SEED = 77
USUAL = 1800, 1350


def write_inputs(scale):
    size = tuple(round(side * scale**0.5) for side in USUAL)
    write_pictures(size, scale)
    write_skies(size, scale)
    write_stacks(scale)
    write_tables(size, scale)


def write_pictures(size, scale):
    def enlarged(pixels):
        return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)

    town = photo(SEED, USUAL)
    a = enlarged(town)
    b = cv2.warpAffine(a, view(turn=31, scale=0.9, tilt=1.1, size=size)[:2], size)
    pictures = {"a": a, "b": b, "bent": enlarged(bent(town, town, view(9, size=USUAL), 12).a)}
    faces = build_diorama(np.random.default_rng(SEED))
    for name, at in ("left", (-130, -950, 800)), ("right", (150, -980, 740)):
        pictures[name] = enlarged(photograph(faces, camera_at(np.array(at), USUAL), USUAL)[0])
    for seed, (name, pixels) in enumerate(pictures.items()):
        cv2.imwrite(f"{name}.jpg", grainy(pixels, seed))
    for name, error in ("map", 0), ("survey", 13.4):
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 5e5 + error, 0, -1, 5e6)}
        with rasterio.open(f"{name}.tif", "w", "GTiff", *size, 1, dtype="uint8", **place) as file:
            file.write(grainy(a, int(error)), 1)
    Path("frames").mkdir()
    cv2.imwrite("reference.jpg", small := cv2.resize(town, (1200, 900)))
    for number in range(10 * scale):
        matrix = view(turn=number * 7 % 40, scale=0.95, size=(1200, 900))
        cv2.imwrite(f"frames/{number}.jpg", cv2.warpAffine(small, matrix[:2], (1200, 900)))
    side = 32 * round(220 * scale**0.5)
    write_slide("a.ome.tif", side, np.eye(3))
    write_slide("b.ome.tif", side, b_to_a(side))


def write_skies(size, scale):
    sky = stars(view(turn=31, scale=0.9, tilt=1.1, size=size), SEED, size, count=1500)
    for side in "ab":
        tifffile.imwrite(f"{side}.tif", getattr(sky, side))
    wcs = true_wcs(83.0, 22.0, size)
    listed = catalogue(wcs, size, 2000 * scale, seed=SEED)
    fits.writeto("sky.fits", frame(wcs, size, listed, SEED))
    write_catalogue(Path("stars.csv"), listed)


def write_stacks(scale):
    frames = drifting_stack(texture, 512, 20 * scale, seed=SEED)[0]
    tifffile.imwrite("film.tif", frames, imagej=True, metadata={"axes": "TYX"})
    size = tuple(round(side * scale ** (1 / 3)) for side in (256, 224, 56))
    stacks = draw_stacks(SEED, size, 260 * scale)
    for side in "ab":
        fields = {"axes": "ZYX", "unit": "um", "spacing": VOXEL[2]}
        resolution = 1 / VOXEL[0], 1 / VOXEL[1]
        pixels = getattr(stacks, side)
        tifffile.imwrite(
            f"{side}-z.tif", pixels, imagej=True, resolution=resolution, metadata=fields
        )


def write_tables(size, scale):
    def write(name, points):
        header = ",".join("xyz"[: points.shape[1]])
        np.savetxt(name, points, "%.5f", ",", header=header, comments="")

    flat = make_problem(SEED, 3000 * scale)
    spatial = make_problem(SEED, 3000 * scale, layout=layouts.uniform, tilt=1)
    for side in "ab":
        write(f"{side}.csv", getattr(flat, side))
        write(f"{side}-z.csv", getattr(spatial, side))
    rows, rng = 1000 * scale, np.random.default_rng(SEED)
    write("cells.csv", cells := rng.uniform(0, size, (10 * rows, 2)))
    ring = cv2.ellipse2Poly((0, 0), (12, 8), 0, 0, 360, 15)
    shapes = ({"type": "Polygon", "coordinates": [(at + ring).tolist()]} for at in cells[:rows])
    features = [{"type": "Feature", "geometry": each, "properties": {}} for each in shapes]
    Path("cells.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    design, shuffled, *_ = shuffled_model(rows, 2, 2, sigma=1e-4)
    tracks, (x, y) = rng.normal(affine_tracks(rows, 20), 0.3), rng.normal(size=(2, rows, 50))
    tables = {"design": design, "shuffled": shuffled, "tracks": tracks, "x": x, "y": y}
    for name, table in tables.items():
        np.save(name, table)
