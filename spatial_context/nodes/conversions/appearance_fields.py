"""The fields of a Parts message that a camera adds: its photo, embeddings and detections."""

from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Embedding, Floats, Parts
from spatial_context.geometry.algorithms.crops import packed_copy
from spatial_context.geometry.embeddings import DetectionOverlaps
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.viewpoint import checked_rows


def appearance_fields(parts: Parts) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if parts.photo is not None:
        photo, pixels = packed_copy(parts.photo), np.asarray(parts.pixels, np.int16)
        fields |= {"photo_width": photo.shape[1], "photo": photo, "pixels": pixels}
    if parts.embedding:
        fields |= {"embedding_model": parts.embedding.model, "embedding": parts.embedding.features}
    if overlaps := parts.overlaps:
        listed = [
            make(
                "spatial_context/ImageDetection",
                box=box,
                classes=[*scores],
                scores=[*map(float, scores.values())],
            )
            for box, scores in zip(overlaps.boxes.tolist(), overlaps.scores, strict=True)
        ]
        fields |= {
            "detections": listed,
            "detection_shares": overlaps.shares,
            "image_extents": overlaps.extents,
        }
    return fields


def appearance_of(message: Any, parts: int, samples: int) -> dict[str, Any]:
    """As fields of `Parts`."""
    fields: dict[str, Any] = {}
    if width := message.photo_width:
        photo = checked_rows(message.photo, np.uint8, (3 * width,), "photo").reshape(-1, width, 3)
        pixels = _table(message, "pixels", np.int16, samples, 2)
        if (pixels >= photo.shape[1::-1]).any() or ((pixels[:, 0] < 0) != (pixels[:, 1] < 0)).any():
            raise InputError("the pixels of a Parts message are not in its photo")
        fields |= {"photo": photo, "pixels": pixels}
    if len(message.embedding) and parts:
        features = _table(message, "embedding", np.float32, parts, len(message.embedding) // parts)
        fields["embedding"] = Embedding(features, message.embedding_model)
    if (overlaps := message.detections) and parts:
        fields["overlaps"] = DetectionOverlaps(
            _table(message, "detection_shares", np.float32, parts, len(overlaps)),
            _table(message, "image_extents", np.float32, parts, 4),
            checked_rows(np.ravel([it.box for it in overlaps]), np.float32, (4,), "box"),
            tuple(dict(zip(it.classes, it.scores, strict=False)) for it in overlaps),
        )
    return fields


def _table(message: Any, name: str, kind: type, rows: int, columns: int) -> Floats:
    flat = checked_rows(getattr(message, name), kind, (), name)
    if len(flat) != rows * columns:
        raise InputError(f"the field {name} of a Parts message does not agree with the others")
    return flat.reshape(rows, columns)
