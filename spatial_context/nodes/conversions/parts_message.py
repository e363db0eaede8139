"""`Parts` as a message, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.geometry import Embedding, Floats, Parts
from spatial_context.geometry.algorithms.crops import packed_copy
from spatial_context.geometry.algorithms.extents import WAYS
from spatial_context.geometry.embeddings import DetectionOverlaps
from spatial_context.geometry.parts import CONTACT_CUES, PART_CUES, PRESETS
from spatial_context.nodes.conversions.builders import array_of, make
from spatial_context.nodes.conversions.viewpoint import shared_fields, shared_fields_of

_WIDEST = 1e8  # Metres between any two coordinates: more than a map of the Earth has.

# The type of each array of `Parts`, and the shape of one of its rows.
_PARTS_ARRAYS: dict[str, tuple[type, tuple[int, ...]]] = {
    "points": (np.float64, (3,)),
    "normals": (np.float32, (3,)),
    "colors": (np.uint8, (3,)),
    "starts": (np.int32, ()),
    "areas": (np.float32, ()),
    "saliency": (np.float32, ()),
    "outlines": (np.float64, (WAYS, 2)),
    "spans": (np.float64, (2,)),
    "piece_of": (np.int32, ()),
    "cues": (np.float32, (len(PART_CUES),)),
    "truncated": (np.bool_, ()),
    "contacts": (np.int32, (2,)),
    "contact_cues": (np.float32, (len(CONTACT_CUES),)),
}
_OF_EACH_PART = ("areas", "saliency", "outlines", "spans", "piece_of", "truncated", "cues")


def parts_message(parts: Parts, place: Placement) -> Any:
    fields = shared_fields(parts, place) | _camera_fields(parts)
    for name, (kind, _) in _PARTS_ARRAYS.items():
        fields[name] = np.asarray(getattr(parts, name), kind)
    return make("spatial_context/Parts", preset=parts.preset, **fields)


def parts_of(message: Any) -> Parts:
    """Kernels trust their indices, so a message is checked before they see it."""
    fields = shared_fields_of(message)
    for name, (kind, row) in _PARTS_ARRAYS.items():
        fields[name] = array_of(message, name, kind, row)
    parts = Parts(preset=message.preset, **fields)
    if not _is_consistent(parts):
        raise InputError("the fields of a Parts message do not agree with each other")
    if len(parts) and (np.ptp(parts.points) > _WIDEST or np.abs(parts.normals).max() > 1.01):
        raise InputError("a Parts message has points too far apart, or normals that are too long")
    return replace(parts, **_camera_fields_of(message, len(parts), len(parts.points)))


def _is_consistent(parts: Parts) -> bool:
    samples, count = len(parts.points), len(parts.starts) - 1
    return bool(
        count >= 0
        and (parts.starts[0], parts.starts[-1]) == (0, samples)
        and (parts.starts[1:] > parts.starts[:-1]).all()
        and len(parts.normals) == samples
        and len(parts.colors) in (0, samples)
        and all(len(getattr(parts, name)) == count for name in _OF_EACH_PART)
        and len(parts.contact_cues) == len(parts.contacts)
        and ((parts.contacts >= 0) & (parts.contacts < count)).all()
        and set(parts.piece_of.tolist()) <= {0, *(support.id for support in parts.supports)}
        and parts.preset in PRESETS
        and (parts.areas > 0).all()
        and (parts.spans[:, 0] <= parts.spans[:, 1]).all()
    )


def _camera_fields(parts: Parts) -> dict[str, Any]:
    """What a camera adds: the photo, the embedding and the detections."""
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


def _camera_fields_of(message: Any, parts: int, samples: int) -> dict[str, Any]:
    """As fields of `Parts`, for so many parts and samples."""
    fields: dict[str, Any] = {}
    if width := message.photo_width:
        photo = array_of(message, "photo", np.uint8, (width, 3))
        pixels = _table(message, "pixels", np.int16, samples, 2)
        columns, rows = pixels.T
        if ((columns >= width) | (rows >= len(photo)) | ((columns < 0) != (rows < 0))).any():
            raise InputError("the pixels of a Parts message are not in its photo")
        fields |= {"photo": photo, "pixels": pixels}
    if len(message.embedding) and parts:
        features = _table(message, "embedding", np.float32, parts, len(message.embedding) // parts)
        fields["embedding"] = Embedding(features, message.embedding_model)
    detections = message.detections
    if detections and parts:
        fields["overlaps"] = DetectionOverlaps(
            _table(message, "detection_shares", np.float32, parts, len(detections)),
            _table(message, "image_extents", np.float32, parts, 4),
            np.array([array_of(it, "box", np.float32) for it in detections]),
            tuple(dict(zip(it.classes, it.scores, strict=False)) for it in detections),
        )
    return fields


def _table(message: Any, name: str, kind: type, rows: int, columns: int) -> Floats:
    flat = array_of(message, name, kind)
    if len(flat) != rows * columns:
        raise InputError(f"the field {name} of a Parts message does not agree with the others")
    return flat.reshape(rows, columns)
