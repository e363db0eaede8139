"""What the page shows of a scan beyond its boxes: its picture, a thinned cloud, and crops."""

import base64
from collections.abc import Iterable
from typing import Any

import numpy as np

from spatial_context.geometry import Cloud, Floats, Ints, Scene, SceneObject
from spatial_context.geometry.algorithms.crops import as_jpeg, crop_jpeg
from spatial_context.report.rendering.backdrops import Backdrop
from spatial_context.report.rendering.drawn_points import DrawnPoints, evenly, sampled
from spatial_context.report.rendering.framing import viewpoint_of
from spatial_context.report.rendering.splats import render_object

_CANDIDATES = 50_000
# The most points to keep, and the voxels from middle to rim by which they are thinned.
_OBJECT_DETAIL, _SURROUNDINGS_DETAIL = (18_000, 200), (12_000, 110)
# The surroundings are kept out to this many radii of what the objects span, and at least so far.
_SURROUNDINGS, _LEAST_REACH = 1.5, 0.4
RENDERED_SIDE = 96
# The pixels of an object that the edge of the view cuts off count so much in its crop's quality.
_CUT_OFF_WORTH = 0.25

# The JSON of a scan: its "crops" and, if it was pictured, its "cloud" and "picture".
Preview = dict[str, Any]


def preview_of(backdrop: Backdrop, cloud: Cloud, scene: Scene, point_ids: Ints) -> Preview:
    """An object that no camera saw is rendered, and its number of points is that crop's quality."""
    every = sampled(cloud, scene, point_ids, _CANDIDATES)
    view = viewpoint_of(every, scene)
    crops = photo_crops(scene.objects)
    for found in scene.objects:
        if found.crop is None and len(indices := np.flatnonzero(every.ids == found.id)):
            own = every[indices]
            image = render_object(own.points, own.painted(), view.heading, RENDERED_SIDE)
            crops[str(found.id)] = [len(own), encoded(as_jpeg(image))]
    picture = None
    if not backdrop.rendered:
        jpeg, camera = encoded(as_jpeg(backdrop.image)), backdrop.camera
        picture = {"jpeg": jpeg, "camera": camera.matrix.tolist(), "size": camera.size}
    return {"cloud": packed_cloud(view.shown, view.subject), "picture": picture, "crops": crops}


def photo_crops(objects: Iterable[SceneObject]) -> dict[str, list[Any]]:
    """For the id of each that the camera saw, the quality of its crop, and the JPEG."""
    return {
        str(found.id): [crop_quality(found), encoded(crop_jpeg(found.crop))]
        for found in objects
        if found.crop is not None
    }


def crop_quality(found: SceneObject) -> float:
    pixels = 0 if found.crop is None else found.crop.size // 3
    return pixels * (_CUT_OFF_WORTH if found.truncated else 1)


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def packed_cloud(points: DrawnPoints, subject: Floats) -> dict[str, Any]:
    """The points near the (N, 3) subject, thinned: first the objects', and then the others.

    Each is 16-bit steps from the subject's middle, and a colour. ``spacing`` is in metres, for
    each of the two groups, so that the page can draw them large enough to meet.
    """
    low, high = subject.min(axis=0), subject.max(axis=0)
    middle = (low + high) / 2
    reach = max(_SURROUNDINGS * float(np.linalg.norm(high - low)) / 2, _LEAST_REACH)
    offsets = (points.points - middle) / reach
    near = np.einsum("ij,ij->i", offsets, offsets) < 1
    kept, spacing = [], []
    owned = points.ids > 0
    for chosen, (most, voxels) in (owned, _OBJECT_DETAIL), (~owned, _SURROUNDINGS_DETAIL):
        indices = np.flatnonzero(near & chosen)
        firsts = _one_per_voxel(offsets[indices], voxels)
        kept.append(indices[firsts[evenly(len(firsts), most)]])
        # The points may be sparser than the voxels, so wider ones measure the area they cover.
        area = len(_one_per_voxel(offsets[kept[-1]], voxels // 4)) * (4 * reach / voxels) ** 2
        spacing.append((area / max(len(kept[-1]), 1)) ** 0.5)
    steps, shown = np.iinfo(np.int16).max, np.concatenate(kept)
    return {
        "middle": middle.tolist(),
        "reach": reach,
        "step": reach / steps,
        "owned": len(kept[0]),
        "spacing": spacing,
        "points": encoded((offsets[shown] * steps).astype("<i2").tobytes()),
        "colors": encoded(points[shown].painted().tobytes()),
    }


def _one_per_voxel(points: Floats, voxels: int) -> Ints:
    """The points are all within 1 of the origin."""
    keys = np.ravel_multi_index(((points + 1) * voxels).astype(int).T, (2 * voxels + 1,) * 3)
    return np.unique(keys, return_index=True)[1]
