"""A reference and frames with known maps, for the tests of batches."""

import os
from pathlib import Path

import numpy as np

from tiepoint.algorithms.matrices import affine, apply
from tiepoint.batch.plan import Row

MAIN = Path(__file__).parents[1] / "main.py"
POINTS = np.random.default_rng(0).uniform(0, 500, (80, 2))
NOISE = 0.05


def map_of(frame):
    rng = np.random.default_rng(frame)
    return affine(np.eye(2) + rng.normal(0, 0.1, (2, 2)), rng.normal(0, 20, 2))


def true_points(frame):
    return apply(np.linalg.inv(map_of(frame)), POINTS)


def save_points(path, points, seed):
    rng = np.random.default_rng(seed)
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, rng.permutation(points + rng.normal(0, NOISE, points.shape)), delimiter=",")
    return path


def save_frames(folder, count):
    """The reference's path, and those of the frames."""
    frames = [save_points(folder / f"frame{i}.csv", true_points(i), i) for i in range(count)]
    return save_points(folder / "reference.csv", POINTS, count), frames


def work_or_fail(job):
    """A job for a real worker process, which dies or raises as the job's name says."""
    if job.name == "crash":
        os._exit(1)
    if job.name == "raise":
        raise RuntimeError("a fault")
    return Row(job.path, "reliable", "")
