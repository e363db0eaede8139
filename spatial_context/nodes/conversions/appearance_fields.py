"""The fields of a Parts message that a camera adds: its photo, looks and marks."""

from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.crops import packed_copy
from spatial_context.geometry.looks import Looks, Marks
from spatial_context.geometry.parts import Parts
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.viewpoint import checked_rows


def appearance_fields(parts: Parts) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if parts.photo is not None:
        photo, pixels = packed_copy(parts.photo), np.asarray(parts.pixels, np.int16)
        fields |= {"photo_width": photo.shape[1], "photo": photo, "pixels": pixels}
    if parts.looks:
        fields |= {"looks_model": parts.looks.model, "looks": parts.looks.features}
    if marks := parts.marks:
        listed = [
            make(
                "spatial_context/Mark",
                box=box,
                classes=[*scores],
                scores=[*map(float, scores.values())],
            )
            for box, scores in zip(marks.boxes.tolist(), marks.scores, strict=True)
        ]
        fields |= {"marks": listed, "mark_shares": marks.shares, "mark_extents": marks.extents}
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
    if len(message.looks) and parts:
        features = _table(message, "looks", np.float32, parts, len(message.looks) // parts)
        fields["looks"] = Looks(features, message.looks_model)
    if (marks := message.marks) and parts:
        fields["marks"] = Marks(
            _table(message, "mark_shares", np.float32, parts, len(marks)),
            _table(message, "mark_extents", np.float32, parts, 4),
            checked_rows(np.ravel([it.box for it in marks]), np.float32, (4,), "box"),
            tuple(dict(zip(it.classes, it.scores, strict=False)) for it in marks),
        )
    return fields


def _table(message: Any, name: str, kind: type, rows: int, columns: int) -> Floats:
    flat = checked_rows(getattr(message, name), kind, (), name)
    if len(flat) != rows * columns:
        raise InputError(f"the field {name} of a Parts message does not agree with the others")
    return flat.reshape(rows, columns)
