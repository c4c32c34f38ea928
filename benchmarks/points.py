"""Point matching on generated problems.

python benchmarks/points.py problems    solved, wrong and time for each kind of problem
python benchmarks/points.py astroalign  side by side on astroalign's home ground
python benchmarks/points.py scaling     time and memory from a thousand points to a million
python benchmarks/points.py symmetry    how often a symmetric scene's second map is noticed
python benchmarks/points.py reversed    whether A to B and B to A get the same verdict
python benchmarks/points.py tears       verdicts and stated errors where a part is torn off
python benchmarks/points.py unrelated   verdicts on 10,000 pairs of unrelated sets
"""

import argparse
import resource
import sys
import time
from collections import Counter
from itertools import product

import numpy as np

import tiepoint
from tiepoint.algorithms.arrays import rms_length
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching import problems
from tiepoint.algorithms.point_matching.problems import make_problem, random_map, unrelated_sets

SOLVED, WRONG = 1.5, 4.5  # the map's RMS error, in standard deviations of the noise
KINDS = {
    "20% outliers": {},
    "50% outliers": {"outliers": 0.5},
    "70% outliers": {"outliers": 0.7},
    "80% outliers": {"outliers": 0.8},
    "noise of 20% of the spacing": {"noise": 0.2, "outliers": 0.1},
    "8% noise and 50% outliers": {"noise": 0.08, "outliers": 0.5},
    "20% overlap": {"overlap": 0.2},
    "stretched 5 to 1": {"tilt": 5, "noise": 0.01},
    "perspective, 2 to 1 in depth": {"perspective": 1},
    "clusters": {"layout": problems.clusters, "noise": 0.01},
    "12 points": {"count": 12, "noise": 0.005},
    "grid (ambiguous)": {"layout": problems.grid},
}
LAYOUTS = ["uniform", "clusters", "doubles", "globular", "packed", "streets", "outline"]


def timed(matcher, a, b):
    start = time.perf_counter()
    answer = matcher(a, b)
    return answer, time.perf_counter() - start


def outcome(problem, result, is_ambiguous=False):
    if is_ambiguous:
        return {"ambiguous": "solved", "reliable": "wrong"}.get(result.verdict, "missed")
    if result.verdict != "reliable":
        return "missed"
    error = problem.error(result.matrix) / problem.noise
    return "solved" if error <= SOLVED else "wrong" if error > WRONG else "missed"


def run_problems(seeds):
    return score_problems(KINDS, seeds)


def score_problems(kinds, seeds):
    print(f"{'problem':30}{'solved':>8}{'wrong':>7}{'median ms':>11}")
    wrong = 0
    for name, kind in kinds.items():
        outcomes, seconds = Counter(), []
        for seed in seeds or range(20):
            problem = make_problem(seed, **kind)
            result, taken = timed(tiepoint.match_points, problem.a, problem.b)
            outcomes[outcome(problem, result, kind.get("layout") is problems.grid)] += 1
            seconds.append(taken)
        solved = f"{outcomes['solved']}/{outcomes.total()}"
        print(f"{name:30}{solved:>8}{outcomes['wrong']:7}{1000 * np.median(seconds):11.1f}")
        wrong += outcomes["wrong"]
    return not wrong


def run_astroalign(seeds):
    """Fifty points under an unmirrored similarity, which is what astroalign is made for."""
    import astroalign

    def by_astroalign(a, b):
        return astroalign.find_transform(a, b)[0].params

    def by_tiepoint(a, b):
        return tiepoint.match_points(a, b).matrix

    seconds = {by_tiepoint: [], by_astroalign: []}
    solved = Counter()
    for seed in seeds or range(20):
        matrix = random_map(np.random.default_rng([seed, 1]))
        problem = make_problem(seed, 50, noise=0.003, matrix=matrix)
        for matcher, times in seconds.items():
            found, taken = timed(matcher, problem.a, problem.b)
            solved[matcher] += found is not None and problem.error(found) <= SOLVED * problem.noise
            times.append(taken)
    for matcher, times in seconds.items():
        name = matcher.__name__.removeprefix("by_")
        print(f"{name:12}{solved[matcher]}/{len(times)} solved, {1000 * np.median(times):.1f} ms")
    ratio = np.median(seconds[by_astroalign]) / np.median(seconds[by_tiepoint])
    print(f"tiepoint is {ratio:.1f} times as fast")
    return ratio >= 10


def run_scaling(seeds):
    print(f"{'points':>10}{'outcome':>9}{'seconds':>9}{'peak MB':>9}")
    seconds = []
    for count in 10 ** np.arange(3, 7):
        problem = make_problem(seeds[0] if seeds else 0, count)
        result, taken = timed(tiepoint.match_points, problem.a, problem.b)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{count:10,}{outcome(problem, result):>9}{taken:9.2f}{peak:9.0f}")
        seconds.append(taken)
    return seconds[-1] <= 15 * seconds[-2] and peak < 2000


def butterfly(rng, count):
    wing = rng.random((count // 2, 2)) * [0.5, 1]
    return np.vstack([wing, wing * [-1, 1] + [1, 0]])


def run_symmetry(seeds):
    """Each set sees part of a mirror-symmetric scene, and clutter of its own."""
    for clutter, noise in ((0.2, 1), (0.1, 7), (0.3, 1), (0.25, 5), (0.45, 1)):
        verdicts = Counter()
        for seed in seeds or range(200):
            rng = np.random.default_rng(seed)
            scene = butterfly(rng, 140)
            a, b = (
                1000 * np.where(rng.random((140, 1)) < clutter, rng.random((140, 2)), scene)
                for _ in "ab"
            )
            b = apply(random_map(rng, 1.3), rng.normal(b, noise))
            verdicts[str(tiepoint.match_points(a, b).verdict)] += 1
        unpaired, spacing = 1 - (1 - clutter) ** 2, 1000 / 140**0.5
        print(f"{unpaired:.0%} outliers, noise of {noise / spacing:.0%}: {dict(verdicts)}")
    return True


def run_reversed(seeds):
    differing = 0
    for name, kind in KINDS.items():
        verdicts = Counter()
        for seed in seeds or range(20):
            problem = make_problem(seed, **kind)
            ways = (problem.a, problem.b), (problem.b, problem.a)
            verdicts[tuple(str(tiepoint.match_points(*sets).verdict) for sets in ways)] += 1
        print(f"{name:30}{dict(verdicts)}")
        differing += sum(count for (there, back), count in verdicts.items() if there != back)
    return not differing


def torn_scene(seed, dimensions, step):
    """300 points a side. Every other scene is bent too. Lengths are in spacings."""
    rng, side = np.random.default_rng([seed, dimensions]), 300 ** (1 / dimensions)
    across, along = (v / np.linalg.norm(v) for v in rng.normal(size=(2, dimensions)))
    waves, cut = rng.normal(0, 4.5 / side, (dimensions, dimensions)), rng.uniform(-1, 1) * side / 4

    def true_map(points):
        is_off = (points @ across > cut)[:, None]
        return points + seed % 2 * 0.2 * np.sin(points @ waves + seed) + is_off * step * along

    scene, at = np.split(rng.uniform(-side / 2, side / 2, (3000, dimensions)), [360])
    at = at[np.abs(at @ across - cut) < 0.5]
    return scene[:300], rng.normal(true_map(scene[60:]), 0.015), at, true_map(at)


def run_tears(seeds):
    """The RMS of true over stated error, within half a spacing of the tear."""
    print(f"{'axes':>4}{'step':>6}{'reliable':>10}{'median':>8}{'worst':>7}")
    for dimensions, step in product((2, 3), (0.1, 0.3, 0.6, 2)):
        ratios, chosen = [], seeds or range(20)
        for seed in chosen:
            a, b, at, truth = torn_scene(seed, dimensions, step)
            if (result := tiepoint.match_points(a, b)).verdict == "reliable":
                errors = (result.transform(at) - truth) / result.predicted_error(at)[:, None]
                ratios.append(rms_length(errors))
        figures = f"{np.median(ratios):8.1f}{max(ratios):7.1f}" if ratios else ""
        print(f"{dimensions:4}{step:6}{f'{len(ratios)}/{len(chosen)}':>10}{figures}")
    return True


def run_unrelated(seeds):
    """Sets of 6 to 40 points, but every twentieth pair of up to 500; half are of equal size."""
    verdicts, seconds = {layout: Counter() for layout in LAYOUTS}, []
    for seed in seeds or range(10_000):
        layout = LAYOUTS[seed % len(LAYOUTS)]
        sizes = np.geomspace(6, 40 if seed // 2 % 20 else 500, 100).astype(int)
        count_a, count_b = np.random.default_rng([seed, 1]).choice(sizes, 2)
        sets = unrelated_sets(
            seed, getattr(problems, layout), count_a, count_b if seed % 2 else count_a
        )
        result, taken = timed(tiepoint.match_points, *sets)
        verdicts[layout][str(result.verdict)] += 1
        seconds.append(taken)
        if result.verdict == "reliable":
            print(f"wrong on seed {seed}: {result.reason}", flush=True)
    total = sum(verdicts.values(), Counter())
    for name, counts in {**verdicts, "all": total}.items():
        print(f"{name:10}{dict(counts)}")
    print(f"median {np.median(seconds):.2f} s, longest {max(seconds):.1f} s")
    return not total["reliable"]


def main():
    runs = {
        "problems": run_problems,
        "astroalign": run_astroalign,
        "scaling": run_scaling,
        "symmetry": run_symmetry,
        "reversed": run_reversed,
        "tears": run_tears,
        "unrelated": run_unrelated,
    }
    return run_chosen(runs, __doc__, make_problem(0))


def run_chosen(runs, usage, warm_up):
    parser = argparse.ArgumentParser(
        description=usage, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run", choices=runs)
    parser.add_argument("--seeds", type=int, nargs=2, metavar=("FIRST", "END"))
    arguments = parser.parse_args()
    tiepoint.match_points(warm_up.a, warm_up.b)
    return 0 if runs[arguments.run](arguments.seeds and range(*arguments.seeds)) else 1


if __name__ == "__main__":
    sys.exit(main())
