"""Ordinary trouble, and how often it gets a wrong `reliable`.

python benchmarks/troubles.py 20 --kinds plates haze
"""

import argparse
from collections import Counter

import cv2
import numpy as np
from trouble_scenes import KINDS, SIZE, X, Y, out_of_focus

import tiepoint

_LEAST, _TIMES_STATED, _SHARE = 1.0, 3, 0.02  # wrong: over this many pixels and times, on so much


def trouble(kind, seed, is_b_out_of_focus=False):
    a, b, in_b = KINDS[kind](rng := np.random.default_rng(seed))
    return a, out_of_focus(rng, b, rng.uniform(3, 7)) if is_b_out_of_focus else b, in_b


def is_wrong(result, in_b):
    """Whether it vouches for unrelated scenes, or its map is off by far more than it states."""
    if result.verdict != "reliable":
        return False
    if in_b is None or result.transform is None:
        return True
    at, true = (x[3::7, 3::7].reshape(-1, 2) for x in (np.dstack([X, Y]), in_b))
    errors = np.linalg.norm(result.transform(at) - true, axis=1)
    is_off = errors > np.maximum(_LEAST, _TIMES_STATED * result.predicted_error(at))
    return is_off[((true >= 0) & (true < SIZE)).all(1)].mean() > _SHARE


def main():
    parser = argparse.ArgumentParser(description="The verdicts on ordinary trouble.")
    parser.add_argument("count", type=int, nargs="?", default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    parser.add_argument("--out-of-focus", action="store_true", help="blur B as well")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # so that several runs can share the cores
    wrong = 0
    for kind in arguments.kinds:
        verdicts = Counter()
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            a, b, in_b = trouble(kind, seed, arguments.out_of_focus)
            if is_wrong(result := tiepoint.match_images(a, b), in_b):
                print(f"  seed {seed}: {result.reason}")
                verdicts["wrong"] += 1
            else:
                verdicts[str(result.verdict)] += 1
        print(kind, dict(verdicts), flush=True)
        wrong += verdicts["wrong"]
    return bool(wrong)


if __name__ == "__main__":
    raise SystemExit(main())
