"""Match two images, or an image and a point table: which routes are tried, and in what order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, product

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Detector, Method, Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.vision.features.route import COARSE, FINE, FINEST, STEEP, TILTED
from tiepoint.vision.image import Plane
from tiepoint.vision.overlays import Overlay, find_overlay
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.search import Search
from tiepoint.vision.spots.kind import MOSTLY_SPOTS, SOME_SPOTS
from tiepoint.vision.spots.route import Depth
from tiepoint.vision.working_image import PREPARING

Attempt = Callable[[], Result | None]

_DEFAULTS = Options()
_SMALLEST_SIDE = 16
_SAME_MAP = 1.0  # pixels
_BRIEFLY = 3  # attempts
_LATER_STAGES = (FINE, TILTED, STEEP, FINEST)
_TRIED = {
    Method.AUTO: "Tried features (also mirrored, in negative and tilted), spots and structure",
    Method.FEATURES: "Tried features (also mirrored, in negative and tilted)",
    Method.STRUCTURE: "Tried structure at every turn and mirror",
}
_ADVICE = "place three rough pairs, or draw a region around what the images share"


def match_planes(
    a: Plane, b: Plane, options: Options = _DEFAULTS, progress: Progress = silent
) -> Result:
    """Find the map from A to B, the pairs behind it, and whether to trust it."""
    first, second = in_parallel(Pyramid.of, (a, b), PREPARING, progress)
    search = Search(first, second, options, progress)
    if reason := _why_hopeless(first, "A") or _why_hopeless(second, "B"):
        return _no_match(reason, search)
    with one_blas_thread():
        result = _first_proof(search) or _short_of_proof(search)
        overlay = find_overlay(result, first, second)
        return _despite(overlay, result, search) if overlay else result


def _first_proof(search: Search, attempts: int | None = None) -> Result | None:
    return next(filter(None, (attempt() for attempt in islice(_attempts(search), attempts))), None)


def _despite(overlay: Overlay, first: Result, search: Search) -> Result:
    """Search again without the marks. What they alone prove stands only if they may be scenery."""
    stands = first.matrix is not None and (
        overlay.may_be_scenery(_only_spots(search)) or search.follows_clicks(first)
    )
    attempts = _BRIEFLY if stands else None
    second = _first_proof(search.on(*overlay.masked()), attempts)
    # The gaps in a mask are alike in both images, and can pass for spots.
    if second and not stands and not (second.route == "spots" and overlay.carries(second)):
        return first if _confirms(second, first) else second
    if overlay.is_dense and not (second and overlay.lies_over(second)):
        second = _first_proof(search.on(*overlay.painted_out()), attempts)
    if second and overlay.lies_over(second):
        return second
    if stands or first.matrix is None:
        return first
    marks = "Only marks at a fixed place in the frame match, such as a caption, watermark or dust"
    return _no_match(f"{marks}; {_ADVICE}.", search)


def _confirms(second: Result, first: Result) -> bool:
    """Whether the first result's pairs, which are the sharper, follow the second map too."""
    return (
        first.verdict == second.verdict
        and replace(first, transform=second.transform).rms < _SAME_MAP
    )


def _short_of_proof(search: Search) -> Result:
    method, by_position = search.options.method, search.by_position.unproven
    if search.too_local:
        return search.too_local
    if by_position and method not in _TRIED:
        return by_position
    # A few spots are worth a guess only if they are all that the images show.
    if by_position and by_position.verdict == Verdict.UNVERIFIED and _only_spots(search):
        return by_position
    return _no_match(f"{_TRIED[method]}, and no map beats chance; {_ADVICE}.", search)


def match_plane_to_points(
    plane: Plane,
    points: Floats,
    strength: Floats | None,
    options: Options = _DEFAULTS,
    progress: Progress = silent,
    *,
    plane_is_a: bool,
) -> Result:
    """Match an image's keypoints with a table's points (n×2), which may be in any unit."""
    from tiepoint.vision.spots.table import match_table

    image = Pyramid.of(plane, progress)
    result = match_table(image, (points, strength), options, progress, plane_is_a)
    reason = _why_hopeless(image, "A" if plane_is_a else "B")
    return replace(result, reason=reason) if reason and result.matrix is None else result


def _attempts(search: Search) -> Iterator[Attempt]:
    match search.options.method:
        case Method.AUTO:
            yield from _likeliest_first(search)
        case Method.FEATURES:
            yield search.clicks
            yield from (partial(search.features, stage) for stage in (COARSE, *_LATER_STAGES))
        case Method.STRUCTURE:
            yield search.structure
        case Method.LEVSORT:
            yield partial(search.spots, Depth.FULL)
        case Method.CLUSTERING:
            yield from (partial(search.spots, depth) for depth in (Depth.QUICK, Depth.FULL))
            yield search.by_position.with_lone_pixels
            yield from _other_polarities(search)


def _likeliest_first(search: Search) -> Iterator[Attempt]:
    features, spots = search.features, search.spots
    less_spotty, more_spotty = sorted(map(abs, search.by_position.spottiness))
    if _only_spots(search):
        yield from (partial(spots, Depth.QUICK), search.clicks, partial(features, COARSE))
        yield from (partial(spots, Depth.FULL), partial(features, FINE), search.structure)
        yield search.by_position.with_lone_pixels
        return
    yield from (search.clicks, partial(features, COARSE))
    if more_spotty > SOME_SPOTS:
        yield partial(spots, Depth.QUICK)
    yield search.structure
    yield from (partial(features, stage) for stage in _LATER_STAGES)
    if more_spotty > SOME_SPOTS:
        yield partial(spots, Depth.FULL if less_spotty > SOME_SPOTS else Depth.NORMAL)
        yield from _other_polarities(search)
    else:
        yield partial(spots, Depth.QUICK)
    yield search.by_position.with_lone_pixels


def _only_spots(search: Search) -> bool:
    return min(map(abs, search.by_position.spottiness)) > MOSTLY_SPOTS


def _other_polarities(search: Search) -> Iterator[Attempt]:
    """Bright spots for dark ones and the reverse, in each image where that is in doubt."""
    if search.options.detector == Detector.SIFT:
        return
    scores = search.by_position.spottiness
    doubts = [(1, -1) if abs(score) < SOME_SPOTS else (1,) for score in scores]
    for flips in list(product(*doubts))[1:]:
        yield partial(search.spots, Depth.QUICK, flips)


def _why_hopeless(image: Pyramid, name: str) -> str | None:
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


def _no_match(reason: str, search: Search) -> Result:
    a, b = search.keypoints()
    route = "structure" if search.options.method == Method.STRUCTURE else "features"
    return Result(verdict=Verdict.NO_MATCH, reason=reason, route=route, points_a=a, points_b=b)
