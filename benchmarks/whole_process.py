"""`tiepoint match` from launch to exit, beside a bare OpenCV script doing SIFT and MAGSAC++.

    python benchmarks/whole_process.py [A B ...]

It takes pairs of photographs, and generates five if given none.
"""

import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import cv2
from image_scenes import photos, view

RUNS = 3
ALLOWED_RATIO = 1.5
BARE_SCRIPT = """
import sys, cv2, numpy as np
sift = cv2.SIFT.create()
(keys_a, a), (keys_b, b) = (sift.detectAndCompute(cv2.imread(p, 0), None) for p in sys.argv[1:])
kept = [m for m, n in cv2.FlannBasedMatcher().knnMatch(a, b, 2) if m.distance < 0.8 * n.distance]
ends = np.array([(keys_a[m.queryIdx].pt, keys_b[m.trainIdx].pt) for m in kept])
print(cv2.findHomography(ends[:, 0], ends[:, 1], cv2.USAC_MAGSAC, 3.0)[0])
"""
COMMANDS = (
    [sys.executable, "-c", BARE_SCRIPT],
    [Path(sysconfig.get_path("scripts")) / "tiepoint", "match"],
)


def seconds(command):
    begun = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - begun


def generated(folder):
    for seed in range(5):
        pair = photos(view(turn=15 * seed, scale=0.9), seed)
        for side, pixels in (("a", pair.a), ("b", pair.b)):
            cv2.imwrite(path := folder / f"photo-{seed}-{side}.png", pixels)
            yield path


def main():
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        paths = sys.argv[1:] or list(generated(Path(folder)))
        for a, b in zip(paths[::2], paths[1::2], strict=True):
            runs = [[seconds([*command, a, b]) for command in COMMANDS] for _ in range(RUNS)]
            bare, ours = map(statistics.median, zip(*runs, strict=True))
            ratios.append(ours / bare)
            print(f"{Path(a).name:20} bare {bare:.3f} s, tiepoint {ours:.3f} s: {ours / bare:.2f}")
    print(f"median ratio {statistics.median(ratios):.2f}")
    return int(statistics.median(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
