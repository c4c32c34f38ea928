"""Redraw the results of the two papers into docs/images, and print the figures behind them.

python benchmarks/papers.py [FOLDER]
"""

import sys
from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import tiepoint
from tiepoint import algorithms
from tiepoint.algorithms.leverage_sort import pair_by_rank
from tiepoint.resources.simulations import (
    affine_tracks,
    depth_explained,
    neighbours_kept,
    noisy_tori,
    shuffled_model,
)

RANK, SIGMA = 2, 0.5
SEEDS = range(5)
FIXED_SIDE = 128
SIDES = (32, 64, 128, 256, 512)
NOISE_LEVELS = (0, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3)  # in point spacings
POINTS = 200
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def mle(model):
    found = algorithms.permutation_mle(model.a, model.y)
    return model.a[found.rows] @ found.coefficients


def low_rank_rate(n, m):
    return SIGMA**2 * RANK * (1 / n + 1 / m)


def mle_rate(n, m):
    return SIGMA**2 * (RANK / n + min(np.log(n), m) / m)


ESTIMATORS = {
    "Permutation MLE": (mle, mle_rate),
    "Thresholding": (lambda model: algorithms.svt(model.y, SIGMA), low_rank_rate),
    "Square-root LASSO": (lambda model: algorithms.sqrt_lasso(model.y), low_rank_rate),
}


def mean_error(estimate, n, m):
    models = (shuffled_model(n, RANK, m, SIGMA, seed) for seed in SEEDS)
    return np.mean([np.square(estimate(model) - model.truth).mean() for model in models])


def draw_rates():
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
    sweeps = {
        f"rows n (m = {FIXED_SIDE})": [(side, FIXED_SIDE) for side in SIDES],
        f"columns m (n = {FIXED_SIDE})": [(FIXED_SIDE, side) for side in SIDES],
    }
    for panel, (swept, shapes) in zip(panels, sweeps.items(), strict=True):
        for colour, (name, (estimate, rate)) in zip(COLOURS, ESTIMATORS.items(), strict=False):
            errors = np.array([mean_error(estimate, *shape) for shape in shapes])
            panel.loglog(SIDES, errors, "o-", color=colour, label=name)
            print(
                f"{name}, error / rate by {swept}:", (errors / [rate(*s) for s in shapes]).round(2)
            )
        for rate, style, name in (
            (mle_rate, ":", "σ²(r/n + min(log n, m)/m)"),
            (low_rank_rate, "--", "σ²r(1/n + 1/m)"),
        ):
            panel.plot(SIDES, [rate(*shape) for shape in shapes], style, color="0.3", label=name)
        panel.set_xticks(SIDES, SIDES)
        panel.set_xticks([], minor=True)
        panel.set_xlabel(swept)
    panels[0].set_ylabel("mean squared error")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def sorted_scores(a, y):
    """LevSort's pairing without its checks, which would refuse every noisy case."""
    return pair_by_rank(algorithms.leverage_scores(a), algorithms.leverage_scores(y))


def local_levsort(a, y):
    pairs = tiepoint.match_points(a, y, method="clustering").pairs
    rows = np.full(len(y), -1)
    rows[pairs[:, 1]] = pairs[:, 0]
    return rows


PAIRINGS = {
    "LevSort": sorted_scores,
    "Local LevSort (clustering variant)": local_levsort,
    "Permutation MLE": lambda a, y: algorithms.permutation_mle(a, y).rows,
    "Clustering MLE": lambda a, y: algorithms.clustering_mle(a, y).rows,
}


def share_right(pair, noise, seed):
    rng = np.random.default_rng(seed)
    a = rng.uniform(-0.5, 0.5, (POINTS, 2)) * np.sqrt(POINTS)
    rows = rng.permutation(POINTS)
    return np.mean(pair(a, rng.normal(a[rows] @ [[0.9, -0.6], [0.3, 0.9]], noise)) == rows)


def draw_breakdown():
    figure, panel = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
    print("Noise in point spacings:", NOISE_LEVELS)
    for colour, marker, (name, pair) in zip(COLOURS, "os^x", PAIRINGS.items(), strict=True):
        shares = [np.mean([share_right(pair, noise, s) for s in SEEDS]) for noise in NOISE_LEVELS]
        panel.plot(NOISE_LEVELS, shares, marker=marker, color=colour, label=name, fillstyle="none")
        print(f"{name}, share of rows right:", np.round(shares, 2))
    panel.set_xscale("symlog", linthresh=NOISE_LEVELS[1])
    panel.set(xlabel="noise, in point spacings", ylabel="share of rows paired rightly")
    panel.legend(frameon=False)
    return figure


EMBEDDINGS = {
    "Joint PCA": algorithms.joint_pca,
    "Joint kernel PCA": algorithms.joint_kernel_pca,
    "Duo-landmark": algorithms.duo_landmark,
}


def draw_torus():
    figure, panels = plt.subplots(
        1, 4, figsize=(10, 2.6), layout="constrained", subplot_kw={"projection": "3d"}
    )
    trials = [noisy_tori(seed) for seed in SEEDS]
    truths = [truth for _, _, truth in trials]
    shown = {"The true points of Y": truths[0]}
    for name, embed in EMBEDDINGS.items():
        found = [embed(x, y) for x, y, _ in trials]
        places = [embedding.y for embedding in found]
        kept = np.mean(list(map(neighbours_kept, places, truths)))
        depth = np.mean(list(map(depth_explained, places, truths)))
        separation = np.mean([embedding.separation for embedding in found])
        print(f"{name}: neighbours {kept:.3f}, R² of z {depth:.3f}, separation {separation:.2f}")
        shown[name] = places[0]
    angles = np.arctan2(truths[0][:, 1], truths[0][:, 0])
    for panel, (name, places) in zip(panels, shown.items(), strict=True):
        panel.scatter(*places.T, c=angles, cmap="hsv", s=7, depthshade=False, lw=0)
        panel.set_title(name)
        panel.set_axis_off()
        panel.set_aspect("equal")
        panel.set_box_aspect(panel.get_box_aspect(), zoom=1.3)
        panel.view_init(elev=60)
    return figure


def print_tracks():
    for frames in (2, 3, 5, 8, 20):
        truth = affine_tracks(POINTS, frames)
        found = algorithms.denoise(np.random.default_rng(1).normal(truth, 0.3))
        left = np.sqrt(np.square(found.table - truth).mean())
        print(f"Tracks, {frames} frames, 0.3 px of noise: found {found.sigma:.2f}, left {left:.2f}")


def save_small(figure, path):
    """A palette of 64 colours takes a third of the bytes."""
    drawn = BytesIO()
    figure.savefig(drawn, dpi=90)
    palette = Image.open(drawn).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE)
    palette.save(path, optimize=True)


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images"
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in (("rates", draw_rates), ("breakdown", draw_breakdown), ("torus", draw_torus)):
        save_small(draw(), folder / f"estimators-{name}.png")
    print_tracks()


if __name__ == "__main__":
    main()
