"""A result that was found between crops or resampled copies, as one between the inputs."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.elastic.transform import Elastic, InverseElastic
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import IDENTITY, Composed, Projective, Transform


def reframed(result: Result, to_a: Projective, to_b: Transform) -> Result:
    """`to_a` only scales and shifts. A scene with depth needs a flat `to_b`."""
    depth, scale = result.epipolar, to_b.flat.scale_at(np.zeros(2))
    if depth:
        lines = to_b.flat.inverse.matrix.T @ depth.fundamental @ to_a.inverse.matrix
        plane = to_a.inverse.then(depth.plane).then(to_b).flat
        depth = EpipolarGeometry(lines / np.linalg.norm(lines), plane)
    if (strays := result.strays) is not None:
        strays = np.hstack([to_a(strays[:, :2]), to_b(strays[:, 2:])])
    return replace(
        result,
        points_a=to_a(result.points_a),
        points_b=to_b(result.points_b),
        transform=result.transform and _between(result.transform, to_a, to_b),
        epipolar=depth,
        hidden_bend=result.hidden_bend * scale,
        strays=strays,
        rivals=tuple(reframed(rival, to_a, to_b) for rival in result.rivals),
    )


def with_prior(result: Result, prior: Transform) -> Result:
    rivals = tuple(with_prior(rival, prior) for rival in result.rivals)
    return replace(result, prior=prior, rivals=rivals) if result.transform else result


def is_swapped(result: Result) -> bool:
    """Whether its correction comes after its prior, as it does once A and B have been swapped."""
    whole = result.transform
    if result.prior and isinstance(whole, Composed):
        return whole.second.flat != result.prior.flat
    return bool(result.prior) and isinstance(whole, InverseElastic)


def without_prior(result: Result) -> Result:
    """The match between A and B as the prior draws it in A's frame, which its model describes.

    Not for a result that `is_swapped`.
    """
    prior, whole = result.prior, result.transform
    if prior is None or whole is None:
        return result
    rest = reframed(replace(result, prior=None, rivals=()), IDENTITY, prior.inverse)
    rest = replace(rest, rivals=tuple(map(without_prior, result.rivals)))
    if isinstance(whole, Composed) and whole.second.flat == prior.flat:
        return replace(rest, transform=whole.first)
    return rest


def _between(transform: Transform, to_a: Projective, to_b: Transform) -> Transform:
    """An elastic map stays one wherever it can, as refits and exports know its parts."""
    if not isinstance(transform, Elastic):
        return to_a.inverse.then(transform).then(to_b)
    if isinstance(to_b, Projective) and to_b.is_affine:
        return transform.reframed(to_a, to_b)
    return transform.reframed(to_a, IDENTITY).then(to_b)
