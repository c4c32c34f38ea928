"""Points on lines, as in text, brickwork or streets, find partners once the lines meet."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.false_alarms import DIRECTIONS, SIGNIFICANT, aperture_evidence
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.evidence import evidence_for, log_maps, share_in_rows
from tiepoint.algorithms.point_matching.growth import PointHypothesis

_SAMPLE = 250
_GATE, _SLIDE = 2, 15  # standard deviations of the noise
_TRUST = 0.8
# Inliers, by rank, through which lines or planes are drawn.
_DRAWS = {d: np.random.default_rng(0).permutation(d * 2 ** (d + 3)).reshape(d, -1) for d in (2, 3)}


def fails_aperture_test(hypothesis: PointHypothesis, a: Cloud, b: Cloud) -> bool:
    """Whether the map would find about as many partners if slid along B's rows."""
    noise = hypothesis.variance**0.5
    if b.dimensions == 3:
        in_rows, directions = b.grain.in_rows, b.grain.along[None]
    else:
        in_rows, directions = share_in_rows(b.neighbour_offsets(b.shuffled[:_SAMPLE])), DIRECTIONS
    if not in_rows:
        return False
    positions = hypothesis.at(a.points[hypothesis.inside])
    # A richer map has more to pay for below, and so needs more witnesses.
    witnesses = _SAMPLE * hypothesis.polynomial.terms // (b.dimensions + 1)
    positions = positions[:: 1 + len(positions) // witnesses]

    def hits_at(offsets: Floats) -> tuple[Floats, Floats]:
        gaps = b.tree.query(positions + offsets[:, None], distance_upper_bound=_GATE * noise)[0]
        return np.isfinite(gaps).astype(float), np.ones_like(gaps)

    # The search picked this map for its partners, so it pays for all the others here too.
    log_tests = log_maps(a, b, hypothesis.polynomial.terms)
    evidence = aperture_evidence(hits_at, _SLIDE * noise, _TRUST, directions=directions)
    return evidence - log_tests < SIGNIFICANT


def rests_on_one_line(hypothesis: PointHypothesis, a: Cloud, b: Cloud) -> bool:
    """As in DEGENSAC: whether most inliers lie on one line, and the rest are no more than chance.

    Any map that lays that line on its partner has those inliers, whatever it does elsewhere. In
    space the same goes for a plane.
    """
    points = b.points[hypothesis.partners[:: 1 + len(hypothesis.partners) // _SAMPLE]]
    draws = _DRAWS[b.dimensions]
    origins, *others = points[draws * len(points) // draws.size]
    sides = np.array(others) - origins
    normals = sides[0, :, ::-1] * [-1, 1] if b.dimensions == 2 else np.cross(*sides)
    levels = (normals * origins).sum(1)
    gates = 3 * np.sqrt(hypothesis.variance * squared_lengths(normals))
    counts = (np.abs(points @ normals.T - levels) < gates).sum(0)
    best = counts.argmax()
    if counts[best] <= len(points) / 2 + b.dimensions - 1:
        return False
    positions = hypothesis.at(a.points[hypothesis.inside])
    off = np.abs(positions @ normals[best] - levels[best]) > gates[best]
    rows, partners = hypothesis.inside[off], b.nearest(positions[off], 1)[:, 0]
    squares = squared_lengths(b.points[partners] - positions[off])
    return evidence_for(a, b, rows, partners, squares, hypothesis.polynomial.terms) < SIGNIFICANT
