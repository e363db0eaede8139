"""`Parts` as a message, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import (
    Placement,
)
from spatial_context.geometry import Parts
from spatial_context.geometry.algorithms.extents import WAYS
from spatial_context.geometry.parts import CONTACT_CUES, PART_CUES, PRESETS
from spatial_context.nodes.conversions.appearance_fields import appearance_fields, appearance_of
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.viewpoint import (
    checked_rows,
    shared_fields,
    shared_fields_of,
)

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
    arrays: dict[str, Any] = {
        name: np.asarray(getattr(parts, name), it[0]) for name, it in _PARTS_ARRAYS.items()
    }
    fields = shared_fields(parts, place) | appearance_fields(parts) | arrays
    return make("spatial_context/Parts", preset=parts.preset, **fields)


def parts_of(message: Any) -> Parts:
    """Kernels trust their indices, so a message is checked before they see it."""
    arrays: dict[str, Any] = {
        name: checked_rows(getattr(message, name), *layout, name)
        for name, layout in _PARTS_ARRAYS.items()
    }
    parts = Parts(**arrays, preset=message.preset, **shared_fields_of(message))
    samples, count = len(parts.points), len(parts.starts) - 1
    consistent = (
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
    if not consistent:
        raise InputError("the fields of a Parts message do not agree with each other")
    if samples and (np.ptp(parts.points) > _WIDEST or np.abs(parts.normals).max() > 1.01):
        raise InputError("a Parts message has points too far apart, or normals that are too long")
    return replace(parts, **appearance_of(message, count, samples))
