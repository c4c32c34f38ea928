"""When to look for depth, and how hard."""

import numpy as np

from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.vision.depth.blur import is_motion_blur
from tiepoint.vision.depth.dense import densified
from tiepoint.vision.depth.findings import Findings
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.lookalikes import are_distinct, is_relief_of_lookalikes
from tiepoint.vision.depth.seeds import (
    on_one_plane,
    seeds_among,
    seeds_on,
    seeds_on_lines,
    with_frames,
)
from tiepoint.vision.depth.sliding import is_one_thing_moved
from tiepoint.vision.depth.smoothness import is_bent, is_smooth
from tiepoint.vision.depth.survey import Survey
from tiepoint.vision.features.route import CLOSE, COARSE, FINE, TILTED, FeatureRoute
from tiepoint.vision.features.views import Views
from tiepoint.vision.hypothesis import Hypothesis, Witnesses
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.patches.corners import slope_along
from tiepoint.vision.patches.second_look import SecondLook

_GLANCE, _MATCHES = 150, 800  # of the most distinctive
_DISTINCT = 0.7  # ratio
_FEWEST_SEEDS = 8
_ON_PLANE = 1.5  # coarse pixels
_OFF_PLANE = 0.25  # share of the seeds
_EXPLAINED = 0.85  # share of a plane's witnesses
_AROUND, _GATHERED = 4, 0.02  # witnesses side by side, and the share of all that are in such groups
_RIGID = 0.6  # share of the pairs on their lines
_DEEP = 30  # tolerances
_MOIRE = 4  # periods of a halftone's screen, by which patches may slide with its moiré
_ON_LINES, _NEAR_LINES = 2, 4  # tolerances
_FAINT = 0.25  # share of the pairs
_DENSE = 400  # pairs
_AMPLE_EVIDENCE, _AMPLE_PAIRS = 40, 100


class DepthRoute:
    """Keeps one survey, to which each stage's matches and planes add their seeds."""

    def __init__(self, pair: ImagePair, features: FeatureRoute) -> None:
        self._pair, self._features, options = pair, features, pair.options
        self._survey: Survey | None = None
        self._glanced: set[Views] = set()
        self._used: set[Views] = set()
        self._insists = options.model == Model.EPIPOLAR
        self._is_ruled_out = not self._insists and (
            options.model == Model.ELASTIC or options.method not in (Method.AUTO, Method.FEATURES)
        )

    def among_features(self) -> Hypothesis | None:
        """The scene's depth, if the latest tentative matches follow no one plane."""
        views = self._features.latest
        if self._is_ruled_out or views is None or views in self._glanced | self._used:
            return None
        self._glanced.add(views)
        matches = self._features.tentative(views, _GLANCE)
        if (matches.ratio < _DISTINCT).sum() > _GLANCE / 2 and self._is_flat(with_frames(matches)):
            return None  # so many sure matches need no sifting
        seeds = seeds_among(matches, self._pair)
        is_hopeless = len(seeds) < _FEWEST_SEEDS or self._is_flat(seeds)
        return None if is_hopeless else self._search(self._seeds(views))

    def _is_flat(self, seeds: LocalMaps) -> bool:
        off = ~on_one_plane(seeds, _ON_PLANE * self._pair.b.step_for(COARSE.side))
        return bool(off.sum() <= _OFF_PLANE * (len(seeds) - 4))  # any four lie on one

    def beside(self, plane: Hypothesis) -> Hypothesis | None:
        """The scene's depth, if a verified plane leaves something unexplained."""
        if self._is_ruled_out or not plane.witnesses:
            return None
        # Where even its inliers look unlike, as across sensors, its outliers say nothing of depth.
        is_telling = self._survey or plane.has_like_tones
        if not self._insists and (_explains_all(plane.seen) or not is_telling):
            return None
        seeds, views = seeds_on(plane), self._features.latest or COARSE
        return self._search(seeds if views in self._used else seeds.joined(self._seeds(views)))

    def _search(self, seeds: LocalMaps) -> Hypothesis | None:
        if not len(seeds):
            return None
        survey = self._surveyed(seeds)
        if not (found := survey.findings):
            return None
        if not found.shows_depth:
            # Where pairs lie all over, more seeds have nothing to add.
            self._is_ruled_out = not (self._insists or found.has_gaps)
            return None
        if self._is_mimicked(found):
            self._is_ruled_out = True
            return None
        if CLOSE in self._used:  # only now, as these seeds are picked for suiting the geometry
            survey.add(self._on_lines(found, _NEAR_LINES))
            if not ((found := survey.findings) and found.shows_depth):
                return None
        fit = densified(self._pair, found, survey.unexplored(self._on_lines(found, _ON_LINES)))
        if not self._insists and is_one_thing_moved(fit, found.scale.in_a):
            return None  # more seeds may yet find other things
        if self._would_a_map_do(found, fit) or self._is_piecemeal(found, fit):
            self._is_ruled_out = True
            return None
        return Hypothesis(
            "features",
            fit.geometry.plane.matrix,
            np.hstack([fit.a, fit.b]),
            evidence=fit.proof,
            is_verified=True,
            tolerance=2 * fit.tolerance,
            depth=fit,
        )

    def _is_mimicked(self, found: Findings) -> bool:
        fit, pairs = found.fit, found.pairs
        off = pairs.a[fit.in_relief], pairs.b[fit.in_relief], pairs.linear[fit.in_relief]
        return (
            not are_distinct(self._pair.b, fit.b[fit.inliers])
            or is_relief_of_lookalikes(self._pair.b, found)
            or is_motion_blur(self._pair, fit, found.scale.in_b)
            or found.relief * fit.tolerance < _MOIRE * self._pair.screen
            or SecondLook(self._pair, fit.geometry.plane, *off, found.scale.step).flat_shows_through
            or (not self._insists and is_bent(fit))
        )

    def _is_piecemeal(self, found: Findings, dense: EpipolarFit) -> bool:
        """Whether few pairs spread, on pieces that recur, like the common words of two texts."""
        side = float(np.sqrt(self._pair.b.size.prod())) / found.scale.in_b
        return len(dense.b) < _DENSE and not are_distinct(self._pair.b, dense.b, side)

    def _would_a_map_do(self, found: Findings, dense: EpipolarFit) -> bool:
        """Across a gap in deep relief, a map would be a guess."""
        is_deep = found.relief > _DEEP
        if self._insists or (is_deep and found.has_gaps):
            return False
        # Pairs slide where little changes along their lines, which would pass for steps.
        along = dense.geometry.lines(dense.a)[:, 1::-1] * [1, -1]
        slopes = slope_along(self._pair.b, dense.b, 2 * found.scale.in_b, along)
        return is_smooth(dense.take(slopes >= np.quantile(slopes, _FAINT)), is_deep)

    def _surveyed(self, seeds: LocalMaps) -> Survey:
        """With these seeds, and those of ever more costly features while they may help."""
        if (survey := self._survey) and survey.findings:
            survey.add(seeds)
        else:
            survey = self._survey = Survey(self._pair, seeds)
        for views in FINE, CLOSE, TILTED:
            if survey.is_folded:
                survey.unfold(self._seeds(CLOSE if CLOSE in self._used else FINE))
            if views in self._used or not (found := survey.findings) or not _needs(found, views):
                continue
            if views == CLOSE:
                survey.look_closer(found.pairs, self._seeds(views))
            else:
                survey.add(self._seeds(views))
        return survey

    def _seeds(self, views: Views) -> LocalMaps:
        self._used.add(views)
        return seeds_among(self._features.tentative(views, _MATCHES), self._pair)

    def _on_lines(self, found: Findings, tolerances: float) -> LocalMaps:
        finest = max(self._used, key=lambda views: views.side)
        matches = self._features.tentative(finest, finest.voters)
        return seeds_on_lines(matches, found.fit.geometry, tolerances * found.fit.tolerance)


def _explains_all(seen: Witnesses) -> bool:
    """Whether the witnesses against a plane are few, and do not gather on one thing."""
    agrees, places = seen.scores > 0, seen.pairs[:, :2]
    around = nearest(places, places[~agrees], _AROUND)[1]
    gathered = (~agrees[around].any(1)).sum()
    return bool(agrees.mean() > _EXPLAINED and gathered < _GATHERED * len(agrees))


def _needs(found: Findings, views: Views) -> bool:
    """Whether these features may find surfaces that have no seed yet, and those may matter."""
    if not found.has_gaps:
        return False
    fit = found.fit
    if not found.shows_depth:
        if fit.inliers.mean() < _RIGID:
            return False  # the tones are unlike or the scene bends, and no seed mends that
        return views != CLOSE or fit.is_determined
    is_thin = fit.inliers.sum() < _AMPLE_PAIRS
    return bool(is_thin or (views != CLOSE and fit.depth_evidence < _AMPLE_EVIDENCE))
