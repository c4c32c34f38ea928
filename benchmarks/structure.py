"""Time the structure route on generated pairs, and check its calibration on unrelated ones."""

import argparse
import time

import cv2
import numpy as np
from image_scenes import SIZE, Pair, view
from structure_scenes import sections, sensors
from threadpoolctl import threadpool_limits

import tiepoint

TOLERANCE = 0.01  # of B's longer side


def posed(seed, octaves=0.0, size=SIZE):
    rng = np.random.default_rng(seed)
    turn, scale = rng.uniform(0, 360), 2 ** rng.uniform(-octaves, octaves)
    return view(turn, scale, mirror=rng.random() < 0.5, shift=rng.uniform(-40, 40, 2), size=size)


def unrelated(seed):
    kind = sensors if seed % 2 else sections
    return Pair(kind(np.eye(3), seed).a, kind(posed(seed), seed + 1000).b, None)


FAMILIES = {
    "sensors, nearly aligned": lambda seed: sensors(view(turn=2, shift=(9, -14)), seed),
    "sensors, any turn": lambda seed: sensors(posed(seed), seed),
    "sensors, scale 0.5 to 2": lambda seed: sensors(posed(seed, 1), seed),
    "sensors, 2.4 megapixels": lambda seed: sensors(
        posed(seed, size=(1800, 1350)), seed, (1800, 1350)
    ),
    "sections, any turn": lambda seed: sections(posed(seed), seed),
    "unrelated": unrelated,
}


def measure(pair):
    """Processor seconds, whether a map was vouched for, whether it is right, and the evidence."""
    start = time.process_time()
    match = tiepoint.match_images(pair.a, pair.b, method="structure")
    seconds = time.process_time() - start
    if match.verdict != "reliable":
        return seconds, False, False, np.nan
    right = pair.matrix is not None and pair.error(match.matrix) < TOLERANCE * max(pair.b.shape)
    return seconds, True, right, match.evidence


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="pairs in each family")
    seeds = range(parser.parse_args().seeds)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    print(f"{'family':26}solved wrong  median ms  evidence")
    for name, generate in FAMILIES.items():
        runs = [measure(generate(seed)) for seed in seeds]
        seconds, vouched, right, evidence = map(np.array, zip(*runs, strict=True))
        print(
            f"{name:26}{(vouched & right).sum():6}{(vouched & ~right).sum():6}"
            f"{1000 * np.median(seconds):11.0f}  {evidence.min():.0f} to {evidence.max():.0f}"
        )


if __name__ == "__main__":
    main()
