"""Image matching on generated scenes, beside OpenCV's SIFT with MAGSAC++.

python benchmarks/images.py scenes       solved, wrong, time and error for each kind of pair
python benchmarks/images.py sizes 2.4 24 time, memory and the longest wait for Cancel
"""

import argparse
import resource
import time
from collections.abc import Iterator

import cv2
import numpy as np
from image_scenes import Pair, photo, photos, stars, view

import tiepoint

SIZE = (960, 720)
SOLVED, WRONG = 1.0, 3.0  # RMS error in pixels


def random_view(rng, tilts=(1, 1.5), mirror=False):
    turn, scale = rng.uniform(0, 360), rng.uniform(0.8, 1.2)
    return view(turn, scale, rng.uniform(*tilts), mirror, size=SIZE)


KINDS = {
    "photos": lambda rng, seed: photos(random_view(rng), seed, SIZE),
    "mirrored": lambda rng, seed: photos(random_view(rng, mirror=True), seed, SIZE),
    "negative": lambda rng, seed: photos(random_view(rng), seed, SIZE, negative=True),
    "steep": lambda rng, seed: photos(random_view(rng, (4, 7)), seed, SIZE),
    "stars": lambda rng, seed: stars(random_view(rng, (1, 1)), seed, SIZE, 1200, hot=200),
    "unrelated": lambda rng, seed: Pair(photo(seed, SIZE), photo(seed + 1, SIZE), None),
}


def with_tiepoint(a, b):
    result = tiepoint.match_images(a, b)
    return result.matrix if result.verdict == "reliable" else None


def with_opencv(a, b):
    """The usual recipe: SIFT, Lowe's ratio test, MAGSAC++, and at least 15 inliers."""
    sift = cv2.SIFT.create(enable_precise_upscale=True)
    (keys_a, from_a), (keys_b, from_b) = (sift.detectAndCompute(as_bytes(x), None) for x in (a, b))
    if min(len(keys_a), len(keys_b)) < 2:
        return None
    rows = [
        (*keys_a[best.queryIdx].pt, *keys_b[best.trainIdx].pt)
        for best, second in cv2.FlannBasedMatcher().knnMatch(from_a, from_b, k=2)
        if best.distance < 0.8 * second.distance
    ]
    if len(rows) < 15:
        return None
    matrix, inliers = cv2.findHomography(*np.hsplit(np.array(rows), 2), cv2.USAC_MAGSAC, 3)
    return matrix if matrix is not None and inliers.sum() >= 15 else None


def as_bytes(image):
    if image.dtype == np.uint8:
        return image
    return np.interp(image, np.quantile(image, [0.001, 0.999]), [0, 255]).astype(np.uint8)


def trial(matcher, pair):
    """Seconds, and the error: NaN for a refusal, infinite for a map where there is none."""
    start = time.perf_counter()
    matrix = matcher(pair.a, pair.b)
    seconds = time.perf_counter() - start
    if matrix is None:
        return seconds, np.nan
    return seconds, np.inf if pair.matrix is None else pair.error(matrix)


def compare_scenes(count):
    print(f"{'scene':11}{'matcher':10}solved wrong median ms error px")
    for index, (kind, make) in enumerate(KINDS.items()):
        pairs = [make(np.random.default_rng([index, seed]), seed) for seed in range(count)]
        for name, matcher in (("tiepoint", with_tiepoint), ("opencv", with_opencv)):
            seconds, errors = np.array([trial(matcher, pair) for pair in pairs]).T
            good = errors[errors < SOLVED]
            solved = np.isnan(errors).sum() if kind == "unrelated" else len(good)
            error = f"{np.median(good):9.3f}" if len(good) else ""
            counts = f"{solved:3}/{count:<2}{(errors > WRONG).sum():6}"
            print(f"{kind:11}{name:10}{counts}{1000 * np.median(seconds):10.0f}{error}", flush=True)


def large_pairs(megapixels) -> Iterator[tuple[str, Pair]]:
    """The same scenes at any size: enlarged, with fresh grain as fine as the pixels."""
    size = round((1.5e6 * megapixels) ** 0.5), round((1e6 * megapixels / 1.5) ** 0.5)
    small = (1500, 1000)
    matrix = view(25, 0.9, size=size)
    town = cv2.resize(photo(0, small), size, interpolation=cv2.INTER_CUBIC)
    a, b = (cv2.cvtColor(x, cv2.COLOR_GRAY2RGB) for x in with_grain(town, matrix, 8))
    yield "photo, RGB", Pair(a, b, matrix)
    del a, b
    sky = cv2.resize(stars(view(), 0, small, 2000).a, size, interpolation=cv2.INTER_CUBIC)
    yield "stars, 16-bit", Pair(*with_grain(sky, matrix, 30), matrix)


def with_grain(image, matrix, amount):
    cv2.setRNGSeed(0)
    second = cv2.warpAffine(image, matrix[:2], image.shape[::-1])
    return [cv2.add(x, cv2.randu(np.empty_like(x), 0, amount)) for x in (image, second)]


def timed_with_waits(pair):
    times = [time.perf_counter()]
    result = tiepoint.match_images(
        pair.a, pair.b, progress=lambda _: times.append(time.perf_counter())
    )
    times.append(time.perf_counter())
    return times[-1] - times[0], np.diff(times).max(), pair.error(result.matrix)


def compare_sizes(sizes):
    print(f"{'scene':15}megapixels    ms longest wait ms error px process peak GB")
    for megapixels in sizes:
        for kind, pair in large_pairs(megapixels):
            seconds, wait, error = min(timed_with_waits(pair) for _ in range(3))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # kB, on Linux
            figures = f"{1000 * seconds:6.0f}{1000 * wait:16.0f}{error:9.3f}{peak:16.2f}"
            print(f"{kind:15}{megapixels:10g}{figures}", flush=True)


def main():
    parser = argparse.ArgumentParser(description="Image matching on generated scenes.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("scenes").add_argument("count", type=int, nargs="?", default=5)
    commands.add_parser("sizes").add_argument("megapixels", type=float, nargs="+")
    arguments = parser.parse_args()
    warm_up = stars(view(20))
    with_tiepoint(warm_up.a, warm_up.b)
    if arguments.command == "scenes":
        compare_scenes(arguments.count)
    else:
        compare_sizes(arguments.megapixels)


if __name__ == "__main__":
    main()
