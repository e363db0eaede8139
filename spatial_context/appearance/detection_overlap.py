"""A detector's boxes and masks, laid over the parts."""

from dataclasses import replace

import numpy as np

from spatial_context.appearance.photo_projection import own_camera, projected
from spatial_context.geometry import Cloud, Ints, Parts
from spatial_context.geometry.algorithms.crops import own_pixels
from spatial_context.geometry.embeddings import DetectionOverlaps, pixel_extents
from spatial_context.geometry.photos import ImageDetections

NO_CAMERA = (
    "Detections not used: this cloud is no camera's image, so they need the CameraInfo and tf of"
    " the camera that they were made in."
)
LEAST_SCORE = 0.2  # Detectors give many guesses below this, which would only cut things up.


def with_detections(parts: Parts, cloud: Cloud, sources: Ints) -> Parts:
    """``sources`` are the input points that the parts' samples stand for."""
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
        return replace(parts, notes=(*parts.notes, NO_CAMERA))
    return replace(parts, overlaps=overlaps_of(detections, pixels, shape, parts.starts))


def overlaps_of(
    detections: ImageDetections, pixels: Ints, shape: tuple[int, ...], starts: Ints
) -> DetectionOverlaps | None:
    """Those of the detections that are sure enough, and lie on any part."""
    seen = pixels[:, 0] >= 0
    if not seen.any():
        return None
    boxes, (columns, rows) = detections.boxes.astype(np.float32), pixels.T + np.float32(0.5)
    left, top, right, bottom = boxes.T[:, :, None]
    inside = (columns >= left) & (columns <= right) & (rows >= top) & (rows <= bottom)
    if (instances := detections.instances) is not None:
        scaled = pixels.astype(np.intp) * instances.shape[::-1] // shape[::-1]
        inside = instances[scaled[:, 1], scaled[:, 0]] == np.arange(1, len(boxes) + 1)[:, None]
    counts = np.add.reduceat(inside & seen, starts[:-1], axis=1, dtype=np.float32)
    sure = [max(scores.values(), default=1) >= LEAST_SCORE for scores in detections.scores]
    kept = np.flatnonzero(counts.any(axis=1) & np.array(sure, bool))
    if not len(kept):
        return None
    shares = counts[kept] / np.add.reduceat(seen, starts[:-1], dtype=np.float32).clip(min=1)
    extents = pixel_extents(pixels, starts)
    least, most = pixels[seen].min(axis=0), pixels.max(axis=0) + 1
    return DetectionOverlaps(
        np.ascontiguousarray(shares.T),
        extents,
        boxes[kept].clip(np.tile(least, 2), np.tile(most, 2)).astype(np.float32),
        tuple(detections.scores[index] for index in kept),
    )
