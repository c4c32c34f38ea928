"""Match, show and warp two generated pyramidal slides, beside a 24-megapixel pair.

    xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/slides.py FOLDER [--gigapixels 4]

The slides are kept in FOLDER for the next run. Each job has a process of its own, and times are
processor time, with the time on the clock in brackets.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

TILE = 256
COARSE = 32  # pixels of a slide for each one of its coarse layer
STAIN = np.linspace([70, 20, 110], [250, 235, 245], 256).astype(np.uint8)[:, None]


def b_to_a(side):
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), 7, 1.02)
    return np.vstack([turn + np.array([[0, 0, 0.013 * side], [0, 0, -0.021 * side]]), [0, 0, 1]])


def octaves(side, sizes, seed):
    rng = np.random.default_rng(seed)
    grains = (rng.standard_normal((max(2, side // size),) * 2, np.float32) for size in sizes)
    total = sum(cv2.resize(each, (side, side), interpolation=cv2.INTER_CUBIC) for each in grains)
    return (64 + 22 * total / total.std()).clip(0, 127).astype(np.uint8)


def enlargement(factor):
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def write_slide(path, side, to_scene):
    """A coarse layer that never repeats, and a fine one that does. Levels go by 4, as in SVS."""
    layers = [
        (octaves(side // COARSE, (2, 4, 8, 16, 32, 64), 0), COARSE),
        (octaves(31 * 64, (4, 8, 16, 32), 1), 1),
    ]

    def tiles(step):
        shrunk = []
        for layer, size in layers:
            share = min(1, size / step)
            small = cv2.resize(layer, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
            shrunk.append((small, np.linalg.inv(enlargement(size / share)) @ to_scene))
        for row, column in np.ndindex((-(-(side // step) // TILE),) * 2):
            place = enlargement(step) @ [[1, 0, column * TILE], [0, 1, row * TILE], [0, 0, 1]]
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            coarse, fine = (
                cv2.warpAffine(layer, (to @ place)[:2], (TILE, TILE), None, flags, cv2.BORDER_WRAP)
                for layer, to in shrunk
            )
            yield imagecodecs.jpeg8_encode(cv2.applyColorMap(coarse + fine, STAIN), 85)

    steps = [4**level for level in range(4) if side // 4**level >= 900]
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as tiff:
        for step in steps:
            tiff.write(
                tiles(step),
                shape=(side // step, side // step, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="rgb",
                **({"subfiletype": 1} if step > 1 else {"subifds": len(steps) - 1}),
            )


def match(a, b, side):
    import tiepoint

    result = tiepoint.match(a, b)
    points = np.mgrid[0.1:0.91:0.1, 0.1:0.91:0.1].reshape(2, -1).T * side
    truth = cv2.perspectiveTransform(points[None], np.linalg.inv(b_to_a(side)))[0]
    error = np.linalg.norm(result.transform(points) - truth, axis=1).max()
    return f"{result.verdict}, {len(result.pairs)} pairs, largest error {error:.3f} px"


def window(a, b, side):
    """Until both are drawn; then the frames of zooming and panning in, as their tiles load."""
    from PySide6.QtWidgets import QApplication
    from window import CLOCK, Stopwatch, start

    QApplication([])
    with tempfile.TemporaryDirectory() as home:
        app, CLOCK.now = Stopwatch(start(Path(home))), time.thread_time
        app.wait_for(lambda: app.window.docks.plots.built)
        app.settle()
        begun, view, frames = time.process_time(), app.views["a"], []
        app.drop(a, b)
        app.wait_for(lambda: all(map(app.workspace.pictures.of, "ab")))
        shown = time.process_time() - begun
        app.settle()
        while view.box.zoom < 16:
            frames.append(app.hold_of(lambda: app.scroll(view, view.extent / 2, 1)))
            if view.box.zoom < 2:
                frames.append(app.hold_of(lambda: app.drag(view, (2, 2), (40, 30))))
        app.dispose()
    return f"shown in {shown:.2f} s; mean frame {np.mean(frames):.0f} ms, slowest {max(frames):.0f}"


def warp(a, b, side):
    from tiepoint.algorithms.transform import Projective
    from tiepoint.formats.atomic import write_file
    from tiepoint.formats.images.writing import image_content
    from tiepoint.formats.saved_map import Space
    from tiepoint.formats.sources import read_source
    from tiepoint.formats.warping.framed import warped
    from tiepoint.formats.warping.framing import Framing

    target, transform = a.with_name("output.tif"), Projective(b_to_a(side)).inverse
    image = warped(read_source(a), transform, Space.of(read_source(b)), Framing())
    write_file(target, image_content(image, target), overwrite=True)
    return _removed(target)


def copy(a, b, side):
    """Its full size alone, with no pyramid."""
    with tifffile.TiffFile(a) as tiff:
        page = tiff.pages.first
        tifffile.imwrite(
            target := a.with_name("output.tif"),
            (tile[0] for tile, *_ in page.segments(buffersize=2**22)),
            shape=page.shape,
            dtype=page.dtype,
            tile=(TILE, TILE),
            bigtiff=True,
            compression="deflate",
            compressionargs={"level": 1},
            predictor=True,
            buffersize=2**24,
        )
    return _removed(target)


def _removed(path):
    size = path.stat().st_size
    path.unlink()
    return f"{size / 1e9:.2f} GB written"


def measured(job, *arguments):
    start, clock = time.process_time(), time.perf_counter()
    outcome = job(*arguments)
    times = f"{time.process_time() - start:7.1f} s ({time.perf_counter() - clock:5.1f} s)"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{job.__name__:7}{times}{peak:6.0f} MB  {outcome}"


def main():
    jobs = {"match": [match], "window": [window], "warp": [warp, copy]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gigapixels", type=float, default=4)
    parser.add_argument("--only", nargs="*", choices=jobs, default=jobs)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for pixels in 24e6, arguments.gigapixels * 1e9:
        side = round(pixels**0.5)
        a, b = (arguments.folder / f"{name}-{side}.ome.tif" for name in "ab")
        for path, to_scene in (a, np.eye(3)), (b, b_to_a(side)):
            if not path.exists():
                write_slide(draft := path.with_suffix(".part"), side, to_scene)
                draft.replace(path)
        print(f"{side} × {side} pixels, on {os.cpu_count()} cores", flush=True)
        for job in (job for name in arguments.only for job in jobs[name]):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(pool.submit(measured, job, a, b, side).result(), flush=True)


if __name__ == "__main__":
    main()
