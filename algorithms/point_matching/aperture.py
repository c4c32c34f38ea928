"""Points on lines, as in text, brickwork or streets, find partners once the lines meet."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.false_alarms import aperture_evidence
from tiepoint.algorithms.point_matching.cloud import Cloud, as_complex
from tiepoint.algorithms.point_matching.evidence import (
    SIGNIFICANT,
    evidence_for,
    log_maps,
    share_in_rows,
)
from tiepoint.algorithms.point_matching.growth import PointHypothesis

_SAMPLE = 250
_GATE, _SLIDE = 2, 15  # standard deviations of the noise
_TRUST = 0.8
_CHORDS = np.random.default_rng(0).permutation(64).reshape(2, -1)  # pairs of inliers, by rank


def fails_aperture_test(hypothesis: PointHypothesis, a: Cloud, b: Cloud) -> bool:
    """Whether the map would find about as many partners if slid along B's rows."""
    noise = hypothesis.variance**0.5
    if not share_in_rows(b.neighbour_offsets(b.shuffled[:_SAMPLE])):
        return False
    positions = hypothesis.at(a.points[hypothesis.inside])
    positions = positions[:: 1 + len(positions) // _SAMPLE]

    def hits_at(offsets: Floats) -> tuple[Floats, Floats]:
        gaps = b.tree.query(positions + offsets[:, None], distance_upper_bound=_GATE * noise)[0]
        return np.isfinite(gaps).astype(float), np.ones_like(gaps)

    # The search picked this map for its partners, so it pays for all the others here too.
    log_tests = log_maps(len(a), len(b), hypothesis.polynomial.terms)
    return aperture_evidence(hits_at, _SLIDE * noise, _TRUST) - log_tests < SIGNIFICANT


def rests_on_one_line(hypothesis: PointHypothesis, a: Cloud, b: Cloud) -> bool:
    """As in DEGENSAC: whether most inliers lie on one line, and the rest are no more than chance.

    Any map that lays that line on its partner has those inliers, whatever it does elsewhere.
    """
    z = b.z[hypothesis.partners[:: 1 + len(hypothesis.partners) // _SAMPLE]]
    ends = z[_CHORDS * len(z) // _CHORDS.size, None]
    across = np.exp(-1j * np.angle(ends[0] - ends[1]))
    gate = 3 * hypothesis.variance**0.5
    counts = (np.abs(((z - ends[0]) * across).imag) < gate).sum(1)
    best = counts.argmax()
    if counts[best] <= len(z) / 2 + 1:
        return False
    positions = hypothesis.at(a.points[hypothesis.inside])
    off = np.abs(((as_complex(positions) - ends[0, best]) * across[best]).imag) > gate
    rows, partners = hypothesis.inside[off], b.nearest(positions[off], 1)[:, 0]
    squares = squared_lengths(b.points[partners] - positions[off])
    return evidence_for(a, b, rows, partners, squares, hypothesis.polynomial.terms) < SIGNIFICANT
