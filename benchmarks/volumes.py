"""Matching in three dimensions, on generated problems.

python benchmarks/volumes.py problems   solved, wrong and time for each kind of cloud
python benchmarks/volumes.py symmetry   how often a lattice or a symmetric cloud is seen to be one
python benchmarks/volumes.py unrelated  verdicts on 1,000 pairs of unrelated clouds
python benchmarks/volumes.py stacks     two stacks of 1024×1024×100 voxels, beside a Gaussian filter
python benchmarks/volumes.py warp       the same from files, matched and warped by the command
"""

import resource
import subprocess
import sys
import time
from collections import Counter
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from points import run_chosen, score_problems, timed
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

import tiepoint
from tiepoint.algorithms.arrays import rms_length
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.point_matching.problems import make_problem, random_map, unrelated_sets
from tiepoint.algorithms.point_matching.spatial import layouts
from tiepoint.resources.examples.stacks import rendered

KINDS = {
    "20% outliers": {},
    "50% outliers": {"outliers": 0.5},
    "70% outliers": {"outliers": 0.7},
    "noise of 8% of the spacing": {"noise": 0.08},
    "30% overlap": {"overlap": 0.3},
    "stretched 5 to 1": {"tilt": 5, "noise": 0.01},
    "a slab, 3% as deep as wide": {"layout": layouts.slab, "noise": 0.005},
    "a shell": {"layout": layouts.shell, "noise": 0.01},
    "15 points": {"count": 15, "noise": 0.005},
}
LAYOUTS = ["uniform", "slab", "layers", "packed_shell", "clusters", "strings", "doubles"]
FLIPS = {"mirror": [-1, 1, 1], "half turn": [-1, -1, 1], "inversion": [-1, -1, -1]}


def run_problems(seeds):
    return score_problems(
        {name: {"layout": layouts.uniform} | kind for name, kind in KINDS.items()}, seeds
    )


def run_symmetry(seeds):
    """Each set sees part of a scene of 150 points, and clutter of its own."""
    wrong = 0
    for clutter, noise in ((0.05, 2), (0.1, 12), (0.2, 4), (0.3, 2), (0.4, 2)):
        verdicts = {"symmetric": Counter(), "lattice": Counter()}
        for seed in seeds or range(40):
            rng, is_lattice = np.random.default_rng(seed), seed % 4 == 3
            if is_lattice:
                scene = layouts.lattice(rng, 150)
            else:
                half = rng.random((75, 3)) - 0.5
                scene = 0.5 + np.vstack([half, half * [*FLIPS.values()][seed % 4]])
            a, b = (
                1000
                * np.where(rng.random((len(scene), 1)) < clutter, rng.random(scene.shape), scene)
                for _ in "ab"
            )
            b = apply(random_map(rng, 1.3, dimensions=3), rng.normal(b, noise))
            verdict = str(tiepoint.match_points(a, b).verdict)
            verdicts["lattice" if is_lattice else "symmetric"][verdict] += 1
            wrong += verdict == "reliable"
        unpaired, spacing = 1 - (1 - clutter) ** 2, 1000 / 150 ** (1 / 3)
        counts = {name: dict(each) for name, each in verdicts.items()}
        print(f"{unpaired:.0%} outliers, noise of {noise / spacing:.0%}: {counts}")
    return not wrong


def run_unrelated(seeds):
    """Sets of 6 to 40 points, but every tenth pair of up to 500; half are of equal size."""
    verdicts = {layout: Counter() for layout in LAYOUTS}
    for seed in seeds or range(1000):
        layout = LAYOUTS[seed % len(LAYOUTS)]
        sizes = np.geomspace(*((6, 40) if seed // 2 % 10 else (40, 500)), 100).astype(int)
        count_a, count_b = np.random.default_rng([seed, 1]).choice(sizes, 2)
        sets = unrelated_sets(
            seed, getattr(layouts, layout), count_a, count_b if seed % 2 else count_a
        )
        result = tiepoint.match_points(*sets)
        verdicts[layout][str(result.verdict)] += 1
        if result.verdict in ("reliable", "ambiguous"):
            print(f"wrong on seed {seed}: {result.reason}", flush=True)
    total = sum(verdicts.values(), Counter())
    for name, counts in {**verdicts, "all": total}.items():
        print(f"{name:14}{dict(counts)}")
    return not total["reliable"]


def large_stacks(seeds):
    """5,000 beads in each, with slices three pixels apart. B is turned and tilted."""
    rng, size, voxel = np.random.default_rng(seeds[0] if seeds else 0), (1024, 1024, 100), [1, 1, 3]
    turn = Rotation.from_euler("zx", [rng.uniform(0, 360), 5], degrees=True).as_matrix()
    linear, middle = turn * voxel / np.c_[voxel], np.array(size) / 2
    matrix, beads = (
        affine(linear, middle - linear @ middle),
        rng.uniform(-0.25, 1.25, (21_000, 3)) * size,
    )
    stacks = []
    for centres in (beads, apply(matrix, beads)):
        peaks = rng.lognormal(5.4, 0.3, len(beads)) * (rng.random(len(beads)) < 0.8)
        light = rendered(centres, peaks, size, np.array([1.8, 1.8, 1.2]))
        stacks.append(np.array([rng.normal(each + 100, 10).astype(np.uint16) for each in light]))
        del light
    return stacks, matrix, rng.uniform(0.25, 0.75, (200, 3)) * size


def run_stacks(seeds):
    stacks, matrix, probes = large_stacks(seeds)
    start = time.process_time()
    result, seconds = timed(tiepoint.match_volumes, *stacks)
    busy, peak = (
        time.process_time() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    )
    filtering = timed(lambda *both: [gaussian_filter(each, 1).shape for each in both], *stacks)[1]
    error = rms_length(result.transform(probes) - apply(matrix, probes))
    print(f"{result.verdict}, {len(result.pairs)} pairs, off by {error:.3f} voxels, {peak:.0f} MB")
    print(f"{seconds:.1f} s ({busy:.1f} s of CPU); gaussian_filter(σ=1) of each: {filtering:.1f} s")
    return seconds <= 3 * filtering and peak < 2000


def run_warp(seeds):
    """In a process of its own, which reports its peak as Linux counts it."""
    report = "print(*(line for line in open('/proc/self/status') if 'VmHWM' in line), end='')"
    script = f"from tiepoint.cli import main; main(); {report}"
    with TemporaryDirectory() as folder:
        a, b, warped = (f"{folder}/{name}.tif" for name in ("a", "b", "warped"))
        for path, stack in zip((a, b), large_stacks(seeds)[0], strict=True):
            tifffile.imwrite(path, stack)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", script, "match", a, b, "--3d", "--warped", warped])
        print(f"{time.perf_counter() - start:.1f} s")
        return tifffile.imread(warped).shape == (100, 1024, 1024)


def main():
    runs = {
        "problems": run_problems,
        "symmetry": run_symmetry,
        "unrelated": run_unrelated,
        "stacks": run_stacks,
        "warp": run_warp,
    }
    return run_chosen(runs, __doc__, make_problem(0, layout=layouts.uniform))


if __name__ == "__main__":
    sys.exit(main())
