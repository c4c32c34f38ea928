"""Pairs that are spread with no geometry in mind, and so can put epipolar geometry to the test."""

from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Mask, first_of_each, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.epipolar.fitting import find_geometry
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.epipolar.judging import EpipolarFit, judge_epipolar
from tiepoint.algorithms.epipolar.planes import shared_lengths
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.patch_search import ALIKE, PatchScale, is_a_period_off, look_for
from tiepoint.vision.depth.propagation import Propagation
from tiepoint.vision.depth.seeds import on_one_plane
from tiepoint.vision.image_pair import ImagePair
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
_PERIOD = 60  # tolerances
_SWAY = 0.1  # share of the pairs off the plane that could have led the geometry astray
_CLEAR = 15  # patch pixels
_AROUND = 5  # corners
_ON_LINES = 0.45  # share of the pairs off the plane
_LEAST_RELIEF = 12  # pairs
_FEW, _FAR = 0.03, 8  # share of the pairs that must lie so many tolerances off the plane
_PROOF = 20.0  # evidence; well above a bare list's, as neighbours share their errors
_ONE_LAYER = 0.93  # share of the pairs off the plane


class Survey:
    def __init__(self, pair: ImagePair, seeds: LocalMaps) -> None:
        self._pair, self._scale = pair, PatchScale.of(pair, seeds, _SIDE)
        self._corners = find_corners(pair.a, pair.a.corners(), _CORNERS)
        self._propagation = self._afresh()
        self._is_settled = self._repeats = self.is_folded = False
        self.tolerance = self._scale.tolerance
        self.pairs = self._propagation.pairs
        self.fit: EpipolarFit | None = None
        self.add(seeds)

    def clear(self, seeds: LocalMaps) -> LocalMaps:
        """The seeds in places that have no pair yet in either image, and are not a period off."""
        if self.fit:
            seeds = seeds.take(~self._may_be_repeats(seeds, self.fit.geometry.plane))
        in_a, in_b = nearest_rows(self.pairs.a, seeds.a)[0], nearest_rows(self.pairs.b, seeds.b)[0]
        return seeds.take(np.minimum(in_a / self._scale.in_a, in_b / self._scale.in_b) > _CLEAR)

    def add(self, seeds: LocalMaps) -> None:
        seeds = self.clear(seeds) if self._is_settled else seeds
        self._propagation.include(seeds.a[first_of_each(seeds.a.round() @ [1, 1j])])
        self._propagation.spread(seeds, _WAVES)
        pairs = self._propagation.pairs
        self.is_folded = not self._is_settled and self._propagation.folding > _FOLDED
        self._judge(pairs.take(first_of_each(pairs.a // (_APART * self._scale.in_a) @ [1, 1j])))
        if self.fit:
            suspects = self._may_be_repeats(self.pairs, self.fit.geometry.plane)
            if suspects.any():
                stands = suspects[self.fit.inliers].sum() < _SWAY * self.fit.off_plane.sum()
                self._judge(self.pairs.take(~suspects), self.fit.geometry if stands else None)

    def _may_be_repeats(self, pairs: LocalMaps, plane: Projective) -> Mask:
        """Where a scene is known to repeat, only relief that stays near its plane is believed."""
        off = shared_lengths(plane, pairs.a, pairs.b - plane(pairs.a)) / self.tolerance
        is_far = (off > _PERIOD) & self._repeats
        return np.asarray(is_far | is_a_period_off(self._pair, pairs, plane, self._scale))

    def rest_of_plane(self) -> LocalMaps:
        """Pairs where the main plane goes on, beyond whatever stopped its spread."""
        assert self.fit
        plane = self.fit.geometry.plane
        at = self._corners[~self._propagation.is_paired[: len(self._corners)]]
        at = at[plane.is_valid(at) & self._pair.b.shows(plane(at))]
        guesses = LocalMaps(at, plane(at), plane.jacobian(at))
        found, zncc = look_for(self._pair, guesses, self._scale.step, _SEARCH)
        return LocalMaps(at, found, guesses.linear).take(zncc > ALIKE)

    def look_closer(self, seeds: LocalMaps) -> None:
        """Start again with more and smaller patches, for small surfaces such as leaves."""
        self._scale = PatchScale.of(self._pair, self.pairs, _CLOSE_SIDE)
        self._corners = find_corners(self._pair.a, self._pair.a.corners(), _CLOSE_CORNERS)
        self._propagation, self._is_settled = self._afresh(), False
        self.add(self.pairs.joined(seeds))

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
            self.pairs, self.fit = self._propagation.pairs, None
            self._is_settled = self._repeats = True
            self.add(seeds)

    def _afresh(self) -> Propagation:
        return Propagation(self._pair, self._corners, self._scale, _SEARCH)

    def _judge(self, pairs: LocalMaps, geometry: EpipolarGeometry | None = None) -> None:
        self.pairs, self.fit = pairs, None
        if len(self.pairs) >= _FEWEST:
            with suppress(FitError):
                geometry = geometry or find_geometry(pairs.a, pairs.b, self.tolerance, _SAMPLES)
                self.fit = judge_epipolar(pairs.a, pairs.b, self.tolerance, geometry)

    @property
    def coverage(self) -> float:
        """The share of A's corners that have a partner."""
        return float(self._propagation.is_paired[: len(self._corners)].mean())

    @property
    def gap(self) -> float:
        """The share of the stronger corners in the overlap that lie far from any pair."""
        assert self.fit
        strong = self._corners[: len(self._corners) // 3]
        shown = self._pair.b.shows(self.fit.geometry.plane(strong))
        if shown.sum() < _AROUND:
            return 1
        near = nearest_rows(strong[shown], strong[shown], _AROUND)[1]
        return float(1 - self._propagation.is_paired[: len(strong)][shown][near].any(1).mean())

    @property
    def shows_depth(self) -> bool:
        """Whether a good part of the pairs is off the main plane, and along the lines."""
        if not (fit := self.fit) or min(fit.evidence, fit.depth_evidence) < _PROOF:
            return False
        needed = max(_LEAST_RELIEF, _ON_LINES * fit.off_plane.sum())
        return bool(self.relief > _FAR and (fit.inliers & fit.off_plane).sum() >= needed)

    @property
    def pixel_in_b(self) -> float:
        return self._scale.in_b

    @property
    def relief(self) -> float:
        """How far the farthest few pairs are from the main plane, in tolerances."""
        assert self.fit
        a, b, plane = self.fit.a, self.fit.b, self.fit.geometry.plane
        lengths = shared_lengths(plane, a, b - plane(a)) * (self.fit.inliers & self.fit.off_plane)
        return float(np.quantile(lengths, 1 - _FEW)) / self.tolerance

    @property
    def is_one_thing_moved(self) -> bool:
        """Whether all that is off the plane has slid over it as one, which depth would mimic."""
        assert self.fit
        off = self.pairs.take(self.fit.inliers & self.fit.off_plane)
        back, kept = self.fit.geometry.plane.inverse(off.b), np.ones(len(off), bool)
        for _ in range(3):
            misses = squared_lengths(
                apply(fit(Model.SIMILARITY, off.a[kept], back[kept]), off.a) - back
            )
            kept = misses <= np.quantile(misses, _ONE_LAYER)
        return bool(misses[kept].max() < self._scale.in_a**2)
