"""Exact positions for rough clicks. Only the pixels around a click are read."""

import math
from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.image import Plane
from tiepoint.vision.patches.correlation import correlate, gradients, is_corner, peaks
from tiepoint.vision.patches.guided_matching import common_axes
from tiepoint.vision.patches.refinement import align
from tiepoint.vision.patches.sampling import sample_plane
from tiepoint.vision.spots.detection import Spots, detect_spots
from tiepoint.vision.spots.full_size import centred
from tiepoint.vision.working_image import WorkingImage

_RADIUS = 14  # of a patch, in its own pixels
_SEARCH = 12
_SCREENFUL = 800  # a map is as rough as clicks on an image shown this many pixels wide
_SAME_TONES = 0.7  # the correlation that shows the same thing in the same kind of image
_SAME_EDGES = 0.4  # and in the directions of edges, which chance matches less easily
_HOMING = 0.1  # share of its score that a likeness loses at the rim, so that the nearest one wins
_SHARP = 0.3  # expected error, in patch pixels, up to which aligning the tones helps
_MOST_STRETCH = 100
_SPOT_RADIUS = 32
_RING = 3.2 * np.exp(2j * np.pi * np.arange(20) / 20)  # around a spot, in units of its size
_ISOLATED = 0.6  # a spot's height over the high part of its ring, as a share of that over the low


def snap_partner(a: Plane, b: Plane, transform: Transform, at_a: ArrayLike) -> Floats | None:
    """The place in B that looks like `at_a` in A, near where the map puts it; None if unsure."""
    at = np.asarray(at_a, float).reshape(1, 2)
    with np.errstate(all="ignore"):
        guess, linear = transform(at), transform.jacobian(at)
    if not (np.isfinite(linear).all() and _holds(a, at) and _holds(b, guess)):
        return None
    if not np.linalg.cond(linear[0]) < _MOST_STRETCH:
        return None
    axes = common_axes(linear)
    widest = max(b.size) / _SCREENFUL / np.linalg.norm(linear @ axes, axis=1).min()
    zooms = np.geomspace(max(1, widest), 1, 1 + math.ceil(math.log(max(1, widest), 3)))
    for index, zoom in enumerate([*zooms, 2 * zooms[0]]):
        template = sample_plane(a, at, zoom * axes, _RADIUS)
        offset = _search(template, sample_plane(b, guess, zoom * linear @ axes, _RADIUS + _SEARCH))
        if offset is not None:
            found = guess + zoom * linear @ axes @ offset
            for finer in zooms[index:]:
                found = _polished(a, b, at, found, finer * axes, linear)
            return found[0] if _holds(b, found) else None
    return None


def _holds(plane: Plane, points: Floats) -> bool:
    return bool(((points >= -0.5) & (points <= np.array(plane.size) - 0.5)).all())


def _search(template: Floats, window: Floats) -> Floats | None:
    """The template's offset from the window's centre, by its tones or else by its edges."""
    template, window = _detail(template), _detail(window)
    if not is_corner(template)[0]:
        return None
    span = np.linspace(-1, 1, 2 * _SEARCH + 1)
    homing = 1 - _HOMING * (span**2 + span[:, None] ** 2)
    tones = np.abs(correlate(template, window))
    edges = correlate(_edge_directions(template), _edge_directions(window)).mean(0, keepdims=True)
    for scores, enough in ((tones, _SAME_TONES), (edges, _SAME_EDGES)):
        offsets, heights, _ = peaks(scores * homing)
        if heights[0] >= enough:
            return np.asarray(offsets[0])
    return None


def _detail(patches: Floats) -> Floats:
    fine, coarse = (cv2.GaussianBlur(patches[0], (0, 0), blur) for blur in (0.8, 6))
    return np.asarray(fine - coarse)[None]


def _edge_directions(patches: Floats) -> Floats:
    """2×h×w: each gradient with its angle doubled, so that its sign drops out."""
    across, down = gradients(patches)[0]
    energy = across**2 + down**2
    doubled = np.stack([across**2 - down**2, 2 * across * down])
    return np.asarray(doubled / (energy + energy.mean() / 4 + 1e-12))


def _polished(a: Plane, b: Plane, at: Floats, near: Floats, axes: Floats, linear: Floats) -> Floats:
    cut = partial(sample_plane, b, axes=linear @ axes, radius=_RADIUS)
    moved, doubt = align(sample_plane(a, at, axes, _RADIUS), cut, near, linear @ axes)
    return moved if doubt[0] < _SHARP else near


def snap_to_spot(plane: Plane, at: ArrayLike, radius: float) -> Floats | None:
    """The centre of the clearest lone spot, bright or dark, within `radius` of `at`, if any."""
    click = np.asarray(at, float).reshape(1, 2)
    if not _holds(plane, click):
        return None
    step = max(1.0, 3 * radius / _SPOT_RADIUS)
    patch = sample_plane(plane, click.round(), step * np.eye(2)[None], _SPOT_RADIUS)[0]
    to_full = affine(step * np.eye(2), click[0].round() - step * _SPOT_RADIUS)
    around = WorkingImage(patch, np.ones(patch.shape, bool), to_full)
    best, centre = 0.0, None
    for polarity in (1, -1):
        spots = detect_spots(around, polarity)
        distances = np.linalg.norm(spots.points - click, axis=1) / radius
        isolated = _is_isolated(around, spots, polarity)
        appeal = np.where(isolated & (distances <= 1), spots.strength * (1 - distances / 2), 0)
        if len(spots) and appeal.max() > best:
            best, centre = (
                appeal.max(),
                centred(plane, spots.take(np.array([appeal.argmax()])), polarity)[0],
            )
    return centre


def _is_isolated(image: WorkingImage, spots: Spots, polarity: int) -> Mask:
    """Whether each spot stands clear of an even ground, as a corner or a bump in grain does not."""
    centres = apply(np.linalg.inv(image.to_full), spots.points) @ [1, 1j]
    places = centres[:, None] + spots.sizes[:, None] / image.step * np.append(0, _RING)
    x, y = np.round([places.real, places.imag]).clip(0, len(image.grey) - 1).astype(int)
    tones = polarity * image.grey[y, x]
    ring = np.sort(tones[:, 1:])
    return np.asarray(tones[:, 0] - ring[:, -4] > _ISOLATED * (tones[:, 0] - ring[:, 0]))
