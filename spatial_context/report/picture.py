"""The picture of one scan with its boxes and labels."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from spatial_context.context.labels.class_names import is_class
from spatial_context.geometry import Box, Cloud, Floats, Ints, Scene, SceneObject
from spatial_context.geometry.box import BOX_EDGES
from spatial_context.report.colors import Color, category_color
from spatial_context.report.rendering.backdrops import Backdrop, backdrop_of
from spatial_context.report.rendering.callouts import Callout, draw_callouts
from spatial_context.report.rendering.cameras import PinholeCamera
from spatial_context.report.rendering.drawing import draw_lines, save, shortened

_LONG_SIDE = 1120
_TEXT_SIZE = 17
# Past so many, the labels would hide the scan: the least prominent get small ones, then none.
_MOST_BOLD, _MOST_CALLOUTS = 14, 40
# A label with a lower score is a guess, and is drawn as one.
_BOLD_FROM = 0.45
# Metres. A corner nearer to the camera than this has no useful place in the picture.
_NEAR = 0.05


def draw_scan(path: Path, cloud: Cloud, scene: Scene, point_ids: Ints) -> None:
    """Save the picture, in the format that the suffix of ``path`` names."""
    save(annotated(backdrop_of(cloud, scene, point_ids), scene), path)


def annotated(view: Backdrop, scene: Scene) -> Image.Image:
    """The view with each object's box and label, in that object's colour."""
    scale = _LONG_SIDE / max(view.image.size)
    size = (max(round(view.image.width * scale), 1), max(round(view.image.height * scale), 1))
    image = view.image.resize(size, Image.Resampling.BILINEAR)
    camera = view.camera.resized(size)
    ranked = sorted(scene.objects, key=_prominence, reverse=True)
    callouts = []
    for rank, found in reversed(list(enumerate(ranked))):
        bold = rank < _MOST_BOLD and _certainty(found) >= _BOLD_FROM
        color = category_color(found.id)
        edges = _draw_box(image, camera, found.box, color, bold=bold)
        if len(edges) and rank < _MOST_CALLOUTS:
            callouts.append(Callout(_caption(found, bold=bold), color, edges, small=not bold))
    draw_callouts(image, callouts[::-1], _TEXT_SIZE)
    return image


def _certainty(found: SceneObject) -> float:
    return is_class(found.label) * (1.0 if found.score is None else found.score)


def _prominence(found: SceneObject) -> tuple[float, float]:
    return _certainty(found) ** 2 * sum(found.box.size) ** 0.5, sum(found.box.size)


def _draw_box(
    image: Image.Image, camera: PinholeCamera, box: Box, color: Color, *, bold: bool
) -> Floats:
    """Draw the edges ahead of the camera, the far ones faintly. Returns their (E, 2, 2) ends."""
    corners = box.corners()
    pixels, depths = camera.project(corners)
    edges = BOX_EDGES[(depths[BOX_EDGES] > _NEAR).all(axis=1)]
    far = (edges == np.linalg.norm(corners - camera.position, axis=1).argmax()).any(axis=1)
    if bold:
        draw_lines(image, color, [(pixels[edges[far]], 1.0, 0.45), (pixels[edges[~far]], 2.5, 1.0)])
    else:  # Most boxes of a room are not, and smoothing their lines would be half of the work.
        pen = ImageDraw.Draw(image, "RGBA")
        for line, behind in zip(pixels[edges].reshape(-1, 4).tolist(), far, strict=True):
            pen.line(line, (*color, 80 if behind else 200))
    return pixels[edges]


def _caption(found: SceneObject, *, bold: bool) -> str:
    """The id comes first, as on the page."""
    words = [] if found.id is None else [str(found.id)]
    if found.label and is_class(found.label):
        words.append(shortened(found.label))
        if bold and found.score is not None:
            words.append(f"{found.score:.0%}")
    return " ".join(words) or "?"
