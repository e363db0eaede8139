"""A detector's boxes and masks, laid over the parts."""

from dataclasses import replace

import numpy as np

from spatial_context.appearance.photo_projection import own_camera, own_pixels, projected
from spatial_context.geometry import Cloud, Ints, Parts
from spatial_context.geometry.embeddings import DetectionOverlaps
from spatial_context.geometry.photos import ImageDetections

NO_CAMERA = (
    "Detections not used: this cloud is no camera's image, so they need the CameraInfo and tf of"
    " the camera that they were made in."
)
LEAST_SCORE = 0.2  # Detectors give many guesses below this, which would only cut things up.
_FAR = np.float32(1e6)  # An unseen part has the box from here back to 0, which unites with any.


def with_detections(parts: Parts, cloud: Cloud, sources: Ints) -> Parts:
    detections = cloud.detections
    if detections is None or not len(parts) or not detections.scores:
        return parts
    camera, motion = detections.camera, detections.motion
    if camera is None and motion is None and cloud.organised:
        shape = cloud.points.shape[:2]
        pixels = own_pixels(sources, shape[1])
    elif camera := camera or own_camera(cloud):
        camera = camera if motion is None else replace(camera, pose=motion @ camera.pose)
        shape, pixels = camera.shape, projected(parts, cloud, camera)
    else:
        return parts.with_notes(NO_CAMERA)
    return replace(parts, overlaps=overlaps_of(detections, pixels, shape, parts.starts))


def overlaps_of(
    detections: ImageDetections, pixels: Ints, shape: tuple[int, ...], starts: Ints
) -> DetectionOverlaps | None:
    """Those of the detections that are sure enough, and lie on any part."""
    seen = pixels[:, 0] >= 0
    if not seen.any():
        return None
    boxes = detections.boxes.astype(np.float32)
    if (instances := detections.instances) is None:
        columns, rows = pixels.T + np.float32(0.5)
        left, top, right, bottom = boxes.T[..., None]
        inside = (columns >= left) & (columns <= right) & (rows >= top) & (rows <= bottom)
    else:
        columns, rows = (pixels.astype(np.intp) * instances.shape[::-1] // shape[::-1]).T
        inside = instances[rows, columns] == np.arange(1, len(boxes) + 1)[:, None]
    counts = np.add.reduceat(inside & seen, starts[:-1], axis=1, dtype=np.float32)
    sure = [max(scores.values(), default=1) >= LEAST_SCORE for scores in detections.scores]
    kept = np.flatnonzero(counts.any(axis=1) & np.array(sure, bool))
    if not len(kept):
        return None
    shares = counts[kept] / np.add.reduceat(seen, starts[:-1], dtype=np.float32).clip(min=1)
    firsts = np.minimum.reduceat(np.where(pixels < 0, _FAR, pixels), starts[:-1])
    lasts = np.maximum.reduceat(pixels, starts[:-1]) + 1
    return DetectionOverlaps(
        shares=np.ascontiguousarray(shares.T),
        extents=np.hstack([firsts, lasts]),
        boxes=boxes[kept].clip(np.tile(firsts.min(axis=0), 2), np.tile(lasts.max(axis=0), 2)),
        scores=tuple(detections.scores[index] for index in kept),
    )
