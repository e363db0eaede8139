"""The picture of one scan with its boxes and labels."""

from pathlib import Path

import numpy as np
from PIL import Image

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.box import BOX_EDGES
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject
from spatial_context.report.camera import Camera
from spatial_context.report.colors import category_color
from spatial_context.report.drawing import draw_lines, save, shortened
from spatial_context.report.tags import Tag, draw_tags
from spatial_context.report.views import View, view_of

_LONG_SIDE = 1120
_TEXT_SIZE = 19
# Metres. A corner nearer to the camera than this has no useful place in the picture.
_NEAR = 0.05


def draw_scan(path: Path, cloud: Cloud, scene: Scene, point_ids: Ints) -> None:
    """Save the picture, in the format that the suffix of ``path`` names."""
    save(annotated(view_of(cloud, scene, point_ids), scene), path)


def annotated(view: View, scene: Scene) -> Image.Image:
    """The view with each object's box and label, in that object's colour."""
    scale = _LONG_SIDE / max(view.image.size)
    size = (max(round(view.image.width * scale), 1), max(round(view.image.height * scale), 1))
    image = view.image.resize(size, Image.Resampling.BILINEAR)
    camera = view.camera.resized(size)
    eye = camera.position
    tags = []
    for found in sorted(scene.objects, key=lambda each: -np.linalg.norm(each.box.center - eye)):
        edges = _draw_box(image, camera, eye, found)
        if len(edges):
            tags.append(_tag(found, edges))
    draw_tags(image, sorted(tags, key=lambda tag: tag.quiet), _TEXT_SIZE)
    return image


def is_named(found: SceneObject) -> bool:
    return found.label not in (None, UNKNOWN)


def _draw_box(image: Image.Image, camera: Camera, eye: Floats, found: SceneObject) -> Floats:
    """Draw the edges ahead of the camera, the far ones faintly. Returns their (E, 2, 2) ends."""
    corners = found.box.corners()
    pixels, depths = camera.project(corners)
    edges = BOX_EDGES[(depths[BOX_EDGES] > _NEAR).all(axis=1)]
    far = (edges == np.linalg.norm(corners - eye, axis=1).argmax()).any(axis=1)
    width, opacity = (2.5, 1.0) if is_named(found) else (1.5, 0.8)
    strokes = [(pixels[edges[far]], 1.0, 0.45), (pixels[edges[~far]], width, opacity)]
    draw_lines(image, category_color(found.id), strokes)
    return pixels[edges]


def _tag(found: SceneObject, edges: Floats) -> Tag:
    color = category_color(found.id)
    if not is_named(found):
        return Tag("?" if found.id is None else f"#{found.id}", color, edges, quiet=True)
    score = "" if found.score is None else f" {found.score:.0%}"
    return Tag(shortened(str(found.label)) + score, color, edges)
