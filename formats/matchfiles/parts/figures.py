"""The HTML report's figures, as inline SVG."""

from base64 import b64encode
from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels, lengths_of
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.matchfiles.parts.common import residual_meaning
from tiepoint.formats.rasters.raster import PlaneChoice, Raster
from tiepoint.formats.records import Source
from tiepoint.vision.image import Plane
from tiepoint.vision.resampling import Resampler
from tiepoint.vision.working_image import enlargement, working_image

_SIDE, _GAP = 900, 20  # a picture's longer side, and the space between two
_PLOT, _MARGIN = 300, 50
_LINES, _DOTS = 60, 3000  # more lines hide the images, and more dots only add bytes
_BLUE, _ORANGE = "#56b4e9", "#e69f00"


@dataclass(frozen=True, eq=False)
class Thumbnail:
    grey: Pixels
    placement: Floats
    """3×3, from the source's (x, y) to these pixels."""

    @classmethod
    def of(cls, source: Source, plane: PlaneChoice) -> "Thumbnail":
        if not isinstance(source, Raster):
            return cls._of_points(source.points[np.isfinite(source.points).all(1), :2])
        small = working_image(source.plane(*plane)).reduced(_SIDE)
        zoom = _SIDE / max(small.grey.shape)
        size = [max(1, round(side * zoom)) for side in small.grey.shape[::-1]]
        grey = cv2.resize((small.grey.clip(0, 1) * small.usable * 255).astype(np.uint8), size)
        zooms = np.divide(size, small.grey.shape[::-1])
        return cls(grey, enlargement(*zooms) @ np.linalg.inv(small.to_full))

    @classmethod
    def _of_points(cls, points: Floats) -> "Thumbnail":
        low, span = (points.min(0), np.ptp(points, axis=0)) if len(points) else np.zeros((2, 2))
        zoom = (_SIDE - 2 * _GAP) / (span.max() or 1)
        placement = affine(zoom * np.eye(2), _GAP - zoom * low)
        grey = np.zeros((span[::-1] * zoom + 2 * _GAP).astype(int), np.uint8)
        columns, rows = apply(placement, points).round().astype(int).T
        grey[rows, columns] = 255
        return cls(
            cv2.dilate(grey, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))), placement
        )


def side_by_side(a: Thumbnail, b: Thumbnail, result: Result) -> str:
    left = a.grey.shape[1] + _GAP
    starts = apply(a.placement, _spread(result.matched_a[result.inliers, :2], _DOTS))
    ends = apply(b.placement, _spread(result.matched_b[result.inliers, :2], _DOTS))
    ends[:, 0] += left
    shown = _spread(np.hstack([starts, ends]), _LINES)
    lines = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*line) for line in shown)
    body = (
        f"{_picture(a.grey, 0)}{_picture(b.grey, left)}{_dots(np.vstack([starts, ends]), 6)}"
        f'<path d="{lines}" stroke="{_ORANGE}" stroke-width="1.5"/>'
    )
    caption = "A on the left and B on the right" + ", seen along z" * (result.dimensions == 3) + "."
    if len(shown):
        caption += f" Lines join {len(shown)} of the {result.inliers.sum()} pairs."
    if len(result.outliers):
        caption += f" Another {len(result.outliers)} are outliers, and are in no figure."
    return _figure(left + b.grey.shape[1], max(len(a.grey), len(b.grey)), body, caption)


def overlay(a: Thumbnail, b: Thumbnail, result: Result) -> str:
    if result.transform is None:
        return ""
    height, width = b.grey.shape
    if result.dimensions == 3:
        mapped = result.transform(result.points_a[np.isfinite(result.points_a).all(1)])
        body = _picture(b.grey, 0) + _dots(apply(b.placement, _spread(mapped[:, :2], _DOTS)), 4)
        caption = "The mapped points of A in blue over B, seen along z."
        return "<h2>Overlay</h2>" + _figure(width, height, body, caption)
    to_b = Projective(a.placement).inverse.then(result.transform).then(Projective(b.placement))
    canvas = Resampler(to_b.inverse, (width, height), Plane(a.grey).size).tile()
    warped = canvas.linear(Plane(a.grey).read(0, canvas.window)[0]) * canvas.covered()
    body = _picture(np.dstack([warped, b.grey, warped]), 0)
    caption = "Warped A in magenta over B in green. Where they agree, the picture is grey or white."
    return "<h2>Overlay</h2>" + _figure(width, height, body, caption)


def residual_plots(result: Result) -> str:
    residuals = result.residuals[result.inliers]
    lengths = lengths_of(residuals)
    if not len(lengths) or not np.isfinite(lengths).all():
        return ""
    reach = max(float(f"{1.1 * lengths.max():.2g}"), 1e-9)
    worst = residuals[np.argsort(lengths)[::-1], :2]
    scatter = _dots((_spread(worst, _DOTS) / reach + 1) * _PLOT / 2, 4)
    scatter += f'<path d="M0 {_PLOT / 2}h{_PLOT}M{_PLOT / 2} 0v{_PLOT}" stroke="#8886"/>'
    counts = np.histogram(lengths, 20, (0, reach))[0]
    step = _PLOT / len(counts)
    bars = "".join(
        f"M{i * step} {_PLOT}v{-share * _PLOT:.1f}h{step - 1}V{_PLOT}z"
        for i, share in enumerate(counts / counts.max())
    )
    body = _axes(0, scatter, "dx (across) and dy (down)", -reach, reach)
    body += _axes(1, f'<path d="{bars}" fill="{_BLUE}"/>', "length", 0, reach)
    caption = (
        f"Each is {residual_meaning(result)}, in B's units. "
        f"The tallest bar holds {counts.max()} pairs."
    )
    return "<h2>Residuals</h2>" + _figure(3 * (_PLOT + _MARGIN), _PLOT + _MARGIN, body, caption)


def _axes(place: int, body: str, label: str, low: float, high: float) -> str:
    marks = ((0, f"{low:g}"), (_PLOT / 2, label), (_PLOT, f"{high:g}"))
    texts = "".join(f'<text x="{x}" y="{_PLOT + 22}">{text}</text>' for x, text in marks)
    box = f'<rect width="{_PLOT}" height="{_PLOT}" fill="none" stroke="#888"/>'
    left = 3 * _MARGIN + place * (_PLOT + 3 * _MARGIN)
    return f'<g transform="translate({left} 5)">{body}{box}{texts}</g>'


def _spread(rows: Floats, most: int) -> Floats:
    return rows[:: len(rows) // (most + 1) + 1]


def _dots(points: Floats, size: int) -> str:
    path = "".join("M{:.1f} {:.1f}h.01".format(*point) for point in points)
    return f'<path d="{path}" stroke="{_BLUE}" stroke-width="{size}" stroke-linecap="round"/>'


def _picture(pixels: Pixels, left: int) -> str:
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
    data = b64encode(jpeg.tobytes()).decode()
    box = f'x="{left - 0.5}" y="-0.5" width="{pixels.shape[1]}" height="{pixels.shape[0]}"'
    return f'<image {box} href="data:image/jpeg;base64,{data}"/>'


def _figure(width: int, height: int, body: str, caption: str) -> str:
    svg = f'<svg viewBox="0 0 {width} {height}" role="img">{body}</svg>'
    return f"<figure>{svg}<figcaption>{caption}</figcaption></figure>"
