"""How often unrelated images get `reliable`. Every other pair shares one camera's marks.

python benchmarks/unrelated.py 2000
"""

import argparse
import time
from collections import Counter

import cv2
import numpy as np
from camera_marks import CAMERAS, cells, exposed, texture
from image_scenes import photo

import tiepoint

SIZE = (320, 240)
SCENES = {
    "photos": lambda rng: np.float32(photo.__wrapped__(int(rng.integers(1 << 30)), SIZE)),
    "textures": lambda rng: texture(rng, SIZE),
    "stars": lambda rng: 60 + cells(rng, SIZE, int(rng.integers(15, 150)), 1.8, 150),
    "cells": lambda rng: 210 - cells(rng, SIZE, int(rng.integers(10, 40)), 4, 100),
}


def unrelated_pair(seed):
    """Its kind, and two pictures of different scenes of that kind."""
    rng = np.random.default_rng(seed)
    scene, marks = rng.choice(list(SCENES)), CAMERAS[rng.integers(len(CAMERAS))]
    camera = marks(rng, SIZE) if seed % 2 else lambda image: exposed(rng, image)
    kind = f"{scene} with {marks.__name__}" if seed % 2 else scene
    return kind, *(camera(SCENES[scene](rng)) for _ in "ab")


def main():
    parser = argparse.ArgumentParser(description="The verdicts on unrelated images.")
    parser.add_argument("count", type=int, nargs="?", default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # so that several runs can share the cores
    verdicts, start = Counter(), time.process_time()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        kind, a, b = unrelated_pair(seed)
        result = tiepoint.match_images(a, b)
        verdicts[str(result.verdict)] += 1
        if result.verdict == "reliable":
            print(f"seed {seed}, {kind}: {result.reason}", flush=True)
    print(dict(verdicts), f"in {time.process_time() - start:.0f} s of processor time")
    return bool(verdicts["reliable"])


if __name__ == "__main__":
    raise SystemExit(main())
