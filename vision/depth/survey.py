"""Pairs that are spread with no geometry in mind, and so can put epipolar geometry to the test."""

from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Mask, first_of_each
from tiepoint.algorithms.epipolar.fitting import find_geometry
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.epipolar.judging import judge_epipolar
from tiepoint.algorithms.epipolar.planes import plane_distances
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.depth.findings import Findings
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.lookalikes import PERIOD, is_a_period_off
from tiepoint.vision.depth.patch_search import PatchScale
from tiepoint.vision.depth.propagation import Propagation
from tiepoint.vision.depth.seeds import on_one_plane
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.patches.corners import find_corners

_SIDE, _CORNERS = 400, 600  # the side is that of the images as the patches see them
_CLOSE_SIDE, _CLOSE_CORNERS = 640, 2500
_SEARCH = 4
_WAVES = (40,) * 8
_APART = 4  # patch pixels; closer pairs are one witness
_FEWEST = 20  # pairs
_SAMPLES = 300  # enough if most pairs are true, as propagated ones are
_FOLDED = 0.13  # share of the pairs
_PLANES = 6
_SWAY = 0.1  # share of the pairs off the plane that could have led the geometry astray
_CLEAR = 15  # patch pixels


class Survey:
    def __init__(self, pair: ImagePair, seeds: LocalMaps) -> None:
        self._pair, self._scale = pair, PatchScale.of(pair, seeds, _SIDE)
        self._tolerance = self._scale.tolerance
        self._corners = find_corners(pair.a, pair.a.corners(), _CORNERS)
        self._propagation = self._afresh()
        self._repeats = False
        self.findings: Findings | None = None
        """None while the pairs are too few for a geometry."""
        self.is_folded = False
        """Whether parts of A compete for the same places in B, as where a scene repeats."""
        self.add(seeds)

    def add(self, seeds: LocalMaps) -> None:
        seeds = self.unexplored(seeds) if self._propagation.is_settled else seeds
        self._propagation.include(seeds.a[first_of_each(seeds.a.round() @ [1, 1j])])
        self._propagation.spread(seeds, _WAVES)
        self.is_folded = not self._propagation.is_settled and self._propagation.folding > _FOLDED
        pairs = self._propagation.pairs
        pairs = pairs.take(first_of_each(pairs.a // (_APART * self._scale.in_a) @ [1, 1j]))
        self.findings = self._judged(pairs)
        if self.findings:
            fit = self.findings.fit
            if (suspects := self._may_be_repeats(pairs, fit.geometry.plane)).any():
                stands = suspects[fit.inliers].sum() < _SWAY * fit.off_plane.sum()
                self.findings = self._judged(
                    pairs.take(~suspects), fit.geometry if stands else None
                )

    def unexplored(self, seeds: LocalMaps) -> LocalMaps:
        """The seeds in places that have no pair yet in either image, and are not a period off."""
        pairs = self.findings.pairs if self.findings else self._propagation.pairs
        in_a = nearest(pairs.a, seeds.a, 1)[0] / self._scale.in_a
        in_b = nearest(pairs.b, seeds.b, 1)[0] / self._scale.in_b
        seeds = seeds.take((np.minimum(in_a, in_b) > _CLEAR).all(1))
        if not self.findings:
            return seeds
        return seeds.take(~self._may_be_repeats(seeds, self.findings.fit.geometry.plane))

    def look_closer(self, known: LocalMaps, seeds: LocalMaps) -> None:
        """Start again with more and smaller patches, for small surfaces such as leaves."""
        self._scale = PatchScale.of(self._pair, known, _CLOSE_SIDE)
        self._corners = find_corners(self._pair.a, self._pair.a.corners(), _CLOSE_CORNERS)
        self._propagation = self._afresh()
        self.add(known.joined(seeds))

    def unfold(self, seeds: LocalMaps) -> None:
        """Start again from the one plane of seeds that spreads best when it has no competitor.

        On a façade each row of windows matches at every period, and first come is first served.
        """
        trials: list[Propagation] = []
        rest = seeds
        while len(trials) < _PLANES and (on := on_one_plane(rest, 2 * self._scale.in_b)).sum() > 4:
            trials.append(self._afresh())
            trials[-1].spread(rest.take(on), _WAVES)
            rest = rest.take(~on)
        if trials:
            self._propagation = max(trials, key=lambda each: each.score)
            self._propagation.settle()
            self.findings, self._repeats = None, True
            self.add(seeds)

    def _afresh(self) -> Propagation:
        return Propagation(self._pair, self._corners, self._scale, _SEARCH)

    def _may_be_repeats(self, pairs: LocalMaps, plane: Projective) -> Mask:
        """Where a scene is known to repeat, only relief that stays near its plane is believed."""
        is_far = plane_distances(plane, pairs.a, pairs.b) > PERIOD * self._tolerance
        return (is_far & self._repeats) | is_a_period_off(self._pair, pairs, plane, self._scale)

    def _judged(
        self, pairs: LocalMaps, geometry: EpipolarGeometry | None = None
    ) -> Findings | None:
        if len(pairs) >= _FEWEST:
            with suppress(FitError):
                geometry = geometry or find_geometry(pairs.a, pairs.b, self._tolerance, _SAMPLES)
                fit = judge_epipolar(pairs.a, pairs.b, self._tolerance, geometry)
                is_paired = self._propagation.is_paired[: len(self._corners)]
                is_shown = self._pair.b.shows(geometry.plane(self._corners))
                return Findings(pairs, fit, self._scale, self._corners, is_paired, is_shown)
        return None
