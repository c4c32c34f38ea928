"""Stacks whose drift is known."""

import numpy as np
from scipy import ndimage

from tiepoint.algorithms.matrices import affine, apply


def texture(side, rng):
    return sum(s * ndimage.gaussian_filter(rng.normal(size=(side, side)), s) for s in (1.2, 3, 8))


def cells(side, rng):
    def spots(count, size):
        seeds = np.zeros((side, side))
        seeds[tuple(rng.integers(0, side, (2, count)))] = rng.uniform(0.3, 1, count)
        return size**2 * ndimage.gaussian_filter(seeds, size)

    return spots(side**2 // 2500, 6) + spots(side**2 // 1200, 2)


SCENES = {"texture": texture, "cells": cells}


def drifting_stack(draw, side, count, *, noise=0.02, pace=1.5, turn=0.2, seed=0):
    """16-bit frames of a bleaching scene, and each one's matrix from the first.

    It walks by `pace` pixels and `turn` degrees a frame. `noise` is a share of its range.
    """
    rng, margin = np.random.default_rng(seed), side // 4
    scene = draw(side + 2 * margin, rng)
    spline = ndimage.spline_filter((scene - scene.min()) / np.ptp(scene), mode="mirror")
    walk = rng.normal(0, (pace, pace, np.radians(turn)), (count, 3)).cumsum(0)
    centre, at = np.full(2, side / 2), np.indices((side, side)).T.astype(float)
    frames, matrices = [], []
    for number, (x, y, angle) in enumerate(walk - walk[0]):
        linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrices.append(affine(linear, centre - linear @ centre + (x, y)))
        places = np.moveaxis(apply(np.linalg.inv(matrices[-1]), at)[..., ::-1], 2, 0) + margin
        seen = ndimage.map_coordinates(spline, places, mode="mirror", prefilter=False)
        frames.append(10_000 * (1 + seen * 0.99**number + rng.normal(0, noise, seen.shape)))
    return np.clip(frames, 0, 65535).astype(np.uint16), matrices


def drift_error(found, truth, side):
    """The RMS distance in pixels, over all frames and all over them."""
    at = np.mgrid[0.1:1:0.2, 0.1:1:0.2].reshape(2, -1).T * side
    gaps = [apply(a, at) - apply(b, at) for a, b in zip(found, truth, strict=True)]
    return float(np.sqrt(np.square(gaps).sum(2).mean()))
