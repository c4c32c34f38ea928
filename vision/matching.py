"""Match two images. Start here: each stage proposes and verifies maps, and then one is decided on.

    schedule        the table of stages: a route that proposes `Hypothesis` records, and a verifier
    verification    tests them against the pixels, seeks rivals, and refines the contenders' pairs
    fixed_marks     whether what stays in place is the scene, or marks to be painted out
    focus           has the stage run again on equally blurred images, if one is out of focus
    modelling       fits the model to each contender's pairs
    decision        gives the verdict
    second_opinion  has it checked with all detail made equally bold, if much is left unexplained

The routes are `clicks`, `spots`, `features`, `shifts` and `structure`. The verifiers are
`patches`, for images with like tones, and `blocks`, for different sensors and stains. The pieces
that they compare are a hypothesis's witnesses. A flat map is one that a matrix can hold. Where
none explains the images, `deformation` bends one, or `depth` finds their epipolar geometry.
"""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.vision.decision import Decision, decide, on_one_thing, with_keypoints
from tiepoint.vision.focus import Defocus
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image import Plane
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.schedule import Routes, Stage, schedule, without_any_patterns
from tiepoint.vision.second_opinion import reconsidered
from tiepoint.vision.verification import Outcome, already_verified, found, verify
from tiepoint.vision.working_image import PREPARING

_DEFAULTS = Options()
_SMALLEST_SIDE = 16
_TRIED = {
    Method.AUTO: "Tried features, spots and structure, also in a mirror and in negative",
    Method.FEATURES: "Tried features (also mirrored, in negative and tilted)",
    Method.STRUCTURE: "Tried structure at every turn and mirror",
    Method.CLUSTERING: "Tried the keypoints' positions",
    Method.LEVSORT: "Tried sorting leverage scores, which needs the very same keypoints in both",
}
_ONLY_MARKS = "Only marks at a fixed place in the frame match, such as a caption, watermark or dust"
_ROUTES = {Method.STRUCTURE: "structure", Method.CLUSTERING: "spots", Method.LEVSORT: "levsort"}


def match_planes(
    a: Plane, b: Plane, options: Options = _DEFAULTS, progress: Progress = silent
) -> Result:
    """Find the map from A to B, the pairs behind it, and whether to trust it."""
    first, second = in_parallel(Pyramid.of, (a, b), PREPARING, progress)
    if reason := why_hopeless(first, "A") or why_hopeless(second, "B"):
        return _no_match(reason, options)
    with one_blas_thread():
        return _search(ImagePair(first, second, options, progress))


def _search(pair: ImagePair) -> Result:
    """Run the stages until a map is verified over much of the overlap, or none is left."""
    attempts: list[Attempt] = []
    cleaned, keypoints, guards = without_any_patterns(pair), None, set()
    best: Decision | None = None
    abandoned: Routes | None = None
    defocus: Defocus | None = None
    for routes, stage in schedule(pair, cleaned):
        is_needed = not best or best.is_unverified or stage.widens
        if not is_needed or routes is abandoned or not stage.applies(routes):
            continue
        outcome = _run_equally_blurred(stage, routes)
        try:
            decision = _decided(routes.evened, outcome.contenders)
        except FitError:
            decision, outcome = None, Outcome([], "a map fits, but its pairs do not fix it")
        note = ", equally blurred" if routes.defocus else ""
        attempts.append(Attempt(stage.name + note, outcome.summary))
        if decision and stage.least_spread and decision.result.model == Model.ELASTIC:
            abandoned = routes  # what moved and what stayed are one bent scene
        elif decision and decision.beats(best) and decision.spread >= stage.least_spread:
            best, keypoints = decision, routes.keypoints(decision.result.route) or keypoints
            defocus = routes.defocus
        keypoints = keypoints or routes.keypoints("")
        guards.add(routes.marks)
        if best and best.is_final:
            break
    has_marks = not best and any(marks.has_refused for marks in guards)
    cause = _ONLY_MARKS if has_marks else f"{_TRIED[pair.options.method]}, and no map beats chance"
    reason = f"{cause}; place three rough pairs, or draw a region around what the images share."
    result = best.result if best else _no_match(reason, pair.options)
    result = replace(result, attempts=tuple(attempts))
    if best and result.verdict == Verdict.RELIABLE:
        evened = defocus.evened_out(cleaned) if defocus else cleaned
        result = reconsidered(evened, result, best.may_hide_a_layer)
    return with_keypoints(result, *keypoints, pair.options.keypoints) if keypoints else result


def _run_equally_blurred(stage: Stage, routes: Routes) -> Outcome:
    """Twice, if its map is the first to show that one image is out of focus."""
    first = _run(stage, routes.evened)
    if not (first.contenders and routes.refocus(first.contenders[0])):
        return first
    again = _run(stage, routes.evened)
    return again if again.contenders else found([replace(first.contenders[0], is_verified=False)])


def _run(stage: Stage, routes: Routes) -> Outcome:
    """Propose and verify, and then see whether depth explains what the best map leaves over."""
    pair, rules_out = routes.pair, routes.rules_out
    proposed = stage.propose(routes)  # which detects the features that the next line looks at
    if routes.may_have_depth and (deep := routes.depth.among_features()) and not rules_out(deep):
        return found([deep])
    if stage.verifier:
        outcome = verify(pair, proposed, stage.verifier, stage.patience, rules_out, routes.decoys)
    else:
        outcome = already_verified(pair, list(proposed), rules_out, routes.spots.are_all)
    if not outcome.contenders:
        return outcome
    best = outcome.contenders[0]
    if best.is_mirrored and routes.marks.has_refused:  # it may be the marks' symmetric twin
        return found([replace(best, may_be_symmetry=True)])
    if routes.may_have_depth and (deep := routes.depth.beside(best)) and not rules_out(deep):
        return found([deep])
    return outcome


def _decided(routes: Routes, contenders: list[Hypothesis]) -> Decision | None:
    if not contenders:
        return None
    decision = decide(routes.pair, contenders, routes.rules_out)
    marks, result = routes.marks, decision.result
    if not (routes.is_rest and marks.has_refused):
        return decision
    is_bent = result.model == Model.ELASTIC
    if marks.lie_behind(contenders[0]) or (is_bent and marks.pin_down(result)):
        return on_one_thing(result, "which has moved, but all else stays in place")
    return decision


def why_hopeless(image: Pyramid, name: str) -> str | None:
    width, height = image.size
    if min(width, height) < _SMALLEST_SIDE:
        return (
            f"{name} is only {width} × {height} pixels; "
            f"matching needs at least {_SMALLEST_SIDE} each way."
        )
    if not image.base.usable.any():
        return f"All of {name} is masked or missing; widen its region or choose another channel."
    if image.is_blank:
        return f"{name} is blank, with one value everywhere; choose another page or channel."
    return None


def _no_match(reason: str, options: Options) -> Result:
    route, none = _ROUTES.get(options.method, "features"), np.empty((0, 2))
    return Result(
        verdict=Verdict.NO_MATCH, reason=reason, route=route, points_a=none, points_b=none
    )
