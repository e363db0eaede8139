"""What the page shows of a scan beyond its boxes: a thinned cloud, and a crop of each object."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.scene import Scene
from spatial_context.report.backdrops import View, outlook
from spatial_context.report.thinning import Samples, evenly, sampled

CROP_SIDE = 144

_CANDIDATES = 60_000
# What a browser turns smoothly even without a graphics card.
_OBJECT_POINTS, _OTHER_POINTS = 14_000, 14_000
# Voxels from the middle of what is kept to its rim.
_OBJECT_VOXELS, _OTHER_VOXELS = 200, 110
# The surroundings are kept out to this many radii of what the objects span, and at least so far.
_SURROUNDINGS, _LEAST_REACH = 1.5, 0.4


def preview(view: View, cloud: Cloud, scene: Scene, point_ids: Ints) -> dict[str, Any]:
    samples, subject, _, _ = outlook(sampled(cloud, scene, point_ids, _CANDIDATES), scene)
    return {
        "scene": scene.name,
        "cloud": _packed_cloud(samples, subject),
        "crops": {
            str(found.id): crop
            for found in scene.objects
            if (crop := _crop(view, found.box.corners()))
        },
    }


def jpeg_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def _packed_cloud(samples: Samples, subject: Floats) -> dict[str, Any]:
    """Points as 16-bit steps from the subject's middle, and their colours."""
    low, high = subject.min(axis=0), subject.max(axis=0)
    middle = (low + high) / 2
    reach = max(_SURROUNDINGS * float(np.linalg.norm(high - low)) / 2, _LEAST_REACH)
    offsets = samples.points - middle
    near = np.einsum("ij,ij->i", offsets, offsets) < reach**2
    owned, other = (np.flatnonzero(near & chosen) for chosen in (samples.ids > 0, samples.ids == 0))
    owned = owned[_thinned(offsets[owned] / reach, _OBJECT_VOXELS, _OBJECT_POINTS)]
    other = other[_thinned(offsets[other] / reach, _OTHER_VOXELS, _OTHER_POINTS)]
    kept = np.concatenate([owned, other])
    step = reach / np.iinfo(np.int16).max
    return {
        "middle": middle.tolist(),
        "reach": reach,
        "step": step,
        "points": base64.b64encode((offsets[kept] / step).astype("<i2").tobytes()).decode(),
        "colors": base64.b64encode(samples[kept].painted().tobytes()).decode(),
    }


def _thinned(points: Floats, voxels: int, most: int) -> Ints:
    """One of the points, all within 1 of the origin, from each voxel; but at most ``most``."""
    keys = np.ravel_multi_index(((points + 1) * voxels).astype(int).T, (2 * voxels + 1,) * 3)
    firsts = np.unique(keys, return_index=True)[1]
    return firsts[evenly(len(firsts), most)]


def _crop(view: View, corners: Floats) -> str | None:
    """A square around a box, if that is in view."""
    pixels, depths = view.camera.project(corners)
    low = np.clip(pixels.min(axis=0), 0, view.image.size)
    high = np.clip(pixels.max(axis=0), 0, view.image.size)
    side = min(1.1 * float((high - low).max()), *view.image.size)
    if side < 1 or (depths <= 0).any():
        return None
    left, top = np.clip((low + high - side) / 2, 0, np.subtract(view.image.size, side))
    square = (view.photo or view.image).crop(
        (int(left), int(top), int(left + side), int(top + side))
    )
    square = square.resize((CROP_SIDE, CROP_SIDE), Image.Resampling.BILINEAR)
    return jpeg_url(as_jpeg(square))
